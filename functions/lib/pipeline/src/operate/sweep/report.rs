//! What one sweep of one tenant found and did.

use erpipe_model::TableId;
use serde::Serialize;

/// Something that the sweep cannot mend.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// `None` where it is about the whole tenant.
    pub table: Option<TableId>,
    /// For people.
    pub reason: String,
}

/// What one invocation of a tenant's sweep found and did.
#[derive(Debug, Default)]
pub struct Sweep {
    /// Empty for all that belongs to none.
    pub tenant: String,
    /// False if it has failed, or has left the rest to a further invocation.
    pub has_ended: bool,
    /// How many files it looked at.
    pub files: usize,
    /// The keys that it sent to `convert` again.
    pub resent: Vec<String>,
    /// The keys whose parts it had the warehouse load.
    pub mended: Vec<String>,
    /// The views that it found stale, and made anew.
    pub mended_views: Vec<String>,
    /// What it could not mend.
    pub unreconciled: Vec<Finding>,
    /// The tables past their `max_silence`.
    pub silent: Vec<TableId>,
}

impl Sweep {
    pub(super) fn report(&mut self, table: Option<&TableId>, reason: String) {
        let finding = Finding { table: table.cloned(), reason };
        if self.unreconciled.last() != Some(&finding) {
            self.unreconciled.push(finding);
        }
    }
}
