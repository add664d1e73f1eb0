//! The parts of a deployment, held together so that a step can be handed them all.

use std::sync::Arc;

use erpipe_model::names::unescape;
use erpipe_model::{Scope, TableId, keys};
use erpipe_store::{Store, parallel};

use crate::config::ConfigFolder;
use crate::error::Result;
use crate::history::History;
use crate::ledger::{FileState, Ledger};
use crate::notations::Notations;
use crate::warehouse::Warehouse;

/// Where files come from, where erpipe writes, and what reads from there.
pub struct Pipeline {
    /// Never written to.
    pub landing: Arc<dyn Store>,
    /// The output and the state.
    pub lake: Lake,
    /// Loads what is published in the lake.
    pub warehouse: Arc<dyn Warehouse>,
}

/// The store that erpipe writes, with the keepers of its records. Keep one while a process lives, for their caches.
pub struct Lake {
    /// Its keys are spelled in [`erpipe_model::keys`].
    pub store: Arc<dyn Store>,
    /// The settings, which need not be in the same store.
    pub config: Arc<ConfigFolder>,
    /// Every table's schemas.
    pub history: History,
    pub(crate) notations: Notations,
}

impl Lake {
    /// With the configuration in its usual place.
    pub fn new(store: Arc<dyn Store>) -> Self {
        Self::with_config(store.clone(), Arc::new(ConfigFolder::in_lake(store)))
    }

    /// With a configuration from elsewhere.
    pub fn with_config(store: Arc<dyn Store>, config: Arc<ConfigFolder>) -> Self {
        Self { config, history: History::new(store.clone()), notations: Notations::new(store.clone()), store }
    }

    pub(crate) fn ledger(&self, table: &TableId, generation: u32) -> Ledger<'_> {
        Ledger::of(&*self.store, table, generation)
    }

    pub(crate) fn unplaced_ledger(&self) -> Ledger<'_> {
        Ledger::unplaced(&*self.store)
    }

    /// The ids of a generation's files whose rows have been taken out again, sorted.
    pub fn withdrawn_file_ids(&self, table: &TableId, generation: u32) -> Result<Vec<String>> {
        let ledger = self.ledger(table, generation);
        let entries = ledger.list_all()?;
        let withdrawn: Vec<_> =
            entries.in_state(FileState::Withdrawn).filter(|(_, entry)| entry.has_commit).collect();
        let commits = parallel::requests(&withdrawn, |(tag, _)| ledger.read_commit(tag))?;
        let mut ids: Vec<_> = commits
            .into_iter()
            .filter(|commit| !commit.parts.is_empty())
            .map(|commit| commit.file_id)
            .collect();
        ids.sort();
        Ok(ids)
    }

    /// The tables that have any state, sorted.
    pub fn tables(&self, scope: &Scope) -> Result<Vec<TableId>> {
        self.tables_under(keys::STATE, scope)
    }

    /// The tenants that have any state.
    pub(crate) fn tenants(&self) -> Result<Vec<String>> {
        Ok(self.names_in(keys::STATE)?.iter().map(|folder| unescape(folder).to_string()).collect())
    }

    /// Those that have a folder below one of the lake's own.
    pub(crate) fn tables_under(&self, root: &str, scope: &Scope) -> Result<Vec<TableId>> {
        let mut tenants = self.names_in(root)?;
        tenants.retain(|tenant| scope.has_tenant(&unescape(tenant)));
        let mut tables = parallel::requests(&tenants, |tenant| self.tables_of(root, tenant))?.concat();
        tables.retain(|table| scope.has(table));
        Ok(tables)
    }

    /// `tenant` is escaped, as its folder is.
    fn tables_of(&self, root: &str, tenant: &str) -> Result<Vec<TableId>> {
        let mut tables = Vec::new();
        let folder = format!("{root}{tenant}/");
        for source in self.names_in(&folder)? {
            for table in self.names_in(&format!("{folder}{source}/"))? {
                tables.push(TableId::new(&unescape(tenant), &unescape(&source), &unescape(&table)));
            }
        }
        Ok(tables)
    }

    fn names_in(&self, folder: &str) -> Result<Vec<String>> {
        let mut names = self.store.folders(folder)?;
        names.retain(|name| keys::is_table_folder(name));
        Ok(names)
    }
}
