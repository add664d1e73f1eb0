//! The query of a table's history: each version of a row once, with its period of validity.

use erpipe_model::{Op, Ranking, Type};

use super::current::{Doubles, versions};
use super::dialect::{AddedColumns, Dialect};
use super::eras::EraColumns;
use super::order;
use super::table::WarehouseTable;

pub(super) fn history(table: &WarehouseTable, ranking: &Ranking) -> String {
    let dialect = table.dialect;
    let AddedColumns { op, valid_from, valid_to, .. } = dialect.added_columns();
    let columns = table.select_list();
    let (mut query, eras) = versions(table, ranking, Doubles::Dropped);
    let began = began(table, ranking, eras.as_ref());
    let era_ended = match &eras {
        Some(eras) => eras.closed.clone(),
        None => format!("CAST(NULL AS {})", dialect.shown_type(Type::Instant)),
    };
    if ranking.key.is_empty() {
        return query.finish(|last| {
            format!("SELECT {columns}, {began} AS {valid_from}, {era_ended} AS {valid_to}\nFROM {last}")
        });
    }

    // Versions are ranked within their era, and then follow one another across the eras.
    let key_parts = order::key(&mut query, ranking);
    let key = key_parts.join(", ");
    let era_first = eras.as_ref().map(|eras| format!("{}, ", eras.era)).unwrap_or_default();
    let order = order::rank(&mut query, ranking, eras.as_ref(), &format!("{era_first}{key}")).oldest_first();
    let window = format!("PARTITION BY {key} ORDER BY {era_first}{order}");

    // A version that landed late cannot begin after the ones that supersede it.
    let since = dialect.working_name("since");
    let position = dialect.working_name("position");
    let short_key: Vec<_> =
        (1..=key_parts.len()).map(|number| dialect.working_name(&format!("k{number}"))).collect();
    let named_parts: String =
        key_parts.iter().zip(&short_key).map(|(part, name)| format!(", {part} AS {name}")).collect();
    query.then("marked", |last| {
        format!(
            "SELECT *{named_parts}, ROW_NUMBER() OVER ({window}) AS {position},\n    \
             MIN({began}) OVER ({window} ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) AS {since}\n  \
             FROM {last}"
        )
    });
    // The same window in few words, since it stands once for each column.
    let over = format!("OVER (PARTITION BY {} ORDER BY {position})", short_key.join(", "));

    let repeats = dialect.working_name("repeats");
    let until = dialect.working_name("until");
    let Continuity { from_last, to_next } = Continuity::of(eras.as_ref(), &over);
    let is_same = is_same_as_last(table, ranking, eras.as_ref(), &over);
    query.then("linked", |last| {
        format!(
            "SELECT *,\n    \
             COALESCE({from_last} AND {is_same}, FALSE) AS {repeats},\n    \
             CASE WHEN {to_next} THEN LEAD({since}) {over} ELSE {era_ended} END AS {until}\n  \
             FROM {last}"
        )
    });
    let is_repeated = dialect.working_name("is_repeated");
    query.then("paired", |last| {
        format!("SELECT *, COALESCE(LEAD({repeats}) {over}, FALSE) AS {is_repeated}\n  FROM {last}")
    });

    // Where a version was sent several times, the first gives its start and the last gives the rest.
    let start = dialect.working_name("start");
    query.then("spans", |last| {
        format!(
            "SELECT *, CASE WHEN {repeats} THEN LAG({since}) {over} ELSE {since} END AS {start}\n  \
             FROM {last} WHERE NOT ({repeats} AND {is_repeated})"
        )
    });
    let delete = dialect.op(Op::Delete);
    query.finish(|last| {
        format!(
            "SELECT {columns}, {start} AS {valid_from}, {until} AS {valid_to}\n\
             FROM {last} WHERE NOT {is_repeated} AND {op} <> {delete}"
        )
    })
}

/// Conditions that no snapshot lacked the key between a version and the one before it, or after it.
struct Continuity {
    from_last: String,
    to_next: String,
}

