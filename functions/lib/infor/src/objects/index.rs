//! Lists a table's objects by indexed date, leaving none out.
//!
//! Page numbers shift as objects arrive and stop at 10,000 results, so each listing starts from a
//! date instead. Only a tie that fills a whole page needs more, and is checked against its count.

use std::collections::BTreeMap;
use std::ops::{Bound, RangeBounds};

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

use crate::gateway::{Call, Gateway};
use crate::spelling::{escaped, literal, parse_time, time_in_name, time_literal};
use crate::{Error, Result};

const INDEXED: &str = "dl_document_indexed_date";
const PAGE_OBJECTS: usize = 500;
const PAGING_CAP: usize = 10_000;
const COUNT_ATTEMPTS: usize = 5;

#[derive(Deserialize)]
pub struct LakeObject {
    #[serde(rename = "dl_id")]
    pub id: String,
    #[serde(rename = "dl_document_indexed_date", deserialize_with = "time")]
    pub indexed: Timestamp,
    #[serde(rename = "dl_corrupt", default, deserialize_with = "flag")]
    pub is_corrupt: bool,
    #[serde(rename = "dl_instance_count", default, deserialize_with = "count")]
    records: Option<u64>,
}

impl LakeObject {
    /// Files that land within one second are ordered by key, so the name starts with the indexed date.
    pub fn file_name(&self) -> String {
        format!("{}-{}.json", time_in_name(self.indexed), escaped(&self.id))
    }

    /// The number of records that the publisher claims, if it is not the one found. 0 claims nothing.
    pub fn disputes(&self, found: u64) -> Option<u64> {
        self.records.filter(|&claimed| claimed != 0 && claimed != found)
    }
}

fn time<'de, D: Deserializer<'de>>(input: D) -> std::result::Result<Timestamp, D::Error> {
    let text = String::deserialize(input)?;
    parse_time(&text).ok_or_else(|| de::Error::custom(format_args!("{text:?} is not a time")))
}

fn flag<'de, D: Deserializer<'de>>(input: D) -> std::result::Result<bool, D::Error> {
    Value::deserialize(input).map(|value| value == true || value == "true")
}

fn count<'de, D: Deserializer<'de>>(input: D) -> std::result::Result<Option<u64>, D::Error> {
    Value::deserialize(input).map(|value| value.as_u64().or_else(|| value.as_str()?.parse().ok()))
}

#[derive(Deserialize)]
struct Page {
    #[serde(rename = "numFound")]
    total: usize,
    #[serde(rename = "fields", default)]
    objects: Vec<LakeObject>,
}

pub struct ObjectIndex<'a> {
    gateway: &'a Gateway,
    name_filter: String,
    /// Where the next listing starts; `None` after the last.
    start: Option<Bound<Timestamp>>,
}

impl<'a> ObjectIndex<'a> {
    pub fn new(gateway: &'a Gateway, table: &str, from: Option<Timestamp>) -> Result<Self> {
        let name_filter = format!("(dl_document_name eq {})", literal(table)?);
        Ok(Self { gateway, name_filter, start: Some(from.map_or(Bound::Unbounded, Bound::Included)) })
    }

    pub fn count_from(&self, start: Option<Timestamp>) -> Result<u64> {
        let condition = start.map(|start| dated("ge", start)).unwrap_or_default();
        Ok(self.page(&condition, INDEXED, 1, 1)?.total as u64)
    }

    /// Takes one count from another, since Infor is not known to filter by `lt`. `None` if the
    /// count looks capped.
    pub fn count_between(&self, start: Option<Timestamp>, end: Timestamp) -> Result<Option<u64>> {
        let mut later = self.count_from(Some(end))?;
        for _ in 0..COUNT_ATTEMPTS {
            let all = self.count_from(start)?;
            if all == PAGING_CAP as u64 {
                return Ok(None);
            }
            // An object that arrives between the counts would seem to be an old one.
            let later_again = self.count_from(Some(end))?;
            if later_again == later {
                return Ok(all.checked_sub(later));
            }
            later = later_again;
        }
        Err(Error::incomplete("Infor's count of objects keeps changing".into()))
    }

