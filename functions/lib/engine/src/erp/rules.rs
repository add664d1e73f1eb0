//! The questions that each kind of source must answer.

use erpipe_model::settings::TableSettings;
use erpipe_model::{Column, Compression, Schema, Type, Unordered};

use super::definition::{Definition, DefinitionSource, Field};
use super::flag::FlagRule;
use crate::rows::Rows;

/// The answers that depend on no table.
pub(crate) struct Habits {
    pub definition_source: DefinitionSource,
    /// Whether the definition is looked up even where columns keep their technical names.
    pub always_has_definitions: bool,
    /// The default of the setting `names`.
    pub has_english_names: bool,
    /// Whether JSON records are taken for OData's, whose annotations are no columns.
    pub sends_odata: bool,
    /// Whether a file named `<TABLE>.<ext>` is a snapshot, unless it has a change flag.
    pub names_snapshots_as_tables: bool,
    /// Whether a table without a key has every row as a current one.
    pub has_tables_without_keys: bool,
    /// Whether blanks at the end of a key are padding, and no part of it.
    pub pads_keys: bool,
}

/// What one kind of source does. Settings stand over every answer.
pub(crate) trait Erp: Sync {
    fn habits(&self) -> Habits;

    /// The table that a file's own name gives.
    fn table_of_file<'a>(&self, name: &'a str) -> &'a str {
        without_extensions(name)
    }

    /// The key of a well-known table, for where no definition gives one.
    fn built_in_key(&self, _table: &str) -> Option<Vec<String>> {
        None
    }

    /// The same for a table that also works without one. Only a generation's first file can give it that key.
    fn optional_key(&self, _table: &str) -> Option<Vec<String>> {
        None
    }

    /// What is known of a well-known table's column, for where no definition gives its type.
    fn built_in_field(&self, _table: &str, _column: &str) -> Option<Field> {
        None
    }

    /// Gives a file's columns the names by which the ERP's other files know them.
    fn tidy_names(&self, _rows: &mut Rows, _schema: &Schema, _settings: &TableSettings) {}

    /// What to put into the configuration, for a table that has no texts there.
    fn how_to_define(&self, table: &str) -> String;

    /// The type of a column that orders or flags rows, which holds even where its values are quoted.
    fn built_in_type(&self, column: &str, settings: &TableSettings, definition: &Definition) -> Option<Type>;

    /// The columns that can flag a file's rows, by name. The file need not have them.
    fn change_flags<'a>(&self, rows: &Rows, definition: &'a Definition) -> Vec<(&'a str, FlagRule)>;

    /// Whether a column is one that the sender adds to every table, to flag, order or date its rows.
    fn is_change_column(&self, column: &str) -> bool;

    /// The columns that order a row's versions.
    fn order_by(&self, schema: &Schema, settings: &TableSettings, definition: &Definition) -> Vec<String>;

    /// What orders the versions that have no value in those.
    fn unordered<'a>(&self, _schema: &'a Schema) -> Unordered<'a> {
        Unordered::ByLanding
    }

    /// Whether an order column has one value for each version of a row, and no more.
    fn numbers_versions(&self, _column: &Column) -> bool {
        false
    }

    /// Whether an order column is a time whose digits come with and without a point after the seconds.
    fn is_packed_time(&self, _column: &Column) -> bool {
        false
    }

    /// The column that says when a row was changed, for where no definition names one.
    fn timestamp(&self, schema: &Schema) -> Option<String>;
}

/// `MARA` of `MARA.csv`, `MARA.csv.gz` and `MARA.snappy.parquet`.
fn without_extensions(name: &str) -> &str {
    let Some((stem, extension)) = name.rsplit_once('.') else { return name };
    if Compression::EXTENSIONS.contains(&extension.to_lowercase().as_str()) {
        return without_extensions(stem);
    }
    [".snappy", ".zstd", ".gz"].iter().find_map(|codec| stem.strip_suffix(codec)).unwrap_or(stem)
}
