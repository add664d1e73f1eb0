//! Loads a file that a guard has held.

use erpipe_model::Scope;
use erpipe_model::landing::is_success_marker;
use erpipe_store::Version;

use super::inventory::{Inventory, list_landing};
use super::ledgers::{KeyInLedger, look_up};
use super::run::{Observer, Run, Selection, run_inventory};
use crate::error::{Error, Result};
use crate::lake::Pipeline;
use crate::landing::tag_of;
use crate::ledger::FileState;

/// Records that the last held version of a key is right as it is, and loads it.
pub fn accept(pipeline: &Pipeline, key: &str, reason: &str, observer: &dyn Observer) -> Result<Run> {
    let lake = &pipeline.lake;
    let (found, damage) = look_up(lake, key)?;
    for KeyInLedger { table, generation, entries, .. } in &found {
        let scope = Scope::of_table(table);
        // A folder's manifest may be waiting for the file.
        let is_wanted = |version: &Version| version.key == key || is_success_marker(&version.key);
        let landed = list_landing(&*pipeline.landing, &scope)?;
        let mut inventory = Inventory::of(landed, lake, &scope, Some(*generation), is_wanted)?;
        let Some(own) = inventory.tables.get_mut(table) else { continue };

        let ledger = lake.ledger(table, *generation);
        let mut failed: Vec<_> = entries.in_state(FileState::Failed).collect();
        failed.retain(|(tag, _)| own.versions().any(|version| tag_of(version) == **tag));
        failed.sort_by_key(|(_, entry)| entry.arrived);
        while let Some((tag, entry)) = failed.pop() {
            if ledger.read_failure(tag, entry)?.is_some_and(|failure| failure.is_held) {
                ledger.mark_accepted(tag, key, reason)?;
                own.entries.replace(tag.key, ledger.list_key(&tag.key)?);
                return run_inventory(pipeline, inventory, &scope, Selection::Troubled, observer);
            }
        }
    }
    let problem = format!(
        "no guard holds a version of {key} that is still in landing; erpipe status lists the files that are held"
    );
    Err(damage.unwrap_or(Error::Refused(problem)))
}
