//! The three views of a table: its changes, its current rows and its history.

use erpipe_model::text::one_line;
use erpipe_model::views::{CHANGES, HISTORY, Stamp};
use erpipe_model::{Ranking, Type, names};

use super::current::{changes, current};
use super::history::history;
use super::table::{SqlColumn, WarehouseTable};

/// What a view is. Each warehouse has its own statements for making it so.
pub(crate) struct View<'a> {
    /// Quoted, with its database and schema.
    pub name: String,
    pub columns: Vec<SqlColumn<'a>>,
    pub query: String,
    pub comment: Option<String>,
    pub stamp: Stamp,
    /// How many seconds it may lag, where the settings want it kept as a table.
    pub lag: Option<i64>,
}

/// A table of which it cannot be said which rows are current has only its changes.
pub(crate) fn views<'a>(table: &'a WarehouseTable, ranking: &Ranking) -> Vec<View<'a>> {
    let view = |suffix, query| View {
        name: table.view(suffix),
        columns: table.shown_columns(),
        query,
        comment: table.schema.description.as_deref().map(one_line),
        stamp: table.stamp(suffix),
        lag: None,
    };
    let changes = view(CHANGES, changes(table));
    if !ranking.has_current_rows {
        return vec![changes];
    }
    let current = View { lag: table.schema.dynamic_lag, ..view("", current(table, ranking)) };
    let mut history = view(HISTORY, history(table, ranking));
    history.columns.push(SqlColumn::added(names::VALID_FROM, Type::Instant));
    history.columns.push(SqlColumn::added(names::VALID_TO, Type::Instant));
    vec![changes, current, history]
}
