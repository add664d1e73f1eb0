//! The names in a ledger: `<shard>/<key hash>.<version hash>.<record>`.
//!
//! A name says so much that one listing tells the state of every file.

use super::path::{generation_name, table_state};
use super::tag::{FileTag, KeyHash, is_hash};
use crate::op::Counts;
use crate::table::TableId;

/// The ledger of the files that belong to no table.
pub const UNPLACED_LEDGER: &str = "state/files.unplaced/";
/// Stands for the digest of a file that was not read.
const NO_DIGEST: &str = "-";

/// The ledger of one generation of a table.
pub fn ledger(table: &TableId, generation: u32) -> String {
    format!("{}{}/", table_state(table), generation_name(generation))
}

/// How the keys start that a ledger has on all the versions of one landing key.
pub fn ledger_of_key(ledger: &str, key: &KeyHash) -> String {
    let hash = key.to_string();
    format!("{ledger}{}/{hash}.", &hash[..2])
}

/// The same for one version.
pub fn ledger_of_file(ledger: &str, tag: &FileTag) -> String {
    format!("{}{}.", ledger_of_key(ledger, &tag.key), tag.version_name())
}

/// How a file was loaded. A record of format 1 does not say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoadedAs {
    /// As it landed, in bytes.
    pub size: u64,
    /// Whether it is a snapshot, or part of one.
    pub is_snapshot: bool,
}

/// Why a file's rows are taken out again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Withdrawal {
    /// A later version begins with all its bytes.
    Replaced,
    /// An operator has said so.
    Retracted,
}

/// One thing that happened to a file.
///
/// `arrived` orders a key's versions, in nanoseconds. `landed_at` is the file's `_landed_at`, in seconds.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "the variants share their fields, which are explained above")]
pub enum LedgerRecord {
    /// `commit`: its body lists the parts that are the file's output.
    Commit,
    /// `done.<arrived>.<landed>.<digest>.<inserts>.<updates>.<before>.<deletes>.<size>.<changes|snapshot>`:
    /// it is published.
    Done { arrived: i64, landed_at: i64, digest: String, counts: Counts, loaded_as: Option<LoadedAs> },
    /// `skipped.<arrived>.<landed>.<digest>`: it repeats the version before. Where its ETag said so,
    /// it was not read and has no digest.
    Skipped { arrived: i64, landed_at: i64, digest: Option<String> },
    /// `failed.<arrived>.<number>.<message hash>`: it failed, and the body has the message. A file's
    /// failures count from 1.
    Failed { arrived: i64, number: u32, message_hash: u64 },
    /// `dismissed`: it failed, and was given up. The body has the reason.
    Dismissed,
    /// `uncorrected`: it failed, and an earlier generation saw that its key is a feed.
    Uncorrected,
    /// `accepted`: it is to load, though a guard would hold it or it is a repeat. The body has the reason.
    Accepted,
    /// `replaced` or `retracted`: its rows are not, or no longer, to be in the table.
    Withdrawn(Withdrawal),
    /// `placed`: it had no table, and has one now.
    Placed,
}

impl LedgerRecord {
    fn spell(&self) -> String {
        match self {
            Self::Commit => "commit".to_owned(),
            Self::Done { arrived, landed_at, digest, counts, loaded_as } => {
                let ending = match loaded_as {
                    Some(LoadedAs { size, is_snapshot: true }) => format!(".{size}.snapshot"),
                    Some(LoadedAs { size, is_snapshot: false }) => format!(".{size}.changes"),
                    None => String::new(),
                };
                let Counts { inserts, updates, before_images, deletes } = counts;
                format!(
                    "done.{arrived}.{landed_at}.{digest}.{inserts}.{updates}.{before_images}.{deletes}{ending}"
                )
            }
            Self::Skipped { arrived, landed_at, digest } => {
                format!("skipped.{arrived}.{landed_at}.{}", digest.as_deref().unwrap_or(NO_DIGEST))
            }
            Self::Failed { arrived, number, message_hash } => {
                format!("failed.{arrived}.{number}.{message_hash:016x}")
            }
            Self::Dismissed => "dismissed".to_owned(),
            Self::Uncorrected => "uncorrected".to_owned(),
            Self::Accepted => "accepted".to_owned(),
            Self::Withdrawn(Withdrawal::Replaced) => "replaced".to_owned(),
            Self::Withdrawn(Withdrawal::Retracted) => "retracted".to_owned(),
            Self::Placed => "placed".to_owned(),
        }
    }

