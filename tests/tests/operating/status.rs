//! Failed files: what `status` says of them, and the ways to end a failure.

use erpipe_tests::Site;

use crate::support::{Inspect, json, lines, site_with};

const KEY: &str = "nord/plain/T/a.csv";
const GOOD: &str = "N,V\n1,x\n";
const BAD: &str = "N,V\n2,y\nthree,z\n";
const NUMBERS: &str = "select N from nord.plain.T order by 1";

fn with_a_failed_file() -> Site {
    let site = site_with("types.N = \"integer\"");
    site.land(KEY, BAD).run().ends(1, &[KEY, "line 3", "column N", "three"]);
    site
}

#[test]
fn status_counts_files_rows_and_changes_and_shows_freshness() {
    let site = Site::default();
    site.land_at(
        "nord/m3/MITMAS/a.json",
        r#"[{"CONO":1,"ITNO":"A","CHNO":1},{"CONO":1,"ITNO":"B","CHNO":1}]"#,
        0,
    );
    site.land_at(
        "nord/m3/MITMAS/b.json",
        r#"[{"CONO":1,"ITNO":"A","CHNO":2},{"CONO":1,"ITNO":"B","deleted":true}]"#,
        60,
    );
    site.land("syd/plain/T/a.csv", GOOD).run().ok();
    let status = json(&site.erpipe(&["status", "--json", "--tenant", "nord"]).ok());
    assert_eq!(status["tables"].as_array().map(Vec::len), Some(1));
    let fields = ["files", "rows", "inserts", "updates", "deletes", "last_landed_at"];
    assert_eq!(fields.map(|field| status["tables"][0][field].clone()), [2, 4, 2, 1, 1, 1_790_000_060]);
    let table = lines(&site.erpipe(&["status"]).ok().stdout);
    assert_eq!(table[0], "table files rows last landed waiting stuck failed");
    assert!(table[1].starts_with("nord/m3/MITMAS 2 4 2026-09-21 14:14 UTC"), "{table:?}");
}

#[test]
fn a_failed_file_publishes_nothing_holds_up_no_other_and_shows_with_its_cause() {
    let site = with_a_failed_file();
    site.land("nord/plain/T/b.csv", GOOD).run().ends(1, &[KEY]);
    assert_eq!(site.query(NUMBERS), ["1"]);
    assert_eq!(site.troubles(1), [format!("failed {KEY}")]);
    let text = site.erpipe(&["status"]).ends(1, &[]).stdout;
    assert!(text.contains(&format!("{KEY}, line 3, column N")), "{text}");
}

#[test]
fn a_file_that_nothing_has_touched_is_waiting() {
    let site = Site::default();
    assert_eq!(site.land(KEY, GOOD).troubles(0), [format!("waiting {KEY}")]);
    site.run().ok();
    assert_eq!(site.troubles(0), [""; 0]);
}

#[test]
fn a_table_that_is_silent_for_too_long_is_trouble() {
    let site = site_with("max_silence = \"2 hours\"");
    let landed = std::fs::File::open(site.land(KEY, GOOD).path(&format!("landing/{KEY}")));
    let three_hours_ago = std::time::SystemTime::now() - std::time::Duration::from_secs(3 * 3600);
    landed.and_then(|file| file.set_modified(three_hours_ago)).expect("a time");
    site.run().ok();
    assert_eq!(json(&site.erpipe(&["status", "--json"]).ends(1, &[]))["tables"][0]["is_silent"], true);
    site.configure("max_silence = \"4 hours\"").erpipe(&["status"]).ok();
}

#[test]
fn a_file_that_fails_breaks_the_silence_and_a_named_table_without_files_is_silent() {
    let site = site_with("max_silence = \"2 hours\"\ntypes.N = \"integer\"");
    let is_silent =
        || json(&site.erpipe(&["status", "--json"]).ends(1, &[]))["tables"][0]["is_silent"].clone();
    assert_eq!(is_silent(), true);
    site.write(&format!("landing/{KEY}"), BAD).run().ends(1, &[KEY]);
    assert_eq!(is_silent(), false);
}

#[test]
fn replay_tries_failed_files_under_todays_settings_and_leaves_new_ones() {
    let site = with_a_failed_file();
    site.land("nord/plain/T/b.csv", GOOD).erpipe(&["replay", "landing"]).ends(1, &["three"]);
    site.configure("types.N = \"integer\"\nbad_values = \"rescue\"").erpipe(&["replay", "landing"]).ok();
    assert_eq!(site.query(NUMBERS), ["2", "NULL"]);
    assert_eq!(site.troubles(0), ["waiting nord/plain/T/b.csv"]);
}

#[test]
fn a_corrected_upload_clears_the_failure() {
    let site = with_a_failed_file();
    site.land(KEY, GOOD).run().ok();
    assert_eq!(site.troubles(0), [""; 0]);
    assert_eq!(site.query(NUMBERS), ["1"]);
}

#[test]
fn uploading_the_last_good_version_again_brings_no_rows_of_the_failed_one() {
    let site = site_with("types.N = \"integer\"");
    site.land(KEY, GOOD).run().ok();
    site.land(KEY, BAD).run().ends(1, &[]);
    site.land(KEY, GOOD).run().ok();
    assert_eq!(site.troubles(1), [format!("failed {KEY}")]);
    assert_eq!(site.query(NUMBERS), ["1"]);
}

#[test]
fn a_dismissed_file_is_never_loaded_and_its_reason_is_kept() {
    let site = with_a_failed_file();
    site.erpipe(&["replay", "--dismiss", KEY, "--reason", "sent by mistake"]).ok();
    assert_eq!(site.troubles(0), [""; 0]);
    site.configure("").land("nord/plain/T/b.csv", GOOD).run().ok();
    site.erpipe(&["rebuild", "landing", "--table", "T"]).ok();
    assert_eq!(site.query(NUMBERS), ["'1'"]);
    let records = site.contents("lake/state").into_values();
    assert_eq!(records.filter(|body| String::from_utf8_lossy(body).contains("sent by mistake")).count(), 1);
}

#[test]
fn a_new_version_of_a_dismissed_key_is_loaded() {
    let site = with_a_failed_file();
    site.erpipe(&["replay", "--dismiss", KEY, "--reason", "a trial"]).ok();
    site.land(KEY, GOOD).run().ok();
    assert_eq!(site.query(NUMBERS), ["1"]);
}

#[test]
fn a_file_dismissed_before_its_tenant_was_known_stays_out() {
    let site = Site::default();
    site.config("defaults.toml", "known_tenants_only = true");
    site.land(KEY, BAD).land("nord/plain/T/b.csv", GOOD).run().ends(1, &[]);
    site.erpipe(&["replay", "--dismiss", KEY, "--reason", "a trial"]).ok();
    site.configure("").run().ok();
    assert_eq!(site.query(NUMBERS), ["'1'"]);
}

#[test]
fn only_a_failed_file_can_be_dismissed_and_only_with_a_reason() {
    let site = with_a_failed_file();
    site.erpipe(&["replay", "--dismiss", KEY]).ends(2, &["--reason"]);
    site.erpipe(&["replay", "--dismiss", "nord/plain/T/b.csv", "--reason", "x"])
        .ends(2, &["b.csv has not failed"]);
    assert_eq!(site.troubles(1), [format!("failed {KEY}")]);
}
