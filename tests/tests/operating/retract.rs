//! Taking a loaded file out again.

use erpipe_tests::Site;

use crate::support::{Inspect, csv, site_with};

const WRONG: &str = "nord/plain/T/2.csv";
const RETRACT: &str = "retract nord/plain/T/2.csv --reason test";

fn with_a_wrong_file() -> Site {
    let site = site_with("key = ['id']\nexport.csv = 'out'\npartition.by = ['id']");
    site.land("nord/plain/T/1.csv", csv("1right")).land(WRONG, csv("1wrong 2wrong")).run().ok();
    site
}

#[test]
fn a_file_leaves_every_generation_and_the_exports_and_landing_stays() {
    let site = with_a_wrong_file();
    site.call("rebuild --table T").ok();
    let landing = site.contents("landing");
    for _ in 0..2 {
        assert_eq!(site.call(RETRACT).ok().stdout, "Took 1 file with 2 rows out of nord/plain/T.\n");
    }
    site.assert_quiet();
    assert_eq!(site.query("select v from read_parquet('{lake}/ready/**/*.parquet')"), ["'right'"; 2]);
    assert_eq!(site.exports("nord/plain/T").len(), 1);
    assert_eq!(site.contents("landing"), landing);
}

#[test]
fn it_stays_out_through_copies_and_rebuilds() {
    let site = with_a_wrong_file();
    site.copy_landing().call("rebuild --table T").ok();
    site.call(RETRACT).ok();
    assert_eq!(site.query("select v from read_parquet('{lake}/ready/**/*.parquet')"), ["'right'"; 2]);
    for _ in 0..2 {
        site.copy_landing().call("rebuild --table T").ok();
        site.call("rebuild --table T --drop-old").ok();
        site.copy_landing().assert_quiet();
        assert_eq!(site.current(), "1right");
    }
}

#[test]
fn its_bytes_load_under_another_key_and_are_held_under_its_own() {
    let site = site_with("");
    site.land(WRONG, csv("1a")).run().ok();
    site.call(RETRACT).ok();
    site.land(WRONG, csv("2b")).run().ok();
    site.land(WRONG, csv("1a")).run().ends(1, &["was retracted", "--accept"]);
    site.land("nord/plain/T/3.csv", csv("1a")).run().ends(1, &[WRONG]);
    assert_eq!(site.current(), "1a 2b");
}

#[test]
fn of_several_versions_it_asks_which() {
    let site = with_a_wrong_file();
    site.land(WRONG, csv("3later")).run().ok();
    let asked = site.call(RETRACT).ends(2, &["2 loaded versions", "2 rows", "1 row"]).stderr;
    site.call(&format!("{RETRACT} --version 0123")).ends(2, &["--version"]);
    let first = asked.lines().nth(1).and_then(|line| line.split_whitespace().next()).unwrap();
    site.call(&format!("{RETRACT} --version {first}")).ok();
    assert_eq!(site.current(), "1right 3later");
}

#[test]
fn a_key_that_has_not_loaded_is_refused() {
    let site = with_a_wrong_file();
    site.land("nord/plain/T/3.csv", "id,v\n1\n").run().ends(1, &[]);
    for key in ["nord/plain/T/3.csv", "nord/plain/T/2", "nord/plain/T/"] {
        site.call(&format!("retract {key} --reason test")).ends(2, &["has loaded no rows"]);
    }
}

#[test]
fn without_its_last_snapshot_a_table_shows_the_one_before() {
    let site = site_with("load = 'snapshot'");
    let many = (0..50).fold("id,v\n".to_owned(), |text, row| format!("{text}{row},wrong\n"));
    site.land("nord/plain/T/1.csv", csv("1a")).land(WRONG, many).run().ok();
    site.call(RETRACT).ok();
    assert_eq!(site.current(), "1a");
    site.land("nord/plain/T/3.csv", csv("1b")).assert_quiet();
}

#[test]
fn a_file_that_grows_from_a_retracted_version_is_held() {
    let site = with_a_wrong_file();
    site.call(RETRACT).ok();
    site.land(WRONG, csv("1wrong 2wrong 3more")).run().ends(1, &["was retracted"]);
    assert_eq!(site.current(), "1right");
}

#[test]
fn a_file_that_is_put_back_after_a_retracted_overwrite_has_its_rows_once() {
    for (put_back, expected) in [("1a 2b", "1a 2b"), ("1a 2b 3c", "1a 2b 3c")] {
        let site = site_with("");
        site.land(WRONG, csv("1a 2b")).run().ok();
        site.land(WRONG, csv("7wrong 8wrong 9wrong")).run().ok();
        let asked = site.call(RETRACT).ends(2, &["2 loaded versions"]).stderr;
        let last = asked.lines().last().and_then(|line| line.split_whitespace().next()).unwrap();
        site.call(&format!("{RETRACT} --version {last}")).ok();
        site.call(RETRACT).ends(2, &["3 rows, retracted"]);
        site.land(WRONG, csv(put_back)).assert_quiet();
        assert_eq!(site.current(), expected);
    }
}
