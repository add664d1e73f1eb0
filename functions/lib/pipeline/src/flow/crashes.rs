//! Fails a file that ends the function each time, as one does that needs more memory than there is.
//!
//! A function that dies records nothing. So a file that may have been tried before leaves a marker while it is
//! worked on, and a marker that outlives its invocation counts as a crash. A fresh file costs no request.

use erpipe_model::Fault;
use erpipe_model::keys::{self, WorkOwner};
use erpipe_store::Store;
use erpipe_store::record::{self, Marker};

use crate::clock::{Budget, now};
use crate::error::Result;
use crate::jobs::{Function, unique_name};
use crate::lake::Lake;
use crate::ledger::{Commit, Failure};
use crate::steps::{FileReport, Outcome};

/// Neither the queue nor the sweep brings a file back this soon after a crash.
const FRESH_SECONDS: i64 = 300;
const MOST_CRASHES: usize = 3;

/// Does a function's work on a file, which has been due since a time, unless that has crashed too often.
pub(super) fn count_crashes(
    lake: &Lake,
    function: Function,
    file: &Commit,
    due_since: i64,
    budget: Option<Budget>,
    work: impl FnOnce() -> Result<FileReport>,
) -> Result<FileReport> {
    let Some(budget) = budget.filter(|_| now() - due_since >= FRESH_SECONDS) else { return work() };
    let store = &*lake.store;
    let owner = file.owner();
    if crashes(store, &owner, function)? >= MOST_CRASHES {
        return fail(lake, function, file);
    }
    let marker = owner.try_marker(function.name(), budget.last_second(), &unique_name());
    record::create(store, &marker, &Marker {})?;
    let report = work();
    let cleared = store.delete(&[marker]);
    let report = report?;
    cleared?;
    Ok(report)
}

fn crashes(store: &dyn Store, owner: &WorkOwner, function: Function) -> Result<usize> {
    let markers = store.list(&owner.folder(function.name()))?;
    Ok(markers.iter().filter_map(|key| keys::deadline_of_try(key)).filter(|end| *end < now()).count())
}

fn fail(lake: &Lake, function: Function, file: &Commit) -> Result<FileReport> {
    let problem = format!(
        "{} has ended {MOST_CRASHES} times amid this file, by a crash or for lack of memory or time",
        function.name()
    );
    let remedy = "load it with erpipe replay, and see the function's log for the cause";
    let message = Fault::new(problem, remedy).describe(&file.key);
    let failure = Failure {
        key: file.key.clone(),
        landed_at: file.landed_at,
        message: message.clone(),
        is_held: false,
    };
    let ledger = lake.ledger(&file.table, file.generation);
    ledger.add_failure(file.tag, file.arrived, &ledger.list_file(&file.tag)?, &failure)?;
    Ok(FileReport::on_commit(file, Outcome::Failed(message)))
}
