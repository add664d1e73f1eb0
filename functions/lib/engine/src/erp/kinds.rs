//! Finds the rules of a kind of source, and answers what needs no more than its settings.

use erpipe_model::Kind;
use erpipe_model::settings::TableSettings;

use super::definition::DefinitionSource;
use super::m3::{self, M3};
use super::plain::Plain;
use super::rules::Erp;
use super::sap::{self, Sap};
use crate::rows::Rows;

pub(crate) fn erp_of(kind: Kind) -> &'static dyn Erp {
    match kind {
        Kind::M3 => &M3,
        Kind::Sap => &Sap,
        Kind::Plain => &Plain,
    }
}

/// The kind that a file's columns give away, for a file that belongs to no source.
pub fn guess_kind(rows: &Rows) -> Option<Kind> {
    if m3::has_its_columns(rows) { Some(Kind::M3) } else { None }
}

/// The table that a file's own name gives.
pub fn table_of_file(name: &str, kind: Kind) -> &str {
    erp_of(kind).table_of_file(name)
}

/// Where the tables of a kind of source are defined.
pub fn definition_source(kind: Kind) -> DefinitionSource {
    erp_of(kind).habits().definition_source
}

/// Whether a table's definition is to be looked up.
pub fn needs_definition(settings: &TableSettings) -> bool {
    erp_of(settings.kind).habits().always_has_definitions || has_english_names(settings)
}

/// Whether a table's columns are to be named by their texts.
pub(crate) fn has_english_names(settings: &TableSettings) -> bool {
    settings.english.unwrap_or_else(|| erp_of(settings.kind).habits().has_english_names)
}

/// Whether a column holds the company or client that a row belongs to. Files often leave it out of
/// the key. The names count in any kind of source, since a plain one may pass an ERP's tables on.
pub(crate) fn is_client_column(name: &str) -> bool {
    [m3::COMPANY].iter().chain(&sap::CLIENT_COLUMNS).any(|client| client.eq_ignore_ascii_case(name))
}
