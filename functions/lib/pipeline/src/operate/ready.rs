//! The parts in `ready/` with their sizes, held so that a million take 24 MB.

use erpipe_model::TableId;
use erpipe_model::keys::{self, KeyHash};
use erpipe_model::landing::is_litter;
use erpipe_store::{Store, Version, found, parallel};

use crate::error::Result;

/// Sorted by their keys' hashes.
pub(super) struct ReadyParts {
    parts: Vec<(KeyHash, u64)>,
    /// For each, whether a file's commit lists it.
    is_claimed: Vec<bool>,
}

impl ReadyParts {
    pub fn of_generation(lake: &dyn Store, table: &TableId, generation: u32) -> Result<Self> {
        let is_part =
            |last: &&Version| last.is_latest && (!is_litter(&last.key) || last.key.ends_with(".parquet"));
        let mut parts = Vec::new();
        lake.each_history(&keys::ready(table, generation), &mut |history| {
            parts.extend(history.last().filter(is_part).map(hash_and_size));
            Ok(())
        })?;
        Ok(Self::new(parts))
    }

    /// Those of some keys that exist.
    pub fn of_keys(lake: &dyn Store, keys: &[String]) -> Result<Self> {
        let listed = parallel::requests(keys, |key| found(lake.latest(key)))?;
        Ok(Self::new(listed.iter().flatten().map(hash_and_size).collect()))
    }

    fn new(mut parts: Vec<(KeyHash, u64)>) -> Self {
        parts.sort_unstable();
        Self { is_claimed: vec![false; parts.len()], parts }
    }

    fn position(&self, key: &str) -> Option<usize> {
        self.parts.binary_search_by_key(&KeyHash::of(key), |(hash, _)| *hash).ok()
    }

    /// Notes that a part belongs to a file, and gives its size if it is there.
    pub fn claim(&mut self, key: &str) -> Option<u64> {
        let position = self.position(key)?;
        self.is_claimed[position] = true;
        Some(self.parts[position].1)
    }

    pub fn is_unclaimed(&self, key: &str) -> bool {
        self.position(key).is_some_and(|position| !self.is_claimed[position])
    }

    pub fn unclaimed(&self) -> usize {
        self.is_claimed.iter().filter(|is_claimed| !**is_claimed).count()
    }
}

fn hash_and_size(part: &Version) -> (KeyHash, u64) {
    (KeyHash::of(&part.key), part.size)
}
