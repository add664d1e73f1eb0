//! Pulls objects, catalog entries and Compass results from Infor into landing.

use std::sync::Arc;

use erpipe_aws::{Context, Error, Exit, Invocation, Metric, Result, SecretsManager, Subject, Task, serve};
use erpipe_infor::{Action, Infor, PulledSource, SourceReport, Stores};
use erpipe_model::TableId;
use erpipe_pipeline::Pipeline;
use erpipe_pipeline::config::Config;

fn main() -> Exit {
    let context = Context::from_environment()?;
    let infor = Infor::new(Arc::new(SecretsManager));
    serve("ionapi", move |task, invocation| {
        let Task::Action { name, tenant } = task else { return Err(Error::UnknownPullAction) };
        let action = match name.as_str() {
            "" | "pull" => Action::Pull,
            "check" => Action::Check,
            "catalog" => Action::Catalog,
            _ => return Err(Error::UnknownPullAction),
        };
        act(&infor, &context.pipeline, action, tenant.as_deref(), invocation)
    })
}

fn act(
    infor: &Infor,
    pipeline: &Pipeline,
    action: Action,
    tenant: Option<&str>,
    invocation: &mut Invocation,
) -> Result<()> {
    let Pipeline { landing, lake, .. } = pipeline;
    let config = lake.config.current()?;
    let tenants = match tenant {
        Some(tenant) => vec![tenant],
        None => config.tenant_names().collect(),
    };
    let mut sources = Vec::new();
    let mut failures = Vec::new();
    for tenant in tenants {
        match sources_of(&config, tenant) {
            Ok(own) => sources.extend(own),
            Err(error) => {
                tracing::warn!(tenant, "{error}");
                invocation.count_trouble(Metric::PullFailures, Subject::tenant(tenant));
                failures.push(error.to_string());
            }
        }
    }
    let stores = Stores {
        landing: &**landing,
        lake: &*lake.store,
        config: lake.config.store(),
        config_prefix: lake.config.prefix(),
    };
    // A download or a poll that has begun must be able to end.
    let deadline = invocation.budget.deadline - invocation.budget.total() / 8;
    for report in infor.run(action, &sources, stores, Some(deadline)) {
        if report.failed() {
            failures.push(report.to_string());
        }
        account_for(report, invocation);
    }
    invocation.count(Metric::Pulls, u64::from(action == Action::Pull));
    invocation.count(Metric::PullFailures, 0);
    // The schedule asks again soon. If the queue did too, one failing table would multiply the pulls of all.
    if failures.is_empty() || invocation.is_from_queue() { Ok(()) } else { Err(Error::PullsFailed(failures)) }
}

fn sources_of(
    config: &Config,
    tenant: &str,
) -> std::result::Result<Vec<PulledSource>, Box<dyn std::error::Error>> {
    Ok(erpipe_infor::sources(&*config.tenant(tenant)?, None)?)
}

fn account_for(report: SourceReport, invocation: &mut Invocation) {
    let troubles = report.troubles();
    if troubles.is_empty() {
        tracing::info!(tenant = report.tenant, "{report}");
    } else {
        tracing::warn!(tenant = report.tenant, "{report}");
    }
    for (table, _) in troubles {
        let subject = match table {
            Some(table) => Subject::table(&TableId::new(&report.tenant, &report.source, &table)),
            None => Subject::tenant(&report.tenant),
        };
        invocation.count_trouble(Metric::PullFailures, subject);
    }
    invocation.count(Metric::Files, report.objects());
    invocation.count(Metric::Rows, report.records());
    invocation.count(Metric::PullsCutShort, u64::from(report.was_cut_short()));
    invocation.reply(report);
}
