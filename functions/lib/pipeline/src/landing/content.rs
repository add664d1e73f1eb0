//! Whether two files have the same bytes.

use std::collections::BTreeSet;
use std::io::{self, Read};

use erpipe_store::{Store, Version};
use xxhash_rust::xxh3::Xxh3;

use crate::error::Result;

/// A piece that fits the cache is hashed while it is still there.
const PIECE_BYTES: u64 = 256 << 10;

/// The digest of a file without bytes.
pub(crate) const NO_BYTES: &str = "99aa06d3014798d86001c324468d497f";

/// What is known of a file's bytes, from a listing, from the ledger or from reading them.
#[derive(Clone, Copy, Default)]
pub(crate) struct Fingerprint<'a> {
    size: Option<u64>,
    etag: Option<&'a str>,
    digest: Option<&'a str>,
}

impl<'a> Fingerprint<'a> {
    pub fn listed(version: &'a Version) -> Self {
        Self { size: Some(version.size), etag: version.etag.as_deref(), digest: None }
    }

    pub fn with_size(self, size: Option<u64>) -> Self {
        Self { size, ..self }
    }

    pub fn with_digest(self, digest: Option<&'a str>) -> Self {
        Self { digest, ..self }
    }

    /// `None` where only reading them could tell.
    fn compare(self, other: Self) -> Option<bool> {
        if self.size.zip(other.size).is_some_and(|(own, other)| own != other) {
            return Some(false);
        }
        if let (Some(own), Some(other)) = (self.digest, other.digest) {
            return Some(own == other);
        }
        // Equal ETags mean equal bytes. Different ones mean nothing, since uploads differ in their parts.
        if self.etag.is_some() && self.etag == other.etag { Some(true) } else { None }
    }

    /// Whether it is certain, without reading anything, that both have the same bytes.
    pub fn is_same(self, other: Self) -> bool {
        self.compare(other) == Some(true)
    }
}

/// Whether a version has the wanted bytes. It is read only if its listing and its recorded digest
/// leave that open. A version that has expired has no bytes.
pub(crate) fn has_bytes(
    landing: &dyn Store,
    version: &Version,
    recorded_digest: Option<&str>,
    wanted: Fingerprint,
) -> Result<bool> {
    let listed = Fingerprint::listed(version);
    if let Some(is_same) = listed.with_digest(recorded_digest).compare(wanted) {
        return Ok(is_same);
    }
    let Some(source) = erpipe_store::found(landing.open(version))? else { return Ok(false) };
    let digest = Digesting::new(source, &|_| {}).digest()?;
    Ok(listed.with_digest(Some(&digest)).is_same(wanted))
}

/// The first bytes of a file, as many as an earlier version had.
pub(crate) struct Prefix {
    pub size: u64,
    pub digest: String,
    /// Whether a line ends with them.
    pub ends_line: bool,
}

/// Hashes what is read through it, so that a file is read only once.
pub struct Digesting<'a> {
    source: Box<dyn Read + Send + 'a>,
    hasher: Xxh3,
    on_read: &'a (dyn Fn(u64) + Sync),
    position: u64,
    /// The sizes of the prefixes that are still to come, the next one last.
    stops: Vec<u64>,
    prefixes: Vec<Prefix>,
}

impl<'a> Digesting<'a> {
    /// `on_read` hears the length of each read.
    pub fn new(source: Box<dyn Read + Send + 'a>, on_read: &'a (dyn Fn(u64) + Sync)) -> Self {
        Self { source, hasher: Xxh3::new(), on_read, position: 0, stops: Vec::new(), prefixes: Vec::new() }
    }

    /// Also takes the digests of the file's first bytes, for each of these sizes above 0.
    pub(crate) fn with_prefixes(self, sizes: BTreeSet<u64>) -> Self {
        Self { stops: sizes.into_iter().rev().collect(), ..self }
    }

    /// Reads whatever is left, and gives the digest of it all.
    pub fn digest(self) -> io::Result<String> {
        Ok(self.finish()?.0)
    }

    /// The same, with the prefixes.
    pub(crate) fn finish(mut self) -> io::Result<(String, Vec<Prefix>)> {
        io::copy(&mut self, &mut io::sink())?;
        Ok((self.digest_so_far(), self.prefixes))
    }

    fn digest_so_far(&self) -> String {
        format!("{:032x}", self.hasher.digest128())
    }

    fn take_in(&mut self, bytes: &[u8]) {
        if let Some(prefix) = self.prefixes.last_mut().filter(|prefix| prefix.size == self.position) {
            prefix.ends_line |= matches!(bytes.first(), Some(b'\r' | b'\n'));
        }
        self.hasher.update(bytes);
        self.position += bytes.len() as u64;
        if let Some(size) = self.stops.pop_if(|stop| *stop == self.position) {
            // The second is how a line of UTF-16 ends.
            let ends_line = bytes.ends_with(b"\n") || bytes.ends_with(b"\n\0");
            self.prefixes.push(Prefix { size, digest: self.digest_so_far(), ends_line });
        }
    }
}

impl Read for Digesting<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let to_stop = self.stops.last().map_or(u64::MAX, |stop| stop - self.position);
        let piece = buffer.len().min(to_stop.min(PIECE_BYTES) as usize);
        let count = self.source.read(&mut buffer[..piece])?;
        self.take_in(&buffer[..count]);
        (self.on_read)(count as u64);
        Ok(count)
    }
}
