//! A sample of a file's keys, by which the files of one snapshot folder are compared without being read again.
//!
//! It has the rows whose keys have the lowest hashes. So where two files share many keys, their samples share some.

use std::hash::BuildHasher;

use erpipe_model::Guard;
use erpipe_model::settings::LoadMode;
use foldhash::quality::FixedState;
use serde::{Deserialize, Serialize};

use super::clash::{Comparison, as_stored, hash_rows};
use super::key;
use crate::cast::Stored;
use crate::erp::TableSpec;
use crate::error::Result;
use crate::plan::Plan;
use crate::rows::{Block, Rows};

const SAMPLED_ROWS: usize = 512;

/// The hash of a row's key, and that of its other values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SampledRow(pub u64, pub u64);

/// Empty for a file that is in no snapshot folder, or has no key to be guarded.
pub fn sample_keys(rows: &Rows, table: &TableSpec, plan: &Plan) -> Result<Vec<SampledRow>> {
    if plan.mode != LoadMode::SnapshotFolder
        || plan.schema.key.is_empty()
        || !table.settings.has_guard(Guard::Key)
    {
        return Ok(Vec::new());
    }
    let comparison = key::comparison(rows, plan);
    let merge = |one: Vec<_>, other| {
        let mut both = [one, other].concat();
        both.sort_unstable();
        both.truncate(SAMPLED_ROWS);
        both
    };
    Ok(rows.map_blocks(|block| sample_block(block, &comparison), merge)?.unwrap_or_default())
}

fn sample_block(block: &Block, comparison: &Comparison) -> Vec<SampledRow> {
    let mut lowest: Vec<_> = hash_rows(block, &comparison.identity, 0).into_iter().zip(0..).collect();
    if lowest.len() > SAMPLED_ROWS {
        lowest.select_nth_unstable(SAMPLED_ROWS);
        lowest.truncate(SAMPLED_ROWS);
    }
    let hash_rest = |row: usize| {
        let values = comparison.rest.iter().map(|&(input, cast)| as_stored(block.cells(input).at(row), cast));
        FixedState::default().hash_one(values.filter(|value| *value != Stored::Null).collect::<Vec<_>>())
    };
    lowest.into_iter().map(|(key, row)| SampledRow(key, hash_rest(row))).collect()
}
