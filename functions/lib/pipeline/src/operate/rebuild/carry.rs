//! Carries into a new generation what has happened in the live one beside the loading of files.

use erpipe_model::TableId;
use erpipe_model::keys::{Withdrawal, WorkOwner};

use crate::error::Result;
use crate::lake::Pipeline;
use crate::ledger::FileState;
use crate::operate::retract::carry_out_in;
use crate::steps::{Publisher, withdraw};

/// Most of it a file takes along as it is converted. This is for those that are gone, and for what came after.
pub(super) fn carry_over(pipeline: &Pipeline, table: &TableId, generation: u32) -> Result<()> {
    let lake = &pipeline.lake;
    let publisher = Publisher::of(pipeline);
    let generations = lake.history.list(table)?;
    for retraction in generations.retractions() {
        carry_out_in(publisher, table, generation, retraction)?;
    }
    let live = lake.ledger(table, generations.live());
    let ledger = lake.ledger(table, generation);
    let old = live.list_all()?;
    let new = ledger.list_all()?;
    for (tag, entry) in old.iter().filter(|(_, entry)| entry.has_failed() && !entry.has_commit) {
        // Without the versions that are gone, the last one would seem to correct it.
        let is_overwritten = old.of_key(&tag.key).iter().any(|(_, later)| {
            later.arrived > entry.arrived && later.standing_load().is_some_and(|load| load.rows() > 0)
        });
        if is_overwritten && old.of_key(&tag.key).state(tag) == FileState::Failed {
            ledger.mark_uncorrected(tag)?;
        }
        match new.of_key(&tag.key).state(tag) {
            // A rebuild does not bring the rows of a failed file that is gone, so it must not forgive it.
            FileState::New if !entry.is_dismissed && entry.completion.is_none() => {
                ledger.copy_failure(&live, tag, entry)?
            }
            state @ (FileState::Failed | FileState::Committed | FileState::Done) if entry.is_dismissed => {
                let key = live.read_failure(tag, entry)?.map(|failure| failure.key).unwrap_or_default();
                ledger.mark_dismissed(tag, &key, "dismissed in another generation")?;
                if state != FileState::Failed {
                    let owner = WorkOwner { table: table.clone(), generation, tag: *tag };
                    withdraw(publisher, owner, &key, Withdrawal::Retracted)?;
                }
            }
            _ => {}
        }
    }
    Ok(())
}
