//! What a table's other generations have made of a key. A rebuild keeps to that, and so does the live
//! generation where a rebuild met a file first.

use erpipe_model::keys::{FileTag, Withdrawal};

use super::file::TableFile;
use crate::error::Result;
use crate::landing::tag_of;
use crate::ledger::{Entry, FileState, KeyEntries};

/// Each generation with its entries: the live one, those that are being built, and the one before.
#[derive(Default)]
pub(crate) struct Precedent(Vec<(u32, KeyEntries)>);

impl Precedent {
    /// For a file of which nothing has been looked up yet.
    pub const NONE: &Self = &Self(Vec::new());

    /// A table that has never been rebuilt needs no request.
    pub(super) fn of(file: &TableFile) -> Result<Self> {
        let mut listed = Vec::new();
        for generation in file.generations.others(file.generation) {
            let ledger = file.pipeline.lake.ledger(file.table, generation);
            let mut entries = KeyEntries::default();
            if file.landed.is_abridged {
                for version in file.landed.earlier() {
                    entries.merge(ledger.list_file(&tag_of(version))?);
                }
            } else {
                entries = ledger.list_beside(file.version())?;
            }
            listed.push((generation, entries));
        }
        Ok(Self(listed))
    }

    /// A version's entry in the first generation that has met it.
    pub(super) fn entry(&self, tag: &FileTag) -> Option<&Entry> {
        self.0.iter().find_map(|(_, entries)| entries.get(tag))
    }

    /// The same with its generation and its state.
    pub(super) fn state(&self, tag: &FileTag) -> Option<(u32, &Entry, FileState)> {
        self.0
            .iter()
            .find_map(|(generation, entries)| Some((*generation, entries.get(tag)?, entries.state(tag))))
    }

    /// Whether a generation before this one has replaced a version. What a rebuild has replaced binds no other.
    pub(super) fn has_replaced(&self, tag: &FileTag, own: u32) -> bool {
        let is_replaced = |(generation, entry, _): (u32, &Entry, _)| {
            generation < own && entry.withdrawal == Some(Withdrawal::Replaced)
        };
        self.state(tag).is_some_and(is_replaced)
    }

    /// A version's entries in the generations from one on.
    pub(super) fn entries_from(&self, first: u32, tag: &FileTag) -> impl Iterator<Item = &Entry> {
        let later = self.0.iter().filter(move |(generation, _)| *generation >= first);
        later.filter_map(move |(_, entries)| entries.get(tag))
    }

    /// The load that a file stands for: its own, or that of the version which it repeats.
    pub(super) fn original(&self, file: &TableFile, digest: &str) -> Option<&Entry> {
        // A repeat that is accepted counts from its own time.
        if file.entries.get(&file.tag()).is_some_and(|entry| entry.is_accepted && entry.completion.is_some())
        {
            return None;
        }
        self.0.iter().find_map(|(_, entries)| original_in(entries, file, digest))
    }
}

fn original_in<'e>(entries: &'e KeyEntries, file: &TableFile, digest: &str) -> Option<&'e Entry> {
    let with_digest = |arrived, digest: &str| {
        let (_, original) = entries.original_by(arrived)?;
        (original.digest() == Some(digest)).then_some(original)
    };
    if let Some(entry) = entries.get(&file.tag()) {
        // A manifest's digest differs from one generation to the next.
        let recorded = entry.completion.as_ref()?.digest.as_deref();
        return with_digest(entry.arrived, recorded.unwrap_or(digest));
    }
    // A touched file that the other generation has not met. After any other version, the same bytes are news.
    let arrived = file.version().arrived;
    let is_first = file.landed.earlier().is_empty() && file.entries.original_by(arrived).is_none();
    if is_first { with_digest(arrived, digest) } else { None }
}
