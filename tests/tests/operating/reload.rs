//! Saying that a source has sent a whole table again.

use erpipe_tests::Site;

use crate::support::{Inspect, csv, site_with};

const DAY: u64 = 86_400;
/// The time of `land_at` 0 is 14:13:20 on that day.
const RELOAD: &str = "reload --table T --since 2026-09-22T14:13:20Z";

fn history(site: &Site) -> String {
    let spans = "select id || v || ':' || day(_valid_from) || '-' || coalesce(day(_valid_to)::text, '') from nord.plain.T_HISTORY order by id, _valid_from";
    site.query(spans).join(" ").replace('\'', "")
}

#[test]
fn rows_that_were_not_sent_again_end_and_the_others_go_on() {
    // The first file is a change, and then a snapshot.
    for first in ["nord/plain/T/0.csv", "nord/plain/T.csv"] {
        let site = site_with("key = ['id']");
        site.land_at(first, csv("1same 2old 3gone"), 0);
        site.land_at("nord/plain/T/1.csv", csv("1same"), DAY)
            .land_at("nord/plain/T/2.csv", csv("2new"), 2 * DAY)
            .run()
            .ok();
        assert!(site.call(RELOAD).ok().stdout.contains("2 files with 2 rows"));
        site.assert_quiet();
        assert_eq!(site.current(), "1same 2new");
        let expected = "1same:21- 2old:21-23 2new:23- 3gone:21-22";
        assert_eq!(history(&site), expected);
        site.call("rebuild --table T").ok();
        assert_eq!(history(&site), expected);
    }
}

#[test]
fn a_later_call_corrects_the_time_or_is_a_further_reload() {
    let site = site_with("");
    for (name, second) in [("1a", 0), ("2b", DAY), ("3c", DAY + 60), ("4d", 5 * DAY)] {
        site.land_at(&format!("nord/plain/T/{name}.csv"), csv(name), second);
    }
    site.run().ok();
    let later = "reload --table T --since 2026-09-22T16:14+02:00";
    site.call(later).ok();
    assert_eq!(site.current(), "3c 4d");
    assert!(site.call(RELOAD).ok().stdout.contains("corrects the reload since 2026-09-22T14:14:00Z"));
    assert_eq!(site.current(), "2b 3c 4d");
    site.call("reload --table T --since 2026-09-25T00:00:00Z").ok();
    assert_eq!(history(&site), "1a:21-22 2b:22-25 3c:22-25 4d:26-");
    site.call("reload --table T --since 2025-09-26T00:00:00Z").ok();
    site.call("reload --table T --since 2026-09-25T00:00:00Z --correct").ok();
    assert_eq!(history(&site), "1a:21-22 2b:22-25 3c:22-25 4d:26-");
}

