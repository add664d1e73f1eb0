//! What the lake holds, and what is waiting, stuck or failed. It reads no object per loaded file.

use std::collections::BTreeSet;

use erpipe_engine::plan;
use erpipe_model::keys::HistoryRecord;
use erpipe_model::landing::tenant_of;
use erpipe_model::settings::Mistake;
use erpipe_model::text::{counted, printable, shell_word};
use erpipe_model::{Counts, Scope, TableId};
use erpipe_store::{Store, Version, parallel};
use serde::Serialize;

use super::inventory::Inventory;
use super::sieve;
use super::sweep::{SweepStatus, sweep_status};
use super::unsealed::{self, unsealed_folders};
use crate::clock::now;
use crate::config::Config;
use crate::error::{Error, NextStep, Result};
use crate::history::Generations;
use crate::lake::Lake;
use crate::ledger::{Entries, FileState, KeyEntries, Ledger};
use crate::silence::LastLandings;

/// Longer than the whole chain of functions can take.
pub(super) const STUCK_AFTER_SECONDS: i64 = 3600;

/// Why a file needs attention, the gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Trouble {
    /// It was refused for its data or its key, or a guard holds it.
    Failed,
    /// It has been on its way for over an hour.
    Stuck,
    /// It is on its way.
    Waiting,
}

/// A file whose rows are not in `ready/`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct FileStatus {
    /// How bad that is.
    pub state: Trouble,
    /// `None` for a file that belongs to no table.
    pub table: Option<TableId>,
    /// In landing.
    pub key: String,
    /// In seconds since 1970.
    pub landed_at: i64,
    /// Its failure's message, or what it waits for.
    pub reason: String,
}

/// One table at a glance.
#[derive(Debug, Serialize)]
pub struct TableStatus {
    /// Which table.
    #[serde(flatten)]
    pub id: TableId,
    /// The generation that the views show, and that the counts are of.
    pub generation: u32,
    /// The generation that a rebuild has begun beside it.
    pub rebuilding: Option<u32>,
    /// The files that brought rows.
    pub files: u64,
    /// Every landed row, current or not.
    pub rows: u64,
    /// The same, by operation.
    #[serde(flatten)]
    pub counts: Counts,
    /// When its latest file landed, whether that then loaded or not.
    pub last_landed_at: Option<i64>,
    /// Whether that is longer ago than its `max_silence`.
    pub is_silent: bool,
    /// What users should know about it.
    pub advice: Vec<String>,
}

/// What `erpipe status` shows.
#[derive(Debug, Default, Serialize)]
pub struct Status {
    /// Sorted by name.
    pub tables: Vec<TableStatus>,
    /// The files that need attention, the gravest first.
    pub files: Vec<FileStatus>,
    /// The configuration's mistakes, for which files wait.
    pub mistakes: Vec<String>,
    /// Why some tables are left out: their records cannot be read.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub damage: BTreeSet<String>,
    /// The commands that were cut short or are yet to be given, so that a table is not yet as they meant it to be.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub interrupted: Vec<String>,
    /// For each tenant that a deployment sweeps.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sweeps: Vec<SweepStatus>,
}

/// The status of a scope. Only with `landing` does it see the files that nothing has touched yet.
pub fn status(lake: &Lake, landing: Option<&dyn Store>, scope: &Scope) -> Result<Status> {
    let config = lake.config.current()?;
    let mut status = Status::default();
    for found in parallel::each_request(&lake.tables(scope)?, |table| of_table(lake, &config, table)) {
        match found {
            Ok(own) => {
                status.tables.extend(own.tables);
                status.files.extend(own.files);
                status.interrupted.extend(own.interrupted);
            }
            Err(error) if error.next_step() == NextStep::Repair => {
                status.damage.insert(error.to_string());
            }
            Err(error) => return Err(error),
        }
    }
    if scope.table.is_none() {
        let ledger = lake.unplaced_ledger();
        let failed = failed_files(&ledger, &ledger.list_all()?, None)?;
        status.files.extend(failed.into_iter().filter(|file| scope.has_tenant(tenant_of(&file.key))));
    }
    let mut mistakes = settings_mistakes(&config, &status.tables, scope)?;
    let mut landings = LastLandings::default();
    if let Some(landing) = landing {
        let inventory = sieve::unfinished(landing, lake, scope)?;
        status.files.extend(untouched_files(&inventory));
        for table in inventory.tables.keys() {
            for last in unsealed_folders(landing, lake, &inventory, table)? {
                let state = on_its_way_since(last.modified_seconds());
                status.files.push(FileStatus { state, ..unconverted(last, Some(table), unsealed::REASON) });
            }
        }
        let repairs = inventory.blocked.keys().filter(|error| !matches!(error, Error::BadSettings(_)));
        status.damage.extend(repairs.map(Error::to_string));
        status.files.extend(blocked_files(&inventory, &status.tables, &mut mistakes));
        for (table, landed_at) in inventory.last_landings() {
            landings.add(table, landed_at);
        }
    }
    mark_silent_tables(&mut status, landings, &config, scope)?;
    let mut sweeps = Vec::new();
    let tenants: BTreeSet<_> = status.tables.iter().map(|table| &table.id.tenant).collect();
    for swept in parallel::each_request(&Vec::from_iter(tenants), |tenant| sweep_status(lake, tenant)) {
        match swept {
            Ok(swept) => sweeps.extend(swept),
            Err(error) if error.next_step() == NextStep::Repair => {
                _ = status.damage.insert(error.to_string())
            }
            Err(error) => return Err(error),
        }
    }
    status.sweeps = sweeps;
    status.mistakes = mistakes.into_iter().collect();
    status.files.sort();
    Ok(status)
}

