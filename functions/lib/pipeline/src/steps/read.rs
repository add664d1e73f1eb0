//! Scans a landed file, and takes its digest on the way.

use std::collections::BTreeSet;

use erpipe_engine::Rows;
use erpipe_engine::erp::TableSpec;

use super::file::TableFile;
use super::pace::{Pace, Timed};
use crate::error::Result;
use crate::landing::{Digesting, Prefix};

/// A larger file waits for the files before it, so that only one such is in memory.
const LIGHT_BYTES: u64 = 6 << 20;

/// A file that has been read.
pub(super) struct Scanned {
    pub rows: Rows,
    /// Of its bytes.
    pub digest: String,
    pub prefixes: Vec<Prefix>,
}

/// `prefix_sizes` are those of the earlier versions that it may begin with.
pub(super) fn read(
    file: &TableFile,
    spec: &TableSpec,
    prefix_sizes: BTreeSet<u64>,
    pace: &Pace,
) -> Result<Scanned> {
    let version = file.version();
    pace.check()?;
    let known = file.pipeline.lake.history.last_seen_schema(file.table, file.generation)?;
    let watch = |unpacked: u64| {
        if unpacked.max(version.size) > LIGHT_BYTES {
            file.wait_for_earlier_files();
        }
        pace.check()
    };
    let on_read = |count| {
        pace.count_read(count);
        if let Some(slot) = file.slot {
            (slot.on_read)(count);
        }
    };
    watch(0)?;
    let download = Timed { source: file.pipeline.landing.open(version)?, pace };
    let mut source = Digesting::new(Box::new(download), &on_read).with_prefixes(prefix_sizes);
    let rows = pace.work_on(|| spec.read(&mut source, version.size, &known.schema, &watch));
    let rows = rows.map_err(|error| pace.explain(error))?;
    let (digest, prefixes) = source.finish()?;
    Ok(Scanned { rows, digest, prefixes })
}
