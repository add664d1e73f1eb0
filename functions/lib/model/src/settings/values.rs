//! Reads the values of settings. An error says what was expected, and is shown with the value's line.

use toml::Value;

use super::resolved::Padding;
use crate::guard::Guard;
use crate::kind::Kind;
use crate::names;
use crate::partitioning::{Partitioning, Term};
use crate::text::suggestion;
use crate::types::Type;
use crate::views::Target;

pub(super) type Parsed<T> = Result<T, String>;

pub(super) fn text(value: &Value) -> Parsed<String> {
    let text = value.as_str().filter(|text| !text.trim().is_empty());
    text.map(|text| text.trim().to_owned()).ok_or_else(|| format!("expected text in quotes, found {value}"))
}

/// One name stands for a list of one.
pub(super) fn texts(value: &Value) -> Parsed<Vec<String>> {
    match value {
        Value::Array(items) => items.iter().map(text).collect(),
        Value::String(list) if list.contains(',') => {
            Err(format!("expected a list such as [\"A\", \"B\"], found {value}"))
        }
        one => text(one).map(|name| vec![name]),
    }
}

pub(super) fn flag(value: &Value) -> Parsed<bool> {
    value.as_bool().map_or_else(|| choice(value, &[("true", true), ("false", false)]), Ok)
}

pub(super) fn count(value: &Value, most: u64) -> Parsed<u64> {
    let count = value
        .as_integer()
        .and_then(|count| u64::try_from(count).ok())
        .filter(|count| (1..=most).contains(count));
    count.ok_or_else(|| format!("expected a number from 1 to the limit of {most}, found {value}"))
}

pub(super) fn choice<T: Copy>(value: &Value, choices: &[(&str, T)]) -> Parsed<T> {
    let given = value.as_str().unwrap_or_default().trim().replace('_', "-");
    let chosen =
        choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(&given)).map(|(_, chosen)| *chosen);
    chosen.ok_or_else(|| {
        format!("{value} is not valid{}", suggestion(&given, choices.iter().map(|(name, _)| *name)))
    })
}

pub(super) fn guards(value: &Value) -> Parsed<Vec<Guard>> {
    let choices = Guard::ALL.map(|guard| (guard.name(), guard));
    texts(value)?.into_iter().map(|name| choice(&Value::String(name), &choices)).collect()
}

/// A bare number could be a share as well, so the sign is needed.
pub(super) fn percent(value: &Value) -> Parsed<u8> {
    let number = value.as_str().and_then(|text| text.strip_suffix('%')?.trim().parse().ok());
    number
        .filter(|&percent| percent <= 100)
        .ok_or_else(|| "expected a whole percentage, such as \"50%\"".to_owned())
}

pub(super) fn kind(value: &Value) -> Parsed<Kind> {
    choice(value, &Kind::ALL.map(|kind| (kind.name(), kind)))
}

pub(super) fn account(value: &Value) -> Parsed<String> {
    let account = text(value)?;
    let is_plain = account.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        && !account.contains("snowflakecomputing");
    if is_plain {
        Ok(account)
    } else {
        Err(format!("expected an account such as \"myorg-myaccount\", found {value}"))
    }
}

pub(super) fn declared_type(value: &Value) -> Parsed<Type> {
    match text(value)?.parse()? {
        Type::Unknown => Err(format!("{value} is not a type")),
        declared => Ok(declared),
    }
}

pub(super) fn padding(value: &Value) -> Parsed<Padding> {
    match value {
        Value::Integer(0) => Ok(Padding::To(0)),
        Value::Integer(_) => Ok(Padding::To(count(value, 255)? as u16)),
        _ => match flag(value) {
            Ok(true) => Ok(Padding::ToFieldLength),
            Ok(false) => Ok(Padding::To(0)),
            Err(_) => Err(format!("expected a length, true or false, found {value}")),
        },
    }
}

pub(super) fn pattern(value: &Value) -> Parsed<regex::Regex> {
    let built = regex::RegexBuilder::new(&text(value)?).case_insensitive(true).build();
    let pattern = built.map_err(|error| {
        format!("no valid regular expression: {}", error.to_string().lines().last().unwrap_or_default())
    })?;
    let has_group = pattern.capture_names().any(|name| name == Some("table"));
    if has_group { Ok(pattern) } else { Err("the expression needs a group (?<table>...)".to_owned()) }
}

pub(super) fn language(value: &Value) -> Parsed<String> {
    let code = text(value)?;
    if code.chars().count() <= 2 {
        Ok(code)
    } else {
        Err(format!("expected a language key such as \"EN\" or \"D\", found {value}"))
    }
}

