//! The catalog, and the actions that land nothing.

use erpipe_infor::{Action, Via};
use erpipe_store::Store;
use serde_json::{Value, json};

use crate::world::World;

const KEY: &str = "config/acme/catalog/MITMAS.json";

fn entry(length: u32) -> Value {
    json!({"name": "MITMAS", "schema": {"properties": {"ITNO": {"type": "string", "maxLength": length}}}})
}

fn world(via: Via, faults: Value) -> World {
    World::new(
        via,
        json!({"objects": [{"table": "MITMAS"}], "catalog": {"MITMAS": entry(15)}, "faults": faults}),
    )
}

#[test]
fn the_entry_is_stored_unchanged_before_the_data_and_only_when_it_differs() {
    let world = world(Via::Objects, json!({}));
    // The source's Infor tenant is recorded first, in two steps.
    assert!(world.pull_until_killed(3).failed());
    assert!(world.landed().is_empty());
    assert_eq!(world.lake.get(KEY).unwrap(), format!("{:#}", entry(15)));
    assert!(!world.pull().tables[0].catalog_updated);
    world.apply(json!({"catalog": {"MITMAS": entry(30)}}));
    assert_eq!(
        world.run(Action::Catalog, None).to_string(),
        "acme/m3: signed in\nacme/m3/MITMAS: catalog updated"
    );
    assert_eq!(world.lake.versions(KEY).unwrap().len(), 2);
}

#[test]
fn a_pull_does_without_the_catalog_and_says_so() {
    for (status, says) in [(404, "has no entry"), (401, "refused"), (403, "refused"), (500, "answered 500")] {
        let world = world(Via::Objects, json!({"fail": {"datacatalog": status}}));
        let report = world.pull();
        assert!(report.objects() == 1 && report.tables[0].notes[0].contains(says), "{report}");
        assert_eq!(world.run(Action::Catalog, None).failed(), status != 404);
        assert!(world.lake.list("config/").unwrap().is_empty());
    }
}

#[test]
fn a_busy_catalog_holds_a_table_only_while_no_entry_is_stored() {
    let world = world(Via::Objects, json!({"fail": {"datacatalog": 429}}));
    assert!(world.failure().starts_with("reading the catalog failed"));
    world.lake.put(KEY, b"by hand").unwrap();
    assert_eq!(world.pull().objects(), 1);
    assert_eq!(world.lake.get(KEY).unwrap(), "by hand");
}

#[test]
fn check_tries_each_table_and_writes_nothing() {
    for (via, api, ending) in [(Via::Objects, "datalake", "holds 1 object"), (Via::Compass, "compass", "ok")]
    {
        let world = world(via, json!({}));
        let report = world.run(Action::Check, None).to_string();
        assert!(report.contains("acme/m3/MITMAS: ok") && report.ends_with(ending), "{report}");
        world.apply(json!({"faults": {"fail": {api: 403}}}));
        assert!(world.run(Action::Check, None).failed());
        assert!(world.lake.list("").unwrap().is_empty() && world.landed().is_empty());
    }
}
