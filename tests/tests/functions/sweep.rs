//! The sweep over a landing bucket that is far larger than one sweep lists.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use erpipe_model::{Scope, TableId, keys};
use erpipe_pipeline::operate::{self, Selection, Sweep, SweepLimits, SweepOptions};
use erpipe_pipeline::{Budget, Function, now};
use erpipe_store::Store;
use erpipe_tests::synthetic::{Deployment, Year};
use fastrand::Rng;

const HOUR: i64 = 3600;
const DAY: i64 = 86_400;
const SCHEDULED: SweepOptions =
    SweepOptions { grace: 1800, since: 0, budget: None, limits: SweepLimits { page: 1000, batch: 2000 } };

/// For a past that has been checked by an earlier deployment.
fn recent_only() -> SweepOptions {
    SweepOptions { since: now() - 3 * HOUR, ..SCHEDULED }
}

fn small_pages() -> SweepOptions {
    SweepOptions { limits: SweepLimits { page: 20, batch: 10 }, ..SCHEDULED }
}

/// That of an invocation which has used over half of its time.
fn late() -> Budget {
    Budget {
        started: Instant::now() - Duration::from_secs(21),
        deadline: Instant::now() + Duration::from_secs(20),
    }
}

fn resent(sweeps: Vec<Sweep>) -> BTreeSet<String> {
    sweeps.into_iter().flat_map(|sweep| sweep.resent).collect()
}

fn of_acme(sweeps: Vec<Sweep>) -> Sweep {
    sweeps.into_iter().find(|sweep| sweep.tenant == "acme").unwrap()
}

fn files(sweeps: Vec<Sweep>) -> usize {
    sweeps.iter().map(|sweep| sweep.files).sum()
}

fn row(number: usize) -> String {
    format!("{{\"N\":{number}}}")
}

#[test]
fn a_file_is_looked_at_once_or_until_it_ends() {
    let deployment = Deployment::new("");
    for number in 0..30 {
        deployment.load(
            &format!("acme/plain/T/{}.json", number % 11),
            &row(number),
            (30 - number as i64) * 600,
        );
    }
    let lost = deployment.land("acme/plain/T/lost.json", &row(30), 3 * DAY).key;
    assert_eq!(files(deployment.sweep(|| SCHEDULED)), 31);
    let again = of_acme(deployment.sweep(|| SCHEDULED));
    assert_eq!((again.files, again.resent), (1, vec![lost]));
    assert!(again.unreconciled[0].reason.contains("landed 72 hours ago"));
    deployment.do_jobs();
    assert_eq!([(); 2].map(|()| files(deployment.sweep(|| SCHEDULED))), [1, 0]);
}

#[test]
fn its_requests_do_not_grow_with_the_past() {
    let requests = [11_000, 33_000].map(|past| {
        let deployment = Deployment::new("");
        let year = Year::pretend(&deployment, 2, 3, past);
        deployment.sweep(recent_only);
        year.add_last_hour();
        deployment.requests_of(|| assert_eq!(files(deployment.sweep(recent_only)), 24))
    });
    assert_eq!(requests[0], requests[1]);
}

#[test]
fn the_next_sweep_finds_a_lost_event_wherever_files_have_been_landing() {
    let names: [fn(usize) -> String; 7] = [
        |number| format!("acme/plain/RISING/{number:04}.json"),
        |number| format!("ACME/plain/RISING/{number:04}.json"),
        |number| format!("acme/plain/DAILY/{:03}/{:02}.json", number / 24, number % 24),
        |number| format!("acme/plain/STORES/east/{number:04}.json"),
        |number| format!("acme/plain/STORES/north/{number:04}.json"),
        |_| "acme/plain/STORES/middle.json".to_owned(),
        |number| format!("acme/plain/PARTS/{}.json", number % 5),
    ];
    let deployment = Deployment::new("");
    let land = |number: usize, age| {
        let landed = names
            .iter()
            .enumerate()
            .map(|(own, name)| deployment.land(&name(number), &row(number * 10 + own), age));
        landed.map(|notice| notice.key).collect::<BTreeSet<_>>()
    };
    for number in 0..400 {
        land(number, (404 - number as i64) * HOUR);
    }
    operate::run(&deployment.pipeline, &Scope::default(), Selection::Due, &()).unwrap();
    assert_eq!(files(deployment.sweep(small_pages)), 2800);
    for number in 400..430 {
        let mut lost = land(number, HOUR - (number as i64 - 400));
        for new in ["acme/plain/A", "acme/plain/NEW", "acme/zzz/T", "stray", "zeta/plain/T"] {
            lost.insert(deployment.land(&format!("{new}{number}.json"), &row(number), HOUR).key);
        }
        assert_eq!(resent(deployment.sweep(small_pages)), lost);
        deployment.do_jobs();
    }
}

