//! How far a table's objects are dealt with. It only says where to look, and which objects need no
//! second download.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::index::LakeObject;
use crate::spelling::earlier;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Watermark {
    /// Where the first pull started. Earlier objects are not wanted.
    pub since: Option<Timestamp>,
    /// Every object indexed before this is dealt with.
    pub from: Option<Timestamp>,
    /// The ids of those from then on that are, by indexed date.
    pub seen: BTreeMap<Timestamp, BTreeSet<String>>,
    /// The corrupt objects that were passed over since the previous entry.
    pub corrupt: Vec<String>,
    /// When Infor's objects were last compared with landing.
    pub compared: Option<Timestamp>,
}

impl Watermark {
    pub fn has_seen(&self, object: &LakeObject) -> bool {
        self.seen.get(&object.indexed).is_some_and(|ids| ids.contains(&object.id))
    }

    pub fn pass(&mut self, object: &LakeObject, started: Timestamp, lateness: Duration) {
        // Objects that are newer than the pull say nothing of late ones behind its listing.
        self.from = Some(earlier(object.indexed.min(started), lateness));
        self.seen.entry(object.indexed).or_default().insert(object.id.clone());
        if object.is_corrupt {
            self.corrupt.push(object.id.clone());
        }
    }

    /// Both marks are true, so their union is.
    pub fn joined(mut self, recorded: &Self) -> Self {
        if recorded.from.is_some() {
            self.since = recorded.since;
        }
        self.from = self.from.max(recorded.from);
        self.compared = self.compared.max(recorded.compared);
        for (indexed, ids) in &recorded.seen {
            self.seen.entry(*indexed).or_default().extend(ids.iter().cloned());
        }
        self.seen.retain(|indexed, _| Some(*indexed) >= self.from);
        self
    }
}
