//! Finds the snapshot folders that have files and no `_SUCCESS`. None of their rows is current.

use std::collections::{BTreeMap, HashSet};

use erpipe_engine::plan::Place;
use erpipe_model::TableId;
use erpipe_model::keys::KeyHash;
use erpipe_model::landing::markers_around;
use erpipe_model::settings::LoadMode;
use erpipe_store::{Store, Version};

use super::inventory::Inventory;
use crate::error::Result;
use crate::lake::Lake;
use crate::ledger::FileState;

pub(super) const REASON: &str = "its folder has no _SUCCESS, so none of its rows is current; land that, take the folder out of landing, or rebuild the table if the file is a change";

/// The last file of each such folder of a table.
pub(super) fn unsealed_folders<'i>(
    landing: &dyn Store,
    lake: &Lake,
    inventory: &'i Inventory,
    id: &TableId,
) -> Result<Vec<&'i Version>> {
    let takes_folders =
        inventory.config.table(id)?.is_some_and(|settings| settings.load == Some(LoadMode::SnapshotFolder));
    let Some(table) = inventory.tables.get(id) else { return Ok(Vec::new()) };
    if !takes_folders {
        return Ok(Vec::new());
    }
    let markers: HashSet<_> = table.folders.iter().map(|folder| &folder.marker.version.key).collect();
    let mut last_by_folder = BTreeMap::new();
    for file in &table.files {
        let version = &file.landed.version;
        // Format 1 took every file for one of a folder's.
        let original =
            table.entries.beside(version).original_by(version.arrived).and_then(|(_, entry)| entry.load());
        if file.place != Place::InFolder
            && original.is_none_or(|load| load.loaded_as.is_some() || load.rows() == 0)
        {
            continue;
        }
        let is_sealed = markers_around(&version.key).any(|marker| markers.contains(&marker));
        if version.is_latest && !is_sealed && table.entries.state(version) == FileState::Done {
            let last = last_by_folder.entry(markers_around(&version.key).last()).or_insert(version);
            if version.modified > last.modified {
                *last = version;
            }
        }
    }
    // The marker may be outside the inventory, or have been cleared away since it counted.
    let has_had_marker = |version: &Version| -> Result<bool> {
        for marker in markers_around(&version.key) {
            let entries = lake.ledger(id, table.generation).list_key(&KeyHash::of(&marker))?;
            if entries.iter().next().is_some() || !landing.list(&marker)?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    };
    let mut unsealed = Vec::new();
    for version in last_by_folder.into_values() {
        if !has_had_marker(version)? {
            unsealed.push(version);
        }
    }
    Ok(unsealed)
}
