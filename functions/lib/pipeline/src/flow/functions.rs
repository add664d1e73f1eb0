//! The functions' way: each does its steps for one event, and leaves a job for the next.
//!
//! ```text
//! convert     place, admit, read, repeat, settle    then commit, unless one of the next two must run
//! translate   translate, commit
//! partition   partition, commit
//! snowpipe    publish
//! ```

use erpipe_model::TableId;
use erpipe_model::landing::markers_around;
use erpipe_store::{Store, record};

use super::converter::{Converter, forward_to_snowpipe};
use super::crashes::count_crashes;
use crate::clock::Budget;
use crate::error::Result;
use crate::jobs::{self, ConvertJob, Draft, Function, Notice};
use crate::lake::Pipeline;
use crate::ledger::Commit;
use crate::steps::{self, Attempt, FileReport, Outcome, Publisher};

/// What `convert` does when it hears of a landed object.
pub fn on_landed(pipeline: &Pipeline, notice: &Notice, budget: Option<Budget>) -> Result<Vec<FileReport>> {
    Converter { pipeline, config: pipeline.lake.config.current()?, budget, turn: None, member: None }
        .take(notice)
}

/// What a function does with one of its job files. A job that is gone has been done.
pub fn on_job(
    pipeline: &Pipeline,
    function: Function,
    key: &str,
    budget: Option<Budget>,
) -> Result<Vec<FileReport>> {
    let store = &*pipeline.lake.store;
    let mut used_up = vec![key.to_owned()];
    let reports = match function {
        Function::Convert => {
            let Some(ConvertJob { notice, rebuild, member }) = record::find(store, key)? else {
                return Ok(Vec::new());
            };
            // A rebuild often follows a change of the settings within seconds.
            let config = if rebuild.is_some() {
                pipeline.lake.config.reread()
            } else {
                pipeline.lake.config.current()
            };
            Converter { pipeline, config: config?, budget, turn: rebuild, member }.take(&notice)?
        }
        Function::Translate | Function::Partition => {
            let Some(draft) = record::find::<Draft>(store, key)? else { return Ok(Vec::new()) };
            used_up.extend(draft.commit.work());
            let step = if function == Function::Translate { steps::translate } else { steps::partition };
            let file = &draft.commit;
            let work = || rewrite(pipeline, &draft, step);
            vec![count_crashes(&pipeline.lake, function, file, file.converted_at, budget, work)?]
        }
        Function::Snowpipe => {
            let Some(commit) = record::find::<Commit>(store, key)? else { return Ok(Vec::new()) };
            used_up.extend(commit.work());
            let report = Publisher::of(pipeline).publish(&commit)?;
            notify_folders(pipeline, &commit)?;
            vec![report]
        }
    };
    store.delete(&used_up)?;
    Ok(reports)
}

/// The table that a landed key belongs to, as far as can be told. It is for saying what is held up.
pub fn table_of_key(pipeline: &Pipeline, key: &str) -> Option<TableId> {
    steps::place(key, &*pipeline.lake.config.current().ok()?).ok()?.into_table()
}

/// The same for one of a function's job files.
pub fn table_of_job(pipeline: &Pipeline, function: Function, key: &str) -> Option<TableId> {
    let store = &*pipeline.lake.store;
    match function {
        Function::Convert => table_of_key(pipeline, &record::read::<Notice>(store, key).ok()?.key),
        Function::Translate | Function::Partition => {
            Some(record::read::<Draft>(store, key).ok()?.commit.table)
        }
        Function::Snowpipe => Some(record::read::<Commit>(store, key).ok()?.table),
    }
}

/// Runs `translate` or `partition`, and commits what it wrote. Does nothing where its input is gone,
/// as it is once another delivery of the job has done the step.
fn rewrite(
    pipeline: &Pipeline,
    draft: &Draft,
    step: fn(&dyn Store, &Draft, &mut Attempt) -> Result<()>,
) -> Result<FileReport> {
    let store = &*pipeline.lake.store;
    let mut attempt = Attempt::new(store, &draft.commit.owner());
    if let Err(error) = step(store, draft, &mut attempt) {
        attempt.discard();
        for key in draft.commit.work() {
            if !store.list(&key)?.contains(&key) {
                return Ok(FileReport::on_commit(&draft.commit, Outcome::Nothing));
            }
        }
        return Err(error);
    }
    let commit =
        steps::commit(&pipeline.lake, &Commit { parts: attempt.into_parts(), ..draft.commit.clone() })?;
    forward_to_snowpipe(pipeline, &commit)
}

/// Tells `convert` that the snapshot folders around a published file may now be whole.
fn notify_folders(pipeline: &Pipeline, commit: &Commit) -> Result<()> {
    // A rebuild writes its manifests itself.
    if !commit.is_in_folder
        || commit.generation > Publisher::of(pipeline).live_beside(&commit.table, commit.generation)?
    {
        return Ok(());
    }
    for key in markers_around(&commit.key) {
        if !pipeline.landing.list(&key)?.is_empty() {
            let notice = Notice { key, version: None };
            let job = ConvertJob { notice, rebuild: None, member: Some(commit.tag) };
            jobs::send(&*pipeline.lake.store, Function::Convert, &job)?;
        }
    }
    Ok(())
}
