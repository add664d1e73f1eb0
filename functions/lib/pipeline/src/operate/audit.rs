//! Compares, file by file, the rows that landed with those in `ready/` and in the warehouse.

use std::fmt;

use erpipe_model::keys::FileTag;
use erpipe_model::landing::file_name;
use erpipe_model::{SetAside, TableId};
use erpipe_store::parallel;
use serde::Serialize;

use super::ready::ReadyParts;
use crate::clock::now;
use crate::error::Result;
use crate::ledger::{Commit, FileState, KeyEntries};
use crate::steps::{Publisher, remove_rows};
use crate::warehouse::Loaded;

/// How many files are audited at a time, which bounds the memory.
const BATCH: usize = 20_000;

/// Whether an audit also loads what the warehouse lacks, and removes what it should not have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mend {
    /// It only looks.
    Nothing,
    /// It loads the files that were converted at least this many seconds ago. The pipe may yet load the others.
    OlderThan(i64),
}

/// One file's rows, counted in three places.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Audit {
    /// The file's table.
    pub table: TableId,
    /// In landing.
    pub key: String,
    /// As its commit counts them, or 0 if it has been withdrawn.
    pub landed: u64,
    /// In those of its parts that are in `ready/` at their size.
    pub published: u64,
    /// In the warehouse. `None` for a tenant without one.
    pub loaded: Option<u64>,
    /// What the file holds beside those rows.
    #[serde(skip_serializing_if = "SetAside::is_empty")]
    pub set_aside: SetAside,
    /// Whether it is retracted or replaced, and some of its rows are still there.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_withdrawn: bool,
    /// Whether this audit loaded what the warehouse lacked.
    pub was_mended: bool,
    /// The warehouse's own words on a part that it lacks.
    pub error: Option<String>,
    #[serde(skip)]
    pub(super) converted_at: i64,
    #[serde(skip)]
    pub(super) tag: FileTag,
    #[serde(skip)]
    pub(super) schema_version: u32,
    #[serde(skip)]
    warehouse: &'static str,
}

impl Audit {
    /// Whether all the counts agree.
    pub fn is_whole(&self) -> bool {
        self.published == self.landed && self.loaded.is_none_or(|loaded| loaded == self.landed)
    }
}

impl fmt::Display for Audit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {} rows landed, {} published", self.key, self.landed, self.published)?;
        if let Some(loaded) = self.loaded {
            write!(out, ", {loaded} in {}", self.warehouse)?;
        }
        if self.is_withdrawn {
            out.write_str(
                "; it has been taken out of the table, and erpipe reconcile --mend removes what is left",
            )?;
        } else if let Some(error) = &self.error {
            write!(out, "; {} says: {error}", self.warehouse)?;
        } else if self.was_mended {
            out.write_str(", now loaded with COPY")?;
        } else if self.published < self.landed {
            out.write_str(
                "; parts in ready/ have been deleted or changed, and erpipe rebuild writes them again",
            )?;
        }
        Ok(())
    }
}

/// A file that has a commit and has ended, so that its rows can be counted.
#[derive(Clone, Copy)]
pub(super) struct EndedFile {
    pub tag: FileTag,
    /// `None` if it was withdrawn before it was published.
    landed_at: Option<i64>,
    is_withdrawn: bool,
}

impl EndedFile {
    pub fn of(entries: &KeyEntries, tag: &FileTag) -> Option<Self> {
        let entry = entries.get(tag).filter(|entry| entry.has_commit)?;
        let is_withdrawn = match entries.state(tag) {
            FileState::Done => false,
            FileState::Withdrawn => true,
            FileState::New | FileState::Failed | FileState::Committed | FileState::Waived => return None,
        };
        Some(Self { tag: *tag, landed_at: entry.load().map(|load| load.landed_at), is_withdrawn })
    }
}

