//! The names of what the guards remember of a table's files. It holds for all generations.

use super::path::table_state;
use super::tag::FileTag;
use crate::table::TableId;

/// Says whose some bytes are. `claim` counts from 1, and rises when an owner has been retracted.
pub fn digest_owner(table: &TableId, digest: &str, claim: u32) -> String {
    format!("{}{}/{digest}.{claim}", digests(table), digest.get(..2).unwrap_or_default())
}

/// The folder of those records.
pub fn digests(table: &TableId) -> String {
    format!("{}digests/", table_state(table))
}

/// The folder with a [`SnapshotSize`] for each of a table's snapshots.
pub fn snapshots(table: &TableId) -> String {
    format!("{}snapshots/", table_state(table))
}

/// A landing second is taken from this, so that the newest snapshot is listed first.
const COUNTDOWN: i64 = 1_000_000_000_000;

/// `<countdown>.<arrived>.<tag>.<rows>`. These compare in the order in which the snapshots count.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SnapshotSize {
    /// Its `_landed_at`, in seconds.
    pub landed_at: i64,
    /// In nanoseconds.
    pub arrived: i64,
    /// Of the file, or of a folder's `_SUCCESS`.
    pub tag: FileTag,
    /// Of the whole snapshot.
    pub rows: u64,
}

impl SnapshotSize {
    /// The record's key.
    pub fn key(&self, table: &TableId) -> String {
        let Self { landed_at, arrived, tag, rows } = self;
        let countdown = COUNTDOWN - landed_at;
        format!("{}{countdown:013}.{arrived}.{}.{rows}", snapshots(table), tag.spell())
    }

    /// Reads what follows [`snapshots`] in a key. Gives `None` for a name that erpipe does not write.
    pub fn parse(name: &str) -> Option<Self> {
        let [countdown, arrived, key, version, rows] = name.split('.').collect::<Vec<_>>()[..] else {
            return None;
        };
        Some(Self {
            landed_at: COUNTDOWN.checked_sub(countdown.parse().ok()?)?,
            arrived: arrived.parse().ok()?,
            tag: FileTag::parse(key, version)?,
            rows: rows.parse().ok()?,
        })
    }
}
