//! Snapshot folders over time: changes beside them, markers that are touched, and markers that never come.

use erpipe_tests::Site;

use crate::support::{Inspect, csv, site_with};

fn site() -> Site {
    site_with("key = ['id']\nload = 'snapshot-folder'")
}

fn land_folder(site: &Site, folder: &str, rows: &str) {
    site.land(&format!("nord/plain/T/{folder}part.csv"), csv(rows))
        .land(&format!("nord/plain/T/{folder}_SUCCESS"), "");
}

#[test]
fn a_touched_marker_or_a_copy_of_landing_changes_nothing_also_in_a_rebuild() {
    let site = site();
    land_folder(&site, "z/", "1old 2old");
    land_folder(&site, "a/", "1new");
    site.land("nord/plain/T/loose.csv", csv("3more")).land("nord/plain/T.csv", csv("4more")).run().ok();
    let history = || site.query("select * exclude (_file_id) from nord.plain.T_HISTORY order by all");
    let before = history();
    // As after `chmod`, its file is a new version with the old time.
    site.land_at("nord/plain/T/z/part.csv", csv("1old 2old"), 1)
        .land("nord/plain/T/z/_SUCCESS", "")
        .assert_quiet();
    site.copy_landing().assert_quiet();
    assert_eq!(history(), before);
    site.copy_landing().call("rebuild --table T").ok();
    assert_eq!(history(), before);
    assert_eq!(site.current(), "1new 3more 4more");
}

#[test]
fn the_tables_own_folder_is_a_snapshot_once_it_has_a_marker() {
    let site = site();
    site.land("nord/plain/T/part.csv", csv("1a 2a")).run().ok();
    site.land("nord/plain/T/_SUCCESS", "").run().ok();
    land_folder(&site, "", "1b");
    site.assert_quiet();
    assert_eq!(site.current(), "1b");
    assert_eq!(site.query("select count(*), count(_valid_to) from nord.plain.T_HISTORY"), ["3 | 2"]);
}

#[test]
fn a_folder_that_is_sent_again_whole_undoes_the_changes_since() {
    let site = site();
    land_folder(&site, "full/", "1a");
    site.land("nord/plain/T/loose.csv", csv("2b")).run().ok();
    land_folder(&site, "full/", "1a");
    site.assert_quiet();
    assert_eq!(site.current(), "1a");
}

#[test]
fn a_folder_without_a_marker_is_stuck() {
    let site = site();
    land_folder(&site, "mon/", "1a");
    site.land("nord/plain/T/tue/x/1.csv", csv("1b")).run().ok();
    assert_eq!(site.troubles(1), ["stuck nord/plain/T/tue/x/1.csv"]);
    assert!(site.call("reconcile").ends(1, &[]).stdout.contains("no _SUCCESS"));
    site.land("nord/plain/T/tue/_SUCCESS", "").assert_quiet();
    site.remove("landing/nord/plain/T/mon/_SUCCESS");
    site.assert_quiet();
    assert_eq!(site.current(), "1b");
}

#[test]
fn a_folder_is_retracted_whole() {
    let site = site();
    land_folder(&site, "mon/", "1a");
    land_folder(&site, "tue/", "1wrong");
    site.run().ok();
    site.call("retract nord/plain/T/tue/part.csv --reason test")
        .ends(2, &["retract nord/plain/T/tue/_SUCCESS"]);
    site.call("retract nord/plain/T/tue/_SUCCESS --reason test").ok();
    site.assert_quiet();
    site.copy_landing().call("rebuild --table T").ok();
    site.assert_quiet();
    assert_eq!(site.query("select v from nord.plain.T_CHANGES"), ["'a'"]);
    assert_eq!(site.current(), "1a");
}

