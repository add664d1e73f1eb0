//! A key's versions in a bucket that keeps them, where some are deleted or events come late.

use erpipe_model::{Scope, TableId};
use erpipe_pipeline::Notice;
use erpipe_pipeline::operate::{self, Converters, RebuildOptions, Selection};
use erpipe_tests::synthetic::Deployment;

const DELTA: &str = "acme/plain/T/delta.csv";

/// Lands a version with these rows, and has it taken by its event or by the command.
fn load(deployment: &Deployment, key: &str, rows: &str, is_by_event: bool) -> Notice {
    let notice = deployment.land(key, &format!("V\n{}\n", rows.replace(' ', "\n")), 0);
    if is_by_event {
        deployment.convert(&notice);
        deployment.do_jobs();
    } else {
        operate::run(&deployment.pipeline, &Scope::default(), Selection::Due, &()).unwrap();
    }
    notice
}

fn delete(deployment: &Deployment, version: &Notice) {
    deployment.landing.delete_version(&version.key, version.version.as_ref().unwrap());
}

fn rows(deployment: &Deployment) -> u64 {
    operate::status(&deployment.pipeline.lake, None, &Scope::default()).unwrap().tables[0].rows
}

#[test]
fn what_comes_again_after_a_version_that_has_been_deleted_is_no_repeat() {
    for (key, is_by_event) in
        [DELTA, "acme/plain/T.csv"].into_iter().flat_map(|key| [(key, true), (key, false)])
    {
        for (earlier, repeats) in [(0, 0), (5, 0), (0, 3), (5, 3)] {
            let deployment = Deployment::new("");
            (0..earlier)
                .for_each(|number| drop(load(&deployment, key, &format!("old{number}"), is_by_event)));
            (0..=repeats).for_each(|_| drop(load(&deployment, key, "good", is_by_event)));
            delete(&deployment, &load(&deployment, key, "wrong", is_by_event));
            (0..2).for_each(|_| drop(load(&deployment, key, "good", is_by_event)));
            assert_eq!(rows(&deployment), earlier + 3, "{key} after {earlier} and {repeats}");
        }
    }
}

#[test]
fn a_file_grows_from_a_version_that_has_expired() {
    for (repeats, is_by_event) in [(1, true), (1, false), (4, true), (4, false)] {
        let deployment = Deployment::new("");
        let first = load(&deployment, DELTA, "a", is_by_event);
        (0..repeats).for_each(|_| drop(load(&deployment, DELTA, "a", is_by_event)));
        delete(&deployment, &first);
        load(&deployment, DELTA, "a b", is_by_event);
        assert_eq!(rows(&deployment), 2);
    }
}

#[test]
fn in_a_rebuild_no_file_grows_from_one_before_another_that_has_loaded() {
    for between in ["b", "b c d"] {
        let deployment = Deployment::new("");
        ["a", between, "a x"].into_iter().for_each(|rows| drop(load(&deployment, DELTA, rows, true)));
        let before = rows(&deployment);
        let options = RebuildOptions { converters: Converters::Local, ..RebuildOptions::default() };
        let rebuilt =
            operate::rebuild(&deployment.pipeline, &TableId::new("acme", "plain", "T"), options, &());
        assert_eq!((rebuilt.unwrap().obstacles, rows(&deployment)), (Vec::new(), before));
    }
}
