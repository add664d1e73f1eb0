//! Compass over the Data Lake's records. It knows `SELECT * FROM T` and the incremental query.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use erpipe_infor::QueryRow;
use serde_json::json;
use serde_json::value::to_raw_value;

use super::lake::Lake;
use super::scenario::{EmptyPage, Faults};
use super::wire::{Reply, Request};

struct Job {
    ends: Instant,
    /// Each row as JSON, or why the query failed.
    outcome: Result<Vec<String>, String>,
}

#[derive(Default)]
pub struct Compass {
    pub keys: BTreeMap<String, Vec<String>>,
    jobs: HashMap<String, Job>,
    submitted: usize,
}

impl Compass {
    pub fn forget(&mut self) {
        self.jobs.clear();
    }

    pub fn submit(&mut self, request: &Request, lake: &Lake, faults: &Faults) -> Reply {
        if request.header("content-type") != "text/plain" {
            return Reply::new(415, "expected text/plain");
        }
        let rows = self.run(&request.body, lake).filter(|_| !faults.fail_queries);
        let outcome = match rows {
            None => Err(format!("Invalid object name or syntax in: {}", request.body)),
            Some(rows) if faults.max_query_rows > 0 && rows.len() > faults.max_query_rows => {
                Err("The query exhausted its resources".to_owned())
            }
            Some(rows) => Ok(rows),
        };
        self.submitted += 1;
        let id = format!("query/{}==", self.submitted);
        self.jobs.insert(
            id.clone(),
            Job { ends: Instant::now() + Duration::from_millis(faults.query_ms), outcome },
        );
        Reply::json(202, json!({"queryId": id, "status": "RUNNING"}))
    }

    pub fn is_running(&self, id: &str) -> bool {
        self.jobs.get(id).is_some_and(|job| Instant::now() < job.ends)
    }

    pub fn status(&self, id: &str, faults: &Faults) -> Reply {
        match self.jobs.get(id) {
            None => Reply::new(404, "no such query"),
            Some(_) if self.is_running(id) => Reply::json(202, json!({"status": "RUNNING"})),
            Some(Job { outcome: Ok(rows), .. }) => {
                let mut status = json!({"status": "FINISHED"});
                if !faults.no_row_count {
                    status["rowCount"] = rows.len().into();
                }
                Reply::json(201, status)
            }
            Some(_) => Reply::json(201, json!({"status": "FAILED"})),
        }
    }

    pub fn result(&self, id: &str, request: &Request, faults: &Faults) -> Reply {
        let refuse = |code, text: &str| {
            Reply::json(400, json!({"messages": [{"messageCode": code, "message": text}]}))
        };
        let rows = match self.jobs.get(id).map(|job| &job.outcome) {
            None => return Reply::new(404, "no such query"),
            Some(Err(reason)) => return refuse("400", reason),
            Some(Ok(rows)) => rows,
        };
        let offset = request.number("offset");
        if offset >= rows.len() || (faults.lose_rows_from > 0 && offset >= faults.lose_rows_from) {
            return match faults.empty_page {
                EmptyPage::Array => Reply::new(200, "[]"),
                EmptyPage::NoBody => Reply::new(200, ""),
                EmptyPage::NoContent => Reply::new(204, ""),
                EmptyPage::Refused => refuse("400", "There are no results"),
            };
        }
        let page = rows.iter().skip(offset).take(faults.page_size(request.number("limit")));
        let body = format!("[{}]", page.map(String::as_str).collect::<Vec<_>>().join(",\n"));
        let max_bytes = if faults.page_bytes == 0 { 10_000_000 } else { faults.page_bytes };
        if body.len() > max_bytes { refuse("760", "The page is too large") } else { Reply::new(200, body) }
    }

    fn run(&self, sql: &str, lake: &Lake) -> Option<Vec<String>> {
        if let Some(table) = sql.strip_prefix("SELECT * FROM ") {
            let live =
                self.current(table, lake)?.into_iter().filter(|(_, row)| value(row, "deleted") != "\"true\"");
            return Some(live.map(|(_, row)| row.to_string()).collect());
        }
        let alias = between(sql, "SELECT infor.lastmodified() AS ", ", * FROM")?;
        let from = between(sql, "infor.lastmodified() >= '", "'").unwrap_or("");
        let until = between(sql, "infor.lastmodified() <= '", "'").unwrap_or("9999");
        let mut rows = self.current(between(sql, "infor.includedeleted('", "')")?, lake)?;
        rows.retain(|(modified, _)| (from..=until).contains(modified));
        // Each query has its own order within a tie.
        fastrand::shuffle(&mut rows);
        if sql.ends_with(&format!(" ORDER BY {alias}")) {
            rows.sort_by_key(|(modified, _)| *modified);
        }
        let with_time = |(modified, mut row): (&str, QueryRow)| {
            row.0.insert(0, (alias.into(), to_raw_value(modified).ok()?));
            Some(row.to_string())
        };
        rows.into_iter().map(with_time).collect()
    }

    /// The table's rows with their times, or `None` if there is no such table.
    fn current<'a>(&self, table: &str, lake: &'a Lake) -> Option<Vec<(&'a str, QueryRow)>> {
        let objects = lake.objects.iter().filter(|object| object.table == table && !object.corrupt);
        let lines =
            objects.flat_map(|object| object.payload.lines().map(|line| (object.indexed.as_str(), line)));
        let mut rows: Vec<_> =
            lines.filter_map(|(modified, line)| Some((modified, as_compass_sends(line)?))).collect();
        if let Some(key) = self.keys.get(table) {
            rows.sort_by_key(|(_, row)| value(row, "variationNumber").parse::<u64>().ok());
            let identity =
                |row: &QueryRow| key.iter().map(|name| value(row, name).to_owned()).collect::<Vec<_>>();
            let highest: BTreeMap<_, _> = rows.into_iter().map(|entry| (identity(&entry.1), entry)).collect();
            rows = highest.into_values().collect();
        }
        Some(rows).filter(|rows| !rows.is_empty())
    }
}

/// Without NULLs, and with booleans as text.
fn as_compass_sends(line: &str) -> Option<QueryRow> {
    let mut row: QueryRow = serde_json::from_str(line).ok()?;
    row.0.retain(|(_, value)| value.get() != "null");
    for (_, value) in row.0.iter_mut().filter(|(_, value)| matches!(value.get(), "true" | "false")) {
        *value = to_raw_value(value.get()).ok()?;
    }
    Some(row)
}

fn value<'a>(row: &'a QueryRow, column: &str) -> &'a str {
    row.0.iter().find(|(name, _)| name == column).map_or("", |(_, value)| value.get())
}

fn between<'a>(text: &'a str, before: &str, after: &str) -> Option<&'a str> {
    Some(text.split_once(before)?.1.split_once(after)?.0)
}
