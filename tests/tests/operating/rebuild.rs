//! Loading a table anew beside its old rows.

use std::thread;

use erpipe_tests::{Ran, Site};

use crate::support::{Inspect, json, lines, site_with};

const INTEGER: &str = "types.N = \"integer\"";
const NUMBERS: &str = "select N from nord.plain.T order by _landed_at";
const SECOND: &str = "nord/plain/T/b.csv";

fn rebuild(site: &Site, options: &[&str]) -> Ran {
    site.erpipe(&[&["rebuild", "landing", "--table", "T"], options].concat())
}

/// Two files are loaded as text, and `N` has since been declared an integer.
fn retyped(second: &str) -> Site {
    let site = site_with("");
    site.land("nord/plain/T/a.csv", "N,V\n01,x\n").land(SECOND, format!("N,V\n{second},y\n")).run().ok();
    site.configure(INTEGER);
    site
}

fn generations(site: &Site) -> Vec<String> {
    site.files("lake/ready/nord/plain/T").iter().map(|part| part[..2].to_owned()).collect()
}

#[test]
fn a_new_type_waits_for_a_rebuild_which_keeps_each_rows_origin() {
    let site = retyped("02");
    site.run().ends(0, &["keeps N as text", "erpipe rebuild"]);
    let origins = "select _file, _file_id, _row, _landed_at from nord.plain.T order by 1";
    let before = site.query(origins);
    let said = lines(&rebuild(&site, &[]).ok().stdout);
    assert_eq!(said[2..], ["N text -> N integer", "The views of nord/plain/T now show g2."]);
    assert_eq!(site.query(NUMBERS), ["1", "2"]);
    assert_eq!(site.query(origins), before);
    assert_eq!(site.run().ok().stdout, "Nothing new.\n");
}

#[test]
fn a_dry_run_tells_the_outcome_and_changes_nothing() {
    for (second, exit_status, outcome) in [("02", 0, "would switch to g2"), ("two", 1, "would not switch")] {
        let site = retyped(second);
        let lake = site.contents("lake");
        let said = rebuild(&site, &["--dry-run"]).ends(exit_status, &[]).stdout;
        assert!(said.contains("N text -> N integer") && said.contains(outcome), "{said}");
        assert_eq!(site.contents("lake"), lake);
    }
}

