//! The scheduled sweep, which mends lost events, skipped parts and stale views.
//!
//! Each tenant is swept by itself, from a job file. S3 cannot list by time, so a sweep makes two *walks* through
//! the tenant's keys. The first lists at the [`tips`], where new files have been landing. The second is the next
//! stretch of a *pass* over all keys, which finds any other file, and new tips.

mod area;
mod check;
mod checkpoint;
mod open;
mod report;
mod tables;
mod tips;
mod walk;

use std::collections::BTreeSet;

pub use checkpoint::SweepStatus;
pub(super) use checkpoint::sweep_status;
use erpipe_model::{Scope, keys};
use erpipe_store::record;
pub use report::{Finding, Sweep};
use serde::{Deserialize, Serialize};

use self::area::Area;
use self::checkpoint::Checkpoint;
use self::walk::Walker;
use super::tidy::tidy;
use crate::clock::{Budget, now};
use crate::error::{Error, Result};
use crate::lake::Pipeline;
use crate::landing::PAGE;

/// Stands for all that belongs to no tenant: the objects at landing's root, and what crashes have left in the lake.
const NO_TENANT: &str = "";
/// Lambda stops a chain of about 16 invocations, and a file that is sent again adds up to five.
const MOST_INVOCATIONS: u32 = 8;

/// How a sweep is to go.
#[derive(Clone, Copy, Default)]
pub struct SweepOptions {
    /// For so many seconds a file may be on its way. With 0, nothing is left for later.
    pub grace: i64,
    /// What arrived before this time is left alone. It counts only for a tenant's first sweep.
    pub since: i64,
    /// `None` outside a function.
    pub budget: Option<Budget>,
    /// The defaults fit S3 and a function.
    pub limits: SweepLimits,
}

/// How much a sweep takes at a time.
#[derive(Clone, Copy)]
pub struct SweepLimits {
    /// The versions that one request lists.
    pub page: usize,
    /// The files that are checked before the progress is saved.
    pub batch: usize,
}

impl Default for SweepLimits {
    fn default() -> Self {
        Self { page: PAGE, batch: 2000 }
    }
}

impl SweepOptions {
    /// Half of an invocation is left for the batch that has begun, and for the checks of the tables.
    fn is_late(&self) -> bool {
        self.budget.is_some_and(|budget| budget.started.elapsed() > budget.total() / 2)
    }
}

#[derive(Serialize, Deserialize)]
struct SweepJob {
    tenant: String,
    /// Counts from 1 the invocations that this sweep has taken.
    invocation: u32,
    /// When the first of them began, if this is a later one.
    begun_at: Option<i64>,
}

impl SweepJob {
    fn first(tenant: &str) -> Self {
        Self { tenant: tenant.to_lowercase(), invocation: 1, begun_at: None }
    }

    fn send(&self, pipeline: &Pipeline) -> Result<()> {
        Ok(record::replace(&*pipeline.lake.store, &keys::sweep_job(&self.tenant), self)?)
    }
}

/// The tenants that have files, settings or tables, after an empty name for all that belongs to none.
pub fn swept_tenants(pipeline: &Pipeline) -> Result<BTreeSet<String>> {
    let mut tenants = BTreeSet::from([NO_TENANT.to_owned()]);
    tenants.extend(pipeline.landing.folders("")?.iter().map(|folder| folder.to_lowercase()));
    tenants.extend(pipeline.lake.config.current()?.tenant_names().map(str::to_owned));
    tenants.extend(pipeline.lake.tenants()?);
    Ok(tenants)
}

/// Leaves a job for the sweep of each tenant. Returns how many.
pub fn send_sweeps(pipeline: &Pipeline) -> Result<usize> {
    let tenants = swept_tenants(pipeline)?;
    for tenant in &tenants {
        SweepJob::first(tenant).send(pipeline)?;
    }
    Ok(tenants.len())
}

/// What `snowpipe` does with one of those jobs. A job that is gone has been done.
pub fn on_sweep_job(pipeline: &Pipeline, key: &str, options: SweepOptions) -> Result<Option<Sweep>> {
    let store = &*pipeline.lake.store;
    let Some(job) = record::find::<SweepJob>(store, key)? else { return Ok(None) };
    // Should this sweep die, the next goes on from its checkpoint. A second delivery would only add to that one.
    store.delete(&[key.to_owned()])?;
    Ok(Some(sweep(pipeline, job, options)))
}

/// Sweeps one of [`swept_tenants`] at once. Whatever stops it is among its findings.
pub fn sweep_tenant(pipeline: &Pipeline, tenant: &str, options: SweepOptions) -> Sweep {
    sweep(pipeline, SweepJob::first(tenant), options)
}

fn sweep(pipeline: &Pipeline, job: SweepJob, options: SweepOptions) -> Sweep {
    let mut sweep = Sweep { tenant: job.tenant.clone(), ..Sweep::default() };
    let begun_at = job.begun_at.unwrap_or_else(now);
    let outcome = match sweep_all(pipeline, options, job.begun_at, &mut sweep) {
        Err(Error::OutOfTime) if job.invocation < MOST_INVOCATIONS => {
            SweepJob { invocation: job.invocation + 1, begun_at: Some(begun_at), ..job }.send(pipeline)
        }
        other => {
            sweep.has_ended = other.is_ok();
            other
        }
    };
    if let Err(error) = outcome {
        sweep.report(None, error.to_string());
    }
    sweep
}

fn sweep_all(
    pipeline: &Pipeline,
    options: SweepOptions,
    begun_at: Option<i64>,
    sweep: &mut Sweep,
) -> Result<()> {
    let lake = &pipeline.lake;
    let tenant = sweep.tenant.clone();
    let scope = Scope::of_tenant(&tenant);
    // Under settings with a mistake no file has a table, so the checkpoint waits.
    if tenant != NO_TENANT {
        lake.config.current()?.tenant(&tenant)?;
    }
    let tables = if tenant == NO_TENANT { Vec::new() } else { lake.tables(&scope)? };
    let tables = tables::finish_commands(pipeline, tables, sweep);

    let mut checkpoint = Checkpoint::of(&*lake.store, &tenant, options.since)?;
    let area = Area::of(&*pipeline.landing, &tenant, &mut checkpoint.folders)?;
    Walker::new(pipeline, &area, options, &mut checkpoint, sweep)?.walk(tables.len(), begun_at)?;

    sweep.silent = tables::silent(lake, &scope, &checkpoint)?;
    tables::check_views(pipeline, &tables, options, sweep)?;
    if tenant == NO_TENANT {
        for error in tidy(lake)? {
            sweep.report(None, error.to_string());
        }
    }
    Ok(())
}
