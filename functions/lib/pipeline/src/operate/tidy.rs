//! Deletes what crashes and lost events have left between the functions.

use std::collections::BTreeMap;

use erpipe_model::keys::{self, WorkOwner};
use erpipe_store::{Store, found, parallel, record};

use crate::clock::now;
use crate::error::{Error, Result};
use crate::lake::Lake;
use crate::ledger::FileState;

/// Past all deliveries of a job's message. If its file is still unfinished, the sweep sends a new job.
const JOB_LIFETIME_SECONDS: i64 = 2 * 86_400;
const MOST_JOBS: usize = 1000;

/// What is under `work/`.
#[derive(Default)]
pub(super) struct Work {
    pub by_owner: BTreeMap<WorkOwner, Vec<String>>,
    /// One for each key that names no owner.
    unreadable: Vec<Error>,
}

pub(super) fn list_work(store: &dyn Store) -> Result<Work> {
    let mut work = Work::default();
    for key in store.list(keys::WORK)? {
        match record::require_name(store, &key, WorkOwner::parse(&key)) {
            Ok(Some(owner)) => work.by_owner.entry(owner).or_default().push(key),
            Ok(None) => {}
            Err(error) => work.unreadable.push(error.into()),
        }
    }
    Ok(work)
}

/// Returns why some things had to stay, which someone must look at.
pub(super) fn tidy(lake: &Lake) -> Result<Vec<Error>> {
    let Work { by_owner, unreadable: mut left } = list_work(&*lake.store)?;
    let owners = Vec::from_iter(by_owner);
    for deleted in parallel::each_request(&owners, |(owner, keys)| delete_if_ended(lake, owner, keys)) {
        match deleted {
            Err(error) if error.is_lasting() => left.push(error),
            other => other?,
        }
    }
    lake.store.tidy(keys::WORK);
    delete_old_jobs(&*lake.store)?;
    Ok(left)
}

/// Until a file or its generation has ended, any attempt's parts may yet become its commit.
fn delete_if_ended(lake: &Lake, owner: &WorkOwner, keys: &[String]) -> Result<()> {
    let entries = lake.ledger(&owner.table, owner.generation).list_file(&owner.tag)?;
    let has_ended = matches!(entries.state(&owner.tag), FileState::Done | FileState::Withdrawn);
    if has_ended || !lake.history.list(&owner.table)?.is_open(owner.generation) {
        lake.store.delete(keys)?;
    }
    Ok(())
}

fn delete_old_jobs(store: &dyn Store) -> Result<()> {
    let mut keys = store.list(keys::JOBS)?;
    keys.truncate(MOST_JOBS);
    let mut old = Vec::new();
    for job in parallel::requests(&keys, |key| found(store.latest(key)))?.into_iter().flatten() {
        if now() - job.modified_seconds() > JOB_LIFETIME_SECONDS {
            old.push(job.key);
        }
    }
    Ok(store.delete(&old)?)
}
