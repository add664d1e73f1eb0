//! The names of what an attempt writes before it is published.

use super::path::{generation_name, parse_generation, parse_table_path, table_path};
use super::tag::FileTag;
use crate::table::TableId;

/// Every attempt's output: `work/<table>/g<N>.<key hash>.<version hash>.<attempt>/<part>`.
pub const WORK: &str = "work/";

/// The file for which something under [`WORK`] was written.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct WorkOwner {
    /// The file's table.
    pub table: TableId,
    /// The generation that it was converted for.
    pub generation: u32,
    /// The file itself.
    pub tag: FileTag,
}

impl WorkOwner {
    /// The folder of one attempt at the file. `attempt` is random.
    pub fn folder(&self, attempt: &str) -> String {
        format!("{}{}.{attempt}/", work_of_generation(&self.table, self.generation), self.tag.spell())
    }

    /// Stands while a function is at the file, in an invocation that ends by `deadline`. `id` is random.
    pub fn try_marker(&self, function: &str, deadline: i64, id: &str) -> String {
        format!("{}{deadline}.{id}", self.folder(function))
    }

    /// Reads a key under [`WORK`]. Gives `None` for one that erpipe does not write.
    pub fn parse(key: &str) -> Option<Self> {
        let path = key.strip_prefix(WORK)?;
        let words: Vec<_> = path.split('/').nth(3)?.split('.').collect();
        let [generation, key_hash, version_hash, _attempt] = *words else { return None };
        Some(Self {
            table: parse_table_path(path)?,
            generation: parse_generation(generation)?,
            tag: FileTag::parse(key_hash, version_hash)?,
        })
    }
}

/// How the keys of all attempts for one generation start.
pub fn work_of_generation(table: &TableId, generation: u32) -> String {
    format!("{WORK}{}{}.", table_path(table), generation_name(generation))
}

/// One file in an attempt's folder. They count from 1.
pub fn work_part(folder: &str, number: usize, extension: &str) -> String {
    format!("{folder}{number}.{extension}")
}

/// The deadline in a [`WorkOwner::try_marker`], in seconds since 1970.
pub fn deadline_of_try(key: &str) -> Option<i64> {
    key.rsplit('/').next()?.split('.').next()?.parse().ok()
}
