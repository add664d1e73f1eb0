//! Sums up the audits of files as they come, so that a table of any size takes little memory.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Seek};

use erpipe_model::text::printable;
use erpipe_model::{SetAside, TableId};
use erpipe_pipeline::operate::Audit;
use serde::ser::{Error as _, SerializeSeq};
use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::error::Result;
use crate::output::{print, print_table};
use crate::summary::print_set_aside;

struct Totals {
    table: TableId,
    files: u64,
    landed: u64,
    published: u64,
    /// `None` for a tenant without a warehouse.
    loaded: Option<u64>,
    set_aside: SetAside,
}

/// The audits must come table by table.
#[derive(Default)]
pub struct AuditSummary {
    tables: Vec<Totals>,
    /// The files that are not whole, or were mended.
    notable: Vec<Audit>,
}

impl AuditSummary {
    pub fn add(&mut self, audit: Audit) {
        let mut totals = self.tables.pop_if(|last| last.table == audit.table).unwrap_or_else(|| Totals {
            table: audit.table.clone(),
            files: 0,
            landed: 0,
            published: 0,
            loaded: Some(0),
            set_aside: SetAside::default(),
        });
        totals.files += 1;
        totals.landed += audit.landed;
        totals.published += audit.published;
        totals.loaded = totals.loaded.zip(audit.loaded).map(|(before, own)| before + own);
        totals.set_aside.merge(&audit.set_aside);
        self.tables.push(totals);
        if audit.was_mended || !audit.is_whole() {
            self.notable.push(audit);
        }
    }

    pub fn is_whole(&self) -> bool {
        self.notable.iter().all(Audit::is_whole)
    }

    pub fn print(&self) -> Result<()> {
        let header = ["table", "files", "landed", "published", "in Snowflake"];
        print_table(&header, self.tables.iter().map(Totals::row).collect())?;
        for totals in &self.tables {
            print_set_aside(&totals.table, &totals.set_aside)?;
        }
        self.notable.iter().try_for_each(|audit| print(printable(&audit.to_string())))
    }
}

impl Totals {
    fn row(&self) -> Vec<String> {
        vec![
            self.table.to_string(),
            self.files.to_string(),
            self.landed.to_string(),
            self.published.to_string(),
            self.loaded.map_or("-".to_owned(), |rows| rows.to_string()),
        ]
    }
}

/// Keeps every audit in a temporary file, for `--json`.
pub struct AuditSpool(io::Result<BufWriter<File>>);

impl AuditSpool {
    pub fn new() -> Self {
        Self(tempfile::tempfile().map(BufWriter::new))
    }

    /// A failure shows in the end.
    pub fn add(&mut self, audit: &Audit) {
        if let Ok(file) = &mut self.0
            && let Err(error) = serde_json::to_writer(file, audit)
        {
            self.0 = Err(error.into());
        }
    }

    pub fn finish(self) -> Result<SpooledAudits> {
        let mut file = self.0?.into_inner().map_err(io::IntoInnerError::into_error)?;
        file.rewind()?;
        Ok(SpooledAudits(file))
    }
}

/// It serializes as a list, once.
pub struct SpooledAudits(File);

impl Serialize for SpooledAudits {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(None)?;
        for audit in serde_json::Deserializer::from_reader(BufReader::new(&self.0)).into_iter::<Value>() {
            list.serialize_element(&audit.map_err(S::Error::custom)?)?;
        }
        list.end()
    }
}
