//! A folder with `_SUCCESS`, whose files together are the whole table.

use erpipe_model::landing::{SUCCESS_MARKER, is_data};
use erpipe_store::{Store, Version};
use xxhash_rust::xxh3::xxh3_128;

use super::file::LandedFile;
use super::listing::{Skipped, versions_without};
use crate::error::Result;

pub(crate) struct SnapshotFolder {
    /// Stands for `_SUCCESS` together with exactly these files. Uploads do not keep their order, so
    /// whenever the files change, this is a new file to the ledger.
    pub marker: LandedFile,
    pub files: Vec<Version>,
}

impl SnapshotFolder {
    /// The folder that a `_SUCCESS` is in.
    pub fn prefix(marker: &Version) -> &str {
        marker.key.strip_suffix(SUCCESS_MARKER).unwrap_or(&marker.key)
    }

    /// The folder as it is now.
    pub fn list(landing: &dyn Store, marker: &Version) -> Result<Self> {
        Ok(Self::new(marker, versions_without(landing, Self::prefix(marker), Skipped::Nothing)?.iter()))
    }

    /// `versions` holds at least those in the folder.
    pub fn new<'a>(marker: &Version, versions: impl Iterator<Item = &'a Version>) -> Self {
        let prefix = Self::prefix(marker);
        let is_member = |version: &&Version| {
            version.is_latest && version.key.starts_with(prefix) && is_data(&version.key)
        };
        let files: Vec<_> = versions.filter(is_member).cloned().collect();

        let listing: Vec<_> = files.iter().map(|file| (&file.key, &file.id)).collect();
        let id = format!("{}+{:032x}", marker.id, xxh3_128(format!("{listing:?}").as_bytes()));
        // With one more file, the folder arrives later than it did without.
        let last_arrival = files.iter().map(|file| file.arrived).fold(marker.arrived, i64::max);
        let arrived = last_arrival.saturating_add(files.len() as i64);
        let version = Version { id, arrived, ..marker.clone() };
        Self { marker: LandedFile::alone(version), files }
    }
}
