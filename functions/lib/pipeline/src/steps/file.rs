//! A placed file on its way through the steps.

use std::sync::OnceLock;

use erpipe_engine::plan::{Place, Provenance};
use erpipe_model::TableId;
use erpipe_model::keys::{FileTag, WorkOwner};
use erpipe_model::text::{printable, shell_word};
use erpipe_store::Version;

use super::arrivals::Arrivals;
use super::precedent::Precedent;
use super::report::{FileReport, Outcome};
use super::sequencer::Slot;
use crate::clock::Budget;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::history::Generations;
use crate::jobs::Draft;
use crate::lake::Pipeline;
use crate::landing::{LandedFile, tag_of};
use crate::ledger::{Commit, Entry, FileState, KeyEntries, Ledger};

/// Who takes the file through the steps.
#[derive(Clone, Copy)]
pub(crate) enum Mode {
    /// The command, which does them all at once.
    OnePass,
    /// The `convert` function, which leaves names and partitions to the next.
    Function(Option<Budget>),
}

/// A landed file, with all that is known of it before it is read.
#[derive(Clone, Copy)]
pub(crate) struct TableFile<'a> {
    pub pipeline: &'a Pipeline,
    pub config: &'a Config,
    pub mode: Mode,
    pub landed: &'a LandedFile,
    pub table: &'a TableId,
    pub generations: &'a Generations,
    /// The one that takes it.
    pub generation: u32,
    pub place: Place,
    /// What the generation's ledger had on the file's key when the file was taken up.
    pub entries: &'a KeyEntries,
    /// What the others have, once the file is admitted.
    pub precedent: &'a Precedent,
    /// Looked up by the first of the table's files that needs them.
    pub arrivals: &'a OnceLock<Arrivals>,
    /// Its place among the files of one run. Functions take files as they come.
    pub slot: Option<&'a Slot<'a>>,
    /// Whether it may change the schema. In a rebuild by the functions, only the next file in order may.
    pub is_in_turn: bool,
}

/// What the steps up to `settle` make of a file.
pub(crate) enum Converted {
    /// There is nothing more to do.
    Ended(Outcome),
    /// An earlier attempt committed it, and it is yet to be published.
    Committed(Box<Commit>),
    /// Its parts are under `work/`, and it is yet to be committed.
    Written { draft: Box<Draft>, notes: Vec<String> },
}

impl<'a> TableFile<'a> {
    pub fn version(&self) -> &'a Version {
        &self.landed.version
    }

    pub fn tag(&self) -> FileTag {
        tag_of(self.version())
    }

    pub fn report(&self, outcome: Outcome) -> FileReport {
        FileReport::on_version(self.version(), Some(self.table), outcome)
    }

    pub(super) fn ledger(&self) -> Ledger<'a> {
        self.pipeline.lake.ledger(self.table, self.generation)
    }

    /// The entry of a version of its key, in this generation or else in another.
    pub(super) fn known(&self, tag: &FileTag) -> Option<&'a Entry> {
        self.entries.get(tag).or_else(|| self.precedent.entry(tag))
    }

    /// The last of the earlier versions that is not known to be a repeat.
    pub fn last_unrepeated(&self) -> Option<&'a Version> {
        let is_repeat = |version: &Version| self.known(&tag_of(version)).is_some_and(Entry::is_repeat);
        self.landed.earlier().iter().rev().find(|version| !is_repeat(version))
    }

    /// The commits of the earlier versions that are not published yet, oldest first. Their names say nothing.
    pub(super) fn unpublished_before(&self) -> Result<Vec<Commit>> {
        let mut commits = Vec::new();
        for (tag, _) in self.entries.in_state(FileState::Committed) {
            commits.push(self.ledger().read_commit(tag)?);
        }
        commits.retain(|commit| !commit.is_void() && commit.arrived <= self.version().arrived);
        commits.sort_by_key(|commit| commit.arrived);
        Ok(commits)
    }

    pub fn work_owner(&self) -> WorkOwner {
        WorkOwner { table: self.table.clone(), generation: self.generation, tag: self.tag() }
    }

    /// Returns when every file that landed before it in the same run has settled its schema.
    pub(super) fn wait_for_earlier_files(&self) {
        if let Some(slot) = self.slot {
            slot.wait();
        }
    }

    /// Says that it will change the schema no more.
    pub(super) fn release_later_files(&self) {
        if let Some(slot) = self.slot {
            slot.release();
        }
    }

    /// A commit for this file, still without rows and parts.
    pub(super) fn empty_commit(&self, provenance: Provenance, digest: String, schema_version: u32) -> Commit {
        Commit {
            schema_version,
            file_id: provenance.file_id,
            size: self.version().size,
            arrived: self.version().arrived,
            landed_at: provenance.landed_at,
            digest,
            ..Commit::void(self.work_owner(), &provenance.file)
        }
    }

    /// Records a fault of the file's own, which is then no error.
    pub(super) fn record_failure(&self, converted: Result<Converted>) -> Result<Converted> {
        let key = &self.version().key;
        let (message, is_held) = match converted {
            Err(Error::BadFile(fault)) => (fault.describe(key), false),
            Err(Error::Held(faults)) => {
                let mut lines: Vec<_> = faults.iter().map(|fault| fault.describe(key)).collect();
                lines.push(format!(
                    "  if it is right as it is: erpipe replay --accept {} --reason TEXT",
                    printable(&shell_word(key))
                ));
                (lines.join("\n"), true)
            }
            other => return other,
        };
        self.ledger().mark_failed(self.version(), self.entries, &message, is_held)?;
        Ok(Converted::Ended(Outcome::Failed(message)))
    }
}
