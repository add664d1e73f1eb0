//! Pulling Data Lake objects.

use std::thread;

use erpipe_infor::{Action, Tuning, Via};
use erpipe_store::Store;
use jiff::{Timestamp, ToSpan};
use serde_json::{Value, json};

use crate::world::{World, after, quick, source, troubles};

fn world(objects: Value, faults: Value) -> World {
    World::new(Via::Objects, json!({"objects": objects, "faults": faults}))
}

#[test]
fn twenty_five_thousand_objects_land_once_through_faults_and_kills() {
    let objects = json!([
        {"table": "MITMAS", "count": 9000, "ties": 7},
        {"table": "MITMAS", "count": 10_400, "ties": 10_400},
        {"table": "OOLINE", "count": 50},
        {"table": "MITMAS", "count": 5600, "ties": 700, "records": 2},
    ]);
    let faults = json!({
        "token_calls": 3000, "throttle_every": 211, "short_pages": 450, "cut_every": 997, "truncate_every": 1009,
    });
    let (world, mut random) = (world(objects, faults), fastrand::Rng::with_seed(1));
    let mut kills = 0;
    while let Some(error) = world.pull_until_killed(random.i64(2000..9000)).errors().next() {
        assert_eq!(error.to_string(), "the process: killed");
        kills += 1;
        assert!(kills < 60, "the pulls make no progress");
    }
    assert!(kills >= 5 && world.calls("unauthorized") > 0 && world.calls("failed") > 100);
    assert_eq!(world.landing.list("").unwrap().len(), 25_000);
    world.assert_each_record_landed_once();
    world.assert_files_landed_in_key_order();
}

#[test]
fn ties_in_an_unsteady_order_land_whole() {
    let objects = json!([{"table": "MITMAS", "count": 300, "ties": 100}]);
    let world = world(objects, json!({"unsteady_ties": true, "short_pages": 30}));
    assert_eq!(world.pull().objects(), 300);
    world.assert_each_record_landed_once();
    world.assert_files_landed_in_key_order();
}

#[test]
fn late_and_tied_objects_land_and_an_idle_pull_writes_nothing() {
    let world = world(json!([{"table": "MITMAS", "count": 200, "at": "2025-03-01T10:00:00Z"}]), json!({}));
    world.pull();
    world.apply(json!({"objects": [
        {"table": "MITMAS", "at": "2025-03-01T10:03:19Z"},
        {"table": "MITMAS", "at": "2025-03-01T10:02:19Z", "records": 3},
    ]}));
    let report = world.pull();
    assert!(report.to_string().contains("acme/m3/MITMAS: landed 4 records in 2 files"), "{report}");
    let state = world.state();
    assert_eq!(world.pull().objects(), 0);
    assert_eq!((world.state(), world.calls("download")), (state, 202));
    world.assert_each_record_landed_once();
}

#[test]
fn the_watermark_stays_behind_the_start_of_a_long_pull() {
    let now = Timestamp::now();
    let world = world(json!([{"table": "MITMAS", "at": now + 10.minutes()}]), json!({}));
    world.pull();
    world.apply(json!({"objects": [{"table": "MITMAS", "at": now - 3.seconds()}]}));
    assert_eq!(world.pull().objects(), 1);
}

#[test]
fn a_damaged_download_is_repeated_in_every_encoding() {
    for encoding in ["zlib", "raw", "identity"] {
        let faults = json!({"encoding": encoding, "cut_every": 2, "truncate_every": 3, "no_counts": true});
        let world = world(json!([{"table": "MITMAS", "count": 6, "records": 50}]), faults);
        assert_eq!(world.pull().records(), 300);
        assert_eq!(world.calls("download"), 10, "{encoding}");
        world.assert_each_record_landed_once();
    }
}

#[test]
fn a_wrong_count_holds_nothing_up() {
    let objects = json!([
        {"table": "MITMAS", "id": "unknown", "records": 2, "claimed_records": 0},
        {"table": "MITMAS", "id": "short", "records": 2, "claimed_records": 3},
        {"table": "MITMAS", "id": "long", "records": 2, "claimed_records": 1},
        {"table": "MITMAS", "count": 20},
    ]);
    for (encoding, downloads) in [("zlib", 24), ("raw", 24), ("identity", 25)] {
        let world = world(objects.clone(), json!({"encoding": encoding}));
        let report = world.pull();
        world.assert_each_record_landed_once();
        assert_eq!(world.calls("download"), downloads, "{encoding}");
        assert!(report.to_string().contains("dl_instance_count is wrong for 2 objects"), "{report}");
        // Only plain text with too few records may have been cut.
        let doubt = "short.json has landed with 2 records, and Infor counts 3";
        assert_eq!(troubles(&report).contains(doubt), encoding == "identity", "{report}");
        assert_eq!(report.troubles().len(), usize::from(encoding == "identity"));
    }
}

#[test]
fn a_download_that_ends_between_lines_is_repeated() {
    let objects = json!([{"table": "MITMAS", "count": 4, "records": 3}]);
    for encoding in ["identity", "zlib"] {
        let world = world(objects.clone(), json!({"encoding": encoding, "lose_line_every": 2}));
        assert_eq!(world.pull().troubles(), []);
        world.assert_each_record_landed_once();
    }
}

