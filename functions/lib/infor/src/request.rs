//! What callers say: which tables to pull, how, and where to.

use std::time::Duration;

use erpipe_model::TableId;
use erpipe_store::Store;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// What to do for each table of a source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// Tries the credentials and each table, and writes nothing.
    Check,
    /// Fetches each table's catalog entry, then lands what is new.
    #[default]
    Pull,
    /// Fetches the catalog entries alone.
    Catalog,
}

/// The API that a source's rows come through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Via {
    /// The Data Lake's objects, as M3 published them.
    #[default]
    Objects,
    /// Queries for the rows that changed.
    Compass,
}

/// A source whose files erpipe fetches itself.
#[derive(Clone, Debug)]
pub struct PulledSource {
    /// Its tenant's name.
    pub tenant: String,
    /// Its own name.
    pub source: String,
    /// The name of the secret that holds the `.ionapi` file.
    pub secret: String,
    /// The API to use.
    pub via: Via,
    /// What to fetch.
    pub tables: Vec<PulledTable>,
    /// Where a table's first pull starts. `None` is the start of its history.
    pub since: Option<Timestamp>,
    /// The most calls in one pull. Sources with one secret share the lowest that any of them sets.
    pub max_calls: Option<u64>,
    /// Compares Infor's objects with landing at once, and from this time on.
    pub compare_from: Option<Timestamp>,
}

/// One table of a [`PulledSource`].
#[derive(Clone, Debug)]
pub struct PulledTable {
    /// As Infor spells it.
    pub name: String,
    /// Says where its files land, and where the state of its pulls is.
    pub id: TableId,
}

/// Where a pull writes.
#[derive(Clone, Copy)]
pub struct Stores<'a> {
    /// For the rows.
    pub landing: &'a dyn Store,
    /// For the pull's state.
    pub lake: &'a dyn Store,
    /// For catalog entries.
    pub config: &'a dyn Store,
    /// How the configuration's keys start in that store.
    pub config_prefix: &'a str,
}

/// Waits and sizes. The defaults suit Infor's gateway.
#[derive(Clone, Debug)]
pub struct Tuning {
    /// The wait before a first retry, which doubles for each further one.
    pub backoff: Duration,
    /// How long after its indexed date an object may still turn up.
    pub lateness: Duration,
    /// The time between two comparisons of a table's objects with landing.
    pub comparison_interval: Duration,
    /// The rows to ask Compass for at once.
    pub page_rows: u64,
    /// The largest file to land, after compression.
    pub max_file_bytes: u64,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            backoff: Duration::from_millis(500),
            lateness: Duration::from_secs(60),
            comparison_interval: Duration::from_secs(24 * 3600),
            page_rows: 10_000,
            max_file_bytes: 128 << 20,
        }
    }
}
