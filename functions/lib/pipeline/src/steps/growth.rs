//! Finds the earlier versions whose place a file takes, since it begins with all their bytes.

use std::collections::BTreeSet;
use std::iter::successors;

use erpipe_model::keys::{FileTag, Withdrawal};
use erpipe_model::settings::LoadMode;
use erpipe_store::Version;

use super::file::TableFile;
use crate::error::Result;
use crate::landing::{Fingerprint, NO_BYTES, Prefix, has_bytes, tag_of};
use crate::ledger::Entry;

/// Between a file and the version that it has grown from, so many may have failed or be on their way.
const MOST_OTHERS_BETWEEN: usize = 3;

/// An earlier version that is no larger.
struct Smaller<'a> {
    tag: FileTag,
    size: u64,
    digest: Option<String>,
    /// Where landing still has it.
    version: Option<&'a Version>,
    /// The file may have grown from the one that it overwrote, or be that one put back.
    is_retracted: bool,
    /// In any generation.
    has_loaded: bool,
}

/// The versions that a file may have grown from, newest first.
pub(super) struct Growth<'a>(Vec<Smaller<'a>>);

impl<'a> Growth<'a> {
    /// A key's first version needs no request, nor does one whose ledger gives the sizes.
    pub fn of(file: &TableFile<'a>) -> Result<Self> {
        let (mut earlier, is_complete) = in_landing(file);
        if !is_complete {
            let is_gone = |tag: &FileTag| file.landed.earlier().iter().all(|version| tag_of(version) != *tag);
            earlier.extend(in_ledger(file)?.into_iter().filter(|smaller| is_gone(&smaller.tag)));
        }
        Ok(Self(earlier))
    }

    pub fn sizes(&self) -> BTreeSet<u64> {
        self.0.iter().map(|earlier| earlier.size).collect()
    }

    /// Those that it has grown from, oldest first.
    pub fn replaced(self, file: &TableFile, prefixes: &[Prefix], mode: LoadMode) -> Result<Vec<FileTag>> {
        let mut replaced = Vec::new();
        let mut others = 0;
        for Smaller { tag, size, digest, version, is_retracted, has_loaded } in self.0 {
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
            } else if is_retracted {
                continue;
            } else if has_loaded || others == MOST_OTHERS_BETWEEN {
                break;
            } else {
                others += 1;
            }
        }
        replaced.reverse();
        Ok(replaced)
    }
}

/// Back to the last one that has loaded or been replaced, which has seen to those before it. Events come in any
/// order, so the ones between may not have been read yet, and never will be once they are replaced.
/// Also says whether it has come that far. Else the last to load may have expired.
fn in_landing<'a>(file: &TableFile<'a>) -> (Vec<Smaller<'a>>, bool) {
    let mut earlier = Vec::new();
    let mut next_size = file.version().size;
    // A version that is larger than the next shows that the file has not simply grown there.
    let mut shrunk = 0;
    let mut follows_retracted = false;
    for version in file.landed.earlier().iter().rev() {
        let tag = tag_of(version);
        let own = file.entries.get(&tag);
        let known = file.known(&tag);
        if own.is_some_and(|own| own.withdrawal == Some(Withdrawal::Replaced)) {
            return (earlier, true);
        }
        if version.size == 0 || known.is_some_and(|entry| entry.is_repeat() || entry.is_dismissed) {
            continue;
        }
        let is_retracted = known.is_some_and(Entry::is_retracted);
        let digest = known.and_then(Entry::digest).map(str::to_owned);
        let has_loaded = known.and_then(Entry::load).is_some();
        let is_smaller = version.size < file.version().size + u64::from(follows_retracted);
        if is_smaller {
            earlier.push(Smaller {
                tag,
                size: version.size,
                digest,
                version: Some(version),
                is_retracted,
                has_loaded,
            });
        }
        follows_retracted = is_retracted;
        if is_retracted {
            continue;
        }
        if version.size > next_size {
            shrunk += 1;
        }
        next_size = version.size;
        // What another generation has loaded may yet turn out to have grown from those before it.
        let is_last = own.is_some_and(|own| own.load().is_some()) || (has_loaded && !is_smaller);
        if is_last || shrunk > MOST_OTHERS_BETWEEN {
            return (earlier, true);
        }
    }
    (earlier, false)
}

/// Where the store does not have the earlier versions: any that is about to load, and the last two that stand. If the last is
/// half of an upload, the one before may be what is being uploaded again.
fn in_ledger(file: &TableFile) -> Result<Vec<Smaller<'static>>> {
    let own = file.version();
    let mut earlier = Vec::new();
    for commit in file.unpublished_before()?.into_iter().rev() {
        earlier.push(Smaller {
            tag: commit.tag,
            size: commit.size,
            digest: Some(commit.digest),
            version: None,
            is_retracted: false,
            has_loaded: true,
        });
    }
    let has_loaded = |entry: &Entry| {
        entry.load().is_some()
            && entry.withdrawal != Some(Withdrawal::Replaced)
            && entry.digest() != Some(NO_BYTES)
    };
    let last = file.entries.last_before(own.arrived, has_loaded);
    let mut standing = 0;
    for (tag, entry) in successors(last, |(_, later)| file.entries.last_before(later.arrived, has_loaded)) {
        let size = match entry.load().and_then(|load| load.size()) {
            Some(size) => size,
            None => file.ledger().read_commit(tag)?.size,
        };
        earlier.push(Smaller {
            tag: *tag,
            size,
            digest: entry.digest().map(str::to_owned),
            version: None,
            is_retracted: entry.is_retracted(),
            has_loaded: true,
        });
        standing += usize::from(!entry.is_retracted());
        if standing == 2 {
            break;
        }
    }
    let may_have_grown = earlier.first().is_some_and(|last| last.size < own.size || last.is_retracted);
    earlier.retain(|earlier| may_have_grown && (1..=own.size).contains(&earlier.size));
    Ok(earlier)
}
