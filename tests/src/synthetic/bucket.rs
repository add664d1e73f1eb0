//! A versioned bucket that counts its requests. A listing takes one for each 1,000 entries.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, Cursor, Read, Write};
use std::ops::{Bound, Range};
use std::sync::{Arc, Mutex, MutexGuard};

use erpipe_pipeline::now;
use erpipe_store::{Bytes, Error, NANOS_PER_SECOND, Page, Result, Store, Upload, Version, Visit};

const PAGE: usize = 1000;

/// Objects that are worked out when they are asked for. Each has one version.
pub(super) trait Past: Send + Sync {
    /// The first `most` under a prefix that come after a key.
    fn list(&self, prefix: &str, after: &str, most: usize) -> Vec<Version>;

    fn body(&self, key: &str) -> Option<Bytes>;
}

/// Changes a download.
type Network = Arc<dyn Fn(Box<dyn Read + Send>) -> Box<dyn Read + Send> + Send + Sync>;

/// Its clones share their objects.
#[derive(Clone, Default)]
pub struct Bucket(Arc<Mutex<Contents>>);

#[derive(Default)]
struct Contents {
    objects: BTreeMap<String, Vec<(Version, Bytes)>>,
    past: Option<Arc<dyn Past>>,
    network: Option<Network>,
    age: i64,
    writes: i64,
    requests: usize,
    last_request: Option<usize>,
}

impl Bucket {
    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.0.lock().expect("no thread panics with the lock")
    }

    pub(super) fn pretend(&self, past: Arc<dyn Past>) {
        self.contents().past = Some(past);
    }

    /// How many it has had.
    pub fn requests(&self) -> usize {
        self.contents().requests
    }

    /// Dates what is written from now on back by so many seconds.
    pub fn set_age(&self, seconds: i64) {
        self.contents().age = seconds;
    }

    /// Fails all requests after so many more, as if their sender had died. `None` ends that.
    pub fn fail_after(&self, requests: Option<usize>) {
        let mut contents = self.contents();
        contents.last_request = requests.map(|more| contents.requests + more);
    }

    /// Has every download pass through a function.
    pub fn set_network(
        &self,
        network: impl Fn(Box<dyn Read + Send>) -> Box<dyn Read + Send> + Send + Sync + 'static,
    ) {
        self.contents().network = Some(Arc::new(network));
    }

    /// Deletes one version for good, as a person or a lifecycle rule may.
    pub fn delete_version(&self, key: &str, id: &str) {
        let mut contents = self.contents();
        let versions = contents.objects.get_mut(key).expect("the key");
        versions.retain(|(version, _)| version.id != id);
        versions.last_mut().expect("another version").0.is_latest = true;
    }

    /// The size of all that has been written under a prefix.
    pub fn bytes_under(&self, prefix: &str) -> usize {
        let contents = self.contents();
        let own = contents.objects.iter().filter(|(key, _)| key.starts_with(prefix));
        own.flat_map(|(_, versions)| versions).map(|(_, body)| body.len()).sum()
    }

    /// Counts the requests that give so many entries.
    fn request(&self, entries: usize) -> Result<()> {
        let mut contents = self.contents();
        contents.requests += entries.div_ceil(PAGE).max(1);
        if contents.last_request.is_some_and(|last| contents.requests > last) {
            return Err(Error::unavailable("the bucket", "its sender has died"));
        }
        Ok(())
    }

    fn scan(&self, prefix: &str, after: &str, most: usize) -> Page {
        let enough = most.saturating_add(1);
        let contents = self.contents();
        let start = if after < prefix { Bound::Included(prefix) } else { Bound::Excluded(after) };
        let own = contents.objects.range::<str, _>((start, Bound::Unbounded));
        let mut versions = Vec::new();
        for (_, of_key) in own.take_while(|(key, _)| key.starts_with(prefix)) {
            let newest = &of_key[of_key.len().saturating_sub(enough)..];
            versions.extend(newest.iter().map(|(version, _)| version.clone()));
            if versions.len() >= enough {
                break;
            }
        }
        let past = contents.past.clone();
        drop(contents);
        versions.extend(past.into_iter().flat_map(|past| past.list(prefix, after, enough)));
        versions.sort_by(|one, other| one.key.cmp(&other.key));
        Page::first(versions, most)
    }

    fn body(&self, key: &str, id: Option<&str>) -> Result<Bytes> {
        let contents = self.contents();
        let mut versions = contents.objects.get(key).into_iter().flatten().rev();
        let own =
            versions.find(|(version, _)| id.is_none_or(|id| id == version.id)).map(|(_, body)| body.clone());
        let past = contents.past.clone();
        drop(contents);
        own.or_else(|| past?.body(key)).ok_or_else(|| Error::NotFound(self.url(key)))
    }

    /// Returns false if the key was there, and `is_new` forbids that.
    fn write(&self, key: &str, body: Bytes, is_new: bool) -> Result<bool> {
        self.request(1)?;
        let mut contents = self.contents();
        if is_new && contents.objects.contains_key(key) {
            return Ok(false);
        }
        contents.writes += 1;
        let arrived = (now() - contents.age) * NANOS_PER_SECOND + contents.writes;
        let version = Version {
            key: key.to_owned(),
            id: contents.writes.to_string(),
            size: body.len() as u64,
            modified: arrived,
            arrived,
            etag: Some(BuildHasherDefault::<DefaultHasher>::default().hash_one(&body).to_string()),
            is_latest: true,
        };
        let versions = contents.objects.entry(key.to_owned()).or_default();
        if let Some((last, _)) = versions.last_mut() {
            last.is_latest = false;
        }
        versions.push((version, body));
        Ok(true)
    }
}

