//! Processes whatever is due in one pass, several files at a time.

use std::time::Duration;

use erpipe_engine::plan::Place;
use erpipe_model::keys::{self, WorkOwner};
use erpipe_model::{Scope, TableId};
use erpipe_store::{Version, parallel};

use super::interrupted::finish_interrupted;
use super::inventory::{DataFile, Inventory, TableInventory};
use super::refresh::refresh;
use super::sieve;
use super::tidy::{self, tidy};
use crate::error::{Error, Result};
use crate::flow::one_pass;
use crate::lake::Pipeline;
use crate::landing::{LandedFile, tag_of};
use crate::ledger::FileState;
use crate::steps::{self, FileReport, Mode, Outcome, Precedent, Publisher, Sequencer, TableFile};

/// More than there are cores, since small files mostly wait for the store.
const FILES_AT_ONCE: usize = 6;

/// Which files a run takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Selection {
    /// New files, and those that failed or were left unfinished.
    Due,
    /// Only those that failed or were left unfinished, and their corrections.
    Troubled,
    /// Only those that are new or were left unfinished.
    Fresh,
}

/// Hears how a run gets on. `()` hears nothing.
pub trait Observer: Sync {
    /// So many files are due, with so many bytes.
    fn start(&self, _files: usize, _bytes: u64) {}

    /// So many more bytes have been read.
    fn read(&self, _bytes: u64) {}

    /// One more file has been dealt with.
    fn finish(&self) {}

    /// Lets time pass, while the functions or a pipe are at work.
    fn pause(&self, duration: Duration) {
        std::thread::sleep(duration);
    }
}

impl Observer for () {}

/// What a run did, and what it could not do.
#[derive(Default)]
pub struct Run {
    /// One for each file about which there is anything to say.
    pub reports: Vec<FileReport>,
    /// Each with the key or table that it holds up.
    pub errors: Vec<(String, Error)>,
    /// What users should know about a table.
    pub advice: Vec<(TableId, String)>,
}

impl Run {
    pub(super) fn add_blocked(&mut self, inventory: &Inventory) {
        for (error, files) in &inventory.blocked {
            self.errors.extend(files.iter().map(|file| (file.key.clone(), error.clone())));
        }
    }

    pub(super) fn add(&mut self, key: &str, result: Result<FileReport>) {
        match result {
            Ok(report) if report.outcome == Outcome::Nothing => {}
            Ok(report) => self.reports.push(report),
            Err(error) => self.errors.push((key.to_owned(), error)),
        }
    }
}

/// Takes the selected files of a scope to `ready/`. It is safe beside the functions, and beside another run.
pub fn run(pipeline: &Pipeline, scope: &Scope, selection: Selection, observer: &dyn Observer) -> Result<Run> {
    let inventory = sieve::unfinished(&*pipeline.landing, &pipeline.lake, scope)?;
    run_inventory(pipeline, inventory, scope, selection, observer)
}

pub(super) fn run_inventory(
    pipeline: &Pipeline,
    mut inventory: Inventory,
    scope: &Scope,
    selection: Selection,
    observer: &dyn Observer,
) -> Result<Run> {
    let lake = &pipeline.lake;
    let mut run = Run::default();
    run.add_blocked(&inventory);
    publish_committed(pipeline, &mut inventory, scope, &mut run)?;
    load_files(pipeline, &inventory, selection, observer, &mut run);
    load_folders(pipeline, &inventory, &mut run);
    for (version, fault) in &inventory.unplaced {
        let entries = inventory.unplaced_entries.beside(version);
        run.add(&version.key, steps::fail_unplaced(lake, version, entries, fault));
    }
    inventory.end_unplaced_failures(lake)?;
    refresh_tables(pipeline, &inventory, scope, &mut run)?;
    let left = tidy(lake)?;
    // What lies in the way there may be any tenant's.
    if scope.has_every_tenant() && scope.table.is_none() {
        run.errors.extend(left.into_iter().map(|error| (keys::WORK.to_owned(), error)));
    }
    Ok(run)
}

/// Publishes what is committed and not done, even if its landed version is gone.
pub(super) fn publish_committed(
    pipeline: &Pipeline,
    inventory: &mut Inventory,
    scope: &Scope,
    run: &mut Run,
) -> Result<()> {
    // Such a commit still has its parts under `work/`.
    let work = tidy::list_work(&*pipeline.lake.store)?;
    for owner in work.by_owner.keys().filter(|owner| scope.has(&owner.table)) {
        let table =
            inventory.tables.get_mut(&owner.table).filter(|table| table.generation == owner.generation);
        match publish_if_committed(pipeline, owner, table, run) {
            Err(error) if error.is_lasting() => run.errors.push((owner.table.to_string(), error)),
            other => other?,
        }
    }
    Ok(())
}

