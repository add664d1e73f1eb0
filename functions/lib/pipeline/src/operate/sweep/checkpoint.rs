//! How far the sweep of one tenant has come. To lose it costs only work.

use std::collections::BTreeSet;

use erpipe_model::keys;
use erpipe_model::landing::tenant_of;
use erpipe_store::{Store, Version, record};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::NO_TENANT;
use super::open::OpenKeys;
use super::tips::Tips;
use crate::clock::now;
use crate::error::Result;
use crate::lake::Lake;

/// A multipart upload bears the time at which it began, so it appears in the past.
pub(super) const OVERLAP_SECONDS: i64 = 2 * 3600;
/// Beyond these the oldest are forgotten, and checked once more.
const MOST_CHECKED: usize = 100_000;
const HOUR: i64 = 3600;

/// A walk that has begun.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Walk {
    pub began_at: i64,
    /// The last key that has been dealt with.
    pub cursor: String,
}

impl Walk {
    pub fn new() -> Self {
        Self { began_at: now(), cursor: String::new() }
    }

    /// Says that all keys up to one have been dealt with.
    pub fn advance(walk: &mut Option<Self>, cursor: &str) {
        if let Some(walk) = walk {
            cursor.clone_into(&mut walk.cursor);
        }
    }
}

/// Its times are in seconds since 1970.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Checkpoint {
    /// Everything that arrived before this time has ended, except under the open keys.
    pub horizon: i64,
    /// When the last whole walk along the tips began, and the last whole pass.
    pub swept_at: Option<i64>,
    pub pass_began_at: Option<i64>,
    pub along_tips: Option<Walk>,
    pub pass: Option<Walk>,
    /// Whether files have been left unchecked since the last pass ended, for lack of room among the open keys.
    has_left_files: bool,
    /// The tenant's folders in landing. S3 stops listing one whose objects have all been deleted, and keeps their versions.
    pub folders: BTreeSet<String>,
    pub tips: Tips,
    pub open: OpenKeys,
    pub checked: Checked,
}

/// What format 1 kept for all tenants.
#[derive(Default, Deserialize)]
#[serde(default)]
struct SharedCheckpoint {
    horizon: i64,
    open: BTreeSet<String>,
}

impl Checkpoint {
    /// That of a tenant's last sweep. Before the first, it begins with what arrives from `since` on.
    pub fn of(lake: &dyn Store, tenant: &str, since: i64) -> Result<Self> {
        if let Some(own) = record::find(lake, &keys::sweep_checkpoint(tenant))? {
            return Ok(own);
        }
        let Some(mut shared) = SharedCheckpoint::latest(lake)? else {
            return Ok(Self { horizon: since, ..Self::default() });
        };
        shared.open.retain(|key| match key.contains('/') {
            true => tenant_of(key).to_lowercase() == tenant,
            false => tenant == NO_TENANT,
        });
        Ok(Self {
            horizon: shared.horizon,
            open: OpenKeys::with_every_version(shared.open),
            ..Self::default()
        })
    }

    pub fn hold_horizon(&mut self) {
        self.has_left_files = true;
    }

    pub fn end_pass(&mut self) {
        let Some(Walk { began_at, .. }) = self.pass.take() else { return };
        if !std::mem::take(&mut self.has_left_files) {
            self.horizon = self.horizon.max(began_at - OVERLAP_SECONDS);
        }
        self.pass_began_at = Some(began_at);
        self.swept_at.get_or_insert(began_at);
    }

    /// Begins a first pass again, over all that has arrived since a time.
    pub fn rewind(&mut self, since: i64) {
        self.horizon = self.horizon.min(since);
        self.pass = None;
        self.pass_began_at = None;
    }

    pub fn save(&mut self, lake: &dyn Store, tenant: &str) -> Result<()> {
        self.tips.prune();
        self.open.prune();
        self.checked.prune(self.horizon);
        Ok(record::replace(lake, &keys::sweep_checkpoint(tenant), self)?)
    }
}

impl SharedCheckpoint {
    fn latest(lake: &dyn Store) -> Result<Option<Self>> {
        let Some(folder) = lake.folders(keys::FORMAT_1_SWEEPS)?.pop() else { return Ok(None) };
        match lake.list(&format!("{}{folder}/", keys::FORMAT_1_SWEEPS))?.pop() {
            Some(key) => Ok(Some(record::read(lake, &key)?)),
            None => Ok(None),
        }
    }
}

/// The versions since the horizon that have been looked at: their hashes, by the hour of their arrival.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Checked(Vec<(i64, BTreeSet<u64>)>);

impl Checked {
    /// `turns` are those of the version's table, after each of which it is looked at again.
    pub fn has(&self, version: &Version, turns: usize) -> bool {
        self.position(version).is_ok_and(|position| self.0[position].1.contains(&hash_of(version, turns)))
    }

    pub fn add(&mut self, version: &Version, turns: usize) {
        let position = self.position(version).unwrap_or_else(|position| {
            self.0.insert(position, (version.arrived_seconds() / HOUR, BTreeSet::new()));
            position
        });
        self.0[position].1.insert(hash_of(version, turns));
    }

    fn position(&self, version: &Version) -> std::result::Result<usize, usize> {
        self.0.binary_search_by_key(&(version.arrived_seconds() / HOUR), |(hour, _)| *hour)
    }

    fn prune(&mut self, horizon: i64) {
        let mut count: usize = self.0.iter().map(|(_, hashes)| hashes.len()).sum();
        self.0.retain(|(hour, hashes)| {
            let is_kept = *hour >= horizon / HOUR && count <= MOST_CHECKED;
            if !is_kept {
                count -= hashes.len();
            }
            is_kept
        });
    }
}

fn hash_of(version: &Version, turns: usize) -> u64 {
    xxh3_64(format!("{turns}/{}/{}", version.id, version.key).as_bytes())
}

/// How far behind a tenant's sweep is. Its times are in seconds since 1970.
#[derive(Debug, Serialize)]
pub struct SweepStatus {
    /// In lower case.
    pub tenant: String,
    /// When the last whole sweep began. `None` while the first is under way.
    pub swept_at: Option<i64>,
    /// When the last whole pass did. A file that arrived later, and has an unusual name, may not have been seen.
    pub pass_began_at: Option<i64>,
}

/// `None` for a tenant that has never been swept.
pub(in crate::operate) fn sweep_status(lake: &Lake, tenant: &str) -> Result<Option<SweepStatus>> {
    #[derive(Deserialize)]
    struct Times {
        swept_at: Option<i64>,
        pass_began_at: Option<i64>,
    }
    let times = record::find(&*lake.store, &keys::sweep_checkpoint(tenant))?;
    Ok(times.map(|Times { swept_at, pass_began_at }| SweepStatus {
        tenant: tenant.to_owned(),
        swept_at,
        pass_began_at,
    }))
}
