//! Every key in the lake. These spellings are part of the stored format, and stand nowhere else.
//!
//! A function that gives a folder gives it with its last `/`.

pub mod config;
mod guards;
mod history;
mod ledger;
mod path;
mod sweep;
mod tag;
mod work;

pub use guards::{SnapshotSize, digest_owner, digests, snapshots};
pub use history::{HistoryRecord, Retraction, history};
pub use ledger::{
    LedgerKey, LedgerRecord, LoadedAs, UNPLACED_LEDGER, Withdrawal, ledger, ledger_of_file, ledger_of_key,
};
pub use path::{STATE, is_table_folder, parse_table_path, table_path};
use path::{generation_name, source_path, table_state};
pub use sweep::{FORMAT_1_SWEEPS, last_landing, sweep_checkpoint, sweep_job, sweep_jobs};
pub use tag::{FileTag, KeyHash};
pub use work::{WORK, WorkOwner, deadline_of_try, work_of_generation, work_part};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use crate::names::escape;
use crate::notation::{DateOrder, DecimalMark};
use crate::table::TableId;

/// What Snowpipe loads.
pub const READY: &str = "ready/";
/// What the functions leave for one another.
pub const JOBS: &str = "jobs/";
/// A cache. Its version rises whenever the same dictionary files would give another definition.
const DICTIONARY_INDEXES: &str = "state/dictionary.index/v2/";

/// The parts of all of a source's tables. Snowflake's stage points here.
pub fn ready_of_source(table: &TableId) -> String {
    format!("{READY}{}", source_path(table))
}

/// One generation's folder below [`ready_of_source`].
pub fn ready_below_source(table: &TableId, generation: u32) -> String {
    format!("{}/{}/", escape(&table.table), generation_name(generation))
}

/// The parts of one generation of a table.
pub fn ready(table: &TableId, generation: u32) -> String {
    ready_of_source(table) + &ready_below_source(table, generation)
}

/// A published part. `partition` is empty or ends in `/`, and a file's parts count from 1.
pub fn ready_part(table: &TableId, generation: u32, partition: &str, file_id: &str, number: usize) -> String {
    format!("{}{partition}{file_id}-{number:04}.parquet", ready(table, generation))
}

/// A table's CSV exports. They have no generation, so a rebuild's take the place of the old ones.
pub fn exports(table: &TableId) -> String {
    format!("exports/{}", table_path(table))
}

/// One export of one landed file, in the folder of [`exports`] or of [`staged_exports`].
pub fn export(folder: &str, file_id: &str, name: &str) -> String {
    format!("{folder}{file_id}/{name}")
}

/// Where a rebuild's exports wait for its switch. Below it they have the names that they get below [`exports`].
pub fn staged_exports(table: &TableId, generation: u32) -> String {
    format!("staged/{}{}/", table_path(table), generation_name(generation))
}

/// The job files of one function.
pub fn jobs(function: &str) -> String {
    format!("{JOBS}{function}/")
}

/// One job file. `id` is random.
pub fn job(function: &str, id: &str) -> String {
    format!("{}{id}.json", jobs(function))
}

/// The watermarks of a table's pulls of Data Lake objects.
pub fn object_pulls(table: &TableId) -> String {
    format!("{}pull/objects/", table_state(table))
}

/// The progress of a table's pulls through Compass.
pub fn compass_pulls(table: &TableId) -> String {
    format!("{}pull/compass/", table_state(table))
}

/// What the comparisons of a table's objects with landing have found.
pub fn comparisons(table: &TableId) -> String {
    format!("{}pull/comparisons/", table_state(table))
}

/// What stands for one of a table's pull folders once its source has started over so many times.
pub fn after_restarts(folder: String, restarts: u32) -> String {
    match restarts {
        0 => folder,
        _ => format!("{}.{restarts}/", folder.trim_end_matches('/')),
    }
}

/// The Infor tenants that a source has been pulled from.
pub fn pull_owners(tenant: &str, source: &str) -> String {
    format!("{STATE}{}source.pull/", source_path(&TableId::new(tenant, source, "")))
}

/// The markers of what a table's files have proved.
pub fn notation(table: &TableId) -> String {
    format!("{}notation/", table_state(table))
}

/// Those of the whole source, which only tables from before the first edition of the rules still go by.
pub fn source_notation(table: &TableId) -> String {
    format!("{STATE}{}source.notation/", source_path(table))
}

/// The name of the marker which says that a file has proved this decimal mark.
pub fn proved_mark(mark: DecimalMark) -> &'static str {
    match mark {
        DecimalMark::Point => "decimal-point",
        DecimalMark::Comma => "decimal-comma",
    }
}

/// The name of the marker which says that a file has proved this date order.
pub fn proved_order(order: DateOrder) -> &'static str {
    match order {
        DateOrder::Dmy => "day-first",
        DateOrder::Mdy => "month-first",
    }
}

/// The index of a set of dictionary files. `inputs` spells all that it depends on.
pub fn dictionary_index(inputs: &str) -> String {
    format!("{DICTIONARY_INDEXES}{:032x}", xxh3_128(inputs.as_bytes()))
}

/// A table's definition, as drawn from some indexes. `inputs` spells all that it depends on.
pub fn dictionary_table(inputs: &str, table: &str) -> String {
    format!("{}.tables/{}.json", dictionary_index(inputs), escape(table))
}

/// Names the tenant that owns a database in a warehouse.
pub fn database_owner(destination: &str) -> String {
    format!("{STATE}database.owners/{:016x}", xxh3_64(destination.as_bytes()))
}

/// Names the last version that was converted of a key that is overwritten.
pub fn last_converted(table: &TableId, key: &KeyHash) -> String {
    format!("{}overwritten/{key}.json", table_state(table))
}

/// Names the file that a snapshot folder was last seen to wait for. `marker` is the folder's `_SUCCESS`.
pub fn awaited_member(table: &TableId, marker: &KeyHash) -> String {
    format!("{}folders/{marker}.json", table_state(table))
}
