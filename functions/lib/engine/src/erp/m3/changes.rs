//! The columns by which M3 and the Data Lake say that a row is new, changed or deleted.

use erpipe_model::Type;

use crate::erp::definition::Definition;
use crate::erp::flag::FlagRule;

/// The Data Lake's number for each version of a row.
pub(super) const VARIATION: &str = "variationNumber";
/// M3's own count of a row's changes. It starts again after 999, and when a deleted row is inserted anew.
pub(super) const CHANGE_NUMBER: &str = "CHNO";
pub(super) const DELETED: &str = "deleted";
/// An archived row has left M3, and is still a row.
const ARCHIVED: &str = "archived";
pub(super) const TIMESTAMP: &str = "timestamp";

const TYPES: [(&str, Type); 4] = [
    (VARIATION, Type::Integer),
    (CHANGE_NUMBER, Type::Integer),
    (DELETED, Type::Boolean),
    (ARCHIVED, Type::Boolean),
];

/// With those that say of every row who registered and changed it, and when.
pub(super) fn is_among_them(column: &str) -> bool {
    let others = [TIMESTAMP, "accountingEntity", "RGDT", "RGTM", "LMDT", "LMTS", "CHID"];
    TYPES.iter().map(|(name, _)| name).chain(&others).any(|name| name.eq_ignore_ascii_case(column))
}

pub(super) fn built_in_type(column: &str, definition: &Definition) -> Option<Type> {
    if let Some((_, data_type)) = TYPES.iter().find(|(name, _)| name.eq_ignore_ascii_case(column)) {
        return Some(*data_type);
    }
    let is_variation = definition.order_by.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(column));
    if is_variation { Some(Type::Integer) } else { None }
}

pub(super) fn flags(definition: &Definition) -> Vec<(&str, FlagRule)> {
    let mut flags = vec![(DELETED, FlagRule::DeletedIfTrue), (CHANGE_NUMBER, FlagRule::UpdatedIfAboveOne)];
    // The catalog may name another column for deletes, or give the usual one other values.
    if let Some((column, marker)) = &definition.delete {
        flags.retain(|(usual, _)| !usual.eq_ignore_ascii_case(column));
        let is_boolean = marker.eq_ignore_ascii_case("true");
        flags.push((
            column,
            if is_boolean { FlagRule::DeletedIfTrue } else { FlagRule::DeletedIf(marker.clone()) },
        ));
    }
    flags
}