impl Continuity {
    fn of(eras: Option<&EraColumns>, over: &str) -> Self {
        let Some(EraColumns { era, follows, .. }) = eras else {
            return Self { from_last: "TRUE".to_owned(), to_next: "TRUE".to_owned() };
        };
        // A snapshot's row goes on from the era before. A change goes on only within its own.
        Self {
            from_last: format!("LAG({era}) {over} >= {era} - 1 + {follows}"),
            to_next: format!("LEAD({era}) {over} <= {era} + 1 - LEAD({follows}) {over}"),
        }
    }
}

/// The row's own timestamp, else the time at which it landed.
fn began(table: &WarehouseTable, ranking: &Ranking, eras: Option<&EraColumns>) -> String {
    let dialect = table.dialect;
    let landed = match eras {
        Some(eras) => eras.opened.clone(),
        None => dialect.added_columns().landed_at,
    };
    let Some(column) = ranking.changed_at else { return landed };
    let name = dialect.name(&column.name);
    let own = match column.data_type {
        Type::Instant => name,
        Type::Timestamp => dialect.utc_instant(&name),
        Type::Text => instant_in_text(dialect, &name),
        Type::Integer | Type::Number { .. } | Type::Decimal { .. } => {
            dialect.utc_instant(&packed_timestamp(dialect, &format!("CAST({name} AS VARCHAR)")))
        }
        _ => return landed,
    };
    format!("COALESCE({own}, {landed})")
}

/// A time without an offset is in UTC, whatever the zone of the session that reads it.
fn instant_in_text(dialect: Dialect, text: &str) -> String {
    let time = format!("SUBSTR({text}, 12)");
    let with_offset = format!("TRY_CAST({text} AS {})", dialect.shown_type(Type::Instant));
    let without =
        dialect.utc_instant(&format!("TRY_CAST({text} AS {})", dialect.shown_type(Type::Timestamp)));
    let packed = dialect.utc_instant(&packed_timestamp(dialect, text));
    format!(
        "CASE WHEN {text} NOT LIKE '____-__-__%' THEN {packed} \
         WHEN {time} LIKE '%Z' OR {time} LIKE '%+%' OR {time} LIKE '%-%' THEN {with_offset} ELSE {without} END"
    )
}

/// Reads the start of `20260329023000` and of ODP's `20260329023000.000001000`. Milliseconds since 1970 are no such time.
fn packed_timestamp(dialect: Dialect, text: &str) -> String {
    dialect.packed_timestamp(&format!("CASE WHEN {text} LIKE '2_____________%' THEN LEFT({text}, 14) END"))
}

/// True of a row that is the version before it, sent again.
fn is_same_as_last(
    table: &WarehouseTable,
    ranking: &Ranking,
    eras: Option<&EraColumns>,
    over: &str,
) -> String {
    let dialect = table.dialect;
    let is_delete = format!("({} = {})", dialect.added_columns().op, dialect.op(Op::Delete));
    // NULL for a key's first row.
    let is_same_op = format!("{is_delete} = LAG({is_delete}) {over}");
    let mut comparisons = Vec::new();
    for column in table.schema.columns.iter().filter(|column| column.data_type != Type::Unknown) {
        let value = order::comparable(dialect, ranking, column);
        comparisons.push(format!("({value} IS NOT DISTINCT FROM LAG({value}) {over})"));
    }
    let by_values = comparisons.join("\n      AND ");

    let Some(column) = ranking.version_number else { return format!("{is_same_op}\n      AND {by_values}") };
    let number = dialect.name(&column.name);
    let by_number = format!("{number} = LAG({number}) {over}");
    let mut doubts = Vec::new();
    if !ranking.is_always_ordered {
        doubts.push(format!("{number} IS NULL"));
    }
    // A source that loads anew may number its rows anew.
    if let Some(EraColumns { era, .. }) = eras.filter(|_| !table.schema.reloads.is_empty()) {
        doubts.push(format!("{era} <> LAG({era}) {over}"));
    }
    if doubts.is_empty() {
        return format!("{is_same_op} AND {by_number}");
    }
    format!("{is_same_op} AND CASE WHEN {} THEN {by_values}\n      ELSE {by_number} END", doubts.join(" OR "))
}
