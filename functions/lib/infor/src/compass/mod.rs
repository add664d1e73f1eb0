//! Compass, Infor's SQL over the Data Lake: single queries and the incremental pull.

mod grid;
mod job;
mod pull;
mod row;
mod state;

use std::sync::Arc;

pub use self::grid::Grid;
use self::job::QueryJob;
pub use self::job::QueryRows;
pub use self::pull::{CompassPull, check};
pub use self::row::QueryRow;
use crate::Result;
use crate::gateway::Gateway;

pub fn query(gateway: Arc<Gateway>, sql: &str) -> Result<QueryRows> {
    QueryJob::submit(gateway, sql)?.wait()
}
