//! What a table's journal says of its pulls through Compass.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CompassState {
    /// Every row modified up to and including this time has landed.
    pub landed: Option<Timestamp>,
    /// The end of the next file, which may have landed.
    pub claimed: Option<Timestamp>,
    pub query: Option<SubmittedQuery>,
    /// How much time a query may cover, from a failed query until one has reached the present.
    pub span_seconds: Option<u64>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct SubmittedQuery {
    pub id: String,
    pub submitted: Timestamp,
    /// Where the rows after `landed` start in its result.
    pub offset: u64,
    /// The end of its range, if that lies before the present.
    pub until: Option<Timestamp>,
}
