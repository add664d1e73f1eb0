//! Skips a version that has the same bytes as the one just before it, unless sending it again means something.

use erpipe_model::settings::LoadMode;

use super::arrivals::{Arrivals, Moment};
use super::file::{Converted, TableFile};
use super::report::Outcome;
use crate::error::Result;
use crate::landing::{Fingerprint, NO_BYTES, has_bytes, tag_of};
use crate::ledger::{Entry, Original};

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
    let turns = file.generations.turns();
    let original = file.last_unrepeated().map(|version| Original { version: version.clone(), turns });
    file.ledger().mark_skipped(file.version(), digest, original)?;
    Ok(Converted::Ended(Outcome::Repeat))
}

fn has_bytes_of_last(file: &TableFile, digest: &str) -> Result<bool> {
    let Some(earlier) = file.landed.earlier().last() else {
        // The store no longer has the version before, but the ledger may. One that is not published yet is the last.
        if let Some(commit) = file.unpublished_before()?.pop() {
            return Ok(commit.digest == digest);
        }
        let last = file.entries.last_before(file.version().arrived, has_bytes_known);
        return Ok(last.is_some_and(|(_, last)| last.digest() == Some(digest)));
    };
    let own = Fingerprint::listed(file.version()).with_digest(Some(digest));
    has_bytes(&*file.pipeline.landing, earlier, file.known(&tag_of(earlier)).and_then(Entry::digest), own)
}

/// Whether the same bytes once more leave the table as it is meant to be.
fn means_nothing(file: &TableFile, mode: LoadMode) -> Result<bool> {
    let tag = file.tag();
    if file.entries.get(&tag).is_some_and(|entry| entry.is_accepted) {
        return Ok(false);
    }
    let first = first_of_equals(file);
    if let Some(elsewhere) = file.precedent.entry(&tag).and_then(|entry| entry.completion.as_ref()) {
        // Another generation may have loaded it in the place of a version that only this one has seen.
        let stood_in = file.landed.earlier().is_empty()
            && first.is_some_and(|(first, _)| first.landed_at == elsewhere.landed_at);
        return Ok(!elsewhere.is_load() || stood_in);
    }
    let Some((first, entry)) = first else { return Ok(true) };
    if entry.is_some_and(|entry| entry.is_dismissed) {
        return Ok(false);
    }
    let is_retracted = entry.is_some_and(Entry::is_retracted);
    let keeps_its_time =
        file.landed.earlier().is_empty() && file.version().modified_seconds() <= first.landed_at;
    let is_since_first =
        |reload: &i64| (first.landed_at + 1..=file.version().modified_seconds()).contains(reload);
    let is_reloaded = mode == LoadMode::Changes && file.generations.reloads().iter().any(is_since_first);
    if keeps_its_time || (mode != LoadMode::Snapshot && !is_retracted && !is_reloaded) {
        return Ok(true);
    }
    // A copy of landing must not undo every change, nor ask again about what is retracted.
    let arrivals = Arrivals::of(file)?;
    let is_news = is_retracted || is_reloaded || arrivals.has_any_between(first, file.version());
    Ok(!is_news || arrivals.is_all_copied_with(file.version()))
}

/// The version that the file repeats, and any repeats between them do. It may not have been read yet.
fn first_of_equals<'a>(file: &TableFile<'a>) -> Option<(Moment, Option<&'a Entry>)> {
    if let Some(first) = file.last_unrepeated() {
        let moment = Moment { landed_at: first.arrived_seconds(), arrived: first.arrived };
        return Some((moment, file.known(&tag_of(first))));
    }
    let (_, entry) = file
        .entries
        .last_before(file.version().arrived, |entry| has_bytes_known(entry) && !entry.is_repeat())?;
    Some((Moment { landed_at: entry.completion.as_ref()?.landed_at, arrived: entry.arrived }, Some(entry)))
}

/// A file without bytes is what a folder shows when an upload has just begun.
fn has_bytes_known(entry: &Entry) -> bool {
    entry.digest().is_some_and(|digest| digest != NO_BYTES)
}
