//! SAP: its dictionary, its currencies, its replies, and the extractors that deliver its tables.

mod codes;
pub(crate) mod currency;
mod dictionary;
mod extractors;
pub(super) mod replies;
mod tables;

pub use dictionary::{Dictionary, DictionaryIndex, IndexBuilder, ReadRange};
use erpipe_model::settings::TableSettings;
use erpipe_model::{Column, Schema, Type};
pub(super) use extractors::drop_delta_token;

use super::definition::{Definition, DefinitionSource, Field};
use super::flag::FlagRule;
use super::rules::{Erp, Habits};
use crate::rows::Rows;

/// The names of the column with the client that a row belongs to.
pub(super) const CLIENT_COLUMNS: [&str; 4] = ["MANDT", "CLIENT", "RCLNT", "MANDANT"];

pub(super) struct Sap;

impl Erp for Sap {
    fn habits(&self) -> Habits {
        Habits {
            definition_source: DefinitionSource::Dictionary,
            always_has_definitions: true,
            has_english_names: true,
            sends_odata: true,
            names_snapshots_as_tables: true,
            has_tables_without_keys: false,
            pads_keys: true,
        }
    }

    fn optional_key(&self, table: &str) -> Option<Vec<String>> {
        codes::built_in_key(table)
    }

    fn built_in_field(&self, table: &str, column: &str) -> Option<Field> {
        codes::built_in_field(table, column)
    }

    fn how_to_define(&self, table: &str) -> String {
        format!(
            "in SE16, export DD03M where TABNAME = {table} and DDLANGUAGE = E, with all its fields and with field names as \
             headings, and put that file under config/dictionary/"
        )
    }

    fn built_in_type(&self, column: &str, settings: &TableSettings, _: &Definition) -> Option<Type> {
        if settings.ignores_flags { None } else { extractors::sequence_type(column) }
    }

    fn change_flags<'a>(&self, rows: &Rows, _: &'a Definition) -> Vec<(&'a str, FlagRule)> {
        extractors::flags(rows)
    }

    fn is_change_column(&self, column: &str) -> bool {
        extractors::is_added(column)
    }

    fn is_packed_time(&self, column: &Column) -> bool {
        extractors::is_packed_time(column)
    }

    fn order_by(&self, schema: &Schema, settings: &TableSettings, _: &Definition) -> Vec<String> {
        if settings.ignores_flags { Vec::new() } else { extractors::order_by(schema) }
    }

    fn timestamp(&self, schema: &Schema) -> Option<String> {
        extractors::timestamp(schema)
    }
}
