//! The `convert` function's way with one notice.

use std::sync::{Arc, OnceLock};

use erpipe_engine::plan::Place;
use erpipe_model::TableId;
use erpipe_store::record::{self, Marker};

use crate::clock::Budget;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::jobs::{self, Function, Notice, RebuildTurn};
use crate::lake::Pipeline;
use crate::landing::{LandedFile, SnapshotFolder, tag_of};
use crate::ledger::{Commit, Entry};
use crate::steps::{self, Converted, FileReport, Mode, Outcome, Placement, Precedent, TableFile};

pub(super) struct Converter<'a> {
    pub pipeline: &'a Pipeline,
    pub config: Arc<Config>,
    pub budget: Option<Budget>,
    /// Where the file is a rebuild's.
    pub turn: Option<RebuildTurn>,
}

impl Converter<'_> {
    pub fn take(&self, notice: &Notice) -> Result<Vec<FileReport>> {
        let placement = steps::place(&notice.key, &self.config)?;
        if matches!(placement, Placement::NotData) {
            return Ok(Vec::new());
        }
        let mut versions = LandedFile::from_listing(self.pipeline.landing.versions(&notice.key)?);
        versions.retain(|landed| landed.version.key == notice.key);
        if versions.is_empty() && !matches!(placement, Placement::SuccessMarker(_)) {
            tracing::warn!(key = notice.key, "the object is gone, so there is nothing to load");
        }

        let take = |landed| self.take_version(&placement, landed);
        let named = versions.iter().position(|landed| Some(&landed.version.id) == notice.version.as_ref());
        if self.turn.is_some() {
            return named.map(|named| take(&versions[named])).into_iter().collect();
        }
        let Some(named) = named else { return versions.iter().map(take).collect() };
        // The first of equal versions stands for all, so sending a file again tries that one again.
        let mut reports = Vec::new();
        for landed in versions[..=named].iter().rev() {
            let report = take(landed)?;
            let is_repeat = report.outcome == Outcome::Repeat;
            reports.push(report);
            if !is_repeat {
                break;
            }
        }
        Ok(reports)
    }

    fn take_version(&self, placement: &Placement, landed: &LandedFile) -> Result<FileReport> {
        let lake = &self.pipeline.lake;
        let version = &landed.version;
        match placement {
            Placement::Data { table, place } => {
                self.with_table_file(table, landed, |file| convert_file(&TableFile { place: *place, ..file }))
            }
            Placement::SuccessMarker(table) if version.is_latest => {
                self.with_table_file(table, landed, convert_folder)
            }
            Placement::Unplaced(fault) => {
                steps::fail_unplaced(lake, version, &lake.unplaced_ledger().list_beside(version)?, fault)
            }
            Placement::SuccessMarker(_) | Placement::NotData => {
                Ok(FileReport::on_version(version, None, Outcome::Nothing))
            }
        }
    }

    /// Looks up the generation that takes a file, and what its ledger has on the file's key.
    fn with_table_file(
        &self,
        table: &TableId,
        landed: &LandedFile,
        work: impl FnOnce(TableFile) -> Result<FileReport>,
    ) -> Result<FileReport> {
        let lake = &self.pipeline.lake;
        let nothing = FileReport::on_version(&landed.version, Some(table), Outcome::Nothing);
        let generations = lake.history.list(table)?;
        let generation = self.turn.as_ref().map_or(generations.live(), |turn| turn.generation);
        if !generations.is_open(generation) {
            return Ok(nothing);
        }
        // A first file pins the types, and `ionapi` writes the catalog entry only just before it.
        let config =
            if generations.version(generation) == 0 { lake.config.reread()? } else { self.config.clone() };
        let report = work(TableFile {
            pipeline: self.pipeline,
            config: &config,
            mode: Mode::Function(self.budget),
            landed,
            table,
            generations: &generations,
            generation,
            place: Place::InFolder,
            entries: &lake.ledger(table, generation).list_beside(&landed.version)?,
            precedent: Precedent::NONE,
            arrivals: &OnceLock::new(),
            slot: None,
            is_in_turn: self.turn.as_ref().is_none_or(|turn| turn.is_next),
        });
        if let (Err(Error::OutOfTurn), Some(turn)) = (&report, &self.turn) {
            record::create(&*lake.store, &turn.deferral(table, tag_of(&landed.version)), &Marker {})?;
            return Ok(nothing);
        }
        report
    }
}

fn convert_file(file: &TableFile) -> Result<FileReport> {
    // Saying so again lets `take` go back to the version that it repeats.
    if file.entries.get(&file.tag()).is_some_and(Entry::is_repeat) {
        return Ok(file.report(Outcome::Repeat));
    }
    let converted = steps::convert(file)?;
    forward(file, converted)
}

fn convert_folder(success: TableFile) -> Result<FileReport> {
    let listed = success.pipeline.landing.versions(SnapshotFolder::prefix(success.version()))?;
    let folder = SnapshotFolder::new(success.version(), listed.iter());
    let marker = &TableFile { landed: &folder.marker, ..success };
    let converted = steps::manifest(marker, &folder)?;
    forward(marker, converted)
}

/// Leaves a converted file to whichever function is next.
fn forward(file: &TableFile, converted: Converted) -> Result<FileReport> {
    let pipeline = file.pipeline;
    match converted {
        Converted::Ended(outcome) => Ok(file.report(outcome)),
        Converted::Committed(commit) => forward_to_snowpipe(pipeline, &commit),
        Converted::Written { draft, notes } => {
            let report = if let Some(function) = draft.rewriter() {
                jobs::send(&*pipeline.lake.store, function, &draft)?;
                FileReport::on_commit(&draft.commit, Outcome::Forwarded(draft.commit.counts))
            } else {
                let commit = steps::commit(&pipeline.lake, &draft.commit)?;
                forward_to_snowpipe(pipeline, &commit)?
            };
            Ok(FileReport { notes, ..report })
        }
    }
}

pub(super) fn forward_to_snowpipe(pipeline: &Pipeline, commit: &Commit) -> Result<FileReport> {
    jobs::send(&*pipeline.lake.store, Function::Snowpipe, commit)?;
    Ok(FileReport::on_commit(commit, Outcome::Forwarded(commit.counts)))
}
