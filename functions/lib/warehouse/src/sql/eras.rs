//! Divides a table's rows into eras. Each snapshot that is fully loaded opens one, and so does each reload.
//!
//! A snapshot's rows name their own file and its row count. For a folder, its manifest does.

use erpipe_model::Schema;

use super::dialect::AddedColumns;
use super::query::Query;

/// The quoted names of the columns that each row gains.
pub(super) struct EraColumns {
    /// The number of the row's era.
    pub era: String,
    /// 1 for a change that landed after the era's snapshot, and 0 for a row of the snapshot itself or of a reload.
    pub follows: String,
    /// When the row's file landed, or for a folder its `_SUCCESS`.
    pub opened: String,
    /// When the next snapshot landed. NULL in the last era.
    pub closed: String,
}

/// What stands for a reload among the files. No file has an empty name, so it sorts first in its second.
const RELOAD: &str = "''";

/// Gives each row its era. `None` for a table that has only one.
pub(super) fn add_eras(query: &mut Query, schema: &Schema) -> Option<EraColumns> {
    let dialect = query.dialect;
    let columns = EraColumns {
        era: dialect.working_name("era"),
        follows: dialect.working_name("follows"),
        opened: dialect.working_name("opened"),
        closed: dialect.working_name("closed"),
    };
    let reloads: Vec<_> = schema.reloads.iter().map(|&since| dialect.instant(since)).collect();
    if schema.has_snapshots {
        join_snapshots(query, &columns, &reloads);
    } else if !reloads.is_empty() {
        divide_at_reloads(query, &columns, &reloads);
    } else {
        return None;
    }
    Some(columns)
}

fn divide_at_reloads(query: &mut Query, columns: &EraColumns, reloads: &[String]) {
    let EraColumns { era, follows, opened, closed } = columns;
    let landed_at = query.dialect.added_columns().landed_at;
    let mut eras = String::new();
    let mut ends = String::new();
    for (number, since) in reloads.iter().enumerate() {
        eras += &format!(" WHEN {landed_at} < {since} THEN {number}");
        ends += &format!(" WHEN {landed_at} < {since} THEN {since}");
    }
    let last_era = reloads.len();
    query.then("dated", |last| {
        format!(
            "SELECT *, CASE{eras} ELSE {last_era} END AS {era}, 0 AS {follows}, {landed_at} AS {opened},\n    \
             CASE{ends} END AS {closed}\n  \
             FROM {last}"
        )
    });
}

/// Rows of a snapshot that is not whole yet drop out.
fn join_snapshots(query: &mut Query, columns: &EraColumns, reloads: &[String]) {
    let dialect = query.dialect;
    let raw = &query.source.clone();
    let EraColumns { era, follows, opened, closed } = columns;
    let AddedColumns { file, file_id, landed_at, snapshot_file, snapshot_rows, .. } = dialect.added_columns();
    let id = dialect.working_name("id");
    let owner = dialect.working_name("owner");
    let ended = dialect.working_name("ended");

    let listed = query.define(
        "listed",
        &format!(
            "SELECT DISTINCT {file_id}, {file}, {landed_at}, {snapshot_file}, {snapshot_rows}\n  \
             FROM {raw} WHERE {snapshot_rows} IS NOT NULL"
        ),
    );
    let snapshots = define_whole_snapshots(query, raw, &listed);
    // A file that has loaded as a change is none once a `_SUCCESS` has made its folder a snapshot.
    let mut files = format!(
        "SELECT {file_id}, {file}, {landed_at}, 0 AS {follows} FROM {snapshots}\n  \
         UNION ALL SELECT DISTINCT {file_id}, {file}, {landed_at}, 1 FROM {raw}\n  \
         WHERE {snapshot_file} IS NULL AND {file_id} NOT IN (SELECT {snapshot_file} FROM {listed})"
    );
    for since in reloads {
        files += &format!("\n  UNION ALL SELECT {RELOAD}, {RELOAD}, {since}, 0");
    }
    let files = query.define("files", &files);
    // A file's era is the number of snapshots up to it.
    let placed = query.define(
        "placed",
        &format!(
            "SELECT {file_id} AS {owner}, {follows}, {landed_at} AS {opened},\n    \
             SUM(1 - {follows}) OVER (ORDER BY {landed_at}, {file}, {file_id} \
             ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) AS {era}\n  \
             FROM {files}"
        ),
    );
    let ends = query.define(
        "ends",
        &format!("SELECT {era} - 1 AS {ended}, {opened} AS {closed} FROM {placed} WHERE {follows} = 0"),
    );
    // What lands after a reload goes on from the era before, as a snapshot's rows do.
    let goes_on = if reloads.is_empty() {
        follows.clone()
    } else {
        format!(
            "CASE WHEN MIN({owner}) OVER (PARTITION BY {era}) = {RELOAD} THEN 0 ELSE {follows} END AS {follows}"
        )
    };
    // A manifest hands its era on to the files that it lists.
    let eras = query.define(
        "eras",
        &format!(
            "SELECT COALESCE({snapshot_file}, {owner}) AS {id}, {era}, {goes_on}, {opened}, {closed}\n  \
             FROM {placed} LEFT JOIN {listed} ON {file_id} = {owner} LEFT JOIN {ends} ON {ended} = {era}"
        ),
    );
    query.then("dated", |last| format!("SELECT * FROM {last} JOIN {eras} ON {id} = {file_id}"));
}

/// The snapshots of which every listed file has all its rows loaded. Of a folder's manifests, the last.
fn define_whole_snapshots(query: &mut Query, raw: &str, listed: &str) -> String {
    let dialect = query.dialect;
    let AddedColumns { file, file_id, row, landed_at, snapshot_file, snapshot_rows, .. } =
        dialect.added_columns();
    let id = dialect.working_name("id");
    let count = dialect.working_name("count");
    let loaded = query.define(
        "loaded",
        &format!(
            "SELECT {file_id} AS {id}, COUNT(DISTINCT {row}) AS {count}\n  \
             FROM {raw} WHERE {file_id} IN (SELECT {snapshot_file} FROM {listed}) GROUP BY {file_id}"
        ),
    );
    let whole = query.define(
        "whole",
        &format!(
            "SELECT {file_id}, {file}, {landed_at} FROM {listed} LEFT JOIN {loaded} ON {id} = {snapshot_file}\n  \
             GROUP BY {file_id}, {file}, {landed_at} \
             HAVING MIN(CASE WHEN {count} = {snapshot_rows} THEN 1 ELSE 0 END) = 1"
        ),
    );
    query.define(
        "latest",
        &format!(
            "SELECT * FROM {whole} \
             QUALIFY ROW_NUMBER() OVER (PARTITION BY {file}, {landed_at} ORDER BY {file_id} DESC) = 1"
        ),
    )
}
