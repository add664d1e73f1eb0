//! What a listing of a ledger says: the state of each file.

use std::collections::{BTreeMap, HashMap};

use erpipe_model::Counts;
use erpipe_model::keys::{FileTag, KeyHash, LedgerKey, LedgerRecord, LoadedAs, Withdrawal};
use erpipe_store::Version;

use crate::landing::{Fingerprint, tag_of};

/// How far a file has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileState {
    /// The ledger has nothing on it.
    New,
    Failed,
    /// Its parts are chosen, and not yet published.
    Committed,
    /// It is loaded, or a repeat of the version before.
    Done,
    /// It failed, and was then dismissed or corrected by a later version.
    Waived,
    /// It is retracted, or a later version has taken its place.
    Withdrawn,
}

impl FileState {
    /// Whether nothing more is to be done with the file.
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Done | Self::Waived | Self::Withdrawn)
    }
}

/// A file's end with its bytes accounted for: it was loaded, or skipped as a repeat.
#[derive(Clone, Debug)]
pub(crate) struct Completion {
    pub landed_at: i64,
    /// `None` for a repeat that its ETag gave away.
    pub digest: Option<String>,
    /// `None` for any repeat.
    pub counts: Option<Counts>,
    /// `None` for a repeat, and in format 1.
    pub loaded_as: Option<LoadedAs>,
}

impl Completion {
    pub fn fingerprint(&self) -> Fingerprint<'_> {
        Fingerprint::default().with_size(self.size()).with_digest(self.digest.as_deref())
    }

    pub fn size(&self) -> Option<u64> {
        self.loaded_as.map(|loaded_as| loaded_as.size)
    }

    /// Of a load. A repeat has none.
    pub fn rows(&self) -> u64 {
        self.counts.map_or(0, |counts| counts.rows())
    }

    pub fn is_load(&self) -> bool {
        self.counts.is_some()
    }
}

/// Sorts by its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct FailureName {
    pub number: u32,
    pub arrived: i64,
    pub message_hash: u64,
}

/// All the records of one file.
#[derive(Clone, Debug, Default)]
pub(crate) struct Entry {
    pub arrived: i64,
    pub has_commit: bool,
    pub completion: Option<Completion>,
    pub(super) last_failure: Option<FailureName>,
    pub withdrawal: Option<Withdrawal>,
    pub is_dismissed: bool,
    pub is_accepted: bool,
    is_uncorrected: bool,
    is_placed: bool,
}

impl Entry {
    /// Whether it ever has, whatever became of it then.
    pub fn has_failed(&self) -> bool {
        self.last_failure.is_some()
    }

    /// How it was loaded, if it ever was.
    pub fn load(&self) -> Option<&Completion> {
        self.completion.as_ref().filter(|completion| completion.is_load())
    }

    /// The same, if its rows are still to be in the table.
    pub fn standing_load(&self) -> Option<&Completion> {
        self.load().filter(|_| self.withdrawal.is_none())
    }

    pub fn is_retracted(&self) -> bool {
        self.withdrawal == Some(Withdrawal::Retracted)
    }

    /// Whether it has ended as no more than a repeat of the version before.
    pub fn is_repeat(&self) -> bool {
        self.completion.is_some() && !self.has_commit && self.withdrawal.is_none() && !self.is_accepted
    }

    pub fn digest(&self) -> Option<&str> {
        self.completion.as_ref()?.digest.as_deref()
    }

    fn add(&mut self, record: LedgerRecord) {
        match record {
            LedgerRecord::Commit => self.has_commit = true,
            LedgerRecord::Dismissed => self.is_dismissed = true,
            LedgerRecord::Accepted => self.is_accepted = true,
            LedgerRecord::Withdrawn(why) => self.withdrawal = self.withdrawal.max(Some(why)),
            LedgerRecord::Uncorrected => self.is_uncorrected = true,
            LedgerRecord::Placed => self.is_placed = true,
            LedgerRecord::Failed { arrived, number, message_hash } => {
                self.arrived = arrived;
                self.last_failure =
                    self.last_failure.max(Some(FailureName { number, arrived, message_hash }));
            }
            // One attempt may have loaded a file that another took for a repeat. The load holds.
            LedgerRecord::Done { .. } | LedgerRecord::Skipped { .. } if self.load().is_some() => {}
            LedgerRecord::Done { arrived, landed_at, digest, counts, loaded_as } => {
                self.arrived = arrived;
                self.completion =
                    Some(Completion { landed_at, digest: Some(digest), counts: Some(counts), loaded_as });
            }
            LedgerRecord::Skipped { arrived, landed_at, digest } => {
                self.arrived = arrived;
                self.completion = Some(Completion { landed_at, digest, counts: None, loaded_as: None });
            }
        }
    }
}

/// The entries of all the versions of one key.
#[derive(Clone, Debug, Default)]
pub(crate) struct KeyEntries(BTreeMap<FileTag, Entry>);

impl KeyEntries {
    pub(super) fn add(&mut self, LedgerKey { tag, record }: LedgerKey) {
        self.0.entry(tag).or_default().add(record);
    }

