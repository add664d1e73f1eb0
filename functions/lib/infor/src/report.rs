//! What an action did, for people and as JSON.

use std::fmt;

use erpipe_model::text::{counted, printable};
use serde::Serialize;

use crate::{Action, Error, PulledSource};

/// One source's outcome.
#[derive(Clone, Debug, Serialize)]
pub struct SourceReport {
    /// The source's tenant.
    pub tenant: String,
    /// The source's name.
    pub source: String,
    /// What was asked.
    pub action: Action,
    /// Why no table was tried.
    pub error: Option<Error>,
    /// In the configured order.
    pub tables: Vec<TableReport>,
}

/// One table's outcome.
#[derive(Clone, Debug, Default, Serialize)]
pub struct TableReport {
    /// As Infor spells it.
    pub table: String,
    /// The files that this run created in landing.
    pub objects: u64,
    /// The records in those files.
    pub records: u64,
    /// The ids of objects that Infor marks as corrupt, which this run passed over.
    pub corrupt: Vec<String>,
    /// How many of the files are of objects that turned up behind the watermark.
    pub late: u64,
    /// How many of the files have another number of records than Infor says.
    pub miscounted: u64,
    /// Whether a new catalog entry was stored.
    pub catalog_updated: bool,
    /// What is worth knowing, and no failure.
    pub notes: Vec<String>,
    /// Why the table may be wrong, although the action went on.
    pub warnings: Vec<String>,
    /// Why the table is not up to date.
    pub error: Option<Error>,
    /// Whether time or calls ran out, so that the next pull must go on with it.
    pub was_cut_short: bool,
}

impl SourceReport {
    pub(crate) fn new(source: &PulledSource, action: Action) -> Self {
        Self {
            tenant: source.tenant.clone(),
            source: source.source.clone(),
            action,
            error: None,
            tables: Vec::new(),
        }
    }

    /// The source's own error, and those of its tables.
    pub fn errors(&self) -> impl Iterator<Item = &Error> {
        self.error.iter().chain(self.tables.iter().filter_map(|table| table.error.as_ref()))
    }

    /// Whether there is any error. To be cut short is none.
    pub fn failed(&self) -> bool {
        self.errors().next().is_some()
    }

    /// All that someone must hear of: errors, corrupt objects and warnings. Each comes with its
    /// table's name, unless it is about the whole source.
    pub fn troubles(&self) -> Vec<(Option<String>, String)> {
        let mut troubles = Vec::from_iter(self.error.iter().map(|error| (None, error.to_string())));
        for table in &self.tables {
            for (_, message) in table.troubles() {
                troubles.push((Some(table.table.clone()), message));
            }
        }
        troubles
    }

    /// Whether the deadline or the cap on calls has left work for the next pull.
    pub fn was_cut_short(&self) -> bool {
        matches!(self.error, Some(Error::CutShort { .. }))
            || self.tables.iter().any(|table| table.was_cut_short)
    }

    /// The files that landed, of all tables.
    pub fn objects(&self) -> u64 {
        self.tables.iter().map(|table| table.objects).sum()
    }

    /// The records that landed, of all tables.
    pub fn records(&self) -> u64 {
        self.tables.iter().map(|table| table.records).sum()
    }
}

impl TableReport {
    pub(crate) fn new(table: &str) -> Self {
        Self { table: table.to_owned(), ..Self::default() }
    }

    pub(crate) fn end_with(&mut self, error: Error) {
        if let Error::CutShort { message } = error {
            self.was_cut_short = true;
            self.notes.push(message);
        } else {
            self.error = Some(error);
        }
    }

    pub(crate) fn count(&mut self, created: bool, records: u64) {
        if created {
            self.objects += 1;
            self.records += records;
        }
    }

    fn summary(&self, action: Action) -> String {
        let is_whole = self.error.is_none() && !self.was_cut_short;
        let mut remarks = Vec::new();
        let landed =
            format!("landed {} in {}", counted(self.records, "record"), counted(self.objects, "file"));
        match action {
            Action::Pull => remarks.push(landed.as_str()),
            Action::Check if is_whole => remarks.push("ok"),
            Action::Catalog if is_whole && !self.catalog_updated => remarks.push("catalog unchanged"),
            Action::Check | Action::Catalog => {}
        }
        if self.catalog_updated {
            remarks.push("catalog updated");
        }
        if self.was_cut_short {
            remarks.push("cut short");
        }
        if self.error.is_some() {
            remarks.push("failed");
        }
        remarks.join(", ")
    }

    /// Each with its label.
    fn troubles(&self) -> Vec<(&'static str, String)> {
        let mut troubles = Vec::new();
        for id in &self.corrupt {
            troubles
                .push(("corrupt", format!("Infor marks {} as corrupt, so it did not land", printable(id))));
        }
        troubles.extend(self.warnings.iter().map(|warning| ("warning", warning.clone())));
        troubles.extend(self.error.iter().map(|error| ("error", error.to_string())));
        troubles
    }

    fn write_details(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for note in &self.notes {
            detail(out, "note", note)?;
        }
        if self.late > 0 {
            let objects = counted(self.late, "object");
            detail(
                out,
                "note",
                &format!("{objects} turned up behind the watermark, and landed after newer ones"),
            )?;
        }
        if self.miscounted > 0 {
            let objects = counted(self.miscounted, "object");
            detail(out, "note", &format!("Infor's dl_instance_count is wrong for {objects}"))?;
        }
        for (label, message) in self.troubles() {
            detail(out, label, &message)?;
        }
        Ok(())
    }
}

impl fmt::Display for SourceReport {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let source = printable(&format!("{}/{}", self.tenant, self.source)).into_owned();
        if let Some(error) = &self.error {
            write!(out, "{source}: failed")?;
            detail(out, "error", &error.to_string())?;
        } else {
            write!(out, "{source}: signed in")?;
        }
        for table in &self.tables {
            write!(out, "\n{source}/{}: {}", printable(&table.table), table.summary(self.action))?;
            table.write_details(out)?;
        }
        Ok(())
    }
}

fn detail(out: &mut fmt::Formatter, label: &str, text: &str) -> fmt::Result {
    write!(out, "\n  {label}: {}", text.lines().map(printable).collect::<Vec<_>>().join("\n  "))
}
