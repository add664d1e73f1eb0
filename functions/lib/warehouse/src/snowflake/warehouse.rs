//! What the pipeline asks of a warehouse, done in each tenant's account.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use erpipe_model::settings::Tenant;
use erpipe_model::{Schema, TableId, keys};
use erpipe_pipeline::{FoundView, Loaded, SchemaVersion, Warehouse};
use erpipe_store::{Secrets, Store};
use jiff::Timestamp;
use parking_lot::Mutex;

use super::access::{Access, is_bucket};
use super::client::Client;
use super::ddl::{self, Executor, SNOWFLAKE};
use super::error::{Error, Result};
use super::{account, catalog, loads};
use crate::sql::{View, WarehouseTable, views};

/// The accounts of all tenants. Keep one while a process lives, for its connections and tokens.
pub struct Snowflake {
    secrets: Arc<dyn Secrets>,
    pub(super) lake_url: String,
    /// By tenant.
    clients: Mutex<HashMap<String, Arc<Client>>>,
}

impl Snowflake {
    /// Loads from `lake`, and signs in with the keys in `secrets`.
    pub fn new(secrets: Arc<dyn Secrets>, lake: &dyn Store) -> Self {
        Self { secrets, lake_url: lake.url(""), clients: Mutex::default() }
    }

    /// A tenant's client lasts as long as its settings do.
    pub(super) fn client(&self, tenant: &Arc<Tenant>) -> Result<Arc<Client>> {
        let mut clients = self.clients.lock();
        if let Some(client) = clients.get(&tenant.name)
            && Arc::ptr_eq(&client.tenant, tenant)
        {
            return Ok(client.clone());
        }
        let client = Arc::new(Client::new(tenant.clone(), self.secrets.clone())?);
        clients.insert(tenant.name.clone(), client.clone());
        Ok(client)
    }

    /// For work that needs a generation's names, and not its columns.
    fn on_generation<T>(
        &self,
        tenant: &Arc<Tenant>,
        id: &TableId,
        generation: u32,
        work: impl FnOnce(&Client, &WarehouseTable) -> Result<T>,
    ) -> erpipe_pipeline::Result<T> {
        let database = &tenant.database();
        let table = WarehouseTable {
            dialect: SNOWFLAKE,
            database,
            id,
            generation,
            version: 0,
            schema: &Schema::default(),
        };
        Ok(work(&*self.client(tenant)?, &table)?)
    }

    fn apply_version(
        &self,
        tenant: &Arc<Tenant>,
        id: &TableId,
        version: &SchemaVersion,
        is_live: bool,
    ) -> Result<()> {
        if version.schema.columns.is_empty() {
            return Ok(());
        }
        let client = self.client(tenant)?;
        let database = &tenant.database();
        let table = WarehouseTable {
            dialect: SNOWFLAKE,
            database,
            id,
            generation: version.generation,
            version: version.number,
            schema: &version.schema,
        };
        ddl::create_storage(&mut &*client, &table, &Access::required(tenant, &self.lake_url)?)?;
        if is_live {
            for view in views(&table, &version.ranking()) {
                replace_view(&client, &view)?;
            }
        }
        Ok(())
    }
}

impl Executor for &Client {
    type Error = Error;

    fn execute(&mut self, statement: String) -> Result<()> {
        self.run(&statement)?;
        Ok(())
    }

    fn raw_columns(&mut self, table: &WarehouseTable) -> Result<HashSet<String>> {
        let described = self.run(&format!("DESCRIBE TABLE {}", table.raw()))?;
        Ok(described.texts("name")?.into_iter().map(str::to_owned).collect())
    }
}

fn replace_view(client: &Client, view: &View) -> Result<()> {
    let create = ddl::create_view(view, account::virtual_warehouse(&client.tenant));
    match client.run(&create) {
        Ok(_) => Ok(()),
        // A view does not replace a dynamic table, nor the reverse. Both only derive their rows.
        Err(refusal) if refusal.is_name_taken() => {
            // If the name is a plain table's, the first refusal says more than this one.
            client.run(&ddl::drop_other_kind(view)).map_err(|_| refusal)?;
            client.run(&create)?;
            Ok(())
        }
        Err(error) => Err(error),
    }
}

impl Warehouse for Snowflake {
    fn name(&self) -> &'static str {
        "Snowflake"
    }

    fn serves(&self, tenant: &Tenant) -> bool {
        tenant.settings.snowflake.account.is_some() && is_bucket(&self.lake_url)
    }

    fn destination(&self, tenant: &Tenant) -> String {
        account::destination(tenant).unwrap_or_default()
    }

    fn apply(
        &self,
        tenant: &Arc<Tenant>,
        id: &TableId,
        stored: &SchemaVersion,
        live: &SchemaVersion,
    ) -> erpipe_pipeline::Result<()> {
        if stored.generation != live.generation {
            self.apply_version(tenant, id, stored, false)?;
        }
        // The views may name only columns that the live generation's table has, so that is made too.
        Ok(self.apply_version(tenant, id, live, true)?)
    }

    fn count_loaded(
        &self,
        tenant: &Arc<Tenant>,
        id: &TableId,
        generation: u32,
        landed: RangeInclusive<i64>,
    ) -> erpipe_pipeline::Result<Loaded> {
        // A time that no calendar has leaves no file out.
        let first = Timestamp::from_second(*landed.start()).unwrap_or(Timestamp::UNIX_EPOCH);
        let last = Timestamp::from_second(*landed.end()).unwrap_or(Timestamp::MAX);
        self.on_generation(tenant, id, generation, |client, table| {
            Ok(Loaded {
                rows: loads::count_rows(client, table, first, last)?,
                errors: loads::pipe_errors(client, table)?,
            })
        })
    }

    fn copy(
        &self,
        tenant: &Arc<Tenant>,
        id: &TableId,
        generation: u32,
        parts: &[String],
    ) -> erpipe_pipeline::Result<HashMap<String, String>> {
        let folder = keys::ready(id, generation);
        let files: Vec<_> = parts.iter().filter_map(|key| key.strip_prefix(&folder)).collect();
        self.on_generation(tenant, id, generation, |client, table| loads::copy(client, table, &files))
    }

    fn withdraw(
        &self,
        tenant: &Arc<Tenant>,
        id: &TableId,
        generation: u32,
        file_id: &str,
    ) -> erpipe_pipeline::Result<()> {
        self.on_generation(tenant, id, generation, |client, table| {
            for statement in ddl::withdraw(table, file_id) {
                client.run(&statement)?;
            }
            Ok(())
        })
    }

    fn views(&self, tenant: &Arc<Tenant>) -> erpipe_pipeline::Result<Vec<FoundView>> {
        Ok(catalog::views(&*self.client(tenant)?)?)
    }

    fn drop_view(&self, tenant: &Arc<Tenant>, view: &FoundView) -> erpipe_pipeline::Result<()> {
        Ok(catalog::drop_view(&*self.client(tenant)?, view)?)
    }

    fn drop_generation(
        &self,
        tenant: &Arc<Tenant>,
        id: &TableId,
        generation: u32,
    ) -> erpipe_pipeline::Result<()> {
        self.on_generation(tenant, id, generation, |client, table| {
            for statement in ddl::drop_storage(table) {
                client.run(&statement)?;
            }
            Ok(())
        })
    }
}
