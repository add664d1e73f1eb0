//! Asks the ledger whether a file is to be read at all.

use erpipe_model::keys::{FileTag, Withdrawal, WorkOwner};

use super::file::{Converted, TableFile};
use super::publish::Publisher;
use super::report::Outcome;
use super::withdraw::withdraw;
use crate::error::Result;
use crate::landing::LandedFile;
use crate::ledger::FileState;

/// What is left to do with a file that has ended or has its commit. `None` for one that is due.
pub(super) fn resume(file: &TableFile) -> Result<Option<Converted>> {
    let tag = file.tag();
    match file.entries.state(&tag) {
        FileState::New | FileState::Failed => Ok(None),
        FileState::Done | FileState::Waived | FileState::Withdrawn => {
            Ok(Some(Converted::Ended(Outcome::Nothing)))
        }
        FileState::Committed => {
            file.release_later_files();
            Ok(Some(Converted::Committed(Box::new(file.ledger().read_commit(&tag)?))))
        }
    }
}

/// The file as arriving after the versions that the ledger has seen with the same time. A bucket without
/// versions gives all of a second's overwrites one time, and only the ledger saw their order.
pub(super) fn after_ties(file: &TableFile) -> LandedFile {
    let own = file.tag();
    let is_taken = |arrived| file.entries.iter().any(|(tag, entry)| *tag != own && entry.arrived == arrived);
    let mut landed = file.landed.clone();
    while is_taken(landed.version.arrived) {
        landed.version.arrived += 1;
    }
    landed
}

/// Keeps out a file that is retracted, or that another generation has left out. Returns whether this is one.
pub(super) fn keep_out(file: &TableFile) -> Result<bool> {
    let tag = file.tag();
    let key = &file.version().key;
    let ledger = file.ledger();
    if let Some(retraction) = file.generations.retraction_of(&tag) {
        keep_out_as_retracted(file, &retraction.digest)?;
        return Ok(true);
    }
    let Some((generation, entry, state)) = file.precedent.state(&tag) else { return Ok(false) };
    let live = file.generations.live();
    if entry.is_dismissed || file.precedent.entries_from(live, &tag).any(|entry| entry.is_dismissed) {
        ledger.mark_dismissed(&tag, key, "dismissed in another generation")?;
    } else if state == FileState::Waived && (file.generation > live || file.entries.get(&tag).is_none()) {
        // It stays a failure, in case that the version which corrects it proves to be one of a feed.
        ledger.copy_failure(&file.pipeline.lake.ledger(file.table, generation), &tag, entry)?;
    } else if file.precedent.has_replaced(&tag, file.generation) {
        keep_out_as_replaced(file)?;
    } else {
        return Ok(false);
    }
    Ok(true)
}

/// Keeps out a file that repeats one which was retracted in another generation. Returns whether this is one.
pub(super) fn keep_out_repeat_of_retracted(file: &TableFile, digest: &str) -> Result<bool> {
    let original = file.precedent.original(file, digest);
    let is_retracted = original.is_some_and(|original| original.withdrawal == Some(Withdrawal::Retracted));
    if is_retracted {
        keep_out_as_retracted(file, digest)?;
    }
    Ok(is_retracted)
}

/// With it go those that it had replaced in turn, which this generation may have loaded before the file grew.
fn keep_out_as_replaced(file: &TableFile) -> Result<()> {
    let own = file.tag();
    let is_replaced = |tag: &FileTag| file.precedent.has_replaced(tag, file.generation);
    let standing = file.entries.iter().filter(|(tag, entry)| **tag != own && entry.withdrawal.is_none());
    for tag in standing.map(|(tag, _)| tag).filter(|tag| is_replaced(tag)).chain([&own]) {
        let owner = WorkOwner { tag: tag.clone(), ..file.work_owner() };
        withdraw(Publisher::of(file.pipeline), owner, &file.version().key, Withdrawal::Replaced)?;
    }
    Ok(())
}

/// The digest stays in the ledger, so that the file is still a repeat once it is touched or copied.
fn keep_out_as_retracted(file: &TableFile, digest: &str) -> Result<()> {
    withdraw(Publisher::of(file.pipeline), file.work_owner(), &file.version().key, Withdrawal::Retracted)?;
    file.ledger().mark_skipped(file.version(), Some(digest.to_owned()))
}
