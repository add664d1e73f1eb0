//! The keys in landing that one tenant's sweep looks at.

use std::collections::BTreeSet;

use erpipe_store::{Page, Store};

use super::NO_TENANT;
use crate::error::Result;
use crate::landing::end_of;

/// The keys under a prefix that lie between two others.
struct Span {
    prefix: String,
    after: String,
    before: Option<String>,
}

/// A tenant's folders, which differ in case. For no tenant, it is what lies between the folders.
pub(super) struct Area<'a> {
    landing: &'a dyn Store,
    /// In the order of their keys.
    spans: Vec<Span>,
}

impl<'a> Area<'a> {
    /// `own` are the names of the tenant's folders that are known so far. It adds those that it finds.
    pub fn of(landing: &'a dyn Store, tenant: &str, own: &mut BTreeSet<String>) -> Result<Self> {
        let mut names = landing.folders("")?;
        // A key that begins with a slash belongs to no tenant.
        names.retain(|name| !name.is_empty());
        let mut spans = Vec::new();
        if tenant == NO_TENANT {
            let mut after = String::new();
            for prefix in prefixes(&names) {
                let end = end_of(&prefix);
                spans.push(Span { prefix: String::new(), after, before: Some(prefix) });
                after = end;
            }
            spans.push(Span { prefix: String::new(), after, before: None });
        } else {
            own.insert(tenant.to_owned());
            own.extend(names.into_iter().filter(|name| name.to_lowercase() == tenant));
            for prefix in prefixes(&*own) {
                spans.push(Span { after: prefix.clone(), before: Some(end_of(&prefix)), prefix });
            }
        }
        Ok(Self { landing, spans })
    }

    /// The key before each span.
    pub fn starts(&self) -> impl Iterator<Item = &str> {
        self.spans.iter().map(|span| span.after.as_str())
    }

    /// The next versions after a key, all from one span. There are none only at the area's end.
    pub fn page(&self, after: &str, most: usize) -> Result<Page> {
        for span in &self.spans {
            let is_within = |key: &str| span.before.as_deref().is_none_or(|before| key < before);
            if !is_within(after) {
                continue;
            }
            let Page { mut versions, has_more } =
                self.landing.page(&span.prefix, after.max(&span.after), most)?;
            let listed = versions.len();
            versions.retain(|version| is_within(&version.key));
            if !versions.is_empty() {
                return Ok(Page { has_more: has_more && versions.len() == listed, versions });
            }
        }
        Ok(Page::default())
    }
}

fn prefixes<'n>(folders: impl IntoIterator<Item = &'n String>) -> BTreeSet<String> {
    folders.into_iter().map(|name| format!("{name}/")).collect()
}
