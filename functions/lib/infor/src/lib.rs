//! Pulls from Infor Data Fabric: Data Lake objects, catalog entries and Compass results.
//!
//! Keep one [`Infor`] for the life of the process, so that tokens stay cached.

mod account;
mod authorization;
mod catalog;
mod client;
mod compass;
mod configured;
mod credentials;
mod error;
mod gateway;
mod http;
mod journal;
mod objects;
mod owner;
mod pending;
mod redact;
mod report;
mod request;
mod spelling;
mod table;
mod token;
mod turns;

pub use client::Infor;
pub use compass::{Grid, QueryRow, QueryRows};
pub use configured::sources;
pub use credentials::IonapiFile;
pub use error::{Error, Result};
pub use owner::Restart;
pub use report::{SourceReport, TableReport};
pub use request::{Action, PulledSource, PulledTable, Stores, Tuning, Via};