#[test]
fn the_pass_finds_any_other_and_status_shows_its_age() {
    let mut random = Rng::with_seed(14);
    let deployment = Deployment::new("max_silence = '2 hours'");
    let mut name = || format!("acme/plain/T/{:016x}.json", random.u64(..));
    for number in 0..1000 {
        deployment.land(&name(), &row(number), (1003 - number as i64) * HOUR);
    }
    operate::run(&deployment.pipeline, &Scope::default(), Selection::Due, &()).unwrap();
    let status = || operate::status(&deployment.pipeline.lake, None, &Scope::default()).unwrap().sweeps;
    assert!(status().is_empty());
    assert_eq!(of_acme(deployment.sweep(small_pages)).silent, [TableId::new("acme", "plain", "T")]);
    assert!(status()[0].pass_began_at.is_some_and(|began| now() - began < HOUR));

    // No walk comes by this one yet, and the table is not silent all the same.
    deployment.load("acme/plain/T/c000.json", &row(1000), 0);
    assert_eq!(of_acme(deployment.sweep(small_pages)).silent, []);
    let lost: BTreeSet<_> =
        (0..20).map(|number| deployment.land(&name(), &row(2000 + number), HOUR).key).collect();
    let mut found = resent(deployment.sweep(small_pages));
    assert!(found.len() < lost.len());
    for _ in 0..11 {
        deployment.do_jobs();
        found.extend(resent(deployment.sweep(small_pages)));
    }
    assert_eq!(found, lost);
}

fn with_lost_events(count: usize) -> (Deployment, BTreeSet<String>) {
    let deployment = Deployment::new("");
    let land = |number| deployment.land(&format!("acme/plain/T/{number:04}.json"), &row(number), HOUR).key;
    let lost = (0..count).map(land).collect();
    (deployment, lost)
}

#[test]
fn sweeps_that_all_die_come_to_an_end_together() {
    let (deployment, lost) = with_lost_events(300);
    let mut found = BTreeSet::new();
    let mut deaths = 0;
    while found != lost {
        deployment.lake.fail_after(Some(100));
        let sweep = operate::sweep_tenant(&deployment.cold(), "acme", small_pages());
        deployment.lake.fail_after(None);
        found.extend(sweep.resent);
        deaths += 1;
        assert!(deaths < 20, "{} are found", found.len());
    }
    assert!(deaths > 5 && deployment.jobs(Function::Convert).len() < 2 * lost.len());
}

#[test]
fn a_sweep_that_runs_out_of_time_goes_on_in_a_few_further_invocations() {
    let (deployment, lost) = with_lost_events(200);
    let options = || SweepOptions { budget: Some(late()), ..small_pages() };
    let mut sweeps = deployment.sweep(options);
    sweeps.retain(|sweep| sweep.tenant == "acme");
    assert_eq!(sweeps.len(), 8);
    assert!(sweeps[7].unreconciled[0].reason.contains("too little time"));
    for _ in 0..2 {
        sweeps.extend(deployment.sweep(options));
    }
    assert_eq!(resent(sweeps), lost);
}

#[test]
fn resends_do_not_pile_up_in_an_outage_and_all_go_once_it_is_over() {
    let (deployment, lost) = with_lost_events(50);
    for _ in 0..10 {
        deployment.sweep(|| SCHEDULED);
    }
    let jobs = deployment.jobs(Function::Convert);
    assert_eq!(jobs.len(), 50 + 9);
    deployment.lake.delete(&jobs).unwrap();
    for expected in [1, lost.len() - 1, 0] {
        assert_eq!(resent(deployment.sweep(|| SCHEDULED)).len(), expected);
        deployment.do_jobs();
    }
    assert_eq!(deployment.lake.list(keys::READY).unwrap().len(), lost.len());
}

