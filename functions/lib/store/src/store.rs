//! What erpipe needs of a bucket, and of the place where secrets are kept.

use std::io::{self, Read, Write};
use std::ops::Range;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// One version of a key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    /// Relative to the store's root, with `/` between names.
    pub key: String,
    /// Tells this version from the key's others.
    pub id: String,
    /// In bytes.
    pub size: u64,
    /// Modification time in nanoseconds since 1970. Where the store counts whole seconds, the
    /// fraction numbers the key's versions within that second.
    pub modified: i64,
    /// Orders a key's versions by arrival, which a copied modification time does not.
    pub arrived: i64,
    /// Equal tags mean equal bytes; different tags mean nothing.
    pub etag: Option<String>,
    /// False where the key has since been overwritten or deleted.
    pub is_latest: bool,
}

/// The unit of the times of a [`Version`].
pub const NANOS_PER_SECOND: i64 = 1_000_000_000;

impl Version {
    /// The modification time in seconds since 1970.
    pub fn modified_seconds(&self) -> i64 {
        self.modified.div_euclid(NANOS_PER_SECOND)
    }

    /// The time of arrival in seconds since 1970.
    pub fn arrived_seconds(&self) -> i64 {
        self.arrived / NANOS_PER_SECOND
    }
}

/// The start of a listing of versions.
#[derive(Debug, Default)]
pub struct Page {
    /// By key and then oldest first.
    pub versions: Vec<Version>,
    /// Whether the listing may go on. The last key may then lack its older versions.
    pub has_more: bool,
}

impl Page {
    /// The first `most` of a whole listing, counted as S3 does, from a key's newest version.
    pub fn first(mut versions: Vec<Version>, most: usize) -> Self {
        let Some(last) = versions.get(most.saturating_sub(1)).filter(|_| versions.len() > most) else {
            return Self { versions, has_more: false };
        };
        let start = versions.partition_point(|version| version.key < last.key);
        let end = versions.partition_point(|version| version.key <= last.key);
        versions.truncate(end);
        versions.drain(start..start + end - most.max(1));
        Self { versions, has_more: true }
    }
}

/// Hears one item of a listing. An error ends the listing.
pub type Visit<'a, T> = &'a mut dyn FnMut(T) -> Result<()>;

/// An object on its way into a store. Dropping it unfinished leaves nothing.
pub trait Upload: Write + Send {
    /// Makes the object visible, in place of any other under its key.
    fn finish(self: Box<Self>) -> Result<()>;
}

/// A folder or a bucket. Every write is all or nothing.
pub trait Store: Send + Sync {
    /// A key as users and SQL engines address it: an absolute path or an `s3://` URL.
    fn url(&self, key: &str) -> String;

    /// The keys that start with `prefix`, sorted.
    fn list(&self, prefix: &str) -> Result<Vec<String>>;

    /// The names of the folders directly under `prefix`, which is empty or ends in `/`, sorted.
    fn folders(&self, prefix: &str) -> Result<Vec<String>>;

    /// Every kept version of the keys that start with `prefix`, by key and then oldest first.
    fn versions(&self, prefix: &str) -> Result<Vec<Version>>;

    /// The first versions under `prefix` whose keys come after a key: `most` of them, unless there are fewer.
    fn page(&self, prefix: &str, after: &str, most: usize) -> Result<Page> {
        let mut versions = self.versions(prefix)?;
        versions.retain(|version| version.key.as_str() > after);
        Ok(Page::first(versions, most))
    }

    /// The newest `most` versions of one key.
    fn newest(&self, key: &str, most: usize) -> Result<Page> {
        let Page { mut versions, has_more } = self.page(key, "", most)?;
        let listed = versions.len();
        versions.retain(|version| version.key == key);
        Ok(Page { has_more: has_more && versions.len() == listed, versions })
    }

    /// As [`Store::list`], without holding all the keys at once.
    fn each_key(&self, prefix: &str, visit: Visit<String>) -> Result<()> {
        self.list(prefix)?.into_iter().try_for_each(visit)
    }

    /// As [`Store::versions`], with the versions of one key at a time.
    fn each_history(&self, prefix: &str, visit: Visit<Vec<Version>>) -> Result<()> {
        let versions = self.versions(prefix)?;
        versions.chunk_by(|one, next| one.key == next.key).try_for_each(|of_key| visit(of_key.to_vec()))
    }

    /// Streams exactly this version, or fails.
    fn open(&self, version: &Version) -> Result<Box<dyn Read + Send>>;

    /// Reads a key's latest version whole.
    fn get(&self, key: &str) -> Result<Bytes>;

    /// Reads a range, which is not empty and lies within the object.
    fn get_range(&self, key: &str, range: Range<u64>) -> Result<Bytes>;

    /// Writes an object unless its key exists, and returns whether it did. A retried request can
    /// meet its own object, so `false` does not prove that another writer won.
    fn create(&self, key: &str, body: &[u8]) -> Result<bool>;

    /// Starts an object that may be large.
    fn upload(&self, key: &str) -> Result<Box<dyn Upload>>;

    /// Copies an object unless `to` exists.
    fn copy(&self, from: &str, to: &str) -> Result<()>;

    /// Deletes those of the keys that exist.
    fn delete(&self, keys: &[String]) -> Result<()>;

    /// As [`Store::copy`], for an object that may be too large for it. Such a one takes the place of any other.
    fn copy_of_size(&self, from: &str, to: &str, _bytes: u64) -> Result<()> {
        self.copy(from, to)
    }

    /// Copies an object in place of any other, by reading it.
    fn overwrite(&self, from: &str, to: &str) -> Result<()> {
        let mut original = self.open_latest(from)?;
        let mut upload = self.upload(to)?;
        io::copy(&mut original, &mut upload).map_err(|cause| Error::unavailable(self.url(to), cause))?;
        upload.finish()
    }

    /// Streams whichever version of a key is the latest.
    fn open_latest(&self, key: &str) -> Result<Box<dyn Read + Send>> {
        self.open(&self.latest(key)?)
    }

    /// A key's latest version, unless it has been deleted.
    fn latest(&self, key: &str) -> Result<Version> {
        let latest = self.newest(key, 1)?.versions.pop().filter(|version| version.is_latest);
        latest.ok_or_else(|| Error::NotFound(self.url(key)))
    }

    /// Removes what killed writers have left under `prefix`. A bucket has a lifecycle rule for that.
    fn tidy(&self, _prefix: &str) {}

    /// Writes an object in place of any other under its key.
    fn put(&self, key: &str, body: &[u8]) -> Result<()> {
        let mut upload = self.upload(key)?;
        upload.write_all(body).map_err(|cause| Error::unavailable(self.url(key), cause))?;
        upload.finish()
    }
}

/// Where private keys and `.ionapi` files are kept.
pub trait Secrets: Send + Sync {
    /// A secret's current value, whether it was stored as text or as binary.
    fn read(&self, name: &str) -> Result<Vec<u8>>;
}
