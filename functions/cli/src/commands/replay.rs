//! `erpipe replay`.

use erpipe_model::text::counted;
use erpipe_pipeline::operate::{self, Selection};
use erpipe_pipeline::{Lake, Pipeline};

use crate::arguments::ReplayArgs;
use crate::error::{Error, ExitStatus, Result};
use crate::output::{print, say};
use crate::progress::Progress;
use crate::summary::summarise;

pub fn replay(arguments: &ReplayArgs) -> Result<ExitStatus> {
    let lake = arguments.run.locations.open_lake()?;
    let reason = arguments.reason.as_deref().unwrap_or_default();
    if !arguments.dismiss.is_empty() {
        return dismiss(&lake, &arguments.dismiss, reason);
    }
    let pipeline = arguments.run.pipeline(lake)?;
    if !arguments.accept.is_empty() {
        return accept(&pipeline, &arguments.accept, reason);
    }
    let scope = &arguments.run.scope;
    let run = operate::run(&pipeline, &scope.to_scope(), Selection::Troubled, &Progress::new())?;
    let status = summarise(&run, "No file to try again.")?;
    let shared = pipeline.lake.config.current()?.shared()?;
    // A queue holds the messages of every tenant.
    if scope.is_everything() {
        for (dead_letters, queue) in &shared.settings.dead_letter_queues {
            let moved = erpipe_aws::redrive(dead_letters, queue)?;
            if moved > 0 {
                print(format!("Sent {} back to {queue}", counted(moved, "dead letter")))?;
            }
        }
    }
    Ok(status)
}

fn accept(pipeline: &Pipeline, keys: &[String], reason: &str) -> Result<ExitStatus> {
    let mut status = ExitStatus::Success;
    for key in keys {
        let run = operate::accept(pipeline, key, reason, &Progress::new())?;
        status = status.max(summarise(&run, "The snapshot is accepted.")?);
    }
    Ok(status)
}

fn dismiss(lake: &Lake, keys: &[String], reason: &str) -> Result<ExitStatus> {
    for key in keys {
        if !operate::dismiss(lake, key, reason)? {
            return Err(Error::usage(format!(
                "{key} has not failed; erpipe status lists the keys that have"
            )));
        }
        say(format!("{key} is dismissed"));
    }
    Ok(ExitStatus::Success)
}
