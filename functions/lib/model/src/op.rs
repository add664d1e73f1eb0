//! What a landed row does to its table, as the column `_op` says it.

use serde::{Deserialize, Serialize};

/// The `_op` of the rows that list a snapshot folder's files. The views leave them out.
pub const MANIFEST_OP: &str = "snapshot";

/// The `_op` of a row that tells the views to leave out every row with its `_file_id`.
pub const WITHDRAWN_OP: &str = "withdrawn";

/// A row's operation. Where a row's change flags disagree, the later of these wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Op {
    /// A new row, or one that says nothing of itself.
    Insert,
    /// A row's values after a change.
    Update,
    /// A row's values before a change. It is never current.
    Before,
    /// The end of a row.
    Delete,
}

impl Op {
    /// Every operation, at the index that is its number.
    pub const ALL: [Self; 4] = [Self::Insert, Self::Update, Self::Before, Self::Delete];

    /// The value of `_op`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Insert => "insert",
            Self::Update => "update",
            Self::Before => "before",
            Self::Delete => "delete",
        }
    }
}

/// How many rows have each operation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    /// Rows of [`Op::Insert`].
    pub inserts: u64,
    /// Rows of [`Op::Update`].
    pub updates: u64,
    /// Rows of [`Op::Before`].
    pub before_images: u64,
    /// Rows of [`Op::Delete`].
    pub deletes: u64,
}

impl Counts {
    /// All rows, whatever they do.
    pub fn rows(self) -> u64 {
        self.inserts + self.updates + self.before_images + self.deletes
    }
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.inserts += other.inserts;
        self.updates += other.updates;
        self.before_images += other.before_images;
        self.deletes += other.deletes;
    }
}
