//! Signing in, the cache, and keeping secrets secret. `World` searches every report for them.

use std::fmt;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use erpipe_infor::{Action, Infor, IonapiFile, Stores, Via};
use erpipe_store::{Folder, Store};
use serde_json::{Value, json};
use tracing::{Event, Metadata, Subscriber, field::Field, span};

use crate::world::{World, source};

fn world(faults: Value) -> World {
    World::new(Via::Objects, json!({"objects": [{"table": "MITMAS", "count": 20}], "faults": faults}))
}

fn reads_and_sign_ins(world: &World) -> (u64, u64) {
    (world.vault.reads.load(SeqCst), world.calls("token"))
}

#[test]
fn a_token_is_kept_until_a_401_so_that_a_rotated_secret_works() {
    let world = world(json!({}));
    world.pull();
    world.pull();
    assert_eq!(reads_and_sign_ins(&world), (2, 1));
    world.apply(json!({"rotate_secret": true, "revoke_tokens": true, "objects": [{"table": "MITMAS"}]}));
    world.store_secret(|_| ());
    assert_eq!(world.pull().objects(), 1);
    assert_eq!(reads_and_sign_ins(&world), (4, 2));
}

#[test]
fn a_second_401_is_an_error() {
    let world = world(json!({"fail": {"datalake": 401}}));
    assert!(world.failure().starts_with("listing objects was refused: Infor answered 401"));
    assert_eq!((world.calls("failed"), reads_and_sign_ins(&world)), (2, (2, 2)));
}

#[test]
fn an_expired_token_is_refreshed_only_while_the_secret_is_the_same() {
    let world = world(json!({"token_seconds": 1}));
    let check_later = || {
        std::thread::sleep(Duration::from_secs(1));
        assert!(!world.run(Action::Catalog, None).failed());
    };
    world.run(Action::Catalog, None);
    check_later();
    assert_eq!((world.calls("token"), world.calls("refresh")), (1, 1));
    world.apply(json!({"rotate_secret": true}));
    world.store_secret(|_| ());
    check_later();
    assert_eq!((world.calls("token"), world.calls("refresh"), world.calls("unauthorized")), (2, 1, 0));
}

#[test]
fn a_wrong_password_is_tried_once_however_many_tables_wait() {
    let mut world = world(json!({}));
    world.pull();
    world.apply(json!({"revoke_tokens": true, "rotate_secret": true}));
    world.source = source("acme", Via::Objects, &["A", "B", "C", "D", "E", "F"]);
    assert_eq!(world.run(Action::Pull, None).errors().count(), 6);
    assert_eq!(world.calls("token"), 2);
}

#[test]
fn each_refusal_says_what_to_correct() {
    for (field, value, says) in [
        ("sask", json!("wrong"), "refused the service account's key or password (saak, sask)"),
        ("cs", json!("wrong"), "refused the client id or client secret (ci, cs)"),
        ("sc", json!(["a", "b"]), "refused the scopes \"a b\" (sc)"),
        ("saak", Value::Null, "the secret acme/ionapi lacks the field \"saak\""),
    ] {
        let world = world(json!({}));
        world.store_secret(|ionapi| ionapi[field] = value);
        let message = world.failure();
        assert!(message.contains(says) && world.calls("token") <= 1, "{message}");
        world.store_secret(|_| ());
        assert_eq!(world.pull().objects(), 20);
    }
}

#[test]
fn a_file_with_the_client_credentials_grant_pulls_into_folders() {
    let (world, folder) = (world(json!({})), tempfile::tempdir().unwrap());
    let mut ionapi = world.server.summary()["ionapi"].take();
    (ionapi["gt"], ionapi["saak"], ionapi["sask"]) = (json!("client_credentials"), Value::Null, Value::Null);
    let file = folder.path().join("acme.ionapi");
    std::fs::write(&file, format!("\u{feff}{ionapi:#}")).unwrap();
    let (landing, lake) =
        (Folder::new(folder.path().join("landing")), Folder::new(folder.path().join("lake")));
    let (infor, sources) = (Infor::new(Arc::new(IonapiFile(file))), [world.source]);
    let pull = || {
        infor.run(
            Action::Pull,
            &sources,
            Stores { landing: &landing, lake: &lake, config: &lake, config_prefix: "config/" },
            None,
        )[0]
        .objects()
    };
    assert_eq!([pull(), pull()], [20, 0]);
    let state = lake.list("").unwrap();
    for journal in ["MITMAS/pull/objects", "MITMAS/pull/comparisons", "source.pull"] {
        assert!(state.contains(&format!("state/acme/m3/{journal}/000000/000.json")), "{state:?}");
    }
}

#[test]
fn redirects_are_not_followed() {
    for (path, status) in [("token", 307), ("token", 302), ("datalake", 301)] {
        let world = world(json!({"fail": {path: status}}));
        assert!(world.failure().contains("redirects are not followed"));
        assert_eq!((world.calls("failed"), world.calls("unknown")), (1, 0));
    }
}

#[derive(Clone, Default)]
struct Log(Arc<Mutex<String>>);

impl Log {
    fn write(&self, field: &Field, value: &dyn fmt::Debug) {
        *self.0.lock().unwrap() += &format!("{field}={value:?}\n");
    }
}

impl Subscriber for Log {
    fn enabled(&self, _: &Metadata) -> bool {
        true
    }

    fn new_span(&self, span: &span::Attributes) -> span::Id {
        span.record(&mut |field: &Field, value: &dyn fmt::Debug| self.write(field, value));
        span::Id::from_u64(1)
    }

    fn event(&self, event: &Event) {
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| self.write(field, value));
    }

    fn record(&self, _: &span::Id, _: &span::Record) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}

#[test]
fn echoed_secrets_reach_no_report_log_or_state() {
    let log = Log::default();
    tracing::subscriber::set_global_default(log.clone()).unwrap();
    let calls = [
        (Via::Objects, ["token", "dataobjects", "dataobjects/"]),
        (Via::Compass, ["jobs", "status", "result"]),
    ];
    for (via, path) in calls.into_iter().flat_map(|(via, paths)| paths.map(|path| (via, path))) {
        for status in [200, 400, 401, 503] {
            let scenario =
                json!({"objects": [{"table": "MITMAS", "records": 2}], "faults": {"fail": {path: status}}});
            let world = World::new(via, scenario);
            let message = world.failure();
            assert!(status == 200 || message.contains("[hidden]"), "{message}");
            world.assert_discreet(&log.0.lock().unwrap());
            for key in world.state() {
                world.assert_discreet(&String::from_utf8_lossy(&world.lake.get(&key).unwrap()));
            }
        }
    }
    assert!(log.0.lock().unwrap().contains("Bearer [hidden]"));
}
