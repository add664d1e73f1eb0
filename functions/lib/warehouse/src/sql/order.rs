//! Turns a ranking rule into SQL: what tells rows apart, and the order of a row's versions.

use erpipe_model::{Column, Op, Ranking, Type, Unordered};

use super::dialect::{AddedColumns, Dialect};
use super::eras::EraColumns;
use super::query::Query;

/// Expressions that sort a row's versions, the weightiest first. The last version is the current one.
pub(super) struct Order(Vec<String>);

impl Order {
    pub fn oldest_first(&self) -> String {
        self.0.iter().map(|term| format!("{term} NULLS FIRST")).collect::<Vec<_>>().join(", ")
    }

    pub fn newest_first(&self) -> String {
        self.0.iter().map(|term| format!("{term} DESC NULLS LAST")).collect::<Vec<_>>().join(", ")
    }
}

/// The expressions that tell rows apart. It adds the steps that they need, if any.
pub(super) fn key(query: &mut Query, ranking: &Ranking) -> Vec<String> {
    let dialect = query.dialect;
    let client = ranking.incomplete_client.map(|column| fill_in_client(query, &key_part(dialect, column)));
    let mut parts = Vec::new();
    for &column in &ranking.key {
        match &client {
            Some(client) if ranking.incomplete_client == Some(column) => parts.push(client.clone()),
            _ => parts.push(key_part(dialect, column)),
        }
    }
    parts
}

/// Missing, NULL and blank are equal in a key.
fn key_part(dialect: Dialect, column: &Column) -> String {
    let name = dialect.name(&column.name);
    if column.data_type == Type::Text {
        format!("CASE WHEN TRIM({name}) <> '' THEN {name} END")
    } else {
        name
    }
}

/// Where the table knows only one client, rows without one are that client's.
fn fill_in_client(query: &mut Query, given: &str) -> String {
    let raw = query.source.clone();
    let sole_client = query.dialect.working_name("sole_client");
    let client = query.dialect.working_name("client");
    let clients = query.define(
        "clients",
        &format!(
            "SELECT CASE WHEN MIN({given}) = MAX({given}) THEN MIN({given}) END AS {sole_client} FROM {raw}"
        ),
    );
    query.then("owned", |last| {
        format!("SELECT *, COALESCE({given}, {sole_client}) AS {client} FROM {last} CROSS JOIN {clients}")
    });
    client
}

/// The order of the versions that have the same `key`. It adds the steps that it needs, if any.
pub(super) fn rank(query: &mut Query, ranking: &Ranking, eras: Option<&EraColumns>, key: &str) -> Order {
    let landing_order = landing_order(query.dialect, eras);
    let own_order =
        Order(ranking.order_by.iter().map(|column| comparable(query.dialect, ranking, column)).collect());
    if ranking.is_always_ordered {
        return Order([own_order.0, landing_order].concat());
    }

    let landed = LandedSoFar { key, landing_order: landing_order.join(", ") };
    let rank = if own_order.0.is_empty() { None } else { Some(fill_gaps(query, &own_order, &landed)) };
    let mut terms = Vec::from_iter(rank.clone());
    match ranking.unordered {
        Unordered::ByLanding => {}
        Unordered::ByLifecycle { change_counter } => {
            for term in by_lifecycle(query, change_counter, &landed) {
                // These have a say only among the rows that have no rank.
                terms.push(match &rank {
                    Some(rank) => format!("CASE WHEN {rank} IS NULL THEN {term} END"),
                    None => term,
                });
            }
        }
    }
    terms.extend(landing_order);
    Order(terms)
}

/// A column's values as they are compared. Those of a packed time with a point become those without.
pub(super) fn comparable(dialect: Dialect, ranking: &Ranking, column: &Column) -> String {
    let name = dialect.name(&column.name);
    if ranking.packed_time == Some(column) {
        format!("CASE WHEN {name} < 100000000000000 THEN {name} * 1000000000 ELSE {name} END")
    } else {
        name
    }
}

fn landing_order(dialect: Dialect, eras: Option<&EraColumns>) -> Vec<String> {
    let AddedColumns { landed_at, file, file_id, row, .. } = dialect.added_columns();
    let mut terms = Vec::new();
    if let Some(eras) = eras {
        // Changes that follow a snapshot outrank its rows.
        terms.push(eras.follows.clone());
    }
    terms.extend([landed_at, file, file_id, row]);
    terms
}

/// Windows over a row and the versions of it that landed before.
struct LandedSoFar<'a> {
    key: &'a str,
    landing_order: String,
}

