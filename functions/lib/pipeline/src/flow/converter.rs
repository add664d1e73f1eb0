//! The `convert` function's way with one notice.

use std::sync::{Arc, OnceLock};

use erpipe_engine::plan::Place;
use erpipe_model::TableId;
use erpipe_model::keys::FileTag;
use erpipe_store::Version;
use erpipe_store::record::{self, Marker};

use super::crashes::count_crashes;
use super::recent::look_back;
use crate::clock::Budget;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::history::Generations;
use crate::jobs::{self, Function, Notice, RebuildTurn};
use crate::lake::Pipeline;
use crate::landing::{LandedFile, SnapshotFolder, newest_until, tag_of};
use crate::ledger::{Commit, Entry, FileState, KeyEntries};
use crate::silence::note_landing;
use crate::steps::{self, Converted, FileReport, Mode, Outcome, Placement, Precedent, TableFile};

/// Up to so many versions of a key, one listing has all that the ledger says of them.
const FEW_VERSIONS: usize = 2;

pub(super) struct Converter<'a> {
    pub pipeline: &'a Pipeline,
    pub config: Arc<Config>,
    pub budget: Option<Budget>,
    /// Where the file is a rebuild's.
    pub turn: Option<RebuildTurn>,
    /// Where the notice is for a `_SUCCESS`: the file in its folder that has just been published.
    pub member: Option<FileTag>,
}

/// The newest versions of a key, oldest first.
struct Versions {
    listed: Vec<Version>,
    has_older: bool,
}