#[test]
fn names_are_kept_unless_new_ones_are_asked_for() {
    let site = Site::default();
    let describe = |text: &str| {
        site.config("dictionary/fields.csv", format!("TABNAME,FIELDNAME,DDTEXT\nT,LGPLA,{text}\n"))
    };
    describe("Shelf").land("nord/sap/T.json", r#"{"LGPLA":"N1"}"#).run().ok();
    rebuild(describe("Storage Bin"), &[]).ok();
    assert_eq!(site.query("select shelf from nord.sap.T"), ["'N1'"]);
    rebuild(&site, &["--rename"]).ok();
    assert_eq!(site.query("select storage_bin from nord.sap.T"), ["'N1'"]);
}

#[test]
fn a_file_that_now_fails_blocks_the_switch_until_the_settings_take_it() {
    let site = retyped("two");
    rebuild(&site, &["--allow-missing"]).ends(1, &[SECOND, "loaded before"]);
    site.land("nord/plain/T/c.csv", "N,V\n3,z\n").run().ok();
    assert_eq!(site.query(NUMBERS), ["'01'", "'two'", "'3'"]);
    let status = json(&site.erpipe(&["status", "--json"]).ok());
    assert_eq!(["generation", "rebuilding"].map(|field| status["tables"][0][field].clone()), [1, 2]);
    rebuild(&site, &["--drop-old"]).ends(2, &["being rebuilt"]);

    rebuild(site.configure(&format!("{INTEGER}\nbad_values = \"rescue\"")), &[]).ok();
    assert_eq!(site.query(NUMBERS), ["1", "NULL", "3"]);
}

#[test]
fn a_blocked_rebuild_is_backed_out_of_by_undoing_the_setting() {
    let site = retyped("two");
    rebuild(&site, &[]).ends(1, &[SECOND]);
    rebuild(site.configure(""), &[]).ok();
    assert_eq!(site.query(NUMBERS), ["'01'", "'two'"]);
}

#[test]
fn a_blocked_rebuild_goes_on_once_the_file_is_corrected() {
    let site = retyped("two");
    rebuild(&site, &[]).ends(1, &[SECOND]);
    rebuild(site.land(SECOND, "N,V\n2,y\n"), &[]).ends(1, &[SECOND, "--allow-missing"]);
    rebuild(&site, &["--allow-missing"]).ok();
    assert_eq!(site.query(NUMBERS), ["1", "2"]);
}

#[test]
fn a_blocked_rebuild_goes_on_once_the_file_is_dismissed() {
    let site = retyped("two");
    rebuild(&site, &[]).ends(1, &[SECOND]);
    site.erpipe(&["replay", "--dismiss", SECOND, "--reason", "nonsense"]).ok();
    rebuild(&site, &[]).ok();
    assert_eq!(site.query(NUMBERS), ["1"]);
}

#[test]
fn a_file_that_is_gone_blocks_the_switch_unless_its_rows_are_given_up() {
    let site = retyped("02");
    site.remove(&format!("landing/{SECOND}"));
    rebuild(&site, &[]).ends(1, &[SECOND, "gone", "--allow-missing"]);
    assert_eq!(site.query(NUMBERS), ["'01'", "'02'"]);
    rebuild(&site, &["--allow-missing"]).ok();
    assert_eq!(site.query(NUMBERS), ["1"]);
}

#[test]
fn an_overwritten_version_is_gone_from_a_folder() {
    let site = retyped("02");
    site.land(SECOND, "N,V\n03,z\n").run().ok();
    rebuild(&site, &[]).ends(1, &[SECOND, "--allow-missing"]);
    rebuild(&site, &["--allow-missing"]).ok();
    assert_eq!(site.query(NUMBERS), ["1", "3"]);
}

#[test]
fn a_skipped_repeat_does_not_bring_an_old_row_back() {
    let (site, old) = (site_with("key = [\"K\"]"), "K,V\n1,old\n");
    site.land("nord/plain/T/a.csv", old).land(SECOND, "K,V\n1,new\n").run().ok();
    site.land("nord/plain/T/a.csv", old).run().ok();
    for _ in 0..2 {
        rebuild(&site, &[]).ok();
        assert_eq!(site.query("select V from nord.plain.T"), ["'new'"]);
        rebuild(&site, &["--drop-old"]).ok();
    }
}

#[test]
fn old_generations_stay_until_they_are_dropped() {
    let site = retyped("02");
    rebuild(&site, &[]).ok();
    assert_eq!(rebuild(&site, &["--drop-old", "--dry-run"]).ok().stdout, "Would drop g1 of nord/plain/T.\n");
    assert_eq!(generations(&site), ["g1", "g1", "g2", "g2"]);
    rebuild(&site, &["--drop-old"]).ok();
    assert_eq!(generations(&site), ["g2", "g2"]);
    assert_eq!(site.run().ok().stdout, "Nothing new.\n");
    assert_eq!(site.query(NUMBERS), ["1", "2"]);
}

#[test]
fn a_rebuild_never_guesses_the_tenant() {
    let site = retyped("02");
    site.land("syd/plain/T/a.csv", "N,V\n1,x\n").run().ok();
    site.erpipe(&["rebuild", "landing"]).ends(2, &["--table"]);
    rebuild(&site, &[]).ends(2, &["several tenants"]);
    rebuild(&site, &["--tenant", "syd"]).ok();
    assert_eq!(generations(&site), ["g1", "g1"]);
}

#[test]
fn files_that_land_and_load_during_rebuilds_arrive_once() {
    let site = retyped("02");
    let mut landed = 2;
    for _ in 0..4 {
        let mut command = site.command("erpipe");
        let rebuilding = thread::spawn(move || Ran::of(command.args(["rebuild", "landing", "--table", "T"])));
        loop {
            landed += 1;
            // Renamed into place, so that no run sees half a file.
            site.write("upload", format!("N,V\n{landed},z\n"));
            std::fs::rename(site.path("upload"), site.path(&format!("landing/nord/plain/T/{landed}.csv")))
                .expect("a move");
            site.run().ok();
            if rebuilding.is_finished() {
                break;
            }
        }
        rebuilding.join().expect("the rebuild ends").ok();
    }
    site.run().ok();
    let expected: Vec<_> = (1..=landed).map(|number| number.to_string()).collect();
    assert_eq!(site.query("select N from nord.plain.T_RAW_G5 order by 1"), expected);
    assert_eq!(site.query("select N from nord.plain.T order by 1"), expected);
}

#[test]
fn an_aborted_rebuild_leaves_the_rows_and_the_exports_as_they_were() {
    let site = site_with("export.csv = 'old'");
    site.land("nord/plain/T/a.csv", "N,V\n01,x\n").land(SECOND, "N,V\ntwo,y\n").run().ok();
    let exports = site.exports("nord/plain/T");
    rebuild(site.configure(&format!("{INTEGER}\nexport.csv = 'new'")), &[]).ends(1, &[SECOND]);
    assert_eq!(site.exports("nord/plain/T"), exports);
    site.call("replay --dismiss nord/plain/T/b.csv --reason hasty").ok();
    assert!(rebuild(&site, &["--abort"]).ok().stdout.contains("given up"));
    assert!(rebuild(&site, &["--abort"]).ok().stdout.contains("not being rebuilt"));
    assert_eq!(generations(&site), ["g1", "g1"]);
    assert_eq!(site.files("lake/staged"), [""; 0]);
    site.assert_quiet();

    rebuild(site.configure("export.csv = 'new'"), &[]).ok();
    assert_eq!(site.query(NUMBERS), ["'01'", "'two'"]);
    assert!(site.exports("nord/plain/T").iter().map(|(name, _)| name).eq(["new.csv"; 2]));
}

#[test]
fn a_file_that_now_gives_fewer_rows_stops_the_switch() {
    let site = site_with("totals = 'keep'");
    site.land(SECOND, "V,N\na,1\nb,2\nc,4\nTotal,7\n").run().ok();
    rebuild(site.configure(""), &["--dry-run"]).ends(1, &["gave 4 rows before, and gives 3 now"]);
    rebuild(&site, &[]).ends(1, &["gave 4 rows before, and gives 3 now"]);
    assert_eq!(site.query(NUMBERS).len(), 4);
    rebuild(&site, &["--allow-missing"]).ok();
    assert_eq!(site.query(NUMBERS).len(), 3);
}

#[test]
fn no_option_switches_to_a_generation_without_rows() {
    let site = retyped("2");
    site.write("elsewhere/nord/plain/U/1.csv", "N\n1\n");
    site.erpipe(&["rebuild", "elsewhere", "--table", "T", "--allow-missing"]).ends(1, &["would be gone"]);
    assert_eq!(site.query(NUMBERS).len(), 2);
}
