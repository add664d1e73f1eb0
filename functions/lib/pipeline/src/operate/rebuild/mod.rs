//! Loads a table anew under today's settings, beside the live generation, and then switches the views.

mod carry;
mod fan_out;
mod leftovers;
mod obstacles;
mod pass;
mod switch;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use erpipe_engine::plan;
use erpipe_model::keys::HistoryRecord;
use erpipe_model::{Schema, TableId};
use erpipe_store::{Overlay, Store};
pub use leftovers::{abort, drop_old_generations};
pub use obstacles::Obstacle;
use pass::Passes;
pub(super) use switch::settle_switch;

use super::run::{Observer, Run, Selection};
use crate::error::Result;
use crate::history::{End, SchemaVersion};
use crate::lake::{Lake, Pipeline};
use crate::steps::Publisher;
use crate::warehouse::NoWarehouse;

/// Where files never stop landing, the views switch after so many passes all the same.
const MOST_PASSES: usize = 5;

/// Who converts a rebuild's files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Converters {
    /// This process.
    #[default]
    Local,
    /// The deployment's functions.
    Functions,
}

/// How a table is to be rebuilt.
#[derive(Clone, Copy, Default)]
pub struct RebuildOptions {
    /// Whether columns get the names that they would get today.
    pub renames: bool,
    /// Whether to switch although files that loaded before are gone from landing, or give fewer rows.
    pub allows_missing: bool,
    /// How long the pipe gets before the rest is loaded with COPY.
    pub patience: Duration,
    /// Both give the same table.
    pub converters: Converters,
}

/// How far a rebuild came.
pub struct Rebuilt {
    /// The generation that the views showed before.
    pub previous: u32,
    /// The one that was built. It is the previous one if the rebuild could not begin.
    pub generation: u32,
    /// What became of the files.
    pub run: Run,
    /// The schema of the previous generation.
    pub before: Arc<Schema>,
    /// That of the one that was built.
    pub after: Arc<Schema>,
    /// What keeps the views from switching. If nothing does, they have switched.
    pub obstacles: Vec<Obstacle>,
}

/// Goes on with a rebuild that is under way, and starts again where that one cannot finish.
pub fn rebuild(
    pipeline: &Pipeline,
    table: &TableId,
    options: RebuildOptions,
    observer: &dyn Observer,
) -> Result<Rebuilt> {
    let rebuilder = Rebuilder { pipeline, table, options, observer };
    rebuilder.finish_last_end()?;
    let generations = pipeline.lake.history.last_seen(table)?;
    if let Some(building) = generations.building()
        && !rebuilder.is_outdated(&pipeline.lake.history.schema(table, &generations, building)?)?
    {
        let rebuilt = rebuilder.build(building)?;
        // That generation may have pinned a type, or read a file, as the settings no longer ask.
        if !rebuilt.obstacles.iter().any(Obstacle::may_pass_anew) {
            return Ok(rebuilt);
        }
    }
    let live = rebuilder.live_schema()?;
    if generations.building().is_none() && !options.allows_missing {
        // So that hours of work are not begun in vain.
        let obstacles = obstacles::gone_from_landing(pipeline, table, live.generation)?;
        if !obstacles.is_empty() {
            return rebuilder.report(&live, live.generation, Run::default(), obstacles);
        }
    }
    rebuilder.build(rebuilder.open_generation()?)
}

/// Does all the work of a rebuild, with whatever it writes going to a scratch store.
pub fn rehearse(
    pipeline: &Pipeline,
    table: &TableId,
    options: RebuildOptions,
    scratch: Arc<dyn Store>,
    observer: &dyn Observer,
) -> Result<Rebuilt> {
    let overlay = Arc::new(Overlay { base: pipeline.lake.store.clone(), scratch });
    let lake = Lake::with_config(overlay, pipeline.lake.config.clone());
    let pipeline = &Pipeline { landing: pipeline.landing.clone(), lake, warehouse: Arc::new(NoWarehouse) };
    let options = RebuildOptions { converters: Converters::Local, ..options };
    let rebuilder = Rebuilder { pipeline, table, options, observer };

    let live = rebuilder.live_schema()?;
    let mut passes = Passes::new(rebuilder, rebuilder.open_generation()?);
    let obstacles = passes.pass(Selection::Due)?.obstacles;
    rebuilder.report(&live, passes.generation, passes.run, obstacles)
}

#[derive(Clone, Copy)]
struct Rebuilder<'a> {
    pipeline: &'a Pipeline,
    table: &'a TableId,
    options: RebuildOptions,
    observer: &'a dyn Observer,
}

impl Rebuilder<'_> {
    /// Where a switch or an abort was cut short.
    fn finish_last_end(&self) -> Result<()> {
        let history = &self.pipeline.lake.history;
        let generations = history.list(self.table)?;
        if !generations.is_settled() {
            settle_switch(Publisher::of(self.pipeline), self.table)?;
        }
        for ended in generations.unfinished().filter(|&own| generations.has(&HistoryRecord::End(own))) {
            // A switch that has been chosen stands, and follows once the new files are in.
            history.end(self.table, ended, End::Abort)?;
        }
        Ok(())
    }

    fn live_schema(&self) -> Result<SchemaVersion> {
        let history = &self.pipeline.lake.history;
        let generations = history.list(self.table)?;
        history.schema(self.table, &generations, generations.live())
    }

    /// Whether a generation was begun under other settings or options than today's.
    fn is_outdated(&self, open: &SchemaVersion) -> Result<bool> {
        let settings = self.pipeline.lake.config.current()?.table(self.table)?.unwrap_or_default();
        let renames = open.schema.kept_names.is_empty();
        Ok(renames != self.options.renames || !plan::pending_settings(&open.schema, &settings).is_empty())
    }

    fn open_generation(&self) -> Result<u32> {
        let history = &self.pipeline.lake.history;
        let first = self.live_schema()?.schema.for_rebuild(!self.options.renames);
        let generation = history.last_seen(self.table)?.last() + 1;
        history.open_generation(self.table, generation, &first)?;
        Ok(generation)
    }

    /// Loads the files until no more have landed meanwhile, and switches if nothing stands in the way.
    fn build(self, generation: u32) -> Result<Rebuilt> {
        let live = self.live_schema()?;
        let mut passes = Passes::new(self, generation);
        let mut whole = HashSet::new();
        let mut obstacles = Vec::new();
        for number in 1..=MOST_PASSES {
            let pass = passes.pass(if number == 1 { Selection::Due } else { Selection::Fresh })?;
            obstacles = pass.obstacles;
            if obstacles.is_empty() {
                obstacles = obstacles::await_warehouse(self, generation, &mut whole)?;
                if !obstacles.is_empty() {
                    break;
                }
            }
            if number > 1 && pass.files == 0 {
                break;
            }
        }
        if obstacles.is_empty() {
            switch::switch_to(Publisher::of(self.pipeline), self.table, generation)?;
            // Should this fail, the sweep sends those files again.
            passes.catch_up()?;
        }
        self.report(&live, generation, passes.run, obstacles)
    }

    fn report(
        &self,
        before: &SchemaVersion,
        generation: u32,
        run: Run,
        obstacles: Vec<Obstacle>,
    ) -> Result<Rebuilt> {
        let history = &self.pipeline.lake.history;
        let after = history.schema(self.table, &*history.list(self.table)?, generation)?.schema;
        Ok(Rebuilt {
            previous: before.generation,
            generation,
            run,
            before: before.schema.clone(),
            after,
            obstacles,
        })
    }
}