    /// The next objects in landing order. A batch never ends inside a tie.
    pub fn next_batch(&mut self) -> Result<Option<Vec<LakeObject>>> {
        let Some(start) = self.start.take() else { return Ok(None) };
        let Page { total, mut objects } = self.first_page(start)?;
        let Some(last) = objects.last().map(|object| object.indexed) else { return Ok(None) };
        if objects.len() < total || objects.len() >= PAGE_OBJECTS {
            let page_size = objects.len();
            objects.retain(|object| object.indexed < last);
            self.start = Some(Bound::Included(last));
            if objects.is_empty() {
                objects = self.tie(last, page_size)?;
                self.start = Some(Bound::Excluded(last));
            }
        }
        objects.sort_by_cached_key(|object| (object.indexed, object.file_name()));
        Ok(Some(objects))
    }

    fn first_page(&self, start: Bound<Timestamp>) -> Result<Page> {
        let condition = match start {
            Bound::Unbounded => String::new(),
            Bound::Included(time) => dated("ge", time),
            Bound::Excluded(time) => dated("gt", time),
        };
        let page = self.page(&condition, INDEXED, 1, PAGE_OBJECTS)?;
        let is_as_asked = match page.objects.first() {
            Some(first) => (start, Bound::Unbounded).contains(&first.indexed),
            None => page.total == 0,
        };
        if !is_as_asked || !page.objects.is_sorted_by_key(|object| object.indexed) {
            let found =
                "Infor's list of objects is empty despite its count, or not filtered and sorted as asked";
            return Err(Error::incomplete(found.into()));
        }
        Ok(page)
    }

    /// Every object of one indexed date. `page_size` is what the server has shown that it gives.
    fn tie(&self, indexed: Timestamp, page_size: usize) -> Result<Vec<LakeObject>> {
        let condition = dated("eq", indexed);
        let mut found = BTreeMap::new();
        let mut total = page_size;
        for number in 1..=PAGING_CAP / page_size {
            let page = self.page(&condition, INDEXED, number, page_size)?;
            let known = found.len();
            total = total.max(page.total);
            found.extend(page.objects.into_iter().map(|object| (object.id.clone(), object)));
            if found.len() >= total || found.len() == known {
                break;
            }
        }
        if found.len() < total || total >= PAGING_CAP {
            self.add_by_id(&condition, &mut found)?;
        }
        if found.len() < total {
            let listed = found.len();
            return Err(Error::incomplete(format!(
                "Infor counts {total} objects at {indexed}, but lists {listed}"
            )));
        }
        Ok(found.into_values().collect())
    }

    /// Goes through a tie by id, which works past the cap and where the tie's order is unsteady.
    fn add_by_id(&self, condition: &str, found: &mut BTreeMap<String, LakeObject>) -> Result<()> {
        let mut after = String::new();
        loop {
            let page = self.page(&format!("{condition}{after}"), "dl_id", 1, PAGE_OBJECTS)?;
            let Some(last) = page.objects.last() else { return Ok(()) };
            let next = format!(" and (dl_id gt {})", literal(&last.id)?);
            found.extend(page.objects.into_iter().map(|object| (object.id.clone(), object)));
            if next == after {
                return Ok(());
            }
            after = next;
        }
    }

    fn page(&self, condition: &str, order: &str, number: usize, size: usize) -> Result<Page> {
        let filter = escaped(&format!("{}{condition}", self.name_filter));
        let path =
            format!("datalake/v2/dataobjects?filter={filter}&sort={order}:asc&page={number}&records={size}");
        self.gateway.json("listing objects", Call::Json, &path)
    }
}

fn dated(operator: &str, time: Timestamp) -> String {
    format!(" and ({INDEXED} {operator} {})", time_literal(time))
}
