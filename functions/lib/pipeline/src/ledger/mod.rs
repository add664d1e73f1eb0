//! The ledger: what has happened to each landed file.

mod commit;
mod entries;

use std::collections::BTreeSet;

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
use crate::landing::{Skipped, tag_of, versions_without};

/// What one request lists.
const RECORDS_PER_LISTING: usize = 1000;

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

/// The body of a `skipped` record.
#[derive(Serialize, Deserialize)]
struct Repeat {
    key: String,
    /// Spares the next repeat the way back. Format 1 lacks it, as does a store without versions.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    original: Option<Original>,
}

/// The first of a row of equal versions.
#[derive(Serialize, Deserialize)]
pub(crate) struct Original {
    pub version: Version,
    /// The table's turns when that was found. A reload may have one of the repeats loaded after all.
    pub turns: usize,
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

    /// Goes through the whole ledger, with one key's entries in memory at a time.
    pub fn each_key(&self, mut visit: impl FnMut(KeyHash, KeyEntries)) -> Result<()> {
        let mut current: Option<(KeyHash, KeyEntries)> = None;
        self.store.each_key(&self.folder, &mut |key| {
            let Some(parsed) = self.parse(&key)? else { return Ok(()) };
            if let Some((key, entries)) = current.take_if(|(key, _)| *key != parsed.tag.key) {
                visit(key, entries);
            }
            current.get_or_insert_with(|| (parsed.tag.key, KeyEntries::default())).1.add(parsed);
            Ok(())
        })?;
        if let Some((key, entries)) = current {
            visit(key, entries);
        }
        Ok(())
    }

    /// The entries of the keys that pass a test.
    pub fn list_where(&self, is_wanted: impl Fn(&KeyHash, &KeyEntries) -> bool) -> Result<Entries> {
        let mut wanted = Entries::default();
        self.each_key(|key, entries| {
            if is_wanted(&key, &entries) {
                wanted.replace(key, entries);
            }
        })?;
        Ok(wanted)
    }

    /// The whole ledger, if one request lists it.
    pub fn list_if_short(&self) -> Result<Option<Entries>> {
        let page = self.store.page(&self.folder, "", RECORDS_PER_LISTING)?;
        if page.has_more {
            return Ok(None);
        }
        let mut entries = Entries::default();
        self.add_listed(&mut entries, &page.versions)?;
        Ok(Some(entries))
    }

    /// All but the entries of one key, which cost no request however many they are.
    pub fn list_without(&self, key: &KeyHash) -> Result<Entries> {
        let own = keys::ledger_of_key(&self.folder, key);
        let mut entries = Entries::default();
        self.add_listed(&mut entries, &versions_without(self.store, &self.folder, Skipped::Prefix(&own))?)?;
        Ok(entries)
    }

    pub fn list_key(&self, key: &KeyHash) -> Result<KeyEntries> {
        Ok(self.list(&keys::ledger_of_key(&self.folder, key))?.into_key(key))
    }

    /// The entries of a version's key.
    pub fn list_beside(&self, version: &Version) -> Result<KeyEntries> {
        self.list_key(&KeyHash::of(&version.key))
    }

    /// The entry of one version alone. That tells its state, except that a corrected file shows as failed.
    pub fn list_file(&self, tag: &FileTag) -> Result<KeyEntries> {
        Ok(self.list(&keys::ledger_of_file(&self.folder, tag))?.into_key(&tag.key))
    }

    /// Enough to tell the states of some files, in requests that do not grow with the ledger.
    pub fn list_files(&self, tags: &[FileTag]) -> Result<Entries> {
        let mut entries = Entries::default();
        let mut failed_keys = BTreeSet::new();
        for (tag, own) in tags.iter().zip(parallel::requests(tags, |tag| self.list_file(tag))?) {
            if own.has_failure() {
                failed_keys.insert(tag.key);
            }
            entries.merge(tag.key, own);
        }
        self.add_keys(&mut entries, &Vec::from_iter(failed_keys))?;
        Ok(entries)
    }

