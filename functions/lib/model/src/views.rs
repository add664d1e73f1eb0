//! What a table's objects are called in a warehouse.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::names::{escape, unescape};
use crate::table::TableId;

/// Ends the name of the view with every landed row.
pub const CHANGES: &str = "_CHANGES";
/// Ends the name of the view with each version's period of validity.
pub const HISTORY: &str = "_HISTORY";
const RAW: &str = "_RAW_G";

/// The name of the table that holds one generation as it was loaded.
pub fn raw_table(table: &str, generation: u32) -> String {
    format!("{table}{RAW}{generation}")
}

/// The table whose raw table has this name, if it is such a name.
pub fn table_of_raw(name: &str) -> Option<&str> {
    let (table, generation) = name.rsplit_once(RAW)?;
    generation.parse::<u32>().is_ok().then_some(table)
}

/// The setting `target`, in upper case.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    /// `None` for the schema of the table's source.
    pub schema: Option<String>,
    /// Stands in place of the table's own name.
    pub name: String,
}

/// The view of a table's current rows, in upper case. The names of its other views start with it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ViewName {
    /// Within the tenant's database.
    pub schema: String,
    /// Within that schema.
    pub name: String,
}

impl ViewName {
    /// A table's own source and name, as far as no target replaces them.
    pub fn of(source: &str, table: &str, target: Option<&Target>) -> Self {
        let schema = target.and_then(|target| target.schema.clone());
        Self {
            schema: schema.unwrap_or_else(|| source.to_uppercase()),
            name: target.map_or(table, |target| &target.name).to_owned(),
        }
    }

    /// The name of the view that has this one's with an ending.
    pub fn with(&self, suffix: &str) -> Self {
        Self { schema: self.schema.clone(), name: format!("{}{suffix}", self.name) }
    }

    /// Whether a warehouse takes both for one.
    pub fn is_same(&self, other: &Self) -> bool {
        self.schema.to_uppercase() == other.schema.to_uppercase()
            && self.name.to_uppercase() == other.name.to_uppercase()
    }

    /// Whether a raw table could have this name.
    pub fn is_reserved(&self) -> bool {
        table_of_raw(&self.name).is_some()
    }

    /// The names that no other table may have, since one of its views would be named like one of
    /// this table's. For `PRICE`, they are `PRICE_CHANGES`, `PRICE_HISTORY` and `PRICE` itself.
    pub fn rivals(&self) -> Vec<Self> {
        let mut names = Vec::new();
        for suffix in [CHANGES, HISTORY] {
            names.push(format!("{}{suffix}", self.name));
            if let Some(stem) = self.name.strip_suffix(suffix) {
                names.push(stem.to_owned());
            }
        }
        names.push(self.name.clone());
        names.into_iter().map(|name| Self { schema: self.schema.clone(), name }).collect()
    }
}

impl fmt::Display for ViewName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}.{}", self.schema, self.name)
    }
}

/// Ends a view's comment, and says what it was made from: `[erpipe: m3/MITMAS g2 v7 as M3/MITMAS_HISTORY]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stamp {
    /// Whose rows it shows.
    pub table: TableId,
    /// The generation that it reads.
    pub generation: u32,
    /// The version of that generation's schema.
    pub version: u32,
    /// Its own name, by which it differs from a copy that a user has made.
    pub view: ViewName,
}

const STAMP_START: &str = "[erpipe: ";

impl Stamp {
    /// The stamp in the comment of one of a tenant's views, if it has one.
    pub fn in_comment(tenant: &str, comment: &str) -> Option<Self> {
        let (_, stamp) = comment.strip_suffix(']')?.rsplit_once(STAMP_START)?;
        let [table, generation, version, "as", view] = stamp.split(' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        let (source, table) = table.split_once('/')?;
        let (schema, name) = view.split_once('/')?;
        Some(Self {
            table: TableId::new(tenant, &unescape(source), &unescape(table)),
            generation: generation.strip_prefix('g')?.parse().ok()?,
            version: version.strip_prefix('v')?.parse().ok()?,
            view: ViewName { schema: unescape(schema), name: unescape(name) },
        })
    }
}

impl fmt::Display for Stamp {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { table, generation, version, view } = self;
        let table = format!("{}/{}", escape(&table.source), escape(&table.table));
        let view = format!("{}/{}", escape(&view.schema), escape(&view.name));
        write!(out, "{STAMP_START}{table} g{generation} v{version} as {view}]")
    }
}
