//! Compares, file by file, the rows that landed with those in `ready/` and in the warehouse.

use std::collections::HashMap;
use std::fmt;

use erpipe_model::keys::{self, FileTag};
use erpipe_model::landing::file_name;
use erpipe_model::{SetAside, TableId};
use erpipe_store::{Store, parallel};
use serde::Serialize;

use crate::clock::now;
use crate::error::Result;
use crate::ledger::{Commit, Entries, FileState};
use crate::steps::{Publisher, remove_rows};
use crate::warehouse::Loaded;

/// For more files, listing the whole folder is cheaper than asking for each part.
const FEW_FILES: usize = 100;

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
    /// Their keys in `ready/`.
    #[serde(skip)]
    pub(super) parts: Vec<String>,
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

/// Audits every loaded file of a generation.
pub fn audit_table(publisher: Publisher, table: &TableId, generation: u32, mend: Mend) -> Result<Vec<Audit>> {
    let entries = publisher.lake.ledger(table, generation).list_all()?;
    let tags: Vec<_> = entries.iter().map(|(tag, _)| tag.clone()).collect();
    audit_files(publisher, table, generation, &entries, &tags, mend)
}

/// Audits those of some files that have loaded. A withdrawn one is listed only if rows of it are left.
pub(super) fn audit_files(
    publisher: Publisher,
    table: &TableId,
    generation: u32,
    entries: &Entries,
    tags: &[FileTag],
    mend: Mend,
) -> Result<Vec<Audit>> {
    let auditor = Auditor { publisher, table, generation, mend };
    let state = |tag: &FileTag| entries.of_key(&tag.key).state(tag);
    let has_ended = |tag: &&FileTag| {
        entries.get(tag).is_some_and(|entry| entry.has_commit)
            && matches!(state(tag), FileState::Done | FileState::Withdrawn)
    };
    let commits = auditor.read_commits(&tags.iter().filter(has_ended).collect::<Vec<_>>())?;
    let prefixes = if commits.len() > FEW_FILES {
        vec![keys::ready(table, generation)]
    } else {
        commits.iter().flat_map(Commit::ready_parts).map(|(_, key)| key).collect()
    };
    let sizes = sizes_under(&*publisher.lake.store, &prefixes)?;
    let mut files = Vec::with_capacity(commits.len());
    for commit in commits {
        let is_withdrawn = state(&commit.tag) == FileState::Withdrawn;
        files.push(PublishedFile::of(commit, is_withdrawn, &sizes));
    }
    let loaded = auditor.count_and_mend(&mut files)?;
    let audits = files.into_iter().map(|file| auditor.report(file, loaded.as_ref()));
    Ok(audits.filter(|audit| !audit.is_withdrawn || !audit.is_whole()).collect())
}

struct Auditor<'a> {
    publisher: Publisher<'a>,
    table: &'a TableId,
    generation: u32,
    mend: Mend,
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
    /// Those of the files that have parts or have set something aside, in landing order.
    fn read_commits(&self, tags: &[&FileTag]) -> Result<Vec<Commit>> {
        let ledger = self.publisher.lake.ledger(self.table, self.generation);
        let mut commits = parallel::requests(tags, |tag| ledger.read_commit(tag))?;
        commits.retain(|commit| !commit.parts.is_empty() || !commit.set_aside.is_empty());
        commits.sort_by(|one, other| (one.landed_at, &one.key).cmp(&(other.landed_at, &other.key)));
        Ok(commits)
    }

    /// What the warehouse has of the files in the end. `None` for a tenant without one.
    fn count_and_mend(&self, files: &mut [PublishedFile]) -> Result<Option<Loaded>> {
        let Self { publisher, table, generation, mend } = *self;
        // A table whose files have no rows is not in the warehouse.
        let Some(first) = files.iter().find(|file| !file.parts.is_empty()) else { return Ok(None) };
        let since = first.commit.landed_at;
        let Some(tenant) = publisher.served(table)? else {
            self.remove_withdrawn(files, &Loaded::default())?;
            return Ok(None);
        };
        let count = || publisher.warehouse.count_loaded(&tenant, table, generation, since);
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
            parts: file.parts.into_iter().map(|part| part.key).collect(),
            tag: file.commit.tag,
            warehouse: self.publisher.warehouse.name(),
            set_aside: file.commit.set_aside,
            key: file.commit.key,
        }
    }
}

impl PublishedFile {
    fn of(commit: Commit, is_withdrawn: bool, sizes: &HashMap<String, u64>) -> Self {
        let mut parts = Vec::new();
        for (part, key) in commit.ready_parts() {
            parts.push(PublishedPart {
                is_intact: sizes.get(&key) == Some(&part.bytes),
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

/// The size of each object under some prefixes, by its key.
fn sizes_under(store: &dyn Store, prefixes: &[String]) -> Result<HashMap<String, u64>> {
    let versions = parallel::requests(prefixes, |prefix| store.versions(prefix))?.into_iter().flatten();
    Ok(versions.filter(|version| version.is_latest).map(|version| (version.key, version.size)).collect())
}
