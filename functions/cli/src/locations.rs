//! Opens the stores that the arguments name, and refuses those that cannot be meant.

use std::sync::Arc;

use erpipe_aws::{Location, SecretsManager};
use erpipe_model::text::nearest;
use erpipe_model::{Scope, TableId};
use erpipe_pipeline::config::{Config, ConfigFolder};
use erpipe_pipeline::{Lake, Pipeline};
use erpipe_store::{Folder, Store};
use erpipe_warehouse::snowflake::Snowflake;

use crate::arguments::{Locations, RunArgs, ScopeArgs};
use crate::error::{Error, Result};

fn existing(location: &Location, what: &str) -> Result<Arc<dyn Store>> {
    if let Location::Folder(path) = location
        && !path.is_dir()
    {
        return Err(Error::usage(format!(
            "{what} {} is no folder; a bucket is written s3://bucket",
            path.display()
        )));
    }
    Ok(location.open())
}

impl Locations {
    fn lake_location(&self) -> Result<&Location> {
        self.lake.as_ref().ok_or_else(|| Error::usage("name the lake with --lake, or with ERPIPE_LAKE"))
    }

    fn config_folder(&self) -> Result<ConfigFolder> {
        match &self.config {
            Some(location) => Ok(ConfigFolder::at_root(existing(location, "the configuration")?)),
            None => Ok(ConfigFolder::in_lake(self.lake_location()?.open())),
        }
    }

    /// For commands that need no more than the settings.
    pub fn read_config(&self) -> Result<Arc<Config>> {
        if self.config.is_none() {
            existing(self.lake_location()?, "the lake")?;
        }
        Ok(self.config_folder()?.current()?)
    }

    /// A lake that need not exist yet.
    pub fn new_lake(&self) -> Result<Lake> {
        Ok(Lake::with_config(self.lake_location()?.open(), Arc::new(self.config_folder()?)))
    }

    pub fn open_lake(&self) -> Result<Lake> {
        existing(self.lake_location()?, "the lake")?;
        self.new_lake()
    }
}

pub fn snowflake(lake: &Lake) -> Snowflake {
    Snowflake::new(Arc::new(SecretsManager), &*lake.store)
}

pub fn required_landing(location: Option<&Location>) -> Result<&Location> {
    location.ok_or_else(|| Error::usage("name the landing folder or bucket, or set ERPIPE_LANDING"))
}

pub fn open_landing(location: &Location, lake: &Lake) -> Result<Arc<dyn Store>> {
    let landing = existing(location, "landing")?;
    let landing_root = format!("{}/", landing.url("").trim_end_matches('/'));
    // Any key will do, so that a lake at landing's very root counts too.
    if lake.store.url("x").starts_with(&landing_root) {
        return Err(Error::usage(
            "the lake lies inside landing, where its files would be taken for landed ones; give it a place of its own",
        ));
    }
    Ok(match location {
        Location::Folder(path) => Arc::new(Folder::new(path).apart_from(lake.store.url(""))),
        Location::Bucket { .. } => landing,
    })
}

impl RunArgs {
    pub fn landing(&self) -> Option<&Location> {
        self.landing_option.as_ref().or(self.landing.as_ref())
    }

    pub fn pipeline(&self, lake: Lake) -> Result<Pipeline> {
        let location = required_landing(self.landing())?;
        Ok(Pipeline { landing: open_landing(location, &lake)?, warehouse: Arc::new(snowflake(&lake)), lake })
    }
}

impl ScopeArgs {
    pub fn to_scope(&self) -> Scope {
        Scope { tenant: self.tenant.clone(), table: self.table.clone() }
    }

    pub fn is_everything(&self) -> bool {
        self.tenant.is_none() && self.table.is_none()
    }

    /// The lake's tables in the scope. A scope that fits none is a mistake.
    pub fn tables(&self, lake: &Lake) -> Result<Vec<TableId>> {
        let tables = lake.tables(&self.to_scope())?;
        if tables.is_empty() && !self.is_everything() {
            return Err(Error::usage(self.what_is_missing(&lake.tables(&Scope::default())?)));
        }
        Ok(tables)
    }

    fn what_is_missing(&self, all: &[TableId]) -> String {
        let scope = self.to_scope();
        let has_tenant = self.tenant.is_none() || all.iter().any(|id| scope.has_tenant(&id.tenant));
        if let Some(table) = &self.table
            && has_tenant
        {
            let name = table.rsplit('/').next().unwrap_or_default();
            let others = all.iter().map(|id| id.table.as_str()).filter(|own| *own != name);
            return format!("the lake has no table {table}{}", nearest(name, others));
        }
        let tenant = self.tenant.as_deref().unwrap_or_default();
        let tenants = all.iter().map(|id| id.tenant.as_str());
        format!("the lake has no tables of tenant {tenant}{}", nearest(tenant, tenants))
    }
}
