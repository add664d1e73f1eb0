//! Finds what is in `ready/` and in no ledger, and what the ledger needs and the schema history lacks.

use std::collections::HashSet;

use erpipe_model::TableId;
use erpipe_model::keys::{self, HistoryRecord};
use erpipe_model::landing::is_litter;
use erpipe_model::text::counted;
use erpipe_store::parallel;

use super::audit::Audit;
use crate::error::Result;
use crate::lake::Lake;

/// The live generation's parts, listed before its audit. A part is published only after its commit.
pub(super) fn list_parts(lake: &Lake, table: &TableId, generation: u32) -> Result<Vec<String>> {
    let mut parts = lake.store.list(&keys::ready(table, generation))?;
    parts.retain(|key| !is_litter(key) || key.ends_with(".parquet"));
    Ok(parts)
}

/// Says which of the parts belong to no file. Their rows are in the views all the same.
pub(super) fn stray_parts(
    lake: &Lake,
    table: &TableId,
    generation: u32,
    mut parts: Vec<String>,
    audits: &[Audit],
) -> Result<Option<String>> {
    let audited: HashSet<_> = audits.iter().flat_map(|audit| &audit.parts).collect();
    parts.retain(|key| !audited.contains(key));
    if parts.is_empty() {
        return Ok(None);
    }
    // The rest may be of files that were on their way.
    let ledger = lake.ledger(table, generation);
    let entries = ledger.list_all()?;
    let audited: HashSet<_> = audits.iter().map(|audit| &audit.tag).collect();
    let others: Vec<_> =
        entries.iter().filter(|(tag, entry)| entry.has_commit && !audited.contains(tag)).collect();
    let commits = parallel::requests(&others, |(tag, _)| ledger.read_commit(tag))?;
    let committed: HashSet<_> =
        commits.iter().flat_map(|commit| commit.ready_parts()).map(|(_, key)| key).collect();
    parts.retain(|key| !committed.contains(key));
    Ok(parts.first().map(|first| {
        format!(
            "{table} has {} that no file in its ledger accounts for, such as {}\n  restore its state, or run erpipe rebuild",
            counted(parts.len(), "stray part"),
            lake.store.url(first)
        )
    }))
}

/// Says which of a table's schema records are gone. The views may then lack columns, or round.
pub(super) fn missing_records(lake: &Lake, table: &TableId, audits: &[Audit]) -> Result<Vec<String>> {
    let generations = lake.history.list(table)?;
    let generation = generations.live();
    let mut missing = generations.missing_records();
    for version in audits.iter().map(|audit| audit.schema_version).filter(|&version| version > 0) {
        let record = HistoryRecord::Schema { generation, version };
        if !generations.has(&record) {
            missing.insert(record);
        }
    }
    let describe = |record: HistoryRecord| {
        format!("{} is missing\n  restore it, or run erpipe rebuild", lake.store.url(&record.key(table)))
    };
    Ok(missing.into_iter().map(describe).collect())
}
