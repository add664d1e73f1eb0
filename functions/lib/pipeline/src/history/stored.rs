//! A schema version as the lake stores it: whole, or as what has changed since an earlier one.
//!
//! The first fifteen are whole. Each later one builds on the version before it, each sixteenth on the sixteenth
//! before it, and so on. So a column is stored about three times in all, and a version is read in few steps.

use std::collections::BTreeMap;

use erpipe_model::{Column, Schema};
use serde::{Deserialize, Serialize};

const STRIDE: u32 = 16;

#[derive(Serialize, Deserialize)]
pub(super) struct StoredSchema {
    /// The version that it builds on, if it is not whole.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base: Option<u32>,
    /// Those of the base's columns that have changed, each with its position.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    changed_columns: Vec<(usize, Column)>,
    /// With a base, its columns, exclusions and kept names are only the further ones.
    #[serde(flatten)]
    schema: Schema,
}

/// The version that another is stored against, if any.
pub(super) fn base_of(version: u32) -> Option<u32> {
    if version < STRIDE {
        return None;
    }
    let mut step = 1;
    while version.is_multiple_of(step * STRIDE) {
        step *= STRIDE;
    }
    Some(version - step).filter(|&base| base > 0)
}

impl StoredSchema {
    pub fn whole(schema: &Schema) -> Self {
        Self { base: None, changed_columns: Vec::new(), schema: schema.clone() }
    }

    /// It is whole if it has lost anything of the base.
    pub fn against(schema: &Schema, base_number: u32, base: &Schema) -> Self {
        let has_all = schema.columns.len() >= base.columns.len()
            && schema.excluded.is_superset(&base.excluded)
            && schema.kept_names == base.kept_names;
        if !has_all {
            return Self::whole(schema);
        }
        let (old_columns, new_columns) = schema.columns.split_at(base.columns.len());
        let mut changed_columns = Vec::new();
        for (position, (column, before)) in old_columns.iter().zip(&base.columns).enumerate() {
            if column != before {
                changed_columns.push((position, column.clone()));
            }
        }
        let further = Schema {
            columns: new_columns.to_vec(),
            excluded: &schema.excluded - &base.excluded,
            kept_names: BTreeMap::new(),
            ..schema.clone()
        };
        Self { base: Some(base_number), changed_columns, schema: further }
    }

    /// The whole schema, given that of its base, or an empty one. `None` if it does not fit that.
    pub fn onto(self, base: Schema) -> Option<Schema> {
        let Schema { mut columns, mut excluded, mut kept_names, .. } = base;
        for (position, column) in self.changed_columns {
            *columns.get_mut(position)? = column;
        }
        columns.extend(self.schema.columns);
        excluded.extend(self.schema.excluded);
        kept_names.extend(self.schema.kept_names);
        Some(Schema { columns, excluded, kept_names, ..self.schema })
    }
}