#[test]
fn what_was_in_a_bucket_before_the_deployment_is_left_alone() {
    let deployment = Deployment::new("");
    deployment.land("acme/plain/T/old.json", &row(1), DAY);
    let new = deployment.land("acme/plain/T/new.json", &row(2), HOUR).key;
    for _ in 0..2 {
        assert_eq!(resent(deployment.sweep(recent_only)), [new.clone()].into());
    }
}

#[test]
fn the_checkpoint_of_format_1_is_taken_over() {
    let deployment = Deployment::new("");
    let [open, _settled] =
        ["open", "settled"].map(|name| deployment.land(&format!("acme/plain/T/{name}.json"), "{}", DAY).key);
    let new = deployment.land("acme/plain/T/new.json", "{}", HOUR).key;
    let checkpoint =
        format!(r#"{{"format":1,"horizon":{},"open":["{open}"],"silent":[]}}"#, now() - 3 * HOUR);
    deployment.lake.put("state/sweep.checkpoints/001798/1.json", checkpoint.as_bytes()).unwrap();
    assert_eq!(resent(deployment.sweep(|| SCHEDULED)), [open, new].into());
}

#[test]
fn one_tenants_mistake_holds_up_no_other_and_loses_no_file() {
    let deployment = Deployment::new("");
    let [waiting, other] =
        ["acme", "nord"].map(|tenant| deployment.land(&format!("{tenant}/plain/T/1.json"), "{}", DAY).key);
    deployment.lake.put("config/acme/tenant.toml", b"kye = 1").unwrap();
    let sweeps = deployment.sweep(|| SCHEDULED);
    let own = sweeps.iter().find(|sweep| sweep.tenant == "acme").unwrap();
    assert!(!own.has_ended && own.unreconciled[0].reason.contains("kye"));
    assert_eq!(resent(sweeps), [other].into());
    deployment.lake.put("config/acme/tenant.toml", b"").unwrap();
    assert!(resent(deployment.sweep(|| SCHEDULED)).contains(&waiting));
}

#[test]
fn files_that_have_waited_for_their_source_all_load_however_many_they_are() {
    let deployment = Deployment::new("");
    for number in 0..10_050 {
        let notice = deployment.land(&format!("acme/crm/T/{number:05}.json"), "{}", 9 * DAY - number);
        deployment.convert(&notice);
    }
    assert_eq!(files(deployment.sweep(|| SCHEDULED)), 0);
    deployment.lake.put("config/acme/tenant.toml", b"[sources.crm]\nkind = 'plain'").unwrap();
    assert_eq!(resent(deployment.sweep(|| SweepOptions { grace: 0, ..SCHEDULED })).len(), 10_050);
}

#[test]
fn a_key_that_begins_with_a_slash_is_found() {
    let deployment = Deployment::new("");
    let lost = deployment.land("/acme/plain/T/1.json", "{}", HOUR).key;
    assert_eq!(resent(deployment.sweep(|| SCHEDULED)), [lost].into());
}

#[test]
fn when_time_is_short_an_invocation_takes_few_tables_and_the_next_goes_on() {
    let deployment = Deployment::new("");
    let land = |table| deployment.land(&format!("acme/plain/T{table}/1.json"), "{}", HOUR).key;
    let lost: BTreeSet<_> = (0..20).map(land).collect();
    let sweeps = deployment.sweep(|| SweepOptions { budget: Some(late()), ..SCHEDULED });
    assert!(sweeps.iter().all(|sweep| sweep.files <= 8));
    assert_eq!(sweeps.iter().map(|sweep| sweep.resent.len()).sum::<usize>(), lost.len());
    assert_eq!(resent(sweeps), lost);
}

#[test]
fn what_cannot_be_tidied_is_reported_and_holds_up_no_tenant() {
    let (deployment, lost) = with_lost_events(1);
    deployment.lake.put("work/notes.txt", b"").unwrap();
    let sweeps = deployment.sweep(|| SCHEDULED);
    let own = sweeps.iter().find(|sweep| sweep.tenant.is_empty()).unwrap();
    assert!(own.unreconciled[0].reason.contains("work/notes.txt"));
    assert_eq!(resent(sweeps), lost);
}
