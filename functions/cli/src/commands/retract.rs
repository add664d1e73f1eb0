//! `erpipe retract`.

use erpipe_model::text::counted;
use erpipe_pipeline::operate::{self, Retracted};
use erpipe_pipeline::steps::Publisher;

use crate::arguments::RetractArgs;
use crate::error::{ExitStatus, Result};
use crate::locations;
use crate::output::print;

pub fn retract(arguments: &RetractArgs) -> Result<ExitStatus> {
    let lake = arguments.locations.open_lake()?;
    let snowflake = locations::snowflake(&lake);
    let publisher = Publisher::new(&lake, &snowflake);
    let Retracted { table, files, rows } =
        operate::retract(publisher, &arguments.key, arguments.version.as_deref(), &arguments.reason)?;
    print(format!("Took {} with {} out of {table}.", counted(files, "file"), counted(rows, "row")))?;
    Ok(ExitStatus::Success)
}
