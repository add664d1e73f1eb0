//! Each table's schema history: its generations, their versions, and which one the views show.

mod generations;
mod stored;

use std::collections::HashMap;
use std::sync::Arc;

use erpipe_model::keys::{self, HistoryRecord, Retraction};
use erpipe_model::settings::TableSettings;
use erpipe_model::views::{CHANGES, HISTORY, ViewName};
use erpipe_model::{Ranking, Schema, TableId};
use erpipe_store::Store;
use erpipe_store::record::{self, Marker};
pub use generations::Generations;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use stored::{StoredSchema, base_of};

use crate::error::Result;

/// One version of a table's schema.
#[derive(Clone, Debug)]
pub struct SchemaVersion {
    /// Counts from 1. A rebuild opens the next.
    pub generation: u32,
    /// Counts from 1 in each generation. Version 0 is the empty one before a table's first file.
    pub number: u32,
    /// Shared, since every file of the table starts from it.
    pub schema: Arc<Schema>,
}

impl SchemaVersion {
    /// The rule by which the table's current rows are found under this version.
    pub fn ranking(&self) -> Ranking<'_> {
        erpipe_engine::erp::ranking(&self.schema)
    }

    /// The names of the views that a table has under this version.
    pub fn view_names(&self, table: &TableId) -> Vec<ViewName> {
        let name = ViewName::of(&table.source, &table.table, self.schema.target.as_ref());
        if self.schema.columns.is_empty() {
            Vec::new()
        } else if self.ranking().has_current_rows {
            vec![name.with(CHANGES), name.with(HISTORY), name]
        } else {
            vec![name.with(CHANGES)]
        }
    }
}

/// How a rebuild ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "end", rename_all = "lowercase")]
pub(crate) enum End {
    Switch,
    Abort,
}

/// The body of a retraction.
#[derive(Serialize, Deserialize)]
pub(crate) struct RetractionNote {
    pub key: String,
    pub reason: String,
}

/// Reads and extends the tables' histories. They only grow, so what it remembers is never wrong, only old.
pub struct History {
    store: Arc<dyn Store>,
    listings: Mutex<HashMap<TableId, Arc<Generations>>>,
    /// The version of each table and generation that was last asked for.
    schemas: Mutex<HashMap<(TableId, u32), SchemaVersion>>,
}

impl History {
    pub(crate) fn new(store: Arc<dyn Store>) -> Self {
        Self { store, listings: Mutex::default(), schemas: Mutex::default() }
    }

    /// A table's generations as they are now.
    pub fn list(&self, table: &TableId) -> Result<Arc<Generations>> {
        let folder = keys::history(table);
        let mut records = Vec::new();
        for key in self.store.list(&folder)? {
            let parsed = key.strip_prefix(&folder).and_then(HistoryRecord::parse);
            records.extend(record::require_name(&*self.store, &key, parsed)?);
        }
        Ok(self.remember(table, records))
    }

    /// A table's generations as this process last saw them, which spares a request.
    pub(crate) fn last_seen(&self, table: &TableId) -> Result<Arc<Generations>> {
        let seen = self.listings.lock().get(table).cloned();
        match seen {
            Some(generations) => Ok(generations),
            None => self.list(table),
        }
    }

    /// The newest version that a listing knows of one generation.
    pub fn schema(&self, table: &TableId, listed: &Generations, generation: u32) -> Result<SchemaVersion> {
        let number = listed.version(generation);
        if let Some(known) = self.remembered(table, generation, number) {
            return Ok(known);
        }
        let schema = if number == 0 { Schema::default() } else { self.read(table, generation, number)? };
        Ok(self.remember_schema(table, generation, number, schema))
    }

    /// The newest version of a generation that this process has seen.
    pub(crate) fn last_seen_schema(&self, table: &TableId, generation: u32) -> Result<SchemaVersion> {
        self.schema(table, &*self.last_seen(table)?, generation)
    }

    /// The schema that the views show, under the settings that shape them today.
    pub fn live_schema(&self, table: &TableId, settings: Option<&TableSettings>) -> Result<SchemaVersion> {
        let generations = self.last_seen(table)?;
        let mut live = self.schema(table, &generations, generations.live())?;
        Arc::make_mut(&mut live.schema).reloads = generations.reloads();
        if let Some(settings) = settings {
            Arc::make_mut(&mut live.schema).adopt_view_settings(settings);
        }
        Ok(live)
    }

    /// One version of a generation's schema.
    pub fn read(&self, table: &TableId, generation: u32, version: u32) -> Result<Schema> {
        if let Some(known) = self.remembered(table, generation, version) {
            return Ok((*known.schema).clone());
        }
        let key = HistoryRecord::Schema { generation, version }.key(table);
        let stored: StoredSchema = record::read(&*self.store, &key)?;
        let damaged = || erpipe_store::Error::Damaged {
            place: self.store.url(&key),
            cause: "it does not fit the version that it builds on".to_owned(),
        };
        let base = match stored.base {
            None => Schema::default(),
            Some(base) if base < version => self.read(table, generation, base)?,
            Some(_) => return Err(damaged().into()),
        };
        Ok(stored.onto(base).ok_or_else(damaged)?)
    }

    fn remembered(&self, table: &TableId, generation: u32, number: u32) -> Option<SchemaVersion> {
        self.schemas.lock().get(&(table.clone(), generation)).filter(|known| known.number == number).cloned()
    }

