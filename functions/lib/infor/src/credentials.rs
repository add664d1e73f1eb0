//! Reads an `.ionapi` file, or the JDBC URL that wraps one. Errors name fields and never quote values.

use std::path::PathBuf;

use erpipe_model::text;
use erpipe_store::{Secrets, http};
use percent_encoding::percent_decode_str;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Map, Value};
use url::Url;

use crate::redact::Redactor;
use crate::spelling::escaped;

type IonapiFields = Map<String, Value>;
/// What is wrong with the secret.
type Parsed<T> = Result<T, String>;

/// A file that stands in for every secret.
#[derive(Clone, Debug)]
pub struct IonapiFile(pub PathBuf);

impl Secrets for IonapiFile {
    fn read(&self, _name: &str) -> erpipe_store::Result<Vec<u8>> {
        let place = self.0.display().to_string();
        std::fs::read(&self.0).map_err(|cause| erpipe_store::Error::unavailable(place, cause))
    }
}

pub struct Credentials {
    /// `ti`, Infor's name for the tenant.
    pub tenant: String,
    pub token_url: Url,
    /// `{iu}/{ti}/DATAFABRIC/`.
    pub api_url: Url,
    pub scopes: String,
    grant_type: &'static str,
    private: Vec<(&'static str, SecretString)>,
}

impl Credentials {
    pub fn parse(secret: &[u8]) -> Parsed<Self> {
        let text = text::decode(secret).ok_or("is not text")?;
        let fields = fields(text.trim())?;
        let field = |name, meaning| match fields.get(name).and_then(Value::as_str) {
            Some(value) if !value.trim().is_empty() => Ok(value),
            _ => Err(format!("lacks the field \"{name}\" ({meaning})")),
        };
        let tenant = field("ti", "the tenant")?;
        let gateway = field("iu", "the gateway's URL")?.trim_end_matches('/');
        let authority = field("pu", "the authorization server's URL")?.trim_end_matches('/');
        let token_path = field("ot", "the token path")?.trim_start_matches('/');
        let mut private = vec![
            ("client_id", field("ci", "the client id")?.into()),
            ("client_secret", field("cs", "the client secret")?.into()),
        ];
        let mut grant_type = "client_credentials";
        if fields.get("gt").and_then(Value::as_str) != Some(grant_type) {
            grant_type = "password";
            private.push(("username", field("saak", "the service account's access key")?.into()));
            private.push(("password", field("sask", "the service account's secret key")?.into()));
        }
        Ok(Self {
            tenant: tenant.to_owned(),
            token_url: safe_url("pu", &format!("{authority}/{token_path}"))?,
            api_url: safe_url("iu", &format!("{gateway}/{}/DATAFABRIC/", escaped(tenant)))?,
            scopes: scopes(&fields),
            grant_type,
            private,
        })
    }

    pub fn token_form(&self) -> Vec<(&str, &str)> {
        let mut form = vec![("grant_type", self.grant_type)];
        form.extend(self.private.iter().map(|(name, value)| (*name, value.expose_secret())));
        if !self.scopes.is_empty() {
            form.push(("scope", &self.scopes));
        }
        form
    }

    pub fn refresh_form<'a>(&'a self, refresh_token: &'a str) -> Vec<(&'a str, &'a str)> {
        let mut form = vec![("grant_type", "refresh_token"), ("refresh_token", refresh_token)];
        form.extend(self.token_form().into_iter().filter(|(name, _)| name.starts_with("client_")));
        form
    }

    pub fn has_service_account(&self) -> bool {
        self.grant_type == "password"
    }

    pub fn teach(&self, redactor: &Redactor) {
        for (_, value) in &self.private {
            redactor.learn(value.expose_secret());
        }
    }
}

impl PartialEq for Credentials {
    fn eq(&self, other: &Self) -> bool {
        self.token_url == other.token_url
            && self.api_url == other.api_url
            && self.token_form() == other.token_form()
    }
}

