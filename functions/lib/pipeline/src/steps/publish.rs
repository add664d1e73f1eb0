//! Makes the warehouse ready for a file's parts, copies them to `ready/`, and marks the file done.

use std::cmp::Ordering;
use std::sync::Arc;

use erpipe_model::TableId;
use erpipe_model::keys::{self, HistoryRecord};
use erpipe_model::settings::Tenant;
use erpipe_store::{found, parallel, record};
use serde::{Deserialize, Serialize};

use super::report::{FileReport, Outcome};
use super::stale_views::outdated_views;
use super::withdraw::replace_earlier_versions;
use crate::error::{Error, Result};
use crate::lake::{Lake, Pipeline};
use crate::ledger::{Commit, FileState, Part};
use crate::warehouse::{FoundView, Warehouse};

/// The body of the record that gives a database to one tenant.
#[derive(Serialize, Deserialize)]
struct DatabaseOwner {
    tenant: String,
}

/// Puts committed parts where a warehouse loads them, and keeps its objects fit for them.
#[derive(Clone, Copy)]
pub struct Publisher<'a> {
    pub(crate) lake: &'a Lake,
    pub(crate) warehouse: &'a dyn Warehouse,
}

impl<'a> Publisher<'a> {
    /// Publishes from a lake to a warehouse.
    pub fn new(lake: &'a Lake, warehouse: &'a dyn Warehouse) -> Self {
        Self { lake, warehouse }
    }

    pub(crate) fn of(pipeline: &'a Pipeline) -> Self {
        Self::new(&pipeline.lake, &*pipeline.warehouse)
    }

    /// Doing it twice adds nothing. Afterwards the commit's work may be deleted.
    pub(crate) fn publish(&self, commit: &Commit) -> Result<FileReport> {
        let nothing = FileReport::on_commit(commit, Outcome::Nothing);
        if commit.is_void() {
            replace_earlier_versions(*self, commit)?;
            return Ok(nothing);
        }
        if !commit.parts.is_empty() {
            self.prepare(&commit.table, commit.generation, commit.schema_version)?;
        }
        let ledger = self.lake.ledger(&commit.table, commit.generation);
        let store = &self.lake.store;
        let copied = parallel::requests(&self.destinations(commit)?, |(part, key)| {
            found(store.copy_of_size(&part.key, key, part.bytes))
        })?;
        if copied.contains(&None) {
            // Work is deleted only once its file has ended, or its generation has.
            let has_ended = ledger.list_file(&commit.tag)?.state(&commit.tag) != FileState::Committed;
            if has_ended || !self.lake.history.list(&commit.table)?.is_open(commit.generation) {
                return Ok(nothing);
            }
            return Err(Error::PartsDeleted(commit.table.clone()));
        }
        replace_earlier_versions(*self, commit)?;
        let is_first = ledger.mark_done(commit)?;
        Ok(if is_first { FileReport::on_commit(commit, Outcome::Published(commit.counts)) } else { nothing })
    }

    /// Each part with the key under which it is published. A rebuild's exports wait for its switch.
    fn destinations<'c>(&self, commit: &'c Commit) -> Result<Vec<(&'c Part, String)>> {
        let Commit { table, generation, .. } = commit;
        let mut destinations = commit.ready_parts();
        if commit.parts.iter().any(Part::is_export) {
            let folder = match generation.cmp(&self.live_beside(table, *generation)?) {
                Ordering::Greater => keys::staged_exports(table, *generation),
                Ordering::Equal => keys::exports(table),
                Ordering::Less => return Ok(destinations),
            };
            destinations.extend(commit.exports_in(&folder));
        }
        Ok(destinations)
    }

    /// The live generation. It is asked for anew only if another may have been switched to.
    pub(crate) fn live_beside(&self, table: &TableId, generation: u32) -> Result<u32> {
        let seen = self.lake.history.last_seen(table)?.live();
        Ok(if generation > seen { self.lake.history.list(table)?.live() } else { seen })
    }

    /// The tenant of a table, if it has a warehouse.
    pub(crate) fn served(&self, table: &TableId) -> Result<Option<Arc<Tenant>>> {
        let tenant = self.lake.config.current()?.tenant(&table.tenant)?;
        Ok(self.warehouse.serves(&tenant).then_some(tenant))
    }

    /// Makes sure that the warehouse can take parts of this schema version. If it has taken such
    /// before, it is not called.
    pub(crate) fn prepare(&self, table: &TableId, generation: u32, version: u32) -> Result<()> {
        let Some(tenant) = self.served(table)? else { return Ok(()) };
        let history = &self.lake.history;
        let destination = self.warehouse.destination(&tenant);
        // The marker is that of the file's own version. So after a crash amid DDL, the retry runs it again.
        let applied = HistoryRecord::applied(generation, version, &destination);
        if history.last_seen(table)?.has(&applied) || history.list(table)?.has(&applied) {
            return Ok(());
        }
        self.apply(&tenant, table, generation)?;
        let target = &history.last_seen_schema(table, generation)?.schema.target;
        if version > 1 && history.read(table, generation, version - 1)?.target != *target {
            self.drop_outdated_views(&tenant, table, &self.warehouse.views(&tenant)?)?;
        }
        history.mark(table, applied)
    }

    /// Drops those of a tenant's views that a table has left under an old name.
    pub fn drop_outdated_views(
        &self,
        tenant: &Arc<Tenant>,
        table: &TableId,
        found: &[FoundView],
    ) -> Result<()> {
        let history = &self.lake.history;
        let generations = history.list(table)?;
        let live = history.schema(table, &generations, generations.live())?;
        for view in outdated_views(history, table, &live, found)? {
            self.warehouse.drop_view(tenant, view)?;
        }
        Ok(())
    }

    /// Runs a generation's DDL, and that of the views. It does so until the history stands still,
    /// since a slower publisher's DDL may overwrite newer views. Should it die first, their stamps show that.
    pub fn apply(&self, tenant: &Arc<Tenant>, table: &TableId, generation: u32) -> Result<()> {
        self.claim_database(tenant)?;
        let history = &self.lake.history;
        let mut applied = None;
        loop {
            let listed = history.list(table)?;
            let table_version = listed.version(generation);
            let views_version = (listed.live(), listed.version(listed.live()));
            let wanted = (table_version, views_version);
            if applied == Some(wanted) {
                return Ok(());
            }
            let live = history.schema(table, &listed, listed.live())?;
            let is_aborted = listed.has(&HistoryRecord::Aborted(generation));
            let stored =
                if is_aborted { live.clone() } else { history.schema(table, &listed, generation)? };
            self.warehouse.apply(tenant, table, &stored, &live)?;
            applied = Some(wanted);
        }
    }

    /// Two tenants in one database would see each other's rows.
    fn claim_database(&self, tenant: &Tenant) -> Result<()> {
        let store = &*self.lake.store;
        let key = keys::database_owner(&self.warehouse.destination(tenant));
        if record::create(store, &key, &DatabaseOwner { tenant: tenant.name.clone() })? {
            return Ok(());
        }
        let DatabaseOwner { tenant: owner } = record::read(store, &key)?;
        if owner != tenant.name {
            return Err(Error::DatabaseTaken {
                database: tenant.database(),
                owner,
                tenant: tenant.name.clone(),
            });
        }
        Ok(())
    }
}
