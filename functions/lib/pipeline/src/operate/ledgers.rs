//! Finds the table whose ledger knows a landing key.

use erpipe_model::keys::KeyHash;
use erpipe_model::landing::tenant_of;
use erpipe_model::{Scope, TableId};

use crate::error::{Error, Result};
use crate::lake::Lake;
use crate::ledger::KeyEntries;

/// What one open generation has on a key.
pub(super) struct KeyInLedger {
    pub table: TableId,
    pub generation: u32,
    pub is_live: bool,
    pub entries: KeyEntries,
}

/// Today's settings may place the key elsewhere than where it went, so every ledger of its tenant is asked.
/// The error is that of a table which could not be, and matters if the key is not found.
pub(super) fn look_up(lake: &Lake, key: &str) -> Result<(Vec<KeyInLedger>, Option<Error>)> {
    let mut found = Vec::new();
    let mut damage = None;
    for table in lake.tables(&Scope::of_tenant(tenant_of(key)))? {
        match look_up_in(lake, table, key) {
            Ok(in_table) => found.extend(in_table),
            Err(error) if error.is_lasting() => damage = Some(error),
            Err(error) => return Err(error),
        }
    }
    Ok((found, damage))
}

fn look_up_in(lake: &Lake, table: TableId, key: &str) -> Result<Vec<KeyInLedger>> {
    let generations = lake.history.list(&table)?;
    let mut found = Vec::new();
    for generation in generations.open() {
        let entries = lake.ledger(&table, generation).list_key(&KeyHash::of(key))?;
        if entries.iter().next().is_some() {
            found.push(KeyInLedger {
                table: table.clone(),
                generation,
                is_live: generation == generations.live(),
                entries,
            });
        }
    }
    Ok(found)
}
