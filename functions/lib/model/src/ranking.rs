//! The rule that says which of a table's rows are current.

use crate::schema::Column;

/// How the versions of a row are told apart and put in order. The last one is current.
///
/// It is all that the SQL knows of a table's source. Each of its columns has held a value.
#[derive(Clone, Debug)]
pub struct Ranking<'a> {
    /// Whether it can be said at all which rows are current.
    pub has_current_rows: bool,
    /// The columns that identify a row. Empty where nothing does.
    pub key: Vec<&'a Column>,
    /// The key's company or client column, if some rows lack it. Where the table has only one
    /// client, those rows are that client's.
    pub incomplete_client: Option<&'a Column>,
    /// The columns that order a row's versions, the weightiest first.
    pub order_by: Vec<&'a Column>,
    /// Whether every row so far has a value to be ordered by, which spares the views a sort.
    pub is_always_ordered: bool,
    /// What orders the versions that have no such value.
    pub unordered: Unordered<'a>,
    /// A column whose equal values mean one version, sent twice. Without one, all values are compared.
    pub version_number: Option<&'a Column>,
    /// An order column that is a time with nine decimals, of which some rows lack the point.
    pub packed_time: Option<&'a Column>,
    /// When a row was changed, by its own account.
    pub changed_at: Option<&'a Column>,
}

/// What orders a row's versions where `order_by` does not.
#[derive(Clone, Copy, Debug)]
pub enum Unordered<'a> {
    /// The version that landed last is the newest.
    ByLanding,
    /// A delete outranks every update, and an insert that lands after a delete begins the row
    /// afresh. Among updates the higher counter wins, where the table has such a column.
    ByLifecycle {
        /// Counts a row's changes since it was inserted. It has three digits, and starts again after 999.
        change_counter: Option<&'a Column>,
    },
}
