//! One version of one key in landing, and the names that it goes by.

use std::sync::Arc;

use erpipe_model::keys::FileTag;
use erpipe_store::Version;
use xxhash_rust::xxh3::xxh3_64;

/// A file whose time is further ahead of its arrival is dated wrongly.
const MOST_SECONDS_AHEAD: i64 = 3600;

/// A version, with those before it where the store keeps them.
#[derive(Clone, Debug)]
pub(crate) struct LandedFile {
    pub version: Version,
    /// Those of its key but the last, oldest first.
    overwritten: Arc<[Version]>,
    /// How many of them came before it.
    position: usize,
    /// Whether those are only the ones that bear on it, and the key has further versions.
    pub is_abridged: bool,
}

impl LandedFile {
    /// Takes versions as a store lists them: by key, and then oldest first.
    pub fn from_listing(versions: Vec<Version>) -> Vec<Self> {
        let mut files = Vec::with_capacity(versions.len());
        let mut versions = versions.into_iter().peekable();
        while let Some(first) = versions.next() {
            let mut of_key = vec![first];
            while let Some(later) = versions.next_if(|later| later.key == of_key[0].key) {
                of_key.push(later);
            }
            let overwritten =
                if of_key.len() > 1 { of_key[..of_key.len() - 1].into() } else { Arc::default() };
            for (position, version) in of_key.into_iter().enumerate() {
                files.push(Self {
                    version,
                    overwritten: Arc::clone(&overwritten),
                    position,
                    is_abridged: false,
                });
            }
        }
        files
    }

    /// A version of whose key the store has no other.
    pub fn alone(version: Version) -> Self {
        Self { version, overwritten: Arc::default(), position: 0, is_abridged: false }
    }

    /// A version with those before it that bear on it, oldest first.
    pub fn abridged(version: Version, earlier: Vec<Version>) -> Self {
        Self { version, position: earlier.len(), overwritten: earlier.into(), is_abridged: true }
    }

    /// Leaves out the earlier versions that arrived before a time.
    pub fn forget_before(&mut self, arrived: i64) {
        let later = self.earlier().iter().filter(|version| version.arrived >= arrived);
        self.overwritten = later.cloned().collect();
        self.position = self.overwritten.len();
    }

    /// The versions before it, oldest first.
    pub fn earlier(&self) -> &[Version] {
        &self.overwritten[..self.position]
    }
}

/// When a file landed, in seconds, as far as the store can tell.
pub(crate) fn stated_landing(landed: &LandedFile) -> i64 {
    let version = &landed.version;
    let is_ahead = version.modified_seconds() > version.arrived_seconds() + MOST_SECONDS_AHEAD;
    // A multipart upload bears the time at which it began, which may be before that of the version that it overwrites.
    if is_ahead || !landed.earlier().is_empty() {
        version.arrived_seconds()
    } else {
        version.modified_seconds()
    }
}

/// What stands for a version in the ledger.
pub(crate) fn tag_of(version: &Version) -> FileTag {
    FileTag::of(&version.key, &version.id)
}

/// A file's `_file_id`. Among the files of one key and second, ids sort by `order`, which is how the
/// views know it.
pub fn file_id(key: &str, landed_at: i64, order: u32, digest: &str) -> String {
    let key_and_second = xxh3_64(format!("{landed_at}/{key}").as_bytes());
    format!("{key_and_second:016x}{order:08x}{}", digest.get(..8).unwrap_or(digest))
}
