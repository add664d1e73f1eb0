//! The person who gives commands, and the record of what they have decided.

use std::time::Duration;

use erpipe_model::Scope;
use erpipe_model::keys::{self, FileTag};
use erpipe_pipeline::Pipeline;
use erpipe_pipeline::operate::{self, Converters, Observer, RebuildOptions, Selection};
use erpipe_pipeline::steps::Publisher;
use erpipe_store::Store;

use crate::model::{File, Role};
use crate::world::World;

/// While a command waits, the functions and the pipe get on, and files keep landing.
impl Observer for World {
    fn pause(&self, _: Duration) {
        if self.below(8) == 0 && self.state().timeline.files.len() < 12 {
            self.land();
        }
        let waiting = self.state().queue.len();
        self.handle_events(waiting.min(6));
        self.work_pipe();
    }
}

fn publisher(pipeline: &Pipeline) -> Publisher<'_> {
    Publisher::new(&pipeline.lake, &*pipeline.warehouse)
}

impl World {
    pub fn run(&self) {
        self.in_process(|pipeline| operate::run(pipeline, &Scope::default(), Selection::Due, &()));
    }

    /// What has kept the views from switching. `None` if the command has failed or died.
    pub fn rebuild(&self, converters: Converters) -> Option<Vec<String>> {
        let options =
            RebuildOptions { converters, patience: Duration::from_secs(1), ..RebuildOptions::default() };
        let rebuilt = self.in_process(|pipeline| operate::rebuild(pipeline, &self.table(), options, self))?;
        Some(rebuilt.obstacles.iter().map(ToString::to_string).collect())
    }

    pub fn abort(&self) {
        self.in_process(|pipeline| operate::abort(publisher(pipeline), &self.table(), false));
    }

    pub fn drop_old(&self) {
        self.in_process(|pipeline| operate::drop_old_generations(publisher(pipeline), &self.table(), false));
    }

    /// Some landed file, with its place in the timeline.
    fn pick(&self) -> Option<(usize, File)> {
        let count = self.state().timeline.files.len();
        let index = self.below(count.max(1));
        let file = self.state().timeline.files.get(index).cloned();
        Some((index, file?))
    }

    /// A call that fails may have been recorded, and must then be finished without the operator.
    pub fn retract(&self) {
        let Some((index, file)) = self.pick().filter(|(_, file)| file.role != Role::Member) else { return };
        // A file that grows from a retracted version is held or not, by the order of the events.
        if self.state().timeline.has_grown(&file.key) {
            return;
        }
        self.state().timeline.files[index].may_be_retracted = true;
        let tag = FileTag::of(&file.key, &file.version);
        let version = &tag.version_name();
        let has_succeeded = self
            .in_process(|pipeline| operate::retract(publisher(pipeline), &file.key, Some(version), "wrong"))
            .is_some();
        let records = self.lake.list(&format!("{}retraction.", keys::history(&self.table()))).unwrap();
        self.state().timeline.files[index].is_retracted |=
            has_succeeded || records.iter().any(|key| key.contains(version));
    }

    pub fn reload(&self) {
        let Some((_, File { second, .. })) = self.pick() else { return };
        let calls = || self.lake.list(&format!("{}reload.", keys::history(&self.table()))).unwrap().len();
        let before = calls();
        self.state().timeline.may_be_reloaded = true;
        let has_succeeded = self
            .in_process(|pipeline| operate::reload(publisher(pipeline), &self.table(), second, false))
            .is_some();
        // Where another call has overtaken it, either may hold.
        let reloads = self.generations().reloads();
        assert!(!has_succeeded || calls() != before + 1 || reloads == [second], "seed {}", self.seed);
    }

    pub fn dismiss(&self) {
        let Some((_, File { key, .. })) = self.pick() else { return };
        if self.in_process(|pipeline| operate::dismiss(&pipeline.lake, &key, "given up")) != Some(false) {
            let mut state = self.state();
            let versions = state.timeline.files.iter_mut().filter(|file| file.key == key);
            versions.for_each(|file| file.may_be_dismissed = true);
        }
    }

    pub fn accept(&self) {
        let Some((_, File { key, .. })) = self.pick() else { return };
        self.in_process(|pipeline| operate::accept(pipeline, &key, "right", &()));
        let mut state = self.state();
        state
            .timeline
            .files
            .iter_mut()
            .filter(|file| file.key == key)
            .for_each(|file| file.may_be_accepted = true);
    }
}