impl Converter<'_> {
    pub fn take(&self, notice: &Notice) -> Result<Vec<FileReport>> {
        let Pipeline { landing, lake, .. } = self.pipeline;
        match steps::place(&notice.key, &self.config)? {
            Placement::NotData => Ok(Vec::new()),
            Placement::Data { table, place } => self.take_data(notice, &table, place),
            Placement::SuccessMarker(table) => {
                let newest = landing.newest(&notice.key, 1)?.versions.pop();
                newest.map(|marker| self.take_marker(&table, marker)).into_iter().collect()
            }
            Placement::Unplaced(fault) => {
                let Versions { listed, .. } = self.list_versions(notice)?;
                let fail = |version: &Version| {
                    let entries = lake.unplaced_ledger().list_file(&tag_of(version))?;
                    steps::fail_unplaced(lake, version, &entries, &fault)
                };
                match position_of(notice, &listed) {
                    Some(named) => Ok(vec![fail(&listed[named])?]),
                    None => listed.iter().map(fail).collect(),
                }
            }
        }
    }

    /// As far back as the version that a notice names, and into an earlier second. All, if it names none of them.
    fn list_versions(&self, notice: &Notice) -> Result<Versions> {
        let (listed, has_older) = newest_until(&*self.pipeline.landing, &notice.key, |versions| {
            position_of(notice, versions)
                .is_some_and(|named| versions[0].modified_seconds() < versions[named].modified_seconds())
        })?;
        if listed.is_empty() || (notice.version.is_some() && position_of(notice, &listed).is_none()) {
            tracing::warn!(key = notice.key, version = notice.version, "it is gone, and cannot be loaded");
        }
        Ok(Versions { listed, has_older })
    }

    fn take_data(&self, notice: &Notice, table: &TableId, place: Place) -> Result<Vec<FileReport>> {
        let versions = self.list_versions(notice)?;
        if let Some(newest) = versions.listed.last().filter(|_| self.turn.is_none()) {
            note_landing(&*self.pipeline.lake.store, &self.config, table, newest)?;
        }
        let mut reports = Vec::new();
        let Some(named) = position_of(notice, &versions.listed) else {
            if self.turn.is_none() {
                for position in 0..versions.listed.len() {
                    reports.push(self.take_version(table, place, &versions, position)?.0);
                }
            }
            return Ok(reports);
        };
        let (report, mut original) = self.take_version(table, place, &versions, named)?;
        reports.push(report);
        // The first of equal versions stands for all, so sending a file again tries that one again.
        while let Some(notice) = original.as_ref().filter(|_| self.turn.is_none()).map(Notice::of) {
            if self.budget.is_some_and(|budget| budget.is_nearly_spent()) {
                return Err(Error::OutOfTime);
            }
            let versions = self.list_versions(&notice)?;
            let Some(position) = position_of(&notice, &versions.listed) else { break };
            let (report, earlier) = self.take_version(table, place, &versions, position)?;
            reports.push(report);
            original = earlier;
        }
        Ok(reports)
    }

    /// If it is a repeat, this also gives the version that it repeats, unless that has ended.
    fn take_version(
        &self,
        table: &TableId,
        place: Place,
        versions: &Versions,
        position: usize,
    ) -> Result<(FileReport, Option<Version>)> {
        let nothing = FileReport::on_version(&versions.listed[position], Some(table), Outcome::Nothing);
        let Some((generations, generation)) = self.generation_for(table)? else { return Ok((nothing, None)) };
        let Some((landed, entries)) = self.look_up(table, &generations, generation, versions, position)?
        else {
            return Ok((nothing, None));
        };
        let mut original = None;
        let report = self.with_table_file(table, (&generations, generation), &landed, &entries, |file| {
            let report = convert_file(&TableFile { place, ..file }, self.budget)?;
            if report.outcome == Outcome::Repeat {
                let first = file.last_unrepeated();
                original = first.filter(|first| !entries.state(&tag_of(first)).has_ended()).cloned();
            }
            Ok(report)
        })?;
        Ok((report, original))
    }

    /// A version with its key's past, in landing and in the ledger. `None` if it has gone meanwhile.
    fn look_up(
        &self,
        table: &TableId,
        generations: &Generations,
        generation: u32,
        versions: &Versions,
        position: usize,
    ) -> Result<Option<(LandedFile, KeyEntries)>> {
        let Pipeline { landing, lake, .. } = self.pipeline;
        let Versions { listed, has_older } = versions;
        if self.turn.is_none()
            && listed.len() > FEW_VERSIONS
            && let Some(found) = look_back(lake, table, generations, &listed[..=position])?
        {
            return Ok(Some(found));
        }
        let version = &listed[position];
        let all =
            if *has_older { landing.newest(&version.key, usize::MAX)?.versions } else { listed.clone() };
        let Some(landed) = LandedFile::from_listing(all).into_iter().find(|own| own.version.id == version.id)
        else {
            return Ok(None);
        };
        Ok(Some((landed, lake.ledger(table, generation).list_beside(version)?)))
    }

    fn take_marker(&self, table: &TableId, marker: Version) -> Result<FileReport> {
        let nothing = FileReport::on_version(&marker, Some(table), Outcome::Nothing);
        // A rebuild writes its manifests itself.
        if !marker.is_latest || self.turn.is_some() {
            return Ok(nothing);
        }
        let Some((generations, generation)) = self.generation_for(table)? else { return Ok(nothing) };
        let entries = self.pipeline.lake.ledger(table, generation).list_beside(&marker)?;
        let landed = LandedFile::alone(marker);
        self.with_table_file(table, (&generations, generation), &landed, &entries, |success| {
            if let Some(member) = &self.member
                && let Some(converted) = steps::foregone(&success, member)?
            {
                return forward(&success, converted);
            }
            let folder = SnapshotFolder::list(&*self.pipeline.landing, success.version())?;
            // A guard has held the folder with this file in it.
            if self.member.is_some() && entries.state(&tag_of(&folder.marker.version)) == FileState::Failed {
                return Ok(nothing);
            }
            let marker = &TableFile { landed: &folder.marker, ..success };
            forward(marker, steps::manifest(marker, &folder)?)
        })
    }

    /// A table's generations, and the one that takes the file, if that is open.
    fn generation_for(&self, table: &TableId) -> Result<Option<(Arc<Generations>, u32)>> {
        let generations = self.pipeline.lake.history.list(table)?;
        let generation = self.turn.as_ref().map_or(generations.live(), |turn| turn.generation);
        Ok(generations.is_open(generation).then_some((generations, generation)))
    }

    fn with_table_file(
        &self,
        table: &TableId,
        (generations, generation): (&Generations, u32),
        landed: &LandedFile,
        entries: &KeyEntries,
        work: impl FnOnce(TableFile) -> Result<FileReport>,
    ) -> Result<FileReport> {
        let lake = &self.pipeline.lake;
        // A first file pins the types, and `ionapi` writes the catalog entry only just before it.
        let config =
            if generations.version(generation) == 0 { lake.config.reread()? } else { self.config.clone() };
        let report = work(TableFile {
            pipeline: self.pipeline,
            config: &config,
            mode: Mode::Function(self.budget),
            landed,
            table,
            generations,
            generation,
            place: Place::InFolder,
            entries,
            precedent: Precedent::NONE,
            arrivals: &OnceLock::new(),
            slot: None,
            is_in_turn: self.turn.as_ref().is_none_or(|turn| turn.is_next),
        });
        if let (Err(Error::OutOfTurn), Some(turn)) = (&report, &self.turn) {
            record::create(&*lake.store, &turn.deferral(table, tag_of(&landed.version)), &Marker {})?;
            return Ok(FileReport::on_version(&landed.version, Some(table), Outcome::Nothing));
        }
        report
    }
}

fn position_of(notice: &Notice, versions: &[Version]) -> Option<usize> {
    versions.iter().position(|version| Some(&version.id) == notice.version.as_ref())
}

fn convert_file(file: &TableFile, budget: Option<Budget>) -> Result<FileReport> {
    let tag = file.tag();
    // Saying so again lets the caller go back to the version that it repeats.
    if file.entries.get(&tag).is_some_and(Entry::is_repeat) {
        return Ok(file.report(Outcome::Repeat));
    }
    let convert = || forward(file, steps::convert(file)?);
    if !matches!(file.entries.state(&tag), FileState::New | FileState::Failed) {
        return convert();
    }
    let subject = Commit {
        size: file.version().size,
        arrived: file.version().arrived,
        landed_at: file.version().modified_seconds(),
        ..Commit::void(file.work_owner(), &file.version().key)
    };
    count_crashes(
        &file.pipeline.lake,
        Function::Convert,
        &subject,
        file.version().arrived_seconds(),
        budget,
        convert,
    )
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
