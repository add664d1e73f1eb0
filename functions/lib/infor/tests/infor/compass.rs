//! Pulling through Compass, and single queries.

use std::thread;
use std::time::Duration;

use erpipe_infor::{Action, Error, Grid, Tuning, Via};
use erpipe_store::Store;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::world::{World, after, quick};

/// 600 rows, 30 to a millisecond.
fn world(faults: Value) -> World {
    let objects = json!([{"table": "MITMAS", "count": 60, "records": 10, "ties": 3, "step_ms": 1}]);
    World::new(Via::Compass, json!({"objects": objects, "faults": faults}))
}

#[test]
fn changes_and_deletes_land_once_and_an_idle_pull_writes_nothing() {
    let world = world(json!({"short_pages": 17}));
    assert_eq!(world.pull().records(), 600);
    world.assert_each_record_landed_once();
    let state = world.state();
    assert_eq!((world.pull().records(), world.state()), (0, state));
    let delete = r#"{"CONO":100,"ITNO":"I-1","variationNumber":9223372036854775807,"deleted":true}"#;
    world.apply(json!({"objects": [{"table": "MITMAS", "payload": delete}], "keys": {"MITMAS": ["ITNO"]}}));
    assert_eq!(world.pull().records(), 1);
    assert_eq!(world.landed()[600..], [delete.replace("true", "\"true\"")]);
    world.assert_files_landed_in_key_order();
}

#[test]
fn a_fresh_row_waits_for_late_ones_of_its_time() {
    let mut world = world(json!({}));
    let fresh = json!({"objects": [{"table": "MITMAS", "at": Timestamp::now()}]});
    world.apply(fresh.clone());
    assert_eq!(world.pull().records(), 600);
    world.apply(fresh);
    world.tune(Tuning { lateness: Duration::ZERO, ..quick() });
    assert_eq!(world.pull().records(), 2);
    world.assert_each_record_landed_once();
}

#[test]
fn a_kill_at_any_step_loses_and_repeats_nothing_even_if_the_result_expires() {
    for (steps, forget_queries) in (0..16).flat_map(|steps| [(steps, false), (steps, true)]) {
        let mut world = world(json!({}));
        assert!(world.pull_until_killed(steps).failed());
        world.apply(json!({"forget_queries": forget_queries, "objects": [{"table": "MITMAS"}]}));
        world.tune(Tuning { page_rows: 100, ..quick() });
        world.pull();
        world.assert_each_record_landed_once();
    }
}

#[test]
fn racing_pulls_with_kills_and_changing_pages_land_each_row_once() {
    for seed in 0..12 {
        let (world, mut random) = (world(json!({})), fastrand::Rng::with_seed(seed));
        for _ in 0..6 {
            world.apply(json!({
                "objects": [{"table": "MITMAS", "count": random.usize(..4), "records": 25, "step_ms": 1}],
                "faults": {"page_bytes": random.usize(500..8000), "throttle_every": 31},
                "forget_queries": random.bool(),
            }));
            let (world, lives) = (&world, [random.i64(0..20), random.i64(0..20)]);
            thread::scope(|scope| {
                lives.into_iter().for_each(|steps| drop(scope.spawn(move || world.pull_until_killed(steps))))
            });
        }
        thread::scope(|scope| drop([(); 2].map(|()| scope.spawn(|| world.pull()))));
        world.assert_each_record_landed_once();
        world.assert_files_landed_in_key_order();
    }
}

#[test]
fn a_query_that_outlives_a_pull_is_picked_up_by_the_next() {
    let mut world = world(json!({"query_ms": 2000}));
    let report = world.run(Action::Pull, after(700));
    assert!(report.was_cut_short() && !report.failed() && report.records() == 0, "{report}");
    world.apply(json!({"faults": {"fail": {"jobs/query/2": 404}}}));
    world.tune(quick());
    // Any query but the first is refused, so the rows can only have come from that one.
    assert_eq!(world.run(Action::Pull, None).records(), 600);
    world.assert_each_record_landed_once();
}

#[test]
fn a_failed_query_is_an_error_with_its_reason_and_is_not_resumed() {
    let world = world(json!({"fail_queries": true, "query_ms": 1200}));
    let message = world.failure();
    assert!(message.contains("ended as FAILED") && message.contains("Invalid object name"), "{message}");
    assert!(world.landed().is_empty());
    world.apply(json!({"faults": {}}));
    assert_eq!(world.pull().records(), 600);
}

