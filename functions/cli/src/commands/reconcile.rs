//! `erpipe reconcile`.

use erpipe_model::text::printable;
use erpipe_pipeline::operate::{self, Mend, Reconciliation};
use serde::Serialize;

use super::status::print_files;
use crate::arguments::ReconcileArgs;
use crate::audits::{AuditSpool, AuditSummary, SpooledAudits};
use crate::error::{ExitStatus, Result};
use crate::output::{print, print_json, say};

#[derive(Serialize)]
struct Json<'a> {
    loaded: SpooledAudits,
    #[serde(flatten)]
    found: &'a Reconciliation,
}

pub fn reconcile(arguments: &ReconcileArgs) -> Result<ExitStatus> {
    let pipeline = arguments.run.pipeline(arguments.run.locations.open_lake()?)?;
    // A misspelt name must not pass as a table with nothing amiss.
    arguments.run.scope.tables(&pipeline.lake)?;
    let mend = if arguments.mend { Mend::OlderThan(0) } else { Mend::Nothing };
    let mut summary = AuditSummary::default();
    let mut spool = arguments.json.then(AuditSpool::new);
    let found = operate::reconcile(&pipeline, &arguments.run.scope.to_scope(), mend, &mut |audit| {
        if let Some(spool) = &mut spool {
            spool.add(&audit);
        }
        summary.add(audit);
    })?;
    if let Some(spool) = spool {
        print_json(&Json { loaded: spool.finish()?, found: &found })?;
    } else {
        summary.print()?;
        for views in &found.mended_views {
            print(printable(&format!("{views}; now made anew")))?;
        }
        print_files(&found.unfinished)?;
    }
    found.damage.iter().chain(&found.findings).for_each(say);
    if !found.mistakes.is_empty() {
        found.mistakes.iter().for_each(say);
        return Ok(ExitStatus::Misuse);
    }
    let is_whole = found.unfinished.is_empty()
        && found.damage.is_empty()
        && found.findings.is_empty()
        && summary.is_whole();
    Ok(ExitStatus::failure_if(!is_whole))
}
