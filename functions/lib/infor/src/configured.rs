//! The sources that the configuration says to pull.

use erpipe_model::TableId;
use erpipe_model::settings::Tenant;

use crate::{Error, PulledSource, PulledTable, Result, Via};

/// A tenant's sources that have an `ionapi` setting. `secret` stands in for the configured one.
pub fn sources(tenant: &Tenant, secret: Option<&str>) -> Result<Vec<PulledSource>> {
    let mut sources = Vec::new();
    for (source, settings) in tenant.sources() {
        let ionapi = &settings.ionapi;
        if ionapi.secret.is_none() && ionapi.tables.is_empty() {
            continue;
        }
        let Some(secret) = secret.or(ionapi.secret.as_deref()) else {
            return Err(Error::setup(format!(
                "source {source} of tenant {} needs ionapi.secret",
                tenant.name
            )));
        };
        let table =
            |name: &String| PulledTable { name: name.clone(), id: TableId::new(&tenant.name, source, name) };
        sources.push(PulledSource {
            tenant: tenant.name.clone(),
            source: source.to_owned(),
            secret: secret.to_owned(),
            via: if ionapi.via_compass { Via::Compass } else { Via::Objects },
            tables: ionapi.tables.iter().map(table).collect(),
            since: ionapi.since,
            max_calls: ionapi.max_calls,
            compare_from: None,
        });
    }
    Ok(sources)
}
