//! What a plan is made from, beside the file's rows.

use std::io;

use erpipe_model::{Notation, Schema};

use super::layout::Provenance;
use crate::erp::TableSpec;

/// Whose earlier files are asked for their notation.
#[derive(Clone, Copy)]
pub enum Provers {
    /// Those of the table itself.
    Table,
    /// Those of its whole source, as far as they came before the first edition of the rules.
    Source,
}

/// Where a file is, as far as that says what it is to its table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// Its name is `<TABLE>.<ext>`.
    NamedAsTable,
    /// It is in no folder but its table's own.
    Loose,
    /// It is in a folder that can be a snapshot.
    InFolder,
}

/// The table that a file is to join, and where the file comes from.
pub struct Request<'a> {
    /// The table under today's settings.
    pub table: &'a TableSpec,
    /// The version of its schema to start from.
    pub schema: &'a Schema,
    /// What every row is to say of its file.
    pub provenance: &'a Provenance,
    /// What earlier files have proved. It is asked only for a file that has ambiguous
    /// values and proves nothing itself.
    pub earlier_notation: &'a dyn Fn(Provers) -> io::Result<Notation>,
    /// Where in landing it is.
    pub place: Place,
    /// Whether the output must hold every column by itself, with no lake and its views behind it.
    /// Columns of only nulls are then written as text, and a file without rows has its columns too.
    pub is_standalone: bool,
}
