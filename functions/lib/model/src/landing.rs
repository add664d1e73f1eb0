//! The names in landing that have a meaning of their own.

use crate::table::TableId;

/// The file that says that a snapshot folder is whole.
pub const SUCCESS_MARKER: &str = "_SUCCESS";

const LITTER_NAMES: [&str; 4] = ["thumbs.db", "desktop.ini", "_metadata", "_common_metadata"];
const LITTER_STARTS: [&str; 3] = ["~$", "_started_", "_committed_"];
const LITTER_ENDS: [&str; 8] =
    [".tmp", ".filepart", ".part", ".partial", ".crdownload", ".inprogress", ".inprocess", "_$folder$"];

/// What follows a key's last slash.
pub fn file_name(key: &str) -> &str {
    key.rsplit_once('/').map_or(key, |(_, name)| name)
}

/// What precedes a key's first slash, which in landing is the tenant.
pub fn tenant_of(key: &str) -> &str {
    key.split_once('/').map_or(key, |(tenant, _)| tenant)
}

/// The folder in which erpipe itself lands a table's files.
pub fn folder_of(table: &TableId) -> String {
    format!("{}/{}/{}/", table.tenant, table.source, table.table)
}

/// Whether a key is what desktops, unfinished uploads and Spark leave beside the files that count.
pub fn is_litter(key: &str) -> bool {
    let name = file_name(key).to_lowercase();
    name.is_empty()
        || key.split('/').any(|part| part.starts_with('.') || part == "_temporary")
        || LITTER_NAMES.contains(&name.as_str())
        || LITTER_STARTS.iter().any(|start| name.starts_with(start))
        || LITTER_ENDS.iter().any(|end| name.ends_with(end))
}

/// Whether a key is a folder's [`SUCCESS_MARKER`].
pub fn is_success_marker(key: &str) -> bool {
    file_name(key) == SUCCESS_MARKER
}

/// The keys of the markers that would make one of the folders around a key a snapshot, the innermost last.
pub fn markers_around(key: &str) -> impl Iterator<Item = String> {
    // The first two folders are the tenant and the source.
    key.match_indices('/').skip(2).map(|(slash, _)| format!("{}/{SUCCESS_MARKER}", &key[..slash]))
}

/// Whether a key can hold rows.
pub fn is_data(key: &str) -> bool {
    !is_litter(key) && !is_success_marker(key)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_ion_is_still_writing_is_not_data() {
        assert!(!is_data("acme/m3/MITMAS/7.json.inprogress"));
        assert!(!is_data("acme/m3/MITMAS/7.json.INPROCESS"));
        assert!(is_data("acme/m3/MITMAS/inprogress.json"));
    }
}
