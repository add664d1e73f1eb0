//! What has landed and been decided, kept plainly, and what the table must therefore hold.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use erpipe_model::keys::FileTag;

use crate::parts::Row;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Change,
    Snapshot,
    /// One of a folder's files.
    Member,
}

#[derive(Clone, Debug)]
pub struct File {
    pub key: String,
    pub version: String,
    pub second: i64,
    pub role: Role,
    pub rows: Vec<Row>,
    /// It ends amid a record.
    pub is_broken: bool,
    /// It is a snapshot with one key twice.
    pub is_held: bool,
    /// It begins with the bytes of the version before.
    pub has_grown: bool,
    pub is_retracted: bool,
    pub may_be_retracted: bool,
    pub may_be_dismissed: bool,
    pub may_be_accepted: bool,
}

/// One that has its `_SUCCESS`.
#[derive(Clone, Debug)]
pub struct Folder {
    pub prefix: String,
    /// When that first landed.
    pub second: i64,
    /// Whether it landed after all the files.
    pub is_last: bool,
}

/// In the order of arrival.
#[derive(Clone, Debug, Default)]
pub struct Timeline {
    pub files: Vec<File>,
    pub folders: Vec<Folder>,
    pub may_be_reloaded: bool,
}

impl File {
    pub fn new(key: String, role: Role, rows: Vec<Row>) -> Self {
        Self {
            key,
            version: String::new(),
            second: 0,
            role,
            rows,
            is_broken: false,
            is_held: false,
            has_grown: false,
            is_retracted: false,
            may_be_retracted: false,
            may_be_dismissed: false,
            may_be_accepted: false,
        }
    }

    pub fn json(&self) -> String {
        let member = |(name, cell): (&String, &String)| match cell.starts_with(|c: char| c.is_ascii_digit()) {
            true => format!("\"{name}\":{cell}"),
            false => format!("\"{name}\":\"{cell}\""),
        };
        let lines = self
            .rows
            .iter()
            .map(|row| format!("{{{}}}\n", row.iter().map(member).collect::<Vec<_>>().join(",")));
        lines.chain(self.is_broken.then(|| "{\"CONO\":".to_owned())).collect()
    }

    fn is_like(&self, other: &Self) -> bool {
        self.key == other.key && self.json() == other.json()
    }

    fn stamped(&self) -> Vec<Row> {
        let stamp = |(number, row): (usize, &Row)| {
            let op = if is_delete(row) { "delete" } else { "insert" };
            let added = [
                ("_op", op.to_owned()),
                ("_file", self.key.clone()),
                ("_row", number.to_string()),
                ("_landed_at", (self.second * 1_000_000).to_string()),
            ];
            row.clone().into_iter().chain(added.map(|(name, cell)| (name.to_owned(), cell))).collect()
        };
        (1..).zip(&self.rows).map(stamp).collect()
    }
}

impl fmt::Display for File {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let tag = FileTag::of(&self.key, &self.version);
        let quantities: Vec<_> = self.rows.iter().map(|row| row["QTY"].as_str()).collect();
        write!(out, "{} {} at {}: {}", self.key, tag.version_name(), self.second, quantities.join(" "))?;
        let marks = [
            (self.is_broken, "broken"),
            (self.is_held, "held"),
            (self.has_grown, "grown"),
            (self.is_retracted, "retracted"),
            (self.may_be_dismissed, "dismissed?"),
            (self.may_be_accepted, "accepted?"),
        ];
        marks.iter().filter(|(is_set, _)| *is_set).try_for_each(|(_, mark)| write!(out, ", {mark}"))
    }
}

fn is_delete(row: &Row) -> bool {
    row.get("deleted").is_some_and(|cell| cell == "true")
}

/// What must become of a file.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Duty {
    Loads,
    /// Unless it loads, `status` must show it.
    MayFail,
    Fails,
    /// Either gives the same table.
    MayRepeat,
    StaysOut,
}

impl Timeline {
    /// Whether a file's key had its bytes before, and others in between.
    pub fn has_returned_to(&self, last: &File) -> bool {
        let versions = self.files.iter().rev().filter(|file| file.key == last.key);
        versions.skip_while(|file| file.is_like(last)).any(|file| file.is_like(last))
    }

    pub fn has_grown(&self, key: &str) -> bool {
        self.files.iter().any(|file| file.key == key && file.has_grown)
    }

    fn versions_after(&self, index: usize) -> impl Iterator<Item = (usize, &File)> {
        self.files
            .iter()
            .enumerate()
            .skip(index + 1)
            .filter(move |(_, later)| later.key == self.files[index].key)
    }

    /// Whether it has grown, perhaps through versions that were cut off, into one that is whole.
    fn is_replaced(&self, index: usize) -> bool {
        let later = self.versions_after(index).map(|(_, later)| later);
        let others = later.skip_while(|later| later.is_like(&self.files[index]));
        others.take_while(|later| later.has_grown).any(|later| !later.is_broken)
    }

    /// Whether its bytes came again after a version that is retracted. They take its place if that came first.
    fn is_put_back(&self, index: usize) -> bool {
        let mut later = self.versions_after(index).skip_while(|(_, later)| !later.is_retracted).skip(1);
        later.any(|(_, later)| later.json().starts_with(&self.files[index].json()))
    }

