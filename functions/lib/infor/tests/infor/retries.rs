//! Retries, deadlines, and tenants that misbehave.

use std::time::{Duration, Instant};

use erpipe_infor::{Action, Stores, Via};
use jiff::{Timestamp, ToSpan, fmt::rfc2822::DateTimePrinter};
use serde_json::{Value, json};

use crate::world::{World, after, source};

fn world(faults: Value) -> World {
    World::new(Via::Objects, json!({"objects": [{"table": "MITMAS"}], "faults": faults}))
}

#[test]
fn attempts_are_bounded() {
    for (status, attempts) in [(429, 6), (500, 6), (504, 6), (400, 1)] {
        let world = world(json!({"fail": {"datalake": status}}));
        assert!(world.failure().contains(&format!("Infor answered {status}")));
        assert_eq!(world.calls("failed"), attempts);
    }
}

#[test]
fn retry_after_is_obeyed() {
    let (world, started) = (world(json!({"throttle_every": 4, "retry_after": "1"})), Instant::now());
    assert_eq!(world.pull().objects(), 1);
    assert!(started.elapsed() >= Duration::from_secs(1));
}

#[test]
fn a_wait_past_the_deadline_ends_the_pull_at_once() {
    let date =
        DateTimePrinter::new().timestamp_to_rfc9110_string(&(Timestamp::now() + 100.seconds())).unwrap();
    for wait in ["100", &date] {
        let world = world(json!({"fail": {"datalake": 429}, "retry_after": wait}));
        let report = world.run(Action::Pull, after(30_000));
        assert!(report.was_cut_short() && report.to_string().contains("answered 429"), "{report}");
        assert_eq!(world.calls("failed"), 1);
    }
}

#[test]
fn a_hanging_or_failing_tenant_does_not_hold_up_the_others() {
    let (healthy, hanging) = (world(json!({})), world(json!({"delay_ms": 60_000})));
    healthy.vault.store("slow/ionapi", &hanging.server.summary()["ionapi"]);
    let sources = ["slow", "absent", "acme"].map(|tenant| source(tenant, Via::Objects, &["MITMAS"]));
    let (stores, started) = (
        Stores {
            landing: &healthy.landing,
            lake: &healthy.lake,
            config: &healthy.lake,
            config_prefix: "config/",
        },
        Instant::now(),
    );
    let reports = healthy.infor.run(Action::Pull, &sources, stores, after(1500));
    assert!(started.elapsed() < Duration::from_secs(10));
    assert!(reports[0].to_string().starts_with("slow/m3: failed\n  error: no time was left for signing in"));
    assert_eq!(json!(reports[1])["error"]["kind"], "setup");
    assert!(reports[1].to_string().contains("the secret absent/ionapi does not exist"));
    assert_eq!((reports[2].failed(), reports[2].objects()), (false, 1));
}
