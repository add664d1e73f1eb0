//! What a function makes of its environment, once.

use std::sync::Arc;

use erpipe_pipeline::{Lake, NoWarehouse, Pipeline};

use crate::error::{Error, Result};
use crate::location::Location;

/// What a function keeps while it is warm.
pub struct Context {
    /// Only the function that publishes gives it a warehouse.
    pub pipeline: Pipeline,
    pub(crate) landing: Location,
    pub(crate) lake: Location,
    /// The sweep leaves alone what arrived before, in seconds since 1970.
    pub(crate) sweep_since: i64,
}

impl Context {
    /// Opens `ERPIPE_LANDING` and `ERPIPE_LAKE`.
    pub fn from_environment() -> Result<Self> {
        let landing = location_in("ERPIPE_LANDING")?;
        let lake = location_in("ERPIPE_LAKE")?;
        if matches!(&landing, Location::Folder(path) if !path.is_dir()) {
            return Err(Error::NoLandingFolder);
        }
        let pipeline = Pipeline {
            landing: landing.open(),
            lake: Lake::new(lake.open()),
            warehouse: Arc::new(NoWarehouse),
        };
        Ok(Self { pipeline, landing, lake, sweep_since: sweep_since()? })
    }
}

fn sweep_since() -> Result<i64> {
    match std::env::var("ERPIPE_SWEEP_SINCE") {
        Ok(time) if !time.is_empty() => {
            Ok(time.parse::<jiff::Timestamp>().map_err(|_| Error::NoTime(time))?.as_second())
        }
        _ => Ok(0),
    }
}

fn location_in(variable: &'static str) -> Result<Location> {
    match std::env::var(variable) {
        Ok(value) if !value.is_empty() => Ok(Location::from(value.as_str())),
        _ => Err(Error::UnsetVariable(variable)),
    }
}
