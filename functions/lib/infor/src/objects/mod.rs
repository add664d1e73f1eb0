//! The Data Lake's objects: listing, downloading and landing them, and making sure that none is missed.

mod comparison;
mod download;
mod index;
mod land;
mod pull;
mod watermark;

use erpipe_model::text::counted;

use self::index::ObjectIndex;
pub use self::pull::ObjectPull;
use crate::gateway::Gateway;
use crate::{PulledTable, Result, TableReport};

const NO_OBJECT: &str = "the Data Lake holds no object of this name; check its spelling and case";

pub fn check(gateway: &Gateway, table: &PulledTable, report: &mut TableReport) -> Result<()> {
    report.notes.push(match ObjectIndex::new(gateway, &table.name, None)?.count_from(None)? {
        0 => NO_OBJECT.into(),
        count => format!("the Data Lake holds {}", counted(count, "object")),
    });
    Ok(())
}
