//! Routes a task to the pipeline, and accounts for what came of it.

use erpipe_model::{TableId, keys};
use erpipe_pipeline::steps::{FileReport, Outcome};
use erpipe_pipeline::{Function, Notice, flow, now};
use serde_json::json;

use crate::context::Context;
use crate::error::{Error, Result};
use crate::events::Task;
use crate::function::Invocation;
use crate::metrics::{Metric, Subject};
use crate::sweep;

/// The handler of the four functions that take jobs.
pub fn step(context: &Context, function: Function, task: &Task, invocation: &mut Invocation) -> Result<()> {
    match task {
        Task::Action { name, .. } if name == "jobs" => do_all_jobs(context, function, invocation),
        Task::Action { name, .. } => {
            Err(Error::UnknownAction { function: function.name(), name: name.clone() })
        }
        Task::Created { bucket, key, decoded, version } => {
            if let Some(job) = context.lake.key_of(bucket, key)
                && job.starts_with(&function.jobs())
            {
                return do_job(context, function, job, invocation);
            }
            if let Some(landed) = context.landing.key_of(bucket, key)
                && function == Function::Convert
            {
                let notice = Notice { key: landed.to_owned(), version: version.clone() };
                let decoded = decoded.as_deref().and_then(|decoded| context.landing.key_of(bucket, decoded));
                return take_landed(context, notice, decoded, invocation);
            }
            Err(Error::ForeignObject { bucket: bucket.clone(), key: key.clone(), function: function.name() })
        }
    }
}

/// One job's failure does not hold up the others.
fn do_all_jobs(context: &Context, function: Function, invocation: &mut Invocation) -> Result<()> {
    let jobs = context.pipeline.lake.store.list(&function.jobs())?;
    let outcomes: Vec<_> = jobs.iter().map(|job| do_job(context, function, job, invocation)).collect();
    outcomes.into_iter().collect()
}

fn do_job(context: &Context, function: Function, job: &str, invocation: &mut Invocation) -> Result<()> {
    if job.starts_with(&keys::sweep_jobs()) {
        return sweep::do_job(context, job, invocation);
    }
    let reports = flow::on_job(&context.pipeline, function, job, Some(invocation.budget));
    if reports.is_err() {
        let table = flow::table_of_job(&context.pipeline, function, job);
        invocation.blame(table.as_ref().map(Subject::table).unwrap_or_default());
    }
    for report in reports? {
        account_for(report, invocation);
    }
    Ok(())
}

/// `decoded` is the key's other reading, which is meant if landing has no such object as the notice names.
fn take_landed(
    context: &Context,
    mut notice: Notice,
    decoded: Option<&str>,
    invocation: &mut Invocation,
) -> Result<()> {
    if let Some(decoded) = decoded
        && !has_landed(context, &notice)?
    {
        notice.key = decoded.to_owned();
    }
    let reports = flow::on_landed(&context.pipeline, &notice, Some(invocation.budget));
    if reports.is_err() {
        invocation
            .blame(subject_of(&notice.key, flow::table_of_key(&context.pipeline, &notice.key).as_ref()));
    }
    for report in reports.map_err(|cause| Error::FileWaits { key: notice.key, cause })? {
        account_for(report, invocation);
    }
    Ok(())
}

/// An event is about one of the newest versions.
fn has_landed(context: &Context, notice: &Notice) -> Result<bool> {
    let versions = context.pipeline.landing.newest(&notice.key, 1000)?.versions;
    Ok(versions.iter().any(|own| notice.version.as_ref().is_none_or(|id| *id == own.id)))
}

fn subject_of(key: &str, table: Option<&TableId>) -> Subject {
    match (table, key.split_once('/')) {
        (Some(table), _) => Subject::table(table),
        (None, Some((tenant, _))) => Subject::tenant(tenant),
        (None, None) => Subject::default(),
    }
}

fn account_for(report: FileReport, invocation: &mut Invocation) {
    let FileReport { key, table, size, landed_at, outcome, set_aside, notes } = report;
    let subject = subject_of(&key, table.as_ref());
    let table = table.map(|table| table.to_string());
    for note in notes {
        tracing::warn!(key, table, "{note}");
    }
    let (word, rows, cause) = match outcome {
        Outcome::Published(counts) => ("published", Some(counts.rows()), None),
        Outcome::Forwarded(counts) => ("forwarded", Some(counts.rows()), None),
        Outcome::Repeat => ("repeat", None, None),
        Outcome::Nothing => ("nothing to do", None, None),
        Outcome::Failed(cause) => ("failed", None, Some(cause)),
    };
    match &cause {
        // The failure is recorded and alarmed. Another delivery would only fail again.
        Some(cause) => tracing::warn!(key, table, outcome = word, "{cause}"),
        None if set_aside.is_empty() => tracing::info!(key, table, rows, "{word}"),
        None => tracing::info!(key, table, rows, %set_aside, "{word}"),
    }
    match cause {
        Some(_) => invocation.count_trouble(Metric::FailedFiles, subject),
        None => invocation.count(Metric::FailedFiles, 0),
    }
    if let Some(rows) = rows {
        invocation.count(Metric::Files, 1);
        invocation.count(Metric::Rows, rows);
        invocation.count(Metric::Bytes, size);
        invocation.count(Metric::DelaySeconds, (now() - landed_at).max(0).unsigned_abs());
    }
    invocation.reply(json!({ "key": key, "outcome": word, "rows": rows, "cause": cause }));
}
