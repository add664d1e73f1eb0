//! What is pinned about a table: its columns, its key and the order of its rows.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::kind::Kind;
use crate::settings::TableSettings;
use crate::types::Type;
use crate::views::Target;

/// The edition of the rules by which files are read. It rises when the same file would give other
/// values or columns, so that a generation can keep the rules that it began with.
pub const EDITION: u8 = 1;

const DEFAULT_LAG_SECONDS: i64 = 15 * 60;

/// One column of a table. Its name and type hold for a whole generation, though a number can widen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Column {
    /// The technical name, as the source first spelled it.
    pub source: String,
    /// The name in Parquet and in the warehouse.
    pub name: String,
    /// [`Type::Unknown`] until the column has held a value.
    #[serde(rename = "type")]
    pub data_type: Type,
    /// Whether settings, a dictionary or a file gave the type, rather than inference.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_declared: bool,
    /// The text that a dictionary or catalog has for it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: Option<String>,
    /// The length to which codes of digits are padded with zeros.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pad: u16,
    /// What becomes of blanks at the end of its texts.
    #[serde(default, skip_serializing_if = "is_default")]
    pub trailing_blanks: TrailingBlanks,
    /// The column whose currency shifts this amount.
    #[serde(default, skip_serializing_if = "is_default")]
    pub shifted_by: Option<String>,
}

/// Whether a column's texts lose the blanks at their end, as an ERP's keys do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TrailingBlanks {
    /// No value has had any, so either of the others can still follow.
    #[default]
    Unseen,
    /// Some are in the table, which later rows must match.
    Kept,
    /// The column is part of the key.
    Trimmed,
}

/// One version of a table's schema, as the lake stores it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Schema {
    /// That of the table's source when its first file came.
    pub kind: Kind,
    /// The [`EDITION`] when that file came.
    #[serde(skip_serializing_if = "is_default")]
    pub edition: u8,
    /// Gives a table of format 1 one version of format 2, which keeps an earlier release from working on it.
    #[serde(skip_serializing_if = "is_default")]
    pub is_guarded: bool,
    /// The text that a dictionary or catalog has for the table.
    pub description: Option<String>,
    /// In the order in which they first came. Empty before the table's first rows.
    pub columns: Vec<Column>,
    /// The technical names of the columns that identify a row. Not all need be columns yet.
    pub key: Vec<String>,
    /// The technical names of the columns that order a row's versions.
    pub order_by: Vec<String>,
    /// The technical name of the column that says when a row was changed.
    pub timestamp: Option<String>,
    /// Where the views are, if not under the table's own name.
    pub target: Option<Target>,
    /// The lag in seconds, where the current rows are a dynamic table.
    pub dynamic_lag: Option<i64>,
    /// The setting `names`, which holds for a whole generation.
    pub has_english_names: bool,
    /// The setting `currency`, which holds for a whole generation.
    pub shifts_currency: bool,
    /// Whether any file was loaded with `bad_values = "rescue"`.
    pub has_rescued: bool,
    /// Whether any file was loaded as a snapshot, or as part of one.
    pub has_snapshots: bool,
    /// Whether a file's rows were ever taken out of the warehouse again.
    #[serde(skip_serializing_if = "is_default")]
    pub has_withdrawals: bool,
    /// The times from which the source sent the whole table again, in seconds since 1970, sorted.
    #[serde(skip_serializing_if = "is_default")]
    pub reloads: Vec<i64>,
    /// The normalised names of the order and client columns in which every row so far has a value.
    pub always_given: Vec<String>,
    /// The normalised names of columns that came and were left out.
    #[serde(skip_serializing_if = "is_default")]
    pub excluded: BTreeSet<String>,
    /// Names that a rebuild carries over, by normalised technical name.
    #[serde(skip_serializing_if = "is_default")]
    pub kept_names: BTreeMap<String, String>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Schema {
    /// Whether the table has rows that were read before there were editions.
    pub fn keeps_old_readings(&self) -> bool {
        self.edition == 0 && !self.columns.is_empty()
    }

    /// The form in which two technical names of one column are equal.
    pub fn normalise(&self, name: &str) -> String {
        self.kind.name_matching().normalise(name)
    }

    /// The column with this technical name, in any of its spellings.
    pub fn column(&self, source: &str) -> Option<&Column> {
        if let Some(column) = self.columns.iter().find(|column| column.source == source) {
            return Some(column);
        }
        let wanted = self.normalise(source);
        self.columns.iter().find(|column| self.normalise(&column.source) == wanted)
    }

    /// The same, if it has ever held a value.
    pub fn typed_column(&self, source: &str) -> Option<&Column> {
        self.column(source).filter(|column| column.data_type != Type::Unknown)
    }

    /// Those of the named columns that have ever held a value.
    pub fn typed_columns(&self, sources: &[String]) -> Vec<&Column> {
        sources.iter().filter_map(|source| self.typed_column(source)).collect()
    }

    /// Whether the column is part of the key.
    pub fn is_key(&self, column: &Column) -> bool {
        self.key.iter().any(|part| self.normalise(part) == self.normalise(&column.source))
    }

    /// Takes over the settings that only shape the views, where they are given.
    pub fn adopt_view_settings(&mut self, settings: &TableSettings) {
        if let Some(key) = &settings.key {
            self.key.clone_from(key);
        }
        if let Some(order_by) = &settings.order_by {
            self.order_by.clone_from(order_by);
        }
        if settings.target.is_some() {
            self.target.clone_from(&settings.target);
        }
        match settings.is_dynamic {
            Some(true) => self.dynamic_lag = Some(settings.target_lag_seconds.unwrap_or(DEFAULT_LAG_SECONDS)),
            Some(false) => self.dynamic_lag = None,
            None => {}
        }
    }

    /// The schema with which the next generation begins, in which every type is open again.
    pub fn for_rebuild(&self, keeps_names: bool) -> Self {
        let mut next = Self { kind: self.kind, has_english_names: self.has_english_names, ..Self::default() };
        if keeps_names {
            next.kept_names.clone_from(&self.kept_names);
            for column in &self.columns {
                next.kept_names.insert(self.normalise(&column.source), column.name.clone());
            }
        }
        next
    }
}
