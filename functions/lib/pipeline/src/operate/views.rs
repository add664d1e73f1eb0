//! Compares each table's views with its live schema, and makes them anew where they differ.

use erpipe_model::TableId;

use crate::error::Result;
use crate::steps::{Publisher, outdated_views, stale_views};
use crate::warehouse::FoundView;

/// Asks each tenant's warehouse for its views once, while it goes through sorted tables.
pub(super) struct ViewCheck<'a> {
    publisher: Publisher<'a>,
    mends: bool,
    /// The last tenant, and its answer.
    listed: Option<(String, Result<Vec<FoundView>>)>,
}

impl<'a> ViewCheck<'a> {
    pub fn new(publisher: Publisher<'a>, mends: bool) -> Self {
        Self { publisher, mends, listed: None }
    }

    /// What was wrong with a table's views, if anything was.
    pub fn check(&mut self, table: &TableId) -> Result<Option<String>> {
        let Publisher { lake, warehouse } = self.publisher;
        let Some(tenant) = self.publisher.served(table)? else { return Ok(None) };
        let generations = lake.history.last_seen(table)?;
        // Views that are made from what is left of the schema would be worse.
        if let Some(missing) = generations.missing_records().first() {
            return Err(erpipe_store::Error::NotFound(lake.store.url(&missing.key(table))).into());
        }
        let live = lake.history.schema(table, &generations, generations.live())?;
        if live.schema.columns.is_empty() {
            return Ok(None);
        }
        self.listed.take_if(|(listed, _)| *listed != tenant.name);
        let (_, found) = self.listed.get_or_insert_with(|| (tenant.name.clone(), warehouse.views(&tenant)));
        let found = found.as_ref().map_err(Clone::clone)?;

        let mut names = stale_views(table, &live, found);
        names.extend(
            outdated_views(&lake.history, table, &live, found)?.into_iter().map(|view| view.name.clone()),
        );
        if names.is_empty() {
            return Ok(None);
        }
        if self.mends {
            self.publisher.apply(&tenant, table, live.generation)?;
            self.publisher.drop_outdated_views(&tenant, table, found)?;
        }
        let names: Vec<_> = names.iter().map(ToString::to_string).collect();
        Ok(Some(format!(
            "{table}: missing, or not made from g{} v{}: {}",
            live.generation,
            live.number,
            names.join(", ")
        )))
    }
}
