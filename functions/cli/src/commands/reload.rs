//! `erpipe reload`.

use erpipe_model::text::counted;
use erpipe_pipeline::operate::{self, Reloaded};
use erpipe_pipeline::steps::Publisher;
use jiff::Timestamp;

use crate::arguments::ReloadArgs;
use crate::error::{Error, ExitStatus, Result};
use crate::locations;
use crate::output::print;

pub fn reload(arguments: &ReloadArgs) -> Result<ExitStatus> {
    let lake = arguments.locations.open_lake()?;
    let tables = arguments.scope.tables(&lake)?;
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
    let Reloaded { files, rows, corrected } =
        operate::reload(Publisher::new(&lake, &snowflake), table, since)?;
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