    /// The entries of these keys, by whichever way takes fewer requests in a table of so many files.
    pub fn list_keys(&self, keys: &BTreeSet<KeyHash>, files: usize) -> Result<Entries> {
        // A loaded file has two records.
        if keys.len() > 1 + 2 * files / RECORDS_PER_LISTING {
            return self.list_where(|key, _| keys.contains(key));
        }
        let mut entries = Entries::default();
        self.add_keys(&mut entries, &Vec::from_iter(keys.iter().copied()))?;
        Ok(entries)
    }

    /// Puts all that the ledger has on some keys in place of what `entries` has.
    pub fn add_keys(&self, entries: &mut Entries, keys: &[KeyHash]) -> Result<()> {
        for (key, listed) in keys.iter().zip(parallel::requests(keys, |key| self.list_key(key))?) {
            entries.replace(*key, listed);
        }
        Ok(())
    }

    fn list(&self, prefix: &str) -> Result<Entries> {
        let mut entries = Entries::default();
        self.store.each_key(prefix, &mut |key| {
            if let Some(parsed) = self.parse(&key)? {
                entries.add(parsed);
            }
            Ok(())
        })?;
        Ok(entries)
    }

    fn add_listed(&self, entries: &mut Entries, records: &[Version]) -> Result<()> {
        for listed in records.iter().filter(|listed| listed.is_latest) {
            if let Some(parsed) = self.parse(&listed.key)? {
                entries.add(parsed);
            }
        }
        Ok(())
    }

    fn parse(&self, key: &str) -> erpipe_store::Result<Option<LedgerKey>> {
        record::require_name(self.store, key, LedgerKey::parse(file_name(key)))
    }

    fn key(&self, tag: &FileTag, record: LedgerRecord) -> String {
        LedgerKey { tag: *tag, record }.within(&self.folder)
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
    pub fn mark_skipped(
        &self,
        version: &Version,
        digest: Option<String>,
        original: Option<Original>,
    ) -> Result<()> {
        let skipped =
            LedgerRecord::Skipped { arrived: version.arrived, landed_at: version.modified_seconds(), digest };
        let repeat = Repeat { key: version.key.clone(), original };
        self.create(&tag_of(version), skipped, &repeat)?;
        Ok(())
    }

    /// The first of the equal versions that a repeat follows, if its record says so after as many turns.
    pub fn read_original(&self, tag: &FileTag, entry: &Entry, turns: usize) -> Result<Option<Version>> {
        let Some(Completion { landed_at, digest, .. }) = entry.completion.clone() else { return Ok(None) };
        let key = self.key(tag, LedgerRecord::Skipped { arrived: entry.arrived, landed_at, digest });
        let original = record::find::<Repeat>(self.store, &key)?.and_then(|repeat| repeat.original);
        Ok(original.filter(|original| original.turns == turns).map(|original| original.version))
    }

    /// Records a failure, unless it is the same as the last among the key's `entries`.
    pub fn mark_failed(
        &self,
        version: &Version,
        entries: &KeyEntries,
        message: &str,
        is_held: bool,
    ) -> Result<()> {
        let failure = Failure {
            key: version.key.clone(),
            landed_at: version.modified_seconds(),
            message: message.to_owned(),
            is_held,
        };
        self.add_failure(tag_of(version), version.arrived, entries, &failure)
    }

    /// The same for a file that is known by its tag.
    pub fn add_failure(
        &self,
        tag: FileTag,
        arrived: i64,
        entries: &KeyEntries,
        failure: &Failure,
    ) -> Result<()> {
        let message_hash = xxh3_64(failure.message.as_bytes());
        let last = entries.get(&tag).and_then(|entry| entry.last_failure);
        if last.is_some_and(|last| last.message_hash == message_hash) {
            return Ok(());
        }
        let number = last.map_or(1, |last| last.number + 1);
        self.create(&tag, LedgerRecord::Failed { arrived, number, message_hash }, failure)?;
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