impl Store for Bucket {
    fn url(&self, key: &str) -> String {
        format!("synthetic://{key}")
    }

    fn list(&self, prefix: &str) -> Result<Vec<String>> {
        let versions = self.scan(prefix, "", usize::MAX).versions.into_iter();
        let keys: Vec<_> = versions.filter(|version| version.is_latest).map(|version| version.key).collect();
        self.request(keys.len())?;
        Ok(keys)
    }

    fn folders(&self, prefix: &str) -> Result<Vec<String>> {
        let mut names = Vec::new();
        let mut entries = 0;
        let mut after = String::new();
        while let Some(next) = self.scan(prefix, &after, 1).versions.pop() {
            entries += 1;
            after = match next.key[prefix.len()..].split_once('/') {
                Some((name, _)) => {
                    names.push(name.to_owned());
                    format!("{prefix}{name}/{}", char::MAX)
                }
                None => next.key,
            };
        }
        self.request(entries)?;
        names.sort();
        Ok(names)
    }

    fn versions(&self, prefix: &str) -> Result<Vec<Version>> {
        Ok(self.page(prefix, "", usize::MAX)?.versions)
    }

    fn page(&self, prefix: &str, after: &str, most: usize) -> Result<Page> {
        let page = self.scan(prefix, after, most);
        self.request(page.versions.len())?;
        Ok(page)
    }

    fn each_key(&self, prefix: &str, visit: Visit<String>) -> Result<()> {
        self.each_history(prefix, &mut |mut history| visit(history.swap_remove(0).key))
    }

    fn each_history(&self, prefix: &str, visit: Visit<Vec<Version>>) -> Result<()> {
        let mut after = String::new();
        loop {
            let Page { mut versions, has_more } = self.page(prefix, &after, PAGE)?;
            if let Some(last) = versions.last().filter(|_| has_more) {
                after = last.key.clone();
                let listed = versions.extract_if(.., |version| version.key == after).count();
                let mut all = self.scan(&after, "", usize::MAX).versions;
                all.retain(|version| version.key == after);
                if all.len() > listed {
                    self.request(all.len() - listed)?;
                }
                versions.extend(all);
            }
            versions
                .chunk_by(|one, next| one.key == next.key)
                .try_for_each(|of_key| visit(of_key.to_vec()))?;
            if !has_more {
                return Ok(());
            }
        }
    }

    fn open(&self, version: &Version) -> Result<Box<dyn Read + Send>> {
        self.request(1)?;
        let download = Box::new(Cursor::new(self.body(&version.key, Some(&version.id))?));
        let network = self.contents().network.clone();
        Ok(match network {
            Some(network) => network(download),
            None => download,
        })
    }

    fn get(&self, key: &str) -> Result<Bytes> {
        self.request(1)?;
        self.body(key, None)
    }

    fn get_range(&self, key: &str, range: Range<u64>) -> Result<Bytes> {
        Ok(self.get(key)?.slice(range.start as usize..range.end as usize))
    }

    fn create(&self, key: &str, body: &[u8]) -> Result<bool> {
        self.write(key, Bytes::copy_from_slice(body), true)
    }

    fn upload(&self, key: &str) -> Result<Box<dyn Upload>> {
        Ok(Box::new(Pending { bucket: self.clone(), key: key.to_owned(), body: Vec::new() }))
    }

    fn copy(&self, from: &str, to: &str) -> Result<()> {
        self.write(to, self.body(from, None)?, true).map(drop)
    }

    fn delete(&self, keys: &[String]) -> Result<()> {
        if !keys.is_empty() {
            self.request(keys.len())?;
        }
        let mut contents = self.contents();
        for key in keys {
            contents.objects.remove(key);
        }
        Ok(())
    }
}

struct Pending {
    bucket: Bucket,
    key: String,
    body: Vec<u8>,
}

impl Write for Pending {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.body.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Upload for Pending {
    fn finish(self: Box<Self>) -> Result<()> {
        self.bucket.write(&self.key, self.body.into(), false).map(drop)
    }
}
