//! Makes a folder with `_SUCCESS` a snapshot, by writing a manifest: a list of its files and their rows.

use erpipe_engine::plan::{Provenance, Split, empty_snapshot};
use erpipe_engine::write::{ManifestEntry, write_manifest};
use erpipe_model::settings::LoadMode;
use erpipe_store::Version;
use xxhash_rust::xxh3::xxh3_128;

use super::attempt::Attempt;
use super::file::{Converted, TableFile};
use super::guard::guard_folder;
use super::members::Members;
use super::report::Outcome;
use super::{admit, provenance, repeat};
use crate::error::Result;
use crate::jobs::Draft;
use crate::landing::{SnapshotFolder, file_id};
use crate::ledger::Commit;

/// `marker` is the folder's. Nothing is written before each of its files has ended.
pub(crate) fn manifest(marker: &TableFile, folder: &SnapshotFolder) -> Result<Converted> {
    admit::admit(marker, |marker| check(marker, folder))
}

fn check(marker: &TableFile, folder: &SnapshotFolder) -> Result<Converted> {
    let Some(Members { files, retracted }) = Members::of(marker, folder)? else {
        return Ok(Converted::Ended(Outcome::Nothing));
    };
    let entry = |file: &Commit| ManifestEntry { file_id: file.file_id.clone(), rows: file.counts.rows() };
    let entries: Vec<_> = files.iter().map(entry).collect();
    let digest = digest_of(&entries);
    if admit::repeats_retracted(marker, &digest) {
        return admit::keep_out_as_retracted(marker, &digest);
    }
    if (entries.is_empty() && retracted.is_some())
        || repeat::is_repeat(marker, &digest, load_mode(marker, folder))?
    {
        return repeat::skip(marker, Some(digest));
    }
    if entries.is_empty() {
        return Err(empty_snapshot().into());
    }
    let provenance = provenance(folder, provenance::landed_at(marker, &digest)?, &digest);
    guard_folder(marker, &digest, provenance.landed_at, &files, retracted)?;

    let lake = &marker.pipeline.lake;
    let mut attempt = Attempt::new(&*lake.store, &marker.work_owner());
    write_manifest(&provenance, &entries, &mut attempt)?;
    let schema_version = lake.history.list(marker.table)?.version(marker.generation);
    let commit = Commit {
        parts: attempt.into_parts(),
        is_snapshot: Some(true),
        members: files.into_iter().map(|file| file.tag).collect(),
        ..marker.empty_commit(provenance, digest, schema_version)
    };
    let draft = Draft { commit, columns: Vec::new(), split: Split::default() };
    Ok(Converted::Written { draft: Box::new(draft), notes: Vec::new() })
}

/// A folder is sent again as a snapshot is only if its files are, and not just its marker.
fn load_mode(marker: &TableFile, folder: &SnapshotFolder) -> LoadMode {
    let last = marker.entries.original_by(marker.version().arrived - 1).and_then(|(_, last)| last.load());
    let is_sent_again =
        last.is_some_and(|last| folder.files.iter().all(|file| file.modified_seconds() > last.landed_at));
    if is_sent_again { LoadMode::Snapshot } else { LoadMode::SnapshotFolder }
}

fn digest_of(entries: &[ManifestEntry]) -> String {
    let listing: Vec<_> = entries.iter().map(|entry| (&entry.file_id, entry.rows)).collect();
    format!("{:032x}", xxh3_128(format!("{listing:?}").as_bytes()))
}

fn provenance(folder: &SnapshotFolder, landed_at: i64, digest: &str) -> Provenance {
    let marker = &folder.marker.version;
    // Of two manifests under one `_SUCCESS`, the one with the later file is the newer, or else the one
    // with more files. The first takes 20 bits of the order, and the second 12.
    let last_file = folder.files.iter().map(Version::modified_seconds).max().unwrap_or(landed_at);
    let seconds_later = (last_file - landed_at).clamp(0, 0xF_FFFF) as u32;
    let files = folder.files.len().min(0xFFF) as u32;
    let order = seconds_later << 12 | files;
    Provenance {
        file: marker.key.clone(),
        file_id: file_id(&marker.key, landed_at, order, digest),
        landed_at,
    }
}
