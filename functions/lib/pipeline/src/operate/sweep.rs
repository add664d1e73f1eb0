//! The scheduled sweep, which mends lost events, skipped parts and stale views.

use std::collections::BTreeSet;

use erpipe_model::keys::FileTag;
use erpipe_model::{Scope, TableId};
use erpipe_store::{NANOS_PER_SECOND, Version, parallel};
use serde::Serialize;

use super::audit::{Mend, audit_files};
use super::checkpoint::Checkpoint;
use super::interrupted::finish_interrupted;
use super::inventory::{Inventory, TableInventory};
use super::status::STUCK_AFTER_SECONDS;
use super::tidy::tidy;
use super::unsealed::{self, unsealed_folders};
use super::views::ViewCheck;
use crate::clock::{Budget, now};
use crate::error::{Error, Result};
use crate::jobs::{self, Function, Notice};
use crate::lake::Pipeline;
use crate::landing::tag_of;
use crate::ledger::{Entry, FileState};
use crate::steps::Publisher;

/// How many landed versions one sweep lists. S3 cannot list by time, so a larger bucket takes several.
const WINDOW: usize = 100_000;
/// A manifest that is older than its marker by more than this has been checked before.
const RECENT_MANIFEST_SECONDS: i64 = 86_400;

/// What one sweep found and did.
#[derive(Debug, Default, Serialize)]
pub struct Sweep {
    /// How many files it looked at.
    pub files: usize,
    /// The keys that it sent to `convert` again.
    pub resent: Vec<String>,
    /// The keys whose parts it had the warehouse load.
    pub mended: Vec<String>,
    /// The views that it found stale, and made anew.
    pub mended_views: Vec<String>,
    /// What it could not mend, each with the reason.
    pub unreconciled: Vec<String>,
    /// The tables that the last whole pass found silent.
    pub silent: Vec<TableId>,
}

/// Looks at the files that have arrived since the last sweep, and at those that it left open.
/// A file is left alone for its first `grace` seconds.
pub fn sweep(pipeline: &Pipeline, grace: i64, budget: Option<Budget>) -> Result<Sweep> {
    sweep_window(pipeline, WINDOW, grace, budget)
}

/// As [`sweep`], over the next `most` versions in landing.
pub fn sweep_window(pipeline: &Pipeline, most: usize, grace: i64, budget: Option<Budget>) -> Result<Sweep> {
    let lake = &pipeline.lake;
    let mut checkpoint = Checkpoint::latest(&*lake.store)?;
    let window = checkpoint.next_window(&*pipeline.landing, most)?;
    let inventory = Inventory::of(window.versions, lake, &Scope::default(), None, |version| {
        checkpoint.is_unchecked(version)
    })?;

    let mut sweeper = Sweeper { pipeline, grace, sweep: Sweep::default(), open: BTreeSet::new() };
    sweeper.check_tables(&inventory, budget);
    sweeper.check_views(&inventory, budget)?;
    sweeper.check_unplaced(&inventory)?;
    for (error, versions) in inventory.blocked.iter().filter(|(_, versions)| !versions.is_empty()) {
        sweeper.give_up(versions.iter(), error.to_string());
    }
    inventory.end_unplaced_failures(lake)?;

    let Sweeper { mut sweep, open, .. } = sweeper;
    checkpoint.advance(window.last_key, open, &inventory)?;
    checkpoint.save(&*lake.store)?;
    sweep.unreconciled.extend(tidy(lake)?.iter().map(Error::to_string));
    sweep.silent = checkpoint.silent;
    Ok(sweep)
}

struct Sweeper<'a> {
    pipeline: &'a Pipeline,
    /// How long a file may be on its way.
    grace: i64,
    sweep: Sweep,
    /// The keys that the next sweep must look at again.
    open: BTreeSet<String>,
}

