//! All that has landed in one table. Only two rare files need to know: a snapshot that is sent again
//! unchanged, and a version with an older time than the one before.

use std::collections::HashMap;

use erpipe_model::keys::KeyHash;
use erpipe_store::Version;

use super::file::TableFile;
use super::place::{Placement, place};
use crate::error::Result;
use crate::landing::{LandedFile, has_bytes, stated_landing, tag_of};
use crate::ledger::{Entries, Entry, FileState};

/// Files that are sent again within this time of one another have been copied or touched together.
const TOGETHER_SECONDS: u64 = 600;

/// When a file landed, in seconds, and when it arrived, in nanoseconds.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    pub landed_at: i64,
    pub arrived: i64,
}

#[derive(Default)]
pub(crate) struct Arrivals {
    /// The files that have brought rows, or are on their way.
    news: Vec<(KeyHash, Moment)>,
    /// The failed files, which may yet be loaded, with their arrivals.
    failures: Vec<(KeyHash, i64)>,
    /// When a key last landed without bringing anything new.
    copies: HashMap<KeyHash, i64>,
}

impl Arrivals {
    /// Those of a file's table. The files of one run share them.
    pub(super) fn of<'a>(file: &TableFile<'a>) -> Result<&'a Self> {
        if let Some(arrivals) = file.arrivals.get() {
            return Ok(arrivals);
        }
        let entries = file.pipeline.lake.ledger(file.table, file.generations.live()).list_all()?;
        let mut arrivals = Self::default();
        for (tag, entry) in entries.iter() {
            if let Some(load) = entry.standing_load().filter(|load| load.rows() > 0) {
                arrivals
                    .news
                    .push((tag.key.clone(), Moment { landed_at: load.landed_at, arrived: entry.arrived }));
            }
        }
        arrivals.failures = entries
            .in_state(FileState::Failed)
            .map(|(tag, entry)| (tag.key.clone(), entry.arrived))
            .collect();
        for landed in
            LandedFile::from_listing(file.pipeline.landing.versions(table_prefix(&file.version().key))?)
        {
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
        let has_ended =
            |entry: &Entry| (entry.completion.is_some() || entry.has_failed()) && !entry.is_repeat();
        let before = of_key.last_before(version.arrived, has_ended).map(|(_, before)| &before.completion);
        let is_copy = match (state, before) {
            (FileState::Done, _) => of_key.get(&tag).is_some_and(Entry::is_repeat),
            (FileState::New, Some(Some(before))) => {
                has_bytes(&*file.pipeline.landing, version, None, before.fingerprint())?
            }
            // The bytes of a failed file are not recorded.
            (FileState::New | FileState::Failed, Some(None)) => landed.earlier().is_empty(),
            _ => false,
        };
        if is_copy {
            self.copies.insert(tag.key, version.modified_seconds());
        } else if matches!(state, FileState::New | FileState::Committed) {
            self.news.push((tag.key, Moment { landed_at: stated_landing(landed), arrived: version.arrived }));
        }
        Ok(())
    }

    /// Whether anything else has landed between a snapshot and the version that sends it again. What
    /// was sent again with it does not count, or a copy of landing would undo every change.
    pub(super) fn has_any_between(&self, first: Moment, again: &Version) -> bool {
        let own = KeyHash::of(&again.key);
        let is_copied = |key: &KeyHash| {
            self.copies
                .get(key)
                .is_some_and(|copied| copied.abs_diff(again.modified_seconds()) <= TOGETHER_SECONDS)
        };
        let is_between = |other: &Moment| {
            other.landed_at >= first.landed_at
                && (other.landed_at <= again.modified_seconds() || other.arrived <= again.arrived)
        };
        self.news.iter().any(|(key, moment)| *key != own && is_between(moment) && !is_copied(key))
            || self.failures.iter().any(|(key, arrived)| {
                (first.arrived + 1..again.arrived).contains(arrived) && (*key == own || !is_copied(key))
            })
    }

    /// The last `_landed_at` of the files that arrived before a version.
    pub(super) fn last_landing_before(&self, version: &Version) -> Option<i64> {
        let earlier = self.news.iter().filter(|(_, moment)| moment.arrived < version.arrived);
        earlier.map(|(_, moment)| moment.landed_at).max()
    }
}

/// How the keys start of a table's folder and of the files that are named like it.
fn table_prefix(key: &str) -> &str {
    let below_source = key.match_indices('/').nth(1).map_or(0, |(slash, _)| slash + 1);
    let name = key[below_source..].find(['/', '.']).unwrap_or(key.len() - below_source);
    &key[..below_source + name]
}
