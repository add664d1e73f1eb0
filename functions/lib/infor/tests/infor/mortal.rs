//! A view of a store for a process that gets killed: from some write on, nothing works.

use std::io::Read;
use std::ops::Range;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering::SeqCst};

use erpipe_store::{Bytes, Error, Memory, Result, Store, Upload, Version};

pub struct Mortal<'a> {
    pub store: &'a Memory,
    /// Each write takes two steps, so that death comes just before it or just after.
    pub steps_left: &'a AtomicI64,
    /// Counts each request that reads, and each key that is listed.
    pub reads: &'a AtomicU64,
}

impl Mortal<'_> {
    fn spend(&self, steps: i64) -> Result<&Memory> {
        match self.steps_left.fetch_sub(steps, SeqCst) - steps {
            0.. => Ok(self.store),
            _ => Err(Error::unavailable("the process", "killed")),
        }
    }
}

impl Store for Mortal<'_> {
    fn url(&self, key: &str) -> String {
        self.store.url(key)
    }

    fn list(&self, prefix: &str) -> Result<Vec<String>> {
        let keys = self.spend(0)?.list(prefix)?;
        self.reads.fetch_add(1 + keys.len() as u64, SeqCst);
        Ok(keys)
    }

    fn folders(&self, prefix: &str) -> Result<Vec<String>> {
        self.reads.fetch_add(1, SeqCst);
        self.spend(0)?.folders(prefix)
    }

    fn get(&self, key: &str) -> Result<Bytes> {
        self.reads.fetch_add(1, SeqCst);
        self.spend(0)?.get(key)
    }

    fn create(&self, key: &str, body: &[u8]) -> Result<bool> {
        let created = self.spend(1)?.create(key, body)?;
        self.spend(1).map(|_| created)
    }

    fn upload(&self, key: &str) -> Result<Box<dyn Upload>> {
        assert!(key.starts_with("config/"), "only the catalog may be overwritten");
        self.spend(1)?.upload(key)
    }

    fn versions(&self, _: &str) -> Result<Vec<Version>> {
        panic!("a pull may not list versions")
    }

    fn open(&self, _: &Version) -> Result<Box<dyn Read + Send>> {
        panic!("a pull may not read versions")
    }

    fn get_range(&self, _: &str, _: Range<u64>) -> Result<Bytes> {
        panic!("a pull may not read ranges")
    }

    fn copy(&self, _: &str, _: &str) -> Result<()> {
        panic!("a pull may not copy")
    }

    fn delete(&self, _: &[String]) -> Result<()> {
        panic!("a pull may not delete")
    }
}
