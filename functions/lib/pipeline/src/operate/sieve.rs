//! Takes stock of landing without the files that have ended, so that a table's past takes 24 bytes a file.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use erpipe_model::keys::FileTag;
use erpipe_model::landing::markers_around;
use erpipe_model::settings::LoadMode;
use erpipe_model::{Scope, TableId};
use erpipe_store::{Store, Version, parallel};

use super::inventory::{Inventory, TableInventory, prefixes_of};
use crate::error::{Error, Result};
use crate::lake::Lake;
use crate::landing::{SnapshotFolder, tag_of};
use crate::steps::{Placement, place};

/// How many versions are held before they are sifted.
const BATCH: usize = 20_000;

/// The versions of one key, oldest first.
type History = Vec<Version>;

/// An inventory of the keys in a scope that have any version which has not ended in the live generation.
pub(super) fn unfinished(landing: &dyn Store, lake: &Lake, scope: &Scope) -> Result<Inventory> {
    let mut sieve = Sieve {
        landing,
        lake,
        scope,
        inventory: Inventory::empty(lake, lake.unplaced_ledger().list_all()?)?,
        ended: HashMap::new(),
        kept: BTreeMap::new(),
        folder_ends: BTreeMap::new(),
        markers: BTreeSet::new(),
    };
    let mut batch = Vec::new();
    let mut held = 0;
    let mut failure = None;
    for prefix in prefixes_of(landing, scope)? {
        let listed = landing.each_history(&prefix, &mut |history| {
            held += history.len();
            batch.push(history);
            if held >= BATCH {
                held = 0;
                sieve.sift(std::mem::take(&mut batch)).map_err(|error| stop(&mut failure, error))?;
            }
            Ok(())
        });
        failure.take().map_or(listed.map_err(Error::from), Err)?;
    }
    sieve.sift(batch)?;
    sieve.finish()
}

/// A listing can only be ended by an error of the store's kind, so the true one is kept aside.
fn stop(failure: &mut Option<Error>, error: Error) -> erpipe_store::Error {
    let stopped = erpipe_store::Error::unavailable("landing", &error);
    *failure = Some(error);
    stopped
}

struct Sieve<'a> {
    landing: &'a dyn Store,
    lake: &'a Lake,
    scope: &'a Scope,
    inventory: Inventory,
    /// The sorted tags of the files that have ended, for each table of the last batch.
    ended: HashMap<TableId, Vec<FileTag>>,
    kept: BTreeMap<String, History>,
    /// The oldest and the newest key in each folder that has shown no `_SUCCESS` yet, by the key that one would have.
    folder_ends: BTreeMap<String, [History; 2]>,
    markers: BTreeSet<String>,
}

