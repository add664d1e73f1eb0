//! `erpipe rebuild`.

use std::sync::Arc;
use std::time::Duration;

use erpipe_model::text::printable;
use erpipe_model::{Column, TableId};
use erpipe_pipeline::operate::{self, Converters, RebuildOptions, Rebuilt};
use erpipe_pipeline::steps::Publisher;
use erpipe_pipeline::{Lake, Pipeline};
use erpipe_store::Folder;

use crate::arguments::{RebuildArgs, ScopeArgs};
use crate::error::{Error, ExitStatus, Result};
use crate::locations;
use crate::output::{print, say};
use crate::progress::Progress;
use crate::summary::summarise;

pub fn rebuild(arguments: &RebuildArgs) -> Result<ExitStatus> {
    let lake = arguments.run.locations.open_lake()?;
    let tables = tables_of_one_tenant(&lake, &arguments.run.scope)?;
    if arguments.drop_old {
        for table in &tables {
            drop_old(&lake, table, arguments.dry_run)?;
        }
        return Ok(ExitStatus::Success);
    }
    if arguments.abort {
        for table in &tables {
            abort(&lake, table, arguments.allow_missing)?;
        }
        return Ok(ExitStatus::Success);
    }
    let pipeline = arguments.run.pipeline(lake)?;
    let options = RebuildOptions {
        renames: arguments.rename,
        allows_missing: arguments.allow_missing,
        patience: Duration::from_secs(arguments.wait),
        converters: converters(&pipeline, arguments)?,
    };
    let mut status = ExitStatus::Success;
    for table in &tables {
        let rebuilt = if arguments.dry_run {
            let scratch = tempfile::tempdir()?;
            operate::rehearse(&pipeline, table, options, Arc::new(Folder::new(&scratch)), &Progress::new())?
        } else {
            operate::rebuild(&pipeline, table, options, &Progress::new())?
        };
        status = status.max(report(table, &rebuilt, arguments.dry_run)?);
    }
    Ok(status)
}

/// Terraform lists the queues in the settings of a lake that has functions. Those know no other settings.
fn converters(pipeline: &Pipeline, arguments: &RebuildArgs) -> Result<Converters> {
    let is_deployed = !pipeline.lake.config.current()?.shared()?.settings.dead_letter_queues.is_empty();
    let is_in_buckets =
        [&pipeline.landing, &pipeline.lake.store].iter().all(|store| store.url("").starts_with("s3://"));
    let has_own_settings = arguments.run.locations.config.is_some();
    Ok(if is_deployed && is_in_buckets && !has_own_settings && !arguments.local {
        Converters::Functions
    } else {
        Converters::Local
    })
}

fn tables_of_one_tenant(lake: &Lake, scope: &ScopeArgs) -> Result<Vec<TableId>> {
    if scope.is_everything() {
        return Err(Error::usage("name what to rebuild with --table or --tenant"));
    }
    let tables = scope.tables(lake)?;
    if let Some(first) = tables.first()
        && tables.iter().any(|table| table.tenant != first.tenant)
    {
        return Err(Error::usage(format!(
            "several tenants have that table; choose one with --tenant, or as in --table {first}"
        )));
    }
    Ok(tables)
}

fn report(table: &TableId, rebuilt: &Rebuilt, is_dry_run: bool) -> Result<ExitStatus> {
    let status = summarise(&rebuilt.run, "No file was loaded.")?;
    let described = |column: &Column| format!("{} {}", column.name, column.data_type);
    for old in &rebuilt.before.columns {
        let was = described(old);
        let now = rebuilt.after.column(&old.source).map_or("gone".to_owned(), described);
        if was != now {
            print(printable(&format!("{was} -> {now}")))?;
        }
    }
    rebuilt.obstacles.iter().for_each(say);
    let switches = rebuilt.obstacles.is_empty();
    let generation = rebuilt.generation;
    print(match (is_dry_run, switches) {
        (true, true) => format!("The views of {table} would switch to g{generation}. Nothing has changed."),
        (true, false) => format!("The views of {table} would not switch. Nothing has changed."),
        (false, true) => format!("The views of {table} now show g{generation}."),
        (false, false) if generation == rebuilt.previous => format!("The rebuild of {table} has not begun."),
        (false, false) => format!(
            "The views of {table} stay on g{}, which goes on taking files. Run this again to go on with g{generation}, or give it up with --abort.",
            rebuilt.previous
        ),
    })?;
    Ok(status.max(ExitStatus::failure_if(!switches)))
}

fn abort(lake: &Lake, table: &TableId, allows_missing: bool) -> Result<()> {
    let snowflake = locations::snowflake(lake);
    let was_under_way = lake.history.list(table)?.building().is_some();
    let dropped = operate::abort(Publisher::new(lake, &snowflake), table, allows_missing)?;
    if dropped.is_empty() && !was_under_way {
        return print(format!("{table} is not being rebuilt."));
    }
    print(format!("The rebuild of {table} is given up, and what it wrote is deleted."))
}

fn drop_old(lake: &Lake, table: &TableId, is_dry_run: bool) -> Result<()> {
    let snowflake = locations::snowflake(lake);
    let dropped = operate::drop_old_generations(Publisher::new(lake, &snowflake), table, is_dry_run)?;
    if dropped.is_empty() {
        return print(format!("{table} has no old generation."));
    }
    let names: Vec<_> = dropped.iter().map(|generation| format!("g{generation}")).collect();
    let verb = if is_dry_run { "Would drop" } else { "Dropped" };
    print(format!("{verb} {} of {table}.", names.join(", ")))
}
