//! Makes sure that table, columns, pipe and views exist, and then publishes. On a schedule, it sweeps.

use std::sync::Arc;

use erpipe_aws::{Context, Exit, Invocation, Metric, Result, SecretsManager, Task, serve, step};
use erpipe_pipeline::{Function, operate};
use erpipe_warehouse::snowflake::Snowflake;

/// How long a file may be on its way before the sweep steps in.
const GRACE_SECONDS: i64 = 30 * 60;

fn main() -> Exit {
    let mut context = Context::from_environment()?;
    context.pipeline.warehouse =
        Arc::new(Snowflake::new(Arc::new(SecretsManager), &*context.pipeline.lake.store));
    serve("snowpipe", move |task, invocation| match task {
        Task::Action { name, .. } if name == "sweep" || name.is_empty() => {
            sweep(&context, GRACE_SECONDS, invocation)
        }
        Task::Action { name, .. } if name == "sweep-now" => sweep(&context, 0, invocation),
        _ => step(&context, Function::Snowpipe, task, invocation),
    })
}

fn sweep(context: &Context, grace: i64, invocation: &mut Invocation) -> Result<()> {
    let sweep = operate::sweep(&context.pipeline, grace, Some(invocation.budget))?;
    for key in &sweep.resent {
        tracing::info!(key, "resent");
    }
    for key in &sweep.mended {
        tracing::info!(key, "loaded with COPY");
    }
    for views in &sweep.mended_views {
        tracing::warn!("made anew: {views}");
    }
    for reason in &sweep.unreconciled {
        tracing::warn!("{reason}");
    }
    for table in &sweep.silent {
        tracing::warn!("{table} has been silent for longer than its max_silence");
    }
    invocation.count(Metric::Resent, sweep.resent.len() as u64);
    invocation.count(Metric::Unreconciled, sweep.unreconciled.len() as u64);
    invocation.count(Metric::SilentTables, sweep.silent.len() as u64);
    invocation.reply(sweep);
    Ok(())
}
