//! Says that a source has sent a whole table again, so that the rows which it left out are gone.

use std::collections::{BTreeMap, HashSet};

use erpipe_model::keys::FileTag;
use erpipe_model::text::{counted, shell_word};
use erpipe_model::{Scope, TableId};
use erpipe_store::{Version, parallel};

use super::inventory::{Inventory, list_landing};
use super::run::{Observer, Run, Selection, run_inventory};
use crate::error::{Error, Result};
use crate::lake::{Lake, Pipeline};
use crate::landing::{stated_landing, tag_of};
use crate::ledger::{Completion, Entries, Entry};
use crate::steps::Publisher;

/// What a table's current rows come from after a reload.
pub struct Reloaded {
    /// The files that have landed since.
    pub files: usize,
    /// All of their rows.
    pub rows: u64,
    /// The times of earlier calls that this one corrects.
    pub corrected: Vec<i64>,
}

/// The files that have landed since a time with the bytes that their keys had before it. They were skipped
/// as repeats, and are part of the full load all the same.
pub fn unchanged_since(lake: &Lake, table: &TableId, since: i64) -> Result<Vec<FileTag>> {
    let entries = lake.ledger(table, lake.history.list(table)?.live()).list_all()?;
    let mut last_by_original = BTreeMap::new();
    for (tag, entry) in
        entries.iter().filter(|(_, entry)| entry.load().is_none() && entry.withdrawal.is_none())
    {
        let has_landed_since = entry.completion.as_ref().is_some_and(|repeat| repeat.landed_at >= since);
        if has_landed_since
            && let Some((original, first)) = entries.of_key(&tag.key).original_by(entry.arrived)
            && has_rows_from_before(first, since)
        {
            let last = last_by_original.entry(original).or_insert((entry.arrived, tag));
            *last = (entry.arrived, tag).max(*last);
        }
    }
    Ok(last_by_original.into_values().map(|(_, tag)| *tag).collect())
}

fn has_rows_from_before(entry: &Entry, since: i64) -> bool {
    entry.standing_load().is_some_and(|load| load.landed_at < since && load.rows() > 0)
}

/// Refuses a reload for an unchanged file that a rebuild has loaded in the place of its earlier version.
/// Only landing still knows that it came again.
pub fn check_full_load(pipeline: &Pipeline, table: &TableId, since: i64) -> Result<()> {
    let inventory = Inventory::take(&*pipeline.landing, &pipeline.lake, &Scope::of_table(table))?;
    let Some(own) = inventory.tables.get(table) else { return Ok(()) };
    for file in own.files.iter().filter(|file| stated_landing(&file.landed) >= since) {
        let version = &file.landed.version;
        if own.entries.get(&tag_of(version)).is_some_and(|entry| has_rows_from_before(entry, since)) {
            return Err(Error::Refused(format!(
                "{} came again unchanged, and a rebuild has given it its old time; send it once more, and let it load first",
                version.key
            )));
        }
    }
    Ok(())
}

/// Loads such files.
pub fn load_unchanged(
    pipeline: &Pipeline,
    table: &TableId,
    tags: &[FileTag],
    observer: &dyn Observer,
) -> Result<Run> {
    let lake = &pipeline.lake;
    let scope = Scope::of_table(table);
    let landed = list_landing(&*pipeline.landing, &scope)?;
    let tags: HashSet<_> = tags.iter().collect();
    let is_wanted = |version: &Version| tags.contains(&tag_of(version));
    let wanted: Vec<_> = landed.iter().filter(|version| is_wanted(version)).collect();
    if wanted.len() < tags.len() {
        let gone = counted(tags.len() - wanted.len(), "file");
        return Err(Error::Refused(format!(
            "{gone} of the full load had not changed, and landing no longer has them; have it sent again"
        )));
    }
    for generation in lake.history.list(table)?.open() {
        let ledger = lake.ledger(table, generation);
        parallel::requests(&wanted, |version| {
            ledger.mark_accepted(&tag_of(version), &version.key, "part of a reload")
        })?;
    }
    let inventory = Inventory::of(landed.clone(), lake, &scope, None, is_wanted)?;
    run_inventory(pipeline, inventory, &scope, Selection::Due, observer)
}

/// From now on, the current rows come only from the files that landed at `since` or later.
/// `corrects` says that the last call was a mistake, whatever its time.
pub fn reload(publisher: Publisher, table: &TableId, since: i64, corrects: bool) -> Result<Reloaded> {
    let lake = publisher.lake;
    let before = lake.history.list(table)?;
    let entries = lake.ledger(table, before.live()).list_all()?;
    let loads: Vec<_> =
        entries.with_rows().map(|(_, load)| load).filter(|load| load.landed_at >= since).collect();
    if loads.is_empty() {
        return Err(Error::Refused(format!(
            "no file that landed since then has loaded, so {table} would be empty; erpipe status shows its last landing"
        )));
    }
    let settings = lake.config.current()?.table(table)?;
    let live = lake.history.live_schema(table, settings.as_deref())?;
    if !live.ranking().has_current_rows {
        return Err(Error::Refused(format!(
            "{table} has no key, and so no current rows; set key for it first"
        )));
    }
    if live.ranking().key.is_empty()
        && let Some(tag) = loaded_again_by_reload(&entries, since, &before.reloads())
    {
        let key = lake.ledger(table, before.live()).read_commit(tag)?.key;
        return Err(Error::Refused(format!(
            "the rows of {key} would be there twice, since it has loaded again for a later reload\n  first: erpipe retract {} --version {} --reason TEXT",
            shell_word(&key),
            tag.version_name()
        )));
    }

    lake.history.add_reload(table, since, corrects)?;
    let after = lake.history.list(table)?;
    adopt_reloads(publisher, table, after.live())?;
    let mut corrected = before.reloads();
    corrected.retain(|time| !after.reloads().contains(time));
    Ok(Reloaded { files: loads.len(), rows: loads.iter().map(|load| load.rows()).sum(), corrected })
}

/// A file that has landed since a time, and whose bytes have loaded once more after one of the reloads.
fn loaded_again_by_reload<'e>(entries: &'e Entries, since: i64, reloads: &[i64]) -> Option<&'e FileTag> {
    let is_of_changes = |load: &Completion| load.loaded_as.is_none_or(|loaded_as| !loaded_as.is_snapshot);
    let mut loads = entries.with_rows().filter(|(_, load)| load.landed_at >= since && is_of_changes(load));
    let first = loads.find(|(tag, first)| {
        let mut same = entries.of_key(&tag.key).iter().filter_map(|(_, entry)| entry.standing_load());
        same.any(|again| {
            again.digest == first.digest
                && reloads.iter().any(|reload| (first.landed_at + 1..=again.landed_at).contains(reload))
        })
    });
    first.map(|(tag, _)| tag)
}

/// Carries the reloads that a table's history has into one generation's schema and views.
pub(super) fn adopt_reloads(publisher: Publisher, table: &TableId, generation: u32) -> Result<()> {
    let history = &publisher.lake.history;
    // Another call may correct the time meanwhile, and its correction must not be undone.
    loop {
        let reloads = history.last_seen(table)?.reloads();
        if reloads.is_empty() || history.last_seen_schema(table, generation)?.schema.reloads == reloads {
            return Ok(());
        }
        let version = history.amend(table, generation, |schema| schema.reloads.clone_from(&reloads))?;
        publisher.prepare(table, generation, version)?;
    }
}
