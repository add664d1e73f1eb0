//! The names of what the sweep keeps. An empty tenant stands for all that belongs to none.

use super::path::{STATE, table_state};
use super::tag::KeyHash;
use crate::table::TableId;

/// The one checkpoint for all tenants that format 1 had, in a folder for each million seconds.
pub const FORMAT_1_SWEEPS: &str = "state/sweep.checkpoints/";

/// How far the sweep of a tenant has come.
pub fn sweep_checkpoint(tenant: &str) -> String {
    format!("{STATE}sweep.tenants/{}.json", KeyHash::of(tenant))
}

/// How the keys start of the job files that ask `snowpipe` for a sweep.
pub fn sweep_jobs() -> String {
    format!("{}sweep.", super::jobs("snowpipe"))
}

/// A tenant has one such key, so that its sweeps cannot pile up.
pub fn sweep_job(tenant: &str) -> String {
    format!("{}{}.json", sweep_jobs(), KeyHash::of(tenant))
}

/// When `convert` last heard of a file for a table that has `max_silence`.
pub fn last_landing(table: &TableId) -> String {
    format!("{}last-landing.json", table_state(table))
}
