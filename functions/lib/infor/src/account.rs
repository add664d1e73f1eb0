//! One secret, and the token that is kept for it from one run to the next.

use std::sync::Arc;

use erpipe_model::text::printable;
use erpipe_store::Secrets;
use parking_lot::Mutex;

use crate::credentials::Credentials;
use crate::redact::Redactor;
use crate::token::AccessToken;
use crate::{Error, Result};

pub struct Account {
    secrets: Arc<dyn Secrets>,
    /// Fit for a message.
    pub shown_name: String,
    secret_name: String,
    pub token: Mutex<Option<Arc<AccessToken>>>,
    pub redactor: Arc<Redactor>,
}

impl Account {
    pub fn new(secrets: Arc<dyn Secrets>, secret_name: &str) -> Self {
        Self {
            secrets,
            shown_name: printable(secret_name).into_owned(),
            secret_name: secret_name.to_owned(),
            token: Mutex::default(),
            redactor: Arc::default(),
        }
    }

    pub fn read_secret(&self) -> Result<Arc<Credentials>> {
        let problem = match self.secrets.read(&self.secret_name) {
            Ok(secret) => match Credentials::parse(&secret) {
                Ok(credentials) => return Ok(Arc::new(credentials)),
                Err(problem) => problem,
            },
            Err(erpipe_store::Error::NotFound(_)) => "does not exist".into(),
            Err(error) => return Err(error.into()),
        };
        Err(Error::setup(format!(
            "the secret {} {problem}\n  \
             store the .ionapi file in it unchanged, as downloaded with a service account",
            self.shown_name
        )))
    }
}
