//! Why a function did not start, or did not finish a message.

use erpipe_model::text::printable;

/// What a function's handler returns.
pub type Result<T> = std::result::Result<T, Error>;

/// A message that ends in any of these goes back to its queue, and in the end among the dead letters.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[expect(missing_docs, reason = "each message shows what its fields are")]
pub enum Error {
    /// The function cannot start without this environment variable.
    #[error("{0} is not set; it names a folder, or a bucket as s3://bucket")]
    UnsetVariable(&'static str),
    /// A bucket's name without `s3://` would be taken for an empty folder.
    #[error("ERPIPE_LANDING names no folder; a bucket is written s3://bucket")]
    NoLandingFolder,
    /// The function cannot start with it.
    #[error("ERPIPE_SWEEP_SINCE is {0:?}; write a time such as 2026-09-21T14:40:00Z")]
    NoTime(String),
    /// Something other than S3 or SNS wrote to the queue.
    #[error("the message is not JSON: {0}")]
    NotJson(String),
    /// The function is wired to a source of events that it does not know.
    #[error("the event is none of S3's, nor an action such as {{\"action\": \"jobs\"}}")]
    UnknownEvent,
    /// A schedule or a person asked for something that this function does not do.
    #[error("{function} has no action {name:?}")]
    UnknownAction { function: &'static str, name: String },
    /// The same, for the function that pulls.
    #[error("the actions of ionapi are check, pull and catalog")]
    UnknownPullAction,
    /// The function is wired to the wrong bucket or prefix.
    #[error("s3://{bucket}/{key} is neither a job of {function} nor a file for it in ERPIPE_LANDING")]
    ForeignObject { bucket: String, key: String, function: &'static str },
    /// The next delivery starts with a whole invocation's time.
    #[error("the invocation has no time left for this message")]
    OutOfTime,
    /// A bug, whose place is in the log.
    #[error("the function panicked")]
    Panicked,
    /// A landed file is held up.
    #[error("{} waits: {cause}", printable(key))]
    FileWaits { key: String, cause: erpipe_pipeline::Error },
    /// A job or the sweep is held up.
    #[error(transparent)]
    Pipeline(#[from] erpipe_pipeline::Error),
    /// What each tenant or source that could not be pulled reported. The others were pulled.
    #[error("{}", .0.join("\n"))]
    PullsFailed(Vec<String>),
}

impl From<erpipe_store::Error> for Error {
    fn from(error: erpipe_store::Error) -> Self {
        Self::Pipeline(error.into())
    }
}
