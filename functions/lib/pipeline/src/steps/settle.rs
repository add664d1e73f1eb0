//! Writes a file's parts and makes its schema the table's, whoever else is doing the same.
//!
//! The parts are written first, since that is what checks the values: a file that fails changes no
//! schema. If the schema has moved on meanwhile, the file is planned again, and written again only
//! where the new plan differs.

use std::cell::Cell;
use std::io;

use erpipe_engine::Error as EngineError;
use erpipe_engine::erp::TableSpec;
use erpipe_engine::plan::{self, Layout, Plan, Provenance, Request, SampledRow};
use erpipe_engine::write::Writer;
use erpipe_model::Counts;

use super::attempt::Attempt;
use super::file::{Mode, TableFile};
use super::guard::guard;
use super::pace::Pace;
use super::read::Scanned;
use super::view_names::view_name_clash;
use crate::error::{Error, Result};
use crate::history::SchemaVersion;
use crate::ledger::Part;

/// A file whose parts fit a version in its table's history.
pub(super) struct Settled {
    pub plan: Plan,
    pub schema_version: u32,
    pub counts: Counts,
    pub parts: Vec<Part>,
    pub key_sample: Vec<SampledRow>,
}

pub(super) fn settle(
    file: &TableFile,
    spec: &TableSpec,
    scanned: &Scanned,
    provenance: &Provenance,
    pace: &Pace,
) -> Result<Settled> {
    let mut settling = Settling { file, spec, scanned, provenance, pace, written: None };
    let settled = settling.run();
    if let Some(unused) = settling.written {
        unused.attempt.discard();
    }
    settled
}

struct Settling<'a> {
    file: &'a TableFile<'a>,
    spec: &'a TableSpec,
    scanned: &'a Scanned,
    provenance: &'a Provenance,
    pace: &'a Pace,
    /// The parts of the last plan, until they are handed on.
    written: Option<Written<'a>>,
}

struct Written<'a> {
    layout: Layout,
    counts: Counts,
    attempt: Attempt<'a>,
}

/// The file, planned and written under one version of the schema.
struct Trial {
    base: SchemaVersion,
    plan: erpipe_engine::Result<Plan>,
    /// Whether the plan rests on the notation that earlier files have proved.
    used_earlier_files: bool,
}

impl<'a> Settling<'a> {
    fn run(&mut self) -> Result<Settled> {
        // The first trial does not wait, so that a run's files are written at the same time.
        let mut trial = self.trial()?;
        self.file.wait_for_earlier_files();
        // Those files may since have changed the schema, or proved a decimal mark or a date order.
        if trial.used_earlier_files || self.last_seen_schema()?.number != trial.base.number {
            trial = self.trial()?;
        }
        loop {
            if let Some(settled) = self.adopt(trial)? {
                return Ok(settled);
            }
            trial = self.trial()?;
        }
    }

    fn last_seen_schema(&self) -> Result<SchemaVersion> {
        self.file.pipeline.lake.history.last_seen_schema(self.file.table, self.file.generation)
    }

    fn trial(&mut self) -> Result<Trial> {
        let base = self.last_seen_schema()?;
        let file = self.file;
        let used_earlier_files = Cell::new(false);
        let earlier_notation = |provers| {
            used_earlier_files.set(true);
            Ok(file.pipeline.lake.notations.proved(file.table, provers)?)
        };
        let plan = self.plan_and_write(&Request {
            table: self.spec,
            schema: &base.schema,
            provenance: self.provenance,
            earlier_notation: &earlier_notation,
            place: file.place,
            is_standalone: false,
        });
        Ok(Trial { base, plan, used_earlier_files: used_earlier_files.get() })
    }

    fn plan_and_write(&mut self, request: &Request) -> erpipe_engine::Result<Plan> {
        let plan = plan::plan(&self.scanned.rows, request);
        // Under a schema that it leaves as it is, a file fares the same whenever it comes.
        if !self.file.is_in_turn && !plan.as_ref().is_ok_and(|plan| plan.schema == *request.schema) {
            return Err(io::Error::other(Error::OutOfTurn).into());
        }
        let plan = plan?;
        if let Some(outdated) = self.written.take_if(|written| written.layout != plan.layout) {
            outdated.attempt.discard();
        }
        if self.written.is_none() && self.scanned.rows.count() > 0 {
            self.written = Some(self.write(&plan.layout)?);
        }
        Ok(plan)
    }

    fn write(&self, layout: &Layout) -> erpipe_engine::Result<Written<'a>> {
        let rows = &self.scanned.rows;
        if layout.split.is_needed() {
            self.pace.check_partition(rows)?;
        }
        let mut attempt =
            Attempt::new(&*self.file.pipeline.lake.store, &self.file.work_owner()).at_pace(self.pace);
        let counts = self.pace.work_on(|| match self.file.mode {
            Mode::OnePass => Writer::new(rows, layout).write(&mut attempt),
            Mode::Function(_) => Writer::new(rows, &layout.untranslated()).write_unsplit(&mut attempt),
        });
        match counts {
            Ok(counts) => Ok(Written { layout: layout.clone(), counts, attempt }),
            Err(error) => {
                attempt.discard();
                Err(error)
            }
        }
    }

    /// Makes a trial's schema the table's. `None` if its base is no longer the newest version.
    fn adopt(&mut self, Trial { base, plan, .. }: Trial) -> Result<Option<Settled>> {
        let TableFile { pipeline, table, config, .. } = *self.file;
        let history = &pipeline.lake.history;
        let plan = match plan.map_err(|error| self.pace.explain(error)) {
            Ok(plan) => plan,
            Err(error) => {
                // A file fails for good only under the newest schema. The listing also gives the next trial that one.
                let is_bad_file = matches!(error, EngineError::BadFile(_));
                if is_bad_file && history.list(table)?.version(base.generation) != base.number {
                    return Ok(None);
                }
                return Err(self.pace.explain_write(error).into());
            }
        };
        if let Some(fault) = view_name_clash(history, config, table, &base.schema, &plan.schema)? {
            return Err(fault.into());
        }
        guard(self.file, self.spec, self.scanned, self.provenance, &base.schema, &plan)?;
        let key_sample = plan::sample_keys(&self.scanned.rows, self.spec, &plan)?;
        let Some(schema_version) = history.advance(table, &base, &plan.schema)? else { return Ok(None) };
        pipeline.lake.notations.add(table, plan.proved)?;
        let (counts, parts) = match self.written.take() {
            Some(written) => (written.counts, written.attempt.into_parts()),
            None => (Counts::default(), Vec::new()),
        };
        Ok(Some(Settled { plan, schema_version, counts, parts, key_sample }))
    }
}
