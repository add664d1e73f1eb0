//! A lake that an earlier release stored must open whole. The fixture is never written again: a new
//! format gets a new one beside it.

use std::sync::Arc;

use erpipe_pipeline::operate::SweepOptions;
use erpipe_pipeline::{Function, Lake, NoWarehouse, Pipeline, flow, operate};
use erpipe_store::{Folder, Store};
use erpipe_tests::{Site, project};

fn restored(fixture: &str) -> Site {
    let (site, fixture) = (Site::default(), Folder::new(project("tests/fixtures").join(fixture)));
    for key in fixture.list("").expect("the fixture") {
        site.write(&key, fixture.get(&key).expect("a file of the fixture"));
    }
    site
}

#[test]
fn format_1_shows_its_rows_and_its_failures() {
    let site = restored("format-1");
    assert_eq!(
        site.query("SELECT ITNO, name, GRWE, NOTE, _rescued FROM acme.m3.MITMAS ORDER BY 1"),
        ["'A' | 'Hex bolt' | 0.125 | NULL | NULL", r#"'B' | 'Nut' | NULL | NULL | '{"RGDT":"13"}'"#]
    );
    assert_eq!(site.query("SELECT ITEM FROM acme.plain.STOCK ORDER BY 1"), ["'A'", "'B'"]);
    let status: serde_json::Value =
        serde_json::from_str(&site.erpipe(&["status", "--json"]).ends(1, &[]).stdout).unwrap();
    let files = status["files"].as_array().unwrap().iter();
    let failed: Vec<_> = files.filter(|file| file["state"] == "failed").map(|file| &file["key"]).collect();
    assert_eq!(failed, ["stray.json", "acme/m3/MITMAS/broken.json"]);
    assert_eq!([&status["tables"][0]["generation"], &status["tables"][0]["rows"]], [2, 3]);
}

#[test]
fn format_1_finishes_its_jobs_and_takes_new_files_and_no_old_one() {
    let site = restored("format-1");
    let [landing, lake] = ["landing", "lake"].map(|name| Arc::new(Folder::new(site.path(name))));
    let pipeline = Pipeline { landing, lake: Lake::new(lake.clone()), warehouse: Arc::new(NoWarehouse) };
    for function in Function::ALL {
        let jobs = lake.list(&function.jobs()).unwrap();
        assert!(!jobs.is_empty());
        jobs.iter().for_each(|job| drop(flow::on_job(&pipeline, function, job, None).unwrap()));
    }
    // Only the remembered decimal comma makes this one and a quarter.
    site.land("acme/plain/SALES/2.csv", "REGION;AMOUNT\nUS;1,250\n").run().ok();
    assert_eq!(site.query("SELECT AMOUNT FROM acme.plain.SALES ORDER BY 1"), ["1.25", "1.5", "2", "3.25"]);
    assert_eq!(
        site.query("SELECT name FROM acme.m3.MITMAS_CHANGES ORDER BY 1"),
        ["'Bolt'", "'Hex bolt'", "'Nut'", "'Washer'"]
    );
    assert_eq!(site.query("SELECT TEXT FROM acme.plain.NOTES ORDER BY 1"), ["'committed'", "'resent'"]);
    for tenant in operate::swept_tenants(&pipeline).unwrap() {
        let sweep = operate::sweep_tenant(&pipeline, &tenant, SweepOptions::default());
        assert!(sweep.has_ended && sweep.unreconciled.is_empty(), "{sweep:?}");
    }
}

#[test]
fn a_newer_format_is_refused_and_not_misread() {
    let site = restored("format-1");
    site.write("lake/state/acme/plain/SALES/schema/g0001-v000099.json", r#"{"format":99}"#);
    site.erpipe(&["sql", "--dialect", "duckdb"]).ends(2, &["format 99", "upgrade erpipe"]);
}

#[test]
fn format_1_keeps_its_readings_until_a_rebuild() {
    let site = restored("format-1");
    let key = r#"{"CONO":100,"ITNO":"Z  ","ITDS":"Padded","variationNumber":99}"#;
    site.land("acme/m3/MITMAS/padded.json", key).land("acme/plain/NOTES/spaced.csv", "N, TEXT\n1, spaced\n");
    site.land("acme/plain/SALES/2.csv", "REGION;AMOUNT\nUS;1,250\n")
        .run()
        .ends(0, &["SALES/2.csv", "some table of this source"]);
    let readings = "select (select ITNO from acme.m3.MITMAS where name = 'Padded'), (select TEXT from acme.plain.NOTES where N = '1')";
    assert_eq!(site.query(readings), ["'Z  ' | ' spaced'"]);
    for table in ["MITMAS", "NOTES"] {
        site.erpipe(&["rebuild", "landing", "--table", table, "--allow-missing"]).ok();
    }
    assert_eq!(site.query(readings), ["'Z' | 'spaced'"]);
}

#[test]
fn format_1_is_guarded_and_no_file_that_had_loaded_is_held() {
    let site = restored("format-1-rebuilding");
    let erpipe = |command: &str| site.erpipe(&command.split(' ').collect::<Vec<_>>());
    let count = |table: &str| site.query(&format!("select count(*) from acme.plain.{table}")).concat();
    site.run().ok();
    for table in ["STOCK", "LOG", "WEEK"] {
        erpipe(&format!("rebuild landing --table {table} --dry-run")).ok();
    }
    site.land("acme/plain/STOCK/3.csv", "id,v\n1,cut\n").run().ends(1, &["had 12"]);
    site.land("acme/plain/WEEK/3/a.csv", "id,v\n1,cut\n").land("acme/plain/WEEK/3/_SUCCESS", "");
    erpipe("run landing --table WEEK").ends(1, &["had 24"]);
    site.land("acme/plain/LOG/c.csv", "id,v\n1,a\n");
    erpipe("run landing --table LOG").ends(1, &["double guard"]);
    site.land("acme/plain/LOG/grows.csv", "id,v\n2,b\n3,c\n").run();
    assert_eq!([count("STOCK"), count("WEEK"), count("LOG")], ["12", "24", "4"]);
    assert!(
        erpipe("retract acme/plain/WEEK/2/_SUCCESS --reason test")
            .ok()
            .stdout
            .contains("2 files with 24 rows")
    );
    assert_eq!(count("WEEK"), "60");
}

#[test]
fn format_1_finishes_or_gives_up_a_rebuild_that_alone_has_the_newest_file() {
    const NUMBERS: &str = "select N from acme.plain.HALF order by 1";
    let rebuild = |site: &Site, option: &str| site.erpipe(&["rebuild", "landing", "--table", "HALF", option]);
    let finished = restored("format-1-rebuilding");
    finished.config(
        "acme/tenant.toml",
        "[sources.plain.tables.HALF]\ntypes.N = 'integer'\nbad_values = 'rescue'",
    );
    rebuild(&finished, "--local").ok();
    assert_eq!(finished.query(NUMBERS), ["1", "3", "NULL"]);

    let aborted = restored("format-1-rebuilding");
    rebuild(&aborted, "--abort").ends(2, &["HALF/3.csv has loaded only in the rebuild"]);
    aborted.run().ok();
    rebuild(&aborted, "--abort").ok();
    assert_eq!(aborted.query(NUMBERS), ["'01'", "'3'", "'two'"]);
    aborted.erpipe(&["reconcile", "landing"]).ok();
}

#[test]
fn format_2_keeps_its_decisions_through_a_rebuild() {
    let site = restored("format-2");
    let rows = "select (select list(id || v order by id) from acme.plain.T)::text, (select count(*) from acme.plain.S)";
    for command in [
        &["run", "landing"][..],
        &["rebuild", "landing", "--tenant", "acme", "--allow-missing"],
        &["reconcile", "landing"],
    ] {
        site.erpipe(command).ok();
        assert_eq!(site.query(rows), ["'[2kept, 3grown, 4grown]' | 1"]);
    }
    site.land("acme/plain/L/copy.csv", "id,v\n1,a\n").run().ends(1, &["same bytes as acme/plain/L/1.csv"]);
}
