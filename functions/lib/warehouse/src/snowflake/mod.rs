//! Snowflake as the pipeline's warehouse: its objects, its client, and the check of an account.

mod access;
mod account;
mod catalog;
mod check;
mod client;
mod ddl;
mod error;
mod loads;
mod probe;
mod result_set;
mod script;
mod setup;
mod token;
mod warehouse;

pub(crate) use access::PLACEHOLDERS;
pub use account::destination;
pub use check::{CheckFailure, CheckStep, check};
pub use error::Error;
pub(crate) use script::script_statements;
pub use setup::setup;
pub use warehouse::Snowflake;
