//! The script that `erpipe sql` prints.

use std::collections::HashSet;
use std::sync::Arc;

use erpipe_model::settings::Tenant;
use erpipe_model::{TableId, keys};
use erpipe_pipeline::{Lake, Result};

use crate::sql::{Dialect, WarehouseTable};
use crate::{duckdb, snowflake};

/// The SQL for some tables, each under its tenant's settings. What they share stands once.
pub fn script(lake: &Lake, tables: &[(TableId, Arc<Tenant>)], dialect: Dialect) -> Result<String> {
    let mut script = String::new();
    let mut written = HashSet::new();
    for (id, tenant) in tables {
        let statements = statements(lake, id, tenant, dialect)?;
        if !statements.is_empty() {
            script += &format!("-- {id}\n");
        }
        for statement in statements {
            if written.insert(statement.clone()) {
                script += &format!("{statement};\n\n");
            }
        }
    }
    if snowflake::PLACEHOLDERS.iter().any(|placeholder| script.contains(placeholder)) {
        script.insert_str(0, "-- Replace each placeholder in <ANGLE_BRACKETS> before you run this.\n\n");
    }
    Ok(script)
}

fn statements(lake: &Lake, id: &TableId, tenant: &Tenant, dialect: Dialect) -> Result<Vec<String>> {
    let live = lake.history.live_schema(id, tenant.table(&id.source, &id.table).map(Arc::as_ref))?;
    if live.schema.columns.is_empty() {
        return Ok(Vec::new());
    }
    let table = |database| WarehouseTable {
        dialect,
        database,
        id,
        generation: live.generation,
        version: live.number,
        schema: &live.schema,
    };
    match dialect {
        Dialect::Snowflake => {
            let database = tenant.database();
            let first = lake.history.read(id, live.generation, 1)?;
            Ok(snowflake::script_statements(
                &table(&database),
                &live.ranking(),
                &first,
                &lake.withdrawn_file_ids(id, live.generation)?,
                tenant,
                &lake.store.url(""),
            ))
        }
        Dialect::DuckDb => {
            let database = duckdb::database(tenant);
            let folder = keys::ready(id, live.generation);
            let has_parts = !lake.store.list(&folder)?.is_empty();
            let url = if has_parts { Some(lake.store.url(&folder)) } else { None };
            Ok(duckdb::statements(
                &table(&database),
                &live.ranking(),
                url.as_deref(),
                &lake.store.url(&keys::history(id)),
            ))
        }
    }
}