/// `table` is the inventory of the owner's generation, if there is one. It is brought up to date.
fn publish_if_committed(
    pipeline: &Pipeline,
    owner: &WorkOwner,
    table: Option<&mut TableInventory>,
    run: &mut Run,
) -> Result<()> {
    let tag = &owner.tag;
    let ledger = pipeline.lake.ledger(&owner.table, owner.generation);
    let is_committed = ledger.list_file(tag)?.state(tag) == FileState::Committed;
    if !is_committed || !pipeline.lake.history.list(&owner.table)?.is_open(owner.generation) {
        return Ok(());
    }
    let commit = ledger.read_commit(tag)?;
    let published = one_pass::publish(pipeline, &commit);
    let mut is_still_landed = false;
    if let Some(table) = table {
        table.entries.replace(tag.key, ledger.list_key(&tag.key)?);
        is_still_landed = table.versions().any(|version| tag_of(version) == *tag);
    }
    // A file that is still there is tried again with the others, and says then why it waits.
    if published.is_ok() || !is_still_landed {
        run.add(&commit.key, published);
    }
    Ok(())
}

pub(super) struct DueFile<'a> {
    id: &'a TableId,
    table: &'a TableInventory,
    file: &'a DataFile,
}

impl DueFile<'_> {
    pub fn version(&self) -> &Version {
        &self.file.landed.version
    }
}

/// The selected files, in landing order.
pub(super) fn due_files(inventory: &Inventory, selection: Selection) -> Vec<DueFile<'_>> {
    let mut due = Vec::new();
    for (id, table) in &inventory.tables {
        for file in &table.files {
            let version = &file.landed.version;
            let is_due = match table.entries.state(version) {
                FileState::New => {
                    selection != Selection::Troubled
                        || inventory.unplaced_entries.state(version) == FileState::Failed
                        || table.entries.beside(version).has_failure()
                }
                FileState::Failed => selection != Selection::Fresh,
                FileState::Committed => true,
                FileState::Done | FileState::Waived | FileState::Withdrawn => false,
            };
            if is_due {
                due.push(DueFile { id, table, file });
            }
        }
    }
    due.sort_by_key(|due| {
        let version = &due.file.landed.version;
        (version.modified_seconds(), &version.key, version.arrived)
    });
    due
}

pub(super) fn load_files(
    pipeline: &Pipeline,
    inventory: &Inventory,
    selection: Selection,
    observer: &dyn Observer,
    run: &mut Run,
) {
    let due = due_files(inventory, selection);
    observer.start(due.len(), due.iter().map(|due| due.version().size).sum());
    let sequencer = Sequencer::default();
    let on_read = |bytes| observer.read(bytes);
    let results = parallel::map(&due, FILES_AT_ONCE, |index, DueFile { id, table, file }| {
        let slot = sequencer.slot(index, &on_read);
        let result = one_pass::load_file(&TableFile {
            place: file.place,
            slot: Some(&slot),
            ..table_file(pipeline, inventory, id, table, &file.landed)
        });
        observer.finish();
        result
    });

    for (due, result) in due.iter().zip(results) {
        let has_failed = matches!(result, Ok(FileReport { outcome: Outcome::Failed(_), .. }));
        if !(has_failed && has_ended_since(pipeline, due)) {
            run.add(&due.version().key, result);
        }
    }
}

/// Whether an old failure has just been ended by a later version, so that it is no news.
fn has_ended_since(pipeline: &Pipeline, due: &DueFile) -> bool {
    let version = due.version();
    if version.is_latest || due.table.entries.state(version) != FileState::Failed {
        return false;
    }
    let entries = pipeline.lake.ledger(due.id, due.table.generation).list_beside(version);
    entries.is_ok_and(|entries| entries.state(&tag_of(version)) != FileState::Failed)
}

pub(super) fn load_folders(pipeline: &Pipeline, inventory: &Inventory, run: &mut Run) {
    for (id, table) in &inventory.tables {
        for folder in &table.folders {
            let marker = table_file(pipeline, inventory, id, table, &folder.marker);
            match one_pass::load_folder(&marker, folder) {
                // A manifest is no file of rows, and is not counted as one.
                Ok(FileReport { outcome: Outcome::Published(_) | Outcome::Repeat, .. }) => {}
                result => run.add(&marker.version().key, result),
            }
        }
    }
}

fn table_file<'a>(
    pipeline: &'a Pipeline,
    inventory: &'a Inventory,
    id: &'a TableId,
    table: &'a TableInventory,
    landed: &'a LandedFile,
) -> TableFile<'a> {
    TableFile {
        pipeline,
        config: &inventory.config,
        mode: Mode::OnePass,
        landed,
        table: id,
        generations: &table.generations,
        generation: table.generation,
        place: Place::InFolder,
        entries: table.entries.beside(&landed.version),
        precedent: Precedent::NONE,
        arrivals: &table.arrivals,
        slot: None,
        is_in_turn: true,
    }
}

fn refresh_tables(pipeline: &Pipeline, inventory: &Inventory, scope: &Scope, run: &mut Run) -> Result<()> {
    let tables = pipeline.lake.tables(scope)?;
    let publisher = Publisher::of(pipeline);
    let refreshed = parallel::each_request(&tables, |table| {
        let advice = refresh(publisher, &inventory.config, table)?;
        finish_interrupted(publisher, table)?;
        Ok(advice)
    });
    for (table, advice) in tables.into_iter().zip(refreshed) {
        match advice {
            Ok(advice) => run.advice.extend(advice.into_iter().map(|advice| (table.clone(), advice))),
            Err(error) => run.errors.push((table.to_string(), error)),
        }
    }
    Ok(())
}
