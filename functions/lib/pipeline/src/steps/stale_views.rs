//! Sets the views in a warehouse against those that a table's live schema calls for.

use erpipe_model::TableId;
use erpipe_model::views::{CHANGES, HISTORY, Stamp, ViewName};

use crate::error::Result;
use crate::history::{History, SchemaVersion};
use crate::warehouse::FoundView;

/// A copy that a user has made of a view has its comment, and another name.
fn own_stamp<'v>(view: &'v FoundView, table: &TableId) -> Option<&'v Stamp> {
    view.stamp.as_ref().filter(|stamp| stamp.table == *table && stamp.view.is_same(&view.name))
}

/// The names of the views that are missing, or were made from another schema than the live one.
pub(crate) fn stale_views(table: &TableId, live: &SchemaVersion, found: &[FoundView]) -> Vec<ViewName> {
    let is_current = |view: &FoundView| {
        own_stamp(view, table)
            .is_some_and(|stamp| (stamp.generation, stamp.version) == (live.generation, live.number))
    };
    let mut names = live.view_names(table);
    names.retain(|name| !found.iter().any(|view| view.name.is_same(name) && is_current(view)));
    names
}

/// The views that erpipe made for a table under names that it no longer has. They would keep their old casts.
pub(crate) fn outdated_views<'v>(
    history: &History,
    table: &TableId,
    live: &SchemaVersion,
    found: &'v [FoundView],
) -> Result<Vec<&'v FoundView>> {
    let wanted = live.view_names(table);
    let mut outdated = Vec::new();
    let mut unstamped = Vec::new();
    for view in found.iter().filter(|view| !wanted.iter().any(|name| name.is_same(&view.name))) {
        match own_stamp(view, table) {
            // A later stamp is that of a publisher who knows more.
            Some(stamp) if (stamp.generation, stamp.version) < (live.generation, live.number) => {
                outdated.push(view)
            }
            None if view.stamp.is_none() && view.reads.as_ref() == Some(table) => unstamped.push(view),
            _ => {}
        }
    }
    if !unstamped.is_empty() {
        let former = former_names(history, table)?;
        outdated
            .extend(unstamped.into_iter().filter(|view| former.iter().any(|name| name.is_same(&view.name))));
    }
    Ok(outdated)
}

/// Every name that the table's views have had. Those of format 1 have no stamp to be known by.
fn former_names(history: &History, table: &TableId) -> Result<Vec<ViewName>> {
    let generations = history.last_seen(table)?;
    let mut names = Vec::new();
    for generation in 1..=generations.live() {
        for version in 1..=generations.version(generation) {
            let schema = history.read(table, generation, version)?;
            let name = ViewName::of(&table.source, &table.table, schema.target.as_ref());
            if !schema.columns.is_empty() && !names.contains(&name) {
                names.extend([name.with(CHANGES), name.with(HISTORY), name]);
            }
        }
    }
    Ok(names)
}
