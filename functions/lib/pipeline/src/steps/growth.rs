//! Finds the earlier versions whose place a file takes, since it begins with all their bytes.

use std::collections::BTreeSet;

use erpipe_model::keys::{FileTag, Withdrawal};
use erpipe_model::settings::LoadMode;
use erpipe_store::Version;

use super::file::TableFile;
use crate::error::Result;
use crate::landing::{Fingerprint, Prefix, has_bytes, tag_of};
use crate::ledger::{Entry, FileState};

/// Between a file and the version that it has grown from, so many may have failed or be on their way.
const MOST_OTHERS_BETWEEN: usize = 3;

/// An earlier version that is smaller.
struct Smaller<'a> {
    tag: FileTag,
    size: u64,
    digest: Option<String>,
    /// Where landing still has it.
    version: Option<&'a Version>,
}

/// The versions that a file may have grown from, newest first.
pub(super) struct Growth<'a>(Vec<Smaller<'a>>);

impl<'a> Growth<'a> {
    /// A key's first version needs no request, nor does one whose ledger gives the sizes.
    pub fn of(file: &TableFile<'a>) -> Result<Self> {
        let mut earlier = if file.landed.earlier().is_empty() { in_ledger(file)? } else { in_landing(file) };
        earlier.retain(|earlier| (1..file.version().size).contains(&earlier.size));
        Ok(Self(earlier))
    }

    pub fn sizes(&self) -> BTreeSet<u64> {
        self.0.iter().map(|earlier| earlier.size).collect()
    }

    /// Those that it has grown from, oldest first.
    pub fn replaced(self, file: &TableFile, prefixes: &[Prefix], mode: LoadMode) -> Result<Vec<FileTag>> {
        let mut replaced = Vec::new();
        let mut others = 0;
        for Smaller { tag, size, digest, version } in self.0 {
            let Some(prefix) = prefixes.iter().find(|prefix| prefix.size == size) else { continue };
            // A table that only gains rows gives such snapshots every day, and its history needs each of them.
            if mode != LoadMode::Changes && prefix.ends_line {
                break;
            }
            let wanted = Fingerprint::default().with_digest(Some(&prefix.digest));
            let is_prefix = match version {
                Some(version) => has_bytes(&*file.pipeline.landing, version, digest.as_deref(), wanted)?,
                None => digest.as_ref() == Some(&prefix.digest),
            };
            if is_prefix {
                replaced.push(tag);
            } else if others == MOST_OTHERS_BETWEEN {
                break;
            } else {
                others += 1;
            }
        }
        replaced.reverse();
        Ok(replaced)
    }
}

/// Back to the last one that has loaded, which has seen to those before it. Events come in any order,
/// so the ones between may not have been read yet, and never will be once they are replaced.
fn in_landing<'a>(file: &TableFile<'a>) -> Vec<Smaller<'a>> {
    let mut earlier = Vec::new();
    let mut next_size = file.version().size;
    let mut others = 0;
    for version in file.landed.earlier().iter().rev() {
        let tag = tag_of(version);
        let known = file.known(&tag);
        let own = file.entries.get(&tag);
        let is_replaced = own.is_some_and(|own| own.withdrawal == Some(Withdrawal::Replaced));
        if is_replaced || others > MOST_OTHERS_BETWEEN {
            break;
        }
        if version.size == 0 || known.is_some_and(|entry| entry.is_repeat() || entry.is_dismissed) {
            continue;
        }
        others += usize::from(version.size > next_size);
        next_size = version.size;
        if own.is_none_or(|own| own.withdrawal.is_none()) {
            let digest = known.and_then(Entry::digest).map(str::to_owned);
            earlier.push(Smaller { tag, size: version.size, digest, version: Some(version) });
        }
        if own.is_some_and(|own| own.load().is_some()) {
            break;
        }
    }
    earlier
}

/// Where the store keeps no earlier version: the last that has loaded, and any that is about to.
fn in_ledger(file: &TableFile) -> Result<Vec<Smaller<'static>>> {
    let has_bytes = |entry: &Entry| entry.load().is_some_and(|load| load.size() != Some(0));
    let last = file
        .entries
        .last_before(file.version().arrived, has_bytes)
        .filter(|(_, entry)| entry.withdrawal.is_none());
    let mut earlier = Vec::new();
    for (tag, entry) in file.entries.in_state(FileState::Committed).chain(last) {
        let (size, digest) = match entry.load().and_then(|load| load.size()) {
            Some(size) => (size, entry.digest().map(str::to_owned)),
            None => {
                let commit = file.ledger().read_commit(tag)?;
                (commit.size, Some(commit.digest))
            }
        };
        earlier.push(Smaller { tag: tag.clone(), size, digest, version: None });
    }
    Ok(earlier)
}