pub(super) fn target(value: &Value) -> Parsed<Target> {
    let given = text(value)?.to_uppercase();
    let is_name = |name: &str| !name.is_empty() && names::technical(name) == name;
    match *given.split('.').collect::<Vec<_>>() {
        ["INFORMATION_SCHEMA" | "PG_CATALOG", _] => {
            Err(format!("{value} is in a schema of the warehouse's own"))
        }
        [name] if is_name(name) => Ok(Target { schema: None, name: name.to_owned() }),
        [schema, name] if is_name(schema) && is_name(name) => {
            Ok(Target { schema: Some(schema.to_owned()), name: name.to_owned() })
        }
        _ => Err(format!("expected TABLE or SCHEMA.TABLE, found {value}")),
    }
}

pub(super) fn new_name(value: &Value) -> Parsed<String> {
    let name = text(value)?;
    let is_free = !names::is_added(&name) && names::technical(&name) == name;
    if is_free {
        Ok(name)
    } else {
        Err(format!("{value} is too long, holds a control character or names a column that erpipe adds"))
    }
}

pub(super) fn terms(value: &Value) -> Parsed<Option<Partitioning>> {
    let terms: Vec<Term> = texts(value)?.iter().map(|term| term.parse()).collect::<Parsed<_>>()?;
    match terms.len() {
        0 => Ok(None),
        1..=5 => Ok(Some(Partitioning::By(terms))),
        _ => Err("there are more levels than the limit of 5".to_owned()),
    }
}

pub(super) fn range(value: &Value) -> Parsed<Partitioning> {
    const MEMBERS: [&str; 2] = ["column", "bounds"];
    if let Some(unknown) =
        value.as_table().and_then(|table| table.keys().find(|name| !MEMBERS.contains(&name.as_str())))
    {
        return Err(format!("unknown setting \"{unknown}\"{}", suggestion(unknown, MEMBERS.into_iter())));
    }
    let (Some(column), Some(Value::Array(bounds))) = (value.get("column"), value.get("bounds")) else {
        return Err("expected a column and a list of bounds".to_owned());
    };
    let spelled = bounds.iter().map(|bound| bound.as_str().map_or_else(|| bound.to_string(), str::to_owned));
    Partitioning::range(
        text(column)?.parse()?,
        spelled.collect(),
        bounds.iter().all(|bound| bound.is_integer() || bound.is_float()),
    )
}

pub(super) fn seconds(value: &Value) -> Parsed<i64> {
    let span = value.as_str().and_then(|text| text.to_lowercase().parse::<jiff::Span>().ok());
    let duration = span.and_then(|span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok());
    let seconds = duration.map(|duration| duration.as_secs()).filter(|&seconds| seconds >= 60);
    seconds.ok_or_else(|| {
        format!("expected a minute or more, such as \"90 minutes\" or \"2 days\", found {value}")
    })
}

/// A day starts in UTC. A time without an offset could be hours off, and is refused.
pub(super) fn instant(value: &Value) -> Parsed<jiff::Timestamp> {
    let spelled = match value {
        Value::Datetime(unquoted) => unquoted.to_string(),
        _ => value.as_str().unwrap_or_default().trim().to_owned(),
    };
    let time = spelled.parse().or_else(|_| format!("{spelled}T00:00:00Z").parse());
    time.map_err(|_| {
        format!("expected a day or a time such as \"2026-01-01\" or \"2026-01-01T06:00:00Z\", found {value}")
    })
}

/// With too few, a pull would spend them all on finding its place.
pub(super) fn calls(value: &Value) -> Parsed<u64> {
    let calls = value.as_integer().and_then(|calls| u64::try_from(calls).ok()).filter(|&calls| calls >= 100);
    calls.ok_or_else(|| format!("expected a number of 100 or more, found {value}"))
}

pub(super) fn encoding(value: &Value) -> Parsed<&'static encoding_rs::Encoding> {
    let known = encoding_rs::Encoding::for_label_no_replacement(text(value)?.as_bytes());
    known.ok_or_else(|| {
        format!("{value} is no encoding; common ones are windows-1252, iso-8859-2, utf-16le and shift_jis")
    })
}

pub(super) fn delimiter(value: &Value) -> Parsed<u8> {
    match value.as_str().unwrap_or_default().as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[one] if !b"\"\r\n\0".contains(&one) => Ok(one),
        _ => Err(format!("expected one ASCII character, found {value}")),
    }
}
