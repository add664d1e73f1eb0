//! Sets what has landed against the ledger.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use erpipe_engine::plan::Place;
use erpipe_model::keys::KeyHash;
use erpipe_model::{Fault, Scope, TableId};
use erpipe_store::{Store, Version, parallel};

use crate::config::Config;
use crate::error::{Error, Result};
use crate::history::Generations;
use crate::lake::Lake;
use crate::landing::{LandedFile, SnapshotFolder};
use crate::ledger::{Entries, FileState, Ledger};
use crate::steps::{Arrivals, Placement, place};

pub(super) struct DataFile {
    pub landed: LandedFile,
    pub place: Place,
}

/// One table's wanted files, and what the ledger of the generation that takes them says.
#[derive(Default)]
pub(super) struct TableInventory {
    pub generations: Arc<Generations>,
    pub generation: u32,
    pub entries: Entries,
    pub arrivals: OnceLock<Arrivals>,
    pub files: Vec<DataFile>,
    pub folders: Vec<SnapshotFolder>,
    /// These two count all of the table's files, wanted or not.
    pub file_count: usize,
    pub last_landed_at: Option<i64>,
}

impl TableInventory {
    /// The files and then the folders' markers.
    pub fn versions(&self) -> impl Iterator<Item = &Version> {
        let files = self.files.iter().map(|file| &file.landed.version);
        files.chain(self.folders.iter().map(|folder| &folder.marker.version))
    }

    /// All that a ledger has on their keys.
    pub fn list_own_keys(&self, ledger: &Ledger) -> Result<Entries> {
        let keys: BTreeSet<_> = self.versions().map(|version| KeyHash::of(&version.key)).collect();
        ledger.list_keys(&keys, self.file_count)
    }
}

pub(super) struct Inventory {
    pub config: Arc<Config>,
    pub tables: BTreeMap<TableId, TableInventory>,
    /// The files that belong to no table, and why.
    pub unplaced: Vec<(Version, Fault)>,
    pub unplaced_entries: Entries,
    /// The files that wait for someone to mend their tenant's settings or their table's records.
    pub blocked: BTreeMap<Error, Vec<Version>>,
}

impl Inventory {
    /// Takes stock of every file in a scope.
    pub fn take(landing: &dyn Store, lake: &Lake, scope: &Scope) -> Result<Self> {
        Self::of(list_landing(landing, scope)?, lake, scope, None, |_| true)
    }

    /// Takes stock of those of some versions, as a store lists them, that are in the scope and wanted.
    /// Without a `generation`, it is each table's live one that takes them.
    pub fn of(
        versions: Vec<Version>,
        lake: &Lake,
        scope: &Scope,
        generation: Option<u32>,
        is_wanted: impl Fn(&Version) -> bool,
    ) -> Result<Self> {
        let mut inventory = Self::empty(lake, lake.unplaced_ledger().list_all()?)?;
        inventory.add_listing(versions, scope, is_wanted)?;
        inventory.read_ledgers(lake, generation, TableInventory::list_own_keys)?;
        Ok(inventory)
    }

    pub fn empty(lake: &Lake, unplaced_entries: Entries) -> Result<Self> {
        Ok(Self {
            config: lake.config.current()?,
            tables: BTreeMap::new(),
            unplaced: Vec::new(),
            unplaced_entries,
            blocked: BTreeMap::new(),
        })
    }

    /// `versions` must have all the files of any snapshot folder whose marker is wanted.
    pub fn add_listing(
        &mut self,
        versions: Vec<Version>,
        scope: &Scope,
        is_wanted: impl Fn(&Version) -> bool,
    ) -> Result<()> {
        let listing = LandedFile::from_listing(versions);
        listing.iter().try_for_each(|landed| self.add(landed, &listing, scope, &is_wanted))
    }

