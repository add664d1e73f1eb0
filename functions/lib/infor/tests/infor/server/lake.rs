//! The Data Lake: its objects, their index and their payloads.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::io::Read;

use flate2::Compression;
use flate2::read::{DeflateEncoder, ZlibEncoder};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::scenario::{Batch, Encoding, Faults};
use super::wire::{Reply, Request};

const PAGING_CAP: usize = 10_000;
/// 2025-03-01.
const FIRST_MILLISECOND: i64 = 1_740_787_200_000;

pub struct Object {
    pub table: String,
    pub id: String,
    /// With three decimals, so that it sorts as text.
    pub indexed: String,
    pub payload: String,
    pub corrupt: bool,
    records: usize,
    was_downloaded: bool,
}

#[derive(Default)]
pub struct Lake {
    pub objects: Vec<Object>,
    positions: HashMap<String, usize>,
    latest: Option<i64>,
    added: u64,
    made_up: usize,
}

impl Lake {
    pub fn add(&mut self, batch: &Batch) {
        let next = self.latest.map_or(FIRST_MILLISECOND, |latest| latest + 1);
        let start = batch.at.map_or(next, Timestamp::as_millisecond);
        for number in 0..batch.count.unwrap_or(1) {
            let indexed =
                start + (number / batch.ties.unwrap_or(1).max(1)) as i64 * batch.step_ms.unwrap_or(1000);
            self.latest = self.latest.max(Some(indexed));
            self.added += 1;
            let scrambled = self.added.wrapping_mul(0x9e37_79b9_7f4a_7c15);
            let id = batch.id.clone().unwrap_or_else(|| format!("1-{scrambled:016x}"));
            let payload = batch.payload.clone().unwrap_or_else(|| self.make_up(batch.records.unwrap_or(1)));
            let lines = payload.lines().filter(|line| !line.trim().is_empty()).count();
            self.positions.insert(id.clone(), self.objects.len());
            self.objects.push(Object {
                table: batch.table.clone(),
                id,
                indexed: format!("{:.3}", Timestamp::from_millisecond(indexed).unwrap_or_default()),
                payload,
                corrupt: batch.corrupt,
                records: batch.claimed_records.unwrap_or(lines),
                was_downloaded: false,
            });
        }
    }

    pub fn purge(&mut self, ids: &[String]) {
        self.objects.retain(|object| !ids.contains(&object.id));
        self.positions = self.objects.iter().zip(0..).map(|(object, at)| (object.id.clone(), at)).collect();
    }

    fn make_up(&mut self, records: usize) -> String {
        let first = self.made_up + 1;
        self.made_up += records;
        let record = |n| {
            let values = format!(r#""CONO":100,"ITNO":"I-{n}","GRWE":0.120,"CHNO":1"#);
            format!("{{{values},\"variationNumber\":1740820502{n:09},\"deleted\":false}}\n")
        };
        (first..first + records).map(record).collect()
    }

    pub fn list(&self, request: &Request, faults: &Faults) -> Reply {
        let Some(conditions) = request.query.get("filter").and_then(|filter| parse_filter(filter)) else {
            return Reply::json(400, json!({"message": "invalid filter"}));
        };
        let mut found: Vec<_> = self.objects.iter().filter(|object| satisfies(object, &conditions)).collect();
        if faults.unsteady_ties {
            fastrand::shuffle(&mut found);
        }
        match request.query.get("sort").map(String::as_str) {
            Some("dl_document_indexed_date:asc") => found.sort_by_key(|object| &object.indexed),
            Some("dl_id:asc") => found.sort_by_key(|object| &object.id),
            _ => return Reply::json(400, json!({"message": "invalid sort"})),
        }
        let (page, records) = (request.number("page").max(1), request.number("records"));
        if page * records > PAGING_CAP {
            return Reply::json(400, json!({"message": "paging is limited to 10000 results"}));
        }
        let page = found.iter().skip((page - 1) * records).take(faults.page_size(records));
        let fields: Vec<_> = page.map(|object| describe(object, faults)).collect();
        Reply::json(200, json!({"numFound": found.len(), "fields": fields}))
    }

    pub fn download(&mut self, id: &str, request: &Request, faults: &Faults) -> Reply {
        let Some(&position) = self.positions.get(id) else { return Reply::new(404, "no such object") };
        let object = &mut self.objects[position];
        let is_first = !std::mem::replace(&mut object.was_downloaded, true);
        let strikes = |every| is_first && (position + 1).is_multiple_of(every);
        let accepts_deflate = request.header("accept-encoding").contains("deflate");
        let mut payload = object.payload.as_str();
        if strikes(faults.lose_line_every) {
            payload = &payload[..payload.trim_end().rfind('\n').map_or(0, |end| end + 1)];
        }
        let mut reply = encode(payload, if accepts_deflate { faults.encoding } else { Encoding::Identity });
        reply.breaks_off = strikes(faults.cut_every);
        if strikes(faults.truncate_every) {
            reply.body.truncate(reply.body.len().saturating_sub(3));
        }
        reply.body.truncate(reply.body.len().saturating_sub(faults.lose_bytes));
        reply
    }
}

fn encode(payload: &str, encoding: Encoding) -> Reply {
    let mut reply =
        Reply { status: 200, headers: vec![("Content-Encoding", "deflate".into())], ..Reply::default() };
    let (text, level) = (payload.as_bytes(), Compression::fast());
    let outcome = match encoding {
        Encoding::Identity => return Reply::new(200, payload),
        Encoding::Zlib => ZlibEncoder::new(text, level).read_to_end(&mut reply.body),
        Encoding::Raw => DeflateEncoder::new(text, level).read_to_end(&mut reply.body),
    };
    outcome.map_or_else(|cause| Reply::new(500, cause.to_string()), |_| reply)
}

fn describe(object: &Object, faults: &Faults) -> Value {
    let mut fields = json!({
        "dl_id": object.id, "dl_document_name": object.table,
        "dl_document_indexed_date": object.indexed, "dl_corrupt": object.corrupt,
    });
    if !faults.no_counts {
        fields["dl_instance_count"] = object.records.into();
    }
    fields
}

/// A field, the orderings that pass, and the value to compare with.
type Condition<'a> = (fn(&Object) -> &str, &'static [Ordering], &'a str);

fn parse_filter(filter: &str) -> Option<Vec<Condition<'_>>> {
    filter.strip_prefix('(')?.strip_suffix(')')?.split(") and (").map(parse_condition).collect()
}

fn parse_condition(text: &str) -> Option<Condition<'_>> {
    let (field, rest) = text.split_once(' ')?;
    let (operator, value) = rest.split_once(' ')?;
    let field: fn(&Object) -> &str = match field {
        "dl_id" => |object| &object.id,
        "dl_document_name" => |object| &object.table,
        "dl_document_indexed_date" => |object| &object.indexed,
        _ => return None,
    };
    let passing: &[Ordering] = match operator {
        "eq" => &[Ordering::Equal],
        "gt" => &[Ordering::Greater],
        "ge" => &[Ordering::Equal, Ordering::Greater],
        _ => return None,
    };
    Some((field, passing, value.strip_prefix('\'')?.strip_suffix('\'')?))
}

fn satisfies(object: &Object, conditions: &[Condition]) -> bool {
    conditions.iter().all(|(field, passing, value)| passing.contains(&field(object).cmp(value)))
}
