//! Goes through a tenant's keys, and has the versions checked that no sweep has looked at yet.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use erpipe_model::TableId;
use erpipe_store::{Page, Version, parallel};

use super::area::Area;
use super::check::Checker;
use super::checkpoint::{Checkpoint, OVERLAP_SECONDS, Walk};
use super::open::OpenKey;
use super::tips::{ListedKey, Tip};
use super::{Sweep, SweepOptions};
use crate::clock::now;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::lake::Pipeline;
use crate::landing::newest_until;
use crate::steps::{Placement, place};

/// One sweep takes the pass on by a request for each table, and by at least so many.
const FEWEST_PAGES: usize = 10;
/// Each table in a batch takes queries of the warehouse, which may be slow.
const TABLES_IN_BATCH: usize = 8;

/// Its methods fail with [`Error::OutOfTime`] where a further invocation is to go on.
pub(super) struct Walker<'a> {
    pipeline: &'a Pipeline,
    config: Arc<Config>,
    area: &'a Area<'a>,
    options: SweepOptions,
    checkpoint: &'a mut Checkpoint,
    sweep: &'a mut Sweep,
    /// What has been listed and is yet to be checked. A walk's saved cursor never passes it.
    unchecked: Vec<Unchecked>,
    checked_since_saving: usize,
}

struct Unchecked {
    version: Version,
    table: Option<TableId>,
    turns: usize,
}

/// How one request's keys have ended.
struct PageEnd {
    last_key: String,
    /// Whether more new files may follow.
    is_amid_news: bool,
}

impl<'a> Walker<'a> {
    pub fn new(
        pipeline: &'a Pipeline,
        area: &'a Area<'a>,
        options: SweepOptions,
        checkpoint: &'a mut Checkpoint,
        sweep: &'a mut Sweep,
    ) -> Result<Self> {
        let config = pipeline.lake.config.current()?;
        Ok(Self {
            pipeline,
            config,
            area,
            options,
            checkpoint,
            sweep,
            unchecked: Vec::new(),
            checked_since_saving: 0,
        })
    }

    /// `begun_at` is when an earlier invocation began this sweep, if one did.
    pub fn walk(mut self, tables: usize, begun_at: Option<i64>) -> Result<()> {
        let has_table = |key: &str| matches!(place(key, &self.config), Ok(Placement::Data { .. }));
        if let Some(since) = self.checkpoint.open.recall(has_table) {
            self.checkpoint.rewind(since);
        }
        let open = self.checkpoint.open.to_look_at(self.options.grace == 0, begun_at);
        // New files come first, so that many open ones cannot keep them waiting.
        if let Some(swept_at) = self.checkpoint.swept_at {
            self.walk_along_tips(swept_at)?;
        }
        self.walk_pass(tables)?;
        self.look_again(open)?;
        self.save()
    }

    fn walk_along_tips(&mut self, swept_at: i64) -> Result<()> {
        let since = self.checkpoint.horizon.max(swept_at - OVERLAP_SECONDS);
        let Walk { began_at, mut cursor, .. } =
            self.checkpoint.along_tips.get_or_insert_with(Walk::new).clone();
        // A new table's first files follow another table's last, or begin a folder.
        let mut tips: Vec<_> =
            self.area.starts().map(Tip::after).chain(self.checkpoint.tips.iter().cloned()).collect();
        tips.sort_by(|one, other| one.after.cmp(&other.after));

        // A walk that is taken up again may have stopped amid new files.
        let mut is_amid_news = !cursor.is_empty();
        loop {
            if !is_amid_news {
                let Some(next) = tips.iter().find(|tip| tip.key >= cursor) else { break };
                cursor = cursor.max(next.after.clone());
            }
            let Some(end) = self.list_after(&cursor, since)? else { break };
            cursor = end.last_key;
            is_amid_news = end.is_amid_news;
            if self.is_time_to_pause() {
                self.check_unchecked()?;
                Walk::advance(&mut self.checkpoint.along_tips, &cursor);
                self.pause()?;
            }
        }
        self.check_unchecked()?;
        self.checkpoint.along_tips = None;
        self.checkpoint.swept_at = Some(began_at);
        Ok(())
    }

    /// The first pass is made in one go, since the tips are not known before its end.
    fn walk_pass(&mut self, tables: usize) -> Result<()> {
        let is_first = self.checkpoint.pass_began_at.is_none();
        let pages = if is_first { usize::MAX } else { tables.max(FEWEST_PAGES) };
        let mut cursor = self.checkpoint.pass.get_or_insert_with(Walk::new).cursor.clone();
        for _ in 0..pages {
            let Some(end) = self.list_after(&cursor, self.checkpoint.horizon)? else {
                self.check_unchecked()?;
                self.checkpoint.end_pass();
                return Ok(());
            };
            cursor = end.last_key;
            if self.is_time_to_pause() {
                self.check_unchecked()?;
                Walk::advance(&mut self.checkpoint.pass, &cursor);
                self.pause()?;
            }
        }
        self.check_unchecked()?;
        Walk::advance(&mut self.checkpoint.pass, &cursor);
        Ok(())
    }

    fn is_time_to_pause(&self) -> bool {
        self.unchecked.len() >= self.options.limits.batch || self.options.is_late()
    }