/// A table's line, unless it has had no file, with its failed and unpublished files.
fn of_table(lake: &Lake, config: &Config, table: &TableId) -> Result<Status> {
    let generations = lake.history.list(table)?;
    let ledger = lake.ledger(table, generations.live());
    let mut line =
        TableStatus { rebuilding: generations.building(), ..TableStatus::empty(table, generations.live()) };
    let mut has_had_files = false;
    let mut unfinished = Entries::default();
    ledger.each_key(|key, entries| {
        has_had_files = true;
        line.count(&entries);
        if entries.has_failure() || entries.in_state(FileState::Committed).next().is_some() {
            unfinished.replace(key, entries);
        }
    })?;
    let mut files = failed_files(&ledger, &unfinished, Some(table))?;
    files.extend(unpublished_files(&ledger, &unfinished, table)?);
    let status = Status { files, interrupted: interrupted(lake, table, &generations)?, ..Status::default() };
    if !has_had_files && line.rebuilding.is_none() {
        return Ok(status);
    }

    let settings = config.valid_table(table)?;
    let live = lake.history.live_schema(table, settings.as_deref())?;
    line.advice = plan::advice(&live.schema, &settings.unwrap_or_default());
    Ok(Status { tables: vec![line], ..status })
}

fn interrupted(lake: &Lake, table: &TableId, generations: &Generations) -> Result<Vec<String>> {
    let live = generations.live();
    let mut commands = Vec::new();
    for retraction in generations.unfinished_retractions() {
        commands.push(format!(
            "the retraction of {}",
            printable(&lake.history.read_retraction(table, retraction)?.key)
        ));
    }
    if lake.history.schema(table, generations, live)?.schema.reloads != generations.reloads() {
        commands.push("a reload".to_owned());
    }
    // A switch of format 1 has neither record.
    if generations.has(&HistoryRecord::End(live)) && !generations.is_settled() {
        commands.push(format!("the switch to g{live}"));
    }
    let describe =
        |command| format!("{table}: {command} was cut short; erpipe run or the next sweep finishes it");
    let mut notes: Vec<_> = commands.into_iter().map(describe).collect();
    if let Some(since) = generations.due_reload() {
        notes.push(format!(
            "{table} is being pulled anew, and its earlier rows are still current\n  once all has landed: erpipe reload --table {} --since {}",
            shell_word(&table.to_string()),
            jiff::Timestamp::from_second(since).unwrap_or_default()
        ));
    }
    Ok(notes)
}

impl TableStatus {
    fn empty(table: &TableId, generation: u32) -> Self {
        Self {
            id: table.clone(),
            generation,
            rebuilding: None,
            files: 0,
            rows: 0,
            counts: Counts::default(),
            last_landed_at: None,
            is_silent: false,
            advice: Vec::new(),
        }
    }

    fn count(&mut self, entries: &KeyEntries) {
        for (_, entry) in entries.iter() {
            let landed_at = entry.completion.as_ref().map(|completion| completion.landed_at);
            self.last_landed_at = self.last_landed_at.max(landed_at);
            if let Some(counts) = entry.standing_load().and_then(|load| load.counts)
                && counts.rows() > 0
            {
                self.files += 1;
                self.rows += counts.rows();
                self.counts += counts;
            }
        }
    }
}

/// Of several failed versions of a key, the last stands for all.
fn failed_files(ledger: &Ledger, entries: &Entries, table: Option<&TableId>) -> Result<Vec<FileStatus>> {
    let mut failed: Vec<_> = entries.in_state(FileState::Failed).collect();
    failed.sort_by_key(|(tag, entry)| (&tag.key, entry.arrived));
    let by_key: Vec<_> = failed.chunk_by(|(one, _), (next, _)| one.key == next.key).collect();
    let files = parallel::requests(&by_key, |versions| -> Result<_> {
        let [earlier @ .., (tag, entry)] = versions else { return Ok(None) };
        let Some(failure) = ledger.read_failure(tag, entry)? else { return Ok(None) };
        let mut reason = failure.message;
        if !earlier.is_empty() {
            reason +=
                &format!("\n  {} of this key did not load either", counted(earlier.len(), "earlier version"));
        }
        if entries
            .of_key(&tag.key)
            .iter()
            .any(|(_, later)| later.arrived > entry.arrived && later.completion.is_some())
        {
            let key = shell_word(&failure.key);
            reason += &format!(
                "\n  the key has been overwritten since; once these rows have come again: erpipe replay --dismiss {} --reason TEXT",
                printable(&key)
            );
        }
        Ok(Some(FileStatus {
            state: Trouble::Failed,
            table: table.cloned(),
            key: failure.key,
            landed_at: failure.landed_at,
            reason,
        }))
    })?;
    Ok(files.into_iter().flatten().collect())
}

