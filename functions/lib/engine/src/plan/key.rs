//! The checks that keep a table from collapsing into a few rows, or from sorting them wrongly.

use std::io;

use erpipe_model::settings::{LoadMode, TableSettings};
use erpipe_model::{Fault, Schema, Type};

use super::guards::{Comparison, first_clash};
use crate::erp::{TableSpec, is_client_column};
use crate::rows::Rows;

const KEY_REMEDY: &str = "export the key's columns, or set key = [...] for this table";

/// Gives a table without a key the ERP's usual one, if that fits its first file.
pub(super) fn adopt_optional(
    rows: &Rows,
    table: &TableSpec,
    mode: LoadMode,
    schema: &mut Schema,
) -> io::Result<()> {
    if schema.key.is_empty()
        && table.settings.key.is_none()
        && let Some(key) = table.erp().optional_key(&table.name)
        && key.iter().all(|part| is_client_column(part) || rows.has(part))
        && (mode == LoadMode::Changes || tells_rows_apart(rows, &key)?)
    {
        schema.key = key;
    }
    Ok(())
}

fn tells_rows_apart(rows: &Rows, key: &[String]) -> io::Result<bool> {
    let key = rows.find_all(key);
    let as_spelled = (0..rows.inputs.len()).map(|input| (input, None));
    let (identity, rest) = as_spelled.partition(|(input, _)| key.contains(input));
    Ok(first_clash(rows, &Comparison { identity, rest })?.is_none())
}

pub(super) fn check(rows: &Rows, table: &TableSpec, schema: &Schema) -> Result<(), Fault> {
    check_nothing_is_excluded(&table.settings, schema)?;
    check_file_has_key(rows, schema)?;
    check_order_is_not_text(&table.settings, schema)
}

fn check_nothing_is_excluded(settings: &TableSettings, schema: &Schema) -> Result<(), Fault> {
    let Some(part) = schema.key.iter().chain(&schema.order_by).find(|part| settings.excludes(part)) else {
        return Ok(());
    };
    let remedy = "take it out of exclude, or set a key and order_by without it";
    Err(Fault::new("it is excluded, and needed to find the current rows", remedy).in_column(part))
}

/// Missing key parts count as equal, so without them different rows would replace one another.
fn check_file_has_key(rows: &Rows, schema: &Schema) -> Result<(), Fault> {
    let parts: Vec<_> =
        schema.key.iter().map(String::as_str).filter(|part| !is_client_column(part)).collect();
    let missing: Vec<_> = parts.iter().copied().filter(|part| !rows.has(part)).collect();
    if rows.format.has_header() && !missing.is_empty() {
        return Err(Fault::new(format!("the header lacks {} of the key", missing.join(", ")), KEY_REMEDY));
    }
    // Without a header, a part that is missing may only be blank in every row.
    let has_values = |part: &&str| rows.profile(part).is_some_and(|profile| profile.present > 0);
    if rows.count() > 0 && !parts.is_empty() && !parts.iter().any(has_values) {
        return Err(Fault::new(
            format!("no record holds any of the key columns {}", parts.join(", ")),
            KEY_REMEDY,
        ));
    }
    Ok(())
}

fn check_order_is_not_text(settings: &TableSettings, schema: &Schema) -> Result<(), Fault> {
    let order_by = schema.typed_columns(&schema.order_by);
    let Some(column) =
        order_by.into_iter().find(|column| column.data_type == Type::Text && !column.is_declared)
    else {
        return Ok(());
    };
    if settings.declared_type(&column.source) == Some(Type::Text) {
        return Ok(());
    }
    let remedy = "give it a type in types: integer, timestamp, or text if that is the order that you want";
    Err(Fault::new("it orders the rows and is text, in which 9 comes after 10", remedy)
        .in_column(&column.source))
}

/// Keeps track of the order and client columns that no row has lacked.
pub(super) fn track_always_given(rows: &Rows, schema: &mut Schema, is_first: bool) {
    let mut names = std::mem::take(&mut schema.always_given);
    if is_first {
        let clients = schema.key.iter().filter(|part| is_client_column(part));
        names = schema.order_by.iter().chain(clients).map(|name| schema.normalise(name)).collect();
    }
    names.retain(|name| is_given_in_every_row(name, rows, schema));
    schema.always_given = names;
}

fn is_given_in_every_row(name: &str, rows: &Rows, schema: &Schema) -> bool {
    let Some(profile) = rows.profile(name) else { return false };
    // A date of zero is a value in the file, and NULL in the table.
    let is_temporal = |data_type: Type| data_type.has_date() || data_type == Type::Time;
    let has_null_date =
        profile.has_zero_date && schema.column(name).is_some_and(|column| is_temporal(column.data_type));
    profile.present == rows.count() && !profile.has_blank_text && !has_null_date
}
