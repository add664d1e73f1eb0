//! Each version of a key is loaded once.

use erpipe_tests::Site;

use crate::support::{Inspect, lines};

const KEY: &str = "nord/plain/T/a.json";
const LOADED: &str = "select V from nord.plain.T_CHANGES order by _landed_at, _file, _file_id, _row";

fn record(value: &str) -> String {
    format!(r#"{{"K":1,"V":"{value}"}}"#)
}

#[test]
fn a_second_run_does_nothing_and_landing_stays_as_it_is() {
    let site = Site::default();
    let landed = site.land(KEY, record("A")).contents("landing");
    site.run().ok();
    let lake = site.contents("lake");
    assert_eq!(site.run().ok().stdout, "Nothing new.\n");
    assert_eq!((site.contents("lake"), site.contents("landing")), (lake, landed));
    assert_eq!(site.files("lake/work"), [""; 0]);
}

#[test]
fn an_overwrite_is_a_new_file_also_when_it_equals_an_older_version() {
    let site = Site::default();
    for value in ["A", "B", "A"] {
        site.land(KEY, record(value)).run().ok();
    }
    assert_eq!(site.query(LOADED), ["'A'", "'B'", "'A'"]);
}

#[test]
fn the_same_bytes_as_the_version_before_are_skipped() {
    let site = Site::default();
    site.land(KEY, record("A")).run().ok();
    for _ in 0..2 {
        assert_eq!(
            lines(&site.land(KEY, record("A")).run().ok().stdout),
            ["table files inserts updates deletes repeats", "nord/plain/T 0 0 0 0 1"]
        );
    }
    assert_eq!(site.query(LOADED), ["'A'"]);
}

#[test]
fn overwrites_with_the_same_size_and_time_are_seen_and_keep_their_order() {
    let site = Site::default();
    site.configure("key = [\"K\"]");
    for value in ["C", "A", "D", "C", "B"] {
        site.land_at(KEY, record(value), 5).run().ok();
    }
    assert_eq!(site.query(LOADED), ["'C'", "'A'", "'D'", "'C'", "'B'"]);
    assert_eq!(site.query("select V from nord.plain.T"), ["'B'"]);
}

#[test]
fn landing_order_does_not_depend_on_when_a_file_was_processed() {
    let site = Site::default();
    site.configure("key = [\"K\"]").land_at(KEY, record("later"), 9).run().ok();
    site.land_at("nord/plain/T/z.json", record("earlier"), 2).run().ok();
    assert_eq!(site.query("select V from nord.plain.T"), ["'later'"]);
}

#[test]
fn the_same_files_give_the_same_lake_in_one_run_or_in_many() {
    let lake = |runs_after_each: bool| {
        let site = Site::default();
        site.configure("partition.by = [\"P\"]\nexport.csv = \"x\"");
        for number in 0..12 {
            // Names run against time, and each file changes the schema.
            let body =
                format!(r#"[{{"P":1,"V":1.{:0>2$},"C{number}":"x"}},{{"P":{}}}]"#, 5, number % 3, number + 1);
            site.land(&format!("nord/plain/T/{}.json", 99 - number), body);
            if runs_after_each {
                site.run().ok();
            }
        }
        site.run().ok();
        (site.contents("lake/ready"), site.contents("lake/exports"), site.erpipe(&["schema"]).ok().stdout)
    };
    let once = lake(false);
    assert_eq!(once.0.len(), 20);
    assert!(once == lake(false), "two single runs differ");
    assert!(once == lake(true), "one run differs from many");
}

#[test]
fn rows_stay_when_their_file_leaves_landing() {
    let site = Site::default();
    site.land(KEY, record("A")).run().ok();
    site.remove(&format!("landing/{KEY}"));
    site.run().ok();
    assert_eq!(site.query(LOADED), ["'A'"]);
}
