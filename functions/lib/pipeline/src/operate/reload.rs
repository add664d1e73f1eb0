//! Says that a source has sent a whole table again, so that the rows which it left out are gone.

use erpipe_model::TableId;

use crate::error::{Error, Result};
use crate::steps::Publisher;

/// What a table's current rows come from after a reload.
pub struct Reloaded {
    /// The files that have landed since.
    pub files: usize,
    /// All of their rows.
    pub rows: u64,
    /// The times of earlier calls that this one corrects.
    pub corrected: Vec<i64>,
}

/// From now on, the current rows come only from the files that landed at `since` or later.
pub fn reload(publisher: Publisher, table: &TableId, since: i64) -> Result<Reloaded> {
    let lake = publisher.lake;
    let before = lake.history.list(table)?;
    let entries = lake.ledger(table, before.live()).list_all()?;
    let loads: Vec<_> =
        entries.with_rows().map(|(_, load)| load).filter(|load| load.landed_at >= since).collect();
    if loads.is_empty() {
        return Err(Error::Refused(format!(
            "no file that landed since then has loaded, so {table} would be empty; erpipe status shows its last landing"
        )));
    }
    let settings = lake.config.current()?.table(table)?;
    if !lake.history.live_schema(table, settings.as_deref())?.ranking().has_current_rows {
        return Err(Error::Refused(format!(
            "{table} has no key, and so no current rows; set key for it first"
        )));
    }

    lake.history.add_reload(table, since)?;
    let after = lake.history.list(table)?;
    adopt_reloads(publisher, table, after.live())?;
    let mut corrected = before.reloads();
    corrected.retain(|time| !after.reloads().contains(time));
    Ok(Reloaded { files: loads.len(), rows: loads.iter().map(|load| load.rows()).sum(), corrected })
}

/// Carries the reloads that a table's history has into one generation's schema and views.
pub(super) fn adopt_reloads(publisher: Publisher, table: &TableId, generation: u32) -> Result<()> {
    let history = &publisher.lake.history;
    // Another call may correct the time meanwhile, and its correction must not be undone.
    loop {
        let reloads = history.last_seen(table)?.reloads();
        if reloads.is_empty() || history.last_seen_schema(table, generation)?.schema.reloads == reloads {
            return Ok(());
        }
        let version = history.amend(table, generation, |schema| schema.reloads.clone_from(&reloads))?;
        publisher.prepare(table, generation, version)?;
    }
}
