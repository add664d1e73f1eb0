//! The statements that make Snowflake's objects: a generation's table and pipe, and the views.

use std::collections::HashSet;

use erpipe_model::{WITHDRAWN_OP, keys};

use super::access::Access;
use crate::sql::{AddedColumns, Dialect, SqlColumn, View, WarehouseTable};

pub(super) const SNOWFLAKE: Dialect = Dialect::Snowflake;
/// The defaults garble timestamps and turn the text `\N` into NULL.
const PARQUET: &str = "TYPE = PARQUET USE_VECTORIZED_SCANNER = TRUE USE_LOGICAL_TYPE = TRUE BINARY_AS_TEXT = FALSE NULL_IF = ()";

/// Where statements go: to an account, or into a script.
pub(super) trait Executor {
    type Error;

    fn execute(&mut self, statement: String) -> Result<(), Self::Error>;

    /// The names, as Snowflake keeps them, that the raw table is sure to have by now.
    fn raw_columns(&mut self, table: &WarehouseTable) -> Result<HashSet<String>, Self::Error>;
}

/// Makes the table and the pipe of a generation, or brings them up to its schema. It only adds.
pub(super) fn create_storage<E: Executor>(
    executor: &mut E,
    table: &WarehouseTable,
    access: &Access,
) -> Result<(), E::Error> {
    for statement in table.create_schemas() {
        executor.execute(statement)?;
    }
    executor.execute(create_file_format(table))?;
    executor.execute(create_stage(table, access))?;
    executor.execute(create_table(table))?;
    // Snowpipe silently drops a column that the table lacks, so these come before their parts are published.
    let present = executor.raw_columns(table)?;
    for column in table.raw_columns() {
        if !present.contains(&SNOWFLAKE.kept(column.name)) {
            executor.execute(format!(
                "ALTER TABLE {} ADD COLUMN IF NOT EXISTS {}",
                table.raw(),
                raw_column(&column)
            ))?;
        }
    }
    executor.execute(create_pipe(table, access))
}

pub(super) fn drop_storage(table: &WarehouseTable) -> [String; 2] {
    [format!("DROP PIPE IF EXISTS {}", pipe(table)), format!("DROP TABLE IF EXISTS {}", table.raw())]
}

pub(super) fn pipe(table: &WarehouseTable) -> String {
    table.in_source_schema(&format!("{}_PIPE_G{}", table.id.table, table.generation))
}

fn file_format(table: &WarehouseTable) -> String {
    table.in_source_schema("ERPIPE_PARQUET")
}

fn stage(table: &WarehouseTable) -> String {
    table.in_source_schema("ERPIPE_READY")
}

/// The generation's folder in the stage. Paths match as plain prefixes, so it ends in `/`.
pub(super) fn location(table: &WarehouseTable) -> String {
    let location = format!("@{}/{}", stage(table), keys::ready_below_source(table.id, table.generation));
    let is_plain = location.chars().all(|c| c.is_ascii_alphanumeric() || "@\"./_".contains(c));
    if is_plain { location } else { SNOWFLAKE.text(&location) }
}

pub(super) fn create_file_format(table: &WarehouseTable) -> String {
    format!("CREATE FILE FORMAT IF NOT EXISTS {} {PARQUET}", file_format(table))
}

pub(super) fn create_stage(table: &WarehouseTable, access: &Access) -> String {
    let url = SNOWFLAKE.text(&format!("{}{}", access.lake_url, keys::ready_of_source(table.id)));
    let integration = SNOWFLAKE.name(access.integration);
    format!("CREATE STAGE IF NOT EXISTS {} URL = {url} STORAGE_INTEGRATION = {integration}", stage(table))
}

pub(super) fn create_table(table: &WarehouseTable) -> String {
    let columns: Vec<_> = table.raw_columns().iter().map(raw_column).collect();
    format!("CREATE TABLE IF NOT EXISTS {} (\n  {}\n)", table.raw(), columns.join(",\n  "))
}

pub(super) fn create_pipe(table: &WarehouseTable, access: &Access) -> String {
    let topic = SNOWFLAKE.text(access.sns_topic);
    let copy = copy(table, &[], OnError::SkipFile);
    format!("CREATE PIPE IF NOT EXISTS {} AUTO_INGEST = TRUE AWS_SNS_TOPIC = {topic} AS\n{copy}", pipe(table))
}

