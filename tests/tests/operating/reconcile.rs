//! Rows landed against rows published.

use erpipe_tests::{Ran, Site};

use crate::support::{Inspect, csv, json, lines, site_with};

const TOTALS: [&str; 2] = ["table files landed published in Snowflake", "nord/plain/T 2 4 4 -"];

fn loaded() -> Site {
    let site = site_with("partition.by = [\"P\"]\nexport.csv = \"x\"");
    site.land("nord/plain/T/a.csv", "P,N\nA,1\nB,2\nB,3\n")
        .land("nord/plain/T/b.csv", "P,N\nC,4\n")
        .run()
        .ok();
    site
}

fn reconcile(site: &Site) -> Ran {
    site.erpipe(&["reconcile", "landing"])
}

#[test]
fn a_whole_lake_adds_up() {
    let site = loaded();
    assert_eq!(lines(&reconcile(&site).ok().stdout), TOTALS);
    let found = json(&site.erpipe(&["reconcile", "landing", "--json"]).ok());
    let files = found["loaded"].as_array().expect("a list").iter();
    assert_eq!(
        files
            .map(|file| format!("{} {} {}", file["key"], file["landed"], file["published"]))
            .collect::<Vec<_>>(),
        [r#""nord/plain/T/a.csv" 3 3"#, r#""nord/plain/T/b.csv" 1 1"#]
    );
}

#[test]
fn a_deleted_part_is_found_and_a_rebuild_writes_it_again() {
    let (site, folder) = (loaded(), "lake/ready/nord/plain/T/g1/P=B");
    site.remove(&format!("{folder}/{}", site.files(folder)[0]));
    let said = reconcile(&site).ends(1, &[]).stdout;
    assert!(said.contains("nord/plain/T/a.csv: 3 rows landed, 1 published"), "{said}");
    site.erpipe(&["rebuild", "landing", "--table", "T"]).ok();
    assert_eq!(lines(&reconcile(&site).ok().stdout), TOTALS);
}

#[test]
fn files_that_failed_or_were_never_taken_are_listed() {
    let site = loaded();
    site.land("nord/plain/T/c.json", "{").run().ends(1, &[]);
    site.land("nord/plain/T/d.csv", "P,N\nD,5\n");
    let found = json(&site.erpipe(&["reconcile", "landing", "--json"]).ends(1, &[]));
    let files = found["unfinished"].as_array().expect("a list").iter();
    assert_eq!(
        files.map(|file| format!("{} {}", file["state"], file["key"])).collect::<Vec<_>>(),
        [r#""failed" "nord/plain/T/c.json""#, r#""waiting" "nord/plain/T/d.csv""#]
    );
}

#[test]
fn a_broken_tenant_does_not_hide_the_others() {
    let site = loaded();
    site.land("syd/plain/T/a.csv", "P,N\nA,1\n").run().ok();
    site.config("syd/tenant.toml", "nonsense = 1");
    assert_eq!(
        lines(&reconcile(&site).ends(2, &["syd/tenant.toml"]).stdout).get(..2).unwrap_or_default(),
        TOTALS
    );
}

#[test]
fn parts_that_no_ledger_knows_are_reported() {
    let site = site_with("");
    site.land("nord/plain/T/1.csv", csv("1a")).run().ok();
    std::fs::remove_dir_all(site.path("lake/state")).unwrap();
    site.call("reconcile").ends(1, &["1 stray part", "ready/nord/plain/T/g1/"]);
    site.copy_landing().run().ok();
    site.call("reconcile").ends(1, &["1 stray part"]);
    site.call("rebuild --table T").ok();
    site.assert_quiet();
    assert_eq!(site.current(), "1a");
}

#[test]
fn a_schema_record_that_is_missing_is_reported() {
    for version in 1..=2 {
        let site = site_with("");
        site.land("nord/plain/T/1.csv", csv("1a")).land("nord/plain/T/2.csv", "id,v,w\n2,b,c\n").run().ok();
        let record = format!("schema/g0001-v00000{version}.json");
        site.remove(&format!("lake/state/nord/plain/T/{record}"));
        site.call("reconcile").ends(1, &[&record, "is missing"]);
        site.call("rebuild --table T").ok();
        site.assert_quiet();
        assert_eq!(site.query("select count(w) from nord.plain.T"), ["1"]);
    }
}

#[test]
fn duckdbs_views_refuse_to_answer_once_they_are_out_of_date() {
    let site = site_with("");
    let count_by = |views: &str| {
        let input = serde_json::json!(["", format!("{views} select count(*) from nord.plain.T")]);
        erpipe_tests::peer("duckdb_results.py", &[], &input.to_string()).concat()
    };
    let print = || site.call("sql --dialect duckdb").ok().stdout;
    site.land("nord/plain/T/1.csv", csv("1a")).run().ok();
    let views = print();
    site.land("nord/plain/T/2.csv", csv("2b")).run().ok();
    assert_eq!(count_by(&views), r#"["2"]"#);
    site.land("nord/plain/T.csv", csv("1a 2b")).run().ok();
    assert!(count_by(&views).contains("out of date"));
    let views = print();
    site.call("rebuild --table T").ok();
    assert!(count_by(&views).contains("out of date"));
    assert_eq!(count_by(&print()), r#"["2"]"#);
}
