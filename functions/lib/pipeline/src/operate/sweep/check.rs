//! Sets some landed versions against the ledger and the warehouse, and mends what is amiss.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use erpipe_model::keys::{FileTag, KeyHash};
use erpipe_model::landing::{is_success_marker, markers_around};
use erpipe_model::settings::LoadMode;
use erpipe_model::text::counted;
use erpipe_model::{Scope, TableId};
use erpipe_store::{NANOS_PER_SECOND, Version, found, parallel};

use super::Sweep;
use super::open::{OpenKey, OpenKeys, Openness};
use crate::clock::now;
use crate::error::Result;
use crate::jobs::{self, Function, Notice};
use crate::lake::Pipeline;
use crate::landing::{SnapshotFolder, tag_of};
use crate::ledger::{Entries, Entry, FileState, Ledger};
use crate::operate::audit::{Auditor, EndedFile, Mend};
use crate::operate::inventory::{Inventory, TableInventory};
use crate::operate::status::STUCK_AFTER_SECONDS;
use crate::operate::unsealed::{self, unsealed_folders};
use crate::steps::{Placement, Publisher, place};

/// A manifest that is older than its marker by more than this has been checked before.
const RECENT_MANIFEST_SECONDS: i64 = 86_400;
/// For more files of a table, it pays to try whether one request lists its whole ledger.
const FEW_FILES: usize = 16;

pub(super) struct Checker<'a> {
    pub pipeline: &'a Pipeline,
    /// How long a file may be on its way.
    pub grace: i64,
    /// What the last sweep knew of those that were open.
    pub before: &'a BTreeMap<String, OpenKey>,
    pub open: &'a mut OpenKeys,
    pub sweep: &'a mut Sweep,
}

/// A version that can be open: a file, or a snapshot folder's `_SUCCESS` as it has landed.
struct Subject<'v> {
    landed: &'v Version,
    /// What stands for it in the ledger.
    entered: &'v Version,
}

