//! `erpipe status`.

use erpipe_model::text::printable;
use erpipe_pipeline::now;
use erpipe_pipeline::operate::{self, FileStatus, Status, SweepStatus, TableStatus, Trouble};

use crate::arguments::StatusArgs;
use crate::error::{ExitStatus, Result};
use crate::locations::open_landing;
use crate::output::{print, print_json, print_table, say};

/// More than this many files in one state are only counted.
const LISTED: usize = 20;
const HEADER: [&str; 7] = ["table", "files", "rows", "last landed", "waiting", "stuck", "failed"];

pub fn status(arguments: &StatusArgs) -> Result<ExitStatus> {
    let lake = arguments.locations.open_lake()?;
    let landing = arguments.landing.as_ref().map(|location| open_landing(location, &lake)).transpose()?;
    let status = operate::status(&lake, landing.as_deref(), &arguments.scope.to_scope())?;
    if status.tables.is_empty() && status.files.is_empty() && status.mistakes.is_empty() {
        // Nothing to show may mean a misspelt name.
        arguments.scope.tables(&lake)?;
    }
    if arguments.json {
        print_json(&status)?;
    } else {
        print_tables(&status)?;
        print_sweeps(&status.sweeps)?;
        print_files(&status.files)?;
    }
    status.damage.iter().chain(&status.interrupted).for_each(say);
    if !status.mistakes.is_empty() {
        status.mistakes.iter().for_each(say);
        return Ok(ExitStatus::Misuse);
    }
    let has_troubled_file = status.files.iter().any(|file| file.state != Trouble::Waiting);
    let has_silent_table = status.tables.iter().any(|table| table.is_silent);
    let has_troubled_table = has_silent_table || !status.damage.is_empty() || !status.interrupted.is_empty();
    Ok(ExitStatus::failure_if(has_troubled_file || has_troubled_table))
}

fn print_tables(status: &Status) -> Result<()> {
    if status.tables.is_empty() {
        return print("No tables yet.");
    }
    print_table(&HEADER, status.tables.iter().map(|table| row(table, &status.files)).collect())?;
    for table in &status.tables {
        for note in notes(table) {
            print(format!("\n{} {}", table.id, printable(&note)))?;
        }
    }
    Ok(())
}

/// Of several tenants, the one that is furthest behind stands for all.
fn print_sweeps(sweeps: &[SweepStatus]) -> Result<()> {
    let oldest = |time: fn(&SweepStatus) -> Option<i64>| sweeps.iter().map(time).min();
    match (oldest(|sweep| sweep.swept_at), oldest(|sweep| sweep.pass_began_at)) {
        (None, _) => Ok(()),
        (Some(Some(swept_at)), Some(Some(began_at))) => print(format!(
            "\nLast sweep: {}. Its last whole pass over landing began {}.",
            freshness(swept_at),
            freshness(began_at)
        )),
        _ => print("\nThe sweep is amid its first pass over landing."),
    }
}

fn row(table: &TableStatus, files: &[FileStatus]) -> Vec<String> {
    let count = |state| {
        files.iter().filter(|file| file.state == state && file.table.as_ref() == Some(&table.id)).count()
    };
    vec![
        table.id.to_string(),
        table.files.to_string(),
        table.rows.to_string(),
        table.last_landed_at.map_or("never".to_owned(), freshness),
        count(Trouble::Waiting).to_string(),
        count(Trouble::Stuck).to_string(),
        count(Trouble::Failed).to_string(),
    ]
}

fn notes(table: &TableStatus) -> Vec<String> {
    let mut notes = table.advice.clone();
    if let Some(generation) = table.rebuilding {
        notes.push(format!(
            "is being rebuilt as g{generation}; erpipe rebuild goes on with that, and --abort gives it up"
        ));
    }
    if table.is_silent {
        notes.push("has been silent for longer than its max_silence".to_owned());
    }
    notes
}

fn freshness(landed_at: i64) -> String {
    let age = match (now() - landed_at).max(0) {
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    };
    let time = jiff::Timestamp::from_second(landed_at).unwrap_or_default();
    format!("{} ({age} ago)", time.strftime("%Y-%m-%d %H:%M UTC"))
}

/// The files come sorted by their state.
pub fn print_files(files: &[FileStatus]) -> Result<()> {
    for alike in files.chunk_by(|one, next| one.state == next.state) {
        print(format!("\n{:?}:", alike[0].state))?;
        for FileStatus { state, key, reason, .. } in alike.iter().take(LISTED) {
            match state {
                // A failure's message starts with the key.
                Trouble::Failed => print(reason)?,
                Trouble::Waiting | Trouble::Stuck => print(printable(&format!("{key}: {reason}")))?,
            }
        }
        if alike.len() > LISTED {
            print(format!("and {} more, which --json lists", alike.len() - LISTED))?;
        }
    }
    Ok(())
}
