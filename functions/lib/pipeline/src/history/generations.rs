//! What a listing of one table's history says.

use std::collections::{BTreeMap, BTreeSet};

use erpipe_model::keys::{FileTag, HistoryRecord, KeyHash, Retraction};

/// A reload this soon after the last one's time, or before it, corrects that time.
const CORRECTION_SECONDS: i64 = 12 * 3600;

/// A table's generations, and what operators have decided about it.
#[derive(Clone, Debug, Default)]
pub struct Generations {
    /// The number of each generation's newest version.
    versions: BTreeMap<u32, u32>,
    switched_to: BTreeSet<u32>,
    retractions: BTreeSet<Retraction>,
    /// Each call's number, its time, and whether it undoes the call before.
    reload_calls: BTreeSet<(u32, i64, bool)>,
    all: BTreeSet<HistoryRecord>,
}

impl Generations {
    /// The generation that the views show, and that takes new files.
    pub fn live(&self) -> u32 {
        self.switched_to.last().copied().unwrap_or(1)
    }

    /// The generation that a rebuild has begun, and neither finished nor given up.
    pub fn building(&self) -> Option<u32> {
        self.unfinished().last()
    }

    /// The number of a generation's newest version, which is 0 before it has any.
    pub fn version(&self, generation: u32) -> u32 {
        self.versions.get(&generation).copied().unwrap_or(0)
    }

    /// The live generation, and the one that is being built.
    pub fn open(&self) -> impl Iterator<Item = u32> + use<> {
        [self.live()].into_iter().chain(self.building())
    }

    pub(crate) fn is_open(&self, generation: u32) -> bool {
        self.open().any(|open| open == generation)
    }

    /// The highest number that any generation has had.
    pub(crate) fn last(&self) -> u32 {
        self.versions.keys().last().copied().unwrap_or(1).max(self.live())
    }

    /// Those after the live one that are not aborted. All but the last were left for a fresh start.
    pub(crate) fn unfinished(&self) -> impl Iterator<Item = u32> {
        let later = self.versions.range(self.live() + 1..).map(|(&generation, _)| generation);
        later.filter(|&generation| !self.has(&HistoryRecord::Aborted(generation)))
    }

    /// The generation that was live before this one.
    pub(crate) fn previous(&self) -> Option<u32> {
        let live = self.switched_to.last()?;
        Some(self.switched_to.range(..live).next_back().copied().unwrap_or(1))
    }

    /// Those whose verdicts on a file bear on one generation's, the live one first.
    pub(crate) fn others(&self, own: u32) -> impl Iterator<Item = u32> {
        let all = [self.live()].into_iter().chain(self.unfinished()).chain(self.previous());
        all.filter(move |&generation| generation != own)
    }

    /// Rises whenever a switch or an operator may have changed what is due for a file that had ended.
    pub(crate) fn turns(&self) -> usize {
        self.switched_to.len() + self.retractions.len() + self.reload_calls.len()
    }

    /// Whether the views and the exports have followed the last switch.
    pub(crate) fn is_settled(&self) -> bool {
        self.live() == 1 || self.has(&HistoryRecord::Settled(self.live()))
    }

    pub(crate) fn retractions(&self) -> impl Iterator<Item = &Retraction> {
        self.retractions.iter()
    }

    pub(crate) fn retraction_of(&self, tag: &FileTag) -> Option<&Retraction> {
        self.retractions().find(|retraction| retraction.tag == *tag)
    }

    /// Whether a version of a key that has these bytes is retracted.
    pub(crate) fn has_retracted(&self, key: &KeyHash, digest: &str) -> bool {
        self.retractions().any(|retraction| retraction.tag.key == *key && retraction.digest == digest)
    }

    /// Those that were cut short.
    pub(crate) fn unfinished_retractions(&self) -> impl Iterator<Item = &Retraction> {
        self.retractions().filter(|retraction| !self.has(&HistoryRecord::Retracted(retraction.tag)))
    }

    /// The times from which the source sent the whole table again, sorted.
    pub fn reloads(&self) -> Vec<i64> {
        let mut calls = Vec::new();
        for &(_, since, corrects) in &self.reload_calls {
            if corrects {
                calls.pop();
            }
            calls.push(since);
        }
        let mut times = Vec::new();
        for since in calls {
            times.retain(|earlier| since - earlier >= CORRECTION_SECONDS);
            times.push(since);
        }
        times
    }

    /// The time for a reload that has been announced, and not yet called.
    pub(crate) fn due_reload(&self) -> Option<i64> {
        self.all.iter().rev().find_map(|record| match *record {
            HistoryRecord::ReloadDue { number, since } if number > self.last_reload_call() => Some(since),
            _ => None,
        })
    }

    pub(super) fn last_reload_call(&self) -> u32 {
        self.reload_calls.last().map_or(0, |&(number, ..)| number)
    }

    /// The schema records that are not there, though a later one, or the marker of their DDL or switch, is.
    pub(crate) fn missing_records(&self) -> BTreeSet<HistoryRecord> {
        let mut needed = BTreeSet::new();
        for record in &self.all {
            match *record {
                HistoryRecord::Schema { generation, version } if version > 1 => {
                    needed.insert(HistoryRecord::Schema { generation, version: version - 1 });
                }
                HistoryRecord::Applied { generation, version, .. } if version > 0 => {
                    needed.insert(HistoryRecord::Schema { generation, version });
                }
                HistoryRecord::Live { generation } => {
                    needed.insert(HistoryRecord::Schema { generation, version: 1 });
                }
                HistoryRecord::Settled(generation) => {
                    needed.insert(HistoryRecord::Live { generation });
                }
                _ => {}
            }
        }
        // Those of other generations are of no use to the views.
        needed.retain(|record| !matches!(record, HistoryRecord::Schema { generation, .. } if *generation != self.live()));
        &needed - &self.all
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.versions.is_empty()
    }

    pub(crate) fn has(&self, record: &HistoryRecord) -> bool {
        self.all.contains(record)
    }

    pub(super) fn add(&mut self, record: HistoryRecord) {
        match &record {
            &HistoryRecord::Schema { generation, version } => {
                self.versions.insert(generation, version.max(self.version(generation)));
            }
            &HistoryRecord::Live { generation } => _ = self.switched_to.insert(generation),
            HistoryRecord::Retraction(retraction) => _ = self.retractions.insert(retraction.clone()),
            &HistoryRecord::Reload { number, since, corrects } => {
                _ = self.reload_calls.insert((number, since, corrects))
            }
            _ => {}
        }
        self.all.insert(record);
    }
}
