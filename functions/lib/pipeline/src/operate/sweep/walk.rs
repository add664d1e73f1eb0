//! Goes through a tenant's keys, and has the versions checked that no sweep has looked at yet.

use std::collections::BTreeMap;
use std::sync::Arc;

use erpipe_model::TableId;
use erpipe_store::{Page, Version, parallel};

use super::area::Area;
use super::check::Checker;
use super::checkpoint::{Checkpoint, OVERLAP_SECONDS, Walk};
use super::open::OpenKey;
use super::tips::ListedKey;
use super::{Sweep, SweepOptions};
use crate::clock::now;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::lake::Pipeline;
use crate::landing::newest_until;
use crate::steps::{Placement, place};

/// One sweep takes the pass on by a request for each table, and by at least so many.
const FEWEST_PAGES: usize = 10;

pub(super) struct Walker<'a> {
    pipeline: &'a Pipeline,
    config: Arc<Config>,
    area: &'a Area<'a>,
    options: SweepOptions,
    checkpoint: &'a mut Checkpoint,
    sweep: &'a mut Sweep,
    /// The versions that are to be checked next, each with its table's turns.
    unchecked: Vec<(Version, usize)>,
}

/// What one request has listed.
struct Stretch {
    last_key: String,
    ends_in_news: bool,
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
        Ok(Self { pipeline, config, area, options, checkpoint, sweep, unchecked: Vec::new() })
    }

    /// Fails with [`Error::OutOfTime`] where a further invocation is to go on.
    pub fn walk(mut self, tables: usize) -> Result<()> {
        let open = self.checkpoint.open.to_look_at(self.options.grace == 0);
        // New files come first, so that many open ones cannot keep them waiting.
        if let Some(swept_at) = self.checkpoint.swept_at {
            self.walk_along_tips(swept_at)?;
        }
        self.walk_pass(tables)?;
        self.look_again(&open)?;
        self.save()
    }

    fn walk_along_tips(&mut self, swept_at: i64) -> Result<()> {
        let since = self.checkpoint.horizon.max(swept_at - OVERLAP_SECONDS);
        let mut walk = self.checkpoint.along_tips.take().unwrap_or_else(new_walk);
        // A new table's first files follow another table's last, or begin a folder.
        let starts = self.area.starts().map(|start| (start.to_owned(), start.to_owned()));
        let tips = self.checkpoint.tips.iter().map(|tip| (tip.after.clone(), tip.key.clone()));
        let mut stretches: Vec<_> = starts.chain(tips).collect();
        stretches.sort();

        // A walk that is taken up again may have stopped amid new files.
        let mut is_amid_news = !walk.cursor.is_empty();
        'tips: for (after, key) in stretches {
            if !is_amid_news {
                walk.cursor = after.max(walk.cursor);
            }
            while is_amid_news || walk.cursor <= key {
                let Some(stretch) = self.list_after(&walk.cursor, since)? else { break 'tips };
                walk.cursor = stretch.last_key;
                is_amid_news = stretch.ends_in_news;
                self.pause(&mut walk, |checkpoint| &mut checkpoint.along_tips)?;
            }
        }
        self.check_unchecked()?;
        self.checkpoint.along_tips = None;
        self.checkpoint.swept_at = Some(walk.began_at);
        Ok(())
    }

    /// The first pass is made in one go, since the tips are not known before its end.
    fn walk_pass(&mut self, tables: usize) -> Result<()> {
        let pages =
            if self.checkpoint.pass_began_at.is_some() { tables.max(FEWEST_PAGES) } else { usize::MAX };
        let mut walk = self.checkpoint.pass.take().unwrap_or_else(new_walk);
        for _ in 0..pages {
            let Some(stretch) = self.list_after(&walk.cursor, self.checkpoint.horizon)? else {
                walk.has_left_files |= !self.check_unchecked()?;
                if !walk.has_left_files {
                    self.checkpoint.horizon = self.checkpoint.horizon.max(walk.began_at - OVERLAP_SECONDS);
                }
                self.checkpoint.pass = None;
                self.checkpoint.pass_began_at = Some(walk.began_at);
                self.checkpoint.swept_at.get_or_insert(walk.began_at);
                return Ok(());
            };
            walk.cursor = stretch.last_key;
            self.pause(&mut walk, |checkpoint| &mut checkpoint.pass)?;
        }
        walk.has_left_files |= !self.check_unchecked()?;
        self.checkpoint.pass = Some(walk);
        Ok(())
    }

    /// Checks what has gathered and saves the progress, if a batch is full or time is short.
    fn pause(&mut self, walk: &mut Walk, slot: fn(&mut Checkpoint) -> &mut Option<Walk>) -> Result<()> {
        let is_late = self.options.is_late();
        if self.unchecked.len() >= self.options.limits.batch || is_late {
            walk.has_left_files |= !self.check_unchecked()?;
            *slot(self.checkpoint) = Some(walk.clone());
            self.save()?;
        }
        if is_late { Err(Error::OutOfTime) } else { Ok(()) }
    }

    /// Lists the next keys, and gathers their versions that arrived since a time. `None` at the end.
    fn list_after(&mut self, after: &str, since: i64) -> Result<Option<Stretch>> {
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
            let table = match place(&newest.key, &self.config)? {
                Placement::NotData => continue,
                Placement::Unplaced(_) => None,
                Placement::Data { table, .. } | Placement::SuccessMarker(table) => Some(table),
            };
            self.gather(table.as_ref(), of_key, since);
            listed.push(ListedKey { table, newest, is_overwritten: of_key.len() > 1 });
        }
        self.checkpoint.tips.learn(after, &listed, now() - OVERLAP_SECONDS);
        Ok(Some(Stretch { ends_in_news: has_more && last.arrived_seconds() >= since, last_key: last.key }))
    }

    fn versions_since(&self, key: &str, since: i64) -> Result<Vec<Version>> {
        let reaches_back =
            |versions: &[Version]| versions.first().is_some_and(|oldest| oldest.arrived_seconds() < since);
        Ok(newest_until(&*self.pipeline.landing, key, reaches_back)?.0)
    }

    fn gather(&mut self, table: Option<&TableId>, versions: &[Version], since: i64) {
        let mut recent = versions.iter().filter(|version| version.arrived_seconds() >= since).peekable();
        if recent.peek().is_none() {
            return;
        }
        // The check reports a history that cannot be listed.
        let generations = table.and_then(|table| self.pipeline.lake.history.last_seen(table).ok());
        let turns = generations.map_or(0, |generations| generations.turns());
        for version in recent {
            if !self.checkpoint.checked.has(version, turns) && !self.checkpoint.open.has(version) {
                self.unchecked.push((version.clone(), turns));
            }
        }
    }

    /// Returns false if some were left out, for lack of room among the open keys.
    fn check_unchecked(&mut self) -> Result<bool> {
        let unchecked = std::mem::take(&mut self.unchecked);
        for batch in unchecked.chunks(self.options.limits.batch) {
            if !self.checkpoint.open.has_room() {
                self.sweep.report(None, "too many files are unfinished to look at more".to_owned());
                return Ok(false);
            }
            self.check(batch.iter().map(|(version, _)| version.clone()).collect(), &BTreeMap::new())?;
            for (version, turns) in batch {
                self.checkpoint.checked.add(version, *turns);
            }
        }
        Ok(true)
    }

    /// A version that has left landing is open no more.
    fn look_again(&mut self, keys: &[String]) -> Result<()> {
        for (number, batch) in keys.chunks(self.options.limits.batch).enumerate() {
            if number > 0 {
                self.save()?;
                // The next sweep begins with the others.
                if self.options.is_late() {
                    break;
                }
            }
            let before = self.checkpoint.open.take(batch);
            let list = |(key, open): &(&String, &OpenKey)| -> Result<Vec<Version>> {
                let mut versions = self.versions_since(key, open.since)?;
                versions.retain(|version| open.has(version));
                Ok(versions)
            };
            let versions = parallel::requests(&Vec::from_iter(&before), list)?.concat();
            self.check(versions, &before)?;
        }
        Ok(())
    }

    fn check(&mut self, versions: Vec<Version>, before: &BTreeMap<String, OpenKey>) -> Result<()> {
        let open = &mut self.checkpoint.open;
        Checker { pipeline: self.pipeline, grace: self.options.grace, before, open, sweep: self.sweep }
            .check(versions)
    }

    fn save(&mut self) -> Result<()> {
        self.checkpoint.save(&*self.pipeline.lake.store, &self.sweep.tenant)
    }
}

fn new_walk() -> Walk {
    Walk { began_at: now(), cursor: String::new(), has_left_files: false }
}
