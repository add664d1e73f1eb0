//! Listings that step over a key's past, so that their requests do not grow with it.

use erpipe_store::{Page, Store, Version};

use crate::error::Result;

/// What one request lists.
pub(crate) const PAGE: usize = 1000;

/// What a listing leaves out.
#[derive(Clone, Copy)]
pub(crate) enum Skipped<'a> {
    Nothing,
    Key(&'a str),
    Prefix(&'a str),
}

impl Skipped<'_> {
    /// If a key is left out, the one after which the listing goes on.
    fn past(self, key: &str) -> Option<String> {
        match self {
            Self::Key(skipped) if key == skipped => Some(key.to_owned()),
            Self::Prefix(prefix) if key.starts_with(prefix) => Some(end_of(prefix).max(key.to_owned())),
            Self::Nothing | Self::Key(_) | Self::Prefix(_) => None,
        }
    }
}

/// A key that comes after all that start with a prefix, and before any other that does.
pub(crate) fn end_of(prefix: &str) -> String {
    format!("{prefix}\u{10FFFD}")
}

/// The versions under a prefix. Each key has its latest, and may lack older ones.
pub(crate) fn versions_without(store: &dyn Store, prefix: &str, skipped: Skipped) -> Result<Vec<Version>> {
    let mut versions = Vec::new();
    let mut after = String::new();
    loop {
        let Page { versions: listed, mut has_more } = store.page(prefix, &after, PAGE)?;
        for version in listed {
            if let Some(past) = skipped.past(&version.key) {
                after = past;
                has_more = true;
                break;
            }
            after.clone_from(&version.key);
            versions.push(version);
        }
        if !has_more {
            return Ok(versions);
        }
    }
}

/// A key's newest versions, as far back as it takes for them to pass a test, or else all.
/// Also says whether there may be older ones.
pub(crate) fn newest_until(
    store: &dyn Store,
    key: &str,
    are_enough: impl Fn(&[Version]) -> bool,
) -> Result<(Vec<Version>, bool)> {
    let mut most = PAGE / 10;
    loop {
        let page = store.newest(key, most)?;
        if !page.has_more || are_enough(&page.versions) {
            return Ok((page.versions, page.has_more));
        }
        most *= 10;
    }
}
