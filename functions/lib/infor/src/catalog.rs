//! Keeps a copy of a table's Data Catalog entry in the lake's configuration.

use erpipe_model::keys;
use erpipe_store::{Store, found};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::gateway::{Call, Gateway};
use crate::spelling::{escaped, plain};
use crate::{Error, Result, Stores, TableReport};

#[derive(Deserialize)]
struct CatalogReply {
    schema: Option<IgnoredAny>,
}

pub struct Catalog<'a> {
    gateway: &'a Gateway,
    config: &'a dyn Store,
    table: &'a str,
    key: String,
}

impl<'a> Catalog<'a> {
    pub fn new(gateway: &'a Gateway, stores: Stores<'a>, tenant: &str, table: &'a str) -> Result<Self> {
        let path = keys::config::catalog_entry(Some(plain(tenant)?), plain(table)?);
        Ok(Self { gateway, config: stores.config, table, key: format!("{}{path}", stores.config_prefix) })
    }

    /// The entry as Infor sent it, if there is one.
    fn fetch(&self, report: &mut TableReport) -> Result<Option<Vec<u8>>> {
        let path = format!("datacatalog/v1/object/{}", escaped(self.table));
        let entry = self.gateway.fetch("reading the catalog", Call::Json, &path, |response| {
            let body = self.gateway.http.read(response)?;
            let reply: CatalogReply = self.gateway.parse(&body)?;
            Ok(reply.schema.is_some().then_some(body))
        });
        if matches!(entry, Ok(None) | Err(Error::Refused { status: 404, .. })) {
            report.notes.push(format!("the catalog has no entry for this table; {}", self.fallback()));
            return Ok(None);
        }
        entry
    }

    fn fallback(&self) -> String {
        format!("types come from {} if it exists, else from the data", self.key)
    }

    /// Returns whether the catalog has an entry.
    pub fn refresh(&self, report: &mut TableReport) -> Result<bool> {
        let Some(entry) = self.fetch(report)? else { return Ok(false) };
        if found(self.config.get(&self.key))?.is_none_or(|stored| stored != entry) {
            self.config.put(&self.key, &entry)?;
            report.catalog_updated = true;
        }
        Ok(true)
    }

    pub fn check(&self, report: &mut TableReport) -> Result<()> {
        match self.fetch(report) {
            Ok(_) => Ok(()),
            Err(error) => self.do_without(error, report),
        }
    }

    /// Returns whether the catalog has sent an entry.
    pub fn refresh_if_possible(&self, report: &mut TableReport) -> Result<bool> {
        match self.refresh(report) {
            // A table's first file pins its types, so it is worth waiting out a busy gateway. A 500
            // is how Infor reports many lasting faults.
            Err(busy @ Error::Unavailable { status: Some(429 | 502..=504), .. })
                if found(self.config.get(&self.key))?.is_none() =>
            {
                Err(busy)
            }
            Err(error) => {
                self.do_without(error, report)?;
                Ok(false)
            }
            has_entry => has_entry,
        }
    }

    fn do_without(&self, error: Error, report: &mut TableReport) -> Result<()> {
        let (Error::Refused { message, .. } | Error::Unavailable { message, .. }) = &error else {
            return Err(error);
        };
        report.notes.push(format!("{message}\n  meanwhile, {}", self.fallback()));
        Ok(())
    }
}
