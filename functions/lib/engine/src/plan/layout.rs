//! How a file's rows are written: all that the writer needs, and nothing that it could decide.

use std::collections::BTreeMap;

use erpipe_model::settings::LoadMode;
use erpipe_model::value::Value;
use erpipe_model::{Type, names};
use serde::{Deserialize, Serialize};

use super::flags::ChangeFlags;
use super::split::{Split, WrittenColumn};
use crate::cast::{Cast, Stored};

/// What every row says of the file that it came from.
#[derive(Clone, Debug)]
pub struct Provenance {
    /// For `_file`.
    pub file: String,
    /// For `_file_id`.
    pub file_id: String,
    /// For `_landed_at`, in seconds since 1970.
    pub landed_at: i64,
}

/// A column of the Parquet output. Job files hold it as JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OutputColumn {
    /// As the warehouse has it.
    pub name: String,
    /// The technical name, unless erpipe adds the column.
    pub source: Option<String>,
    /// For the column's metadata.
    pub description: Option<String>,
    /// The type in this file, which may be narrower than the table's.
    pub stored: Type,
}

impl OutputColumn {
    pub(crate) fn added(name: &str, stored: Type) -> Self {
        Self { name: name.to_owned(), source: None, description: None, stored }
    }

    /// Whether it is named otherwise than in its file.
    pub fn is_renamed(&self) -> bool {
        self.source.as_ref().is_some_and(|source| *source != self.name)
    }
}

/// How a column of the file becomes one of the output.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Mapping {
    pub input: usize,
    pub cast: Cast,
    /// The column's type, as messages name it.
    pub expected: Type,
    /// A key, order or flag that became NULL would change which rows are current, so it is never rescued.
    pub is_vital: bool,
    pub scaling: Option<Scaling>,
}

/// Multiplies each number by a power of ten, which a code in another column of its row picks.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Scaling {
    /// The column with the code.
    pub input: usize,
    /// By code in upper case. Any other code leaves its number as it is.
    pub exponents: BTreeMap<String, i32>,
}

impl Scaling {
    pub fn exponent(&self, code: Value) -> i32 {
        self.exponents.get(&code.to_text().trim().to_uppercase()).copied().unwrap_or(0)
    }
}

/// What fills a column of the output.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Content {
    Input(Mapping),
    Constant(Stored<'static>),
    Op,
    RowNumber,
    Rescued,
}

impl Content {
    pub fn text(text: &str) -> Self {
        Self::Constant(Stored::Bytes(text.as_bytes().to_vec().into()))
    }

    fn word(word: i64) -> Self {
        Self::Constant(Stored::Word(word))
    }
}

/// How a file's rows are written. Equal layouts give equal output.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layout {
    /// The file's own, and then those that erpipe adds.
    pub columns: Vec<OutputColumn>,
    /// The partitions and exports.
    pub split: Split,
    /// One for each of the columns.
    pub(crate) contents: Vec<Content>,
    pub(crate) flags: ChangeFlags,
    pub(crate) rescues: bool,
    /// Whether an update or delete fails the file, since no key says which row it replaces.
    pub(crate) refuses_changes: bool,
}

impl Layout {
    /// Writes again, unchanged, rows that were read back from parts with these columns.
    pub(crate) fn copying(columns: Vec<OutputColumn>, split: Split) -> Self {
        let mut layout = Self { split, ..Self::default() };
        for (input, column) in columns.into_iter().enumerate() {
            let cast = Cast::to(column.stored);
            let mapping = Mapping { input, cast, expected: column.stored, is_vital: true, scaling: None };
            layout.push(column, Content::Input(mapping));
        }
        layout
    }

    /// The same under the technical names, which is how `translate` receives it.
    pub fn untranslated(&self) -> Self {
        let mut layout = self.clone();
        for column in &mut layout.columns {
            if let Some(source) = &column.source {
                column.name.clone_from(source);
            }
        }
        layout
    }

    pub(super) fn push(&mut self, column: OutputColumn, content: Content) {
        self.columns.push(column);
        self.contents.push(content);
    }

    fn add(&mut self, name: &str, stored: Type, content: Content) {
        self.push(OutputColumn::added(name, stored), content);
    }

    /// Adds the columns that every row has.
    pub(crate) fn add_provenance(&mut self, provenance: &Provenance, op: Content) {
        self.add(names::OP, Type::Text, op);
        self.add(names::FILE, Type::Text, Content::text(&provenance.file));
        self.add(names::FILE_ID, Type::Text, Content::text(&provenance.file_id));
        self.add(names::ROW, Type::Integer, Content::RowNumber);
        self.add(
            names::LANDED_AT,
            Type::Instant,
            Content::word(provenance.landed_at.saturating_mul(1_000_000)),
        );
    }

    /// Adds what lets the views tell when a snapshot is whole. A folder's manifest gives its files' rows.
    pub(super) fn add_snapshot_columns(&mut self, mode: LoadMode, provenance: &Provenance, rows: u64) {
        if mode != LoadMode::Changes {
            self.add(names::SNAPSHOT_FILE, Type::Text, Content::text(&provenance.file_id));
        }
        if mode == LoadMode::Snapshot {
            self.add(names::SNAPSHOT_ROWS, Type::Integer, Content::word(rows as i64));
        }
    }

    /// Sends bad values to a last column, instead of failing the file.
    pub(super) fn add_rescued(&mut self) {
        self.add(names::RESCUED, Type::Text, Content::Rescued);
        self.rescues = true;
    }

    /// How each of the file's columns that is written becomes one of the output.
    pub(super) fn mappings(&self) -> impl Iterator<Item = &Mapping> {
        self.contents.iter().filter_map(|content| match content {
            Content::Input(mapping) => Some(mapping),
            _ => None,
        })
    }

    /// The file's own columns, each with the order in which its dates are read.
    pub(super) fn written_columns(&self) -> Vec<WrittenColumn<'_>> {
        let mut written = Vec::new();
        for (column, content) in self.columns.iter().zip(&self.contents) {
            if let Content::Input(mapping) = content {
                written.push(WrittenColumn { name: &column.name, date_order: mapping.cast.order });
            }
        }
        written
    }
}
