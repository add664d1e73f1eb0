//! Holds a snapshot folder that has only lost files, and whose `_SUCCESS` would make the rest a new snapshot.

use std::collections::HashSet;

use erpipe_model::Fault;
use erpipe_model::text::counted;
use erpipe_store::parallel;

use crate::error::Result;
use crate::ledger::Commit;
use crate::steps::file::TableFile;

/// `files` are those that the folder has now.
pub(super) fn check(marker: &TableFile, landed_at: i64, files: &[Commit]) -> Result<Option<Fault>> {
    // A rebuild has not met the folder as it was.
    let ledger = marker.pipeline.lake.ledger(marker.table, marker.generations.live());
    let entries = ledger.list_beside(marker.version())?;
    let Some((tag, _)) =
        entries.last_before(marker.version().arrived, |entry| entry.standing_load().is_some())
    else {
        return Ok(None);
    };
    let last = ledger.read_commit(tag)?;
    if last.landed_at >= landed_at || last.members.len() <= files.len() {
        return Ok(None);
    }
    let members = parallel::requests(&last.members, |tag| ledger.read_commit(tag))?;
    let known: HashSet<_> = members.iter().map(|file| (&file.key, &file.digest)).collect();
    let has_nothing_new = files.iter().all(|file| known.contains(&(&file.key, &file.digest)));
    Ok(has_nothing_new.then(|| {
        let lost = counted(members.len() - files.len(), "file");
        Fault::new(
            format!("held: the folder has lost {lost} since it loaded, and has nothing new"),
            "dismiss it unless what is left is the whole table as it is now",
        )
    }))
}
