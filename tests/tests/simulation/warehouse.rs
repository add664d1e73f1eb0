//! A warehouse whose pipe lags, loses parts, and loads those that have since left `ready/`.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use erpipe_model::settings::Tenant;
use erpipe_model::views::{Stamp, ViewName};
use erpipe_model::{TableId, Type};
use erpipe_pipeline::{Error, FoundView, Loaded, Result, SchemaVersion, Warehouse};
use erpipe_store::{Bytes, Store};
use fastrand::Rng;

use crate::faults::Faulty;
use crate::parts;

#[derive(Default)]
struct RawTable {
    columns: HashSet<String>,
    /// The file id and the rows of each loaded part.
    parts: HashMap<String, (String, u64)>,
    withdrawn: HashSet<String>,
}

impl RawTable {
    fn load(&mut self, key: &str, part: Bytes) {
        let rows = parts::rows_of(part);
        self.parts.insert(key.to_owned(), (rows[0]["_file_id"].clone(), rows.len() as u64));
    }

    fn rows_by_file(&self) -> HashMap<String, u64> {
        let mut rows = HashMap::new();
        for (file_id, count) in self.parts.values() {
            *rows.entry(file_id.clone()).or_default() += count;
        }
        rows
    }
}

/// What statements and the pipe have made.
#[derive(Default)]
pub struct Objects {
    tables: HashMap<u32, RawTable>,
    /// Each with whether it leaves out withdrawn files.
    pub views: BTreeMap<ViewName, (Stamp, bool)>,
    pipe: Vec<(u32, String, Bytes)>,
}

impl Objects {
    pub fn announce(&mut self, generation: u32, is_open: bool, key: &str, part: Bytes) {
        let has =
            |name: &String| self.tables.get(&generation).is_some_and(|table| table.columns.contains(name));
        assert!(
            !is_open || parts::column_names(part.clone()).iter().all(has),
            "{key} is published before its columns exist"
        );
        self.pipe.push((generation, key.to_owned(), part));
    }

    /// Loads one waiting part, or loses it. Returns whether there was any.
    pub fn work(&mut self, random: &mut Rng) -> bool {
        if self.pipe.is_empty() {
            return false;
        }
        let (generation, key, part) = self.pipe.swap_remove(random.usize(..self.pipe.len()));
        if let Some(table) = self.tables.get_mut(&generation).filter(|_| random.u8(..8) > 0) {
            table.load(&key, part);
        }
        true
    }

    /// The rows that users see, by file id.
    pub fn shown_rows(&self) -> HashMap<String, u64> {
        let Some((stamp, hides_withdrawn)) = self.views.values().next() else { return HashMap::new() };
        let table = &self.tables[&stamp.generation];
        let mut rows = table.rows_by_file();
        rows.retain(|file_id, _| !(*hides_withdrawn && table.withdrawn.contains(file_id)));
        rows
    }
}

impl Faulty {
    fn statement<T>(&self, run: impl Fn(&mut Objects) -> Option<T>) -> Result<T> {
        assert!(!self.process.is_upstream.load(Relaxed), "only snowpipe and the command have a warehouse");
        let result = self.process.attempt(|| Ok(run(&mut self.process.world().state().warehouse)))?;
        result.ok_or_else(|| Error::WarehouseStatement("the table does not exist".to_owned()))
    }

    fn create_table(&self, version: &SchemaVersion) -> Result<()> {
        let typed = || version.schema.columns.iter().filter(|column| column.data_type != Type::Unknown);
        self.statement(|objects| {
            let table = objects.tables.entry(version.generation).or_default();
            table.columns.extend(typed().map(|column| column.name.clone()));
            Some(())
        })
    }
}

impl Warehouse for Faulty {
    fn name(&self) -> &'static str {
        "the simulated warehouse"
    }

    fn serves(&self, _: &Tenant) -> bool {
        true
    }

    fn destination(&self, _: &Tenant) -> String {
        "simulated".to_owned()
    }

    fn apply(
        &self,
        _: &Arc<Tenant>,
        table: &TableId,
        stored: &SchemaVersion,
        live: &SchemaVersion,
    ) -> Result<()> {
        self.create_table(stored)?;
        self.create_table(live)?;
        for view in live.view_names(table) {
            let stamp =
                Stamp { table: table.clone(), generation: live.generation, version: live.number, view };
            self.statement(|objects| {
                objects.views.insert(stamp.view.clone(), (stamp.clone(), live.schema.has_withdrawals));
                Some(())
            })?;
        }
        Ok(())
    }

    fn count_loaded(
        &self,
        _: &Arc<Tenant>,
        _: &TableId,
        generation: u32,
        _: RangeInclusive<i64>,
    ) -> Result<Loaded> {
        let rows = self.statement(|objects| Some(objects.tables.get(&generation)?.rows_by_file()))?;
        Ok(Loaded { rows, ..Loaded::default() })
    }

    fn copy(
        &self,
        _: &Arc<Tenant>,
        _: &TableId,
        generation: u32,
        parts: &[String],
    ) -> Result<HashMap<String, String>> {
        self.statement(|objects| {
            for key in parts {
                if let Ok(part) = self.store.get(key) {
                    objects.tables.get_mut(&generation)?.load(key, part);
                }
            }
            Some(HashMap::new())
        })
    }

    fn withdraw(&self, _: &Arc<Tenant>, _: &TableId, generation: u32, file_id: &str) -> Result<()> {
        self.statement(|objects| {
            Some(objects.tables.get_mut(&generation)?.withdrawn.insert(file_id.to_owned()))
        })?;
        self.statement(|objects| {
            objects.tables.get_mut(&generation)?.parts.retain(|_, (own, _)| own != file_id);
            Some(())
        })
    }

    fn views(&self, _: &Arc<Tenant>) -> Result<Vec<FoundView>> {
        let found = |(stamp, _): &(Stamp, bool)| FoundView {
            name: stamp.view.clone(),
            stamp: Some(stamp.clone()),
            reads: Some(stamp.table.clone()),
            is_dynamic: false,
        };
        self.statement(|objects| Some(objects.views.values().map(found).collect()))
    }

    fn drop_view(&self, _: &Arc<Tenant>, view: &FoundView) -> Result<()> {
        self.statement(|objects| Some(objects.views.remove(&view.name)))?;
        Ok(())
    }

    fn drop_generation(&self, _: &Arc<Tenant>, _: &TableId, generation: u32) -> Result<()> {
        self.statement(|objects| Some(objects.tables.remove(&generation)))?;
        Ok(())
    }
}
