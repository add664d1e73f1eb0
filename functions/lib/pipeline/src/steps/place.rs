//! Finds the table that a landed key belongs to.

use erpipe_engine::erp::table_of_file;
use erpipe_engine::plan::Place;
use erpipe_model::landing::{is_litter, is_success_marker};
use erpipe_model::limits::TABLE_NAME_BYTES;
use erpipe_model::settings::{LoadMode, TableSettings, Tenant};
use erpipe_model::text::nearest;
use erpipe_model::{Fault, TableId};
use erpipe_store::Version;

use super::report::{FileReport, Outcome};
use crate::config::Config;
use crate::error::Result;
use crate::lake::Lake;
use crate::landing::tag_of;
use crate::ledger::{FileState, KeyEntries};

const LAYOUT: &str = "<tenant>/<source>/<TABLE>/<file> or <tenant>/<source>/<TABLE>.<ext>";

/// What a key in landing is.
#[derive(Clone, Debug)]
pub(crate) enum Placement {
    NotData,
    /// Data that belongs to no table, and why.
    Unplaced(Fault),
    Data {
        table: TableId,
        place: Place,
    },
    /// The `_SUCCESS` that makes a folder a snapshot.
    SuccessMarker(TableId),
}

impl Placement {
    pub fn into_table(self) -> Option<TableId> {
        match self {
            Self::Data { table, .. } | Self::SuccessMarker(table) => Some(table),
            Self::NotData | Self::Unplaced(_) => None,
        }
    }
}

/// A landed key, cut as the layout has it.
struct LandingPath<'a> {
    tenant: &'a str,
    /// In lower case.
    source: String,
    below_source: &'a str,
}

/// Fails where the tenant's settings have mistakes.
pub(crate) fn place(key: &str, config: &Config) -> Result<Placement> {
    if is_litter(key) {
        return Ok(Placement::NotData);
    }
    let is_marker = is_success_marker(key);
    let unplaced = |fault| if is_marker { Placement::NotData } else { Placement::Unplaced(fault) };
    let [tenant, source, below_source] = *key.splitn(3, '/').collect::<Vec<_>>() else {
        return Ok(unplaced(Fault::new("the key fits no layout", format!("land it as {LAYOUT}"))));
    };
    let path = LandingPath { tenant, source: source.to_lowercase(), below_source };
    let tenant = config.tenant(tenant)?;
    let (table, place) = match find_table(&path, &tenant, config) {
        Ok(found) => found,
        Err(fault) => return Ok(unplaced(fault)),
    };
    let settings = tenant.table(&table.source, &table.table);
    let takes_folders = settings.is_some_and(|settings| settings.load == Some(LoadMode::SnapshotFolder));
    Ok(if is_marker && takes_folders {
        Placement::SuccessMarker(table)
    } else if is_marker {
        Placement::NotData
    } else {
        Placement::Data { table, place }
    })
}

/// The table, and where the file is in it.
fn find_table(
    path: &LandingPath,
    tenant: &Tenant,
    config: &Config,
) -> std::result::Result<(TableId, Place), Fault> {
    let LandingPath { tenant: name, source, below_source } = path;
    if tenant.settings.known_tenants_only && !config.has_folder(name) {
        return Err(Fault::new(
            format!(
                "tenant {name} has no folder in the configuration{}",
                nearest(name, config.tenant_names())
            ),
            format!("add config/{name}/tenant.toml, which may be empty, or move the file"),
        ));
    }
    let Some(settings) = tenant.source(source) else {
        return Err(Fault::new(
            format!("source {source} has no kind{}", nearest(source, tenant.sources().map(|(name, _)| name))),
            format!(
                "add [sources.{source}] with kind = \"m3\", \"sap\" or \"plain\" to config/{name}/tenant.toml; the layout is {LAYOUT}"
            ),
        ));
    };
    if let Some((table, place)) = table_in(below_source, settings)
        && [name, source.as_str(), table].into_iter().all(is_valid_name)
    {
        return Ok((TableId::new(name, source, table), place));
    }
    let layout = match &settings.pattern {
        Some(pattern) => format!("{name}/{source}/ and then {pattern}"),
        None => LAYOUT.to_owned(),
    };
    let remedy = format!("land it as {layout}, with names of at most {TABLE_NAME_BYTES} bytes");
    Err(Fault::new("the key fits no layout", remedy))
}

/// The same, from the part of a key below its source.
fn table_in<'a>(below_source: &'a str, source: &TableSettings) -> Option<(&'a str, Place)> {
    let table = match (&source.pattern, below_source.split_once('/')) {
        (Some(pattern), _) => pattern.captures(below_source)?.name("table")?.as_str(),
        (None, Some((folder, _))) => folder,
        (None, None) => return Some((table_of_file(below_source, source.kind), Place::NamedAsTable)),
    };
    let is_loose = below_source.rsplit('/').nth(1).is_none_or(|folder| folder.eq_ignore_ascii_case(table));
    Some((table, if is_loose { Place::Loose } else { Place::InFolder }))
}

fn is_valid_name(name: &str) -> bool {
    !name.trim().is_empty() && name.len() <= TABLE_NAME_BYTES && !name.contains(char::is_control)
}

/// Records the failure of a file that belongs to no table, unless that has been dismissed.
pub(crate) fn fail_unplaced(
    lake: &Lake,
    version: &Version,
    entries: &KeyEntries,
    fault: &Fault,
) -> Result<FileReport> {
    if entries.state(&tag_of(version)) == FileState::Waived {
        return Ok(FileReport::on_version(version, None, Outcome::Nothing));
    }
    let message = fault.describe(&version.key);
    lake.unplaced_ledger().mark_failed(version, entries, &message, false)?;
    Ok(FileReport::on_version(version, None, Outcome::Failed(message)))
}
