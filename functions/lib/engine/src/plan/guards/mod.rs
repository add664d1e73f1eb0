//! The guards that need no more than a file and its table's schema.

mod clash;
mod key;
mod page;
mod sample;
mod stranger;

pub(super) use clash::{Comparison, first_clash};
use erpipe_model::settings::LoadMode;
use erpipe_model::{Fault, Guard, Schema};
pub use sample::{SampledRow, sample_keys};

use super::Plan;
use crate::erp::TableSpec;
use crate::error::Result;
use crate::rows::Rows;

/// Why a file would probably make its table wrong. `before` is the schema that the plan started from.
pub fn holds(rows: &Rows, table: &TableSpec, before: &Schema, plan: &Plan) -> Result<Vec<Fault>> {
    let mut holds = Vec::new();
    let is_on = |guard| table.settings.has_guard(guard);
    // A folder's files may well be the pages of one reply.
    if is_on(Guard::Page) && plan.mode == LoadMode::Snapshot {
        holds.extend(page::check(rows).map(|fault| Guard::Page.holds(fault)));
    }
    if is_on(Guard::Stranger) && rows.count() > 0 {
        holds.extend(stranger::check(rows, table, before, plan).map(|fault| Guard::Stranger.holds(fault)));
    }
    if is_on(Guard::Key) && rows.count() > 1 {
        holds.extend(key::check(rows, plan)?.map(|fault| Guard::Key.holds(fault)));
    }
    // Where the header is missing, the names that a message quotes are values.
    if !table.settings.exclude.is_empty() {
        holds = holds.into_iter().map(Fault::without_input).collect();
    }
    Ok(holds)
}
