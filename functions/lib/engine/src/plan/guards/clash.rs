//! Finds two different rows with one identity, in bounded memory.
//!
//! Most files have no identity twice, which the sorted hashes of the identities show. Only where
//! one comes twice are the other columns hashed too, and only where those differ are the rows looked for.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::io;

use erpipe_model::value::Value;
use foldhash::quality::FixedState;
use rayon::prelude::*;

use crate::cast::{Cast, Stored};
use crate::rows::{self, Block, Rows, Spool, SpoolEntry};

/// The hashes are sorted in runs of this many rows, which are 4 or 8 MiB.
const RUN_ROWS: usize = 1 << 19;
const HELD_BYTES: usize = 8 << 20;
/// Two identities hardly ever share a hash, so one look at the rows needs only a few suspects.
const MOST_SUSPECTS: usize = 1000;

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
    let identities = |block: &Block| hash_rows(block, &comparison.identity, 0).into_iter();
    let alone = Hashes::of(rows, |block| identities(block).map(|identity| [identity]).collect())?;
    if alone.suspects().find(|suspects| !suspects.as_ref().is_ok_and(Vec::is_empty)).transpose()?.is_none() {
        return Ok(None);
    }
    drop(alone);

    let with_rest = |block: &Block| {
        identities(block).zip(hash_rows(block, &comparison.rest, 0)).map(<[u64; 2]>::from).collect()
    };
    for suspects in Hashes::of(rows, with_rest)?.suspects() {
        let mut suspects: HashMap<_, _> = suspects?.into_iter().map(|hash| (hash, None)).collect();
        if !suspects.is_empty()
            && let Some(clash) = compare(rows, comparison, &mut suspects)?
        {
            return Ok(Some(clash));
        }
    }
    Ok(None)
}

/// For each row the hash of its identity, and with `N` of 2 that of its other columns. They are dealt by
/// identity into buckets that each fit in memory.
struct Hashes<const N: usize> {
    spool: Spool,
    buckets: Vec<Vec<SpoolEntry>>,
}

impl<const N: usize> Hashes<N> {
    fn of(rows: &Rows, hash: impl Fn(&Block) -> Vec<[u64; N]> + Sync) -> io::Result<Self> {
        let count = (rows.count() as usize).div_ceil(RUN_ROWS).max(1);
        let mut hashes =
            Self { spool: Spool::new(HELD_BYTES), buckets: (0..count).map(|_| Vec::new()).collect() };
        for batch in rows::batches(&rows.blocks, usize::MAX, RUN_ROWS) {
            let by_block = batch.par_iter().map(|spooled| Ok(hash(&rows.spool.load(spooled)?)));
            hashes.add(by_block.collect::<io::Result<Vec<_>>>()?.concat())?;
        }
        Ok(hashes)
    }

    /// Sorts them. Of rows that are equal in all their columns, one stands for all.
    fn sort(hashes: &mut Vec<[u64; N]>) {
        hashes.par_sort_unstable();
        if N > 1 {
            hashes.dedup();
        }
    }

    fn add(&mut self, mut run: Vec<[u64; N]>) -> io::Result<()> {
        Self::sort(&mut run);
        let count = self.buckets.len() as u128;
        let bucket_of = |hash: &[u64; N]| ((u128::from(hash[0]) * count) >> 64) as usize;
        for piece in run.chunk_by(|one, next| bucket_of(one) == bucket_of(next)) {
            let mut bytes = Vec::with_capacity(size_of_val(piece));
            // To have come twice is enough, however often an identity comes.
            for alike in piece.chunk_by(|one, next| one[0] == next[0]) {
                for word in alike[..alike.len().min(2)].as_flattened() {
                    bytes.extend_from_slice(&word.to_le_bytes());
                }
            }
            self.buckets[bucket_of(&piece[0])].push(self.spool.push(&bytes.into())?);
        }
        Ok(())
    }

    /// For each bucket, some of the identities that come twice.
    fn suspects(&self) -> impl Iterator<Item = io::Result<Vec<u64>>> {
        self.buckets.iter().map(|bucket| {
            let mut words = Vec::new();
            for entry in bucket {
                words.extend(self.spool.get(entry)?.as_chunks().0.iter().copied().map(u64::from_le_bytes));
            }
            let mut hashes = words.as_chunks::<N>().0.to_vec();
            Self::sort(&mut hashes);
            let repeated = hashes.chunk_by(|one, next| one[0] == next[0]).filter(|alike| alike.len() > 1);
            Ok(repeated.map(|alike| alike[0][0]).take(MOST_SUSPECTS).collect())
        })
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
