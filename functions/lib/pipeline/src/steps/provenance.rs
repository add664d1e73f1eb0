//! Works out the `_file`, `_file_id` and `_landed_at` of a file's rows, which put them in landing order.

use erpipe_engine::plan::Provenance;
use erpipe_store::NANOS_PER_SECOND;

use super::arrivals::Arrivals;
use super::file::TableFile;
use crate::error::Result;
use crate::landing::{file_id, stated_landing};

pub(super) fn of(file: &TableFile, digest: &str) -> Result<Provenance> {
    let key = &file.version().key;
    let landed_at = landed_at(file, digest)?;
    let file_id = file_id(key, landed_at, order_in_second(file, landed_at), digest);
    Ok(Provenance { file: key.clone(), file_id, landed_at })
}

/// A key's versions count in the order in which they arrived, whatever their times say.
pub(super) fn landed_at(file: &TableFile, digest: &str) -> Result<i64> {
    // A repeat stands in for the version that it replaced, and a rebuild must not move its rows in time.
    if let Some(original) = file.precedent.original(file, digest).and_then(|entry| entry.load()) {
        return Ok(original.landed_at);
    }
    let version = file.version();
    let stated = stated_landing(file.landed);
    let before =
        file.entries.last_before(version.arrived, |entry| entry.load().is_some() && !entry.is_retracted());
    match before.and_then(|(_, entry)| entry.load()) {
        // A restored backup, say. It follows all that arrived before it.
        Some(before) if before.landed_at > stated => {
            Ok(Arrivals::of(file)?.last_landing_before(version).unwrap_or(stated).max(before.landed_at) + 1)
        }
        _ => Ok(stated),
    }
}

fn order_in_second(file: &TableFile, landed_at: i64) -> u32 {
    let version = file.version();
    if !file.landed.earlier().is_empty() {
        return version.arrived.rem_euclid(NANOS_PER_SECOND) as u32;
    }
    // Where the store keeps no earlier version, the ledger must make up for it.
    let earlier = file.entries.iter().filter(|(_, entry)| entry.arrived < version.arrived);
    let loads = earlier.filter_map(|(_, entry)| entry.load());
    match loads.filter(|load| load.landed_at == landed_at).count() as u32 {
        0 => version.modified.rem_euclid(NANOS_PER_SECOND) as u32,
        count => NANOS_PER_SECOND as u32 + count,
    }
}
