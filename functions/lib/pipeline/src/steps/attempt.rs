//! One attempt's output, in a folder of its own under `work/`. Parts of two attempts never mix.

use std::io::{self, Cursor, Read, Write};

use erpipe_engine::write::{Output, Sink};
use erpipe_model::keys::{self, WorkOwner};
use erpipe_store::{Store, Upload};

use super::pace::Pace;
use crate::jobs::unique_name;
use crate::ledger::Part;

/// A larger part is streamed, which takes one more request to find its version.
const SMALL_PART: u64 = 8 << 20;

pub(crate) struct Attempt<'a> {
    store: &'a dyn Store,
    folder: String,
    pace: Option<&'a Pace>,
    parts: Vec<Part>,
}

impl<'a> Attempt<'a> {
    pub fn new(store: &'a dyn Store, owner: &WorkOwner) -> Self {
        Self { store, folder: owner.folder(&unique_name()), pace: None, parts: Vec::new() }
    }

    /// Makes writing fail once time runs out.
    pub(super) fn at_pace(self, pace: &'a Pace) -> Self {
        Self { pace: Some(pace), ..self }
    }

    pub fn into_parts(self) -> Vec<Part> {
        self.parts
    }

    /// Safe only while no commit can list the parts.
    pub fn discard(self) {
        let keys: Vec<_> = self.parts.into_iter().map(|part| part.key).collect();
        if let Err(error) = self.store.delete(&keys) {
            tracing::warn!("unused parts stay until their file is done: {error}");
        }
    }
}

/// Reads a part that an earlier step wrote.
pub(super) fn open_part(store: &dyn Store, part: &Part) -> io::Result<Box<dyn Read + Send>> {
    if part.bytes <= SMALL_PART {
        return Ok(Box::new(Cursor::new(store.get(&part.key)?)));
    }
    Ok(store.open_latest(&part.key)?)
}

pub(crate) struct PartUpload<'a> {
    key: String,
    upload: Box<dyn Upload>,
    bytes: u64,
    pace: Option<&'a Pace>,
}

impl Write for PartUpload<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = match self.pace {
            Some(pace) => {
                pace.check().map_err(io::Error::other)?;
                pace.wait_for(|| self.upload.write(bytes))?
            }
            None => self.upload.write(bytes)?,
        };
        self.bytes += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.upload.flush()
    }
}

impl<'a> Sink for Attempt<'a> {
    type File = PartUpload<'a>;

    fn open(&mut self, output: &Output) -> io::Result<Self::File> {
        let extension = match output {
            Output::Part { .. } => "parquet",
            Output::Export { .. } => "csv",
        };
        let key = keys::work_part(&self.folder, self.parts.len() + 1, extension);
        Ok(PartUpload { upload: self.store.upload(&key)?, key, bytes: 0, pace: self.pace })
    }

    fn close(&mut self, file: Self::File, output: Output, rows: u64) -> io::Result<()> {
        self.parts.push(Part { key: file.key, output, rows, bytes: file.bytes });
        Ok(file.upload.finish()?)
    }
}
