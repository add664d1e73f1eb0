//! Cost follows new work, and not the past.

use erpipe_model::{Scope, TableId};
use erpipe_pipeline::operate::{self, Mend, Selection};
use erpipe_pipeline::steps::Publisher;
use erpipe_pipeline::{NoWarehouse, now};
use erpipe_store::Store;
use erpipe_tests::synthetic::costs::{self, Feed};
use erpipe_tests::synthetic::{Deployment, Year};
use fastrand::Rng;

#[test]
fn an_event_takes_the_same_requests_after_any_number_of_versions() {
    for feed in Feed::SMALL {
        assert_eq!(costs::requests_of_event(feed, 2100), costs::requests_of_event(feed, 10), "{feed:?}");
    }
    assert_eq!(costs::requests_of_event(Feed::Growing, 600), costs::requests_of_event(Feed::Growing, 10));
}

#[test]
fn a_snapshot_folder_takes_requests_in_proportion_to_its_files() {
    for is_prompt in [true, false] {
        let [few, many] = [100, 1200].map(|files| costs::requests_of_folder(files, is_prompt) / files);
        assert!(many <= few + 1 && many <= 35, "{few} and {many} requests a file");
    }
}

#[test]
fn a_schema_takes_state_in_proportion_to_its_columns() {
    let [few, many] = [60, 300].map(|columns| costs::bytes_of_schema(columns) / columns);
    assert!(many < few * 5 / 4, "{few} and {many} bytes a column");
}

#[test]
fn each_schema_version_reads_back_as_it_was_written() {
    let deployment = Deployment::new("exclude = ['SECRET*']");
    let table = TableId::new("acme", "plain", "T");
    let mut random = Rng::with_seed(14);
    let mut written = Vec::new();
    for file in 0..400 {
        let name = ["A", "B", "SECRET"][random.usize(..3)];
        let value = ["null", "1", "1.5", "1.25", "1.125"][random.usize(..5)];
        let body = format!("{{\"ID\":{file},\"{name}{}\":{value}}}", random.u8(..90));
        deployment.load(&format!("acme/plain/T/{file}.json"), &body, 0);
        written.push(deployment.pipeline.lake.history.live_schema(&table, None).unwrap());
    }
    assert!(written.last().unwrap().number > 257);
    for version in written {
        assert_eq!(deployment.cold().lake.history.read(&table, 1, version.number).unwrap(), *version.schema);
    }
}

#[test]
fn what_is_amiss_among_many_files_is_found() {
    const FILES: usize = 45_000;
    let deployment = Deployment::new("");
    let year = Year::pretend(&deployment, 1, 1, FILES);
    year.add_last_hour();
    let waiting = [0, FILES / 2, FILES]
        .map(|file| deployment.land(&format!("{}.json", year.key(0, file)), "{}", 0).key);
    deployment.lake.put("ready/t000/plain/T000/g1/foreign.parquet", b"").unwrap();

    let pipeline = deployment.cold();
    let mut keys = Vec::new();
    let found = operate::reconcile(&pipeline, &Scope::default(), Mend::Nothing, &mut |audit| {
        assert!(audit.is_whole());
        keys.push(audit.key);
    })
    .unwrap();
    assert!(keys.len() == FILES + 1 && keys.is_sorted());
    assert!(found.unfinished.iter().map(|file| &file.key).eq(&waiting));
    assert!(found.findings[0].contains("1 stray part") && found.findings[0].contains("foreign.parquet"));
    let run = operate::run(&pipeline, &Scope::default(), Selection::Due, &()).unwrap();
    assert!(run.reports.iter().map(|report| &report.key).eq(&waiting));
}

#[test]
fn a_held_folder_is_not_looked_through_again_for_each_of_its_files() {
    let deployment = Deployment::new("tables.T.key = ['ID']\nload = 'snapshot-folder'");
    deployment.load("acme/plain/T/monday/_SUCCESS", "", 0);
    // Each file has another row under one key.
    for file in 0..200 {
        deployment.convert(&deployment.land(
            &format!("acme/plain/T/monday/{file}.json"),
            &format!("{{\"ID\":1,\"N\":{file}}}"),
            0,
        ));
    }
    assert!(deployment.requests_of(|| deployment.do_jobs()) < 200 * 35);
    let status = operate::status(&deployment.pipeline.lake, None, &Scope::default()).unwrap();
    assert!(status.files[0].reason.contains("different rows under one key"));
}

#[test]
fn an_event_stays_cheap_after_empty_files_and_after_a_reload() {
    let requests = |key: &str, body: &str, versions: i64| {
        let deployment = Deployment::new("tables.T.key = ['ID']");
        let age = |version| (versions + 1 - version) * 900;
        deployment.load(key, r#"{"ID":1}"#, age(0));
        let publisher = Publisher::new(&deployment.pipeline.lake, &NoWarehouse);
        operate::reload(publisher, &TableId::new("acme", "plain", "T"), now() - age(0) - 60, false).unwrap();
        (1..versions).for_each(|version| deployment.load(key, body, age(version)));
        let event = || {
            let notice = deployment.land(key, body, 0);
            deployment.requests_of(|| drop(deployment.convert(&notice)))
        };
        event().min(event())
    };
    for (key, body) in [("acme/plain/T/delta.json", ""), ("acme/plain/T.json", r#"{"ID":1}"#)] {
        assert_eq!(requests(key, body, 1200), requests(key, body, 10), "{key}");
    }
}

#[test]
fn the_last_of_many_equal_versions_loads_the_first_when_no_other_event_has_come() {
    let deployment = Deployment::new("");
    let notices: Vec<_> = (0..300)
        .map(|version| deployment.land("acme/plain/T/1.json", r#"{"ID":1}"#, 300 - version))
        .collect();
    assert_eq!(deployment.convert(&notices[299]).len(), 300);
    deployment.do_jobs();
    assert_eq!(deployment.lake.list("ready/").unwrap().len(), 1);
}
