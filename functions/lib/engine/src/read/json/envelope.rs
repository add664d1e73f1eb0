//! Walks the objects and arrays around a reply's rows, and sets aside all else that they hold.

use erpipe_model::Fault;
use serde_json::Value;

use super::cell::{member, value_end};
use super::space::{expect, peek, unexpected};
use crate::read::reply::RowsAt;
use crate::read::syntax::Stop;
use crate::rows::Surroundings;

/// Each step of a path has one bit in [`Arrays`].
const MOST_STEPS: usize = 30;

/// For each depth along the path, a bit that says whether the value there is an array.
pub(super) type Arrays = u32;

/// The way from the top of a document to its rows.
#[derive(Clone)]
pub(super) struct Wrapping {
    /// `None` for a document that is all envelope.
    path: Option<Vec<String>>,
    /// In an envelope that is only guessed to be one, the members that may stand beside the path.
    allows: Option<fn(&str) -> bool>,
}

pub(super) enum Reached {
    /// The first row is next, or the end of an array that has none.
    Rows { at: usize, arrays: Arrays },
    /// The document ends here.
    End(usize),
}

/// Where a walk stands, at some depth.
#[derive(Clone, Copy)]
enum Spot {
    BeforeValue,
    BeforeObject,
    BeforeFirstMember,
    AfterMember,
    AfterObject,
    AfterValue,
}

impl Wrapping {
    pub fn along(rows_at: &RowsAt) -> Self {
        let path = match rows_at {
            RowsAt::Path(path) | RowsAt::Table(path) => {
                Some(path.splitn(MOST_STEPS, '.').map(str::to_owned).collect())
            }
            RowsAt::Nowhere => None,
        };
        Self { path, allows: None }
    }

    pub fn strict(path: &[&str], allows: fn(&str) -> bool) -> Self {
        Self { path: Some(path.iter().map(|&name| name.to_owned()).collect()), allows: Some(allows) }
    }

    pub fn is_strict(&self) -> bool {
        self.allows.is_some()
    }

    fn steps(&self) -> &[String] {
        self.path.as_deref().unwrap_or_default()
    }

    pub fn is_one_step(&self) -> bool {
        self.steps().len() == 1
    }

    pub fn has_array_of_rows(&self, arrays: Arrays) -> bool {
        arrays & 1 << self.steps().len() != 0
    }

    /// Walks from the start of a document.
    pub fn enter(&self, bytes: &[u8], at: usize, around: &mut Surroundings) -> Result<Reached, Stop> {
        Walk { wrapping: self, bytes, at, depth: 0, arrays: 0, passed: Surroundings::default() }
            .run(Spot::BeforeValue, around)
    }

    /// Walks on from the end of some rows. Where the path leads through an array, more rows may follow.
    pub fn leave(
        &self,
        bytes: &[u8],
        at: usize,
        arrays: Arrays,
        around: &mut Surroundings,
    ) -> Result<Reached, Stop> {
        let depth = self.steps().len();
        Walk { wrapping: self, bytes, at, depth, arrays, passed: Surroundings::default() }
            .run(Spot::AfterValue, around)
    }
}

struct Walk<'a> {
    wrapping: &'a Wrapping,
    bytes: &'a [u8],
    at: usize,
    depth: usize,
    arrays: Arrays,
    /// Handed over only when the walk ends, since one that runs out of bytes is made again.
    passed: Surroundings,
}

impl Walk<'_> {
    fn run(mut self, mut spot: Spot, around: &mut Surroundings) -> Result<Reached, Stop> {
        let reached = loop {
            let is_at_rows = self.wrapping.path.is_some() && self.depth == self.wrapping.steps().len();
            let is_in_array = self.arrays & 1 << self.depth != 0;
            spot = match spot {
                Spot::BeforeValue => self.open_value(is_at_rows)?,
                Spot::BeforeObject if is_at_rows => break Reached::Rows { at: self.at, arrays: self.arrays },
                Spot::BeforeObject if is_in_array && self.takes(b']')? => Spot::AfterValue,
                Spot::BeforeObject => {
                    self.at = expect(self.bytes, self.at, b'{')?;
                    Spot::BeforeFirstMember
                }
                Spot::BeforeFirstMember | Spot::AfterMember if self.takes(b'}')? => Spot::AfterObject,
                Spot::BeforeFirstMember => self.pass_member()?,
                Spot::AfterMember => {
                    self.at = expect(self.bytes, self.at, b',')?;
                    self.pass_member()?
                }
                Spot::AfterObject if !is_in_array || self.takes(b']')? => Spot::AfterValue,
                Spot::AfterObject => {
                    self.at = expect(self.bytes, expect(self.bytes, self.at, b',')?, b'{')?;
                    Spot::BeforeFirstMember
                }
                Spot::AfterValue if self.depth == 0 => break Reached::End(self.at),
                Spot::AfterValue => {
                    self.arrays &= !(1 << self.depth);
                    self.depth -= 1;
                    Spot::AfterMember
                }
            };
        };
        self.passed.documents += usize::from(matches!(reached, Reached::End(_)));
        around.merge(self.passed);
        Ok(reached)
    }

    /// Passes a token if it is next.
    fn takes(&mut self, token: u8) -> Result<bool, Stop> {
        let (found, at) = peek(self.bytes, self.at)?;
        self.at = at + usize::from(found == token);
        Ok(found == token)
    }

    fn open_value(&mut self, is_at_rows: bool) -> Result<Spot, Stop> {
        self.passed.has_place_of_rows |= is_at_rows;
        let is_guessed = self.wrapping.is_strict();
        if (is_at_rows || !is_guessed) && self.takes(b'[')? {
            self.arrays |= 1 << self.depth;
        } else if !is_guessed && peek(self.bytes, self.at)?.0 == b'n' {
            self.at = value_end(self.bytes, self.at)?;
            return Ok(Spot::AfterValue);
        }
        Ok(Spot::BeforeObject)
    }

    /// Goes into a member that is on the path, and sets aside any other.
    fn pass_member(&mut self) -> Result<Spot, Stop> {
        let (name, value) = member(self.bytes, self.at)?;
        let steps = self.wrapping.steps();
        let is_on_path =
            |step: &String| *step == name || (!self.wrapping.is_strict() && step.eq_ignore_ascii_case(&name));
        if steps.get(self.depth).is_some_and(is_on_path) {
            self.at = value;
            self.depth += 1;
            return Ok(Spot::BeforeValue);
        }
        if self.wrapping.allows.is_some_and(|allows| !allows(&name)) {
            return Err(unexpected(self.bytes, self.at, "only rows in an OData reply"));
        }
        self.at = value_end(self.bytes, value)?;
        // A number is whole only once something follows it.
        peek(self.bytes, self.at)?;
        let parsed = serde_json::from_slice(&self.bytes[value..self.at])
            .map_err(|_| Stop::bad(value, Fault::deep_nesting()))?;
        let mut path = steps[..self.depth].to_vec();
        path.push(name);
        add_values(&path.join("."), &parsed, &mut self.passed);
        Ok(Spot::AfterMember)
    }
}

fn add_values(path: &str, value: &Value, around: &mut Surroundings) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| add_values(path, item, around)),
        Value::Object(members) => {
            for (name, member) in members {
                add_values(&format!("{path}.{name}"), member, around);
            }
        }
        Value::Null => around.add_value(path, ""),
        Value::String(text) => around.add_value(path, text),
        other => around.add_value(path, &other.to_string()),
    }
}
