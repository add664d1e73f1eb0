//! What a pull may spend, and how its tables share that.

use std::time::Duration;

use erpipe_infor::{Action, PulledSource, SourceReport, Via};
use serde_json::json;

use crate::world::{World, after, objects_for, sources};

fn landed_by_table(reports: &[SourceReport]) -> Vec<u64> {
    reports.iter().flat_map(|report| &report.tables).map(|table| table.records).collect()
}

#[test]
fn a_pull_signs_in_at_most_twice_whatever_fails() {
    for faults in [
        json!({"fail": {"DATAFABRIC": 401}}),
        json!({"fail": {"datacatalog": 401}}),
        json!({"token_calls": 5}),
        json!({"refuse_scopes": true}),
        json!({"fail": {"token": 503}}),
    ] {
        let world = World::new(Via::Objects, json!({"objects": objects_for(0..50, 1), "faults": faults}));
        let reports = world.pull_sources(&sources(Via::Objects, 3, 50), None);
        let mut requests = world.calls("token") + world.calls("refresh");
        if faults["fail"]["token"] == 503 {
            requests += world.calls("failed");
        }
        assert!((1..=2).contains(&requests), "{requests} requests for a token with {faults}");
        assert_eq!(reports.iter().any(SourceReport::failed), faults["fail"]["datacatalog"] != 401);
    }
}

#[test]
fn an_expired_token_is_refreshed_where_the_app_allows_it() {
    for (no_refresh_tokens, revoke_tokens, sign_ins_and_refreshes) in
        [(false, false, (1, 1)), (false, true, (2, 1)), (true, false, (2, 0))]
    {
        let faults = json!({"token_seconds": 1, "no_refresh_tokens": no_refresh_tokens});
        let mut world = World::new(Via::Objects, json!({"faults": faults}));
        world.source.tables.clear();
        world.pull();
        world.apply(json!({"revoke_tokens": revoke_tokens, "faults": {}}));
        std::thread::sleep(Duration::from_secs(1));
        world.pull();
        assert_eq!((world.calls("token"), world.calls("refresh")), sign_ins_and_refreshes);
    }
}

#[test]
fn a_first_pull_starts_at_since_and_later_pulls_at_the_watermark() {
    for via in [Via::Objects, Via::Compass] {
        let mut world = World::new(via, json!({"objects": [{"table": "MITMAS", "count": 10}]}));
        world.source.since = Some("2025-03-01T00:00:07Z".parse().unwrap());
        assert_eq!(world.pull().records(), 3);
        assert_eq!(world.pull().records(), 0);
        world.apply(json!({"objects": [{"table": "MITMAS"}]}));
        world.source.since = Some("2026-01-01T00:00:00Z".parse().unwrap());
        assert_eq!(world.pull().records(), 1);
    }
}

#[test]
fn sources_on_one_secret_share_a_thousand_calls_fairly() {
    let world = World::new(Via::Objects, json!({"objects": objects_for(0..10, 120)}));
    let unset = |source| PulledSource { max_calls: None, ..source };
    let sources: Vec<_> = sources(Via::Objects, 2, 10).into_iter().map(unset).collect();
    let reports = world.pull_sources(&sources, None);
    assert_eq!(world.calls("all") - world.calls("token"), 1000);
    assert!(reports.iter().all(|report| report.was_cut_short() && !report.failed()));
    assert!(reports[0].to_string().contains("ionapi.max_calls"), "{}", reports[0]);
    let landed = landed_by_table(&reports);
    assert!(landed.iter().all(|&records| records >= 4), "{landed:?}");
    assert!(landed.iter().filter(|&&records| records >= 28).count() >= 17, "{landed:?}");
}

#[test]
fn capped_pulls_add_up() {
    for via in [Via::Objects, Via::Compass] {
        let mut world =
            World::new(via, json!({"objects": [{"table": "MITMAS", "count": 90, "records": 20}]}));
        world.source.max_calls = Some(20);
        let mut pulls = 1;
        while world.run(Action::Pull, None).was_cut_short() {
            pulls += 1;
            assert!(pulls < 20, "the pulls make no progress");
        }
        assert!(pulls >= 3 && world.calls("all") - world.calls("token") <= 20 * pulls);
        world.assert_each_record_landed_once();
        world.assert_files_landed_in_key_order();
    }
}

#[test]
fn sources_on_one_secret_share_four_lanes() {
    let world =
        World::new(Via::Objects, json!({"objects": objects_for(0..20, 4), "faults": {"delay_ms": 20}}));
    let reports = world.pull_sources(&sources(Via::Objects, 4, 20), None);
    assert_eq!(landed_by_table(&reports), [4; 80]);
    let at_once = world.server.summary()["at_once"].as_u64().unwrap();
    assert!(at_once <= 16, "{at_once} calls at once");
}

#[test]
fn long_first_loads_leave_time_for_live_tables() {
    let world =
        World::new(Via::Objects, json!({"objects": objects_for(0..12, 1000), "faults": {"delay_ms": 20}}));
    world.apply(json!({"objects": objects_for(12..24, 3)}));
    let reports = world.pull_sources(&sources(Via::Objects, 1, 24), after(4000));
    assert!(reports[0].was_cut_short() && !reports[0].failed(), "{}", reports[0]);
    assert_eq!(landed_by_table(&reports)[12..], [3; 12]);
}

#[test]
fn queries_that_run_long_keep_no_other_from_starting() {
    let world =
        World::new(Via::Compass, json!({"objects": objects_for(0..8, 1), "faults": {"query_ms": 60_000}}));
    let reports = world.pull_sources(&sources(Via::Compass, 1, 8), after(4000));
    assert!(reports[0].was_cut_short() && !reports[0].failed(), "{}", reports[0]);
    assert_eq!(world.calls("submit"), 8);
}
