//! Takes a file's rows out of one generation again, however far the file has come.

use erpipe_model::keys::{self, Withdrawal, WorkOwner};

use super::publish::Publisher;
use crate::error::Result;
use crate::ledger::Commit;

/// Doing it twice does no harm, and finishes what a crash has left.
pub(crate) fn withdraw(publisher: Publisher, owner: WorkOwner, key: &str, why: Withdrawal) -> Result<()> {
    let ledger = publisher.lake.ledger(&owner.table, owner.generation);
    ledger.mark_withdrawn(&owner.tag, key, why)?;
    // Either no attempt at the file can win from now on, or this is the one that has won.
    let commit = ledger.offer(&Commit::void(owner, key))?;
    // Its own publishing may never get that far, and no later version sees to them.
    let is_unpublished = || -> Result<bool> {
        Ok(ledger.list_file(&commit.tag)?.get(&commit.tag).is_none_or(|entry| entry.load().is_none()))
    };
    let has_grown = !commit.is_void() && !commit.replaces.is_empty();
    if why == Withdrawal::Retracted || (has_grown && is_unpublished()?) {
        withdraw_replaced(publisher, &commit)?;
    }
    remove_rows(publisher, &commit)
}

/// Removes what a withdrawn file's commit has put into `ready/`, the exports and the warehouse.
pub(crate) fn remove_rows(publisher: Publisher, commit: &Commit) -> Result<()> {
    let Publisher { lake, warehouse } = publisher;
    let Commit { table, generation, .. } = commit;
    if commit.parts.is_empty() {
        return Ok(());
    }
    // The work goes first, so that a publisher that is under way finds nothing more to copy.
    lake.store.delete(&commit.work())?;
    let mut published = commit.ready_parts();
    published.extend(commit.exports_in(&keys::staged_exports(table, *generation)));
    if *generation <= publisher.live_beside(table, *generation)? {
        published.extend(commit.exports_in(&keys::exports(table)));
    }
    lake.store.delete(&published.into_iter().map(|(_, key)| key).collect::<Vec<_>>())?;

    let Some(tenant) = publisher.served(table)? else { return Ok(()) };
    let version = lake.history.amend(table, *generation, |schema| schema.has_withdrawals = true)?;
    publisher.prepare(table, *generation, version)?;
    warehouse.withdraw(&tenant, table, *generation, &commit.file_id)
}

/// Withdraws the versions that a published file has grown from.
pub(super) fn replace_earlier_versions(publisher: Publisher, commit: &Commit) -> Result<()> {
    if commit.replaces.is_empty() {
        return Ok(());
    }
    // Or their rows would be missing until the pipe gets to this file. What COPY refuses, the sweep reports.
    if !commit.parts.is_empty()
        && let Some(tenant) = publisher.served(&commit.table)?
    {
        let parts: Vec<_> = commit.ready_parts().into_iter().map(|(_, key)| key).collect();
        publisher.warehouse.copy(&tenant, &commit.table, commit.generation, &parts)?;
    }
    withdraw_replaced(publisher, commit)
}

fn withdraw_replaced(publisher: Publisher, commit: &Commit) -> Result<()> {
    for tag in &commit.replaces {
        withdraw(publisher, WorkOwner { tag: *tag, ..commit.owner() }, &commit.key, Withdrawal::Replaced)?;
    }
    Ok(())
}