#[test]
fn an_empty_result_may_come_in_any_form() {
    for (no_row_count, empty_page) in
        [(false, "refused"), (false, "no_body"), (true, "array"), (true, "no_body"), (true, "no_content")]
    {
        let world = world(json!({"no_row_count": no_row_count}));
        assert_eq!(world.pull().records(), 600);
        world.apply(json!({"faults": {"no_row_count": no_row_count, "empty_page": empty_page}}));
        assert_eq!(world.pull().records(), 0);
    }
}

#[test]
fn an_empty_page_amid_a_result_is_not_its_end() {
    for (no_row_count, empty_page) in [(false, "array"), (false, "no_content"), (true, "no_body")] {
        let world =
            world(json!({"no_row_count": no_row_count, "empty_page": empty_page, "lose_rows_from": 80}));
        assert!(world.failure().ends_with("try again later"));
        world.apply(json!({"faults": {}}));
        world.pull();
        world.assert_each_record_landed_once();
    }
}

#[test]
fn a_table_that_is_too_large_for_one_query_comes_in_ranges_of_time() {
    let objects = json!([{"table": "MITMAS", "count": 60, "records": 10, "step_ms": 86_400_000}]);
    let world = World::new(Via::Compass, json!({"objects": objects, "faults": {"max_query_rows": 200}}));
    let mut failures = 0;
    while world.run(Action::Pull, None).failed() {
        failures += 1;
        assert!(failures < 30, "the pulls make no progress");
    }
    world.assert_each_record_landed_once();
    let submitted = world.calls("submit");
    world.apply(json!({"objects": [{"table": "MITMAS", "at": Timestamp::now() - Duration::from_secs(90)}]}));
    assert_eq!((world.pull().records(), world.calls("submit")), (1, submitted + 1));
}

#[test]
fn a_query_that_always_fails_is_submitted_once_in_a_pull() {
    let world = world(json!({"fail_queries": true}));
    for pulls in 1..=40 {
        assert!(world.failure().contains("ended as FAILED"));
        assert_eq!(world.calls("submit"), pulls);
    }
    world.apply(json!({"faults": {}}));
    world.pull();
    world.assert_each_record_landed_once();
}

#[test]
fn an_oversize_page_is_halved_down_to_one_row() {
    let world = world(json!({"page_bytes": 50}));
    assert!(world.failure().starts_with("row 1 is larger than a Compass page may be"));
    world.apply(json!({"faults": {"page_bytes": 1000}}));
    world.pull();
    world.assert_each_record_landed_once();
}

#[test]
fn the_stored_format_is_read_and_an_old_query_dropped() {
    let world = world(json!({}));
    let entry = r#"{"format":1,"state":{"landed":"2025-03-01T00:00:00.009Z","claimed":"2025-03-01T00:00:00.010Z",
        "query":{"id":"old","submitted":"2025-03-01T01:00:00Z","offset":300}}}"#;
    world.lake.create("state/acme/m3/MITMAS/pull/compass/000000/000.json", entry.as_bytes()).unwrap();
    let report = world.pull();
    assert!(report.records() == 300 && report.to_string().contains("no longer has an earlier pull's query"));
    assert_eq!(world.landing.list("").unwrap()[0], "acme/m3/MITMAS/20250301T000000010Z-compass.json");
}

#[test]
fn a_query_keeps_spellings_and_column_order() {
    let first = r#"{"Z":1.10,"A":12345678901234567890.000000001,"A":"é\n"}"#;
    let second = r#"{"Z":1.0E-6,"M":{"x":[1]},"A":""}"#;
    let objects = json!([{"table": "T", "payload": format!("{first}\n{second}")}]);
    let world = World::new(Via::Compass, json!({"objects": objects, "faults": {"short_pages": 1}}));
    let query = |sql| world.infor.query("acme", "acme/ionapi", sql);
    let lines: Vec<_> = query("SELECT * FROM T").unwrap().map(|row| row.unwrap().to_string()).collect();
    assert_eq!(lines, [first, second]);
    let grid = Grid::new(query("SELECT * FROM T").unwrap()).unwrap();
    assert_eq!(grid.columns, ["Z", "M", "A", "A"]);
    let cells: Vec<_> = grid.map(Result::unwrap).collect();
    let expected =
        json!([["1.10", null, "12345678901234567890.000000001", "é\n"], ["1.0E-6", "{\"x\":[1]}", "", null]]);
    assert_eq!(json!(cells), expected);
    assert!(matches!(query("SELECT * FROM NONE"), Err(Error::Data { .. })));
}
