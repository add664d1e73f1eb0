//! Keeps one run supplied with tokens: all for one Infor tenant, and from two sign-ins at most.
//!
//! Infor counts sign-ins against a daily quota that the tenant's other integrations need too.

use std::sync::Arc;

use erpipe_model::text::printable;
use parking_lot::Mutex;

use crate::account::Account;
use crate::credentials::Credentials;
use crate::http::Http;
use crate::token::{AccessToken, SIGNING_IN};
use crate::{Error, Result};

/// Those that fail count too.
const SIGN_INS: u32 = 2;

pub struct Authorization {
    pub account: Arc<Account>,
    /// The `ti` that the secret had when the run began.
    pub infor_tenant: String,
    /// Threads wait here for one another's sign-in.
    state: Mutex<State>,
}

struct State {
    credentials: Arc<Credentials>,
    token: Option<Arc<AccessToken>>,
    sign_ins_left: u32,
    has_replaced_token: bool,
    /// Kept, so that a wrong password is not tried once for each table.
    failure: Option<Error>,
}

impl Authorization {
    /// Reads the secret, and calls nobody else.
    pub fn new(account: Arc<Account>) -> Result<Self> {
        let credentials = account.read_secret()?;
        let kept = account.token.lock().clone();
        let state = State {
            token: kept.filter(|token| token.credentials.api_url == credentials.api_url),
            credentials,
            sign_ins_left: SIGN_INS,
            has_replaced_token: false,
            failure: None,
        };
        Ok(Self { account, infor_tenant: state.credentials.tenant.clone(), state: Mutex::new(state) })
    }

    pub fn token(&self, http: &Http) -> Result<Arc<AccessToken>> {
        let mut state = self.state.lock();
        if let Some(error) = &state.failure {
            return Err(error.clone());
        }
        if let Some(token) = state.token.as_ref().filter(|token| token.is_fresh()) {
            return Ok(token.clone());
        }
        let renewed = self.renew(http, &mut state).map(Arc::new);
        state.token = renewed.clone().ok();
        state.failure = renewed.clone().err();
        self.account.token.lock().clone_from(&state.token);
        renewed
    }

    /// Takes note of a 401, and returns whether another token is worth trying. Once a new token has
    /// been rejected too, the fault lies in the account's rights.
    pub fn drop_rejected(&self, rejected: &Arc<AccessToken>) -> bool {
        let mut state = self.state.lock();
        if !state.token.as_ref().is_some_and(|token| Arc::ptr_eq(token, rejected)) {
            return true;
        }
        if state.has_replaced_token || state.sign_ins_left == 0 {
            return false;
        }
        state.has_replaced_token = true;
        state.token = None;
        // The secret may have been rotated since it was read.
        match self.read_secret_again() {
            Ok(credentials) => state.credentials = credentials,
            Err(error) => state.failure = Some(error),
        }
        true
    }

    fn renew(&self, http: &Http, state: &mut State) -> Result<AccessToken> {
        // A refresh would keep a replaced secret in use.
        if let Some(expired) = &state.token
            && expired.credentials == state.credentials
            && let Some(token) = expired.refreshed(http)
        {
            return Ok(token);
        }
        if state.sign_ins_left == 0 {
            let message = format!("the token has expired, and a run signs in at most {SIGN_INS} times");
            return Err(Error::CutShort { message });
        }
        http.retry_at_most(state.sign_ins_left, SIGNING_IN, || {
            state.sign_ins_left -= 1;
            AccessToken::sign_in(http, &state.credentials, &self.account.shown_name)
        })
    }

    fn read_secret_again(&self) -> Result<Arc<Credentials>> {
        let credentials = self.account.read_secret()?;
        if credentials.tenant != self.infor_tenant {
            return Err(Error::setup(format!(
                "the secret {} has changed from Infor tenant {} to {} meanwhile\n  try again",
                self.account.shown_name,
                printable(&self.infor_tenant),
                printable(&credentials.tenant)
            )));
        }
        Ok(credentials)
    }
}
