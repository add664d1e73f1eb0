//! A source belongs to one Infor tenant.

use erpipe_infor::{Action, Error, Via};
use erpipe_store::Store;
use serde_json::{Value, json};

use crate::world::{World, source};

fn scenario(tenant: &str, item: &str, at: &str) -> Value {
    json!({
        "tenant": tenant,
        "objects": [{"table": "MITMAS", "at": at, "payload": format!("{{\"ITNO\":\"{item}\"}}\n")}],
        "catalog": {"MITMAS": {"schema": {"title": tenant}}},
    })
}

fn test_tenant(via: Via) -> World {
    World::new(via, scenario("ACME_TST", "test", "2025-03-01T00:00:00Z"))
}

/// Its first object has the id and the date of the test tenant's.
fn production(via: Via) -> World {
    let world = World::new(via, scenario("ACME_PRD", "same time", "2025-03-01T00:00:00Z"));
    world.apply(scenario("ACME_PRD", "older", "2024-01-01T00:00:00Z"));
    world
}

fn store_secret_of(other: &World, world: &World) {
    world.vault.store(&world.source.secret, &other.server.summary()["ionapi"]);
}

#[test]
fn another_tenants_credentials_are_refused_before_any_call() {
    for via in [Via::Objects, Via::Compass] {
        let (mut world, production) = (test_tenant(via), production(via));
        world.pull();
        let before = (world.landing.versions("").unwrap(), world.lake.versions("").unwrap());
        store_secret_of(&production, &world);
        world.source = source("acme", via, &["MITMAS", "NEW"]);
        for action in [Action::Pull, Action::Catalog, Action::Check] {
            let report = world.run(action, None);
            let Some(Error::Setup { message }) = &report.error else { panic!("{report}") };
            assert!(message.contains("is for Infor tenant ACME_PRD, but acme/m3 is pulled from ACME_TST"));
            assert!(message.contains("erpipe ion restart --tenant acme --source m3"), "{message}");
            assert_eq!(report.troubles(), [(None, message.clone())]);
        }
        assert_eq!(production.calls("all"), 0);
        assert_eq!((world.landing.versions("").unwrap(), world.lake.versions("").unwrap()), before);
        world.source = source("acme", via, &["MITMAS"]);
        world.store_secret(|_| ());
        world.pull();
    }
}

#[test]
fn a_restart_lands_all_of_the_new_tenant_in_a_folder_of_its_own() {
    for via in [Via::Objects, Via::Compass] {
        let (world, production) = (test_tenant(via), production(via));
        world.pull();
        store_secret_of(&production, &world);
        assert_eq!(world.infor.restart(&world.source, &world.lake).unwrap().infor_tenant, "ACME_PRD");
        assert_eq!(world.pull().records(), 2);
        assert_eq!(world.pull().records(), 0);
        assert_eq!(world.landed(), [r#"{"ITNO":"test"}"#, r#"{"ITNO":"older"}"#, r#"{"ITNO":"same time"}"#]);
        assert!(world.landing.list("").unwrap()[1].starts_with("acme/m3/MITMAS/restart-001/"));
        world.store_secret(|_| ());
        assert!(world.failure().contains("is pulled from ACME_PRD"));
    }
}

#[test]
fn a_secret_that_is_swapped_amid_a_pull_is_refused() {
    let (world, production) = (test_tenant(Via::Objects), production(Via::Objects));
    world.apply(json!({"objects": [{"table": "MITMAS", "count": 500}], "faults": {"delay_ms": 20}}));
    let message = std::thread::scope(|scope| {
        let pull = scope.spawn(|| world.failure());
        while world.calls("download") == 0 {
            std::thread::yield_now();
        }
        store_secret_of(&production, &world);
        world.apply(json!({"revoke_tokens": true}));
        pull.join().unwrap()
    });
    assert!(message.contains("changed from Infor tenant ACME_TST to ACME_PRD"), "{message}");
    assert_eq!(production.calls("all"), 0);
}

#[test]
fn a_watermark_that_names_no_tenant_adopts_the_first_that_signs_in() {
    let (world, production) = (test_tenant(Via::Compass), production(Via::Compass));
    let entry = br#"{"format":1,"state":{"landed":"2025-03-01T00:00:00Z","claimed":null,"query":null}}"#;
    world.lake.create("state/acme/m3/MITMAS/pull/compass/000000/000.json", entry).unwrap();
    world.store_secret(|ionapi| (ionapi["ti"], ionapi["cs"]) = (json!("TYPO"), json!("wrong")));
    assert!(world.failure().contains("refused the client id"));
    world.store_secret(|_| ());
    assert_eq!(world.pull().records(), 0);
    store_secret_of(&production, &world);
    assert!(world.failure().contains("is pulled from ACME_TST"));
}
