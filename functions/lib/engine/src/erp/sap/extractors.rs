//! How the tools that extract SAP's tables flag their rows and put them in order.

use std::io;

use erpipe_model::{Aside, Column, Schema, Type};

use crate::erp::flag::FlagRule;
use crate::rows::Rows;

struct Extractor {
    flag: &'static str,
    rule: FlagRule,
    /// The columns that order its rows, the weightiest first.
    sequence: &'static [(&'static str, Type)],
}

const ODP_FLAG: &str = "ODQ_CHANGEMODE";
const ODP_COUNTER: &str = "ODQ_ENTITYCNTR";
const ODP_SEQUENCE: &str = "ODQ_TSN";
/// An ODP transaction number is a time in UTC. It has 23 digits, or 14 and 9 after a point.
const ODP_TSN: Type = Type::Decimal { precision: 32, scale: 9 };
const GLUE_FLAG: &str = "DML_STATUS";
const GLUE_SEQUENCE: &str = "GLUE_FETCH_SQ";
const GLUE_TOKEN: &str = "DELTA_TOKEN";

/// Each column counts wherever its name occurs, so only names that no business table has belong here.
const EXTRACTORS: &[Extractor] = &[
    // ODP, also through AppFlow
    Extractor {
        flag: ODP_FLAG,
        rule: FlagRule::Codes(["C", "U", "", "D"]),
        sequence: &[(ODP_SEQUENCE, ODP_TSN), ("ODQ_UNITNO", Type::Integer), ("ODQ_RECORDNO", Type::Integer)],
    },
    // AWS Glue
    Extractor {
        flag: GLUE_FLAG,
        rule: FlagRule::Codes(["CREATED INSERTED", "UPDATED", "", "DELETED"]),
        sequence: &[(GLUE_SEQUENCE, Type::Integer)],
    },
    // SLT
    Extractor { flag: "IUUC_OPERAT_FLAG", rule: FlagRule::Codes(["I", "U", "", "D"]), sequence: &[] },
    // Datasphere. A row with M has been archived, and is still a row.
    Extractor {
        flag: "__operation_type",
        rule: FlagRule::Codes(["L I", "U A M", "B", "X D"]),
        sequence: &[("__timestamp", Type::Instant)],
    },
    // Google
    Extractor {
        flag: "operation_flag",
        rule: FlagRule::Codes(["L I", "U", "", "D"]),
        sequence: &[("recordstamp", Type::Instant)],
    },
    // HVR
    Extractor {
        flag: "hvr_is_deleted",
        rule: FlagRule::DeletedIfTrue,
        sequence: &[("hvr_change_time", Type::Instant)],
    },
    // Fivetran
    Extractor {
        flag: "_fivetran_deleted",
        rule: FlagRule::DeletedIfTrue,
        sequence: &[("_fivetran_synced", Type::Instant)],
    },
    // Theobald
    Extractor {
        flag: "TS_OPERATION",
        rule: FlagRule::Codes(["I", "U", "", "D"]),
        sequence: &[("TS_SEQUENCE_NUMBER", Type::Integer)],
    },
];

fn sequences() -> impl Iterator<Item = &'static (&'static str, Type)> {
    EXTRACTORS.iter().flat_map(|extractor| extractor.sequence)
}

pub(super) fn sequence_type(column: &str) -> Option<Type> {
    sequences().find(|(name, _)| name.eq_ignore_ascii_case(column)).map(|(_, data_type)| *data_type)
}

pub(super) fn is_added(column: &str) -> bool {
    let mut flags = EXTRACTORS.iter().map(|extractor| extractor.flag).chain([ODP_COUNTER, GLUE_TOKEN]);
    sequence_type(column).is_some() || flags.any(|flag| flag.eq_ignore_ascii_case(column))
}

pub(super) fn is_packed_time(column: &Column) -> bool {
    column.source.eq_ignore_ascii_case(ODP_SEQUENCE) && column.data_type == ODP_TSN
}

pub(super) fn flags(rows: &Rows) -> Vec<(&'static str, FlagRule)> {
    let mut flags: Vec<_> =
        EXTRACTORS.iter().map(|extractor| (extractor.flag, extractor.rule.clone())).collect();
    if rows.has(ODP_FLAG) {
        flags.push((ODP_COUNTER, FlagRule::BeforeIfNegative));
    }
    flags
}

/// Every sequence column that the table has.
pub(super) fn order_by(schema: &Schema) -> Vec<String> {
    sequences().filter_map(|(name, _)| schema.column(name)).map(|column| column.source.clone()).collect()
}

/// The first of them that is a time.
pub(super) fn timestamp(schema: &Schema) -> Option<String> {
    let mut times = sequences().filter(|(name, data_type)| data_type.has_date() || *name == ODP_SEQUENCE);
    times.find_map(|(name, _)| schema.column(name)).map(|column| column.source.clone())
}

/// AWS Glue ends a delta with a row that holds only the token for the next one, and perhaps its sequence.
pub(crate) fn drop_delta_token(rows: &mut Rows) -> io::Result<()> {
    let Some(token) = rows.find(GLUE_TOKEN) else { return Ok(()) };
    if !rows.has(GLUE_FLAG) {
        return Ok(());
    }
    let Some(block) = rows.last_block()? else { return Ok(()) };
    let sequence = rows.find(GLUE_SEQUENCE);
    let is_blank = |input: usize| block.cells(input).at(block.rows() - 1).is_blank();
    let mut others = (0..rows.inputs.len()).filter(|&input| input != token && Some(input) != sequence);
    if !is_blank(token) && others.all(is_blank) {
        rows.drop_last_row()?;
        rows.surroundings.set_aside.add(Aside::Remark, 1);
    }
    Ok(())
}
