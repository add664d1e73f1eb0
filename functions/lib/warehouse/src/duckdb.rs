//! DuckDB's objects: a database in memory for each tenant, with views over the parts in `ready/`.

use erpipe_model::Ranking;
use erpipe_model::keys::HistoryRecord;
use erpipe_model::landing::file_name;
use erpipe_model::settings::Tenant;

use crate::sql::{Dialect, View, WarehouseTable, views};

const DUCKDB: Dialect = Dialect::DuckDb;

/// The tenant's name, unless DuckDB has such a database already or could not tell it from a schema in it.
pub(crate) fn database(tenant: &Tenant) -> String {
    let mut taken = vec!["main", "system", "temp"];
    taken.extend(tenant.sources().map(|(source, _)| source));
    taken.extend(tenant.tables().filter_map(|(_, _, settings)| settings.target.as_ref()?.schema.as_deref()));
    if taken.iter().any(|name| name.to_lowercase() == tenant.name) {
        format!("{}_", tenant.name)
    } else {
        tenant.name.clone()
    }
}

/// All of a table's statements. `folder` is that of its parts, if it has any, and `history` that of its schemas.
pub(crate) fn statements(
    table: &WarehouseTable,
    ranking: &Ranking,
    folder: Option<&str>,
    history: &str,
) -> Vec<String> {
    let mut statements = vec![format!("ATTACH IF NOT EXISTS ':memory:' AS {}", DUCKDB.name(table.database))];
    statements.extend(table.create_schemas());
    statements.push(create_raw_view(table, folder, history));
    for view in views(table, ranking) {
        statements.extend(create_view(&view));
    }
    statements
}

fn create_raw_view(table: &WarehouseTable, folder: Option<&str>, history: &str) -> String {
    // No rows, but every column at its type, whichever of them the parts have.
    let mut nulls = Vec::new();
    for column in table.raw_columns() {
        nulls.push(format!(
            "CAST(NULL AS {}) AS {}",
            DUCKDB.raw_type(column.data_type),
            DUCKDB.name(column.name)
        ));
    }
    let mut sql =
        format!("CREATE OR REPLACE VIEW {} AS\nSELECT {} WHERE FALSE", table.raw(), nulls.join(", "));
    if let Some(folder) = folder {
        // DuckDB's defaults would round and retype values.
        let glob = DUCKDB.text(&format!("{}**/*.parquet", escape_glob(folder)));
        sql += &format!(
            "\nUNION ALL BY NAME\nSELECT * FROM read_parquet({glob}, union_by_name = true, hive_partitioning = false)\nWHERE {}",
            is_current(table, history)
        );
    }
    sql
}

/// Fails the query once the table has a later schema or generation, under which these views could round or double rows.
fn is_current(table: &WarehouseTable, history: &str) -> String {
    let name = |record: HistoryRecord| DUCKDB.text(file_name(&record.key(table.id)));
    let next_version =
        name(HistoryRecord::Schema { generation: table.generation, version: table.version + 1 });
    let own_switch = name(HistoryRecord::Live { generation: table.generation });
    let records = DUCKDB.text(&format!("{}g*", escape_glob(history)));
    let message =
        DUCKDB.text(&format!("the views of {} are out of date; print them again with erpipe sql", table.id));
    format!(
        "(SELECT CASE WHEN count(*) > 0 THEN error({message}) ELSE TRUE END\n  \
         FROM (SELECT parse_filename(file) AS name FROM glob({records}))\n  \
         WHERE name = {next_version} OR (name LIKE '%-live' AND name > {own_switch}))"
    )
}

fn escape_glob(path: &str) -> String {
    path.chars().map(|c| if "*?[".contains(c) { format!("[{c}]") } else { c.to_string() }).collect()
}

fn create_view(view: &View) -> Vec<String> {
    let View { name, query, .. } = view;
    let mut statements = vec![format!("CREATE OR REPLACE VIEW {name} AS\n{query}")];
    if let Some(comment) = &view.comment {
        statements.push(format!("COMMENT ON VIEW {name} IS {}", DUCKDB.text(comment)));
    }
    for column in &view.columns {
        if let Some(comment) = &column.comment {
            statements.push(format!(
                "COMMENT ON COLUMN {name}.{} IS {}",
                DUCKDB.name(column.name),
                DUCKDB.text(comment)
            ));
        }
    }
    statements
}