    fn add(
        &mut self,
        landed: &LandedFile,
        listing: &[LandedFile],
        scope: &Scope,
        is_wanted: &impl Fn(&Version) -> bool,
    ) -> Result<()> {
        let version = &landed.version;
        // A file that was dismissed while it had no table stays so once it has one.
        let is_taken = is_wanted(version) && self.unplaced_entries.state(version) != FileState::Waived;
        match place(&version.key, &self.config) {
            Ok(Placement::Data { table, place }) if scope.has(&table) => {
                let table = self.tables.entry(table).or_default();
                table.file_count += 1;
                table.last_landed_at = table.last_landed_at.max(Some(version.modified_seconds()));
                if is_taken {
                    table.files.push(DataFile { landed: landed.clone(), place });
                }
            }
            Ok(Placement::SuccessMarker(table)) if scope.has(&table) && version.is_latest => {
                let folder = SnapshotFolder::new(version, under(listing, SnapshotFolder::prefix(version)));
                if is_wanted(&folder.marker.version) {
                    self.tables.entry(table).or_default().folders.push(folder);
                }
            }
            Ok(Placement::Unplaced(fault)) if is_taken && scope.table.is_none() => {
                self.unplaced.push((version.clone(), fault));
            }
            Ok(_) => {}
            Err(error) if error.is_lasting() => {
                let blocked = self.blocked.entry(error).or_default();
                if is_taken {
                    blocked.push(version.clone());
                }
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// `list` gets the entries on a table's files from the ledger of the generation that takes them.
    pub fn read_ledgers(
        &mut self,
        lake: &Lake,
        generation: Option<u32>,
        list: impl Fn(&TableInventory, &Ledger) -> Result<Entries> + Sync,
    ) -> Result<()> {
        let mut tables: Vec<_> =
            self.tables.iter_mut().filter(|(_, table)| table.versions().next().is_some()).collect();
        let ledgers = parallel::each_request(&tables, |(id, table)| -> Result<_> {
            let generations = lake.history.list(id)?;
            let entries = list(table, &lake.ledger(id, generation.unwrap_or(generations.live())))?;
            Ok((generations, entries))
        });
        for ((_, table), ledger) in tables.iter_mut().zip(ledgers) {
            match ledger {
                Ok((generations, entries)) => {
                    table.generation = generation.unwrap_or(generations.live());
                    table.generations = generations;
                    table.entries = entries;
                }
                Err(error) if error.is_lasting() => {
                    self.blocked.entry(error).or_default().extend(table.versions().cloned());
                    table.files.clear();
                    table.folders.clear();
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// When each table's latest file landed, whatever became of it.
    pub fn last_landings(&self) -> impl Iterator<Item = (&TableId, i64)> {
        self.tables.iter().filter_map(|(id, table)| Some((id, table.last_landed_at?)))
    }

    /// Ends the failures of files that belonged to no table, and now do.
    pub fn end_unplaced_failures(&self, lake: &Lake) -> Result<()> {
        for version in self.tables.values().flat_map(TableInventory::versions) {
            if self.unplaced_entries.state(version) == FileState::Failed {
                lake.unplaced_ledger().mark_placed(version)?;
            }
        }
        Ok(())
    }
}

/// Every version in the folders of a scope's tenants.
pub(super) fn list_landing(landing: &dyn Store, scope: &Scope) -> Result<Vec<Version>> {
    let mut versions = Vec::new();
    for prefix in prefixes_of(landing, scope)? {
        versions.extend(landing.versions(&prefix)?);
    }
    Ok(versions)
}

/// The folders of a scope's tenants, in the order of their keys. A tenant may have several, which differ in case.
pub(super) fn prefixes_of(landing: &dyn Store, scope: &Scope) -> Result<Vec<String>> {
    if scope.has_every_tenant() {
        return Ok(vec![String::new()]);
    }
    let own = landing.folders("")?.into_iter().filter(|folder| scope.has_tenant(folder));
    let mut prefixes: Vec<_> = own.map(|folder| folder + "/").collect();
    prefixes.sort();
    Ok(prefixes)
}

/// The part of a sorted listing that is in a folder.
fn under<'a>(listing: &'a [LandedFile], folder: &'a str) -> impl Iterator<Item = &'a Version> {
    let start = listing.partition_point(|landed| landed.version.key.as_str() < folder);
    let versions = listing[start..].iter().map(|landed| &landed.version);
    versions.take_while(move |version| version.key.starts_with(folder))
}
