//! Makes sure that table, columns, pipe and views exist, and then publishes. On a schedule, it sweeps.

use std::sync::Arc;

use erpipe_aws::{Context, Exit, SecretsManager, Task, send_sweeps, serve, step, sweep_now};
use erpipe_pipeline::Function;
use erpipe_warehouse::snowflake::Snowflake;

fn main() -> Exit {
    let mut context = Context::from_environment()?;
    context.pipeline.warehouse =
        Arc::new(Snowflake::new(Arc::new(SecretsManager), &*context.pipeline.lake.store));
    serve("snowpipe", move |task, invocation| match task {
        Task::Action { name, .. } if name == "sweep" || name.is_empty() => send_sweeps(&context, invocation),
        Task::Action { name, tenant } if name == "sweep-now" => {
            sweep_now(&context, tenant.as_deref(), invocation)
        }
        _ => step(&context, Function::Snowpipe, task, invocation),
    })
}