    fn duty(&self, index: usize) -> Duty {
        let file = &self.files[index];
        let earlier = &self.files[..index];
        let before = earlier.iter().rposition(|before| before.key == file.key);
        let has_conflict = file.rows.iter().any(|row| row.get("MIXED").is_some_and(|cell| cell == "x"));
        if file.is_retracted || file.json().is_empty() {
            return Duty::StaysOut;
        }
        if self.is_replaced(index) {
            // After a reload it may have loaded again, and only that version has grown.
            let is_sent_again = self.versions_after(index).next().is_some_and(|(_, next)| next.is_like(file));
            return if self.may_be_reloaded && is_sent_again { Duty::MayRepeat } else { Duty::StaysOut };
        }
        if self.is_put_back(index) && !file.is_broken {
            return Duty::MayRepeat;
        }
        let is_like_retracted = self.files.iter().any(|other| other.is_retracted && other.is_like(file));
        if let Some(before) = before.filter(|&before| earlier[before].is_like(file)) {
            let is_change = |other: &File| !other.rows.is_empty() && !other.is_broken && !other.is_retracted;
            match file.role {
                // It is held if the retraction came first.
                _ if is_like_retracted => return Duty::MayRepeat,
                Role::Snapshot if earlier[before + 1..].iter().any(is_change) => {}
                Role::Snapshot => return Duty::MayRepeat,
                Role::Change | Role::Member if earlier[before].may_be_dismissed => return Duty::MayRepeat,
                Role::Change if self.may_be_reloaded => return Duty::MayRepeat,
                Role::Change | Role::Member => return Duty::StaysOut,
            }
        }
        if file.is_broken || (file.is_held && !file.may_be_accepted) {
            Duty::Fails
        } else if has_conflict || file.is_held || is_like_retracted {
            Duty::MayFail
        } else {
            Duty::Loads
        }
    }

    /// Whether a later version is a snapshot, or is the only one that ever loaded.
    fn is_corrected(&self, index: usize, loaded: &BTreeSet<usize>) -> bool {
        let has_loaded =
            |(other, file): &(usize, &File)| file.key == self.files[index].key && loaded.contains(other);
        let loads = self.files.iter().enumerate().filter(has_loaded).count();
        let mut later = self.versions_after(index).filter(|(later, _)| loaded.contains(later));
        later.any(|(_, later)| later.role == Role::Snapshot || loads == 1)
    }

    /// Sets each landed file against the `published` ones, of which every row has its `_file_id`.
    /// `failed` are the keys that `status` shows as failed. Returns the files that have loaded.
    pub fn account_for(&self, published: &[Vec<Row>], failed: &[String]) -> Result<BTreeSet<usize>, String> {
        let is_own = |(name, _): &(String, String)| name != "_file_id" && !name.starts_with("_snapshot");
        let plain = |rows: &Vec<Row>| {
            rows.iter().map(|row| row.clone().into_iter().filter(is_own).collect()).collect()
        };
        let mut unclaimed: Vec<Vec<Row>> = published.iter().map(plain).collect();
        let mut loaded = BTreeSet::new();
        // Two versions of one second can have the same rows, so those that must load choose first.
        for duty in [Duty::Loads, Duty::MayFail, Duty::MayRepeat] {
            for index in (0..self.files.len())
                .filter(|&index| self.duty(index) == duty && !self.files[index].is_broken)
            {
                if let Some(found) = unclaimed.iter().position(|rows| *rows == self.files[index].stamped()) {
                    unclaimed.remove(found);
                    loaded.insert(index);
                }
            }
        }
        if !unclaimed.is_empty() {
            return Err(format!(
                "rows are published twice, changed, or from a file that is out: {unclaimed:?}"
            ));
        }
        for (index, file) in self.files.iter().enumerate().filter(|(index, _)| !loaded.contains(index)) {
            let is_known =
                failed.contains(&file.key) || file.may_be_dismissed || self.is_corrected(index, &loaded);
            match self.duty(index) {
                Duty::Loads => return Err(format!("the rows of file {index} are lost")),
                Duty::MayFail | Duty::Fails if !is_known => {
                    return Err(format!("file {index} has not loaded, and nothing says so"));
                }
                Duty::MayFail | Duty::Fails | Duty::MayRepeat | Duty::StaysOut => {}
            }
        }
        Ok(loaded)
    }

    /// `ITNO | QTY` of each current row, given the files that have loaded.
    pub fn current(&self, loaded: &BTreeSet<usize>, reloads: &[i64]) -> Vec<String> {
        // Each with when it counts, and whether it is the whole table.
        let mut arrivals: Vec<_> = reloads.iter().map(|&second| (second, "", true, Vec::new())).collect();
        for file in loaded.iter().map(|&index| &self.files[index]).filter(|file| file.role != Role::Member) {
            arrivals.push((file.second, &file.key, file.role == Role::Snapshot, file.rows.clone()));
        }
        for Folder { prefix, second, .. } in &self.folders {
            let members = self.files.iter().filter(|file| file.key.starts_with(prefix));
            arrivals.push((*second, prefix, true, members.flat_map(|file| file.rows.clone()).collect()));
        }
        arrivals.sort_by_key(|(second, key, ..)| (*second, *key));

        let mut last = BTreeMap::<String, Row>::new();
        for (.., is_whole, rows) in arrivals {
            if is_whole {
                last.clear();
            }
            for row in rows {
                if last
                    .get(&row["ITNO"])
                    .is_none_or(|last| row.get("variationNumber") >= last.get("variationNumber"))
                {
                    last.insert(row["ITNO"].clone(), row);
                }
            }
        }
        last.values()
            .filter(|row| !is_delete(row))
            .map(|row| format!("'{}' | {}", row["ITNO"], row["QTY"]))
            .collect()
    }
}
