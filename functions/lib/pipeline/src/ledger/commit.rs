//! What a file became. The ledger and the job files hold this as JSON.

use erpipe_engine::plan::SampledRow;
use erpipe_engine::write::Output;
use erpipe_model::keys::{self, FileTag, WorkOwner};
use erpipe_model::landing::SUCCESS_MARKER;
use erpipe_model::{Counts, SetAside, TableId};
use serde::{Deserialize, Serialize};

use crate::clock::now;

/// One file of the output, while it is under `work/`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Part {
    pub key: String,
    pub output: Output,
    pub rows: u64,
    pub bytes: u64,
}

impl Part {
    pub fn is_export(&self) -> bool {
        matches!(self.output, Output::Export { .. })
    }
}

/// The account of one attempt at a file. The first that reaches the ledger is the file's only one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Commit {
    pub table: TableId,
    pub generation: u32,
    /// The version that the warehouse must fit before the parts are published.
    pub schema_version: u32,
    /// In landing.
    pub key: String,
    pub tag: FileTag,
    pub file_id: String,
    pub size: u64,
    /// In nanoseconds. The other times are in seconds.
    pub arrived: i64,
    pub landed_at: i64,
    pub converted_at: i64,
    pub digest: String,
    pub counts: Counts,
    #[serde(default, skip_serializing_if = "SetAside::is_empty")]
    pub set_aside: SetAside,
    pub parts: Vec<Part>,
    /// Whether a snapshot folder may be waiting for the file.
    pub is_in_folder: bool,
    /// Whether it is a snapshot, or part of one. A commit of format 1 does not say.
    pub is_snapshot: Option<bool>,
    /// The earlier versions whose place it takes, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replaces: Vec<FileTag>,
    /// Of a file in a snapshot folder, for the key guard.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub key_sample: Vec<SampledRow>,
    /// The files that a manifest lists. One of format 1 does not say.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<FileTag>,
}

impl Commit {
    /// A commit without a file id and without parts. Once it is in the ledger, no attempt at the file can win.
    pub fn void(WorkOwner { table, generation, tag }: WorkOwner, key: &str) -> Self {
        Self {
            table,
            generation,
            schema_version: 0,
            key: key.to_owned(),
            tag,
            file_id: String::new(),
            size: 0,
            arrived: 0,
            landed_at: 0,
            converted_at: now(),
            digest: String::new(),
            counts: Counts::default(),
            set_aside: SetAside::default(),
            parts: Vec::new(),
            is_in_folder: false,
            is_snapshot: None,
            replaces: Vec::new(),
            key_sample: Vec::new(),
            members: Vec::new(),
        }
    }

    pub fn is_void(&self) -> bool {
        self.file_id.is_empty()
    }

    /// Of a manifest of format 1: whether a file is in its folder, and had landed when the manifest was written.
    pub fn may_list(&self, file: &Self) -> bool {
        let folder = self.key.strip_suffix(SUCCESS_MARKER);
        folder.is_some_and(|folder| file.key.starts_with(folder)) && file.arrived <= self.arrived
    }

    pub fn owner(&self) -> WorkOwner {
        WorkOwner { table: self.table.clone(), generation: self.generation, tag: self.tag }
    }

    /// Each Parquet part with its key in `ready/`.
    pub fn ready_parts(&self) -> Vec<(&Part, String)> {
        let mut parts = Vec::new();
        for (number, part) in (1..).zip(&self.parts) {
            if let Output::Part { folder } = &part.output {
                parts.push((
                    part,
                    keys::ready_part(&self.table, self.generation, folder, &self.file_id, number),
                ));
            }
        }
        parts
    }

    /// Each export with its key in a folder of exports.
    pub fn exports_in(&self, folder: &str) -> Vec<(&Part, String)> {
        let mut exports = Vec::new();
        for part in &self.parts {
            if let Output::Export { name } = &part.output {
                exports.push((part, keys::export(folder, &self.file_id, name)));
            }
        }
        exports
    }

    /// The parts' keys under `work/`.
    pub fn work(&self) -> Vec<String> {
        self.parts.iter().map(|part| part.key.clone()).collect()
    }
}
