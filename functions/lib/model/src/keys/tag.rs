//! What stands for a landed key and its versions in the lake's names. A million of them take 24 MB.

use std::fmt;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

pub(super) fn is_hash(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Stands for a landing key, which may be too long for a file's name. It prints as 24 hex digits.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct KeyHash(u64, u32);

impl KeyHash {
    /// The hash of a key in landing.
    pub fn of(key: &str) -> Self {
        let hash = xxh3_128(key.as_bytes());
        Self((hash >> 64) as u64, (hash >> 32) as u32)
    }

    fn parse(text: &str) -> Option<Self> {
        if !is_hash(text, 24) {
            return None;
        }
        Some(Self(u64::from_str_radix(&text[..16], 16).ok()?, u32::from_str_radix(&text[16..], 16).ok()?))
    }
}

impl fmt::Display for KeyHash {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:016x}{:08x}", self.0, self.1)
    }
}

impl fmt::Debug for KeyHash {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl From<KeyHash> for String {
    fn from(hash: KeyHash) -> Self {
        hash.to_string()
    }
}

impl TryFrom<String> for KeyHash {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text).ok_or_else(|| format!("{text:?} is no hash of a key"))
    }
}

/// Stands for one landed file, which is one version of one key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "StoredTag", into = "StoredTag")]
pub struct FileTag {
    /// The same for all versions of the key.
    pub key: KeyHash,
    version: u64,
}

impl FileTag {
    /// `version_id` is the store's own.
    pub fn of(key: &str, version_id: &str) -> Self {
        Self { key: KeyHash::of(key), version: xxh3_64(version_id.as_bytes()) }
    }

    /// What users call it, among the versions of its key.
    pub fn version_name(&self) -> String {
        format!("{:016x}", self.version)
    }

    pub(super) fn spell(&self) -> String {
        format!("{}.{}", self.key, self.version_name())
    }

    pub(super) fn parse(key: &str, version: &str) -> Option<Self> {
        if !is_hash(version, 16) {
            return None;
        }
        Some(Self { key: KeyHash::parse(key)?, version: u64::from_str_radix(version, 16).ok()? })
    }
}

#[derive(Serialize, Deserialize)]
struct StoredTag {
    key: String,
    version: String,
}

impl From<FileTag> for StoredTag {
    fn from(tag: FileTag) -> Self {
        Self { key: tag.key.to_string(), version: tag.version_name() }
    }
}

impl TryFrom<StoredTag> for FileTag {
    type Error = String;

    fn try_from(StoredTag { key, version }: StoredTag) -> Result<Self, String> {
        Self::parse(&key, &version).ok_or_else(|| format!("{key:?} and {version:?} are no tag of a file"))
    }
}
