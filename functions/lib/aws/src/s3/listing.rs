//! A bucket's keys and versions, one request at a time.

use aws_sdk_s3::types::ObjectVersion;
use erpipe_store::{Error, NANOS_PER_SECOND, Result, Version, Visit};

use super::object::Object;
use super::{Bucket, UNVERSIONED};
use crate::sdk::block_on;

const MOST_PER_REQUEST: usize = 1000;
/// Fewer would take a request for each delete marker that lies in the way.
const FEWEST_PER_REQUEST: usize = 10;

impl Bucket {
    /// Keys, or with a delimiter the folders' prefixes.
    pub(super) fn each_name(
        &self,
        prefix: &str,
        delimiter: Option<&str>,
        visit: Visit<String>,
    ) -> Result<()> {
        let object = self.object(prefix);
        let request = object
            .client
            .list_objects_v2()
            .bucket(&*self.name)
            .prefix(&*object.key)
            .set_delimiter(delimiter.map(str::to_owned));
        let mut pages = request.into_paginator().send();
        while let Some(page) = block_on(pages.try_next()).map_err(|error| object.failed(error))? {
            let names: Vec<_> = match delimiter {
                None => page.contents().iter().map(|entry| entry.key()).collect(),
                Some(_) => page.common_prefixes().iter().map(|entry| entry.prefix()).collect(),
            };
            names.into_iter().filter_map(|name| self.own_key(name)).try_for_each(&mut *visit)?;
        }
        Ok(())
    }

    pub(super) fn names(&self, prefix: &str, delimiter: Option<&str>) -> Result<Vec<String>> {
        let mut names = Vec::new();
        self.each_name(prefix, delimiter, &mut |name| {
            names.push(name);
            Ok(())
        })?;
        Ok(names)
    }

    fn version(&self, listed: &ObjectVersion) -> Option<Version> {
        let etag = listed.e_tag().map(str::to_owned);
        let seconds = listed.last_modified()?.secs();
        let id = match listed.version_id().unwrap_or(UNVERSIONED) {
            UNVERSIONED => format!("{UNVERSIONED} {seconds} {}", etag.as_deref().unwrap_or_default()),
            id => id.to_owned(),
        };
        let modified = seconds * NANOS_PER_SECOND;
        Some(Version {
            key: self.own_key(listed.key())?,
            id,
            size: listed.size()?.try_into().ok()?,
            modified,
            arrived: modified,
            etag,
            is_latest: listed.is_latest().unwrap_or(true),
        })
    }
}

/// The versions under a prefix, by key and then newest first.
pub(super) struct VersionListing<'a> {
    bucket: &'a Bucket,
    prefix: Object,
    key_marker: Option<String>,
    version_marker: Option<String>,
    has_more: bool,
}

impl<'a> VersionListing<'a> {
    /// Begins after a key, or at the start if that is empty.
    pub fn new(bucket: &'a Bucket, prefix: &str, after: &str) -> Self {
        let key_marker = (!after.is_empty()).then(|| bucket.object(after).key.to_string());
        Self { bucket, prefix: bucket.object(prefix), key_marker, version_marker: None, has_more: true }
    }

    pub fn has_more(&self) -> bool {
        self.has_more
    }

    /// Makes one request, for about so many.
    pub fn next(&mut self, wanted: usize) -> Result<Vec<Version>> {
        let request = self
            .prefix
            .client
            .list_object_versions()
            .bucket(&*self.prefix.bucket)
            .prefix(&*self.prefix.key)
            .max_keys(wanted.clamp(FEWEST_PER_REQUEST, MOST_PER_REQUEST) as i32)
            .set_key_marker(self.key_marker.take())
            .set_version_id_marker(self.version_marker.take());
        let page = block_on(request.send()).map_err(|error| self.prefix.failed(error))?;
        // To leave one out would be to leave a landed file unloaded, and unmissed.
        let versions: Option<_> = page.versions().iter().map(|listed| self.bucket.version(listed)).collect();
        self.has_more = page.is_truncated() == Some(true);
        self.key_marker = page.next_key_marker;
        self.version_marker = page.next_version_id_marker;
        versions.ok_or_else(|| {
            Error::unavailable(self.prefix.url(), "a version is listed without its key, size or time")
        })
    }
}

/// Turns one key's versions round. S3 lists the newest first, and counts whole seconds.
pub(super) fn oldest_first(versions: &mut [Version]) {
    versions.reverse();
    for index in 1..versions.len() {
        let Version { modified, arrived, .. } = versions[index - 1];
        let version = &mut versions[index];
        if version.modified_seconds() == modified.div_euclid(NANOS_PER_SECOND) {
            version.modified = modified + 1;
        }
        version.arrived = version.modified.max(arrived + 1);
    }
}
