//! Infor M3: its catalog, the keys of its tables, and how it marks and orders changes.

pub mod catalog;
mod changes;
mod keys;
mod prefix;
pub(super) mod replies;

use erpipe_model::settings::TableSettings;
use erpipe_model::{Column, Schema, Type, Unordered};
pub(super) use keys::COMPANY;

use super::definition::{Definition, DefinitionSource};
use super::flag::FlagRule;
use super::rules::{Erp, Habits};
use crate::rows::Rows;

/// A first word of at most this length is only the start of a table's name.
const LONGEST_PREFIX: usize = 3;

pub(super) struct M3;

/// Whether a file has columns that only M3's do.
pub(super) fn has_its_columns(rows: &Rows) -> bool {
    let marks_changes = [changes::VARIATION, changes::CHANGE_NUMBER, changes::DELETED];
    rows.has(COMPANY) && marks_changes.iter().any(|column| rows.has(column))
}

impl Erp for M3 {
    fn habits(&self) -> Habits {
        Habits {
            definition_source: DefinitionSource::Catalog,
            always_has_definitions: true,
            has_english_names: false,
            sends_odata: false,
            names_snapshots_as_tables: false,
            has_tables_without_keys: false,
            pads_keys: true,
        }
    }

    /// M3's table names are letters and digits, so `MITMAS_20260101.json` is MITMAS. None is as short
    /// as EXT, so `EXT_ITEMS.json` and `EXT_ORDERS.json` are two tables.
    fn table_of_file<'a>(&self, name: &'a str) -> &'a str {
        let word_end = |from: usize| {
            name[from..].find(|c: char| !c.is_ascii_alphanumeric()).map_or(name.len(), |length| from + length)
        };
        let end = word_end(0);
        match name.as_bytes()[end..] {
            [b'_' | b'-', next, ..] if end <= LONGEST_PREFIX && next.is_ascii_alphabetic() => {
                &name[..word_end(end + 1)]
            }
            _ => &name[..end],
        }
    }

    fn tidy_names(&self, rows: &mut Rows, schema: &Schema, settings: &TableSettings) {
        prefix::strip(rows, schema, settings);
    }

    fn built_in_key(&self, table: &str) -> Option<Vec<String>> {
        keys::built_in(table)
    }

    fn how_to_define(&self, table: &str) -> String {
        format!(
            "fetch it with erpipe ion catalog, or save the Data Catalog's entry as config/catalog/{table}.json"
        )
    }

    fn built_in_type(&self, column: &str, _: &TableSettings, definition: &Definition) -> Option<Type> {
        changes::built_in_type(column, definition)
    }

    fn change_flags<'a>(&self, _: &Rows, definition: &'a Definition) -> Vec<(&'a str, FlagRule)> {
        changes::flags(definition)
    }

    fn is_change_column(&self, column: &str) -> bool {
        changes::is_among_them(column)
    }

    fn order_by(&self, _: &Schema, _: &TableSettings, definition: &Definition) -> Vec<String> {
        vec![definition.order_by.as_deref().unwrap_or(changes::VARIATION).to_owned()]
    }

    fn unordered<'a>(&self, schema: &'a Schema) -> Unordered<'a> {
        Unordered::ByLifecycle { change_counter: schema.typed_column(changes::CHANGE_NUMBER) }
    }

    fn numbers_versions(&self, column: &Column) -> bool {
        column.source.eq_ignore_ascii_case(changes::VARIATION)
    }

    fn timestamp(&self, _: &Schema) -> Option<String> {
        Some(changes::TIMESTAMP.to_owned())
    }
}
