//! Authorised calls to one tenant's Data Fabric APIs, for the length of one run.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use secrecy::ExposeSecret;
use serde::de::DeserializeOwned;

use crate::authorization::Authorization;
use crate::http::{Attempted, Http, Response};
use crate::token::AccessToken;
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub enum Call<'a> {
    Json,
    Payload,
    Sql(&'a str),
}

pub struct Gateway {
    pub http: Http,
    pub authorization: Authorization,
    max_calls: Option<u64>,
    calls: AtomicU64,
}

impl Gateway {
    pub fn new(http: Http, authorization: Authorization, max_calls: Option<u64>) -> Self {
        Self { http, authorization, max_calls, calls: AtomicU64::new(0) }
    }

    pub fn token(&self) -> Result<Arc<AccessToken>> {
        self.authorization.token(&self.http)
    }

    /// One attempt, and after a 401 one more if there is another token to try.
    pub fn send(&self, call: Call, path: &str) -> Attempted<Response> {
        let token = self.token()?;
        let response = self.send_with(&token, call, path)?;
        if response.status() == 401 && self.authorization.drop_rejected(&token) {
            return self.send_with(&*self.token()?, call, path);
        }
        Ok(response)
    }

    fn count_call(&self) -> Result<()> {
        let made = self.calls.fetch_add(1, Ordering::Relaxed);
        match self.max_calls {
            Some(most) if made >= most => Err(Error::CutShort {
                message: format!("the pull has made the {most} calls that ionapi.max_calls allows"),
            }),
            _ => Ok(()),
        }
    }

    fn send_with(&self, token: &AccessToken, call: Call, path: &str) -> Attempted<Response> {
        self.count_call()?;
        let http = &self.http;
        let url = format!("{}{path}", token.credentials.api_url);
        let bearer = format!("Bearer {}", token.bearer.expose_secret());
        let get = || http.timed(http.agent.get(&url)).header("authorization", &bearer);
        let response = match call {
            Call::Json => get().header("accept", "application/json").call(),
            Call::Payload => get().header("accept-encoding", "deflate").call(),
            Call::Sql(sql) => {
                let request = http.timed(http.agent.post(&url)).header("authorization", &bearer);
                request.header("accept", "application/json").content_type("text/plain").send(sql)
            }
        };
        response.map_err(|cause| http.broken(cause))
    }

    /// Repeats the call until `read` accepts a successful reply.
    pub fn fetch<T>(
        &self,
        what: &str,
        call: Call,
        path: &str,
        mut read: impl FnMut(Response) -> Attempted<T>,
    ) -> Result<T> {
        self.http.retry(what, || match self.send(call, path)? {
            response if response.status().is_success() => read(response),
            response => Err(self.http.rejection(response).into_failure(what)),
        })
    }

    pub fn json<T: DeserializeOwned>(&self, what: &str, call: Call, path: &str) -> Result<T> {
        self.fetch(what, call, path, |response| self.parse(&self.http.read(response)?))
    }

    pub fn parse<T: DeserializeOwned>(&self, body: &[u8]) -> Attempted<T> {
        serde_json::from_slice(body)
            .map_err(|cause| self.http.broken(format_args!("unexpected reply: {cause}")))
    }
}