    /// Takes in what was listed of further versions.
    pub fn merge(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub fn get(&self, tag: &FileTag) -> Option<&Entry> {
        self.0.get(tag)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&FileTag, &Entry)> {
        self.0.iter()
    }

    pub fn state(&self, tag: &FileTag) -> FileState {
        let Some(entry) = self.get(tag) else { return FileState::New };
        if entry.withdrawal.is_some() {
            FileState::Withdrawn
        } else if entry.load().is_some() {
            FileState::Done
        } else if entry.has_commit {
            FileState::Committed
        } else if entry.is_repeat() {
            FileState::Done
        } else if entry.is_dismissed {
            FileState::Waived
        } else if entry.is_placed {
            FileState::Done
        } else if entry.last_failure.is_none() {
            FileState::New
        } else if self.is_corrected(entry) {
            FileState::Waived
        } else {
            FileState::Failed
        }
    }

    /// Whether a later version is a snapshot, or has rows and is the only one that ever loaded. Where several have
    /// loaded, the key is a feed, and each version has rows of its own.
    fn is_corrected(&self, failed: &Entry) -> bool {
        let ever_loaded = self.0.values().filter(|entry| entry.withdrawal != Some(Withdrawal::Replaced));
        // An upload can show as a file without bytes before it has any.
        let is_only =
            ever_loaded.filter_map(Entry::load).filter(|load| load.size() != Some(0)).nth(1).is_none();
        let later = self.0.values().filter(|entry| entry.arrived > failed.arrived);
        later.filter_map(Entry::standing_load).any(|load| match load.loaded_as {
            Some(LoadedAs { is_snapshot, .. }) => {
                is_snapshot || (is_only && load.rows() > 0 && !failed.is_uncorrected)
            }
            // In format 1 every later load ended a failure, and users have built on that.
            None => true,
        })
    }

    /// The completed versions that have the same bytes as one, which may be of another generation.
    pub fn with_bytes_of<'a>(
        &'a self,
        wanted: &'a Completion,
    ) -> impl Iterator<Item = (&'a FileTag, &'a Completion)> {
        let completed = self.iter().filter_map(|(tag, entry)| Some((tag, entry.completion.as_ref()?)));
        completed.filter(|(_, completion)| completion.fingerprint().is_same(wanted.fingerprint()))
    }

    pub fn in_state(&self, state: FileState) -> impl Iterator<Item = (&FileTag, &Entry)> {
        self.iter().filter(move |(tag, _)| self.state(tag) == state)
    }

    pub fn has_failure(&self) -> bool {
        self.in_state(FileState::Failed).next().is_some()
    }

    /// Of the versions that arrived before a time, the last that fits.
    pub fn last_before(&self, arrived: i64, fits: impl Fn(&Entry) -> bool) -> Option<(&FileTag, &Entry)> {
        self.iter()
            .filter(|(_, entry)| entry.arrived < arrived && fits(entry))
            .max_by_key(|(_, entry)| entry.arrived)
    }

    /// Of the versions that arrived by a time, the last with bytes of its own. Any repeats after it stand for it.
    pub fn original_by(&self, arrived: i64) -> Option<(&FileTag, &Entry)> {
        self.last_before(arrived.saturating_add(1), |entry| {
            entry.load().is_some() || (entry.completion.is_some() && entry.withdrawal.is_some())
        })
    }
}

/// The entries of many keys, or of a whole ledger.
#[derive(Default)]
pub(crate) struct Entries(HashMap<KeyHash, KeyEntries>);

impl Entries {
    pub(super) fn add(&mut self, listed: LedgerKey) {
        self.0.entry(listed.tag.key).or_default().add(listed);
    }

    pub(super) fn merge(&mut self, key: KeyHash, entries: KeyEntries) {
        self.0.entry(key).or_default().merge(entries);
    }

    /// Puts a newer listing of one key in place of the old one.
    pub fn replace(&mut self, key: KeyHash, entries: KeyEntries) {
        self.0.insert(key, entries);
    }

    pub(super) fn into_key(mut self, key: &KeyHash) -> KeyEntries {
        self.0.remove(key).unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn of_key(&self, key: &KeyHash) -> &KeyEntries {
        static NONE: KeyEntries = KeyEntries(BTreeMap::new());
        self.0.get(key).unwrap_or(&NONE)
    }

    /// Those of a version's key.
    pub fn beside(&self, version: &Version) -> &KeyEntries {
        self.of_key(&KeyHash::of(&version.key))
    }

    pub fn get(&self, tag: &FileTag) -> Option<&Entry> {
        self.of_key(&tag.key).get(tag)
    }

    pub fn state(&self, version: &Version) -> FileState {
        if self.is_empty() {
            return FileState::New;
        }
        let tag = tag_of(version);
        self.of_key(&tag.key).state(&tag)
    }

    pub fn in_state(&self, state: FileState) -> impl Iterator<Item = (&FileTag, &Entry)> {
        self.0.values().flat_map(move |entries| entries.in_state(state))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&FileTag, &Entry)> {
        self.0.values().flat_map(KeyEntries::iter)
    }

    /// The files whose rows are in the table.
    pub fn with_rows(&self) -> impl Iterator<Item = (&FileTag, &Completion)> {
        let loaded = self.iter().filter_map(|(tag, entry)| Some((tag, entry.standing_load()?)));
        loaded.filter(|(_, load)| load.rows() > 0)
    }
}
