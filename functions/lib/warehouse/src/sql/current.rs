//! The queries of a table's changes and of its current rows.

use erpipe_model::{MANIFEST_OP, Op, Ranking, WITHDRAWN_OP};

use super::dialect::AddedColumns;
use super::eras::{self, EraColumns};
use super::order;
use super::query::Query;
use super::table::WarehouseTable;

/// What is done about a part that the warehouse has loaded twice.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Doubles {
    Dropped,
    /// For a query that keeps one row of each key anyway, and is spared a sort.
    Kept,
}

/// Every landed row, once.
pub(super) fn changes(table: &WarehouseTable) -> String {
    let columns = table.select_list();
    landed_rows(table, &[], Doubles::Dropped).finish(|last| format!("SELECT {columns}\nFROM {last}"))
}

/// The last version of each row, unless that is a delete.
pub(super) fn current(table: &WarehouseTable, ranking: &Ranking) -> String {
    let has_key = !ranking.key.is_empty();
    let (mut query, eras) = versions(table, ranking, if has_key { Doubles::Kept } else { Doubles::Dropped });
    if let Some(EraColumns { closed, .. }) = &eras {
        query.then("open", |last| format!("SELECT * FROM {last} WHERE {closed} IS NULL"));
    }
    if has_key {
        let key = order::key(&mut query, ranking).join(", ");
        let order = order::rank(&mut query, ranking, eras.as_ref(), &key).newest_first();
        query.then("newest", |last| {
            format!(
                "SELECT * FROM {last}\n  QUALIFY ROW_NUMBER() OVER (PARTITION BY {key} ORDER BY {order}) = 1"
            )
        });
    }
    // Only now: dropping deletes sooner would bring back the version before them.
    let columns = table.select_list();
    let op = table.dialect.added_columns().op;
    let delete = table.dialect.op(Op::Delete);
    query.finish(|last| format!("SELECT {columns}\nFROM {last} WHERE {op} <> {delete}"))
}

/// The rows that can begin or end a version, each with its era where the table has snapshots or reloads.
pub(super) fn versions(
    table: &WarehouseTable,
    ranking: &Ranking,
    doubles: Doubles,
) -> (Query, Option<EraColumns>) {
    // Without a key, a delete names no row to end.
    let left_out: &[Op] = if ranking.key.is_empty() { &[Op::Before, Op::Delete] } else { &[Op::Before] };
    let mut query = landed_rows(table, left_out, doubles);
    let eras = eras::add_eras(&mut query, table.schema);
    (query, eras)
}

/// The raw table without its manifests, and without the rows of some operations.
fn landed_rows(table: &WarehouseTable, left_out: &[Op], doubles: Doubles) -> Query {
    let dialect = table.dialect;
    let AddedColumns { op, file_id, row, .. } = dialect.added_columns();
    let mut left_out: Vec<_> = left_out.iter().map(|&op| dialect.op(op)).collect();
    if table.schema.has_snapshots {
        left_out.push(dialect.text(MANIFEST_OP));
    }
    let mut clauses = String::new();
    if !left_out.is_empty() {
        clauses += &format!(" WHERE {op} NOT IN ({})", left_out.join(", "));
    }
    if doubles == Doubles::Dropped && dialect.is_loaded_by_pipe() {
        clauses +=
            &format!("\n  QUALIFY ROW_NUMBER() OVER (PARTITION BY {file_id}, {row} ORDER BY {row}) = 1");
    }
    let mut query = Query::from(dialect, table.raw());
    if table.schema.has_withdrawals && dialect.is_loaded_by_pipe() {
        leave_out_withdrawn(&mut query);
    }
    if !clauses.is_empty() {
        query.then("rows", |last| format!("SELECT * FROM {last}{clauses}"));
    }
    query
}

/// A pipe may load a file after its rows have been deleted, so one row that names it stays in the raw table.
fn leave_out_withdrawn(query: &mut Query) {
    let dialect = query.dialect;
    let AddedColumns { op, file_id, .. } = dialect.added_columns();
    let gone = dialect.working_name("gone");
    let sql = format!(
        "SELECT DISTINCT {file_id} AS {gone} FROM {} WHERE {op} = {}",
        query.source,
        dialect.text(WITHDRAWN_OP)
    );
    let withdrawn = query.define("withdrawn", &sql);
    query.narrow_source("kept", |raw| {
        format!("SELECT * FROM {raw} LEFT JOIN {withdrawn} ON {gone} = {file_id} WHERE {gone} IS NULL")
    });
}
