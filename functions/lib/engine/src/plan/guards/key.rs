//! Whether a table's key would make one row of several.

use erpipe_model::Fault;
use erpipe_model::settings::LoadMode;
use erpipe_model::text::excerpt;

use super::clash::{Comparison, first_clash};
use crate::erp::is_client_column;
use crate::error::Result;
use crate::plan::Plan;
use crate::rows::Rows;

pub(super) fn check(rows: &Rows, plan: &Plan) -> Result<Option<Fault>> {
    let Plan { schema, mode, .. } = plan;
    let lacks = |part: &&String| {
        !is_client_column(part) && rows.profile(part).is_none_or(|profile| profile.present == 0)
    };
    let lacking = schema.key.iter().find(lacks);
    // Changes to one row are what a delta is for.
    if schema.key.is_empty() || (*mode == LoadMode::Changes && lacking.is_none()) {
        return Ok(None);
    }
    let key = rows.find_all(&schema.key);
    let Some(clash) = first_clash(rows, &comparison(rows, plan))? else { return Ok(None) };

    let cell = |&input: &usize| {
        format!(
            "{} = {}",
            rows.inputs[input].name,
            excerpt(&clash.block.cells(input).at(clash.row).spelling())
        )
    };
    let values: Vec<_> = key.iter().map(cell).collect();
    let cause = lacking.map(|part| format!("no record holds {part} of the key, and ")).unwrap_or_default();
    let problem = format!(
        "{cause}this row differs from row {}, which also has {}",
        clash.earlier_row,
        values.join(", ")
    );
    let fault = Fault::new(problem, "export the key's columns, or set key or order_by for this table");
    Ok(Some(rows.locate(fault, clash.block.origin(clash.row))))
}

/// Rows whose order values or change flags differ are versions of one another, so those count as identity too.
pub(super) fn comparison(rows: &Rows, plan: &Plan) -> Comparison {
    let Plan { schema, layout, .. } = plan;
    let named = rows.find_all(schema.key.iter().chain(&schema.order_by));
    let mut mappings: Vec<_> = layout.mappings().collect();
    // So that two files compare, whatever the order of their columns.
    mappings.sort_by_cached_key(|mapping| schema.normalise(&rows.inputs[mapping.input].name));
    let mut comparison = Comparison::default();
    for mapping in mappings {
        let is_identity = named.contains(&mapping.input) || layout.flags.reads(mapping.input);
        let side = if is_identity { &mut comparison.identity } else { &mut comparison.rest };
        side.push((mapping.input, Some(mapping.cast)));
    }
    comparison
}