    /// Makes `schema` the version after `base`, unless it is no different. Returns its number, or
    /// `None` if another writer got there first.
    pub(crate) fn advance(
        &self,
        table: &TableId,
        base: &SchemaVersion,
        schema: &Schema,
    ) -> Result<Option<u32>> {
        if *schema == *base.schema {
            return Ok(Some(base.number));
        }
        let generation = base.generation;
        let version = base.number + 1;
        let stored = match base_of(version) {
            Some(number) => StoredSchema::against(schema, number, &self.read(table, generation, number)?),
            None => StoredSchema::whole(schema),
        };
        if !self.create(table, HistoryRecord::Schema { generation, version }, &stored)? {
            // There may be more than that one, and the caller starts again from the last.
            self.list(table)?;
            return Ok(None);
        }
        self.remember_schema(table, generation, version, schema.clone());
        Ok(Some(version))
    }

    /// Changes a generation's newest schema, whoever else does. Returns the version that has the change.
    pub(crate) fn amend(
        &self,
        table: &TableId,
        generation: u32,
        change: impl Fn(&mut Schema),
    ) -> Result<u32> {
        loop {
            let base = self.last_seen_schema(table, generation)?;
            let mut schema = (*base.schema).clone();
            change(&mut schema);
            if let Some(version) = self.advance(table, &base, &schema)? {
                return Ok(version);
            }
        }
    }

    /// Begins a generation, for a rebuild to fill.
    pub(crate) fn open_generation(&self, table: &TableId, generation: u32, schema: &Schema) -> Result<()> {
        self.create(table, HistoryRecord::Schema { generation, version: 1 }, schema)?;
        Ok(())
    }

    /// Ends a generation's rebuild as proposed, unless another end has been chosen. Returns the one that holds.
    pub(crate) fn end(&self, table: &TableId, generation: u32, proposed: End) -> Result<End> {
        let record = HistoryRecord::End(generation);
        let key = record.key(table);
        let end =
            if self.create(table, record, &proposed)? { proposed } else { record::read(&*self.store, &key)? };
        // A switch that was cut short is left to a rebuild, which first loads what has landed since.
        match end {
            End::Switch if proposed == End::Switch => self.mark(table, HistoryRecord::Live { generation })?,
            End::Switch => {}
            End::Abort => {
                // A release that knows only format 1 would go on loading into it. This version makes that one stop.
                let last = self.last_seen_schema(table, generation)?;
                self.create(
                    table,
                    HistoryRecord::Schema { generation, version: last.number + 1 },
                    &*last.schema,
                )?;
                self.mark(table, HistoryRecord::Aborted(generation))?;
            }
        }
        Ok(end)
    }

    pub(crate) fn add_retraction(
        &self,
        table: &TableId,
        retraction: &Retraction,
        note: &RetractionNote,
    ) -> Result<()> {
        self.create(table, HistoryRecord::Retraction(retraction.clone()), note)?;
        Ok(())
    }

    pub(crate) fn read_retraction(&self, table: &TableId, retraction: &Retraction) -> Result<RetractionNote> {
        Ok(record::read(&*self.store, &HistoryRecord::Retraction(retraction.clone()).key(table))?)
    }

    pub(crate) fn add_reload(&self, table: &TableId, since: i64, corrects: bool) -> Result<()> {
        let number = self.list(table)?.last_reload_call() + 1;
        self.mark(table, HistoryRecord::Reload { number, since, corrects })
    }

    /// Notes that a table's source begins to send it whole again, so that it mixes old rows and new until a reload.
    /// Returns false, and notes nothing, if it has no current rows.
    pub fn announce_reload(
        &self,
        table: &TableId,
        settings: Option<&TableSettings>,
        since: i64,
    ) -> Result<bool> {
        let number = self.list(table)?.last_reload_call() + 1;
        let live = self.live_schema(table, settings)?;
        if live.schema.columns.is_empty() || !live.ranking().has_current_rows {
            return Ok(false);
        }
        self.mark(table, HistoryRecord::ReloadDue { number, since })?;
        Ok(true)
    }

    /// Creates a record whose name says it all.
    pub(crate) fn mark(&self, table: &TableId, record: HistoryRecord) -> Result<()> {
        self.create(table, record, &Marker {})?;
        Ok(())
    }

    /// Returns false if the record was there already.
    fn create(&self, table: &TableId, record: HistoryRecord, body: &impl serde::Serialize) -> Result<bool> {
        let is_created = record::create(&*self.store, &record.key(table), body)?;
        self.remember(table, [record]);
        Ok(is_created)
    }

    fn remember(
        &self,
        table: &TableId,
        records: impl IntoIterator<Item = HistoryRecord>,
    ) -> Arc<Generations> {
        let mut listings = self.listings.lock();
        let generations = listings.entry(table.clone()).or_default();
        for record in records {
            if !generations.has(&record) {
                Arc::make_mut(generations).add(record);
            }
        }
        generations.clone()
    }

    fn remember_schema(
        &self,
        table: &TableId,
        generation: u32,
        number: u32,
        schema: Schema,
    ) -> SchemaVersion {
        let version = SchemaVersion { generation, number, schema: Arc::new(schema) };
        self.schemas.lock().insert((table.clone(), generation), version.clone());
        version
    }
}
