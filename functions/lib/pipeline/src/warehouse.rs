//! What the pipeline needs of a warehouse.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use erpipe_model::TableId;
use erpipe_model::settings::Tenant;
use erpipe_model::views::{Stamp, ViewName};

use crate::error::Result;
use crate::history::SchemaVersion;

/// What a warehouse holds of one generation of a table.
#[derive(Default)]
pub struct Loaded {
    /// Distinct rows by file id.
    pub rows: HashMap<String, u64>,
    /// The loader's own errors, by the part's file name.
    pub errors: HashMap<String, String>,
}

/// A view in a tenant's database, whoever made it.
#[derive(Clone, Debug)]
pub struct FoundView {
    /// As the warehouse keeps it.
    pub name: ViewName,
    /// `None` for a user's, and for one from before there were stamps.
    pub stamp: Option<Stamp>,
    /// The table whose raw table it reads, if any.
    pub reads: Option<TableId>,
    /// Whether the warehouse keeps its rows.
    pub is_dynamic: bool,
}

/// Where parts go from `ready/`.
pub trait Warehouse: Send + Sync {
    /// What messages call it.
    fn name(&self) -> &'static str;

    /// Whether the tenant has a warehouse at all. The methods below are called only if it has.
    fn serves(&self, tenant: &Tenant) -> bool;

    /// Tells one account and database from another. DDL runs again when it changes.
    fn destination(&self, tenant: &Tenant) -> String;

    /// Makes a generation's table and pipe fit its schema, and the views fit the live one's.
    fn apply(
        &self,
        tenant: &Arc<Tenant>,
        table: &TableId,
        stored: &SchemaVersion,
        live: &SchemaVersion,
    ) -> Result<()>;

    /// Counts the rows of the files that landed within some seconds.
    fn count_loaded(
        &self,
        tenant: &Arc<Tenant>,
        table: &TableId,
        generation: u32,
        landed: RangeInclusive<i64>,
    ) -> Result<Loaded>;

    /// Loads parts now, by their keys in the lake. Returns the errors, by file name.
    fn copy(
        &self,
        tenant: &Arc<Tenant>,
        table: &TableId,
        generation: u32,
        parts: &[String],
    ) -> Result<HashMap<String, String>>;

    /// Takes a file's rows out. The views also leave out those that a pipe still loads afterwards.
    fn withdraw(&self, tenant: &Arc<Tenant>, table: &TableId, generation: u32, file_id: &str) -> Result<()>;

    /// Every view in the tenant's database.
    fn views(&self, tenant: &Arc<Tenant>) -> Result<Vec<FoundView>>;

    /// Drops one of them.
    fn drop_view(&self, tenant: &Arc<Tenant>, view: &FoundView) -> Result<()>;

    /// Drops a generation's table and pipe.
    fn drop_generation(&self, tenant: &Arc<Tenant>, table: &TableId, generation: u32) -> Result<()>;
}

/// For work that gives Parquet alone. It serves no tenant.
pub struct NoWarehouse;

impl Warehouse for NoWarehouse {
    fn name(&self) -> &'static str {
        "no warehouse"
    }

    fn serves(&self, _: &Tenant) -> bool {
        false
    }

    fn destination(&self, _: &Tenant) -> String {
        String::new()
    }

    fn apply(&self, _: &Arc<Tenant>, _: &TableId, _: &SchemaVersion, _: &SchemaVersion) -> Result<()> {
        Ok(())
    }

    fn count_loaded(&self, _: &Arc<Tenant>, _: &TableId, _: u32, _: RangeInclusive<i64>) -> Result<Loaded> {
        Ok(Loaded::default())
    }

    fn copy(&self, _: &Arc<Tenant>, _: &TableId, _: u32, _: &[String]) -> Result<HashMap<String, String>> {
        Ok(HashMap::new())
    }

    fn withdraw(&self, _: &Arc<Tenant>, _: &TableId, _: u32, _: &str) -> Result<()> {
        Ok(())
    }

    fn views(&self, _: &Arc<Tenant>) -> Result<Vec<FoundView>> {
        Ok(Vec::new())
    }

    fn drop_view(&self, _: &Arc<Tenant>, _: &FoundView) -> Result<()> {
        Ok(())
    }

    fn drop_generation(&self, _: &Arc<Tenant>, _: &TableId, _: u32) -> Result<()> {
        Ok(())
    }
}
