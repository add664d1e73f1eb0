//! One pass of a rebuild: it loads what has landed so far, and compares the result with the live generation.

use erpipe_model::Scope;
use erpipe_model::settings::LoadMode;
use erpipe_store::Version;

use super::obstacles::{self, Obstacle, Older};
use super::{Converters, Rebuilder, carry, fan_out};
use crate::error::{Error, Result};
use crate::ledger::FileState;
use crate::operate::inventory::{Inventory, list_landing};
use crate::operate::run::{Run, Selection, due_files, load_files, load_folders, publish_committed};

/// The passes over one generation.
pub(super) struct Passes<'a> {
    rebuilder: Rebuilder<'a>,
    pub generation: u32,
    /// The reports of all passes, and the errors of the last.
    pub run: Run,
}

pub(super) struct Pass {
    /// How many files were due.
    pub files: usize,
    pub obstacles: Vec<Obstacle>,
}

impl<'a> Passes<'a> {
    pub fn new(rebuilder: Rebuilder<'a>, generation: u32) -> Self {
        Self { rebuilder, generation, run: Run::default() }
    }

    pub fn pass(&mut self, selection: Selection) -> Result<Pass> {
        let Rebuilder { pipeline, table, options, .. } = self.rebuilder;
        let lake = &pipeline.lake;
        if options.converters == Converters::Local {
            self.feed_live_generation()?;
        }
        // It is listed before landing is, so that none of its files seems to be gone.
        let older = Older::list(lake, table, self.generation)?;
        let landed = self.list_landing()?;

        self.run.errors.clear();
        // The files that have loaded come first, so that one which has failed pins no type against them.
        let has_loaded =
            |version: &Version| matches!(older.live.state(version), FileState::Done | FileState::Withdrawn);
        let mut files = self.load(landed.clone(), selection, has_loaded)?;
        files += self.load(landed, selection, |version| !has_loaded(version))?;
        carry::carry_over(pipeline, table, self.generation)?;

        let built = lake.ledger(table, self.generation).list_all()?;
        let mut obstacles = obstacles::lacking_in(&built, &older, options.allows_missing)?;
        obstacles.extend(obstacles::before_their_reload(&built, &older)?);
        let settings = lake.config.current()?.table(table)?.unwrap_or_default();
        if settings.load == Some(LoadMode::SnapshotFolder)
            && self.rebuilder.live_schema()?.schema.has_snapshots
        {
            obstacles.extend(obstacles::lacking_folders(&built, &older, options.allows_missing)?);
        }
        obstacles.extend(
            self.run.errors.iter().map(|(subject, error)| Obstacle::HeldUp(subject.clone(), error.clone())),
        );
        obstacles.sort_by_cached_key(Obstacle::to_string);
        obstacles.dedup();
        Ok(Pass { files, obstacles })
    }

    /// As the functions do on a deployment. A failure there is for `status` to show.
    fn feed_live_generation(&self) -> Result<()> {
        let pipeline = self.rebuilder.pipeline;
        let inventory =
            Inventory::take(&*pipeline.landing, &pipeline.lake, &Scope::of_table(self.rebuilder.table))?;
        let mut unheard = Run::default();
        load_files(pipeline, &inventory, Selection::Fresh, &(), &mut unheard);
        load_folders(pipeline, &inventory, &mut unheard);
        Ok(())
    }

    /// After the switch: what landed in the last moments went to the old generation.
    pub fn catch_up(&mut self) -> Result<()> {
        self.load(self.list_landing()?, Selection::Fresh, |_| true)?;
        Ok(())
    }

    fn list_landing(&self) -> Result<Vec<Version>> {
        list_landing(&*self.rebuilder.pipeline.landing, &Scope::of_table(self.rebuilder.table))
    }

    /// Loads the selected files among those that are wanted. Returns how many there were.
    fn load(
        &mut self,
        landed: Vec<Version>,
        selection: Selection,
        is_wanted: impl Fn(&Version) -> bool,
    ) -> Result<usize> {
        let Rebuilder { pipeline, table, options, observer } = self.rebuilder;
        if !pipeline.lake.history.list(table)?.is_open(self.generation) {
            return Err(Error::RebuildGivenUp(table.clone()));
        }
        let scope = Scope::of_table(table);
        let mut inventory = Inventory::of(landed, &pipeline.lake, &scope, Some(self.generation), is_wanted)?;
        self.run.add_blocked(&inventory);
        if inventory.tables.values().any(|own| own.entries.in_state(FileState::Committed).next().is_some()) {
            publish_committed(pipeline, &mut inventory, &scope, &mut self.run)?;
        }
        let due = due_files(&inventory, selection);
        match options.converters {
            Converters::Local => load_files(pipeline, &inventory, selection, observer, &mut self.run),
            Converters::Functions => {
                let versions: Vec<_> = due.iter().map(|due| due.version()).collect();
                self.run.reports.extend(fan_out::load(self.rebuilder, self.generation, &versions)?);
            }
        }
        load_folders(pipeline, &inventory, &mut self.run);
        Ok(due.len())
    }
}
