//! One key in a bucket, and what S3's answers about it mean.

use std::sync::Arc;
use std::time::Duration;

use aws_sdk_s3::Client;
use aws_sdk_s3::error::{ProvideErrorMetadata, SdkError};
use erpipe_store::retry::{AttemptError, Retry};
use erpipe_store::{Error, Result};

use crate::sdk::{block_on, describe};

/// For two conditional writes that are racing, of which neither has won yet.
const ON_CONFLICT: Retry = Retry { attempts: 6, first_pause: Duration::from_millis(64), deadline: None };

#[derive(Clone)]
pub(super) struct Object {
    pub client: Client,
    pub bucket: Arc<str>,
    /// From the bucket's root.
    pub key: Arc<str>,
}

impl Object {
    pub fn url(&self) -> String {
        format!("s3://{}/{}", self.bucket, self.key)
    }

    pub fn failed<E: ProvideErrorMetadata + std::error::Error + 'static>(&self, error: SdkError<E>) -> Error {
        let place = self.url();
        match error.code() {
            Some("NoSuchKey" | "NoSuchVersion") => Error::NotFound(place),
            Some("AccessDenied") => Error::Denied { place, cause: cause_of(&error) },
            _ => Error::Unavailable { place, cause: cause_of(&error) },
        }
    }

    /// Sends a write with `If-None-Match: *`. Returns false if the key exists.
    pub fn unless_present<T, E, F>(&self, send: impl Fn() -> F) -> Result<bool>
    where
        F: Future<Output = std::result::Result<T, SdkError<E>>>,
        E: ProvideErrorMetadata + std::error::Error + 'static,
    {
        let attempt = || {
            let Err(error) = block_on(send()) else { return Ok(true) };
            // A copy can fail inside a reply with status 200.
            match (error.raw_response().map(|response| response.status().as_u16()), error.code()) {
                (Some(412), _) | (_, Some("PreconditionFailed")) => Ok(false),
                (Some(409), _) | (_, Some("ConditionalRequestConflict")) => {
                    Err(AttemptError::transient(cause_of(&error)))
                }
                _ => Err(self.failed(error).into()),
            }
        };
        ON_CONFLICT.run(attempt, |gave_up| Error::unavailable(self.url(), gave_up.last.cause))
    }
}

fn cause_of<E: ProvideErrorMetadata + std::error::Error + 'static>(error: &SdkError<E>) -> String {
    match error.code() {
        Some(code) => format!("{code}: {}", error.message().unwrap_or_default()),
        None => describe(error),
    }
}