/// Audits every loaded file of a generation, and hands each audit over in landing order.
pub fn audit_table(
    publisher: Publisher,
    table: &TableId,
    generation: u32,
    mend: Mend,
    visit: &mut dyn FnMut(Audit),
) -> Result<()> {
    let auditor = Auditor { publisher, table, generation, mend };
    auditor.audit_many(auditor.ended_files()?, visit)?;
    Ok(())
}

/// Audits the files of one generation. A withdrawn one is listed only if rows of it are left.
#[derive(Clone, Copy)]
pub(super) struct Auditor<'a> {
    pub publisher: Publisher<'a>,
    pub table: &'a TableId,
    pub generation: u32,
    pub mend: Mend,
}

/// A loaded file, and which of its Parquet parts are in `ready/`.
struct PublishedFile {
    commit: Commit,
    parts: Vec<PublishedPart>,
    is_withdrawn: bool,
    /// Whether this audit had the warehouse load it.
    was_copied: bool,
}

struct PublishedPart {
    key: String,
    rows: u64,
    is_intact: bool,
}

impl Auditor<'_> {
    /// All that the ledger has.
    pub fn ended_files(&self) -> Result<Vec<EndedFile>> {
        let mut files = Vec::new();
        self.publisher.lake.ledger(self.table, self.generation).each_key(|_, entries| {
            files.extend(entries.iter().filter_map(|(tag, _)| EndedFile::of(&entries, tag)));
        })?;
        Ok(files)
    }

    /// For much of a table. It lists all the parts, and returns them with those of these files claimed.
    pub fn audit_many(&self, mut files: Vec<EndedFile>, visit: &mut dyn FnMut(Audit)) -> Result<ReadyParts> {
        let mut ready = ReadyParts::of_generation(&*self.publisher.lake.store, self.table, self.generation)?;
        // The warehouse is asked by landing time.
        files.sort_unstable_by_key(|file| file.landed_at);
        for batch in files.chunks(BATCH) {
            let commits = self.read_commits(batch)?;
            self.audit(commits, &mut ready)?.into_iter().for_each(&mut *visit);
        }
        Ok(ready)
    }

    /// In requests that do not grow with the table.
    pub fn audit_few(&self, files: &[EndedFile]) -> Result<Vec<Audit>> {
        let commits = self.read_commits(files)?;
        let parts = commits.iter().flat_map(|(commit, _)| commit.ready_parts());
        let keys: Vec<_> = parts.map(|(_, key)| key).collect();
        let mut ready = ReadyParts::of_keys(&*self.publisher.lake.store, &keys)?;
        self.audit(commits, &mut ready)
    }

    /// Those of the files that have parts or have set something aside, in landing order.
    fn read_commits(&self, files: &[EndedFile]) -> Result<Vec<(Commit, EndedFile)>> {
        let ledger = self.publisher.lake.ledger(self.table, self.generation);
        let mut commits =
            parallel::requests(files, |file| -> Result<_> { Ok((ledger.read_commit(&file.tag)?, *file)) })?;
        commits.retain(|(commit, _)| !commit.parts.is_empty() || !commit.set_aside.is_empty());
        commits.sort_by(|(one, _), (other, _)| (one.landed_at, &one.key).cmp(&(other.landed_at, &other.key)));
        Ok(commits)
    }

    fn audit(&self, commits: Vec<(Commit, EndedFile)>, ready: &mut ReadyParts) -> Result<Vec<Audit>> {
        let mut files = Vec::with_capacity(commits.len());
        for (commit, file) in commits {
            files.push(PublishedFile::of(commit, file.is_withdrawn, ready));
        }
        let loaded = self.count_and_mend(&mut files)?;
        let audits = files.into_iter().map(|file| self.report(file, loaded.as_ref()));
        Ok(audits.filter(|audit| !audit.is_withdrawn || !audit.is_whole()).collect())
    }

    /// What the warehouse has of the files in the end. `None` for a tenant without one.
    fn count_and_mend(&self, files: &mut [PublishedFile]) -> Result<Option<Loaded>> {
        let Self { publisher, table, generation, mend } = *self;
        // A table whose files have no rows is not in the warehouse.
        let Some(first) = files.iter().find(|file| !file.parts.is_empty()) else { return Ok(None) };
        let landed = first.commit.landed_at..=files.last().unwrap_or(first).commit.landed_at;
        let Some(tenant) = publisher.served(table)? else {
            self.remove_withdrawn(files, &Loaded::default())?;
            return Ok(None);
        };
        let count = || publisher.warehouse.count_loaded(&tenant, table, generation, landed.clone());
        let Mend::OlderThan(seconds) = mend else { return Ok(Some(count()?)) };

        // The tenant may have got its warehouse after these files were published.
        let version = files.iter().map(|file| file.commit.schema_version).fold(1, u32::max);
        publisher.prepare(table, generation, version)?;
        let mut before = count()?;
        if self.remove_withdrawn(files, &before)? {
            before = count()?;
        }
        let mut missing = Vec::new();
        for file in files {
            if file.is_short_in(&before) && now() - file.commit.converted_at >= seconds {
                missing.extend(file.intact_parts().map(|part| part.key.clone()));
                file.was_copied = true;
            }
        }
        if missing.is_empty() {
            return Ok(Some(before));
        }
        let errors = publisher.warehouse.copy(&tenant, table, generation, &missing)?;
        let mut after = count()?;
        after.errors.extend(errors);
        Ok(Some(after))
    }

    /// Removes what a late pipe or a crash has left of withdrawn files. Returns whether there was any.
    fn remove_withdrawn(&self, files: &mut [PublishedFile], loaded: &Loaded) -> Result<bool> {
        let mut was_any = false;
        for file in files.iter_mut().filter(|file| file.is_withdrawn && self.mend != Mend::Nothing) {
            if file.rows_in(loaded) > 0 || file.intact_parts().next().is_some() {
                remove_rows(self.publisher, &file.commit)?;
                file.parts.clear();
                was_any = true;
            }
        }
        Ok(was_any)
    }

    fn report(&self, file: PublishedFile, loaded: Option<&Loaded>) -> Audit {
        let short_in = loaded.filter(|loaded| file.is_short_in(loaded));
        let error_in = |loaded: &Loaded| {
            file.parts.iter().find_map(|part| loaded.errors.get(file_name(&part.key))).cloned()
        };
        Audit {
            table: self.table.clone(),
            landed: file.rows(),
            published: file.intact_parts().map(|part| part.rows).sum(),
            loaded: loaded.map(|loaded| file.rows_in(loaded)),
            was_mended: file.was_copied && short_in.is_none(),
            error: short_in.and_then(error_in),
            is_withdrawn: file.is_withdrawn,
            converted_at: file.commit.converted_at,
            schema_version: file.commit.schema_version,
            tag: file.commit.tag,
            warehouse: self.publisher.warehouse.name(),
            set_aside: file.commit.set_aside,
            key: file.commit.key,
        }
    }
}

impl PublishedFile {
    fn of(commit: Commit, is_withdrawn: bool, ready: &mut ReadyParts) -> Self {
        let mut parts = Vec::new();
        for (part, key) in commit.ready_parts() {
            parts.push(PublishedPart {
                is_intact: ready.claim(&key) == Some(part.bytes),
                key,
                rows: part.rows,
            });
        }
        Self { commit, parts, is_withdrawn, was_copied: false }
    }

    fn intact_parts(&self) -> impl Iterator<Item = &PublishedPart> {
        self.parts.iter().filter(|part| part.is_intact)
    }

    fn rows(&self) -> u64 {
        if self.is_withdrawn { 0 } else { self.parts.iter().map(|part| part.rows).sum() }
    }

    fn rows_in(&self, loaded: &Loaded) -> u64 {
        loaded.rows.get(&self.commit.file_id).copied().unwrap_or(0)
    }

    fn is_short_in(&self, loaded: &Loaded) -> bool {
        self.rows_in(loaded) < self.rows()
    }
}
