//! The steps that make every check on a file: admit, read, repeat, settle and guard.

use erpipe_engine::erp::TableSpec;
use erpipe_engine::plan::{self, Place};
use erpipe_model::landing::markers_around;
use erpipe_model::settings::LoadMode;

use super::file::{Converted, TableFile};
use super::growth::Growth;
use super::last_converted::LastConverted;
use super::pace::Pace;
use super::settle::{self, Settled};
use super::{admit, provenance, read, repeat};
use crate::error::{Error, Result};
use crate::jobs::Draft;
use crate::ledger::Commit;

/// Takes a file from wherever it stands to parts under `work/`. A fault of its own is recorded, and is no error.
pub(crate) fn convert(file: &TableFile) -> Result<Converted> {
    admit::admit(file, check)
}

fn check(file: &TableFile) -> Result<Converted> {
    let spec = file.config.table_spec(file.table, &file.pipeline.lake.store)?;
    let spec = spec.ok_or_else(|| Error::UnknownSource(file.table.clone()))?;
    let file = &TableFile { place: place_beside_markers(file, &spec)?, ..*file };
    if repeat::is_listed_as_repeat(file, plan::load_mode_by_place(&spec.settings, file.place))? {
        return repeat::skip(file, None);
    }
    read_and_settle(file, &spec)
}

/// A table's own folder is a snapshot folder too, once it has had a `_SUCCESS`.
fn place_beside_markers(file: &TableFile, spec: &TableSpec) -> Result<Place> {
    if file.place == Place::Loose
        && spec.settings.load == Some(LoadMode::SnapshotFolder)
        && let Some(marker) = markers_around(&file.version().key).last()
        && !file.pipeline.landing.newest(&marker, 1)?.versions.is_empty()
    {
        return Ok(Place::InFolder);
    }
    Ok(file.place)
}

fn read_and_settle(file: &TableFile, spec: &TableSpec) -> Result<Converted> {
    let pace = Pace::new(file);
    let growth = Growth::of(file)?;
    let scanned = read::read(file, spec, growth.sizes(), &pace)?;
    let digest = scanned.digest.clone();
    let mode = plan::load_mode(&scanned.rows, spec, file.place);
    if admit::repeats_retracted(file, &digest) {
        return admit::keep_out_as_retracted(file, &digest);
    }
    if repeat::is_repeat(file, &digest, mode)? {
        return repeat::skip(file, Some(digest));
    }
    let replaces = growth.replaced(file, &scanned.prefixes, mode)?;
    let provenance = provenance::of(file, &digest)?;
    let settled = settle::settle(file, spec, &scanned, &provenance, &pace);
    let set_aside = scanned.rows.set_aside().clone();
    // The next file waits for this one's schema and its memory, also if this one has failed.
    drop(scanned);
    file.release_later_files();

    let Settled { mut plan, schema_version, counts, parts, key_sample } = settled?;
    LastConverted::note(file)?;
    if !replaces.is_empty() {
        plan.notes.push("it has grown, and takes the place of what had loaded of it".to_owned());
    }
    let commit = Commit {
        counts,
        set_aside,
        parts,
        is_in_folder: spec.settings.load == Some(LoadMode::SnapshotFolder),
        is_snapshot: Some(mode != LoadMode::Changes),
        replaces,
        key_sample,
        ..file.empty_commit(provenance, digest, schema_version)
    };
    let draft = Draft { commit, columns: plan.layout.columns, split: plan.layout.split };
    Ok(Converted::Written { draft: Box::new(draft), notes: plan.notes })
}
