//! The authorization server, and the tokens that the gateway accepts.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::scenario::Faults;
use super::wire::{Reply, Request, form};

const CLIENT_ID: &str = "ACME_TST~Jx4mQ9vTz2LwB7cKp0Yd";
const ACCESS_KEY: &str = "ACME_TST#Hn6RfU1sGe8AoW3iVb5X";

#[derive(Default)]
pub struct Authority {
    pub tenant: String,
    client_secret: String,
    password: String,
    /// Each with its expiry and the calls that it has left.
    tokens: HashMap<String, (Instant, u64)>,
    refresh_tokens: HashSet<String>,
    /// Every secret and token so far, for tests to search output for.
    pub secrets: Vec<String>,
}

impl Authority {
    pub fn new() -> Self {
        let mut authority =
            Self { tenant: "ACME_TST".into(), secrets: vec![ACCESS_KEY.into()], ..Self::default() };
        authority.rotate();
        authority
    }

    fn new_secret(&mut self, middle: &str) -> String {
        let half = || (0..16).map(|_| fastrand::alphanumeric()).collect::<String>();
        let secret = format!("{}{middle}{}", half(), half());
        self.secrets.push(secret.clone());
        secret
    }

    pub fn rotate(&mut self) {
        self.client_secret = self.new_secret("+/=");
        self.password = self.new_secret("&%\"");
    }

    pub fn revoke(&mut self) {
        self.tokens.clear();
        self.refresh_tokens.clear();
    }

    pub fn ionapi(&self, url: &str) -> Value {
        json!({
            "ti": self.tenant, "cn": "erpipe", "ci": CLIENT_ID, "cs": self.client_secret, "iu": url,
            "pu": format!("{url}/{}/as/", self.tenant), "oa": "authorization.oauth2", "ot": "token.oauth2",
            "or": "revoke_token.oauth2", "saak": ACCESS_KEY, "sask": self.password, "sc": ["Infor-DataFabric", "openid"],
        })
    }

    pub fn issue(&mut self, request: &Request, faults: &Faults) -> Reply {
        let form = form(&request.body);
        let has = |name, value: &str| form.get(name).is_some_and(|given| given == value);
        let refuse = |status, error, why| {
            Reply::json(
                status,
                json!({"error": error, "error_description": format!("{why}: {}", request.body)}),
            )
        };
        let is_user =
            has("grant_type", "password") && has("username", ACCESS_KEY) && has("password", &self.password);
        let is_refresh = is_refresh(request);
        if !has("client_id", CLIENT_ID) || !has("client_secret", &self.client_secret) {
            return refuse(401, "invalid_client", "unknown client");
        } else if is_refresh {
            if !form.get("refresh_token").is_some_and(|token| self.refresh_tokens.remove(token)) {
                return refuse(400, "invalid_grant", "unknown refresh token");
            }
        } else if !is_user && !has("grant_type", "client_credentials") {
            return refuse(500, "invalid_grant", "unknown user");
        } else if faults.refuse_scopes || !has("scope", "Infor-DataFabric openid") {
            return refuse(400, "invalid_grant", "invalid_scope");
        }
        let seconds = if faults.token_seconds == 0 { 7200 } else { faults.token_seconds };
        let calls = if faults.token_calls == 0 { u64::MAX } else { faults.token_calls };
        let token = self.new_secret(".");
        self.tokens.insert(token.clone(), (Instant::now() + Duration::from_secs(seconds), calls));
        let mut reply = json!({"access_token": token, "token_type": "Bearer", "expires_in": seconds});
        if !faults.no_refresh_tokens {
            let refresh_token = self.new_secret("-");
            self.refresh_tokens.insert(refresh_token.clone());
            reply["refresh_token"] = refresh_token.into();
        }
        Reply::json(200, reply)
    }

    pub fn admits(&mut self, request: &Request) -> bool {
        let token = request.header("authorization").strip_prefix("Bearer ").unwrap_or_default();
        let live =
            self.tokens.get_mut(token).filter(|(expiry, calls)| Instant::now() < *expiry && *calls > 0);
        live.map(|(_, calls)| *calls -= 1).is_some()
    }
}

pub fn is_refresh(request: &Request) -> bool {
    form(&request.body).get("grant_type").is_some_and(|grant| grant == "refresh_token")
}
