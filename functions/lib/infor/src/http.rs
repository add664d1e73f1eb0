//! Sends requests, and repeats them a bounded number of times within the deadline.

use std::fmt::Display;
use std::io::Read;
use std::sync::Arc;
use std::time::{Duration, Instant};

use erpipe_store::http::{agent_config, retry_after};
use erpipe_store::retry::{AttemptError, GaveUp, Retry, Transient};
use serde_json::Value;
use ureq::{Agent, Body, RequestBuilder};

use crate::redact::Redactor;
use crate::{Error, Result, Tuning};

pub type Response = ureq::http::Response<Body>;
/// What one attempt at a request gives.
pub type Attempted<T> = std::result::Result<T, AttemptError<Error>>;

const ATTEMPTS: u32 = 6;
/// Compass pages, the largest replies, hold up to 10 MB.
const MAX_REPLY_BYTES: u64 = 32 << 20;

/// A proxy from the environment may not take credentials elsewhere.
pub fn agent() -> Agent {
    agent_config()
        .proxy(None)
        .timeout_connect(Some(Duration::from_secs(15)))
        // The gateway itself gives up after 60 s.
        .timeout_per_read(Some(Duration::from_secs(75)))
        .timeout_per_write(Some(Duration::from_secs(75)))
        .max_idle_connections(128)
        .max_idle_connections_per_host(64)
        .build()
        .new_agent()
}

fn out_of_time(what: &str) -> Error {
    Error::CutShort { message: format!("no time was left for {what}") }
}

/// The connections of one run, and its deadline.
pub struct Http {
    pub agent: Agent,
    pub tuning: Tuning,
    pub deadline: Option<Instant>,
    pub redactor: Arc<Redactor>,
}

impl Http {
    pub fn time_left(&self) -> Option<Duration> {
        self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()))
    }

    /// Fails unless more than `needed` is left.
    pub fn ensure_time(&self, needed: Duration, what: &str) -> Result<()> {
        if self.time_left().is_some_and(|left| left <= needed) {
            return Err(out_of_time(what));
        }
        Ok(())
    }

    pub fn pause(&self, wait: Duration, what: &str) -> Result<()> {
        self.ensure_time(wait, what)?;
        std::thread::sleep(wait);
        Ok(())
    }

    /// Ends a request at the deadline.
    pub fn timed<B>(&self, request: RequestBuilder<B>) -> RequestBuilder<B> {
        request.config().timeout_global(self.time_left()).build()
    }

    pub fn retry<T>(&self, what: &str, attempt: impl FnMut() -> Attempted<T>) -> Result<T> {
        self.retry_at_most(ATTEMPTS, what, attempt)
    }

    pub fn retry_at_most<T>(
        &self,
        attempts: u32,
        what: &str,
        attempt: impl FnMut() -> Attempted<T>,
    ) -> Result<T> {
        self.ensure_time(Duration::ZERO, what)?;
        let retry = Retry { attempts, first_pause: self.tuning.backoff, deadline: self.deadline };
        retry.run(attempt, |GaveUp { last: Transient { cause, status, .. }, attempts, is_out_of_time }| {
            if is_out_of_time {
                return out_of_time(&format!("{what} (last attempt: {cause})"));
            }
            let message = format!("{what} failed at attempt {attempts}: {cause}\n  try again later");
            Error::Unavailable { status, message }
        })
    }

    /// A broken connection or a damaged reply, which another attempt may get past.
    pub fn broken(&self, cause: impl Display) -> AttemptError<Error> {
        AttemptError::transient(self.redactor.quote(&cause.to_string()))
    }

    pub fn read(&self, response: Response) -> Attempted<Vec<u8>> {
        let mut body = Vec::new();
        let mut reader = response.into_body().into_reader().take(MAX_REPLY_BYTES + 1);
        reader.read_to_end(&mut body).map_err(|cause| self.broken(cause))?;
        if body.len() as u64 > MAX_REPLY_BYTES {
            return Err(self.broken(format_args!("the reply is larger than {MAX_REPLY_BYTES} bytes")));
        }
        Ok(body)
    }

    pub fn rejection(&self, response: Response) -> Rejection {
        let status = response.status().as_u16();
        let retry_after = retry_after(&response);
        // The status is the answer, and a body that breaks off takes nothing from it.
        let body = self.read(response).unwrap_or_default();
        Rejection {
            status,
            retry_after,
            json: serde_json::from_slice(&body).unwrap_or_default(),
            reason: self.reason(&body),
        }
    }

    /// What a reply says, fit for a message.
    pub fn reason(&self, body: &[u8]) -> String {
        // Written anew, JSON has only the escapes that the redactor knows.
        let json = serde_json::from_slice::<Value>(body).map(|json| json.to_string());
        self.redactor.quote(&json.unwrap_or_else(|_| String::from_utf8_lossy(body).into_owned()))
    }
}

/// A reply whose status is not a success.
pub struct Rejection {
    pub status: u16,
    /// The body as it came, which may echo a secret: to match on, never to show.
    pub json: Value,
    pub reason: String,
    retry_after: Option<Duration>,
}

impl Rejection {
    pub fn into_failure(self, what: &str) -> AttemptError<Error> {
        let Self { status, reason, retry_after, .. } = self;
        let cause = format!("Infor answered {status} {reason}").trim_end().to_owned();
        let remedy = match status {
            408 | 429 | 500.. => {
                return AttemptError::Transient(Transient { cause, status: Some(status), retry_after });
            }
            300..=399 => "redirects are not followed; check \"iu\" and \"pu\" in the .ionapi file",
            401 | 403 => "check the service account's Data Fabric roles and the authorized app's scopes",
            _ => "check the name or the query, and that the .ionapi file is this tenant's",
        };
        Error::Refused { status, message: format!("{what} was refused: {cause}\n  {remedy}") }.into()
    }
}
