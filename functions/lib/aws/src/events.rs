//! Unwraps an invocation's payload: S3 events direct and through SQS, SNS and EventBridge, and actions.

use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::error::{Error, Result};

/// One thing that an event asks of a function.
#[derive(Clone, Debug, PartialEq)]
pub enum Task {
    /// An object has appeared in landing, or a job file in the lake.
    Created {
        /// Its name.
        bucket: String,
        /// From the bucket's root.
        key: String,
        /// The key's other reading, where it is not known whether the sender encoded it.
        decoded: Option<String>,
        /// `None` in a bucket without versioning.
        version: Option<String>,
    },
    /// From a schedule or a person: `{"action": "...", "tenant": "..."}`.
    Action {
        /// In lower case. A schedule that names none gives an empty one.
        name: String,
        /// `None` for all.
        tenant: Option<String>,
    },
}

/// What succeeds or fails as one.
pub(crate) struct Message {
    /// Only messages from SQS have one.
    pub delivery: Option<Delivery>,
    pub tasks: Result<Vec<Task>>,
}

/// One of the times that SQS hands a message over.
#[derive(Clone)]
pub(crate) struct Delivery {
    pub message_id: String,
    pub receipt: Option<String>,
    /// Counts from 1.
    pub number: u32,
}

fn delivery(record: &Value) -> Option<Delivery> {
    let count = record["attributes"]["ApproximateReceiveCount"].as_str();
    Some(Delivery {
        message_id: text(&record["messageId"])?,
        receipt: text(&record["receiptHandle"]),
        number: count.and_then(|count| count.parse().ok()).unwrap_or(1),
    })
}

pub(crate) fn messages(payload: &Value) -> Vec<Message> {
    let from_queue = |record: &Value| Message { delivery: delivery(record), tasks: nested(&record["body"]) };
    match payload["Records"].as_array() {
        Some(records) if records.iter().any(|record| record["eventSource"] == "aws:sqs") => {
            records.iter().map(from_queue).collect()
        }
        _ => vec![Message { delivery: None, tasks: tasks(payload) }],
    }
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

/// SQS and SNS carry an event as JSON text.
fn nested(json: &Value) -> Result<Vec<Task>> {
    let event = serde_json::from_str(json.as_str().unwrap_or_default());
    tasks(&event.map_err(|cause| Error::NotJson(cause.to_string()))?)
}

fn tasks(event: &Value) -> Result<Vec<Task>> {
    if let Some(records) = event["Records"].as_array() {
        return Ok(records.iter().map(tasks).collect::<Result<Vec<_>>>()?.concat());
    }
    match event {
        _ if event["Sns"].is_object() => nested(&event["Sns"]["Message"]),
        _ if event["Type"] == "Notification" => nested(&event["Message"]),
        _ if event["Event"] == "s3:TestEvent" => Ok(Vec::new()),
        _ if event["s3"].is_object() => of_notification(event),
        _ if event["source"] == "aws.s3" => of_eventbridge(event),
        _ if event["detail-type"] == "Scheduled Event" => {
            Ok(vec![Task::Action { name: String::new(), tenant: None }])
        }
        _ => {
            let name = text(&event["action"]).ok_or(Error::UnknownEvent)?;
            Ok(vec![Task::Action { name: name.to_lowercase(), tenant: text(&event["tenant"]) }])
        }
    }
}

/// S3's own notifications always encode the key.
fn of_notification(event: &Value) -> Result<Vec<Task>> {
    let (bucket, key) = bucket_and_key(&event["s3"])?;
    if event["eventName"].as_str().is_some_and(|name| !name.contains("ObjectCreated")) {
        return Ok(Vec::new());
    }
    let version = text(&event["s3"]["object"]["versionId"]);
    Ok(vec![Task::Created { bucket, key: form_decoded(&key), decoded: None, version }])
}

fn of_eventbridge(event: &Value) -> Result<Vec<Task>> {
    let (bucket, key) = bucket_and_key(&event["detail"])?;
    if event["detail-type"] != "Object Created" {
        return Ok(Vec::new());
    }
    let decoded = Some(form_decoded(&key)).filter(|decoded| *decoded != key);
    let version = text(&event["detail"]["object"]["version-id"]);
    Ok(vec![Task::Created { bucket, key, decoded, version }])
}

fn bucket_and_key(detail: &Value) -> Result<(String, String)> {
    text(&detail["bucket"]["name"]).zip(text(&detail["object"]["key"])).ok_or(Error::UnknownEvent)
}

fn form_decoded(key: &str) -> String {
    percent_decode_str(&key.replace('+', " ")).decode_utf8_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn queued(bodies: &[Value]) -> Value {
        let record = |(id, body): (usize, &Value)| json!({ "eventSource": "aws:sqs", "messageId": id.to_string(), "body": body.to_string() });
        json!({ "Records": bodies.iter().enumerate().map(record).collect::<Vec<_>>() })
    }

    #[test]
    fn every_wrapping_gives_the_decoded_key_and_its_version() {
        let s3 =
            json!({ "bucket": { "name": "b" }, "object": { "key": "a+b%2B%C3%A4.json", "versionId": "v1" } });
        let direct = json!({ "Records": [{ "eventName": "ObjectCreated:Put", "s3": s3 }] });
        let sns = json!({ "Records": [{ "Sns": { "Message": direct.to_string() } }] });
        let sns_in_sqs = queued(&[json!({ "Type": "Notification", "Message": direct.to_string() })]);
        let expected = Task::Created {
            bucket: "b".into(),
            key: "a b+ä.json".into(),
            decoded: None,
            version: Some("v1".into()),
        };
        for payload in [queued(std::slice::from_ref(&direct)), direct, sns, sns_in_sqs] {
            assert_eq!(messages(&payload).remove(0).tasks, Ok(vec![expected.clone()]));
        }
    }

    #[test]
    fn eventbridge_keys_are_tried_raw_first() {
        let detail = json!({ "bucket": { "name": "b" }, "object": { "key": "a+b" } });
        let event = json!({ "source": "aws.s3", "detail-type": "Object Created", "detail": detail });
        assert_eq!(
            tasks(&event),
            Ok(vec![Task::Created {
                bucket: "b".into(),
                key: "a+b".into(),
                decoded: Some("a b".into()),
                version: None
            }])
        );
    }

    #[test]
    fn a_strange_message_fails_alone_and_a_test_event_is_no_work() {
        let read = messages(&queued(&[json!({ "Event": "s3:TestEvent" }), json!({ "hello": 1 })]));
        assert_eq!(read[0].tasks, Ok(Vec::new()));
        assert!(read[1].tasks.is_err());
        assert_eq!(read[1].delivery.as_ref().map(|delivery| delivery.message_id.as_str()), Some("1"));
    }
}
