//! A store that can be written to without changing it, for a dry run.

use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use crate::error::{Result, found};
use crate::store::{Store, Upload, Version};

/// Reads from both stores, and writes to `scratch` alone. What is in `base` cannot be deleted.
pub struct Overlay {
    /// It is only read.
    pub base: Arc<dyn Store>,
    /// It takes every write.
    pub scratch: Arc<dyn Store>,
}

impl Overlay {
    fn in_either<T>(&self, read: impl Fn(&dyn Store) -> Result<T>) -> Result<T> {
        match found(read(&*self.scratch))? {
            Some(found) => Ok(found),
            None => read(&*self.base),
        }
    }

    fn in_both(&self, list: impl Fn(&dyn Store) -> Result<Vec<String>>) -> Result<Vec<String>> {
        let mut names = [list(&*self.base)?, list(&*self.scratch)?].concat();
        names.sort();
        names.dedup();
        Ok(names)
    }
}

impl Store for Overlay {
    fn url(&self, key: &str) -> String {
        self.base.url(key)
    }

    fn list(&self, prefix: &str) -> Result<Vec<String>> {
        self.in_both(|store| store.list(prefix))
    }

    fn folders(&self, prefix: &str) -> Result<Vec<String>> {
        self.in_both(|store| store.folders(prefix))
    }

    fn versions(&self, prefix: &str) -> Result<Vec<Version>> {
        let mut versions = [self.base.versions(prefix)?, self.scratch.versions(prefix)?].concat();
        versions.sort_by(|one, other| one.key.cmp(&other.key));
        Ok(versions)
    }

    fn open(&self, version: &Version) -> Result<Box<dyn Read + Send>> {
        self.in_either(|store| store.open(version))
    }

    fn get(&self, key: &str) -> Result<Bytes> {
        self.in_either(|store| store.get(key))
    }

    fn get_range(&self, key: &str, range: Range<u64>) -> Result<Bytes> {
        self.in_either(|store| store.get_range(key, range.clone()))
    }

    fn create(&self, key: &str, body: &[u8]) -> Result<bool> {
        let is_in_base = self.base.list(key)?.iter().any(|listed| listed == key);
        Ok(!is_in_base && self.scratch.create(key, body)?)
    }

    fn upload(&self, key: &str) -> Result<Box<dyn Upload>> {
        self.scratch.upload(key)
    }

    fn copy(&self, from: &str, to: &str) -> Result<()> {
        self.scratch.copy(from, to)
    }

    fn delete(&self, keys: &[String]) -> Result<()> {
        self.scratch.delete(keys)
    }
}