    /// Saves the progress, and gives up if time is short.
    fn pause(&mut self) -> Result<()> {
        self.save()?;
        if self.options.is_late() { Err(Error::OutOfTime) } else { Ok(()) }
    }

    /// Lists the next keys, and gathers their versions that arrived since a time. `None` at the end.
    fn list_after(&mut self, after: &str, since: i64) -> Result<Option<PageEnd>> {
        let Page { mut versions, has_more } = self.area.page(after, self.options.limits.page)?;
        let Some(last) = versions.last().cloned() else { return Ok(None) };
        let last_start = versions.partition_point(|version| version.key < last.key);
        if has_more && versions[last_start].arrived_seconds() >= since {
            versions.truncate(last_start);
            versions.extend(self.versions_since(&last.key, since)?);
        }

        let mut listed = Vec::new();
        for of_key in versions.chunk_by(|one, next| one.key == next.key) {
            let [.., newest] = of_key else { continue };
            let placement = place(&newest.key, &self.config)?;
            if !matches!(placement, Placement::NotData) {
                let table = placement.into_table();
                self.gather(table.as_ref(), of_key, since);
                listed.push(ListedKey { table, newest, is_overwritten: of_key.len() > 1 });
            }
        }
        self.checkpoint.tips.learn(after, &listed, now() - OVERLAP_SECONDS);
        Ok(Some(PageEnd { is_amid_news: has_more && last.arrived_seconds() >= since, last_key: last.key }))
    }

    fn versions_since(&self, key: &str, since: i64) -> Result<Vec<Version>> {
        let reaches_back =
            |versions: &[Version]| versions.first().is_some_and(|oldest| oldest.arrived_seconds() < since);
        Ok(newest_until(&*self.pipeline.landing, key, reaches_back)?.0)
    }

    fn gather(&mut self, table: Option<&TableId>, versions: &[Version], since: i64) {
        for version in versions.iter().filter(|version| version.arrived_seconds() >= since) {
            // To get a table is a turn too. The check reports a history that cannot be listed.
            let history = &self.pipeline.lake.history;
            let turns = table.map_or(0, |table| 1 + history.last_seen(table).map_or(0, |seen| seen.turns()));
            if !self.checkpoint.checked.has(version, turns) && !self.checkpoint.open.has(version) {
                self.unchecked.push(Unchecked { version: version.clone(), table: table.cloned(), turns });
            }
        }
    }

    fn check_unchecked(&mut self) -> Result<()> {
        let mut unchecked = std::mem::take(&mut self.unchecked);
        unchecked.sort_by(|one, other| one.table.cmp(&other.table));
        self.in_batches(
            &unchecked,
            |file| &file.table,
            |walker, batch| {
                if !walker.checkpoint.open.has_room() {
                    walker.sweep.report(None, "too many files are unfinished to look at more".to_owned());
                    walker.checkpoint.hold_horizon();
                    return Ok(());
                }
                walker.check(batch.iter().map(|file| file.version.clone()).collect(), &BTreeMap::new())?;
                for file in batch {
                    walker.checkpoint.checked.add(&file.version, file.turns);
                }
                Ok(())
            },
        )
    }

    /// A version that has left landing is open no more.
    fn look_again(&mut self, keys: Vec<String>) -> Result<()> {
        let mut placed = Vec::new();
        for key in keys {
            placed.push((place(&key, &self.config)?.into_table(), key));
        }
        placed.sort();
        self.in_batches(
            &placed,
            |(table, _)| table,
            |walker, batch| {
                let before = walker.checkpoint.open.take(batch.iter().map(|(_, key)| key));
                let list = |(key, open): &(&String, &OpenKey)| -> Result<Vec<Version>> {
                    let mut versions = walker.versions_since(key, open.since)?;
                    versions.retain(|version| open.has(version));
                    Ok(versions)
                };
                let versions = parallel::requests(&Vec::from_iter(&before), list)?.concat();
                walker.check(versions, &before)
            },
        )
    }

    /// Does some work on items that are sorted by table, and pauses between its batches where that is due.
    fn in_batches<T>(
        &mut self,
        mut items: &[T],
        table_of: impl Fn(&T) -> &Option<TableId>,
        work: impl Fn(&mut Self, &[T]) -> Result<()>,
    ) -> Result<()> {
        while !items.is_empty() {
            let mut tables = BTreeSet::new();
            let fits = |item: &&T| {
                tables.insert(table_of(item).clone());
                tables.len() <= TABLES_IN_BATCH
            };
            let (batch, rest) =
                items.split_at(items.iter().take(self.options.limits.batch).take_while(fits).count());
            work(self, batch)?;
            self.checked_since_saving += batch.len();
            items = rest;
            let is_due = self.checked_since_saving >= self.options.limits.batch || self.options.is_late();
            if is_due && !items.is_empty() {
                self.pause()?;
            }
        }
        Ok(())
    }

    fn check(&mut self, versions: Vec<Version>, before: &BTreeMap<String, OpenKey>) -> Result<()> {
        let open = &mut self.checkpoint.open;
        Checker { pipeline: self.pipeline, grace: self.options.grace, before, open, sweep: self.sweep }
            .check(versions)
    }

    fn save(&mut self) -> Result<()> {
        self.checked_since_saving = 0;
        self.checkpoint.save(&*self.pipeline.lake.store, &self.sweep.tenant)
    }
}
