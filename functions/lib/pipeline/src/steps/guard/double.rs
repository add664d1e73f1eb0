//! Whether a file has the bytes of one that has loaded under another key.

use std::collections::HashSet;

use erpipe_model::keys::{self, HistoryRecord, KeyHash};
use erpipe_model::{Fault, Guard};
use erpipe_store::{parallel, record};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::steps::file::TableFile;

/// The first key under which some bytes have loaded.
#[derive(Serialize, Deserialize)]
struct Owner {
    key_hash: KeyHash,
    /// A ledger's listing does not give it.
    key: Option<String>,
}

/// Makes the file's key the owner of its bytes, or says whose they are.
pub(super) fn claim(file: &TableFile, digest: &str) -> Result<Option<Fault>> {
    index_earlier_files(file)?;
    let store = &*file.pipeline.lake.store;
    let own = Owner { key_hash: file.tag().key, key: Some(file.version().key.clone()) };
    let mut claim = 1;
    loop {
        let key = keys::digest_owner(file.table, digest, claim);
        if record::create(store, &key, &own)? {
            return Ok(None);
        }
        let owner: Owner = record::read(store, &key)?;
        if owner.key_hash == own.key_hash {
            return Ok(None);
        }
        if !file.generations.has_retracted(&owner.key_hash, digest) {
            let owner = owner.key.unwrap_or_else(|| "an earlier file".to_owned());
            let problem = format!(
                "it has the same bytes as {owner}, and the table has no key to tell their rows apart"
            );
            return Ok(Some(
                Guard::Double
                    .holds(Fault::new(problem, "dismiss it if it is a copy, or set key for this table")),
            ));
        }
        claim += 1;
    }
}

/// Once for each table: the files that have loaded without a claim, as those of format 1 have.
fn index_earlier_files(file: &TableFile) -> Result<()> {
    let lake = &file.pipeline.lake;
    if lake.history.last_seen(file.table)?.has(&HistoryRecord::DigestsIndexed) {
        return Ok(());
    }
    let entries = lake.ledger(file.table, file.generations.live()).list_all()?;
    // An invocation that runs out of time leaves the next one less to do.
    let indexed: HashSet<_> = lake.store.list(&keys::digests(file.table))?.into_iter().collect();
    let mut claims = Vec::new();
    for (tag, load) in entries.with_rows() {
        let key = keys::digest_owner(file.table, load.digest.as_deref().unwrap_or_default(), 1);
        if !indexed.contains(&key) {
            claims.push((key, Owner { key_hash: tag.key, key: None }));
        }
    }
    parallel::requests(&claims, |(key, owner)| record::create(&*lake.store, key, owner))?;
    lake.history.mark(file.table, HistoryRecord::DigestsIndexed)
}
