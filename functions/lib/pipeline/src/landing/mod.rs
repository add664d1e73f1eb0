//! Landed files as the store lists them: their versions, their bytes and their folders.

mod content;
mod file;
mod listing;
mod snapshot_folder;

pub use content::Digesting;
pub(crate) use content::{Fingerprint, NO_BYTES, Prefix, has_bytes};
pub use file::file_id;
pub(crate) use file::{LandedFile, stated_landing, tag_of};
pub(crate) use listing::{PAGE, Skipped, end_of, newest_until, versions_without};
pub(crate) use snapshot_folder::SnapshotFolder;