#[test]
fn a_folder_whose_marker_came_early_is_retracted_with_all_its_manifests() {
    let site = site();
    land_folder(&site, "mon/", "1a");
    land_folder(&site, "tue/", "1wrong");
    site.run().ok();
    site.land("nord/plain/T/tue/late.csv", csv("2wrong")).run().ok();
    assert!(
        site.call("retract nord/plain/T/tue/_SUCCESS --reason test")
            .ok()
            .stdout
            .contains("2 files with 2 rows")
    );
    site.assert_quiet();
    assert_eq!(site.current(), "1a");
}

#[test]
fn a_rebuild_does_not_switch_without_the_current_snapshot() {
    let site = site();
    land_folder(&site, "mon/", "1a");
    land_folder(&site, "tue/", "1b");
    site.run().ok();
    site.remove("landing/nord/plain/T/mon/_SUCCESS");
    site.call("rebuild --table T").ends(1, &["mon/_SUCCESS loaded before", "--allow-missing"]);
    site.remove("landing/nord/plain/T/tue/_SUCCESS");
    site.call("rebuild --table T --abort").ok();
    site.call("rebuild --table T --allow-missing").ends(1, &["tue/_SUCCESS marks the current snapshot"]);
    assert_eq!(site.current(), "1b");
}

#[test]
fn a_retracted_folder_that_is_corrected_in_part_does_not_count_without_the_rest() {
    let site = site();
    land_folder(&site, "mon/", "1a");
    site.land("nord/plain/T/tue/same.csv", csv("2right"));
    land_folder(&site, "tue/", "1wrong");
    site.run().ok();
    site.call("retract nord/plain/T/tue/_SUCCESS --reason test").ok();
    land_folder(&site, "tue/", "1right");
    site.run().ends(1, &["would do without nord/plain/T/tue/same.csv"]);
    site.land("nord/plain/T/tue/same.csv", csv("2right")).run().ends(1, &["was retracted"]);
    assert_eq!(site.current(), "1a");
    site.call("replay --accept nord/plain/T/tue/same.csv --reason right").ok();
    site.assert_quiet();
    assert_eq!(site.current(), "1right 2right");
}

#[test]
fn a_folder_that_has_only_lost_files_is_held_when_its_marker_is_touched() {
    let site = site();
    site.land("nord/plain/T/mon/other.csv", csv("2old"));
    land_folder(&site, "mon/", "1old");
    land_folder(&site, "tue/", "1new 2new");
    site.run().ok();
    site.remove("landing/nord/plain/T/mon/other.csv");
    site.land("nord/plain/T/mon/_SUCCESS", "").run().ends(1, &["has lost 1 file", "nothing new"]);
    assert_eq!(site.current(), "1new 2new");
}

#[test]
fn one_file_of_a_folder_is_retracted_as_the_message_says() {
    let site = site();
    site.land("nord/plain/T/mon/wrong.csv", csv("2wrong"));
    land_folder(&site, "mon/", "1a");
    site.run().ok();
    let retract = "retract nord/plain/T/mon/wrong.csv --reason test";
    site.call(retract).ends(2, &["delete it from landing, touch the marker, and accept the folder"]);
    site.remove("landing/nord/plain/T/mon/wrong.csv");
    site.land("nord/plain/T/mon/_SUCCESS", "").run().ends(1, &["has lost 1 file"]);
    site.call("replay --accept nord/plain/T/mon/_SUCCESS --reason whole").ok();
    site.call(retract).ok();
    site.assert_quiet();
    assert_eq!(site.query("select v from nord.plain.T_CHANGES"), ["'a'"]);
    assert_eq!(site.current(), "1a");
}

#[test]
fn a_table_whose_folders_were_no_snapshots_after_all_can_be_rebuilt() {
    let site = site();
    land_folder(&site, "mon/", "1a");
    land_folder(&site, "tue/", "2b");
    site.run().ok();
    site.configure("key = ['id']\nload = 'changes'").call("rebuild --table T").ok();
    site.assert_quiet();
    assert_eq!(site.current(), "1a 2b");
}
