//! Starts sweeps, and accounts for what they found.

use erpipe_pipeline::operate::{self, Finding, Sweep, SweepOptions};
use serde_json::json;

use crate::context::Context;
use crate::error::Result;
use crate::function::Invocation;
use crate::metrics::{Metric, Subject};

/// How long a file may be on its way before a scheduled sweep steps in.
const GRACE_SECONDS: i64 = 30 * 60;

/// Leaves a job for each tenant's sweep.
pub fn send_sweeps(context: &Context, invocation: &mut Invocation) -> Result<()> {
    invocation.reply(json!({ "sweeps": operate::send_sweeps(&context.pipeline)? }));
    Ok(())
}

/// Sweeps one tenant or all at once, and leaves no file for later.
pub fn sweep_now(context: &Context, tenant: Option<&str>, invocation: &mut Invocation) -> Result<()> {
    let tenants = match tenant {
        Some(tenant) => [tenant.to_owned()].into(),
        None => operate::swept_tenants(&context.pipeline)?,
    };
    for tenant in tenants {
        let options = options(context, 0, invocation);
        account_for(&operate::sweep_tenant(&context.pipeline, &tenant, options), invocation);
    }
    Ok(())
}

pub(crate) fn do_job(context: &Context, job: &str, invocation: &mut Invocation) -> Result<()> {
    let options = options(context, GRACE_SECONDS, invocation);
    if let Some(sweep) = operate::on_sweep_job(&context.pipeline, job, options)? {
        account_for(&sweep, invocation);
    }
    Ok(())
}

fn options(context: &Context, grace: i64, invocation: &Invocation) -> SweepOptions {
    SweepOptions {
        grace,
        since: context.sweep_since,
        budget: Some(invocation.budget),
        ..SweepOptions::default()
    }
}

/// The reply has only counts, since Lambda limits its size.
fn account_for(sweep: &Sweep, invocation: &mut Invocation) {
    let Sweep { tenant, has_ended, files, resent, mended, mended_views, unreconciled, silent } = sweep;
    for key in resent {
        tracing::info!(key, "resent");
    }
    for key in mended {
        tracing::info!(key, "loaded with COPY");
    }
    for views in mended_views {
        tracing::warn!("made anew: {views}");
    }
    for Finding { table, reason } in unreconciled {
        tracing::warn!(tenant, "{reason}");
        invocation.count_trouble(
            Metric::Unreconciled,
            table.as_ref().map_or(Subject::tenant(tenant), Subject::table),
        );
    }
    for table in silent {
        tracing::warn!("{table} has been silent for longer than its max_silence");
        invocation.count_trouble(Metric::SilentTables, Subject::table(table));
    }
    invocation.count(Metric::Sweeps, u64::from(*has_ended));
    invocation.count(Metric::Resent, resent.len() as u64);
    // Without a value, an alarm could not tell that all is well again.
    invocation.count(Metric::Unreconciled, 0);
    invocation.count(Metric::SilentTables, 0);
    invocation.reply(json!({
        "tenant": tenant,
        "has_ended": has_ended,
        "files": files,
        "resent": resent.len(),
        "mended": mended.len(),
        "mended_views": mended_views.len(),
        "unreconciled": unreconciled.len(),
        "silent": silent.len(),
    }));
}
