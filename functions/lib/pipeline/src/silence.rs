//! When a table is silent, for `status` and the sweep alike.

use std::collections::{BTreeMap, BTreeSet};

use erpipe_model::{Scope, TableId, keys};
use erpipe_store::{Store, Version, record};
use serde::{Deserialize, Serialize};

use crate::clock::now;
use crate::config::Config;
use crate::error::Result;

/// When each table's latest file landed, whether it then loaded or not. In seconds since 1970.
#[derive(Default)]
pub(crate) struct LastLandings(BTreeMap<TableId, i64>);

impl LastLandings {
    pub fn add(&mut self, table: &TableId, landed_at: i64) {
        let last = self.0.entry(table.clone()).or_insert(landed_at);
        *last = landed_at.max(*last);
    }

    pub fn get(&self, table: &TableId) -> Option<i64> {
        self.0.get(table).copied()
    }

    /// The tables with a `max_silence` in which nothing has landed for that long. A table that the
    /// settings name is also silent if nothing has ever landed in it.
    pub fn silent_tables(&self, config: &Config, scope: &Scope) -> Result<Vec<TableId>> {
        let mut tables: BTreeSet<_> = self.0.keys().cloned().collect();
        for name in config.tenant_names().filter(|name| scope.has_tenant(name)) {
            if let Some(tenant) = unless_lasting(config.valid_tenant(name))? {
                tables.extend(tenant.tables().map(|(source, table, _)| TableId::new(name, source, table)));
            }
        }
        let mut silent = Vec::new();
        for table in tables.into_iter().filter(|table| scope.has(table)) {
            let limit =
                unless_lasting(config.valid_table(&table))?.and_then(|settings| settings.max_silence_seconds);
            if limit.is_some_and(|limit| self.get(&table).is_none_or(|last| now() - last > limit)) {
                silent.push(table);
            }
        }
        Ok(silent)
    }
}

#[derive(Serialize, Deserialize)]
struct NotedLanding {
    landed_at: i64,
}

/// Notes a file that keeps its table from being silent. The sweep may be slow to come across one whose name is random.
pub(crate) fn note_landing(lake: &dyn Store, config: &Config, table: &TableId, file: &Version) -> Result<()> {
    let landed_at = file.modified_seconds();
    let limit = config.table(table)?.and_then(|settings| settings.max_silence_seconds);
    if limit.is_some_and(|limit| now() - landed_at <= limit) {
        record::replace(lake, &keys::last_landing(table), &NotedLanding { landed_at })?;
    }
    Ok(())
}

/// The time that was last noted so.
pub(crate) fn noted_landing(lake: &dyn Store, table: &TableId) -> Result<Option<i64>> {
    Ok(record::find::<NotedLanding>(lake, &keys::last_landing(table))?.map(|noted| noted.landed_at))
}

/// Settings that one tenant keeps from being read must not keep the others' silence from being told.
fn unless_lasting<T>(settings: Result<Option<T>>) -> Result<Option<T>> {
    match settings {
        Err(error) if error.is_lasting() => Ok(None),
        other => other,
    }
}
