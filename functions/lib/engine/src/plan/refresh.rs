//! The part of a schema that follows the settings and the dictionary, and is not pinned.

use erpipe_model::Schema;

use crate::erp::TableSpec;

/// Brings a schema's key, order, target and descriptions up to date. It needs no file.
pub fn refresh(schema: &mut Schema, table: &TableSpec) {
    schema.is_guarded = true;
    let definition = &table.definition;
    let erp = table.erp();
    if !definition.key.is_empty() {
        schema.key.clone_from(&definition.key);
    } else if let Some(key) = erp.built_in_key(&table.name) {
        schema.key = key;
    }
    schema.order_by = erp.order_by(schema, &table.settings, definition);
    schema.timestamp = definition.timestamp.clone().or_else(|| erp.timestamp(schema));
    if definition.description.is_some() {
        schema.description.clone_from(&definition.description);
    }
    // These two end when their settings are taken away. A key does not.
    schema.target = None;
    schema.dynamic_lag = None;
    schema.adopt_view_settings(&table.settings);
    describe_columns(schema, table);
}

/// A description is added where there is none, and never changed.
fn describe_columns(schema: &mut Schema, table: &TableSpec) {
    if table.definition.fields.is_empty() || schema.columns.iter().all(|column| column.description.is_some())
    {
        return;
    }
    let matching = schema.kind.name_matching();
    let fields = table.definition.by_source(matching);
    for column in &mut schema.columns {
        if column.description.is_none()
            && let Some(field) = fields.get(&matching.normalise(&column.source))
        {
            column.description.clone_from(&field.text);
        }
    }
}
