//! Settles how one file joins its table: the next schema, and how each column is written.

mod advice;
mod columns;
mod evidence;
mod flags;
mod guards;
mod key;
mod layout;
mod mapping;
mod naming;
mod refresh;
mod request;
mod split;
mod survey;
mod types;

pub use advice::{absent_columns, advice, pending_settings};
use erpipe_model::settings::{LoadMode, TableSettings};
use erpipe_model::{EDITION, Fault, Notation, Schema};
use flags::ChangeFlags;
pub use guards::{SampledRow, holds, sample_keys};
pub(crate) use layout::{Content, Mapping, Scaling};
pub use layout::{Layout, OutputColumn, Provenance};
pub use refresh::refresh;
pub use request::{Place, Provers, Request};
pub use split::Split;
pub(crate) use split::{Binding, Export, shorten};
use survey::FileSurvey;

use crate::erp::{self, TableSpec};
use crate::error::Result;
use crate::rows::Rows;

/// What becomes of one file under one version of its table's schema.
pub struct Plan {
    /// The table's schema with the file in it. It may be no different.
    pub schema: Schema,
    /// How the file's rows are written.
    pub layout: Layout,
    /// What the file is to its table.
    pub mode: LoadMode,
    /// The conventions that the file's own values prove.
    pub proved: Notation,
    /// What is odd about the file, and no reason to fail it.
    pub notes: Vec<String>,
}

/// Checks a file's columns against its table. Each single value is checked when it is written.
pub fn plan(rows: &Rows, request: &Request) -> Result<Plan> {
    let table = request.table;
    let flags = ChangeFlags::recognise(rows, table);
    let mode = load_mode(rows, table, request.place);
    if rows.count() == 0 && !request.is_standalone {
        return plan_without_rows(rows, request, mode);
    }

    let mut schema = request.schema.clone();
    let is_first = schema.columns.is_empty();
    if is_first {
        pin_settings(&mut schema, table);
    }
    check_kind(&schema, table)?;
    let pairs = columns::pair_up(rows, table, &mut schema)?;
    refresh(&mut schema, table);
    if is_first {
        key::adopt_optional(rows, table, mode, &mut schema)?;
    }
    types::infer_missing(rows, &pairs, &mut schema)?;
    let survey = FileSurvey::take(rows, &pairs, &schema, request)?;

    let mut notes = rows.notes.clone();
    notes.extend(survey.note.clone());
    let mut layout = mapping::lay_out(rows, request, &survey, flags, &mut schema, &mut notes)?;
    key::check(rows, table, &schema)?;
    key::track_always_given(rows, &mut schema, is_first);
    schema.has_rescued |= table.settings.rescues;
    schema.has_snapshots |=
        mode != LoadMode::Changes || table.settings.load == Some(LoadMode::SnapshotFolder);

    layout.split = Split::resolve(rows, &table.settings, &schema, &layout.written_columns(), &mut notes)?;
    layout.add_provenance(request.provenance, Content::Op);
    layout.add_snapshot_columns(mode, request.provenance, rows.count());
    if table.settings.rescues {
        layout.add_rescued();
    }
    layout.refuses_changes =
        mode == LoadMode::Changes && schema.has_snapshots && erp::ranking(&schema).key.is_empty();
    Ok(Plan { schema, layout, mode, proved: survey.proved, notes })
}

/// The fault of a snapshot, or a folder of one, without rows.
pub fn empty_snapshot() -> Fault {
    Fault::new(
        "the snapshot has no rows, and would empty the table",
        "export it again; if such files only add rows, set load = \"changes\"",
    )
}

/// What a file is to its table.
pub fn load_mode(rows: &Rows, table: &TableSpec, place: Place) -> LoadMode {
    let has_flags = || !ChangeFlags::recognise(rows, table).is_empty();
    match load_mode_by_place(&table.settings, place) {
        LoadMode::Snapshot if table.settings.load.is_none() && has_flags() => LoadMode::Changes,
        mode => mode,
    }
}

/// The same before it is read, when what looks like a snapshot may yet have change flags.
pub fn load_mode_by_place(settings: &TableSettings, place: Place) -> LoadMode {
    let names_snapshots = erp::erp_of(settings.kind).habits().names_snapshots_as_tables;
    match (settings.load, place) {
        (Some(LoadMode::SnapshotFolder), Place::NamedAsTable | Place::Loose) => LoadMode::Changes,
        (Some(mode), _) => mode,
        (None, Place::NamedAsTable) if names_snapshots => LoadMode::Snapshot,
        (None, _) => LoadMode::Changes,
    }
}

/// Such a file changes no schema.
fn plan_without_rows(rows: &Rows, request: &Request, mode: LoadMode) -> Result<Plan> {
    // A line of text in place of records reads as a header without rows, and lacks the key.
    if !rows.inputs.is_empty() {
        let mut keyed = Schema { kind: request.table.settings.kind, ..request.schema.clone() };
        refresh(&mut keyed, request.table);
        key::check(rows, request.table, &keyed)?;
    }
    if mode == LoadMode::Snapshot {
        return Err(empty_snapshot().into());
    }
    Ok(Plan {
        schema: request.schema.clone(),
        layout: Layout::default(),
        mode,
        proved: Notation::default(),
        notes: rows.notes.clone(),
    })
}

/// A generation's first file fixes the settings that hold for all of it.
fn pin_settings(schema: &mut Schema, table: &TableSpec) {
    schema.kind = table.settings.kind;
    schema.edition = EDITION;
    schema.shifts_currency = table.settings.shifts_currency;
    // A rebuild that keeps the names keeps their language, too.
    if schema.kept_names.is_empty() {
        schema.has_english_names = erp::has_english_names(&table.settings);
    }
}

fn check_kind(schema: &Schema, table: &TableSpec) -> std::result::Result<(), Fault> {
    if schema.kind == table.settings.kind {
        return Ok(());
    }
    Err(Fault::new(
        "the source's kind is not the one under which this table was loaded",
        "set it back, or run erpipe rebuild",
    ))
}
