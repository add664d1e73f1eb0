//! Carries changed settings into a table's schema and views, without waiting for a file.

use erpipe_engine::plan;
use erpipe_model::TableId;

use crate::config::Config;
use crate::error::{Error, Result};
use crate::steps::{Publisher, view_name_clash};

/// Takes over a new key, order, target or description. Returns what users should know about the table.
pub fn refresh(publisher: Publisher, config: &Config, table: &TableId) -> Result<Vec<String>> {
    let live = publisher.lake.history.last_seen(table)?.live();
    refresh_generation(publisher, config, table, live)
}

pub(super) fn refresh_generation(
    publisher: Publisher,
    config: &Config,
    table: &TableId,
    generation: u32,
) -> Result<Vec<String>> {
    let history = &publisher.lake.history;
    let Some(spec) = config.table_spec(table, &publisher.lake.store)? else { return Ok(Vec::new()) };
    loop {
        let base = history.last_seen_schema(table, generation)?;
        if base.schema.columns.is_empty() || base.schema.kind != spec.settings.kind {
            return Ok(Vec::new());
        }
        let mut schema = (*base.schema).clone();
        plan::refresh(&mut schema, &spec);
        if let Some(fault) = view_name_clash(history, config, table, &base.schema, &schema)? {
            return Err(Error::ViewNameTaken { table: table.clone(), fault: Box::new(fault) });
        }
        // Where a file has advanced the schema meanwhile, this starts again from there.
        if let Some(version) = history.advance(table, &base, &schema)? {
            publisher.prepare(table, base.generation, version)?;
            return Ok(plan::advice(&schema, &spec.settings));
        }
    }
}
