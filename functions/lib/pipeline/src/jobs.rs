//! Job files: how one function tells the next what to do.

use erpipe_engine::plan::{OutputColumn, Split};
use erpipe_model::TableId;
use erpipe_model::keys::{self, FileTag, WorkOwner};
use erpipe_store::{Store, Version, record};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::ledger::Commit;

/// The functions that take jobs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    /// Reads a landed file and makes every check on it.
    Convert,
    /// Gives columns their names.
    Translate,
    /// Splits rows, and writes exports.
    Partition,
    /// Publishes a file's commit.
    Snowpipe,
}

impl Function {
    /// In the order in which a file passes them.
    pub const ALL: [Self; 4] = [Self::Convert, Self::Translate, Self::Partition, Self::Snowpipe];

    /// The name of its binary, and of its folder of jobs.
    pub fn name(self) -> &'static str {
        match self {
            Self::Convert => "convert",
            Self::Translate => "translate",
            Self::Partition => "partition",
            Self::Snowpipe => "snowpipe",
        }
    }

    /// The folder in the lake where its job files appear.
    pub fn jobs(self) -> String {
        keys::jobs(self.name())
    }
}

/// Word that an object has landed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    /// In landing.
    pub key: String,
    /// The store's id. Without one, the notice stands for every version of the key.
    pub version: Option<String>,
}

impl Notice {
    pub(crate) fn of(version: &Version) -> Self {
        Self { key: version.key.clone(), version: Some(version.id.clone()) }
    }
}

/// What `convert` is to do.
#[derive(Serialize, Deserialize)]
pub(crate) struct ConvertJob {
    #[serde(flatten)]
    pub notice: Notice,
    /// Without one, the file is for the live generation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rebuild: Option<RebuildTurn>,
    /// For a `_SUCCESS`: the file in its folder that has just been published.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub member: Option<FileTag>,
}

/// A file's place in a rebuild that the functions do, round by round.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct RebuildTurn {
    pub generation: u32,
    /// Names the round.
    pub round: String,
    /// Whether every file before it has been dealt with, so that it may pin types.
    pub is_next: bool,
}

impl RebuildTurn {
    /// The marker by which `convert` says that it has left a file for a later round.
    pub fn deferral(&self, table: &TableId, tag: FileTag) -> String {
        let owner = WorkOwner { table: table.clone(), generation: self.generation, tag };
        keys::work_part(&owner.folder(&self.round), 1, "deferred")
    }
}

/// A converted file that is not committed yet, with its settings frozen, so that no later step sees others.
#[derive(Serialize, Deserialize)]
pub(crate) struct Draft {
    pub commit: Commit,
    #[serde(rename = "headings")]
    pub columns: Vec<OutputColumn>,
    pub split: Split,
}

impl Draft {
    /// The one further function that must write the file's parts, if any must. `partition` writes
    /// every column anew, so it gives the names as well.
    pub fn rewriter(&self) -> Option<Function> {
        if self.commit.parts.is_empty() {
            None
        } else if self.split.is_needed() {
            Some(Function::Partition)
        } else if self.columns.iter().any(OutputColumn::is_renamed) {
            Some(Function::Translate)
        } else {
            None
        }
    }
}

/// A name that no other job or attempt has.
pub(crate) fn unique_name() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

/// Leaves a job in the lake, which S3 announces to the function's queue.
pub(crate) fn send(lake: &dyn Store, to: Function, job: &impl Serialize) -> Result<()> {
    record::create(lake, &keys::job(to.name(), &unique_name()), job)?;
    Ok(())
}
