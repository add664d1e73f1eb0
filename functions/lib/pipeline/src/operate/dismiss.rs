//! Gives up a failed file.

use erpipe_model::keys::KeyHash;

use super::ledgers::{KeyInLedger, look_up};
use crate::error::Result;
use crate::lake::Lake;
use crate::ledger::{FileState, KeyEntries, Ledger};

/// Ends the failure of every failed version of a key, without loading it. Returns whether there was any.
pub fn dismiss(lake: &Lake, key: &str, reason: &str) -> Result<bool> {
    let unplaced = lake.unplaced_ledger();
    let mut was_found = dismiss_in(&unplaced, &unplaced.list_key(&KeyHash::of(key))?, key, reason)?;
    let (found, damage) = look_up(lake, key)?;
    for KeyInLedger { table, generation, entries, .. } in &found {
        was_found |= dismiss_in(&lake.ledger(table, *generation), entries, key, reason)?;
    }
    match damage {
        Some(error) if !was_found => Err(error),
        _ => Ok(was_found),
    }
}

fn dismiss_in(ledger: &Ledger, entries: &KeyEntries, key: &str, reason: &str) -> Result<bool> {
    let mut was_found = false;
    for (tag, _) in entries.in_state(FileState::Failed) {
        ledger.mark_dismissed(tag, key, reason)?;
        was_found = true;
    }
    Ok(was_found)
}
