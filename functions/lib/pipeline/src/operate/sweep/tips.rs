//! The places in the order of landing's keys where the next files are likely to appear.
//!
//! A *tip* is a table's last key, the end of a series whose names rise with time, or a key that has been overwritten.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use erpipe_model::{TableId, keys};
use erpipe_store::Version;
use serde::{Deserialize, Serialize};

use crate::clock::now;
use crate::silence::LastLandings;

/// So many keys in rising order make a series. Random names are that once in 40,000 times.
const SERIES: usize = 8;
/// Files of a series that are sent together may land in any order within this time.
const DISORDER_SECONDS: i64 = 600;
/// A tip where nothing has landed for this long is left to the pass. A monthly file keeps its own.
const IDLE_SECONDS: i64 = 35 * 86_400;
/// Of one table, beside its last key.
const MOST_TIPS: usize = 200;

/// Stands for the files that belong to no table.
const NO_TABLE: &str = "";

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Tip {
    /// Where listing begins, which is some keys before.
    pub after: String,
    pub key: String,
    /// In seconds since 1970.
    arrived_at: i64,
}

impl Tip {
    /// One for whatever follows a key.
    pub fn after(key: &str) -> Self {
        Self { after: key.to_owned(), key: key.to_owned(), arrived_at: 0 }
    }
}

#[derive(Serialize, Deserialize)]
struct TableTips {
    last: Tip,
    others: Vec<Tip>,
    /// Whatever became of that file.
    last_landed_at: i64,
}

/// One key in a listing.
pub(super) struct ListedKey<'a> {
    pub table: Option<TableId>,
    pub newest: &'a Version,
    pub is_overwritten: bool,
}

impl ListedKey<'_> {
    fn is_continued_by(&self, next: &Self) -> bool {
        let is_rising = next.newest.arrived_seconds() + DISORDER_SECONDS >= self.newest.arrived_seconds();
        let is_alike = self.table == next.table && stem(&self.newest.key).eq(stem(&next.newest.key));
        is_rising && is_alike && !self.is_overwritten && !next.is_overwritten
    }

    fn tip(&self, after: &str) -> Tip {
        Tip {
            after: after.to_owned(),
            key: self.newest.key.clone(),
            arrived_at: self.newest.arrived_seconds(),
        }
    }
}

/// What the keys of a series share: their folders without digits, and their names up to the first digit.
fn stem(key: &str) -> impl Iterator<Item = u8> {
    let (folder, name) = key.rsplit_once('/').unwrap_or(("", key));
    let is_no_digit = |byte: &u8| !byte.is_ascii_digit();
    folder.bytes().filter(is_no_digit).chain(name.bytes().take_while(is_no_digit))
}

/// By the table's path.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Tips(BTreeMap<String, TableTips>);

impl Tips {
    pub fn iter(&self) -> impl Iterator<Item = &Tip> {
        self.0.values().flat_map(|table| table.others.iter().chain([&table.last]))
    }

    pub fn last_landings(&self) -> LastLandings {
        let mut landings = LastLandings::default();
        for (path, tips) in &self.0 {
            if let Some(table) = keys::parse_table_path(path) {
                landings.add(&table, tips.last_landed_at);
            }
        }
        landings
    }

    /// Takes in the keys that follow `after`. Those that arrived since `recent` stay within a tip's listing.
    pub fn learn(&mut self, after: &str, listed: &[ListedKey], recent: i64) {
        let mut start = 0;
        for series in listed.chunk_by(ListedKey::is_continued_by) {
            let [.., last] = series else { continue };
            let tip = if last.is_overwritten {
                last.tip(&before(&last.newest.key))
            } else {
                // The tip's listing takes in the recent keys, and enough before them to show the series again.
                let settled = series.iter().take_while(|key| key.newest.arrived_seconds() < recent).count();
                let earlier = listed[..start + settled].iter().nth_back(SERIES);
                last.tip(earlier.map_or(after, |earlier| &earlier.newest.key))
            };
            self.add(series, tip);
            start += series.len();
        }
    }

    /// `tip` is that of the series' last key. Where only the listing has ended there, the next one moves it on.
    fn add(&mut self, series: &[ListedKey], tip: Tip) {
        let [first, ..] = series else { return };
        let landed_at = series.iter().map(|key| key.newest.modified_seconds()).fold(i64::MIN, i64::max);
        let path = first.table.as_ref().map_or(NO_TABLE.to_owned(), keys::table_path);
        let table = self.0.entry(path).or_insert_with(|| TableTips {
            last: tip.clone(),
            others: Vec::new(),
            last_landed_at: landed_at,
        });
        table.last_landed_at = table.last_landed_at.max(landed_at);

        let outrun =
            table.others.extract_if(.., |old| (&first.newest.key..=&tip.key).contains(&&old.key)).count();
        let is_lasting = first.is_overwritten || series.len() >= SERIES || outrun > 0;
        if is_lasting && now() - tip.arrived_at < IDLE_SECONDS {
            table.others.push(tip.clone());
        }
        if tip.key >= table.last.key {
            table.last = tip;
        }
    }

    /// Forgets the tips that are idle, or too many.
    pub fn prune(&mut self) {
        for table in self.0.values_mut() {
            table.others.retain(|tip| now() - tip.arrived_at < IDLE_SECONDS);
            table.others.sort_by_key(|tip| Reverse(tip.arrived_at));
            table.others.truncate(MOST_TIPS);
        }
    }
}

/// A key that comes just before another.
fn before(key: &str) -> String {
    let mut start = key.to_owned();
    start.pop();
    start
}
