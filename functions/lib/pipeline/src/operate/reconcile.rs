//! Accounts for every file that has ever landed.

use std::collections::BTreeSet;

use erpipe_model::{Scope, TableId, keys};
use erpipe_store::Error as StoreError;
use serde::Serialize;

use super::audit::{Audit, Auditor, Mend};
use super::interrupted::finish_interrupted;
use super::status::{FileStatus, status};
use super::strays;
use super::views::ViewCheck;
use crate::error::{Error, Result};
use crate::lake::Pipeline;
use crate::steps::Publisher;

/// What `erpipe reconcile` shows beside the audits of the files that have loaded.
#[derive(Debug, Default, Serialize)]
pub struct Reconciliation {
    /// The files that have no rows in `ready/` yet.
    pub unfinished: Vec<FileStatus>,
    /// The configuration's mistakes. Their tenants are left out.
    pub mistakes: Vec<String>,
    /// Why some tables are left out: their records cannot be read.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub damage: BTreeSet<String>,
    /// What is wrong with a table beyond its files: stale views, stray parts, missing records, commands cut short.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<String>,
    /// The views that were stale, and have been made anew.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mended_views: Vec<String>,
}

/// Audits the live generation of each table of a scope. `visit` gets each file's audit, table by table.
pub fn reconcile(
    pipeline: &Pipeline,
    scope: &Scope,
    mend: Mend,
    visit: &mut dyn FnMut(Audit),
) -> Result<Reconciliation> {
    let lake = &pipeline.lake;
    let publisher = Publisher::of(pipeline);
    let config = lake.config.current()?;
    // A table that has lost its state still has its parts.
    let tables: BTreeSet<_> =
        [lake.tables(scope)?, lake.tables_under(keys::READY, scope)?].concat().into_iter().collect();
    let mut found = Reconciliation::default();
    let mut views = ViewCheck::new(publisher, mend != Mend::Nothing);
    for table in &tables {
        if config.valid_tenant(&table.tenant)?.is_none() {
            continue;
        }
        match found.add_table(publisher, &mut views, table, mend, visit) {
            Err(Error::Store(damaged @ (StoreError::Damaged { .. } | StoreError::UnknownName(_)))) => {
                found.damage.insert(damaged.to_string());
            }
            other => other?,
        }
    }
    let status = status(lake, Some(&*pipeline.landing), scope)?;
    found.damage.extend(status.damage);
    found.findings.extend(status.interrupted);
    Ok(Reconciliation { unfinished: status.files, mistakes: status.mistakes, ..found })
}

impl Reconciliation {
    fn add_table(
        &mut self,
        publisher: Publisher,
        views: &mut ViewCheck,
        table: &TableId,
        mend: Mend,
        visit: &mut dyn FnMut(Audit),
    ) -> Result<()> {
        let lake = publisher.lake;
        let generation = lake.history.list(table)?.live();
        if mend != Mend::Nothing {
            finish_interrupted(publisher, table)?;
        }
        let auditor = Auditor { publisher, table, generation, mend };
        let files = auditor.ended_files()?;
        let mut audited: Vec<_> = files.iter().map(|file| file.tag).collect();
        audited.sort_unstable();
        let mut schema_versions = BTreeSet::new();
        let ready = auditor.audit_many(files, &mut |audit| {
            schema_versions.insert(audit.schema_version);
            visit(audit);
        })?;
        self.findings.extend(strays::stray_parts(lake, table, generation, ready, &audited)?);
        let missing = strays::missing_records(lake, table, &schema_versions)?;
        if !missing.is_empty() {
            self.findings.extend(missing);
            return Ok(());
        }
        match views.check(table)? {
            Some(stale) if mend == Mend::Nothing => {
                self.findings.push(format!("{stale}\n  erpipe reconcile --mend makes the views anew"))
            }
            stale => self.mended_views.extend(stale),
        }
        Ok(())
    }
}