#[test]
fn a_download_that_is_always_cut_holds_the_table_until_the_object_is_marked_corrupt() {
    for (encoding, lose_bytes) in
        [("zlib", 3), ("raw", 3), ("identity", 3), ("identity", 9999), ("zlib", 9999)]
    {
        let objects =
            json!([{"table": "MITMAS", "id": "cut", "records": 5}, {"table": "MITMAS", "count": 9}]);
        let world = world(objects, json!({"encoding": encoding, "lose_bytes": lose_bytes}));
        assert!(world.failure().contains("object cut failed at attempt 6"), "{encoding}");
        assert!(world.landing.list("").unwrap().is_empty());
        world.apply(json!({"mark_corrupt": ["cut"], "faults": {}}));
        let report = world.pull();
        assert!(report.to_string().contains("corrupt: Infor marks cut as corrupt"), "{report}");
        assert_eq!(report.troubles()[0].0.as_deref(), Some("MITMAS"));
        assert_eq!(world.pull().troubles(), []);
        world.assert_each_record_landed_once();
    }
}

#[test]
fn a_large_object_lands_as_gzip_unless_it_is_over_the_limit() {
    let long_line = format!("{{\"TEXT\":\"{}\"}}\n", "x".repeat(3 << 20));
    let objects = json!([{"table": "MITMAS", "records": 40_000}, {"table": "MITMAS", "payload": long_line}]);
    let mut world = world(objects, json!({}));
    world.tune(Tuning { max_file_bytes: 10_000, ..quick() });
    assert!(world.failure().contains("is larger than the limit of 10000 bytes"));
    assert!(world.landed().is_empty());
    world.tune(quick());
    assert_eq!(world.pull().records(), 40_001);
    assert!(world.landing.versions("").unwrap().iter().all(|file| file.size < 1 << 20));
    world.assert_each_record_landed_once();
}

#[test]
fn pulls_that_stop_at_their_deadline_add_up() {
    let world = world(json!([{"table": "MITMAS", "count": 200, "ties": 3}]), json!({"delay_ms": 10}));
    let (mut stops, mut objects) = (0, 0);
    while objects < 200 {
        let report = world.run(Action::Pull, after(200));
        assert!(!report.failed() && stops < 100, "{report}");
        stops += u32::from(report.was_cut_short());
        objects += report.objects();
    }
    assert!(stops >= 2);
    world.assert_each_record_landed_once();
}

#[test]
fn concurrent_pulls_land_each_object_once_and_in_order() {
    let world = world(json!([{"table": "MITMAS", "count": 600, "ties": 4}]), json!({"short_pages": 50}));
    let pulls = thread::scope(|scope| {
        [(); 3].map(|()| scope.spawn(|| world.pull())).map(|pull| pull.join().unwrap())
    });
    assert_eq!(pulls.iter().map(|report| report.objects()).sum::<u64>(), 600);
    world.assert_each_record_landed_once();
    world.assert_files_landed_in_key_order();
}

#[test]
fn names_and_ids_stay_text() {
    let mut world = world(json!([{"table": "A&b=c #?%", "id": "../x y?z#%2F\u{1b}"}]), json!({}));
    world.source = source("acme", Via::Objects, &["A&b=c #?%", "X') or (a eq 'b", "../up", "a\u{1b}[2J"]);
    let report = world.run(Action::Pull, None);
    let expected = "acme/m3/A&b=c #?%/20250301T000000000Z-..%2Fx%20y%3Fz%23%252F%1B.json";
    assert_eq!(world.landing.list("").unwrap(), [expected]);
    assert_eq!(
        report.errors().filter(|error| error.to_string().contains("cannot be used as a name")).count(),
        3
    );
    assert_eq!((world.calls("catalog"), world.calls("failed")), (1, 0));
}

#[test]
fn the_stored_format_is_read_and_a_newer_one_refused() {
    let world = world(
        json!([
            {"table": "MITMAS", "id": "first"},
            {"table": "MITMAS", "id": "second", "at": "2025-03-01T00:00:01Z"},
            {"table": "MITMAS", "id": "a"},
            {"table": "MITMAS"},
        ]),
        json!({}),
    );
    let entry = r#"{"format":1,"state":{"from":"2025-03-01T00:00:01.001Z",
        "seen":{"2025-03-01T00:00:01.001Z":["a"]},"corrupt":[]}}"#;
    world.lake.create("state/acme/m3/MITMAS/pull/objects/000000/000.json", entry.as_bytes()).unwrap();
    for name in ["20250301T000000000Z-first", "20250301T000001000Z-second", "20250301T000001001Z-a"] {
        world.landing.put(&format!("acme/m3/MITMAS/{name}.json"), b"").unwrap();
    }
    assert_eq!(world.pull().troubles(), []);
    assert_eq!(world.calls("download"), 1);
    assert_eq!(world.landed(), world.server.records("MITMAS")[3..]);
    world.lake.create("state/acme/m3/MITMAS/pull/objects/000001/000.json", br#"{"format":3}"#).unwrap();
    assert!(world.failure().ends_with("has format 3, and this erpipe reads up to 2\n  upgrade erpipe"));
}
