//! The keys in landing that one tenant's sweep looks at.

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
    pub fn of(landing: &'a dyn Store, tenant: &str) -> Result<Self> {
        let mut folders: Vec<_> = landing.folders("")?.into_iter().map(|name| name + "/").collect();
        folders.sort();
        let mut spans = Vec::new();
        if tenant == NO_TENANT {
            let mut after = String::new();
            for folder in folders {
                let end = end_of(&folder);
                spans.push(Span { prefix: String::new(), after, before: Some(folder) });
                after = end;
            }
            spans.push(Span { prefix: String::new(), after, before: None });
        } else {
            folders.retain(|folder| folder.to_lowercase().strip_suffix('/') == Some(tenant));
            for folder in folders {
                spans.push(Span { after: folder.clone(), before: Some(end_of(&folder)), prefix: folder });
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
