//! A versioned bucket in memory.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, Cursor, Read, Write};
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;

use crate::error::{Error, Result};
use crate::store::{NANOS_PER_SECOND, Store, Upload, Version};

/// A store that keeps every version and has a clock that can be set. Its clones share their objects.
#[derive(Clone, Default)]
pub struct Memory {
    contents: Arc<Mutex<Contents>>,
}

#[derive(Default)]
struct Contents {
    objects: BTreeMap<String, Vec<(Version, Bytes)>>,
    seconds: i64,
    writes: i64,
}

impl Contents {
    fn add(&mut self, key: &str, body: Bytes) {
        self.writes += 1;
        let modified = self.seconds * NANOS_PER_SECOND + self.writes;
        let versions = self.objects.entry(key.to_owned()).or_default();
        versions.iter_mut().for_each(|(version, _)| version.is_latest = false);
        let (key, id, size) = (key.to_owned(), self.writes.to_string(), body.len() as u64);
        let etag = Some(format!("{:016x}", BuildHasherDefault::<DefaultHasher>::default().hash_one(&body)));
        versions.push((Version { key, id, size, modified, arrived: modified, etag, is_latest: true }, body));
    }

    fn under<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (&'a String, &'a Vec<(Version, Bytes)>)> {
        self.objects.range(prefix.to_owned()..).take_while(move |(key, _)| key.starts_with(prefix))
    }
}

impl Memory {
    /// Sets the modification time of the objects that are written from now on.
    pub fn set_clock(&self, seconds: i64) {
        self.contents.lock().seconds = seconds;
    }
}

impl Store for Memory {
    fn url(&self, key: &str) -> String {
        format!("memory://{key}")
    }

    fn list(&self, prefix: &str) -> Result<Vec<String>> {
        Ok(self.contents.lock().under(prefix).map(|(key, _)| key.clone()).collect())
    }

    fn folders(&self, prefix: &str) -> Result<Vec<String>> {
        let keys = self.list(prefix)?;
        let names = keys.iter().filter_map(|key| key[prefix.len()..].split_once('/'));
        let mut names: Vec<_> = names.map(|(name, _)| name.to_owned()).collect();
        names.sort_unstable();
        names.dedup();
        Ok(names)
    }

    fn versions(&self, prefix: &str) -> Result<Vec<Version>> {
        let contents = self.contents.lock();
        Ok(contents.under(prefix).flat_map(|(_, all)| all).map(|(version, _)| version.clone()).collect())
    }

    fn open(&self, wanted: &Version) -> Result<Box<dyn Read + Send>> {
        let contents = self.contents.lock();
        let mut versions = contents.objects.get(&wanted.key).into_iter().flatten();
        match versions.find(|(version, _)| version.id == wanted.id) {
            Some((_, body)) => Ok(Box::new(Cursor::new(body.clone()))),
            None => Err(Error::NotFound(self.url(&wanted.key))),
        }
    }

    fn get(&self, key: &str) -> Result<Bytes> {
        let contents = self.contents.lock();
        let latest = contents.objects.get(key).and_then(|versions| versions.last());
        latest.map(|(_, body)| body.clone()).ok_or_else(|| Error::NotFound(self.url(key)))
    }

    fn get_range(&self, key: &str, range: Range<u64>) -> Result<Bytes> {
        let body = self.get(key)?;
        let part = body.get(range.start as usize..range.end as usize);
        part.map(|part| body.slice_ref(part))
            .ok_or_else(|| Error::unavailable(self.url(key), "no such range"))
    }

    fn create(&self, key: &str, body: &[u8]) -> Result<bool> {
        let mut contents = self.contents.lock();
        let is_new = !contents.objects.contains_key(key);
        if is_new {
            contents.add(key, Bytes::copy_from_slice(body));
        }
        Ok(is_new)
    }

    fn upload(&self, key: &str) -> Result<Box<dyn Upload>> {
        Ok(Box::new(MemoryUpload { store: self.clone(), key: key.to_owned(), body: Vec::new() }))
    }

    fn copy(&self, from: &str, to: &str) -> Result<()> {
        self.create(to, &self.get(from)?).map(drop)
    }

    fn delete(&self, keys: &[String]) -> Result<()> {
        let mut contents = self.contents.lock();
        keys.iter().for_each(|key| drop(contents.objects.remove(key)));
        Ok(())
    }
}

struct MemoryUpload {
    store: Memory,
    key: String,
    body: Vec<u8>,
}

impl Write for MemoryUpload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.body.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Upload for MemoryUpload {
    fn finish(self: Box<Self>) -> Result<()> {
        self.store.contents.lock().add(&self.key, self.body.into());
        Ok(())
    }
}
