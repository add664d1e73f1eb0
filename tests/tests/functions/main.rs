//! The functions' work over time and under faults, on buckets in memory that count requests.

#![allow(clippy::unwrap_used)]

mod costs;
mod crashes;
mod deadline;
mod sweep;
mod versions;