impl LandedSoFar<'_> {
    fn window(&self) -> String {
        self.window_by(self.key)
    }

    fn window_by(&self, partition: &str) -> String {
        format!("{} ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW", self.sequence_by(partition))
    }

    fn sequence_by(&self, partition: &str) -> String {
        format!("PARTITION BY {partition} ORDER BY {}", self.landing_order)
    }
}

/// A row without an order value ranks with the highest that landed before it. Where 7, NULL and 5 land
/// in that order, the NULL ranks as 7 and, having landed later, is current. Returns the rank's column.
fn fill_gaps(query: &mut Query, order: &Order, landed: &LandedSoFar) -> String {
    let value = match order.0.as_slice() {
        [only] => only.clone(),
        _ => number_by(query, order, landed.key),
    };
    let rank = query.dialect.working_name("rank");
    let window = landed.window();
    query.then("ranked", |last| {
        format!("SELECT *, COALESCE({value}, MAX({value}) OVER ({window})) AS {rank}\n  FROM {last}")
    });
    rank
}

/// Makes one number of several order columns, which is NULL where they all are. Returns its column.
fn number_by(query: &mut Query, order: &Order, key: &str) -> String {
    let own = query.dialect.working_name("own");
    let is_given = order.0.iter().map(|term| format!("{term} IS NOT NULL")).collect::<Vec<_>>().join(" OR ");
    let order = order.oldest_first();
    query.then("numbered", |last| {
        format!(
            "SELECT *, CASE WHEN {is_given} THEN DENSE_RANK() OVER (PARTITION BY {key} ORDER BY {order}) END AS {own}\n  \
             FROM {last}"
        )
    });
    own
}

/// The terms of [`Unordered::ByLifecycle`]: a row's life, then whether it is the delete, then its counter.
fn by_lifecycle(query: &mut Query, change_counter: Option<&Column>, landed: &LandedSoFar) -> Vec<String> {
    let dialect = query.dialect;
    let op = dialect.added_columns().op;
    let insert = dialect.op(Op::Insert);
    let is_delete = format!("CASE WHEN {op} = {} THEN 1 ELSE 0 END", dialect.op(Op::Delete));
    let deletes = dialect.working_name("deletes");
    let life = dialect.working_name("life");
    let window = landed.window();
    query.then("counted", |last| {
        format!("SELECT *, SUM({is_delete}) OVER ({window}) AS {deletes}\n  FROM {last}")
    });
    // A life is numbered by the deletes before the insert that began it.
    query.then("lived", |last| {
        format!(
            "SELECT *, MAX(CASE WHEN {op} = {insert} THEN {deletes} ELSE 0 END) OVER ({window}) AS {life}\n  \
             FROM {last}"
        )
    });
    let Some(column) = change_counter else { return vec![life, is_delete] };

    let change =
        count_changes(query, &dialect.name(&column.name), landed, &format!("{}, {life}", landed.key));
    vec![life, is_delete, change]
}

/// Counts on past 999, where the counter starts again. A fall of over 500 begins a lap. A rise of over 900
/// is a late row of the lap before, if there is one: 998, 3 and 999 count as 998, 1003 and 999.
fn count_changes(query: &mut Query, counter: &str, landed: &LandedSoFar, partition: &str) -> String {
    let dialect = query.dialect;
    let step = dialect.working_name("step");
    let laps = dialect.working_name("laps");
    let total = dialect.working_name("total");
    let change = dialect.working_name("change");
    let counted = format!("{partition}, {counter} IS NULL");
    let sequence = landed.sequence_by(&counted);
    let window = landed.window_by(&counted);
    query.then("stepped", |last| {
        format!("SELECT *, {counter} - LAG({counter}) OVER ({sequence}) AS {step}\n  FROM {last}")
    });
    query.then("lapped", |last| {
        format!(
            "SELECT *, SUM(CASE WHEN {step} < -500 THEN 1 WHEN {step} > 900 THEN -1 ELSE 0 END) OVER ({window}) AS {laps}\n  \
             FROM {last}"
        )
    });
    query.then("totalled", |last| {
        format!(
            "SELECT *, {counter} + 1000 * ({laps} - MIN({laps}) OVER ({window})) AS {total}\n  FROM {last}"
        )
    });
    let window = landed.window_by(partition);
    query.then("changed", |last| {
        format!("SELECT *, COALESCE({total}, MAX({total}) OVER ({window})) AS {change}\n  FROM {last}")
    });
    change
}
