//! Errors, grouped by what the caller does next. None holds a secret or a token.

use serde::Serialize;

/// What calls to Infor return.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a source, a table or a query failed. It is part of the function's reply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[expect(missing_docs, reason = "`message` is for people, and `status` is HTTP's")]
pub enum Error {
    /// Correct the secret, the settings or the pull's state, or upgrade.
    #[error("{message}")]
    Setup { message: String },
    /// Infor refuses the request, and will again until something changes there.
    #[error("{message}")]
    Refused { status: u16, message: String },
    /// What Infor holds or answers cannot be used: look at the object or the query.
    #[error("{message}")]
    Data { message: String },
    /// Try again later. `status` is Infor's last answer, if it gave one.
    #[error("{message}")]
    Unavailable { status: Option<u16>, message: String },
    /// A bucket, a folder or the secret store failed: try again later.
    #[error("{message}")]
    Storage { message: String },
    /// Time or calls ran out, and the next pull goes on.
    #[error("{message}")]
    CutShort { message: String },
}

impl Error {
    pub(crate) fn setup(message: impl Into<String>) -> Self {
        Self::Setup { message: message.into() }
    }

    pub(crate) fn data(message: impl Into<String>) -> Self {
        Self::Data { message: message.into() }
    }

    pub(crate) fn incomplete(found: String) -> Self {
        Self::Unavailable { status: None, message: format!("{found}\n  try again later") }
    }

    pub(crate) fn temporary_file(cause: impl std::fmt::Display) -> Self {
        let message = format!("cannot use a temporary file: {cause}\n  make room in TMPDIR");
        Self::Storage { message }
    }
}

impl From<erpipe_store::Error> for Error {
    fn from(error: erpipe_store::Error) -> Self {
        use erpipe_store::Error as Store;
        let message = error.to_string();
        match error {
            Store::NotFound(_) | Store::Denied { .. } | Store::Unavailable { .. } => {
                Self::Storage { message }
            }
            Store::Damaged { .. } | Store::UnknownName(_) | Store::NewerFormat { .. } => {
                Self::Setup { message }
            }
        }
    }
}
