//! One Compass query: submitting it, waiting for it, and reading its result.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::QueryRow;
use crate::gateway::{Call, Gateway};
use crate::http::Attempted;
use crate::spelling::{earlier, escaped};
use crate::{Error, Result};

const LONG_POLL_SECONDS: u64 = 25;
/// Infor ends a query after 60 minutes.
const LONGEST_RUN: Duration = Duration::from_secs(75 * 60);
const WAITING: &str = "waiting for the Compass query";
const READING: &str = "reading the Compass result";

#[derive(Deserialize)]
struct Submitted {
    #[serde(rename = "queryId")]
    id: String,
}

#[derive(Clone)]
pub struct QueryJob {
    pub gateway: Arc<Gateway>,
    pub id: String,
    pub submitted: Timestamp,
}

impl QueryJob {
    pub fn submit(gateway: Arc<Gateway>, sql: &str) -> Result<Self> {
        let Submitted { id } =
            gateway.json("submitting the Compass query", Call::Sql(sql), "compass/v2/jobs/")?;
        Ok(Self { gateway, id, submitted: Timestamp::now() })
    }

    fn path(&self, rest: &str) -> String {
        format!("compass/v2/jobs/{}/{rest}", escaped(&self.id))
    }

    fn result_path(&self, offset: u64, limit: u64) -> String {
        self.path(&format!("result/?offset={offset}&limit={limit}"))
    }

    /// The rows from `offset` on, if the query finishes within one long poll. An [`Error::Data`] says
    /// that the query itself has failed.
    pub fn poll(&self, offset: u64) -> Result<Option<QueryRows>> {
        let http = &self.gateway.http;
        let seconds = http.time_left().map_or(u64::MAX, |left| left.as_secs()).min(LONG_POLL_SECONDS);
        let reply: Value =
            self.gateway.json(WAITING, Call::Json, &self.path(&format!("status/?timeout={seconds}")))?;
        // The HTTP status is 201 however the query ended.
        match reply["status"].as_str().unwrap_or_default().to_ascii_uppercase().as_str() {
            "FINISHED" => Ok(Some(QueryRows {
                job: self.clone(),
                page: Vec::new().into_iter(),
                offset,
                page_rows: http.tuning.page_rows.max(1),
                total: reply["rowCount"].as_u64(),
                has_ended: false,
            })),
            status @ ("FAILED" | "CANCELED" | "CANCELLED") => Err(Error::data(format!(
                "the Compass query ended as {status}: {}\n  \
                 check the names in it, and that the service account may read them; \
                 if it is too large, each further pull asks for half the time, and ionapi.since is quicker",
                self.reason().unwrap_or_else(|| http.reason(reply.to_string().as_bytes()))
            ))),
            "" => Err(Error::incomplete("Compass gave no status for the query".into())),
            _ if self.submitted < earlier(Timestamp::now(), LONGEST_RUN) => Err(Error::data(
                "the Compass query is still running long after Infor's limit\n  run it again",
            )),
            _ => {
                http.pause(http.tuning.backoff, WAITING)?;
                Ok(None)
            }
        }
    }

    /// A failed query's result says why it failed.
    fn reason(&self) -> Option<String> {
        let response = self.gateway.send(Call::Json, &self.result_path(0, 1)).ok()?;
        Some(self.gateway.http.rejection(response).reason).filter(|reason| !reason.is_empty())
    }

    pub fn wait(&self) -> Result<QueryRows> {
        loop {
            if let Some(rows) = self.poll(0)? {
                return Ok(rows);
            }
        }
    }
}

/// A finished query's rows, fetched a page at a time. It ends after its first error.
pub struct QueryRows {
    job: QueryJob,
    page: std::vec::IntoIter<Box<RawValue>>,
    /// Of the next row in the whole result.
    offset: u64,
    page_rows: u64,
    total: Option<u64>,
    has_ended: bool,
}

impl QueryRows {
    pub(super) fn page_rows(&self) -> u64 {
        self.page_rows
    }

    fn next_row(&mut self) -> Result<Option<QueryRow>> {
        // A short page does not prove the end.
        if self.page.len() == 0 && self.total != Some(self.offset) {
            self.page = self.next_page()?.into_iter();
        }
        let Some(json) = self.page.next() else {
            return match self.total.filter(|total| self.offset < *total) {
                Some(total) => {
                    Err(Error::incomplete(format!("Compass sent {} of {total} rows", self.offset)))
                }
                None => Ok(None),
            };
        };
        self.offset += 1;
        let not_a_row =
            |_| Error::incomplete(format!("row {} from Compass is not a JSON object", self.offset));
        serde_json::from_str(json.get()).map(Some).map_err(not_a_row)
    }

    fn next_page(&mut self) -> Result<Vec<Box<RawValue>>> {
        loop {
            match self.job.gateway.http.retry(READING, || self.request_page())? {
                Some(page) => return Ok(page),
                None if self.page_rows > 1 => self.page_rows /= 2,
                None => {
                    let found = format!("row {} is larger than a Compass page may be", self.offset + 1);
                    return Err(Error::data(format!("{found}\n  pull this table with via = \"objects\"")));
                }
            }
        }
    }

    /// `None` if the page would be too large.
    fn request_page(&self) -> Attempted<Option<Vec<Box<RawValue>>>> {
        let gateway = &self.job.gateway;
        let response = gateway.send(Call::Json, &self.job.result_path(self.offset, self.page_rows))?;
        if response.status().is_success() {
            let has_no_content = response.status() == 204;
            let body = gateway.http.read(response)?;
            // Amid a result, an empty body may as well be a page that was lost.
            if has_no_content || (self.offset == 0 && body.trim_ascii().is_empty()) {
                return Ok(Some(Vec::new()));
            }
            return gateway.parse(&body).map(Some);
        }
        match gateway.http.rejection(response) {
            rejection if rejection.status == 400 && says_oversize(&rejection.json) => Ok(None),
            rejection => Err(rejection.into_failure(READING)),
        }
    }
}

fn says_oversize(json: &Value) -> bool {
    match json {
        Value::Array(items) => items.iter().any(says_oversize),
        Value::Object(members) => {
            json["messageCode"] == "760" || json["messageCode"] == 760 || members.values().any(says_oversize)
        }
        _ => false,
    }
}

impl Iterator for QueryRows {
    type Item = Result<QueryRow>;

    fn next(&mut self) -> Option<Result<QueryRow>> {
        let next = if self.has_ended { None } else { self.next_row().transpose() };
        self.has_ended = !matches!(next, Some(Ok(_)));
        next
    }
}
