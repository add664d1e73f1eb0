//! The names in a table's schema history.

use xxhash_rust::xxh3::xxh3_64;

use super::path::{parse_generation, table_state};
use super::tag::{FileTag, is_hash};
use crate::table::TableId;

/// The folder of a table's schema history, and of what operators have decided for all its generations.
/// Every file's way lists it, so nothing belongs here that comes with everyday files.
pub fn history(table: &TableId) -> String {
    format!("{}schema/", table_state(table))
}

/// A loaded file that is to be in no generation.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Retraction {
    /// As the generation knew it that was live then.
    pub tag: FileTag,
    /// Its `_landed_at`, in seconds.
    pub landed_at: i64,
    /// Of its bytes.
    pub digest: String,
}

/// One object in a schema history.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HistoryRecord {
    /// `g0001-v000003.json` holds version 3 of generation 1.
    Schema {
        /// Counts from 1.
        generation: u32,
        /// Counts from 1 in each generation.
        version: u32,
    },
    /// `g0001-v000003.applied-<hash>` says that a warehouse has been made to fit that version.
    Applied {
        /// As in the schema's record.
        generation: u32,
        /// As in the schema's record.
        version: u32,
        /// Of the account and the database.
        destination_hash: u64,
    },
    /// `g0002-live` says that the views have switched to generation 2.
    Live {
        /// Above 1, since the first generation is live from the start.
        generation: u32,
    },
    /// `g0002-end` says in its body whether that rebuild switches or is aborted, so that it cannot do both.
    End(u32),
    /// `g0002-settled` says that the views and the exports have followed the switch.
    Settled(u32),
    /// `g0002-aborted` says that the generation will never be live.
    Aborted(u32),
    /// `retraction.<tag>.<landed>.<digest>`. The body has the key and the reason.
    Retraction(Retraction),
    /// `retracted.<tag>` says that a retraction has been carried out.
    Retracted(FileTag),
    /// `reload.<number>.<since>` says that the source sent the whole table again.
    Reload {
        /// Counts the calls from 1.
        number: u32,
        /// In seconds since 1970.
        since: i64,
        /// Whether the name ends in `.corrects`, and the call before is to be forgotten.
        corrects: bool,
    },
    /// `reload-due.<number>.<since>` says that the source is sending the whole table again, for a reload to follow.
    ReloadDue {
        /// That of the call which is to come.
        number: u32,
        /// In seconds since 1970.
        since: i64,
    },
    /// `digests-indexed` says that the index of digests also has the files from before there was one.
    DigestsIndexed,
}

impl HistoryRecord {
    /// The record that a version's DDL has run in a destination.
    pub fn applied(generation: u32, version: u32, destination: &str) -> Self {
        Self::Applied { generation, version, destination_hash: xxh3_64(destination.as_bytes()) }
    }

    /// The record's key in a table's history.
    pub fn key(&self, table: &TableId) -> String {
        let name = match self {
            Self::Schema { generation, version } => format!("g{generation:04}-v{version:06}.json"),
            Self::Applied { generation, version, destination_hash } => {
                format!("g{generation:04}-v{version:06}.applied-{destination_hash:016x}")
            }
            Self::Live { generation } => format!("g{generation:04}-live"),
            Self::End(generation) => format!("g{generation:04}-end"),
            Self::Settled(generation) => format!("g{generation:04}-settled"),
            Self::Aborted(generation) => format!("g{generation:04}-aborted"),
            Self::Retraction(Retraction { tag, landed_at, digest }) => {
                format!("retraction.{}.{landed_at}.{digest}", tag.spell())
            }
            Self::Retracted(tag) => format!("retracted.{}", tag.spell()),
            Self::Reload { number, since, corrects: false } => format!("reload.{number}.{since}"),
            Self::Reload { number, since, corrects: true } => format!("reload.{number}.{since}.corrects"),
            Self::ReloadDue { number, since } => format!("reload-due.{number}.{since}"),
            Self::DigestsIndexed => "digests-indexed".to_owned(),
        };
        history(table) + &name
    }

    /// Reads what follows [`history`] in a key. Gives `None` for a name that erpipe does not write.
    pub fn parse(name: &str) -> Option<Self> {
        match name.split('.').collect::<Vec<_>>()[..] {
            ["retraction", key, version, landed_at, digest] if is_hash(digest, 32) => {
                let tag = FileTag::parse(key, version)?;
                Some(Self::Retraction(Retraction {
                    tag,
                    landed_at: landed_at.parse().ok()?,
                    digest: digest.to_owned(),
                }))
            }
            ["retracted", key, version] => Some(Self::Retracted(FileTag::parse(key, version)?)),
            ["reload", number, since, ref ending @ ..] if matches!(ending, [] | ["corrects"]) => {
                Some(Self::Reload {
                    number: number.parse().ok()?,
                    since: since.parse().ok()?,
                    corrects: !ending.is_empty(),
                })
            }
            ["reload-due", number, since] => {
                Some(Self::ReloadDue { number: number.parse().ok()?, since: since.parse().ok()? })
            }
            ["digests-indexed"] => Some(Self::DigestsIndexed),
            _ => Self::parse_of_generation(name),
        }
    }

    fn parse_of_generation(name: &str) -> Option<Self> {
        let (generation, rest) = name.split_once('-')?;
        let generation = parse_generation(generation)?;
        match rest {
            "live" => return Some(Self::Live { generation }),
            "end" => return Some(Self::End(generation)),
            "settled" => return Some(Self::Settled(generation)),
            "aborted" => return Some(Self::Aborted(generation)),
            _ => {}
        }
        let (version, extension) = rest.strip_prefix('v')?.split_once('.')?;
        let version = version.parse().ok()?;
        if extension == "json" {
            return Some(Self::Schema { generation, version });
        }
        let destination_hash = u64::from_str_radix(extension.strip_prefix("applied-")?, 16).ok()?;
        Some(Self::Applied { generation, version, destination_hash })
    }
}
