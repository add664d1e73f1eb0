//! The keys that later sweeps must look at again, since some of their versions have not ended well.

use std::collections::{BTreeMap, BTreeSet};

use erpipe_store::Version;
use serde::{Deserialize, Serialize};

use crate::clock::now;

/// More wait until the pass comes by again.
const MOST_KEYS: usize = 50_000;
/// Of failed files, the oldest make room.
const MOST_FAILED_KEYS: usize = 10_000;
const LONGEST_PAUSE_SECONDS: i64 = 86_400;

/// Why a version is to be looked at again. Of a key's reasons, the last in this order counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Openness {
    /// Its rows are to be counted once it has been replayed.
    Failed,
    /// It has failed for lack of a table, and is to load once the settings give it one.
    Unplaced,
    /// It is on its way, or its rows are.
    Unfinished,
}

/// Its times are in seconds since 1970.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct OpenKey {
    /// The ids of the open versions. Format 1 did not say which, so that none means all.
    versions: BTreeSet<String>,
    /// When some of them were last sent to `convert` again, by id.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    resent_at: BTreeMap<String, i64>,
    /// When the oldest of them arrived.
    pub since: i64,
    looked_at: i64,
    why: Openness,
}

impl OpenKey {
    fn new(since: i64, why: Openness) -> Self {
        Self { versions: BTreeSet::new(), resent_at: BTreeMap::new(), since, looked_at: 0, why }
    }

    pub fn has(&self, version: &Version) -> bool {
        self.versions.is_empty() || self.versions.contains(&version.id)
    }

    pub fn resent_at(&self, version: &Version) -> Option<i64> {
        self.resent_at.get(&version.id).copied()
    }

    /// A failure is looked at the less often, the older it is.
    fn is_due(&self) -> bool {
        let pause = ((self.looked_at - self.since) / 4).min(LONGEST_PAUSE_SECONDS);
        self.why == Openness::Unfinished || now() - self.looked_at >= pause
    }
}

/// Stands for the files without a table that have made room, of one source.
#[derive(Serialize, Deserialize)]
struct Forgotten {
    last_key: String,
    since: i64,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct OpenKeys {
    keys: BTreeMap<String, OpenKey>,
    /// By the source's folder.
    forgotten: BTreeMap<String, Forgotten>,
}

impl OpenKeys {
    pub fn with_every_version(keys: BTreeSet<String>) -> Self {
        let keys = keys.into_iter().map(|key| (key, OpenKey::new(0, Openness::Unfinished))).collect();
        Self { keys, forgotten: BTreeMap::new() }
    }

    /// Those that are due, or else all, without those that have been looked at since a time.
    pub fn to_look_at(&self, takes_all: bool, unless_since: Option<i64>) -> Vec<String> {
        let is_wanted = |open: &OpenKey| {
            (takes_all || open.is_due()) && unless_since.is_none_or(|time| open.looked_at < time)
        };
        self.keys.iter().filter(|(_, open)| is_wanted(open)).map(|(key, _)| key.clone()).collect()
    }

    /// Takes some keys out, to be added again if they are still open.
    pub fn take<'k>(&mut self, keys: impl Iterator<Item = &'k String>) -> BTreeMap<String, OpenKey> {
        keys.filter_map(|key| self.keys.remove_entry(key)).collect()
    }

    pub fn has(&self, version: &Version) -> bool {
        self.keys.get(&version.key).is_some_and(|open| open.has(version))
    }

    pub fn has_room(&self) -> bool {
        self.keys.len() < MOST_KEYS
    }

    /// `resent_at` is when it was last sent again, if it ever was.
    pub fn add(&mut self, version: &Version, why: Openness, resent_at: Option<i64>) {
        let arrived = version.arrived_seconds();
        let open = self.keys.entry(version.key.clone()).or_insert_with(|| OpenKey::new(arrived, why));
        open.versions.insert(version.id.clone());
        open.resent_at.extend(resent_at.map(|time| (version.id.clone(), time)));
        open.since = open.since.min(arrived);
        open.looked_at = now();
        open.why = open.why.max(why);
    }

    pub fn prune(&mut self) {
        let mut failed: Vec<_> =
            self.keys.iter().filter(|(_, open)| open.why != Openness::Unfinished).collect();
        failed.sort_by_key(|(_, open)| open.since);
        failed.truncate(failed.len().saturating_sub(MOST_FAILED_KEYS));
        let oldest: Vec<_> = failed.into_iter().map(|(key, _)| key.clone()).collect();
        for (key, open) in self.take(oldest.iter()) {
            if open.why == Openness::Unplaced {
                let source_end = key.match_indices('/').nth(1).map_or(0, |(slash, _)| slash);
                let source = key[..source_end].to_owned();
                let since =
                    self.forgotten.get(&source).map_or(open.since, |before| before.since.min(open.since));
                self.forgotten.insert(source, Forgotten { last_key: key, since });
            }
        }
    }

    /// If files that have made room have a table now, this gives the time from which they arrived.
    pub fn recall(&mut self, has_table: impl Fn(&str) -> bool) -> Option<i64> {
        let placed = self.forgotten.extract_if(.., |_, forgotten| has_table(&forgotten.last_key));
        placed.map(|(_, forgotten)| forgotten.since).min()
    }
}
