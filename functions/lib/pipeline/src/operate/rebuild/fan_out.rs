//! Has the functions convert a rebuild's files, many at once, to the same types as one after another.
//!
//! The files go out in rounds. Only a round's first file may change the schema. Any other that would
//! is left for the next round, so types are pinned in landing order.

use std::collections::{HashSet, VecDeque};
use std::time::Duration;

use erpipe_model::keys::{self, WorkOwner};
use erpipe_store::{Version, parallel, record};

use super::Rebuilder;
use crate::error::{Error, Result};
use crate::jobs::{ConvertJob, Function, Notice, RebuildTurn, unique_name};
use crate::landing::tag_of;
use crate::ledger::FileState;
use crate::steps::{FileReport, Outcome};

/// New files share the queue, and wait behind no more than this many.
const LARGEST_ROUND: usize = 256;
/// Longer than one invocation can take.
const PATIENCE: Duration = Duration::from_secs(20 * 60);
const SHORTEST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// `files` are in landing order. Returns once each has loaded or failed.
pub(super) fn load(rebuilder: Rebuilder, generation: u32, files: &[&Version]) -> Result<Vec<FileReport>> {
    if files.is_empty() {
        return Ok(Vec::new());
    }
    let fan_out = FanOut { rebuilder, generation };
    rebuilder.observer.start(files.len(), files.iter().map(|file| file.size).sum());
    let earlier_work = fan_out.list_work()?;
    let mut waiting: VecDeque<_> = files.iter().copied().collect();
    let mut size = 1;
    while !waiting.is_empty() {
        let round: Vec<_> = waiting.drain(..size.min(waiting.len())).collect();
        let deferred = fan_out.convert(&round)?;
        // Where many files change the schema, large rounds would read them in vain.
        size = (2 * (round.len() - deferred.len())).clamp(1, LARGEST_ROUND);
        for file in deferred.into_iter().rev() {
            waiting.push_front(file);
        }
    }
    fan_out.await_publishing(files, &earlier_work)?;
    fan_out.reports(files)
}

struct FanOut<'a> {
    rebuilder: Rebuilder<'a>,
    generation: u32,
}

impl FanOut<'_> {
    /// Returns, once `convert` has done all of a round's jobs, the files that it has left for later.
    fn convert<'v>(&self, files: &[&'v Version]) -> Result<Vec<&'v Version>> {
        let Rebuilder { pipeline, table, observer, .. } = self.rebuilder;
        let store = &*pipeline.lake.store;
        let round = unique_name();
        let turn = |is_next| RebuildTurn { generation: self.generation, round: round.clone(), is_next };
        let numbered: Vec<_> = files.iter().enumerate().collect();
        parallel::requests(&numbered, |&(number, file)| {
            let notice = Notice { key: file.key.clone(), version: Some(file.id.clone()) };
            let job = ConvertJob { notice, rebuild: Some(turn(number == 0)), member: None };
            record::create(store, &keys::job(Function::Convert.name(), &format!("{round}-{number}")), &job)
        })?;
        self.wait_until_none(|| Ok(store.list(&(Function::Convert.jobs() + &round))?.len()))?;

        let work = self.list_work()?;
        let mut markers = Vec::new();
        let mut deferred = Vec::new();
        for &file in files {
            let marker = turn(false).deferral(table, tag_of(file));
            if work.contains(&marker) {
                markers.push(marker);
                deferred.push(file);
            } else {
                observer.read(file.size);
                observer.finish();
            }
        }
        store.delete(&markers)?;
        Ok(deferred)
    }

    /// A file is on its way for as long as it has work that was not there before.
    fn await_publishing(&self, files: &[&Version], earlier_work: &HashSet<String>) -> Result<()> {
        let Rebuilder { pipeline, table, .. } = self.rebuilder;
        let ledger = pipeline.lake.ledger(table, self.generation);
        self.wait_until_none(|| {
            let work = self.list_work()?;
            let owners = work.difference(earlier_work).filter_map(|key| WorkOwner::parse(key));
            let at_work: HashSet<_> = owners.map(|owner| owner.tag).collect();
            let entries = ledger.list_all()?;
            let is_on_its_way = |file: &&&Version| match entries.state(file) {
                FileState::Committed => true,
                FileState::New | FileState::Failed => at_work.contains(&tag_of(file)),
                FileState::Done | FileState::Waived | FileState::Withdrawn => false,
            };
            Ok(files.iter().filter(is_on_its_way).count())
        })
    }

    /// Gives up once the count has stood still for too long.
    fn wait_until_none(&self, count: impl Fn() -> Result<usize>) -> Result<()> {
        let Rebuilder { pipeline, table, observer, .. } = self.rebuilder;
        let mut fewest = usize::MAX;
        let mut waited = Duration::ZERO;
        loop {
            let left = count()?;
            if !pipeline.lake.history.list(table)?.is_open(self.generation) {
                return Err(Error::RebuildGivenUp(table.clone()));
            } else if left == 0 {
                return Ok(());
            } else if left < fewest {
                fewest = left;
                waited = Duration::ZERO;
            } else if waited > PATIENCE {
                return Err(Error::FunctionsSilent);
            }
            let pause = (waited / 4).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
            observer.pause(pause);
            waited += pause;
        }
    }

    fn list_work(&self) -> Result<HashSet<String>> {
        let prefix = keys::work_of_generation(self.rebuilder.table, self.generation);
        Ok(self.rebuilder.pipeline.lake.store.list(&prefix)?.into_iter().collect())
    }

    fn reports(&self, files: &[&Version]) -> Result<Vec<FileReport>> {
        let Rebuilder { pipeline, table, .. } = self.rebuilder;
        let ledger = pipeline.lake.ledger(table, self.generation);
        let entries = ledger.list_all()?;
        let mut reports = Vec::new();
        for file in files {
            let tag = tag_of(file);
            let Some(entry) = entries.get(&tag) else { continue };
            let outcome = match (entries.state(file), entry.load().and_then(|load| load.counts)) {
                (FileState::Done, Some(counts)) => Outcome::Published(counts),
                (FileState::Done, None) => Outcome::Repeat,
                (FileState::Failed, _) => Outcome::Failed(
                    ledger.read_failure(&tag, entry)?.map(|failure| failure.message).unwrap_or_default(),
                ),
                _ => continue,
            };
            reports.push(FileReport::on_version(file, Some(table), outcome));
        }
        Ok(reports)
    }
}