impl Sieve<'_> {
    fn sift(&mut self, batch: Vec<History>) -> Result<()> {
        let mut files = Vec::new();
        let mut markers = Vec::new();
        for history in batch {
            let key = &history[0].key;
            match place(key, &self.inventory.config) {
                Ok(Placement::NotData) => {}
                Ok(Placement::Data { table, .. }) if self.scope.has(&table) => files.push((table, history)),
                Ok(Placement::SuccessMarker(table)) if self.scope.has(&table) => {
                    markers.extend(
                        history
                            .into_iter()
                            .filter(|marker| marker.is_latest)
                            .map(|marker| (table.clone(), marker)),
                    );
                }
                Ok(Placement::Data { .. } | Placement::SuccessMarker(_)) => {}
                // The inventory says what becomes of these.
                Ok(Placement::Unplaced(_)) | Err(_) => self.keep(history),
            }
        }
        let tables = files.iter().map(|(table, _)| table).chain(markers.iter().map(|(table, _)| table));
        self.read_ledgers(tables.collect())?;

        for (table, history) in files {
            self.sift_file(table, history)?;
        }
        for folder in parallel::requests(&markers, |(table, marker)| self.unfinished_folder(table, marker))? {
            for history in folder {
                self.keep(history);
            }
        }
        self.markers.extend(markers.into_iter().map(|(_, marker)| marker.key));
        let markers = &self.markers;
        self.folder_ends.retain(|own, _| !markers_around(own).any(|marker| markers.contains(&marker)));
        Ok(())
    }

    /// A table's keys mostly stand together, so its ledger is mostly read once.
    fn read_ledgers(&mut self, tables: BTreeSet<&TableId>) -> Result<()> {
        self.ended.retain(|table, _| tables.contains(table));
        let unread: Vec<_> = tables.into_iter().filter(|table| !self.ended.contains_key(table)).collect();
        for (&table, ended) in
            unread.iter().zip(parallel::each_request(&unread, |table| ended_files(self.lake, table)))
        {
            match ended {
                Ok(ended) => self.ended.insert(table.clone(), ended),
                // The inventory meets the same error, and lets the table's files wait.
                Err(error) if error.is_lasting() => self.ended.insert(table.clone(), Vec::new()),
                Err(error) => return Err(error),
            };
        }
        Ok(())
    }

    fn has_ended(&self, table: &TableId, version: &Version) -> bool {
        self.ended.get(table).is_some_and(|ended| ended.binary_search(&tag_of(version)).is_ok())
    }

    fn sift_file(&mut self, table: TableId, history: History) -> Result<()> {
        let has_ended = history.iter().all(|version| self.has_ended(&table, version));
        if !has_ended || self.inventory.unplaced_entries.beside(&history[0]).has_failure() {
            self.keep(history);
            return Ok(());
        }
        let settings = self.inventory.config.table(&table)?;
        let own = self.inventory.tables.entry(table).or_default();
        own.file_count += history.len();
        own.last_landed_at = own.last_landed_at.max(history.iter().map(Version::modified_seconds).max());
        if settings.is_some_and(|settings| settings.load == Some(LoadMode::SnapshotFolder)) {
            self.add_to_folder(history);
        }
        Ok(())
    }

    /// A folder that never gets its marker is stuck, which only its files can show.
    fn add_to_folder(&mut self, history: History) {
        let time = |history: &History| history.last().filter(|last| last.is_latest).map(|last| last.modified);
        let Some(marker) = markers_around(&history[0].key).last().filter(|_| time(&history).is_some()) else {
            return;
        };
        let [oldest, newest] =
            self.folder_ends.entry(marker).or_insert_with(|| [history.clone(), history.clone()]);
        if time(&history) < time(oldest) {
            *oldest = history;
        } else if time(&history) > time(newest) {
            *newest = history;
        }
    }

    /// All the keys in a marker's folder, or none if its manifest has ended.
    fn unfinished_folder(&self, table: &TableId, marker: &Version) -> Result<Vec<History>> {
        if self.has_ended(table, &SnapshotFolder::list(self.landing, marker)?.marker.version) {
            return Ok(Vec::new());
        }
        let versions = self.landing.versions(SnapshotFolder::prefix(marker))?;
        Ok(versions.chunk_by(|one, next| one.key == next.key).map(<[Version]>::to_vec).collect())
    }

    fn keep(&mut self, history: History) {
        self.kept.insert(history[0].key.clone(), history);
    }

    fn finish(mut self) -> Result<Inventory> {
        self.ended.clear();
        for history in std::mem::take(&mut self.folder_ends).into_values().flatten() {
            self.keep(history);
        }
        let Self { mut inventory, kept, lake, scope, .. } = self;
        inventory.add_listing(kept.into_values().flatten().collect(), scope, |_| true)?;
        inventory.read_ledgers(lake, None, TableInventory::list_own_keys)?;
        Ok(inventory)
    }
}

fn ended_files(lake: &Lake, table: &TableId) -> Result<Vec<FileTag>> {
    let mut ended = Vec::new();
    lake.ledger(table, lake.history.list(table)?.live()).each_key(|_, entries| {
        ended.extend(entries.iter().map(|(tag, _)| *tag).filter(|tag| entries.state(tag).has_ended()));
    })?;
    ended.sort_unstable();
    Ok(ended)
}
