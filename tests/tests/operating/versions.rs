//! The versions of a key: files that grow, come with older times, are sent again, or follow a failure.

use std::os::unix::fs::symlink;

use crate::support::{Inspect, csv, site_with};

const KEY: &str = "nord/plain/T/delta.csv";
const SNAPSHOT: &str = "nord/plain/T.csv";
const HAS_KEY: &str = "key = ['id']";

#[test]
fn a_file_that_is_read_at_any_points_of_its_growth_gives_each_row_once() {
    let whole = "v,id\nalpha,1001\nbeta,1002\ngamma,1003\ndelta,1004\n";
    let mut random = fastrand::Rng::with_seed(13);
    for _ in 0..6 {
        let site = site_with("export.csv = 'out'");
        let mut size = 0;
        while size < whole.len() {
            // A cut may fail, or load a row that is wrong.
            site.land(KEY, &whole[..size]).run();
            size += random.usize(1..14);
        }
        site.land(KEY, whole).run().ok();
        site.assert_quiet();
        site.call("rebuild --table T").ok();
        assert_eq!(
            site.query("select id || v from nord.plain.T order by 1").join(" ").replace('\'', ""),
            "1001alpha 1002beta 1003gamma 1004delta"
        );
        assert_eq!(site.exports("nord/plain/T").len(), 1);
    }
}

#[test]
fn a_snapshot_replaces_a_half_written_one_and_not_that_of_the_day_before() {
    let site = site_with(HAS_KEY);
    site.land(SNAPSHOT, "id,v\n1,a\n2,b").run().ok();
    site.land(SNAPSHOT, "id,v\n1,a\n2,bc").run().ok();
    site.land(SNAPSHOT, "id,v\n1,a\n2,bc\n3,d\n").run().ok();
    let history = "select id || v, epoch(_valid_from)::int % 10 from nord.plain.T_HISTORY order by 1";
    assert_eq!(site.query(history), ["'1a' | 2", "'2bc' | 2", "'3d' | 3"]);
}

#[test]
fn a_version_with_an_older_time_follows_all_that_arrived_before_it() {
    let site = site_with(HAS_KEY);
    site.land_at(SNAPSHOT, csv("1bad"), 100).land_at(KEY, csv("2late"), 200).run().ok();
    site.land_at(SNAPSHOT, csv("1restored"), 5).run().ok();
    assert_eq!(site.current(), "1restored");
    site.land_at("nord/plain/T/next.csv", csv("3new"), 300).run().ok();
    site.call("rebuild --table T --allow-missing").ok();
    assert_eq!(site.current(), "1restored 3new");
}

#[test]
fn a_file_from_the_future_outranks_nothing_that_comes_after_it() {
    let site = site_with(HAS_KEY);
    site.land_at(SNAPSHOT, csv("1future"), 2_000_000_000).run().ok();
    assert_eq!(site.query("select _landed_at <= now() from nord.plain.T"), ["True"]);
    site.land(SNAPSHOT, csv("1today")).run().ok();
    assert_eq!(site.current(), "1today");
}

#[test]
fn a_snapshot_is_a_repeat_only_if_nothing_has_landed_since() {
    let site = site_with(HAS_KEY);
    let files = || site.query("select count(distinct _file_id) from nord.plain.T_CHANGES");
    site.land(SNAPSHOT, csv("1a")).run().ok();
    site.land(SNAPSHOT, csv("1a")).run().ok();
    assert_eq!(files(), ["1"]);
    site.land(KEY, csv("1b 2c")).land(SNAPSHOT, csv("1a")).run().ok();
    site.land(SNAPSHOT, csv("1a")).run().ok();
    assert_eq!(files(), ["3"]);
    site.call("rebuild --table T").ok();
    assert_eq!(site.current(), "1a");
}

