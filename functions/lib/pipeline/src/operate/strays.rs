//! Finds what is in `ready/` and in no ledger, and what the ledger needs and the schema history lacks.

use std::collections::BTreeSet;

use erpipe_model::TableId;
use erpipe_model::keys::{self, FileTag, HistoryRecord};
use erpipe_model::text::counted;
use erpipe_store::parallel;

use super::ready::ReadyParts;
use crate::error::Result;
use crate::lake::Lake;

/// Says which of the parts belong to no file. Their rows are in the views all the same.
/// The files of the sorted tags in `audited` have claimed theirs.
pub(super) fn stray_parts(
    lake: &Lake,
    table: &TableId,
    generation: u32,
    mut ready: ReadyParts,
    audited: &[FileTag],
) -> Result<Option<String>> {
    if ready.unclaimed() == 0 {
        return Ok(None);
    }
    // The rest may be of files that were on their way. A part is published only after its commit.
    let ledger = lake.ledger(table, generation);
    let mut others = Vec::new();
    ledger.each_key(|_, entries| {
        let committed = entries.iter().filter(|(_, entry)| entry.has_commit).map(|(tag, _)| *tag);
        others.extend(committed.filter(|tag| audited.binary_search(tag).is_err()));
    })?;
    for commit in parallel::requests(&others, |tag| ledger.read_commit(tag))? {
        for (_, key) in commit.ready_parts() {
            ready.claim(&key);
        }
    }
    let mut first = None;
    lake.store.each_key(&keys::ready(table, generation), &mut |key| {
        if first.is_none() && ready.is_unclaimed(&key) {
            first = Some(key);
        }
        Ok(())
    })?;
    Ok(first.map(|first| {
        format!(
            "{table} has {} that no file in its ledger accounts for, such as {}\n  restore its state, or run erpipe rebuild",
            counted(ready.unclaimed(), "stray part"),
            lake.store.url(&first)
        )
    }))
}

/// Says which of a table's schema records are gone. The views may then lack columns, or round.
/// `needed` are the versions that its files were written under.
pub(super) fn missing_records(lake: &Lake, table: &TableId, needed: &BTreeSet<u32>) -> Result<Vec<String>> {
    let generations = lake.history.list(table)?;
    let generation = generations.live();
    let mut missing = generations.missing_records();
    for &version in needed.range(1..) {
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
