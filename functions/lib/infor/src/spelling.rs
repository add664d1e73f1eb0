//! Keeps text as text in URLs, keys, filters, SQL and messages, and spells Infor's timestamps.

use std::time::Duration;

use jiff::{Timestamp, civil, tz::Offset};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{Error, Result};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// Tells the files of Compass from those of objects, whose names start alike.
pub const COMPASS_ENDING: &str = "-compass.json";

/// One segment of a URL's path, one value of its query, or part of a file's name.
pub fn escaped(text: &str) -> String {
    let reserved = if is_dots(text) { NON_ALPHANUMERIC } else { RESERVED };
    utf8_percent_encode(text, reserved).to_string()
}

fn is_dots(text: &str) -> bool {
    text.bytes().all(|byte| byte == b'.')
}

/// Accepts a name that can stand as it is in a key and between quotes. Infor documents no escape
/// for its filters, so a quote is refused instead of escaped by guess.
pub fn plain(name: &str) -> Result<&str> {
    if is_dots(name) || name.chars().any(|c| c.is_control() || "'\"\\/".contains(c)) {
        return Err(Error::setup(format!(
            "{name:?} cannot be used as a name with Infor\n  \
             use one without quotes, slashes and control characters"
        )));
    }
    Ok(name)
}

/// A string in a filter or in Compass SQL.
pub fn literal(text: &str) -> Result<String> {
    Ok(format!("'{}'", plain(text)?))
}

/// A quoted time with Infor's three decimals, or more where it has more.
pub fn time_literal(time: Timestamp) -> String {
    match time.subsec_nanosecond() % 1_000_000 {
        0 => format!("'{time:.3}'"),
        _ => format!("'{time}'"),
    }
}

/// Starts a file's name, so that names sort by time.
pub fn time_in_name(time: Timestamp) -> String {
    time.strftime("%Y%m%dT%H%M%S%3fZ").to_string()
}

/// How [`time_in_name`] starts for every time of one day.
pub fn day_in_name(time: Timestamp) -> String {
    time.strftime("%Y%m%dT").to_string()
}

/// Infor's times are in UTC, whether or not they say so.
pub fn parse_time(text: &str) -> Option<Timestamp> {
    if let Ok(zoned) = text.parse() {
        return Some(zoned);
    }
    let unzoned: civil::DateTime = text.parse().ok()?;
    Offset::UTC.to_timestamp(unzoned).ok()
}

/// Infor counts in milliseconds.
pub fn whole_milliseconds(time: Timestamp) -> Timestamp {
    Timestamp::from_millisecond(time.as_millisecond()).unwrap_or(time)
}

/// In whole milliseconds, and never before the range of times.
pub fn earlier(time: Timestamp, by: Duration) -> Timestamp {
    whole_milliseconds(time.checked_sub(by).unwrap_or(Timestamp::UNIX_EPOCH))
}