impl Checker<'_> {
    pub fn check(mut self, versions: Vec<Version>) -> Result<()> {
        if versions.is_empty() {
            return Ok(());
        }
        let (inventory, markers) = take_stock(self.pipeline, versions)?;
        for (id, table) in &inventory.tables {
            let subjects = subjects_of(table, &markers);
            // One table's trouble must not keep the others from being swept.
            if let Err(error) = self.check_table(&inventory, id, table, &subjects) {
                subjects.iter().for_each(|subject| self.keep_unless_open(subject.landed));
                self.sweep.report(Some(id), format!("{id}: {error}"));
            }
        }
        self.check_unplaced(&inventory)?;
        for (error, versions) in inventory.blocked.iter().filter(|(_, versions)| !versions.is_empty()) {
            for version in versions {
                self.keep_open(markers.get(&version.key).unwrap_or(version), Openness::Unfinished);
            }
            self.sweep.report(None, error.to_string());
        }
        inventory.end_unplaced_failures(&self.pipeline.lake)
    }

    fn check_table(
        &mut self,
        inventory: &Inventory,
        id: &TableId,
        table: &TableInventory,
        subjects: &[Subject],
    ) -> Result<()> {
        let mut unfinished = Vec::new();
        let mut ended = BTreeMap::new();
        for Subject { landed, entered } in subjects {
            self.sweep.files += 1;
            match table.entries.state(entered) {
                FileState::New | FileState::Committed => unfinished.push(*landed),
                FileState::Failed => self.keep_open(landed, Openness::Failed),
                FileState::Done | FileState::Withdrawn => _ = ended.insert(tag_of(entered), *landed),
                FileState::Waived => {}
            }
        }
        let has_recovered = ended.values().any(|version| self.resent_at(version).is_some());
        self.resend(Some(id), unfinished, has_recovered)?;

        for Subject { landed, entered } in
            subjects.iter().filter(|subject| is_success_marker(&subject.landed.key))
        {
            for tag in self.check_manifests(id, table, landed, entered)? {
                ended.insert(tag, landed);
            }
        }
        for last in unsealed_folders(&*self.pipeline.landing, &self.pipeline.lake, inventory, id)? {
            self.keep_unless_open(last);
            if now() - last.modified_seconds() > STUCK_AFTER_SECONDS {
                self.sweep.report(Some(id), format!("{}: {}", last.key, unsealed::REASON));
            }
        }
        self.audit(id, table, &ended)
    }

    fn audit(
        &mut self,
        id: &TableId,
        table: &TableInventory,
        ended: &BTreeMap<FileTag, &Version>,
    ) -> Result<()> {
        let files: Vec<_> =
            ended.keys().filter_map(|tag| EndedFile::of(table.entries.of_key(&tag.key), tag)).collect();
        let auditor = Auditor {
            publisher: Publisher::of(self.pipeline),
            table: id,
            generation: table.generation,
            mend: Mend::OlderThan(self.grace),
        };
        for audit in auditor.audit_few(&files)? {
            if audit.was_mended {
                self.sweep.mended.push(audit.key.clone());
            }
            if !audit.is_whole() {
                self.keep_unless_open(ended[&audit.tag]);
                if now() - audit.converted_at >= self.grace {
                    self.sweep.report(Some(id), audit.to_string());
                }
            }
        }
        Ok(())
    }

    /// A manifest counts although its marker has been touched since, or its folder has changed. Has those
    /// published that were left unfinished, and returns the recent ones that have loaded.
    fn check_manifests(
        &mut self,
        id: &TableId,
        table: &TableInventory,
        landed: &Version,
        marker: &Version,
    ) -> Result<Vec<FileTag>> {
        let lake = &self.pipeline.lake;
        let entries = table.entries.beside(marker);
        let own = tag_of(marker);
        for (tag, _) in entries.in_state(FileState::Committed).filter(|(tag, _)| **tag != own) {
            jobs::send(
                &*lake.store,
                Function::Snowpipe,
                &lake.ledger(id, table.generation).read_commit(tag)?,
            )?;
            self.keep_unless_open(landed);
        }
        let is_recent =
            |entry: &Entry| marker.arrived - entry.arrived < RECENT_MANIFEST_SECONDS * NANOS_PER_SECOND;
        let earlier =
            entries.in_state(FileState::Done).filter(|(tag, entry)| **tag != own && is_recent(entry));
        Ok(earlier.map(|(tag, _)| *tag).collect())
    }

    fn check_unplaced(&mut self, inventory: &Inventory) -> Result<()> {
        let mut unfinished = Vec::new();
        for (version, _) in &inventory.unplaced {
            match inventory.unplaced_entries.state(version) {
                FileState::New => unfinished.push(version),
                FileState::Failed => self.keep_open(version, Openness::Unplaced),
                FileState::Committed | FileState::Done | FileState::Waived | FileState::Withdrawn => {}
            }
        }
        self.resend(None, unfinished, true)
    }

    /// Sends each of a table's unfinished files to `convert` once. Where that has not helped, only one goes
    /// again in each sweep, until the table `has_recovered`. So a long outage piles up no jobs.
    fn resend(
        &mut self,
        table: Option<&TableId>,
        mut versions: Vec<&Version>,
        has_recovered: bool,
    ) -> Result<()> {
        versions.sort_by_key(|version| (self.resent_at(version), version.arrived));
        let probe = versions.iter().position(|version| self.resent_at(version).is_some());
        let mut due = Vec::new();
        for (position, &version) in versions.iter().enumerate() {
            let may_go = self.resent_at(version).is_none()
                || has_recovered
                || self.grace == 0
                || probe == Some(position);
            if may_go && now() - version.arrived_seconds() >= self.grace {
                due.push(version);
            } else {
                self.keep_open(version, Openness::Unfinished);
            }
        }
        let store = &*self.pipeline.lake.store;
        parallel::requests(&due, |version| jobs::send(store, Function::Convert, &Notice::of(version)))?;
        for version in due {
            self.open.add(version, Openness::Unfinished, Some(now()));
            self.sweep.resent.push(version.key.clone());
        }

        let is_overdue = |version: &&Version| {
            self.resent_at(version).is_some()
                && now() - version.arrived_seconds() > self.grace + 3 * STUCK_AFTER_SECONDS
        };
        let overdue: Vec<_> = versions.into_iter().filter(is_overdue).collect();
        if let Some(oldest) = overdue.iter().min_by_key(|version| version.arrived) {
            let hours = (now() - oldest.arrived_seconds()) / 3600;
            let mut reason = format!("{}: it landed {hours} hours ago and has not ended", oldest.key);
            if overdue.len() > 1 {
                reason += &format!(", like {}", counted(overdue.len() - 1, "later file"));
            }
            self.sweep.report(table, reason);
        }
        Ok(())
    }

    fn resent_at(&self, version: &Version) -> Option<i64> {
        self.before.get(&version.key)?.resent_at(version)
    }

    fn keep_open(&mut self, version: &Version, why: Openness) {
        self.open.add(version, why, self.resent_at(version));
    }

    /// Keeps what this check has already noted of it.
    fn keep_unless_open(&mut self, version: &Version) {
        if !self.open.has(version) {
            self.keep_open(version, Openness::Unfinished);
        }
    }
}

