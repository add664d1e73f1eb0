//! Takes each landed file to `ready/` exactly once, and keeps the records that prove it.
//!
//! Every record that a row depends on is created once and never changed, so there is no lock and no database.
//! [`steps`] lists one file's way, [`flow`] drives it, and [`operate`] works on a whole lake.

// Each module uses only those above it, which `tests/tests/layout.rs` checks.
mod error;

mod clock;

pub mod landing;

mod ledger;

mod history;

mod notations;

mod jobs;

pub mod config;

mod silence;

mod warehouse;

mod lake;

pub mod steps;

pub mod flow;

pub mod operate;

pub use clock::{Budget, now};
pub use error::{Error, NextStep, Result};
pub use history::{Generations, History, SchemaVersion};
pub use jobs::{Function, Notice};
pub use lake::{Lake, Pipeline};
pub use warehouse::{FoundView, Loaded, NoWarehouse, Warehouse};