#[test]
fn m3s_variation_numbers_may_begin_anew() {
    let site = Site::default();
    let item = |text: &str, variation: u32| {
        format!(r#"{{"CONO":1,"ITNO":"A","ITDS":"{text}","variationNumber":{variation}}}"#)
    };
    site.land_at("nord/m3/MITMAS/1.json", item("first", 1) + &item("old", 5), 0);
    site.land_at("nord/m3/MITMAS/2.json", item("new", 5), DAY)
        .land_at("nord/m3/MITMAS/3.json", item("late", 2), DAY + 1)
        .run()
        .ok();
    site.call(&RELOAD.replace("--table T", "--table MITMAS")).ok();
    assert_eq!(site.query("select ITDS from nord.m3.MITMAS"), ["'new'"]);
    assert_eq!(site.query("select count(*) from nord.m3.MITMAS_HISTORY"), ["4"]);
}

#[test]
fn a_call_that_cannot_be_meant_changes_nothing() {
    let site = site_with("");
    site.land("nord/plain/T/1.csv", csv("1a")).land_at("nord/m3/U/1.json", r#"{"A":1}"#, DAY).run().ok();
    let lake = site.contents("lake");
    site.call(RELOAD).ends(2, &["would be empty"]);
    site.call("reload --table T --since 2026-09-21T00:00:00").ends(2, &["offset"]);
    site.call("reload --since 2026-09-21T00:00:00Z").ends(2, &["--table"]);
    site.call("reload --table U --since 2026-09-21T00:00:00Z").ends(2, &["no key"]);
    assert_eq!(site.contents("lake"), lake);
}

#[test]
fn a_file_of_the_full_load_counts_although_it_has_not_changed() {
    let site = site_with("key = ['id']");
    site.land_at("nord/plain/T/p1.csv", csv("1a"), 0)
        .land_at("nord/plain/T/p2.csv", csv("2b 3gone"), 1)
        .run()
        .ok();
    site.land_at("nord/plain/T/p1.csv", csv("1a"), DAY)
        .land_at("nord/plain/T/p2.csv", csv("2c"), DAY)
        .run()
        .ok();
    site.call("rebuild --table T --allow-missing").ok();
    site.call(RELOAD).ends(2, &["p1.csv came again unchanged", "send it once more"]);
    site.land_at("nord/plain/T/p1.csv", csv("1a"), DAY + 9).run().ok();
    site.erpipe(&RELOAD.split(' ').collect::<Vec<_>>())
        .ends(2, &["1 file came again unchanged", "ERPIPE_LANDING"]);
    for command in [RELOAD, RELOAD, "rebuild --table T"] {
        site.call(command).ok();
        site.assert_quiet();
        assert_eq!(site.current(), "1a 2c");
    }
}

#[test]
fn an_unchanged_file_of_the_full_load_counts_if_it_comes_after_the_call() {
    let site = site_with("key = ['id']");
    site.land_at("nord/plain/T/p1.csv", csv("1a 2gone"), 0)
        .land_at("nord/plain/T/p2.csv", csv("3c"), 1)
        .run()
        .ok();
    site.land_at("nord/plain/T/p1.csv", csv("1b"), DAY).run().ok();
    site.call(RELOAD).ok();
    site.land_at("nord/plain/T/p2.csv", csv("3c"), DAY + 3600).assert_quiet();
    assert_eq!(site.current(), "1b 3c");
}

#[test]
fn an_unfinished_rebuild_does_not_switch_with_the_old_time_of_an_unchanged_file() {
    let site = site_with("key = ['id']");
    site.land_at("nord/plain/T/p1.csv", csv("1a"), 0)
        .land_at("nord/plain/T/p2.csv", csv("2b 3gone"), 1)
        .run()
        .ok();
    site.land_at("nord/plain/T/p1.csv", csv("1a"), DAY)
        .land_at("nord/plain/T/p2.csv", csv("2c"), DAY)
        .run()
        .ok();
    site.call("rebuild --table T").ends(1, &["p2.csv loaded before"]);
    site.call(RELOAD).ok();
    site.call("rebuild --table T --allow-missing").ok();
    site.assert_quiet();
    assert_eq!(site.current(), "1a 2c");
}

#[test]
fn a_correction_that_would_double_the_rows_of_a_table_without_a_key_says_what_to_retract() {
    let site = site_with("");
    site.land_at("nord/plain/T/p1.csv", csv("1a"), 0).run().ok();
    site.land_at("nord/plain/T/p1.csv", csv("1a"), DAY)
        .land_at("nord/plain/T/p2.csv", csv("2b"), DAY)
        .run()
        .ok();
    site.call(RELOAD).ok();
    let earlier = "reload --table T --since 2026-09-21T00:00:00Z";
    let refusal = site.call(earlier).ends(2, &["would be there twice"]).stderr;
    site.call(refusal.split_once("first: erpipe ").unwrap().1.trim()).ok();
    site.call(earlier).ok();
    site.assert_quiet();
    assert_eq!(site.current(), "1a 2b");
}
