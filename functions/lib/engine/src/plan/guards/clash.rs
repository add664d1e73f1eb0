//! Finds two different rows with one identity, in bounded memory.
//!
//! Most files have no identity twice, which the sorted hashes of the identities show. Only where
//! one comes twice are the other columns looked at.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::io;

use erpipe_model::value::Value;
use foldhash::quality::FixedState;
use rayon::prelude::*;

use crate::cast::{Cast, Stored};
use crate::rows::{self, Block, Rows, Spool, SpoolEntry};

/// The hashes are sorted in runs of this many, which is 8 MiB.
const RUN_ROWS: usize = 1 << 20;
const HELD_BYTES: usize = 16 << 20;
/// How many repeated identities one look at the rows settles.
const MOST_SUSPECTS: usize = 1 << 19;

/// A column of the file, with the cast that makes equal what the table will hold as equal.
type Compared = (usize, Option<Cast>);

#[derive(Default)]
pub(in crate::plan) struct Comparison {
    /// The columns that are to tell rows apart.
    pub identity: Vec<Compared>,
    /// Those in which two rows with one identity must not differ.
    pub rest: Vec<Compared>,
}

/// A row that differs from an earlier one with its identity.
pub(in crate::plan) struct Clash {
    pub block: Block,
    pub row: usize,
    /// Its number in the file.
    pub earlier_row: u64,
}

/// The first row with some identity.
struct FirstRow {
    number: u64,
    /// The identity under another seed, since among millions two may share one hash.
    identity: u64,
    rest: u64,
}

pub(in crate::plan) fn first_clash(rows: &Rows, comparison: &Comparison) -> io::Result<Option<Clash>> {
    let hashes = Hashes::of(rows, &comparison.identity)?;
    let mut suspects = HashMap::new();
    for bucket in 0..hashes.buckets.len() {
        suspects.extend(hashes.repeated_in(bucket)?.into_iter().map(|hash| (hash, None)));
        let is_due = suspects.len() >= MOST_SUSPECTS || bucket + 1 == hashes.buckets.len();
        if is_due && !suspects.is_empty() {
            if let Some(clash) = compare(rows, comparison, &mut suspects)? {
                return Ok(Some(clash));
            }
            suspects.clear();
        }
    }
    Ok(None)
}

/// The hashes of all identities, dealt into buckets that each fit in memory.
struct Hashes {
    spool: Spool,
    buckets: Vec<Vec<SpoolEntry>>,
}

impl Hashes {
    fn of(rows: &Rows, identity: &[Compared]) -> io::Result<Self> {
        let count = (rows.count() as usize).div_ceil(RUN_ROWS).max(1);
        let mut hashes =
            Self { spool: Spool::new(HELD_BYTES), buckets: (0..count).map(|_| Vec::new()).collect() };
        for batch in rows::batches(&rows.blocks, usize::MAX, RUN_ROWS) {
            let by_block =
                batch.par_iter().map(|spooled| Ok(hash_rows(&rows.spool.load(spooled)?, identity, 0)));
            hashes.add(by_block.collect::<io::Result<Vec<_>>>()?.concat())?;
        }
        Ok(hashes)
    }

    fn add(&mut self, mut run: Vec<u64>) -> io::Result<()> {
        run.par_sort_unstable();
        let count = self.buckets.len() as u128;
        let bucket_of = |hash: &u64| ((u128::from(*hash) * count) >> 64) as usize;
        for piece in run.chunk_by(|one, next| bucket_of(one) == bucket_of(next)) {
            // To have come twice is enough, however often a hash comes.
            let kept = piece.chunk_by(u64::eq).flat_map(|equal| equal.iter().take(2));
            let bytes: Vec<_> = kept.flat_map(|hash| hash.to_le_bytes()).collect();
            self.buckets[bucket_of(&piece[0])].push(self.spool.push(&bytes.into())?);
        }
        Ok(())
    }

    fn repeated_in(&self, bucket: usize) -> io::Result<Vec<u64>> {
        let mut hashes = Vec::new();
        for entry in &self.buckets[bucket] {
            hashes.extend(self.spool.get(entry)?.as_chunks().0.iter().copied().map(u64::from_le_bytes));
        }
        hashes.par_sort_unstable();
        Ok(hashes.chunk_by(u64::eq).filter(|equal| equal.len() > 1).map(|equal| equal[0]).collect())
    }
}

fn compare(
    rows: &Rows,
    comparison: &Comparison,
    suspects: &mut HashMap<u64, Option<FirstRow>>,
) -> io::Result<Option<Clash>> {
    for spooled in &rows.blocks {
        let block = rows.spool.load(spooled)?;
        let hashes = hash_rows(&block, &comparison.identity, 0);
        if !hashes.iter().any(|hash| suspects.contains_key(hash)) {
            continue;
        }
        let identities = hash_rows(&block, &comparison.identity, 1);
        let rests = hash_rows(&block, &comparison.rest, 0);
        for (row, hash) in hashes.iter().enumerate() {
            let Some(first) = suspects.get_mut(hash) else { continue };
            let own = FirstRow { number: block.origin(row).row, identity: identities[row], rest: rests[row] };
            let first = first.get_or_insert(own);
            if first.identity == identities[row] && first.rest != rests[row] {
                return Ok(Some(Clash { earlier_row: first.number, block, row }));
            }
        }
    }
    Ok(None)
}

/// A value as the table will hold it. Missing, NULL and blank are equal.
pub(super) fn as_stored(value: Value<'_>, cast: Option<Cast>) -> Stored<'_> {
    if value.is_blank() {
        return Stored::Null;
    }
    cast.and_then(|cast| cast.apply(value).ok()).unwrap_or_else(|| Stored::Bytes(value.spelling()))
}

/// One hash for each row, of its values in some columns.
pub(super) fn hash_rows(block: &Block, columns: &[Compared], seed: u64) -> Vec<u64> {
    let hasher = FixedState::with_seed(seed);
    let mut hashes = vec![seed; block.rows()];
    let mut by_row = Vec::with_capacity(block.rows());
    for &(input, cast) in columns {
        let cells = block.cells(input);
        let by_id: Vec<_> = cells.values().map(|value| hasher.hash_one(as_stored(value, cast))).collect();
        by_row.clear();
        cells.ids.look_up(&by_id, &mut by_row);
        for (hash, cell) in hashes.iter_mut().zip(&by_row) {
            *hash = hasher.hash_one((*hash, cell));
        }
    }
    hashes
}
