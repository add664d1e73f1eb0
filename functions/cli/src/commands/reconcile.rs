//! `erpipe reconcile`.

use erpipe_model::SetAside;
use erpipe_model::text::printable;
use erpipe_pipeline::operate::{self, Audit, Mend};

use super::status::print_files;
use crate::arguments::ReconcileArgs;
use crate::error::{ExitStatus, Result};
use crate::output::{print, print_json, print_table, say};
use crate::summary::print_set_aside;

pub fn reconcile(arguments: &ReconcileArgs) -> Result<ExitStatus> {
    let pipeline = arguments.run.pipeline(arguments.run.locations.open_lake()?)?;
    // A misspelt name must not pass as a table with nothing amiss.
    arguments.run.scope.tables(&pipeline.lake)?;
    let mend = if arguments.mend { Mend::OlderThan(0) } else { Mend::Nothing };
    let found = operate::reconcile(&pipeline, &arguments.run.scope.to_scope(), mend)?;
    if arguments.json {
        print_json(&found)?;
    } else {
        print_audits(&found.loaded)?;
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
        && found.loaded.iter().all(Audit::is_whole);
    Ok(ExitStatus::failure_if(!is_whole))
}

/// The totals of each table, and then each file that is not whole or was mended.
pub fn print_audits(audits: &[Audit]) -> Result<()> {
    let by_table = audits.chunk_by(|one, next| one.table == next.table);
    print_table(
        &["table", "files", "landed", "published", "in Snowflake"],
        by_table.clone().map(totals).collect(),
    )?;
    for files in by_table {
        let mut set_aside = SetAside::default();
        files.iter().for_each(|file| set_aside.merge(&file.set_aside));
        print_set_aside(&files[0].table, &set_aside)?;
    }
    for audit in audits {
        if audit.was_mended || !audit.is_whole() {
            print(printable(&audit.to_string()))?;
        }
    }
    Ok(())
}

/// `files` are one table's, and at least one.
fn totals(files: &[Audit]) -> Vec<String> {
    let landed: u64 = files.iter().map(|file| file.landed).sum();
    let published: u64 = files.iter().map(|file| file.published).sum();
    let loaded: Option<u64> = files.iter().map(|file| file.loaded).sum();
    vec![
        files[0].table.to_string(),
        files.len().to_string(),
        landed.to_string(),
        published.to_string(),
        loaded.map_or("-".to_owned(), |rows| rows.to_string()),
    ]
}
