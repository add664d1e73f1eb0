//! Whether a file's columns are those of another table.

use erpipe_model::{Fault, Schema};

use crate::erp::TableSpec;
use crate::plan::Plan;
use crate::rows::Rows;

const NAMES_SHOWN: usize = 3;

pub(super) fn check(rows: &Rows, table: &TableSpec, before: &Schema, plan: &Plan) -> Option<Fault> {
    let adds_none = before.columns.len() == plan.schema.columns.len();
    if before.columns.is_empty() || adds_none {
        return None;
    }
    // A sender gives every table the same change columns, so they say nothing.
    let tracks_changes = |name: &str| {
        let is_order = plan.schema.order_by.iter().any(|own| own.eq_ignore_ascii_case(name));
        is_order || table.erp().is_change_column(name) || table.settings.excludes(name)
    };
    let known: Vec<_> =
        before.columns.iter().map(|column| &column.source).filter(|name| !tracks_changes(name)).collect();
    let lacking: Vec<_> = known.iter().copied().filter(|name| !rows.has(name)).collect();
    let mut added: Vec<_> = plan.schema.columns[before.columns.len()..].iter().collect();
    added.retain(|column| !tracks_changes(&column.source));
    let own = known.len() - lacking.len() + added.len();
    // What the table's definition lists is the table's, though no file has had it yet. A dictionary
    // without table names lists every table's fields, so it speaks only for a single one.
    let defined = table.definition.by_source(before.kind.name_matching());
    let is_single = added.len() == 1;
    added.retain(|column| !defined.contains_key(&before.normalise(&column.source)));
    if is_single {
        added.retain(|column| column.description.is_none());
    }
    let new: Vec<_> = added.iter().map(|column| &column.source).collect();
    if 2 * lacking.len() <= known.len() || 2 * new.len() <= own {
        return None;
    }
    let problem = format!(
        "it lacks {} of the table's {} columns ({}), and {} of its own {own} are new:",
        lacking.len(),
        known.len(),
        some_of(&lacking),
        new.len(),
    );
    Some(
        Fault::new(problem, "see whether it is another table's file, or has no header; if the table's first file was the wrong one, retract that and rebuild").citing(some_of(&new)),
    )
}

fn some_of(names: &[&String]) -> String {
    let shown: Vec<_> = names.iter().take(NAMES_SHOWN).map(|name| name.as_str()).collect();
    shown.join(", ") + if names.len() > NAMES_SHOWN { ", ..." } else { "" }
}
