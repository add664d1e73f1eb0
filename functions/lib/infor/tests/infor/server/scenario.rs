//! What the stand-in server holds and how it misbehaves. Every field is optional.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

/// Applied at the start, and again for each change.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scenario {
    /// Infor's name for the tenant; `ACME_TST` at first.
    pub tenant: Option<String>,
    /// Added to the Data Lake, which Compass reads too.
    pub objects: Vec<Batch>,
    /// By table: the reply to send.
    pub catalog: BTreeMap<String, Value>,
    /// By table: the columns by which Compass keeps only the highest variation.
    pub keys: BTreeMap<String, Vec<String>>,
    /// Replaces all faults.
    pub faults: Option<Faults>,
    /// Ids of objects to mark as corrupt.
    pub mark_corrupt: Vec<String>,
    /// Ids of objects whose mark is removed.
    pub clear_corrupt: Vec<String>,
    /// Ids of objects that the Data Lake no longer holds.
    pub purge: Vec<String>,
    /// Changes the client secret and the password.
    pub rotate_secret: bool,
    /// Refresh tokens too.
    pub revoke_tokens: bool,
    pub forget_queries: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Batch {
    pub table: String,
    /// How many objects; one by default.
    pub count: Option<usize>,
    /// How many made-up records each holds, each with an `ITNO` of its own; one by default.
    pub records: Option<usize>,
    /// The text of each object, instead.
    pub payload: Option<String>,
    /// The first indexed date. By default a millisecond after the latest, from 2025-03-01 on.
    pub at: Option<Timestamp>,
    /// How many objects share a date before it moves on by `step_ms`; 1 and 1000 by default.
    pub ties: Option<usize>,
    pub step_ms: Option<i64>,
    /// By default, ids are in no order.
    pub id: Option<String>,
    pub corrupt: bool,
    /// A `dl_instance_count` to give instead of the true one.
    pub claimed_records: Option<usize>,
}

/// A number that is left out, or 0, turns its fault off.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Faults {
    /// The `expires_in` of tokens, two hours otherwise.
    pub token_seconds: u64,
    /// A token dies without warning after this many calls.
    pub token_calls: u64,
    /// The authorized app issues none.
    pub no_refresh_tokens: bool,
    pub refuse_scopes: bool,
    /// Every n-th call is answered with 429, and this `Retry-After`.
    pub throttle_every: u64,
    pub retry_after: Option<String>,
    /// By part of a path: the status to answer with. The body echoes the request and its secrets.
    pub fail: BTreeMap<String, u16>,
    pub delay_ms: u64,
    /// Lists and results hold at most this many entries, whatever was asked for.
    pub short_pages: usize,
    /// Ties come in another order in each list.
    pub unsteady_ties: bool,
    pub no_counts: bool,
    /// The first download of every n-th object breaks off before its `Content-Length`.
    pub cut_every: usize,
    /// The first download of every n-th object lacks its end, but has a fitting `Content-Length`.
    pub truncate_every: usize,
    /// Every download loses this many bytes at its end, and has a fitting `Content-Length`.
    pub lose_bytes: usize,
    /// The first download of every n-th object ends cleanly, before its last line.
    pub lose_line_every: usize,
    pub encoding: Encoding,
    /// How long a query runs.
    pub query_ms: u64,
    pub fail_queries: bool,
    /// A query that finds more rows fails.
    pub max_query_rows: usize,
    /// A finished query's status lacks `rowCount`.
    pub no_row_count: bool,
    pub empty_page: EmptyPage,
    /// From this offset on, a result's pages are empty although rows are left.
    pub lose_rows_from: usize,
    /// A larger result page is refused with code 760; 10 MB otherwise.
    pub page_bytes: usize,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Encoding {
    #[default]
    Zlib,
    /// Deflate without zlib's header.
    Raw,
    Identity,
}

/// How a page without rows is sent.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EmptyPage {
    #[default]
    Array,
    NoBody,
    NoContent,
    Refused,
}

impl Faults {
    pub fn page_size(&self, asked: usize) -> usize {
        if self.short_pages == 0 { asked } else { asked.min(self.short_pages) }
    }
}