fn subjects_of<'v>(table: &'v TableInventory, markers: &'v BTreeMap<String, Version>) -> Vec<Subject<'v>> {
    let subject =
        |entered: &'v Version| Subject { landed: markers.get(&entered.key).unwrap_or(entered), entered };
    table.versions().map(subject).collect()
}

/// An inventory of the versions and of the snapshot folders around them, with those folders' markers by key.
fn take_stock(
    pipeline: &Pipeline,
    mut versions: Vec<Version>,
) -> Result<(Inventory, BTreeMap<String, Version>)> {
    let Pipeline { landing, lake, .. } = pipeline;
    let wanted: HashSet<_> = versions.iter().map(tag_of).collect();
    let unplaced = lake.unplaced_ledger();
    let unplaced_entries = match unplaced.list_if_short()? {
        Some(all) => all,
        None => unplaced.list_files(&Vec::from_iter(wanted.iter().copied()))?,
    };
    let mut inventory = Inventory::empty(lake, unplaced_entries)?;

    let mut marker_keys = BTreeSet::new();
    for version in &versions {
        if let Placement::Data { table, .. } | Placement::SuccessMarker(table) =
            place(&version.key, &inventory.config)?
            && inventory
                .config
                .table(&table)?
                .is_some_and(|settings| settings.load == Some(LoadMode::SnapshotFolder))
        {
            marker_keys.extend(markers_around(&version.key));
        }
    }
    let mut markers = BTreeMap::new();
    for marker in parallel::requests(&Vec::from_iter(marker_keys), |key| found(landing.latest(key)))?
        .into_iter()
        .flatten()
    {
        versions.extend(SnapshotFolder::list(&**landing, &marker)?.files);
        versions.push(marker.clone());
        markers.insert(marker.key.clone(), marker);
    }
    versions.sort_by(|one, other| (&one.key, one.arrived).cmp(&(&other.key, other.arrived)));
    let mut listed = HashSet::new();
    versions.retain(|version| listed.insert(tag_of(version)));

    let is_wanted =
        |version: &Version| wanted.contains(&tag_of(version)) || markers.contains_key(&version.key);
    inventory.add_listing(versions, &Scope::default(), is_wanted)?;
    inventory.read_ledgers(lake, None, list_own_files)?;
    Ok((inventory, markers))
}

fn list_own_files(table: &TableInventory, ledger: &Ledger) -> Result<Entries> {
    if table.files.len() > FEW_FILES
        && let Some(all) = ledger.list_if_short()?
    {
        return Ok(all);
    }
    let tags: Vec<_> = table.files.iter().map(|file| tag_of(&file.landed.version)).collect();
    let mut entries = ledger.list_files(&tags)?;
    let markers: Vec<_> =
        table.folders.iter().map(|folder| KeyHash::of(&folder.marker.version.key)).collect();
    ledger.add_keys(&mut entries, &markers)?;
    Ok(entries)
}
