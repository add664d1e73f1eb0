//! The sweep's checks of whole tables, which can go wrong without any file.

use erpipe_model::{Scope, TableId};
use erpipe_store::parallel;

use super::checkpoint::Checkpoint;
use super::{Sweep, SweepOptions};
use crate::error::{Error, Result};
use crate::lake::{Lake, Pipeline};
use crate::operate::interrupted::finish_interrupted;
use crate::operate::views::ViewCheck;
use crate::silence::noted_landing;
use crate::steps::Publisher;

/// Lists each table's history anew, and finishes the commands that were cut short. Returns the tables where that worked.
pub(super) fn finish_commands(pipeline: &Pipeline, tables: Vec<TableId>, sweep: &mut Sweep) -> Vec<TableId> {
    let listings = parallel::each_request(&tables, |table| pipeline.lake.history.list(table));
    let mut sound = Vec::new();
    for (table, listing) in tables.into_iter().zip(listings) {
        match listing.and_then(|_| finish_interrupted(Publisher::of(pipeline), &table)) {
            Ok(()) => sound.push(table),
            Err(error) => sweep.report(Some(&table), format!("{table}: {error}")),
        }
    }
    sound
}

/// It needs no running warehouse.
pub(super) fn check_views(
    pipeline: &Pipeline,
    tables: &[TableId],
    options: SweepOptions,
    sweep: &mut Sweep,
) -> Result<()> {
    let mut views = ViewCheck::new(Publisher::of(pipeline), true);
    for table in tables {
        if options.budget.is_some_and(|budget| budget.is_nearly_spent()) {
            return Err(Error::OutOfTime);
        }
        match views.check(table) {
            Ok(mended) => sweep.mended_views.extend(mended),
            Err(error) => sweep.report(Some(table), format!("{table}: {error}")),
        }
    }
    Ok(())
}

/// Those in which neither the walks nor `convert` have met a file within their `max_silence`.
pub(super) fn silent(lake: &Lake, scope: &Scope, checkpoint: &Checkpoint) -> Result<Vec<TableId>> {
    let config = lake.config.current()?;
    let mut landings = checkpoint.tips.last_landings();
    let suspects = landings.silent_tables(&config, scope)?;
    for (table, noted) in
        suspects.iter().zip(parallel::requests(&suspects, |table| noted_landing(&*lake.store, table))?)
    {
        if let Some(landed_at) = noted {
            landings.add(table, landed_at);
        }
    }
    landings.silent_tables(&config, scope)
}