impl Sweeper<'_> {
    fn check_tables(&mut self, inventory: &Inventory, budget: Option<Budget>) {
        for (id, table) in &inventory.tables {
            let is_late = budget.is_some_and(|budget| budget.is_nearly_spent());
            let checked =
                if is_late { Err(Error::OutOfTime) } else { self.check_table(inventory, id, table) };
            // One tenant's warehouse must not keep the others from being swept.
            if let Err(error) = checked {
                self.give_up(table.versions(), format!("{id}: {error}"));
            }
        }
    }

    fn check_table(&mut self, inventory: &Inventory, id: &TableId, table: &TableInventory) -> Result<()> {
        let mut loaded = Vec::new();
        for version in table.versions() {
            self.sweep.files += 1;
            match table.entries.state(version) {
                FileState::New | FileState::Committed => self.resend(version)?,
                // It stays in view, so that its rows are checked once it is replayed.
                FileState::Failed => self.keep_open(version),
                FileState::Done | FileState::Withdrawn => loaded.push(tag_of(version)),
                FileState::Waived => {}
            }
        }
        for folder in &table.folders {
            loaded.extend(self.check_manifests(id, table, &folder.marker.version)?);
        }
        for last in unsealed_folders(&*self.pipeline.landing, &self.pipeline.lake, inventory, id)? {
            self.keep_open(last);
            if now() - last.modified_seconds() > STUCK_AFTER_SECONDS {
                self.sweep.unreconciled.push(format!("{}: {}", last.key, unsealed::REASON));
            }
        }
        let publisher = Publisher::of(self.pipeline);
        for audit in audit_files(
            publisher,
            id,
            table.generation,
            &table.entries,
            &loaded,
            Mend::OlderThan(self.grace),
        )? {
            if audit.was_mended {
                self.sweep.mended.push(audit.key.clone());
            }
            if !audit.is_whole() {
                if now() - audit.converted_at >= self.grace {
                    self.sweep.unreconciled.push(audit.to_string());
                }
                self.open.insert(audit.key);
            }
        }
        Ok(())
    }

    /// A manifest counts although its marker has been touched since, or its folder has changed. Has those
    /// published that were left unfinished, and returns the recent ones that have loaded.
    fn check_manifests(
        &mut self,
        id: &TableId,
        table: &TableInventory,
        marker: &Version,
    ) -> Result<Vec<FileTag>> {
        let lake = &self.pipeline.lake;
        let entries = table.entries.beside(marker);
        let own = tag_of(marker);
        for (tag, _) in entries.in_state(FileState::Committed).filter(|(tag, _)| **tag != own) {
            jobs::send(
                &*lake.store,
                Function::Snowpipe,
                &lake.ledger(id, table.generation).read_commit(tag)?,
            )?;
            self.keep_open(marker);
        }
        let is_recent =
            |entry: &Entry| marker.arrived - entry.arrived < RECENT_MANIFEST_SECONDS * NANOS_PER_SECOND;
        let earlier =
            entries.in_state(FileState::Done).filter(|(tag, entry)| **tag != own && is_recent(entry));
        Ok(earlier.map(|(tag, _)| tag.clone()).collect())
    }

    /// Of every table, since one can go stale without a file. It needs no running warehouse.
    fn check_views(&mut self, inventory: &Inventory, budget: Option<Budget>) -> Result<()> {
        let lake = &self.pipeline.lake;
        let publisher = Publisher::of(self.pipeline);
        let mut tables = lake.tables(&Scope::default())?;
        // Mistakes in a tenant's settings are reported with the files that wait for them.
        tables.retain(|table| {
            inventory.config.valid_tenant(&table.tenant).is_ok_and(|tenant| tenant.is_some())
        });
        let listings = parallel::each_request(&tables, |table| lake.history.list(table));
        let mut views = ViewCheck::new(publisher, true);
        for (table, listing) in tables.iter().zip(listings) {
            if budget.is_some_and(|budget| budget.is_nearly_spent()) {
                self.sweep.unreconciled.push(format!("the views from {table} on: {}", Error::OutOfTime));
                break;
            }
            match listing.and_then(|_| finish_interrupted(publisher, table)).and_then(|()| views.check(table))
            {
                Ok(mended) => self.sweep.mended_views.extend(mended),
                Err(error) => self.report(format!("{table}: {error}")),
            }
        }
        Ok(())
    }

    fn check_unplaced(&mut self, inventory: &Inventory) -> Result<()> {
        for (version, _) in &inventory.unplaced {
            match inventory.unplaced_entries.state(version) {
                FileState::New => self.resend(version)?,
                FileState::Failed => self.keep_open(version),
                FileState::Committed | FileState::Done | FileState::Waived | FileState::Withdrawn => {}
            }
        }
        Ok(())
    }

    fn resend(&mut self, version: &Version) -> Result<()> {
        self.keep_open(version);
        let age = now() - version.arrived_seconds();
        if age >= self.grace {
            let notice = Notice { key: version.key.clone(), version: Some(version.id.clone()) };
            jobs::send(&*self.pipeline.lake.store, Function::Convert, &notice)?;
            self.sweep.resent.push(notice.key);
        }
        // By now it has been sent again more than once.
        if age > self.grace + 3 * STUCK_AFTER_SECONDS {
            let hours = age / 3600;
            self.sweep
                .unreconciled
                .push(format!("{}: it landed {hours} hours ago and has not ended", version.key));
        }
        Ok(())
    }

    fn keep_open(&mut self, version: &Version) {
        self.open.insert(version.key.clone());
    }

    /// Reports files that this sweep can do nothing about, and leaves them to the next.
    fn give_up<'v>(&mut self, versions: impl Iterator<Item = &'v Version>, reason: String) {
        for version in versions {
            self.keep_open(version);
        }
        self.report(reason);
    }

    fn report(&mut self, reason: String) {
        if !self.sweep.unreconciled.contains(&reason) {
            self.sweep.unreconciled.push(reason);
        }
    }
}
