//! All that has landed in one table. Only two kinds of file need to know: one that is sent again
//! unchanged and may mean something, and a version with an older time than the one before.

use erpipe_model::keys::KeyHash;
use erpipe_model::landing::is_success_marker;
use erpipe_store::Version;

use super::file::TableFile;
use super::place::{Placement, place};
use crate::error::Result;
use crate::landing::{
    LandedFile, Skipped, SnapshotFolder, has_bytes, stated_landing, tag_of, versions_without,
};
use crate::ledger::{Entries, Entry, FileState};

/// Files that are sent again within this time of one another have been copied or touched together.
const TOGETHER_SECONDS: u64 = 600;

/// When a file landed, in seconds, and when it arrived, in nanoseconds.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    pub landed_at: i64,
    pub arrived: i64,
}

/// A key that is in landing, and whose rows have loaded.
struct LoadedKey {
    key: String,
    /// When it last landed, if that was with the same bytes again.
    copied_at: Option<i64>,
}

#[derive(Default)]
pub(crate) struct Arrivals {
    /// The files that have brought rows, or are on their way.
    news: Vec<(KeyHash, Moment)>,
    /// When the failed files arrived, which may yet be loaded.
    failures: Vec<i64>,
    loaded_keys: Vec<LoadedKey>,
}

impl Arrivals {
    /// Those of a file's table. The files of one run share them.
    pub(super) fn of<'a>(file: &TableFile<'a>) -> Result<&'a Self> {
        if let Some(arrivals) = file.arrivals.get() {
            return Ok(arrivals);
        }
        let (entries, versions) = list_table(file)?;
        let mut arrivals = Self::default();
        for (tag, entry) in entries.iter() {
            if let Some(load) = entry.standing_load().filter(|load| load.rows() > 0) {
                arrivals.news.push((tag.key, Moment { landed_at: load.landed_at, arrived: entry.arrived }));
            }
        }
        arrivals.failures = entries.in_state(FileState::Failed).map(|(_, entry)| entry.arrived).collect();
        for landed in LandedFile::from_listing(versions) {
            if matches!(place(&landed.version.key, file.config)?, Placement::Data { table, .. } if table == *file.table)
            {
                arrivals.add_landed(file, &landed, &entries)?;
            }
        }
        Ok(file.arrivals.get_or_init(|| arrivals))
    }

    fn add_landed(&mut self, file: &TableFile, landed: &LandedFile, entries: &Entries) -> Result<()> {
        let version = &landed.version;
        let tag = tag_of(version);
        let of_key = entries.of_key(&tag.key);
        let state = of_key.state(&tag);
        let mut is_copy = false;
        if version.is_latest
            && let Some((original, entry)) = of_key.original_by(version.arrived)
            && let Some(load) = entry.load().filter(|load| load.rows() > 0)
        {
            is_copy = match state {
                FileState::New => has_bytes(&*file.pipeline.landing, version, None, load.fingerprint())?,
                _ => of_key.get(&tag).is_some_and(Entry::is_repeat),
            };
            // One that has changed since is news, and says nothing of a copy.
            if is_copy || *original == tag {
                let copied_at = is_copy.then(|| version.modified_seconds());
                self.loaded_keys.push(LoadedKey { key: version.key.clone(), copied_at });
            }
        }
        if !is_copy && matches!(state, FileState::New | FileState::Committed) {
            self.news.push((tag.key, Moment { landed_at: stated_landing(landed), arrived: version.arrived }));
        }
        Ok(())
    }

    /// Whether all the table's other files were sent again with a version, as they are when landing is copied.
    pub(super) fn is_all_copied_with(&self, again: &Version) -> bool {
        let is_own = |key: &str| {
            key == again.key
                || (is_success_marker(&again.key) && key.starts_with(SnapshotFolder::prefix(again)))
        };
        let is_together = |copied_at: i64| copied_at.abs_diff(again.modified_seconds()) <= TOGETHER_SECONDS;
        let mut others = self.loaded_keys.iter().filter(|other| !is_own(&other.key)).peekable();
        others.peek().is_some() && others.all(|other| other.copied_at.is_some_and(is_together))
    }

    /// Whether anything else has landed between a snapshot and the version that sends it again.
    pub(super) fn has_any_between(&self, first: Moment, again: &Version) -> bool {
        let own = KeyHash::of(&again.key);
        let is_between = |other: &Moment| {
            let is_before_again =
                other.landed_at <= again.modified_seconds() || other.arrived <= again.arrived;
            other.landed_at >= first.landed_at && is_before_again
        };
        self.news.iter().any(|(key, moment)| *key != own && is_between(moment))
            || self.failures.iter().any(|arrived| (first.arrived + 1..again.arrived).contains(arrived))
    }

    /// The last `_landed_at` of the files that arrived before a version.
    pub(super) fn last_landing_before(&self, version: &Version) -> Option<i64> {
        let earlier = self.news.iter().filter(|(_, moment)| moment.arrived < version.arrived);
        earlier.map(|(_, moment)| moment.landed_at).max()
    }
}

/// The live ledger, and what has landed. Of its own key, a file that stands alone knows enough already.
fn list_table(file: &TableFile) -> Result<(Entries, Vec<Version>)> {
    let ledger = file.pipeline.lake.ledger(file.table, file.generations.live());
    let landing = &*file.pipeline.landing;
    let key = &file.version().key;
    if file.landed.is_abridged {
        let others = versions_without(landing, table_prefix(key), Skipped::Key(key))?;
        return Ok((ledger.list_without(&KeyHash::of(key))?, others));
    }
    Ok((ledger.list_all()?, landing.versions(table_prefix(key))?))
}

/// How the keys start of a table's folder and of the files that are named like it.
fn table_prefix(key: &str) -> &str {
    let below_source = key.match_indices('/').nth(1).map_or(0, |(slash, _)| slash + 1);
    let name = key[below_source..].find(['/', '.']).unwrap_or(key.len() - below_source);
    &key[..below_source + name]
}
