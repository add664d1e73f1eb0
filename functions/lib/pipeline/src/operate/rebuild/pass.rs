//! One pass of a rebuild: it loads what has landed so far, and compares the result with the live generation.

use erpipe_model::Scope;
use erpipe_model::keys::FileTag;
use erpipe_store::Version;

use super::obstacles::{self, Obstacle, Older};
use super::{Converters, Rebuilder, carry, fan_out};
use crate::error::{Error, Result};
use crate::ledger::{Entries, FileState};
use crate::operate::inventory::{Inventory, list_landing};
use crate::operate::run::{Run, Selection, due_files, load_files, load_folders};

/// The passes over one generation.
pub(super) struct Passes<'a> {
    rebuilder: Rebuilder<'a>,
    pub generation: u32,
    /// The reports of all passes, and the errors of the last.
    pub run: Run,
    /// The files that had failed in it when this rebuild took it up.
    failed_before: Vec<FileTag>,
}

pub(super) struct Pass {
    /// How many files were due.
    pub files: usize,
    pub obstacles: Vec<Obstacle>,
}

impl<'a> Passes<'a> {
    pub fn new(rebuilder: Rebuilder<'a>, generation: u32) -> Result<Self> {
        let entries = rebuilder.pipeline.lake.ledger(rebuilder.table, generation).list_all()?;
        let failed_before = entries.in_state(FileState::Failed).map(|(tag, _)| tag.clone()).collect();
        Ok(Self { rebuilder, generation, run: Run::default(), failed_before })
    }

    pub fn pass(&mut self, selection: Selection) -> Result<Pass> {
        let Rebuilder { pipeline, table, options, .. } = self.rebuilder;
        let lake = &pipeline.lake;
        if options.converters == Converters::Local {
            self.feed_live_generation()?;
        }
        // It is listed before landing is, so that none of its files seems to be gone.
        let older = Older::list(lake, table, self.generation)?;

        self.run.errors.clear();
        // The files that have loaded come first, so that one which has failed pins no type against them.
        let has_loaded =
            |version: &Version| matches!(older.live.state(version), FileState::Done | FileState::Withdrawn);
        let files =
            self.load(selection, &has_loaded)? + self.load(selection, &|version| !has_loaded(version))?;
        carry::carry_over(pipeline, table, self.generation)?;
        self.dismiss_corrected(&older.live)?;

        let built = lake.ledger(table, self.generation).list_all()?;
        let mut obstacles = obstacles::lacking_in(&built, &older, options.allows_missing)?;
        obstacles.extend(
            self.run.errors.iter().map(|(subject, error)| Obstacle::HeldUp(subject.clone(), error.clone())),
        );
        obstacles.sort_by_cached_key(Obstacle::to_string);
        obstacles.dedup();
        Ok(Pass { files, obstacles })
    }

    /// A file that stopped the switch, and has been overwritten since with one that loads, was meant to be replaced by that.
    fn dismiss_corrected(&self, live: &Entries) -> Result<()> {
        let ledger = self.rebuilder.pipeline.lake.ledger(self.rebuilder.table, self.generation);
        for tag in self.failed_before.iter().filter(|tag| live.get(tag).is_some_and(|entry| entry.has_commit))
        {
            let entries = ledger.list_key(&tag.key)?;
            if let Some(entry) = entries
                .get(tag)
                .filter(|entry| !entry.is_dismissed && entries.state(tag) == FileState::Waived)
                && let Some(failure) = ledger.read_failure(tag, entry)?
            {
                ledger.mark_dismissed(tag, &failure.key, "corrected for a rebuild")?;
            }
        }
        Ok(())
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

    /// Loads the selected files among those that are wanted. Returns how many there were.
    pub fn load(&mut self, selection: Selection, is_wanted: &dyn Fn(&Version) -> bool) -> Result<usize> {
        let Rebuilder { pipeline, table, options, observer } = self.rebuilder;
        if !pipeline.lake.history.list(table)?.is_open(self.generation) {
            return Err(Error::RebuildGivenUp(table.clone()));
        }
        let scope = Scope::of_table(table);
        let landed = list_landing(&*pipeline.landing, &scope)?;
        let inventory = Inventory::of(landed, &pipeline.lake, &scope, Some(self.generation), is_wanted)?;
        self.run.add_blocked(&inventory);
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