fn unpublished_files(ledger: &Ledger, entries: &Entries, table: &TableId) -> Result<Vec<FileStatus>> {
    const REASON: &str =
        "it is converted and not yet published; where Snowflake is at fault, erpipe snowflake check says how";
    let committed: Vec<_> = entries.in_state(FileState::Committed).collect();
    let mut files = Vec::new();
    for commit in parallel::requests(&committed, |(tag, _)| ledger.read_commit(tag))? {
        files.push(FileStatus {
            state: on_its_way_since(commit.converted_at),
            table: Some(table.clone()),
            key: commit.key,
            landed_at: commit.landed_at,
            reason: REASON.to_owned(),
        });
    }
    Ok(files)
}

fn on_its_way_since(time: i64) -> Trouble {
    if now() - time > STUCK_AFTER_SECONDS { Trouble::Stuck } else { Trouble::Waiting }
}

fn unconverted(version: &Version, table: Option<&TableId>, reason: &str) -> FileStatus {
    FileStatus {
        state: on_its_way_since(version.arrived_seconds()),
        table: table.cloned(),
        key: version.key.clone(),
        landed_at: version.modified_seconds(),
        reason: reason.to_owned(),
    }
}

fn untouched_files(inventory: &Inventory) -> Vec<FileStatus> {
    let mut files = Vec::new();
    for (id, table) in &inventory.tables {
        for version in table.files.iter().map(|file| &file.landed.version) {
            if table.entries.state(version) == FileState::New {
                files.push(unconverted(version, Some(id), "it is not converted yet"));
            }
        }
        for marker in table.folders.iter().map(|folder| &folder.marker.version) {
            if table.entries.state(marker) == FileState::New {
                files.push(unconverted(
                    marker,
                    Some(id),
                    "the snapshot counts once all its files have loaded",
                ));
            }
        }
    }
    for (version, fault) in &inventory.unplaced {
        if inventory.unplaced_entries.state(version) == FileState::New {
            files.push(unconverted(version, None, &fault.problem));
        }
    }
    files
}

/// The files that wait for their tenant's settings, whose mistakes are added to `mistakes`.
fn blocked_files(
    inventory: &Inventory,
    tables: &[TableStatus],
    mistakes: &mut BTreeSet<String>,
) -> Vec<FileStatus> {
    let mut files = Vec::new();
    for (error, versions) in &inventory.blocked {
        let Error::BadSettings(found) = error else { continue };
        mistakes.extend(found.iter().map(Mistake::to_string));
        // Without settings a file has no table, but what landed after the tenant's last load cannot be loaded.
        for version in versions {
            let tenant = tenant_of(&version.key).to_lowercase();
            let own_tables = tables.iter().filter(|table| table.id.tenant == tenant);
            let last_load = own_tables.filter_map(|table| table.last_landed_at).max();
            if last_load.is_none_or(|last| version.modified_seconds() > last) {
                files.push(unconverted(version, None, "its tenant's configuration has a mistake"));
            }
        }
    }
    files
}

fn settings_mistakes(config: &Config, tables: &[TableStatus], scope: &Scope) -> Result<BTreeSet<String>> {
    let mut tenants = config.mentioned_tenants();
    tenants.extend(tables.iter().map(|table| table.id.tenant.clone()));
    let mut mistakes = BTreeSet::new();
    for tenant in tenants.iter().filter(|tenant| scope.has_tenant(tenant)) {
        mistakes.extend(config.mistakes(tenant)?.iter().map(Mistake::to_string));
    }
    Ok(mistakes)
}

/// `landings` are those that landing shows. The ledger's are added here.
fn mark_silent_tables(
    status: &mut Status,
    mut landings: LastLandings,
    config: &Config,
    scope: &Scope,
) -> Result<()> {
    for table in &status.tables {
        if let Some(landed_at) = table.last_landed_at {
            landings.add(&table.id, landed_at);
        }
    }
    for file in &status.files {
        if let Some(table) = &file.table {
            landings.add(table, file.landed_at);
        }
    }
    let mut silent = BTreeSet::from_iter(landings.silent_tables(config, scope)?);
    for table in &mut status.tables {
        table.last_landed_at = landings.get(&table.id);
        table.is_silent = silent.remove(&table.id);
    }
    // These have no line, since nothing has loaded in them yet.
    for id in silent {
        status.tables.push(TableStatus {
            last_landed_at: landings.get(&id),
            is_silent: true,
            ..TableStatus::empty(&id, 1)
        });
    }
    status.tables.sort_by(|one, other| one.id.cmp(&other.id));
    Ok(())
}
