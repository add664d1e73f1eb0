//! Asks Snowflake what it has loaded, and has it load what it lacks.

use std::collections::HashMap;

use erpipe_model::landing::file_name;
use erpipe_model::text::printable;
use jiff::Timestamp;

use super::client::Client;
use super::ddl::{self, OnError, SNOWFLAKE};
use super::error::Result;
use super::result_set::ResultSet;
use crate::sql::{AddedColumns, WarehouseTable};

/// The most that one COPY may name.
const FILES_PER_COPY: usize = 1000;

/// The distinct rows of each file that landed from one time to another, by file id.
pub(super) fn count_rows(
    client: &Client,
    table: &WarehouseTable,
    first: Timestamp,
    last: Timestamp,
) -> Result<HashMap<String, u64>> {
    let AddedColumns { file_id, row, landed_at, .. } = SNOWFLAKE.added_columns();
    let raw = table.raw();
    let counted = client.run(&format!(
        "SELECT {file_id} AS ID, COUNT(DISTINCT {row}) AS LOADED FROM {raw} \
         WHERE {landed_at} BETWEEN CAST('{first}' AS TIMESTAMP_LTZ) AND CAST('{last}' AS TIMESTAMP_LTZ) \
         GROUP BY {file_id}"
    ))?;
    let ids = counted.texts("ID")?.into_iter().map(str::to_owned);
    Ok(ids.zip(counted.counts("LOADED")?).collect())
}

/// Snowpipe's errors of the last 14 days, which is all that it keeps, by the part's file name.
pub(super) fn pipe_errors(client: &Client, table: &WarehouseTable) -> Result<HashMap<String, String>> {
    let database = SNOWFLAKE.name(table.database);
    let raw = SNOWFLAKE.text(&table.raw());
    let history = client.run(&format!(
        "SELECT FILE_NAME, STATUS, FIRST_ERROR_MESSAGE FROM TABLE({database}.INFORMATION_SCHEMA.COPY_HISTORY(\
         TABLE_NAME => {raw}, START_TIME => DATEADD(HOUR, -335, CURRENT_TIMESTAMP()))) \
         WHERE FIRST_ERROR_MESSAGE IS NOT NULL"
    ))?;
    errors_by_file_name(&history, "FILE_NAME", "FIRST_ERROR_MESSAGE")
}

/// Loads parts, given by their paths below the generation's folder. Returns the errors, by file name.
pub(super) fn copy(
    client: &Client,
    table: &WarehouseTable,
    files: &[&str],
) -> Result<HashMap<String, String>> {
    let mut errors = HashMap::new();
    for some in files.chunks(FILES_PER_COPY) {
        let copied = client.run(&ddl::copy(table, some, OnError::SkipFile))?;
        // A COPY that finds nothing to load answers with a status alone.
        if copied.has_column("file") {
            errors.extend(errors_by_file_name(&copied, "file", "first_error")?);
        }
    }
    Ok(errors)
}

fn errors_by_file_name(
    result: &ResultSet,
    path_column: &str,
    error_column: &str,
) -> Result<HashMap<String, String>> {
    let mut errors = HashMap::new();
    for (path, error) in result.texts(path_column)?.into_iter().zip(result.nullable(error_column)?) {
        if let Some(error) = error {
            errors.insert(file_name(path).to_owned(), printable(error).into_owned());
        }
    }
    Ok(errors)
}
