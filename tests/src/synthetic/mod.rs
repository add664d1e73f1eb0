//! Buckets in memory that count requests as S3 bills them, and can pretend to hold a year of files.

mod bucket;
pub mod costs;
mod deployment;
mod year;

pub use bucket::Bucket;
pub use deployment::Deployment;
pub use year::Year;
