//! The ledger: what has happened to each landed file.

mod commit;
mod entries;

pub(crate) use commit::{Commit, Part};
use entries::FailureName;
pub(crate) use entries::{Completion, Entries, Entry, FileState, KeyEntries};
use erpipe_model::TableId;
use erpipe_model::keys::{self, FileTag, KeyHash, LedgerKey, LedgerRecord, LoadedAs, Withdrawal};
use erpipe_model::landing::file_name;
use erpipe_store::{Store, Version, parallel, record};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::error::Result;
use crate::landing::tag_of;

/// One request lists 1,000 records, and a loaded file has two.
const FILES_PER_LISTING: usize = 500;

/// The body of a `failed` record.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Failure {
    pub key: String,
    pub landed_at: i64,
    pub message: String,
    /// Whether it is only held by a guard, so that it can be accepted.
    #[serde(default)]
    pub is_held: bool,
}

/// The body of a record whose name says what erpipe needs. It is for people.
#[derive(Serialize)]
struct Note<'a> {
    key: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    reason: &'a str,
}

/// The ledger of one generation of one table, or that of the files which belong to no table.
pub(crate) struct Ledger<'a> {
    store: &'a dyn Store,
    folder: String,
}

impl<'a> Ledger<'a> {
    pub fn of(store: &'a dyn Store, table: &TableId, generation: u32) -> Self {
        Self { store, folder: keys::ledger(table, generation) }
    }

    pub fn unplaced(store: &'a dyn Store) -> Self {
        Self { store, folder: keys::UNPLACED_LEDGER.to_owned() }
    }

    pub fn list_all(&self) -> Result<Entries> {
        self.list(&self.folder)
    }

    pub fn list_key(&self, key: &KeyHash) -> Result<KeyEntries> {
        Ok(self.list(&keys::ledger_of_key(&self.folder, key))?.into_key(key))
    }

    /// The entries of a version's key.
    pub fn list_beside(&self, version: &Version) -> Result<KeyEntries> {
        self.list_key(&KeyHash::of(&version.key))
    }

    /// The entries of at least these keys, by whichever way takes fewer requests in a table of so many files.
    pub fn list_keys(&self, keys: &[KeyHash], files: usize) -> Result<Entries> {
        if keys.len() > 1 + files / FILES_PER_LISTING {
            return self.list_all();
        }
        let mut entries = Entries::default();
        for (key, listed) in keys.iter().zip(parallel::requests(keys, |key| self.list_key(key))?) {
            entries.replace(key.clone(), listed);
        }
        Ok(entries)
    }

    fn list(&self, prefix: &str) -> Result<Entries> {
        let mut entries = Entries::default();
        for key in self.store.list(prefix)? {
            if let Some(parsed) = record::require_name(self.store, &key, LedgerKey::parse(file_name(&key)))? {
                entries.add(parsed);
            }
        }
        Ok(entries)
    }

    fn key(&self, tag: &FileTag, record: LedgerRecord) -> String {
        LedgerKey { tag: tag.clone(), record }.within(&self.folder)
    }

    /// Returns false if the record was there already.
    fn create(&self, tag: &FileTag, record: LedgerRecord, body: &impl Serialize) -> Result<bool> {
        Ok(record::create(self.store, &self.key(tag, record), body)?)
    }

    /// Offers a commit, and returns the file's one commit: this, or that of an attempt that came first.
    pub fn offer(&self, commit: &Commit) -> Result<Commit> {
        if self.create(&commit.tag, LedgerRecord::Commit, commit)? {
            Ok(commit.clone())
        } else {
            self.read_commit(&commit.tag)
        }
    }

    pub fn read_commit(&self, tag: &FileTag) -> Result<Commit> {
        Ok(record::read(self.store, &self.key(tag, LedgerRecord::Commit))?)
    }

    /// Returns false if the file was done already.
    pub fn mark_done(&self, commit: &Commit) -> Result<bool> {
        let done = LedgerRecord::Done {
            arrived: commit.arrived,
            landed_at: commit.landed_at,
            digest: commit.digest.clone(),
            counts: commit.counts,
            loaded_as: commit.is_snapshot.map(|is_snapshot| LoadedAs { size: commit.size, is_snapshot }),
        };
        self.create(&commit.tag, done, &Note { key: &commit.key, reason: "" })
    }

    /// Records that a version repeats the one before. `digest` is `None` if it was not read.
    pub fn mark_skipped(&self, version: &Version, digest: Option<String>) -> Result<()> {
        let skipped =
            LedgerRecord::Skipped { arrived: version.arrived, landed_at: version.modified_seconds(), digest };
        self.create(&tag_of(version), skipped, &Note { key: &version.key, reason: "" })?;
        Ok(())
    }

    /// Records a failure, unless it is the same as the last among the key's `entries`.
    pub fn mark_failed(
        &self,
        version: &Version,
        entries: &KeyEntries,
        message: &str,
        is_held: bool,
    ) -> Result<()> {
        let tag = tag_of(version);
        let message_hash = xxh3_64(message.as_bytes());
        let last = entries.get(&tag).and_then(|entry| entry.last_failure);
        if last.is_some_and(|last| last.message_hash == message_hash) {
            return Ok(());
        }
        let number = last.map_or(1, |last| last.number + 1);
        let failure = Failure {
            key: version.key.clone(),
            landed_at: version.modified_seconds(),
            message: message.to_owned(),
            is_held,
        };
        self.create(&tag, LedgerRecord::Failed { arrived: version.arrived, number, message_hash }, &failure)?;
        Ok(())
    }

    /// A file's last failure, if it has had any.
    pub fn read_failure(&self, tag: &FileTag, entry: &Entry) -> Result<Option<Failure>> {
        let Some(FailureName { number, arrived, message_hash }) = entry.last_failure else { return Ok(None) };
        Ok(Some(record::read(
            self.store,
            &self.key(tag, LedgerRecord::Failed { arrived, number, message_hash }),
        )?))
    }

    /// Records a file's last failure in this ledger as it stands in another.
    pub fn copy_failure(&self, other: &Self, tag: &FileTag, entry: &Entry) -> Result<()> {
        if let Some(FailureName { number, arrived, message_hash }) = entry.last_failure {
            let failed = LedgerRecord::Failed { arrived, number, message_hash };
            self.create(tag, failed, &other.read_failure(tag, entry)?)?;
        }
        Ok(())
    }

    pub fn mark_uncorrected(&self, tag: &FileTag) -> Result<()> {
        self.create(tag, LedgerRecord::Uncorrected, &record::Marker {})?;
        Ok(())
    }

    pub fn mark_accepted(&self, tag: &FileTag, key: &str, reason: &str) -> Result<()> {
        self.create(tag, LedgerRecord::Accepted, &Note { key, reason })?;
        Ok(())
    }

    pub fn mark_withdrawn(&self, tag: &FileTag, key: &str, why: Withdrawal) -> Result<()> {
        self.create(tag, LedgerRecord::Withdrawn(why), &Note { key, reason: "" })?;
        Ok(())
    }

    pub fn mark_dismissed(&self, tag: &FileTag, key: &str, reason: &str) -> Result<()> {
        self.create(tag, LedgerRecord::Dismissed, &Note { key, reason })?;
        Ok(())
    }

    /// In the ledger of the files without a table: ends the failure of one that has a table now.
    pub fn mark_placed(&self, version: &Version) -> Result<()> {
        self.create(&tag_of(version), LedgerRecord::Placed, &Note { key: &version.key, reason: "" })?;
        Ok(())
    }
}
