//! Pulls a table's new objects, and once a day has the older ones compared with landing.

use std::collections::VecDeque;

use erpipe_model::keys;
use jiff::Timestamp;

use super::NO_OBJECT;
use super::comparison::compare;
use super::index::{LakeObject, ObjectIndex};
use super::land::land_in_order;
use super::watermark::Watermark;
use crate::journal::Journal;
use crate::spelling::{earlier, whole_milliseconds};
use crate::table::Route;
use crate::turns::Progress;
use crate::{Result, TableReport};

pub struct ObjectPull<'a> {
    route: Route<'a>,
    is_in_catalog: bool,
    started: Timestamp,
    journal: Journal<'a, Watermark>,
    index: ObjectIndex<'a>,
    /// Listed, and waiting for a turn.
    listed: VecDeque<LakeObject>,
    has_caught_up: bool,
}

impl<'a> ObjectPull<'a> {
    pub fn open(route: Route<'a>, is_in_catalog: bool) -> Result<Self> {
        let started = Timestamp::now();
        let journal =
            Journal::<Watermark>::open(route.stores.lake, route.journal_folder(keys::object_pulls))?;
        let start = match journal.state() {
            Watermark { from: None, .. } => route.source.since,
            Watermark { from, since, .. } => *from.max(since),
        };
        let index = ObjectIndex::new(route.gateway, &route.table.name, start)?;
        Ok(Self {
            route,
            is_in_catalog,
            started,
            journal,
            index,
            listed: VecDeque::new(),
            has_caught_up: false,
        })
    }

    pub fn take_turn(&mut self, files: usize, report: &mut TableReport) -> Result<Progress> {
        if self.has_caught_up {
            self.look_back(report)?;
            return Ok(Progress::Done);
        }
        let objects = self.next_objects(files)?;
        // Looking back takes a later turn, since the other tables' new objects matter more.
        self.has_caught_up = objects.is_empty();
        self.land(&objects, report)?;
        Ok(Progress::Unfinished)
    }

    fn next_objects(&mut self, most: usize) -> Result<Vec<LakeObject>> {
        while self.listed.is_empty() {
            let Some(batch) = self.index.next_batch()? else { break };
            self.listed.extend(batch.into_iter().filter(|object| !self.journal.state().has_seen(object)));
        }
        Ok(self.listed.drain(..most.min(self.listed.len())).collect())
    }

    fn land(&mut self, objects: &[LakeObject], report: &mut TableReport) -> Result<()> {
        let lateness = self.route.gateway.http.tuning.lateness;
        let mut progress = Watermark { since: self.route.source.since, ..Watermark::default() };
        let outcome = land_in_order(self.route, objects, report, |object| {
            progress.pass(object, self.started, lateness)
        });
        // What landed before a failure is recorded too.
        if !progress.seen.is_empty() {
            self.record(&progress)?;
        }
        outcome
    }

    /// A pull that wrote first is joined again.
    fn record(&mut self, progress: &Watermark) -> Result<()> {
        while !self.journal.append(progress.clone().joined(self.journal.state()))? {}
        Ok(())
    }

    fn look_back(&mut self, report: &mut TableReport) -> Result<()> {
        let watermark = self.journal.state();
        let Some(from) = watermark.from else { return self.check_name(report) };
        let due = earlier(Timestamp::now(), self.route.gateway.http.tuning.comparison_interval);
        if watermark.compared <= Some(due) || self.route.source.compare_from.is_some() {
            let compared = Some(whole_milliseconds(self.started));
            compare(self.route, watermark, from, report)?;
            self.record(&Watermark { compared, ..Watermark::default() })?;
        }
        Ok(())
    }

    /// A table that has never had a row has no objects either, but the catalog knows it.
    fn check_name(&self, report: &mut TableReport) -> Result<()> {
        if !self.is_in_catalog && self.index.count_from(None)? == 0 {
            report.warnings.push(NO_OBJECT.into());
        }
        Ok(())
    }
}
