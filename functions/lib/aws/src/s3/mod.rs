//! An S3 bucket, or a prefix in one, as a store.

mod download;
mod listing;
mod object;
mod upload;

use std::io::Read;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use aws_sdk_s3::Client;
use aws_sdk_s3::types::{Delete, ObjectIdentifier};
use bytes::Bytes;
use erpipe_store::{Error, Page, Result, Store, Upload, Version, Visit};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use self::download::{Download, Fetch, Pin};
use self::listing::{VersionListing, oldest_first};
use self::object::Object;
use crate::sdk::{CONFIG, block_on};

/// The version id of an object in a bucket without versioning.
const UNVERSIONED: &str = "null";
/// The most that one request may name.
const KEYS_PER_DELETE: usize = 1000;
/// S3 copies at most 5 GB in one request, and near that size may take longer than a request is given.
const LARGEST_COPY: u64 = 2_000_000_000;

static CLIENT: LazyLock<Client> = LazyLock::new(|| {
    // Other services that speak S3 seldom have a host name for each bucket.
    let has_own_endpoint =
        CONFIG.endpoint_url().is_some() || std::env::var_os("AWS_ENDPOINT_URL_S3").is_some();
    Client::from_conf(aws_sdk_s3::config::Builder::from(&*CONFIG).force_path_style(has_own_endpoint).build())
});

pub(crate) struct Bucket {
    name: Arc<str>,
    prefix: String,
}

impl Bucket {
    pub fn new(name: &str, prefix: &str) -> Self {
        Self { name: name.into(), prefix: prefix.to_owned() }
    }

    fn object(&self, key: &str) -> Object {
        Object {
            client: CLIENT.clone(),
            bucket: self.name.clone(),
            key: format!("{}{key}", self.prefix).into(),
        }
    }

    fn own_key(&self, key: Option<&str>) -> Option<String> {
        key?.strip_prefix(&self.prefix).map(str::to_owned)
    }
}

impl Store for Bucket {
    fn url(&self, key: &str) -> String {
        format!("s3://{}/{}{key}", self.name, self.prefix)
    }

    fn list(&self, prefix: &str) -> Result<Vec<String>> {
        self.names(prefix, None)
    }

    fn folders(&self, prefix: &str) -> Result<Vec<String>> {
        let folders = self.names(prefix, Some("/"))?;
        let mut names: Vec<_> = folders
            .iter()
            .filter_map(|folder| Some(folder.strip_prefix(prefix)?.strip_suffix('/')?.to_owned()))
            .collect();
        names.sort_unstable();
        Ok(names)
    }

    fn versions(&self, prefix: &str) -> Result<Vec<Version>> {
        Ok(self.page(prefix, "", usize::MAX)?.versions)
    }

    fn page(&self, prefix: &str, after: &str, most: usize) -> Result<Page> {
        let mut listing = VersionListing::new(self, prefix, after);
        let mut versions = Vec::new();
        while listing.has_more() && versions.len() < most {
            versions.extend(listing.next(most)?);
        }
        // Delete markers count for S3, so that a request may have brought more than was still wanted.
        let has_more = listing.has_more() || versions.len() > most;
        versions.truncate(most);
        versions.chunk_by_mut(|one, next| one.key == next.key).for_each(oldest_first);
        Ok(Page { versions, has_more })
    }

    fn each_key(&self, prefix: &str, visit: Visit<String>) -> Result<()> {
        self.each_name(prefix, None, visit)
    }

    fn each_history(&self, prefix: &str, visit: Visit<Vec<Version>>) -> Result<()> {
        let mut listing = VersionListing::new(self, prefix, "");
        let mut of_key: Vec<Version> = Vec::new();
        let mut hand_over = |mut versions: Vec<Version>| {
            oldest_first(&mut versions);
            if versions.is_empty() { Ok(()) } else { visit(versions) }
        };
        while listing.has_more() {
            for version in listing.next(usize::MAX)? {
                if of_key.last().is_some_and(|last| last.key != version.key) {
                    hand_over(std::mem::take(&mut of_key))?;
                }
                of_key.push(version);
            }
        }
        hand_over(of_key)
    }

    fn open(&self, version: &Version) -> Result<Box<dyn Read + Send>> {
        let pin = match version.id.split_once(' ') {
            Some((UNVERSIONED, _)) => Pin {
                version: (!version.is_latest).then(|| UNVERSIONED.to_owned()),
                etag: version.etag.clone(),
            },
            _ => Pin { version: Some(version.id.clone()), etag: None },
        };
        Ok(Box::new(Download::start(self.object(&version.key), pin, version.size)?))
    }

    fn get(&self, key: &str) -> Result<Bytes> {
        Fetch::new(self.object(key), Pin::default(), None).now()
    }

    fn get_range(&self, key: &str, range: Range<u64>) -> Result<Bytes> {
        Fetch::new(self.object(key), Pin::default(), Some(range)).now()
    }

    fn create(&self, key: &str, body: &[u8]) -> Result<bool> {
        let object = self.object(key);
        let body = Bytes::copy_from_slice(body);
        object.unless_present(|| {
            object
                .client
                .put_object()
                .bucket(&*self.name)
                .key(&*object.key)
                .if_none_match("*")
                .body(body.clone().into())
                .send()
        })
    }

    fn upload(&self, key: &str) -> Result<Box<dyn Upload>> {
        Ok(Box::new(upload::Multipart::new(self.object(key))))
    }

    fn copy(&self, from: &str, to: &str) -> Result<()> {
        const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.');
        let original = self.object(from);
        let target = self.object(to);
        let source = utf8_percent_encode(&format!("{}/{}", self.name, original.key), ESCAPED).to_string();
        let copy = || {
            target
                .client
                .copy_object()
                .bucket(&*self.name)
                .key(&*target.key)
                .copy_source(&source)
                .if_none_match("*")
                .send()
        };
        original.unless_present(copy)?;
        Ok(())
    }

    fn copy_of_size(&self, from: &str, to: &str, bytes: u64) -> Result<()> {
        if bytes > LARGEST_COPY { self.overwrite(from, to) } else { self.copy(from, to) }
    }

    fn delete(&self, keys: &[String]) -> Result<()> {
        for some in keys.chunks(KEYS_PER_DELETE) {
            let object = self.object(&some[0]);
            let named = some
                .iter()
                .map(|key| ObjectIdentifier::builder().key(&*self.object(key).key).build())
                .collect::<std::result::Result<_, _>>();
            let delete =
                named.and_then(|named| Delete::builder().set_objects(Some(named)).quiet(true).build());
            let delete = delete.map_err(|cause| Error::unavailable(object.url(), cause))?;
            let reply = block_on(object.client.delete_objects().bucket(&*self.name).delete(delete).send())
                .map_err(|error| object.failed(error))?;
            if let Some(refusal) = reply.errors().first() {
                return Err(Error::unavailable(
                    refusal.key().unwrap_or_default(),
                    refusal.message().unwrap_or("it cannot be deleted"),
                ));
            }
        }
        Ok(())
    }
}
