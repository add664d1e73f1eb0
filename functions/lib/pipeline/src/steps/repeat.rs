//! Skips a version that has the same bytes as the one just before it, unless sending it again means something.

use erpipe_model::settings::LoadMode;

use super::arrivals::{Arrivals, Moment};
use super::file::{Converted, TableFile};
use super::report::Outcome;
use crate::error::Result;
use crate::landing::{Fingerprint, has_bytes, tag_of};
use crate::ledger::Entry;

/// Whether the listing alone shows that the file is a repeat, so that it need not be read.
pub(super) fn is_listed_as_repeat(file: &TableFile, mode: LoadMode) -> Result<bool> {
    let own = Fingerprint::listed(file.version());
    let is_same =
        file.landed.earlier().last().is_some_and(|earlier| Fingerprint::listed(earlier).is_same(own));
    Ok(is_same && means_nothing(file, mode)?)
}

/// Whether the file is a repeat, now that it has been read.
pub(super) fn is_repeat(file: &TableFile, digest: &str, mode: LoadMode) -> Result<bool> {
    Ok(has_bytes_of_last(file, digest)? && means_nothing(file, mode)?)
}

/// Records that the file is a repeat. `digest` is `None` if it was not read.
pub(super) fn skip(file: &TableFile, digest: Option<String>) -> Result<Converted> {
    file.ledger().mark_skipped(file.version(), digest)?;
    Ok(Converted::Ended(Outcome::Repeat))
}

fn has_bytes_of_last(file: &TableFile, digest: &str) -> Result<bool> {
    let Some(earlier) = file.landed.earlier().last() else {
        // The store no longer has the version before, but the ledger may.
        let last = file.entries.last_before(file.version().arrived, |entry| entry.digest().is_some());
        return Ok(last.is_some_and(|(_, last)| last.digest() == Some(digest)));
    };
    let own = Fingerprint::listed(file.version()).with_digest(Some(digest));
    has_bytes(&*file.pipeline.landing, earlier, file.known(&tag_of(earlier)).and_then(Entry::digest), own)
}

/// Whether the same bytes once more leave the table as it is meant to be.
fn means_nothing(file: &TableFile, mode: LoadMode) -> Result<bool> {
    let version = file.version();
    let original = file.entries.original_by(version.arrived - 1).map(|(_, entry)| entry);
    let original = original.and_then(|entry| {
        Some(Moment { landed_at: entry.completion.as_ref()?.landed_at, arrived: entry.arrived })
    });
    if let Some(elsewhere) = file.precedent.entry(&file.tag()).and_then(|entry| entry.completion.as_ref()) {
        // Another generation may have loaded it in the place of a version that only this one has seen.
        let stood_in = file.landed.earlier().is_empty()
            && original.is_some_and(|original| original.landed_at == elsewhere.landed_at);
        return Ok(!elsewhere.is_load() || stood_in);
    }
    let mut earlier =
        file.landed.earlier().iter().rev().map(|earlier| (earlier, file.known(&tag_of(earlier))));
    let first = match earlier.find(|(_, entry)| !entry.is_some_and(Entry::is_repeat)) {
        Some((_, Some(entry))) if entry.is_dismissed => return Ok(false),
        Some((first, _)) => Moment { landed_at: first.arrived_seconds(), arrived: first.arrived },
        None => match original {
            Some(original) if original.landed_at < version.modified_seconds() => original,
            // A copy that keeps the time sends nothing again.
            _ => return Ok(true),
        },
    };
    Ok(mode != LoadMode::Snapshot || !Arrivals::of(file)?.has_any_between(first, version))
}
