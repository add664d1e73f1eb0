//! Tables that have had a file every 15 minutes, all loaded. Only each table's first file is real.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use erpipe_model::keys::{self, FileTag, LedgerKey, LedgerRecord, LoadedAs};
use erpipe_model::landing::{file_name, folder_of};
use erpipe_model::{Counts, TableId};
use erpipe_pipeline::now;
use erpipe_store::{Bytes, NANOS_PER_SECOND, Store, Version};
use serde_json::{Value, json};

use super::bucket::Past;
use super::deployment::Deployment;

const INTERVAL_SECONDS: i64 = 900;
const FILES_PER_HOUR: usize = 4;
const BODY: &str = r#"{"ID":1}"#;
/// More than are read at the same time.
const LEDGERS_KEPT: usize = 20;

/// A table's files with their numbers, in the order of its ledger.
type LedgerOrder = Arc<Vec<(FileTag, usize)>>;

/// The past of a fleet. It ends an hour ago, until [`Year::add_last_hour`].
pub struct Year {
    /// Sorted.
    pub tables: Vec<TableId>,
    files: usize,
    shown: AtomicUsize,
    ends_at: i64,
    /// Of a real file.
    commit: Value,
    ledgers: Mutex<VecDeque<(usize, LedgerOrder)>>,
}

impl Year {
    /// Gives a deployment so many tenants of so many tables of so many files.
    pub fn pretend(deployment: &Deployment, tenants: usize, tables: usize, files: usize) -> Arc<Self> {
        let name = |number| {
            TableId::new(&format!("t{:03}", number / tables), "plain", &format!("T{:03}", number % tables))
        };
        let tables: Vec<_> = (0..tenants * tables).map(name).collect();
        for table in &tables {
            deployment.load(
                &format!("{}0.json", folder_of(table)),
                BODY,
                (files as i64 + 1) * INTERVAL_SECONDS,
            );
        }
        let records = deployment.lake.list(&keys::ledger(&tables[0], 1)).expect("a ledger");
        let commit =
            serde_json::from_slice(&deployment.lake.get(&records[0]).expect("a commit")).expect("JSON");
        let shown = AtomicUsize::new(files - FILES_PER_HOUR);
        let year = Arc::new(Self { tables, files, shown, ends_at: now(), commit, ledgers: Mutex::default() });
        deployment.landing.pretend(Arc::new(Landing(year.clone())));
        deployment.lake.pretend(Arc::new(Lake(year.clone())));
        year
    }

    /// Lets each table's last four files land and load.
    pub fn add_last_hour(&self) {
        self.shown.store(self.files, Relaxed);
    }

    /// The key of one of a table's files, or of a later one.
    pub fn key(&self, table: usize, file: usize) -> String {
        format!("{}{:08}.json", folder_of(&self.tables[table]), 10_000_000 + file)
    }

    fn landed_at(&self, file: usize) -> i64 {
        self.ends_at - (self.files - file) as i64 * INTERVAL_SECONDS
    }

    fn version(&self, key: String, file: usize, size: u64) -> Version {
        let arrived = self.landed_at(file) * NANOS_PER_SECOND;
        Version { key, id: "past".to_owned(), size, modified: arrived, arrived, etag: None, is_latest: true }
    }

    fn ledger_order(&self, table: usize) -> LedgerOrder {
        let mut ledgers = self.ledgers.lock().expect("no thread panics with the lock");
        if let Some((_, order)) = ledgers.iter().find(|(own, _)| *own == table) {
            return order.clone();
        }
        let mut order: Vec<_> =
            (0..self.files).map(|file| (FileTag::of(&self.key(table, file), "past"), file)).collect();
        order.sort_unstable();
        ledgers.truncate(LEDGERS_KEPT);
        ledgers.push_front((table, Arc::new(order)));
        ledgers[0].1.clone()
    }

