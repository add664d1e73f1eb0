//! Asks Infor's authorization server for an access token.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use erpipe_model::text::printable;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use crate::Error;
use crate::credentials::Credentials;
use crate::http::{Attempted, Http, Rejection};

pub const SIGNING_IN: &str = "signing in";

pub struct AccessToken {
    pub bearer: SecretString,
    /// What it was issued for. It may be sent to their `api_url` alone.
    pub credentials: Arc<Credentials>,
    refresh_token: Option<SecretString>,
    /// By the wall clock, which goes on while a function is frozen.
    renew_at: SystemTime,
}

impl AccessToken {
    pub fn sign_in(http: &Http, credentials: &Arc<Credentials>, secret_name: &str) -> Attempted<Self> {
        Self::request(http, credentials, credentials.token_form())?.map_err(|rejection| {
            match refusal(&rejection, credentials, secret_name) {
                Some(refusal) => refusal.into(),
                None => rejection.into_failure(SIGNING_IN),
            }
        })
    }

    /// One attempt, since a sign-in can make up for any failure.
    pub fn refreshed(&self, http: &Http) -> Option<Self> {
        let refresh_token = self.refresh_token.as_ref()?;
        let form = self.credentials.refresh_form(refresh_token.expose_secret());
        let mut token = Self::request(http, &self.credentials, form).ok()?.ok()?;
        token.refresh_token.get_or_insert_with(|| refresh_token.clone());
        Some(token)
    }

    pub fn is_fresh(&self) -> bool {
        SystemTime::now() < self.renew_at
    }

    fn request(
        http: &Http,
        credentials: &Arc<Credentials>,
        form: Vec<(&str, &str)>,
    ) -> Attempted<Result<Self, Rejection>> {
        credentials.teach(&http.redactor);
        let request = http.timed(http.agent.post(credentials.token_url.as_str()));
        let response = request.send_form(form).map_err(|cause| http.broken(cause))?;
        if !response.status().is_success() {
            return Ok(Err(http.rejection(response)));
        }
        let reply: Value = serde_json::from_slice(&http.read(response)?).unwrap_or_default();
        let secret = |name: &str| {
            let text = reply[name].as_str()?;
            http.redactor.learn(text);
            Some(SecretString::from(text))
        };
        let seconds = reply["expires_in"].as_u64().or_else(|| reply["expires_in"].as_str()?.parse().ok());
        let lifetime =
            Duration::from_secs(seconds.filter(|&seconds| seconds > 0).unwrap_or(3600).min(86_400));
        Ok(Ok(Self {
            bearer: secret("access_token").ok_or_else(|| http.broken("the reply has no access_token"))?,
            credentials: credentials.clone(),
            refresh_token: secret("refresh_token"),
            renew_at: SystemTime::now() + lifetime.mul_f64(0.9),
        }))
    }
}

/// Goes by the body, because the server reports many such faults as 500.
fn refusal(rejection: &Rejection, credentials: &Credentials, secret_name: &str) -> Option<Error> {
    let Rejection { status, json, reason, .. } = rejection;
    let says = |code| ["error", "error_description"].iter().any(|key| json[key].to_string().contains(code));
    let (refused, remedy) = if says("invalid_scope") {
        let scopes = printable(&credentials.scopes);
        (format!("the scopes \"{scopes}\" (sc)"), "grant them to the authorized app")
    } else if says("unauthorized_client") || says("unsupported_grant_type") {
        ("the grant type (gt)".into(), "authorize the app as a backend service")
    } else if says("invalid_grant") && credentials.has_service_account() {
        ("the service account's key or password (saak, sask)".into(), "check that the account is active")
    } else if says("invalid_client") || says("invalid_grant") || *status == 401 {
        ("the client id or client secret (ci, cs)".into(), "check that the authorized app is enabled")
    } else {
        return None;
    };
    Some(Error::setup(format!(
        "Infor refused {refused} in the secret {secret_name}: {status} {reason}\n  \
         {remedy}, or store a new .ionapi file"
    )))
}
