//! States, for the SQL, which of a table's rows are current.

use erpipe_model::{Column, Ranking, Schema};

use super::kinds::{erp_of, is_client_column};

/// The ranking rule of a schema. It follows from what the schema stores, and from nothing else.
pub fn ranking(schema: &Schema) -> Ranking<'_> {
    let erp = erp_of(schema.kind);
    let key = usable_key(schema);
    let order_by = schema.typed_columns(&schema.order_by);
    let is_always_given = |name: &str| schema.always_given.contains(&schema.normalise(name));
    let is_incomplete_client =
        |column: &&Column| is_client_column(&column.source) && !is_always_given(&column.source);
    let shows_every_row = erp.habits().has_tables_without_keys && schema.key.is_empty();
    Ranking {
        has_current_rows: !key.is_empty() || schema.has_snapshots || shows_every_row,
        incomplete_client: key.iter().copied().find(is_incomplete_client),
        is_always_ordered: schema.order_by.iter().any(|name| is_always_given(name)),
        unordered: erp.unordered(schema),
        version_number: match order_by[..] {
            [only] if erp.numbers_versions(only) => Some(only),
            _ => None,
        },
        packed_time: order_by.iter().copied().find(|column| erp.is_packed_time(column)),
        changed_at: schema.timestamp.as_deref().and_then(|name| schema.typed_column(name)),
        key,
        order_by,
    }
}

/// The key's columns that have come, unless that is only the client, which would collapse the table.
fn usable_key(schema: &Schema) -> Vec<&Column> {
    let columns = schema.typed_columns(&schema.key);
    let is_keyed_by_client = schema.key.iter().all(|part| is_client_column(part));
    let has_other_part = columns.iter().any(|column| !is_client_column(&column.source));
    if is_keyed_by_client || has_other_part { columns } else { Vec::new() }
}