    /// A file has two records, and `position` counts those of a table. One that is yet to come is not the latest.
    fn record(&self, table: usize, order: &LedgerOrder, position: usize) -> Version {
        let (tag, file) = order[position / 2];
        let landed_at = self.landed_at(file);
        let done = LedgerRecord::Done {
            arrived: landed_at * NANOS_PER_SECOND,
            landed_at,
            digest: file_id(file),
            counts: Counts { inserts: 1, ..Counts::default() },
            loaded_as: Some(LoadedAs { size: BODY.len() as u64, is_snapshot: false }),
        };
        let record = if position.is_multiple_of(2) { LedgerRecord::Commit } else { done };
        let key = LedgerKey { tag, record }.within(&keys::ledger(&self.tables[table], 1));
        Version { is_latest: file < self.shown.load(Relaxed), ..self.version(key, file, 0) }
    }

    /// The tables whose folder has keys under a prefix that come after a key.
    fn tables_in(
        &self,
        folder: impl Fn(&TableId) -> String,
        prefix: &str,
        after: &str,
    ) -> impl Iterator<Item = usize> {
        let from = prefix.max(after);
        let first = self
            .tables
            .partition_point(|table| folder(table).as_str() < from && !from.starts_with(&folder(table)));
        (first..self.tables.len()).take_while(move |&table| {
            let folder = folder(&self.tables[table]);
            folder.starts_with(prefix) || prefix.starts_with(&folder)
        })
    }
}

fn file_id(file: usize) -> String {
    format!("{file:032x}")
}

/// Of `count` objects in the order of their keys, those under a prefix that come after a key.
fn within(
    count: usize,
    at: impl Fn(usize) -> Version,
    prefix: &str,
    after: &str,
) -> impl Iterator<Item = Version> {
    let (mut first, mut end) = (0, count);
    while first < end {
        let middle = first.midpoint(end);
        let key = at(middle).key;
        if key.as_str() <= after || key.as_str() < prefix {
            first = middle + 1;
        } else {
            end = middle;
        }
    }
    (first..count).map(at).take_while(move |version| version.key.starts_with(prefix))
}

struct Landing(Arc<Year>);

impl Past for Landing {
    fn list(&self, prefix: &str, after: &str, most: usize) -> Vec<Version> {
        let year = &*self.0;
        let of_table = |table| {
            let at = move |file| year.version(year.key(table, file), file, BODY.len() as u64);
            within(year.shown.load(Relaxed), at, prefix, after)
        };
        year.tables_in(folder_of, prefix, after).flat_map(of_table).take(most).collect()
    }

    /// What has loaded must not be read again.
    fn body(&self, _: &str) -> Option<Bytes> {
        None
    }
}

struct Lake(Arc<Year>);

impl Past for Lake {
    fn list(&self, prefix: &str, after: &str, most: usize) -> Vec<Version> {
        let year = &*self.0;
        let size = year.commit["parts"][0]["bytes"].as_u64().expect("a part");
        let parts = |table: usize| {
            let at = move |file| {
                year.version(keys::ready_part(&year.tables[table], 1, "", &file_id(file), 1), file, size)
            };
            within(year.shown.load(Relaxed), at, prefix, after)
        };
        let records = |table| {
            let order = year.ledger_order(table);
            let at = move |position| year.record(table, &order, position);
            within(2 * year.files, at, prefix, after).filter(|record| record.is_latest)
        };
        let ready = year.tables_in(|table| keys::ready(table, 1), prefix, after).flat_map(parts);
        // A wider listing only looks for the tables' folders, which their real files give.
        let is_of_ledger = prefix.contains("/g1/");
        let ledgers = year.tables_in(|table| keys::ledger(table, 1), prefix, after).filter(|_| is_of_ledger);
        ready.chain(ledgers.flat_map(records)).take(most).collect()
    }

    fn body(&self, key: &str) -> Option<Bytes> {
        let year = &*self.0;
        let LedgerKey { tag, record: LedgerRecord::Commit } = LedgerKey::parse(file_name(key))? else {
            return None;
        };
        let table = year.tables_in(|table| keys::ledger(table, 1), key, "").next()?;
        let order = year.ledger_order(table);
        let (_, file) = order[order.binary_search_by_key(&tag, |(tag, _)| *tag).ok()?];
        let mut commit = year.commit.clone();
        commit["table"] = json!(year.tables[table]);
        commit["key"] = json!(year.key(table, file));
        commit["tag"] = json!(tag);
        commit["file_id"] = json!(file_id(file));
        commit["landed_at"] = json!(year.landed_at(file));
        Some(commit.to_string().into())
    }
}