fn fields(text: &str) -> Parsed<IonapiFields> {
    if !text.get(..5).is_some_and(|start| start.eq_ignore_ascii_case("jdbc:")) {
        return leading_object(text);
    }
    let (_, rest) = text.split_once("ionApiCredentials=").ok_or("is a JDBC URL without ionApiCredentials")?;
    let unescaped = |text: &str| leading_object(&percent_decode_str(text).decode_utf8_lossy());
    let as_form = |_| unescaped(&rest.replace('+', " "));
    // A plus is a space to an encoder that escapes real ones, and where it breaks the JSON.
    if rest.contains("%2B") || rest.contains("%2b") {
        return leading_object(rest).or_else(as_form);
    }
    leading_object(rest).or_else(|_| unescaped(rest)).or_else(as_form)
}

/// Ignores what follows the object, such as a URL's other parameters.
fn leading_object(text: &str) -> Parsed<IonapiFields> {
    match serde_json::Deserializer::from_str(text).into_iter().next() {
        Some(Ok(Value::Object(fields))) => Ok(fields),
        Some(Err(error)) => Err(format!("is not JSON (line {}, column {})", error.line(), error.column())),
        _ => Err("is not a JSON object".into()),
    }
}

fn scopes(fields: &IonapiFields) -> String {
    match fields.get("sc") {
        Some(Value::Array(scopes)) => scopes.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" "),
        Some(Value::String(scopes)) => scopes.clone(),
        _ => String::new(),
    }
}

fn safe_url(field: &str, text: &str) -> Parsed<Url> {
    let url = Url::parse(text).map_err(|cause| format!("has no URL in \"{field}\" ({cause})"))?;
    if !http::is_private(&url) {
        return Err(format!("has a URL in \"{field}\" that is neither https nor loopback"));
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err(format!("has a URL in \"{field}\" with a user or a password in it"));
    }
    Ok(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: &str = r#"{"ti": "T 1", "ci": "id", "cs": "a+b&c%41", "iu": "https://gateway.example/",
        "pu": "https://sso.example/T/as/", "ot": "token.oauth2", "saak": "T#key", "sask": "é", "sc": ["a", "b"]}"#;

    fn problem(from: &str, to: &str) -> String {
        Credentials::parse(FILE.replace(from, to).as_bytes()).err().unwrap()
    }

    #[test]
    fn every_form_gives_the_same_credentials() {
        let jdbc =
            |value: &str| format!("jdbc:infordatalake://T?ionApiCredentials={value}&other=1").into_bytes();
        let marked = format!("\u{feff}{FILE}\r\n");
        for secret in [
            FILE.into(),
            marked.clone().into_bytes(),
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            jdbc(FILE),
            jdbc(&escaped(FILE)),
            jdbc(&escaped(FILE).replace("%2B", "+")),
            jdbc(&form_urlencoded::byte_serialize(FILE.as_bytes()).collect::<String>()),
        ] {
            let credentials = Credentials::parse(&secret).unwrap();
            assert_eq!(credentials.api_url.as_str(), "https://gateway.example/T%201/DATAFABRIC/");
            assert_eq!(credentials.token_url.as_str(), "https://sso.example/T/as/token.oauth2");
            let values: Vec<_> = credentials.token_form().into_iter().map(|(_, value)| value).collect();
            assert_eq!(values, ["password", "id", "a+b&c%41", "T#key", "é", "a b"]);
        }
    }

    #[test]
    fn problems_name_the_field_and_quote_nothing() {
        assert_eq!(
            problem("\"sask\"", "\"x\""),
            "lacks the field \"sask\" (the service account's secret key)"
        );
        assert_eq!(problem("\"id\"", "7"), "lacks the field \"ci\" (the client id)");
        assert_eq!(problem("\"T 1\"", "T"), "is not JSON (line 1, column 8)");
        assert_eq!(problem(FILE, "\"password\""), "is not a JSON object");
        assert_eq!(problem(FILE, "jdbc:infordatalake://T"), "is a JDBC URL without ionApiCredentials");
    }

    #[test]
    fn only_https_and_loopback_are_safe() {
        for url in ["https://a.example", "http://127.0.0.1:1", "http://[::1]", "http://localhost"] {
            assert!(safe_url("iu", url).is_ok(), "{url}");
        }
        for url in
            ["http://a.example", "http://127.0.0.1.example", "ftp://localhost", "https://u:p@a.example"]
        {
            assert!(safe_url("iu", url).is_err(), "{url}");
        }
        assert!(problem("https://sso", "http://sso").contains("\"pu\" that is neither https nor loopback"));
        assert!(problem("https://gate", "http://gate").contains("\"iu\" that is neither https nor loopback"));
    }
}
