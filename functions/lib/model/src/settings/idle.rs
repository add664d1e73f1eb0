//! Settings that are valid, and have no effect beside the others.

use std::collections::BTreeMap;

use super::layer::Mistake;
use super::resolved::{LoadMode, TableSettings};
use super::tenant::Tenant;
use crate::guard::Guard;
use crate::kind::Kind;

/// Why a setting has no effect on a table with these settings, if it has none.
fn why_idle(setting: &str, settings: &TableSettings) -> Option<&'static str> {
    let uses_dictionary =
        settings.kind == Kind::Sap || (settings.kind == Kind::Plain && settings.english == Some(true));
    match setting {
        "target_lag" if settings.is_dynamic != Some(true) => Some("current is not \"dynamic-table\""),
        "export.neutralise_formulas" if settings.export.is_none() => Some("export.csv is not set"),
        "max_shrink" if !settings.has_guard(Guard::Shrink) => Some("guards_off has \"shrink\""),
        "max_shrink" if settings.load == Some(LoadMode::Changes) => Some("load is \"changes\""),
        "language" if !uses_dictionary => Some("no SAP dictionary is in use"),
        "currency" if settings.shifts_currency && !uses_dictionary => Some("no SAP dictionary is in use"),
        "ionapi.via" | "ionapi.since" | "ionapi.max_calls"
            if settings.ionapi.tables.is_empty() && settings.ionapi.secret.is_none() =>
        {
            Some("nothing is pulled")
        }
        _ => None,
    }
}

impl Tenant {
    /// The tenant's own settings that have no effect on any table that they apply to. Files do not wait for these.
    pub fn idle_settings(&self) -> Vec<Mistake> {
        let mut verdicts = BTreeMap::new();
        for (source, table, settings) in self.sections() {
            for assignment in
                self.in_force(Some(source), table).into_iter().filter(|assignment| !assignment.is_shared)
            {
                let mistake = why_idle(assignment.setting.name, settings)
                    .map(|why| assignment.mistake(format!("it has no effect, since {why}")));
                let verdict =
                    verdicts.entry((&assignment.origin, assignment.name())).or_insert(mistake.clone());
                if mistake.is_none() {
                    *verdict = None;
                }
            }
        }
        verdicts.into_values().flatten().collect()
    }
}
