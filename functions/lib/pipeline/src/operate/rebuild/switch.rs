//! Makes a new generation the live one, and has the views and the exports follow.

use std::collections::{HashMap, HashSet};

use erpipe_model::TableId;
use erpipe_model::keys::{self, HistoryRecord};
use erpipe_store::{Store, Version, found, parallel};

use crate::error::{Error, Result};
use crate::history::End;
use crate::lake::Lake;
use crate::ledger::FileState;
use crate::operate::refresh::refresh_generation;
use crate::operate::reload::adopt_reloads;
use crate::steps::Publisher;

pub(super) fn switch_to(publisher: Publisher, table: &TableId, generation: u32) -> Result<()> {
    let lake = publisher.lake;
    if !lake.history.list(table)?.is_open(generation) {
        return Err(Error::RebuildGivenUp(table.clone()));
    }
    refresh_generation(publisher, &*lake.config.current()?, table, generation)?;
    adopt_reloads(publisher, table, generation)?;
    if lake.history.end(table, generation, End::Switch)? == End::Abort {
        return Err(Error::RebuildGivenUp(table.clone()));
    }
    settle_switch(publisher, table)
}

/// Until this has been done to its end, every run and every sweep does it again.
pub(crate) fn settle_switch(publisher: Publisher, table: &TableId) -> Result<()> {
    let lake = publisher.lake;
    let live = lake.history.list(table)?.live();
    adopt_reloads(publisher, table, live)?;
    if let Some(tenant) = publisher.served(table)? {
        publisher.apply(&tenant, table, live)?;
        publisher.drop_outdated_views(&tenant, table, &publisher.warehouse.views(&tenant)?)?;
    }
    move_staged_exports(&*lake.store, table, live)?;
    delete_stale_exports(lake, table, live)?;
    lake.history.mark(table, HistoryRecord::Settled(live))
}

fn move_staged_exports(store: &dyn Store, table: &TableId, generation: u32) -> Result<()> {
    let from = keys::staged_exports(table, generation);
    let to = keys::exports(table);
    let staged = Vec::from_iter(latest_by_name(store, &from)?);
    if staged.is_empty() {
        return Ok(());
    }
    let present = latest_by_name(store, &to)?;
    // One that is gone has been moved by another, or retracted.
    parallel::requests(&staged, |(name, new)| {
        let target = format!("{to}{name}");
        match present.get(name) {
            None => found(store.copy_of_size(&new.key, &target, new.size)),
            Some(old) if old.etag.is_some() && old.etag == new.etag => Ok(None),
            Some(_) => found(store.overwrite(&new.key, &target)),
        }
    })?;
    Ok(store.delete(&staged.into_iter().map(|(_, new)| new.key).collect::<Vec<_>>())?)
}

fn latest_by_name(store: &dyn Store, folder: &str) -> Result<HashMap<String, Version>> {
    let latest = store.versions(folder)?.into_iter().filter(|version| version.is_latest);
    Ok(latest.map(|version| (version.key[folder.len()..].to_owned(), version)).collect())
}

/// Deletes the exports that a generation's files do not have, which would double their rows.
fn delete_stale_exports(lake: &Lake, table: &TableId, generation: u32) -> Result<()> {
    let folder = keys::exports(table);
    let mut stale = lake.store.list(&folder)?;
    if stale.is_empty() {
        return Ok(());
    }
    let ledger = lake.ledger(table, generation);
    let entries = ledger.list_all()?;
    let loaded = entries.with_rows().map(|(tag, _)| tag);
    let on_their_way = entries.in_state(FileState::Committed).map(|(tag, _)| tag);
    let tags: Vec<_> = loaded.chain(on_their_way).collect();
    let commits = parallel::requests(&tags, |tag| ledger.read_commit(tag))?;
    let current: HashSet<_> =
        commits.iter().flat_map(|commit| commit.exports_in(&folder)).map(|(_, key)| key).collect();
    stale.retain(|key| !current.contains(key));
    // Another rebuild may have switched meanwhile, and these be its exports.
    if lake.history.list(table)?.live() == generation {
        lake.store.delete(&stale)?;
    }
    Ok(())
}
