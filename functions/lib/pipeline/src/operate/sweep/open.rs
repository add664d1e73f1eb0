//! The keys that later sweeps must look at again, since some of their versions have not ended well.

use std::collections::{BTreeMap, BTreeSet};

use erpipe_store::Version;
use serde::{Deserialize, Serialize};

use crate::clock::now;

/// More wait until the pass comes by again.
const MOST_KEYS: usize = 50_000;
/// A failed file stays in view only so that its rows are counted once it is replayed. The oldest make room.
const MOST_FAILED_KEYS: usize = 10_000;
const LONGEST_PAUSE_SECONDS: i64 = 86_400;

/// Why a version is to be looked at again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Openness {
    /// It is on its way, or its rows are.
    Unfinished,
    /// It has just been sent to `convert` again.
    Resent,
    Failed,
}

/// Its times are in seconds since 1970.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct OpenKey {
    /// The ids of the open versions, each with when it was last sent again. None stands for all.
    versions: BTreeMap<String, Option<i64>>,
    /// When the oldest of them arrived.
    pub since: i64,
    looked_at: i64,
    has_only_failed: bool,
}

impl OpenKey {
    pub fn has(&self, version: &Version) -> bool {
        self.versions.is_empty() || self.versions.contains_key(&version.id)
    }

    pub fn resent_at(&self, version: &Version) -> Option<i64> {
        *self.versions.get(&version.id)?
    }

    /// A failure is looked at the less often, the older it is.
    fn is_due(&self) -> bool {
        let pause = ((self.looked_at - self.since) / 4).min(LONGEST_PAUSE_SECONDS);
        !self.has_only_failed || now() - self.looked_at >= pause
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct OpenKeys(BTreeMap<String, OpenKey>);

impl OpenKeys {
    pub fn with_every_version(keys: BTreeSet<String>) -> Self {
        Self(keys.into_iter().map(|key| (key, OpenKey::default())).collect())
    }

    /// Those that are due, or else all. The ones that have waited longest come first.
    pub fn to_look_at(&self, takes_all: bool) -> Vec<String> {
        let mut due: Vec<_> = self.0.iter().filter(|(_, open)| takes_all || open.is_due()).collect();
        due.sort_by_key(|(_, open)| open.looked_at);
        due.into_iter().map(|(key, _)| key.clone()).collect()
    }

    /// Takes some keys out, to be added again if they are still open.
    pub fn take(&mut self, keys: &[String]) -> BTreeMap<String, OpenKey> {
        keys.iter().filter_map(|key| self.0.remove_entry(key)).collect()
    }

    pub fn has(&self, version: &Version) -> bool {
        self.0.get(&version.key).is_some_and(|open| open.has(version))
    }

    pub fn has_room(&self) -> bool {
        self.0.len() < MOST_KEYS
    }

    /// `resent_at` is when an earlier sweep sent it again, if one did.
    pub fn add(&mut self, version: &Version, why: Openness, resent_at: Option<i64>) {
        let arrived = version.arrived_seconds();
        let open = self.0.entry(version.key.clone()).or_insert_with(|| OpenKey {
            since: arrived,
            has_only_failed: true,
            ..OpenKey::default()
        });
        open.versions
            .insert(version.id.clone(), if why == Openness::Resent { Some(now()) } else { resent_at });
        open.since = open.since.min(arrived);
        open.looked_at = now();
        open.has_only_failed &= why == Openness::Failed;
    }

    pub fn prune(&mut self) {
        let mut failed: Vec<_> = self.0.iter().filter(|(_, open)| open.has_only_failed).collect();
        failed.sort_by_key(|(_, open)| open.since);
        failed.truncate(failed.len().saturating_sub(MOST_FAILED_KEYS));
        let oldest: Vec<_> = failed.into_iter().map(|(key, _)| key.clone()).collect();
        self.take(&oldest);
    }
}