    fn parse(words: &[&str]) -> Option<Self> {
        let parse_digest = |text: &str| is_hash(text, 32).then(|| text.to_owned());
        Some(match *words {
            ["commit"] => Self::Commit,
            [
                "done",
                arrived,
                landed_at,
                digest,
                inserts,
                updates,
                before_images,
                deletes,
                ref ending @ ..,
            ] => Self::Done {
                arrived: arrived.parse().ok()?,
                landed_at: landed_at.parse().ok()?,
                digest: parse_digest(digest)?,
                counts: Counts {
                    inserts: inserts.parse().ok()?,
                    updates: updates.parse().ok()?,
                    before_images: before_images.parse().ok()?,
                    deletes: deletes.parse().ok()?,
                },
                loaded_as: match *ending {
                    [] => None,
                    [size, mode @ ("changes" | "snapshot")] => {
                        Some(LoadedAs { size: size.parse().ok()?, is_snapshot: mode == "snapshot" })
                    }
                    _ => return None,
                },
            },
            ["skipped", arrived, landed_at, digest] => Self::Skipped {
                arrived: arrived.parse().ok()?,
                landed_at: landed_at.parse().ok()?,
                digest: if digest == NO_DIGEST { None } else { Some(parse_digest(digest)?) },
            },
            ["failed", arrived, number, message_hash] => Self::Failed {
                arrived: arrived.parse().ok()?,
                number: number.parse().ok()?,
                message_hash: u64::from_str_radix(message_hash, 16).ok()?,
            },
            ["dismissed"] => Self::Dismissed,
            ["uncorrected"] => Self::Uncorrected,
            ["accepted"] => Self::Accepted,
            ["replaced"] => Self::Withdrawn(Withdrawal::Replaced),
            ["retracted"] => Self::Withdrawn(Withdrawal::Retracted),
            ["placed"] => Self::Placed,
            _ => return None,
        })
    }
}

/// All that a key in a ledger says.
#[derive(Clone, Debug, PartialEq)]
pub struct LedgerKey {
    /// The file that it is about.
    pub tag: FileTag,
    /// What happened to that file.
    pub record: LedgerRecord,
}

impl LedgerKey {
    /// The key in a ledger's folder.
    pub fn within(&self, ledger: &str) -> String {
        ledger_of_file(ledger, &self.tag) + &self.record.spell()
    }

    /// Reads what follows the last slash of a key. Gives `None` for a name that erpipe does not write.
    pub fn parse(name: &str) -> Option<Self> {
        let words: Vec<_> = name.split('.').collect();
        let [key, version, record @ ..] = words.as_slice() else { return None };
        Some(Self { tag: FileTag::parse(key, version)?, record: LedgerRecord::parse(record)? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::landing::file_name;

    fn random_record(random: &mut fastrand::Rng) -> LedgerRecord {
        let (arrived, landed_at) = (random.i64(..), random.i64(..));
        let digest = format!("{:032x}", random.u128(..) >> random.u32(..128));
        let [inserts, updates, before_images, deletes] = [(); 4].map(|()| random.u64(..) >> random.u32(..64));
        let counts = Counts { inserts, updates, before_images, deletes };
        let loaded_as = random.bool().then(|| LoadedAs { size: random.u64(..), is_snapshot: random.bool() });
        match random.u8(..11) {
            0 => LedgerRecord::Commit,
            1 => LedgerRecord::Done { arrived, landed_at, digest, counts, loaded_as },
            2 => LedgerRecord::Skipped { arrived, landed_at, digest: Some(digest) },
            3 => LedgerRecord::Skipped { arrived, landed_at, digest: None },
            4 => LedgerRecord::Failed { arrived, number: random.u32(1..), message_hash: random.u64(..) },
            5 => LedgerRecord::Dismissed,
            6 => LedgerRecord::Accepted,
            7 => LedgerRecord::Withdrawn(Withdrawal::Replaced),
            8 => LedgerRecord::Withdrawn(Withdrawal::Retracted),
            9 => LedgerRecord::Uncorrected,
            _ => LedgerRecord::Placed,
        }
    }

    #[test]
    fn a_name_reads_back_and_one_that_lost_or_gained_a_word_is_refused() {
        let mut random = fastrand::Rng::with_seed(11);
        for number in 0..2_000 {
            let tag = FileTag::of(&format!("acme/m3/T/{number}.json"), "v1");
            let key = LedgerKey { tag, record: random_record(&mut random) };
            let spelled = key.within(UNPLACED_LEDGER);
            let name = file_name(&spelled);
            assert_eq!(LedgerKey::parse(name), Some(key));

            let mut words: Vec<_> = name.split('.').collect();
            words.remove(random.usize(..words.len()));
            for damaged in [words.join("."), format!("{name}.1"), format!("{name} (1)")] {
                assert_eq!(LedgerKey::parse(&damaged), None, "{damaged}");
            }
        }
    }
}