/// What a load does about a part that it cannot read. Neither loads some of its rows.
#[derive(Clone, Copy)]
pub(super) enum OnError {
    SkipFile,
    Abort,
}

/// `files` are paths below the generation's folder. Without any, it loads them all.
pub(super) fn copy(table: &WarehouseTable, files: &[&str], on_error: OnError) -> String {
    let mut sql = format!("COPY INTO {} FROM {}", table.raw(), location(table));
    if !files.is_empty() {
        let names: Vec<_> = files.iter().map(|file| SNOWFLAKE.text(file)).collect();
        sql += &format!(" FILES = ({})", names.join(", "));
    }
    let format = SNOWFLAKE.text(&file_format(table));
    let on_error = match on_error {
        OnError::SkipFile => "SKIP_FILE",
        OnError::Abort => "ABORT_STATEMENT",
    };
    sql += &format!(
        "\n  FILE_FORMAT = (FORMAT_NAME = {format}) MATCH_BY_COLUMN_NAME = CASE_INSENSITIVE ON_ERROR = {on_error}"
    );
    if !files.is_empty() {
        // Snowflake forgets a load after 64 days, and then passes over the file.
        sql += " LOAD_UNCERTAIN_FILES = TRUE";
    }
    sql
}

/// Takes a file's rows out of the raw table. One row that names it stays, for the views to leave out what a pipe still loads.
pub(super) fn withdraw(table: &WarehouseTable, id: &str) -> [String; 2] {
    let AddedColumns { op, file_id, .. } = SNOWFLAKE.added_columns();
    let raw = table.raw();
    let withdrawn = SNOWFLAKE.text(WITHDRAWN_OP);
    let id = SNOWFLAKE.text(id);
    [format!("INSERT INTO {raw} ({op}, {file_id}) VALUES ({withdrawn}, {id})"), delete_rows(table, &id)]
}

/// `ids` are literals, with commas between them.
pub(super) fn delete_rows(table: &WarehouseTable, ids: &str) -> String {
    let AddedColumns { op, file_id, .. } = SNOWFLAKE.added_columns();
    format!(
        "DELETE FROM {} WHERE {file_id} IN ({ids}) AND {op} <> {}",
        table.raw(),
        SNOWFLAKE.text(WITHDRAWN_OP)
    )
}

/// Makes a view or, where it may lag, a dynamic table that `warehouse` refreshes.
pub(super) fn create_view(view: &View, warehouse: &str) -> String {
    let View { name, query, .. } = view;
    let mut columns = Vec::new();
    for column in &view.columns {
        let mut definition = format!("  {}", SNOWFLAKE.name(column.name));
        if view.lag.is_some() {
            definition += &format!(" {}", SNOWFLAKE.shown_type(column.data_type));
        }
        columns.push(definition + &comment_on(column));
    }
    let columns = columns.join(",\n");
    let description = view.comment.as_ref().map(|text| format!("{text} ")).unwrap_or_default();
    let comment = format!(" COMMENT = {}", SNOWFLAKE.text(&format!("{description}{}", view.stamp)));
    let Some(lag) = view.lag else {
        return format!("CREATE OR REPLACE VIEW {name} (\n{columns}\n) COPY GRANTS{comment} AS\n{query}");
    };
    let warehouse = SNOWFLAKE.name(warehouse);
    format!(
        "CREATE OR REPLACE DYNAMIC TABLE {name} (\n{columns}\n) \
         TARGET_LAG = '{lag} seconds' WAREHOUSE = {warehouse}{comment} COPY GRANTS AS\n{query}"
    )
}

/// Drops the view that has a dynamic table's name, or the dynamic table that has a view's.
pub(super) fn drop_other_kind(view: &View) -> String {
    let other = if view.lag.is_some() { "VIEW" } else { "DYNAMIC TABLE" };
    format!("DROP {other} IF EXISTS {}", view.name)
}

fn raw_column(column: &SqlColumn) -> String {
    format!("{} {}{}", SNOWFLAKE.name(column.name), SNOWFLAKE.raw_type(column.data_type), comment_on(column))
}

fn comment_on(column: &SqlColumn) -> String {
    column.comment.as_ref().map(|text| format!(" COMMENT {}", SNOWFLAKE.text(text))).unwrap_or_default()
}
