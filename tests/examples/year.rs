//! What erpipe costs after a year of 30 tenants of 80 tables, in requests, memory and state.
//!
//! `cargo run --release --example year [PART]` runs each part in a process of its own, for its peak memory.

use std::process::Command;
use std::time::Instant;

use erpipe_model::Scope;
use erpipe_pipeline::now;
use erpipe_pipeline::operate::{self, Mend, Selection, Sweep, SweepOptions};
use erpipe_tests::synthetic::costs::{self, Feed};
use erpipe_tests::synthetic::{Deployment, Year};

const PARTS: [&str; 7] = ["sweep", "events", "folders", "schema", "status", "reconcile", "run"];
const YEAR: usize = 35_040;
const MILLION: usize = 1_000_000;

fn main() {
    match std::env::args().nth(1).as_deref() {
        Some("sweep") => [YEAR / 12, YEAR].into_iter().for_each(sweep),
        Some("events") => events(),
        Some("folders") => folders(),
        Some("schema") => schema(),
        Some(command @ ("status" | "reconcile" | "run")) => on_a_million_files(command),
        Some(other) => panic!("{other} is none of {PARTS:?}"),
        None => {
            for part in PARTS {
                let own = std::env::current_exe().expect("this program");
                assert!(Command::new(own).arg(part).status().expect("it starts").success());
            }
        }
    }
}

/// With the buckets, which are in this process too.
fn peak_mebibytes() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").expect("Linux");
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).expect("the peak");
    line.trim().trim_end_matches(" kB").parse::<u64>().expect("a number") / 1024
}

fn sweep(files: usize) {
    let deployment = Deployment::new("max_silence = '3 hours'\ntables.QUIET.max_silence = '1 day'");
    let year = Year::pretend(&deployment, 30, 80, files);
    for tenant in 0..30 {
        for age in [3 * 86_400, 2 * 86_400] {
            let key = format!("t{tenant:03}/plain/QUIET/all.json");
            deployment.load(&key, &format!("{{\"AGE\":{age}}}"), age);
        }
    }
    let since = now() - 3 * 3600;
    let sweep = || deployment.sweep(|| SweepOptions { grace: 1800, since, ..SweepOptions::default() });
    let first = deployment.requests_of(|| drop(sweep()));
    println!("{} files: the first sweep, which lists them all, makes {first} requests", 2400 * files);

    year.add_last_hour();
    let rising = deployment.land(&year.key(1234, files), "{}", 1900).key;
    let overwritten = deployment.land("t000/plain/QUIET/all.json", "{}", 1900).key;
    let amid = deployment.land(&format!("{}.late.json", year.key(40, files / 2)), "{}", 1900).key;
    let mut sweeps = Vec::new();
    let requests = deployment.requests_of(|| sweeps = sweep());
    let has_resent = |sweeps: &[Sweep], key| sweeps.iter().any(|sweep| sweep.resent.contains(key));
    let recent: usize = sweeps.iter().map(|sweep| sweep.files).sum();
    let silent: usize = sweeps.iter().map(|sweep| sweep.silent.len()).sum();
    assert!(sweeps.iter().all(|sweep| sweep.has_ended && sweep.unreconciled.is_empty()));
    assert!(has_resent(&sweeps, &rising) && has_resent(&sweeps, &overwritten));
    assert_eq!(silent, 29, "QUIET of each tenant but the first");
    println!("  the next makes {requests} in {} invocations, for {recent} new files", sweeps.len());
    println!(
        "  it finds the lost events of a rising name and an overwritten key, and {silent} silent tables"
    );

    let mut count = 1;
    while !has_resent(&sweeps, &amid) {
        sweeps = vec![operate::sweep_tenant(&deployment.cold(), "t000", SweepOptions::default())];
        count += 1;
    }
    println!(
        "  the pass finds a name halfway through its tenant in sweep {count}; peak {} MiB",
        peak_mebibytes()
    );
}

fn events() {
    for feed in Feed::SMALL {
        let [few, many] = [10, 100_000].map(|versions| costs::requests_of_event(feed, versions));
        println!("one event of {feed:?}: {few} requests after 10 versions, {many} after 100,000");
    }
}

fn folders() {
    for files in [200, 1000, 5000] {
        let requests = [true, false].map(|is_prompt| costs::requests_of_folder(files, is_prompt));
        let most = requests[0].max(requests[1]);
        println!(
            "a snapshot folder of {files} files: {most} requests, {:.1} a file",
            most as f64 / files as f64
        );
    }
}

fn schema() {
    for columns in [250, 500, 1000, 2000] {
        let bytes = costs::bytes_of_schema(columns);
        println!("{columns} columns, one at a time: {bytes} bytes of state, {} a column", bytes / columns);
    }
}

fn on_a_million_files(command: &str) {
    let deployment = Deployment::new("");
    Year::pretend(&deployment, 1, 1, MILLION - 1).add_last_hour();
    let pipeline = deployment.cold();
    let scope = Scope::default();
    let began = Instant::now();
    let requests = deployment.requests_of(|| match command {
        "status" => {
            let status = operate::status(&pipeline.lake, Some(&*pipeline.landing), &scope).expect("a status");
            assert_eq!((status.tables[0].files, status.files.len()), (MILLION as u64, 0));
        }
        "reconcile" => {
            let mut whole = 0;
            let found = operate::reconcile(&pipeline, &scope, Mend::Nothing, &mut |audit| {
                whole += usize::from(audit.is_whole());
            });
            assert_eq!((whole, found.expect("a result").findings.len()), (MILLION, 0));
        }
        _ => {
            let run = operate::run(&pipeline, &scope, Selection::Due, &()).expect("a run");
            assert_eq!((run.reports.len(), run.errors.len()), (0, 0));
        }
    });
    let seconds = began.elapsed().as_secs_f64();
    println!(
        "{command} on a million files: {requests} requests, {seconds:.0} s, peak {} MiB",
        peak_mebibytes()
    );
}