#[test]
fn a_copy_of_landing_undoes_no_change() {
    let site = site_with(HAS_KEY);
    site.land(SNAPSHOT, csv("1a")).land(KEY, csv("1b")).run().ok();
    site.land(KEY, csv("2c")).run().ok();
    site.land("nord/plain/T/cleared.csv", csv("3d")).run().ok();
    site.remove("landing/nord/plain/T/cleared.csv");
    site.land("nord/plain/T/unseen.csv", csv("4e")).copy_landing().assert_quiet();
    assert_eq!(site.current(), "1b 2c 3d 4e");
}

#[test]
fn the_next_delta_ends_no_failure_and_nor_does_a_rebuild() {
    let site = site_with("types.id = 'integer'");
    site.land(KEY, csv("xa")).run().ends(1, &[]);
    site.land(KEY, "").run().ok();
    assert_eq!(site.troubles(1).len(), 1);
    // This may be the correction, until one more shows that the key is a feed.
    site.land(KEY, csv("2b")).run().ok();
    site.assert_quiet();
    site.land(KEY, csv("3c")).run().ok();
    assert!(site.call("status").ends(1, &[]).stdout.contains("--dismiss nord/plain/T/delta.csv"));
    site.call("rebuild --table T --allow-missing").ok();
    assert_eq!(site.troubles(1).len(), 1);
    site.land(KEY, csv("yd")).run().ends(1, &[]);
    site.call("rebuild --table T --allow-missing").ends(1, &[]);
    assert!(site.call("reconcile").ends(1, &[]).stdout.contains("1 earlier version"));
    site.call("replay --dismiss nord/plain/T/delta.csv --reason sent-again").ok();
    site.assert_quiet();
}

#[test]
fn a_snapshot_ends_the_failures_of_its_key_even_if_it_is_the_one_before_them() {
    let site = site_with("types.id = 'integer'");
    site.land(SNAPSHOT, csv("1a")).run().ok();
    site.land(SNAPSHOT, csv("xa")).run().ends(1, &[]);
    site.land(SNAPSHOT, csv("1a")).assert_quiet();
}

#[test]
fn a_dismissed_file_that_is_sent_again_loads() {
    let site = site_with("types.id = 'integer'");
    site.land(KEY, csv("xa")).run().ends(1, &[]);
    site.call("replay --dismiss nord/plain/T/delta.csv --reason later").ok();
    site.configure("").land(KEY, csv("xa")).assert_quiet();
    assert_eq!(site.current(), "xa");
}

#[test]
fn a_link_in_landing_does_not_make_the_lake_load_itself() {
    let site = site_with("");
    site.land(KEY, csv("1a")).run().ok();
    symlink(site.path("lake/ready"), site.path("landing/nord/plain/T/out")).unwrap();
    site.assert_quiet();
    assert_eq!(site.current(), "1a");
}

#[test]
fn a_return_to_the_bytes_that_an_old_generation_has_is_news() {
    let site = site_with(HAS_KEY);
    site.land(SNAPSHOT, csv("1a")).run().ok();
    site.call("rebuild --table T").ok();
    site.land(SNAPSHOT, csv("1b")).run().ok();
    site.land(SNAPSHOT, csv("1a")).run().ok();
    assert_eq!(site.current(), "1a");
    site.land(KEY, csv("2c")).run().ok();
    site.land(KEY, "id,v\n").run().ok();
    site.land(KEY, "id,v\n").land(SNAPSHOT, csv("1a")).run().ok();
    assert_eq!(site.current(), "1a");
}

#[test]
fn a_file_that_is_seen_while_it_is_uploaded_again_counts_once() {
    let whole = csv("1a 2b 3c");
    for (seen, again, expected) in [(0, "", "1a 2b 3c"), (9, "", "1a 2b 3c"), (12, "4,d\n", "1a 2b 3c 4d")] {
        let site = site_with("");
        site.land(KEY, &whole).run().ok();
        site.land(KEY, &whole[..seen]).run().ok();
        site.land(KEY, format!("{whole}{again}")).assert_quiet();
        assert_eq!(site.current(), expected);
    }
}
