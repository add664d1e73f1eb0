//! Asks the ledger whether a file is to be read at all.

use erpipe_engine::plan::Split;
use erpipe_model::keys::Withdrawal;

use super::file::{Converted, TableFile};
use super::precedent::Precedent;
use super::report::Outcome;
use crate::error::Result;
use crate::jobs::Draft;
use crate::landing::{LandedFile, tag_of};
use crate::ledger::{Commit, Entry, FileState, KeyEntries};

const NOTHING: Converted = Converted::Ended(Outcome::Nothing);

/// Hands a file that is due to `check`, with its precedent. A fault of its own is recorded, and is no error.
pub(super) fn admit(
    file: &TableFile,
    check: impl FnOnce(&TableFile) -> Result<Converted>,
) -> Result<Converted> {
    let tag = file.tag();
    match file.entries.state(&tag) {
        FileState::New | FileState::Failed => {}
        FileState::Done | FileState::Waived | FileState::Withdrawn => return Ok(NOTHING),
        FileState::Committed => {
            file.release_later_files();
            return Ok(Converted::Committed(Box::new(file.ledger().read_commit(&tag)?)));
        }
    }
    let mut landed = after_ties(file);
    forget_before_gap(&mut landed, file.entries);
    let precedent = Precedent::of(file)?;
    let file = &TableFile { landed: &landed, precedent: &precedent, ..*file };
    if let Some(retraction) = file.generations.retraction_of(&tag) {
        return keep_out_as_retracted(file, &retraction.digest);
    }
    if carry_over_waiver(file)? {
        return Ok(NOTHING);
    }
    if precedent.has_replaced(&tag, file.generation) {
        return Ok(keep_out_as_replaced(file));
    }
    file.record_failure(check(file))
}

/// The file as arriving after the versions that the ledger has seen with the same time. A bucket without
/// versions gives all of a second's overwrites one time, and only the ledger saw their order.
fn after_ties(file: &TableFile) -> LandedFile {
    let own = file.tag();
    let is_taken = |arrived| file.entries.iter().any(|(tag, entry)| *tag != own && entry.arrived == arrived);
    let mut landed = file.landed.clone();
    while is_taken(landed.version.arrived) {
        landed.version.arrived += 1;
    }
    landed
}

/// If the last version that has loaded has been deleted since, those before it are not what the file follows.
fn forget_before_gap(landed: &mut LandedFile, entries: &KeyEntries) {
    if !landed.earlier().is_empty()
        && let Some((tag, last)) = entries.last_before(landed.version.arrived, |entry| entry.load().is_some())
        && landed.earlier().iter().rev().all(|version| tag_of(version) != *tag)
    {
        landed.forget_before(last.arrived);
    }
}

/// A rebuild does not bring back a file that was dismissed or corrected. Returns whether this is one.
fn carry_over_waiver(file: &TableFile) -> Result<bool> {
    let tag = file.tag();
    let live = file.generations.live();
    let Some((generation, entry, state)) = file.precedent.state(&tag) else { return Ok(false) };
    if entry.is_dismissed || file.precedent.entries_from(live, &tag).any(|entry| entry.is_dismissed) {
        file.ledger().mark_dismissed(&tag, &file.version().key, "dismissed in another generation")?;
        return Ok(true);
    }
    // The live generation may since have seen that the correction was only the next file of a feed.
    let has_own_verdict = file.generation == live && file.entries.get(&tag).is_some();
    if state != FileState::Waived || has_own_verdict {
        return Ok(false);
    }
    file.ledger().copy_failure(&file.pipeline.lake.ledger(file.table, generation), &tag, entry)?;
    Ok(true)
}

/// Only a publisher can take rows out, so the file gets a commit that replaces itself. With it go the
/// versions that it had replaced in turn, which this generation may have loaded before the file grew.
fn keep_out_as_replaced(file: &TableFile) -> Converted {
    let own = file.tag();
    let mut replaces = Vec::new();
    for (tag, entry) in file.entries.iter() {
        if *tag != own && entry.withdrawal.is_none() && file.precedent.has_replaced(tag, file.generation) {
            replaces.push(*tag);
        }
    }
    replaces.push(own);
    let commit = Commit { replaces, ..Commit::void(file.work_owner(), &file.version().key) };
    let draft = Draft { commit, columns: Vec::new(), split: Split::default() };
    Converted::Written { draft: Box::new(draft), notes: Vec::new() }
}

/// Whether a file repeats one that was retracted in another generation.
pub(super) fn repeats_retracted(file: &TableFile, digest: &str) -> bool {
    file.precedent.original(file, digest).is_some_and(Entry::is_retracted)
}

/// The digest stays in the ledger, so that the file is still a repeat once it is touched or copied.
pub(super) fn keep_out_as_retracted(file: &TableFile, digest: &str) -> Result<Converted> {
    let ledger = file.ledger();
    let key = &file.version().key;
    ledger.mark_withdrawn(&file.tag(), key, Withdrawal::Retracted)?;
    ledger.offer(&Commit::void(file.work_owner(), key))?;
    ledger.mark_skipped(file.version(), Some(digest.to_owned()), None)?;
    Ok(NOTHING)
}
