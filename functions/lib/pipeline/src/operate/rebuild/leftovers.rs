//! Deletes the generations that are needless: those before a switch, and those of a rebuild that is given up.

use erpipe_model::TableId;
use erpipe_model::keys::{self, HistoryRecord};

use super::obstacles::Older;
use super::switch::settle_switch;
use crate::error::{Error, Result};
use crate::history::End;
use crate::steps::Publisher;

/// Gives up the rebuild that is under way. Returns the generations that had anything to delete.
pub fn abort(publisher: Publisher, table: &TableId, allows_missing: bool) -> Result<Vec<u32>> {
    let lake = publisher.lake;
    let generations = lake.history.list(table)?;
    if !allows_missing
        && let Some(key) = Older::list(lake, table, generations.last() + 1)?.first_key_beyond_live()?
    {
        return Err(Error::Refused(format!(
            "{key} has loaded only in the rebuild; erpipe run loads it into g{} too, and --allow-missing gives it up",
            generations.live()
        )));
    }
    for generation in generations.unfinished() {
        if lake.history.end(table, generation, End::Abort)? == End::Switch {
            return Err(Error::RebuildSwitching(table.clone()));
        }
    }
    let generations = lake.history.list(table)?;
    let aborted =
        (1..=generations.last()).filter(|&generation| generations.has(&HistoryRecord::Aborted(generation)));
    drop_generations(publisher, table, aborted, false)
}

/// Deletes every generation but the live one. Returns those that had anything.
pub fn drop_old_generations(publisher: Publisher, table: &TableId, is_dry_run: bool) -> Result<Vec<u32>> {
    let generations = publisher.lake.history.list(table)?;
    if generations.building().is_some() {
        return Err(Error::RebuildUnfinished(table.clone()));
    }
    // No view may be left on a table that is dropped.
    if generations.live() > 1 && !is_dry_run {
        settle_switch(publisher, table)?;
    }
    let others = (1..=generations.last()).filter(|&generation| generation != generations.live());
    drop_generations(publisher, table, others, is_dry_run)
}

fn drop_generations(
    publisher: Publisher,
    table: &TableId,
    generations: impl Iterator<Item = u32>,
    is_dry_run: bool,
) -> Result<Vec<u32>> {
    let Publisher { lake, warehouse } = publisher;
    let tenant = publisher.served(table)?;
    let mut dropped = Vec::new();
    for generation in generations {
        let mut objects = Vec::new();
        for prefix in [keys::work_of_generation, keys::ready, keys::staged_exports, keys::ledger] {
            objects.extend(lake.store.list(&prefix(table, generation))?);
        }
        if objects.is_empty() {
            continue;
        }
        dropped.push(generation);
        if is_dry_run {
            continue;
        }
        if let Some(tenant) = &tenant {
            warehouse.drop_generation(tenant, table, generation)?;
        }
        lake.store.delete(&objects)?;
    }
    Ok(dropped)
}
