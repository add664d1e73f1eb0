//! All that a reader finds around a file's rows.

use erpipe_model::{Aside, SetAside};

/// Past this many bytes, an envelope's values are only counted. Each value counts as at least 64.
const KEPT_BYTES: usize = 16 << 20;
const SMALLEST_VALUE: usize = 64;

#[derive(Clone, Default)]
pub(crate) struct Surroundings {
    pub set_aside: SetAside,
    pub envelope: Envelope,
    /// Whether the place where a document's rows were sought is there, with or without rows.
    pub has_place_of_rows: bool,
    /// How many documents have ended, of which a file may hold several pages.
    pub documents: usize,
}

impl Surroundings {
    /// Sets aside one value of an envelope.
    pub fn add_value(&mut self, path: &str, value: &str) {
        self.set_aside.add(Aside::Envelope, 1);
        self.envelope.keep(path.to_owned(), value.trim().to_owned());
    }

    pub fn merge(&mut self, later: Self) {
        self.set_aside.merge(&later.set_aside);
        self.has_place_of_rows |= later.has_place_of_rows;
        self.documents += later.documents;
        self.envelope.is_cut |= later.envelope.is_cut;
        for (path, value) in later.envelope.values {
            self.envelope.keep(path, value);
        }
    }
}

/// The values that a reply or a document has outside its rows, in file order, each with its dotted path.
#[derive(Clone, Default)]
pub(crate) struct Envelope {
    values: Vec<(String, String)>,
    bytes: usize,
    /// Whether there are more than it holds.
    pub is_cut: bool,
}

impl Envelope {
    fn keep(&mut self, path: String, value: String) {
        self.bytes += SMALLEST_VALUE + path.len() + value.len();
        if self.bytes > KEPT_BYTES {
            self.is_cut = true;
        } else {
            self.values.push((path, value));
        }
    }

    pub fn values(&self) -> impl Iterator<Item = (&str, &str)> {
        self.values.iter().map(|(path, value)| (path.as_str(), value.as_str()))
    }

    /// The values whose paths end so. In `ending`, a `*` stands for one name or for none.
    pub fn all<'a>(&'a self, ending: &'a str) -> impl Iterator<Item = &'a str> {
        self.values().filter(move |(path, _)| path_ends_with(path, ending)).map(|(_, value)| value)
    }

    /// The first of them that is not blank.
    pub fn first<'a>(&'a self, ending: &'a str) -> Option<&'a str> {
        self.all(ending).find(|value| !value.is_empty())
    }
}

/// Whether a dotted path ends with some names, in any case. A `*` between two stands for one name or for none.
pub(crate) fn path_ends_with(path: &str, ending: &str) -> bool {
    let Some((outer, inner)) = ending.split_once(".*.") else {
        return before_ending(path, ending).is_some();
    };
    let Some(before) = before_ending(path, inner) else { return false };
    let parent = before.rsplit_once('.').map_or("", |(parent, _)| parent);
    before_ending(before, outer).is_some() || before_ending(parent, outer).is_some()
}

fn before_ending<'a>(path: &'a str, ending: &str) -> Option<&'a str> {
    let (before, end) = path.split_at_checked(path.len().checked_sub(ending.len())?)?;
    if !end.eq_ignore_ascii_case(ending) {
        return None;
    }
    if before.is_empty() { Some(before) } else { before.strip_suffix('.') }
}
