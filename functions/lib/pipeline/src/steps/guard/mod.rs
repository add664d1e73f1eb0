//! Holds a file that is valid, and would probably make its table wrong.

mod double;
mod purge;
mod shrink;

use std::collections::HashMap;

use erpipe_engine::erp::TableSpec;
use erpipe_engine::plan::{self, Plan, Provenance, SampledRow};
use erpipe_model::keys::SnapshotSize;
use erpipe_model::settings::{LoadMode, TableSettings};
use erpipe_model::{Fault, Guard, Schema};
use erpipe_store::Version;

use super::file::TableFile;
use super::read::Scanned;
use crate::error::{Error, Result};
use crate::ledger::Commit;

/// Passes a file whose values all fit, and notes what later files are to be compared with.
pub(super) fn guard(
    file: &TableFile,
    spec: &TableSpec,
    scanned: &Scanned,
    provenance: &Provenance,
    before: &Schema,
    plan: &Plan,
) -> Result<()> {
    let Scanned { rows, digest, .. } = scanned;
    let is_exempt = is_exempt(file, digest);
    let mut holds = Vec::new();
    if !is_exempt {
        holds.extend(retracted_before(file, scanned));
        holds.extend(plan::holds(rows, spec, before, plan)?);
    }
    if plan.mode == LoadMode::Snapshot {
        return check_snapshot(file, &spec.settings, provenance.landed_at, rows.count(), is_exempt, holds);
    }
    let shows_every_row = plan.schema.key.is_empty() && !plan.schema.has_snapshots;
    if holds.is_empty() && shows_every_row && rows.count() > 0 && spec.settings.has_guard(Guard::Double) {
        // An exempt file claims its bytes too.
        let double = double::claim(file, digest)?;
        if !is_exempt {
            holds.extend(double);
        }
    }
    pass_unless(holds)
}

/// The same for a folder's manifest. Its files have each been passed, but for any that is `retracted`.
pub(super) fn guard_folder(
    marker: &TableFile,
    digest: &str,
    landed_at: i64,
    files: &[Commit],
    retracted: Option<&Version>,
) -> Result<()> {
    let settings = marker.config.table(marker.table)?.unwrap_or_default();
    let is_exempt = is_exempt(marker, digest);
    let mut holds = Vec::new();
    if !is_exempt && let Some(file) = retracted {
        let problem = format!("held: the snapshot would do without {}, which is retracted", file.key);
        holds.push(Fault::new(problem, "send that file again, or take it out of the folder"));
    }
    if !is_exempt && holds.is_empty() {
        holds.extend(purge::check(marker, landed_at, files)?);
    }
    if !is_exempt && settings.has_guard(Guard::Key) {
        holds.extend(shared_key(files));
    }
    let rows = files.iter().map(|file| file.counts.rows()).sum();
    check_snapshot(marker, &settings, landed_at, rows, is_exempt, holds)
}

fn check_snapshot(
    file: &TableFile,
    settings: &TableSettings,
    landed_at: i64,
    rows: u64,
    is_exempt: bool,
    mut holds: Vec<Fault>,
) -> Result<()> {
    let size = SnapshotSize { landed_at, arrived: file.version().arrived, tag: file.tag(), rows };
    if !is_exempt && settings.has_guard(Guard::Shrink) {
        holds.extend(shrink::check(file, settings, &size)?);
    }
    pass_unless(holds)?;
    shrink::remember(file, &size)
}

/// Acceptance holds in every generation, and so does having loaded.
fn is_exempt(file: &TableFile, digest: &str) -> bool {
    let tag = file.tag();
    let mut entries = file.entries.get(&tag).into_iter().chain(file.precedent.entries_from(1, &tag));
    entries.any(|entry| entry.is_accepted) || file.precedent.original(file, digest).is_some()
}

/// A file that has grown from a retracted version would bring its rows back as well.
fn retracted_before(file: &TableFile, scanned: &Scanned) -> Option<Fault> {
    let key = file.tag().key;
    let mut digests = scanned.prefixes.iter().map(|prefix| &prefix.digest).chain([&scanned.digest]);
    let is_retracted = digests.any(|digest| file.generations.has_retracted(&key, digest));
    is_retracted.then(|| {
        Fault::new(
            "held: it has all the bytes of a version that was retracted",
            "dismiss it if it is as wrong as that one",
        )
    })
}

/// Whether two files of a folder have different rows under one key, as far as their samples show.
fn shared_key(files: &[Commit]) -> Option<Fault> {
    let mut first_by_key = HashMap::new();
    for file in files {
        for &SampledRow(key, values) in &file.key_sample {
            let &mut (first, first_values) = first_by_key.entry(key).or_insert((file, values));
            if first.tag != file.tag && first_values != values {
                let problem = format!("{} and {} have different rows under one key", first.key, file.key);
                let remedy = "if the key is too short, set key and rebuild; else take the wrong file out of the folder";
                return Some(Guard::Key.holds(Fault::new(problem, remedy)));
            }
        }
    }
    None
}

fn pass_unless(holds: Vec<Fault>) -> Result<()> {
    if holds.is_empty() { Ok(()) } else { Err(Error::Held(holds)) }
}
