//! All that is known of each ERP. No other module asks which one it serves.
//!
//! [`m3`] and [`sap`] each answer the questions of one trait, as does `plain` for any other source.
//! The stages reach the answers through a [`TableSpec`].

mod definition;
mod flag;
mod kinds;
mod labels;
pub mod m3;
mod plain;
mod ranking;
mod replies;
mod rules;
pub mod sap;
mod spec;

pub use definition::{Definition, DefinitionSource, Field};
pub(crate) use flag::FlagRule;
pub use kinds::{definition_source, guess_kind, needs_definition, table_of_file};
pub(crate) use kinds::{erp_of, has_english_names, is_client_column};
pub use ranking::ranking;
pub use spec::{TableSpec, Watch};
