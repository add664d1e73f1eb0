//! The daily comparison of what Infor holds with what has landed.

use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use erpipe_infor::{Tuning, Via};
use erpipe_store::Store;
use serde_json::json;

use crate::world::{World, quick, source, troubles};

const DAY_MS: i64 = 86_400_000;

/// An object a day through March, and three with names. All have landed.
fn pulled() -> World {
    let objects = json!([
        {"table": "MITMAS", "count": 31, "step_ms": DAY_MS},
        {"table": "MITMAS", "id": "old", "at": "2025-03-02T12:00:00Z"},
        {"table": "MITMAS", "id": "recent", "at": "2025-03-28T12:00:00Z"},
        {"table": "MITMAS", "id": "newest", "at": "2025-03-31T12:00:00Z"},
    ]);
    let world = World::new(Via::Objects, json!({"objects": objects}));
    assert_eq!(world.pull().troubles(), []);
    world
}

/// From now on, each pull is the first of its day.
fn let_days_pass(world: &mut World) {
    world.tune(Tuning { comparison_interval: Duration::ZERO, ..quick() });
}

#[test]
fn a_late_object_lands_the_next_day() {
    let mut world = pulled();
    world.apply(json!({"objects": [{"table": "MITMAS", "at": "2025-03-29T05:00:00Z"}]}));
    let lists = world.calls("list");
    assert_eq!((world.pull().objects(), world.calls("list")), (0, lists + 1));
    let_days_pass(&mut world);
    let report = world.pull();
    assert!(report.to_string().contains("1 object turned up behind the watermark"), "{report}");
    world.assert_each_record_landed_once();
    assert_eq!((world.pull().troubles(), world.calls("download")), (vec![], 35));
}

#[test]
fn a_late_object_lands_although_the_watermark_has_moved_on_by_weeks() {
    let mut world = pulled();
    world.apply(json!({"objects": [
        {"table": "MITMAS", "at": "2025-03-31T05:00:00Z"},
        {"table": "MITMAS", "at": "2025-04-01T00:00:00Z", "count": 30, "step_ms": DAY_MS},
    ]}));
    let_days_pass(&mut world);
    assert_eq!(world.pull().objects(), 31);
    assert_eq!(world.pull().troubles(), []);
}

#[test]
fn an_object_lands_once_its_corrupt_mark_is_removed() {
    let mut world = pulled();
    world.apply(
        json!({"objects": [{"table": "MITMAS", "id": "marked", "corrupt": true}, {"table": "MITMAS"}]}),
    );
    let_days_pass(&mut world);
    assert_eq!(world.pull().troubles().len(), 1);
    world.apply(json!({"clear_corrupt": ["marked"]}));
    assert_eq!(world.pull().objects(), 1);
    world.assert_each_record_landed_once();
}

#[test]
fn objects_that_are_purged_or_marked_after_landing_are_reported_once() {
    let mut world = pulled();
    world.landing.put("acme/m3/MITMAS/20250330T000000000Z-compass.json", b"").unwrap();
    world.apply(json!({"purge": ["old", "recent"], "mark_corrupt": ["newest"]}));
    let_days_pass(&mut world);
    let report = world.pull();
    let said = troubles(&report);
    assert_eq!(report.troubles().len(), 3, "{said}");
    assert!(
        said.contains("purged 1 object that had landed:\n  acme/m3/MITMAS/20250328T120000000Z-recent.json")
    );
    assert!(
        said.contains("corrupt 1 object that had landed:\n  acme/m3/MITMAS/20250331T120000000Z-newest.json")
    );
    assert!(said.contains("purged or archived 1 object from before 2025-03-24"), "{said}");
    assert_eq!(world.pull().troubles(), []);
}

#[test]
fn an_object_that_is_weeks_late_is_reported_and_lands_on_request() {
    let mut world = pulled();
    world.apply(json!({"objects": [{"table": "MITMAS", "at": "2025-03-05T05:00:00Z"}]}));
    let_days_pass(&mut world);
    let said = troubles(&world.pull());
    assert!(said.contains("erpipe ion pull --tenant acme --compare-from TIME"), "{said}");
    world.tune(quick());
    world.source.compare_from = Some("2025-03-01T00:00:00Z".parse().unwrap());
    assert_eq!(world.pull().troubles(), []);
    world.assert_each_record_landed_once();
}

#[test]
fn a_comparison_costs_the_same_after_a_month_as_after_years() {
    let cost = |days: i64| {
        let start = jiff::Timestamp::from_millisecond((20_000 - days) * DAY_MS).unwrap();
        let objects = json!([{"table": "MITMAS", "at": start, "count": days * 2, "step_ms": DAY_MS / 2}]);
        let mut world = World::new(Via::Objects, json!({"objects": objects}));
        world.pull();
        let_days_pass(&mut world);
        // Only a journal's newest shard is listed, which holds a thousand entries at most.
        let newest = world.lake.list("state/acme/m3/MITMAS/pull/objects/").unwrap().pop().unwrap();
        let entry = world.lake.get(&newest).unwrap();
        world.lake.create("state/acme/m3/MITMAS/pull/objects/000105/000.json", &entry).unwrap();
        let (reads, lists) = (world.reads.load(SeqCst), world.calls("list"));
        world.pull();
        (world.reads.load(SeqCst) - reads, world.calls("list") - lists)
    };
    let after_a_month = cost(30);
    assert_eq!(cost(1000), after_a_month);
    assert!(after_a_month.0 < 50 && after_a_month.1 == 5, "{after_a_month:?}");
}

#[test]
fn a_table_that_infor_does_not_know_is_reported() {
    let scenario = json!({"objects": [{"table": "MITMAS"}], "catalog": {"EMPTY": {"schema": {}}}});
    let mut world = World::new(Via::Objects, scenario);
    world.source = source("acme", Via::Objects, &["MITMAS", "MITMSA", "EMPTY"]);
    world.source.since = Some("2026-01-01T00:00:00Z".parse().unwrap());
    let troubles = world.pull().troubles();
    let [(Some(table), message)] = &troubles[..] else { panic!("{troubles:?}") };
    assert!(table == "MITMSA" && message.contains("check its spelling and case"), "{message}");
}

#[test]
fn pulls_that_race_and_are_killed_raise_no_false_alarm() {
    let mut world = pulled();
    let_days_pass(&mut world);
    for steps in 0..24 {
        world.apply(json!({"objects": [{"table": "MITMAS", "count": 6, "step_ms": DAY_MS / 3}]}));
        let reports = std::thread::scope(|scope| {
            let others = [scope.spawn(|| world.pull()), scope.spawn(|| world.pull())];
            let mut reports = vec![world.pull_until_killed(steps)];
            reports.extend(others.map(|pull| pull.join().unwrap()));
            reports
        });
        for table in reports.iter().flat_map(|report| &report.tables) {
            assert_eq!((table.warnings.as_slice(), table.late), (&[][..], 0));
        }
    }
    world.assert_each_record_landed_once();
}
