//! Everything that touches AWS: the S3 store, secrets, queues, events, and the loop that every function shares.

mod context;
mod error;
mod events;
mod function;
mod location;
mod metrics;
mod queues;
mod s3;
mod sdk;
mod secrets;
mod steps;
mod sweep;

pub use context::Context;
pub use error::{Error, Result};
pub use events::Task;
pub use function::{Exit, Fatal, Invocation, serve};
pub use location::Location;
pub use metrics::{Metric, Subject};
pub use queues::redrive;
pub use secrets::SecretsManager;
pub use steps::step;
pub use sweep::{send_sweeps, sweep_now};
