//! Any other source. Its files may come through the same extractors as SAP's.

use erpipe_model::settings::TableSettings;
use erpipe_model::{Column, Schema, Type};

use super::definition::{Definition, DefinitionSource};
use super::flag::FlagRule;
use super::rules::{Erp, Habits};
use super::sap::Sap;
use crate::rows::Rows;

pub(super) struct Plain;

impl Erp for Plain {
    fn habits(&self) -> Habits {
        Habits {
            definition_source: DefinitionSource::Dictionary,
            always_has_definitions: false,
            has_english_names: false,
            sends_odata: false,
            names_snapshots_as_tables: true,
            has_tables_without_keys: true,
            pads_keys: false,
        }
    }

    fn how_to_define(&self, table: &str) -> String {
        Sap.how_to_define(table)
    }

    fn built_in_type(&self, column: &str, settings: &TableSettings, definition: &Definition) -> Option<Type> {
        Sap.built_in_type(column, settings, definition)
    }

    fn change_flags<'a>(&self, rows: &Rows, definition: &'a Definition) -> Vec<(&'a str, FlagRule)> {
        Sap.change_flags(rows, definition)
    }

    fn is_change_column(&self, column: &str) -> bool {
        Sap.is_change_column(column)
    }

    fn is_packed_time(&self, column: &Column) -> bool {
        Sap.is_packed_time(column)
    }

    fn order_by(&self, schema: &Schema, settings: &TableSettings, definition: &Definition) -> Vec<String> {
        Sap.order_by(schema, settings, definition)
    }

    fn timestamp(&self, schema: &Schema) -> Option<String> {
        Sap.timestamp(schema)
    }
}
