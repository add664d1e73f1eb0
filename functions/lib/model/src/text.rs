//! Text for people: what they save, and what messages show them.

use std::borrow::Cow;
use std::fmt::Display;

/// Reads a small text file, such as settings, as editors save it: UTF-8, unless a BOM says otherwise.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed { None } else { Some(text.into_owned()) }
}

/// Whether a terminal would obey the character instead of showing it.
pub(crate) fn is_hidden(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Spells out the characters that a terminal would obey instead of show.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_hidden) {
        return text.into();
    }
    text.chars().map(|c| if is_hidden(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// The text on one printable line.
pub fn one_line(text: &str) -> String {
    printable(&text.replace(char::is_control, " ")).into_owned()
}

/// The start of some input, in quotes, for a message.
pub fn excerpt(bytes: &[u8]) -> String {
    const SHOWN: usize = 80;
    let more = if bytes.len() > SHOWN { "..." } else { "" };
    format!("\"{}{more}\"", String::from_utf8_lossy(&bytes[..bytes.len().min(SHOWN)]))
}

/// Such as "1 file" or "2 files".
pub fn counted(count: impl Display, noun: &str) -> String {
    let count = count.to_string();
    let ending = if count == "1" { "" } else { "s" };
    format!("{count} {noun}{ending}")
}

fn likeness(one: &str, other: &str) -> f64 {
    // One slip in a short word makes it look unlike by any measure of proportion.
    let is_slip = one.len() > 2 && strsim::damerau_levenshtein(one, other) == 1;
    strsim::jaro_winkler(one, other).max(if is_slip { 0.8 } else { 0.0 })
}

/// The end of a message about an unknown name: the nearest valid one, if any is near.
pub fn nearest<'a>(found: &str, valid: impl Iterator<Item = &'a str>) -> String {
    let scored = valid.map(|name| (likeness(&found.to_lowercase(), &name.to_lowercase()), name));
    let best = scored.filter(|(likeness, _)| *likeness > 0.75).max_by(|one, other| one.0.total_cmp(&other.0));
    best.map(|(_, name)| format!("; did you mean \"{name}\"?")).unwrap_or_default()
}

/// As [`nearest`], or else all the valid names.
pub fn suggestion<'a>(found: &str, valid: impl Iterator<Item = &'a str>) -> String {
    let valid: Vec<_> = valid.collect();
    let near = nearest(found, valid.iter().copied());
    if near.is_empty() && !valid.is_empty() {
        format!("; the choices are {}", valid.join(", "))
    } else {
        near
    }
}

/// A text as one argument of a command that users paste into a shell.
pub fn shell_word(text: &str) -> String {
    let is_plain = text.chars().all(|c| c.is_alphanumeric() || "/._-=+".contains(c));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', "'\\''")) }
}
