//! `erpipe reload`.

use erpipe_model::TableId;
use erpipe_model::keys::FileTag;
use erpipe_model::text::counted;
use erpipe_pipeline::Pipeline;
use erpipe_pipeline::operate::{self, Reloaded};
use erpipe_pipeline::steps::Publisher;
use jiff::Timestamp;

use crate::arguments::ReloadArgs;
use crate::error::{Error, ExitStatus, Result};
use crate::locations;
use crate::output::{print, say};
use crate::progress::Progress;
use crate::summary::summarise;

pub fn reload(arguments: &ReloadArgs) -> Result<ExitStatus> {
    let lake = arguments.run.locations.open_lake()?;
    let tables = arguments.run.scope.tables(&lake)?;
    let [table] = tables.as_slice() else {
        let names: Vec<_> = tables.iter().map(ToString::to_string).collect();
        return Err(Error::usage(format!(
            "several tables have that name; give --table one of {}",
            names.join(", ")
        )));
    };
    let snowflake = locations::snowflake(&lake);
    // `_landed_at` has whole seconds.
    let since = arguments.since.as_second();
    let unchanged = operate::unchanged_since(&lake, table, since)?;
    if !unchanged.is_empty() {
        say(format!(
            "{} came again unchanged, and must be read from landing",
            counted(unchanged.len(), "file")
        ));
    }
    if arguments.run.landing().is_some() || !unchanged.is_empty() {
        let pipeline = arguments.run.pipeline(arguments.run.locations.open_lake()?)?;
        operate::check_full_load(&pipeline, table, since)?;
        let status = load_unchanged(&pipeline, table, &unchanged)?;
        if status != ExitStatus::Success {
            return Ok(status);
        }
    }
    let Reloaded { files, rows, corrected } =
        operate::reload(Publisher::new(&lake, &snowflake), table, since, arguments.correct)?;
    let spelled = |seconds| Timestamp::from_second(seconds).unwrap_or_default();
    print(format!(
        "The current rows of {table} now come from what has landed since {}: so far {} with {}.",
        spelled(since),
        counted(files, "file"),
        counted(rows, "row")
    ))?;
    for time in corrected {
        print(format!("This corrects the reload since {}.", spelled(time)))?;
    }
    Ok(ExitStatus::Success)
}

fn load_unchanged(pipeline: &Pipeline, table: &TableId, files: &[FileTag]) -> Result<ExitStatus> {
    if files.is_empty() {
        return Ok(ExitStatus::Success);
    }
    summarise(&operate::load_unchanged(pipeline, table, files, &Progress::new())?, "They have loaded.")
}
