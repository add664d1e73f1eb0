//! What `convert` does with a file that its invocation cannot finish.

use std::io::{self, Read};
use std::sync::Arc;
use std::time::{Duration, Instant};

use erpipe_pipeline::steps::Outcome;
use erpipe_pipeline::{Budget, Error, Lake, NextStep, NoWarehouse, Notice, Pipeline, Result, flow};
use erpipe_store::Folder;
use erpipe_tests::Site;
use erpipe_tests::synthetic::Deployment;

const KEY: &str = "acme/plain/T/1.json";
const INVOCATION: Duration = Duration::from_secs(900);

fn convert(pipeline: &Pipeline, spent: Duration, left: Duration) -> Result<Outcome> {
    let budget = Budget { started: Instant::now() - spent, deadline: Instant::now() + left };
    let notice = Notice { key: KEY.to_owned(), version: None };
    Ok(flow::on_landed(pipeline, &notice, Some(budget))?.remove(0).outcome)
}

#[test]
fn a_file_above_the_limit_fails_unread_and_names_the_command() {
    let site = Site::default();
    let file = std::fs::File::options().write(true).open(site.land(KEY, "").path("landing").join(KEY));
    file.unwrap().set_len(25_000_000_001).unwrap();
    let [landing, lake] = ["landing", "lake"].map(|name| Arc::new(Folder::new(site.path(name))));
    let pipeline = Pipeline { landing, lake: Lake::new(lake), warehouse: Arc::new(NoWarehouse) };
    let Ok(Outcome::Failed(message)) = convert(&pipeline, Duration::ZERO, INVOCATION) else {
        panic!("no failure")
    };
    assert!(message.contains("limit of 25 GB") && message.contains("erpipe run"), "{message}");
}

#[test]
fn a_file_that_others_left_no_time_waits_and_does_not_fail() {
    let deployment = Deployment::new("");
    deployment.land(KEY, r#"{"A":1}"#, 0);
    let error = convert(&deployment.pipeline, Duration::from_secs(5), Duration::ZERO).unwrap_err();
    assert_eq!((error.next_step(), error), (NextStep::Retry, Error::OutOfTime));
    assert!(matches!(convert(&deployment.pipeline, Duration::ZERO, INVOCATION), Ok(Outcome::Forwarded(_))));
}

/// Takes a while before its first bytes.
struct Stalling(Option<Duration>);

impl Read for Stalling {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        std::thread::sleep(self.0.take().unwrap_or_default());
        Ok(0)
    }
}

#[test]
fn a_slow_network_lets_a_file_wait_and_does_not_fail_it() {
    const TIME: Duration = Duration::from_secs(2);
    for stalls_in_connecting in [false, true] {
        let deployment = Deployment::new("");
        deployment.land(KEY, r#"{"A":1}"#, 0);
        deployment.landing.set_network(move |download| {
            if stalls_in_connecting {
                std::thread::sleep(TIME);
                return download;
            }
            Box::new(Stalling(Some(TIME)).chain(download))
        });
        let error = convert(&deployment.pipeline, Duration::ZERO, TIME).unwrap_err();
        assert_eq!(error.next_step(), NextStep::Retry);
        deployment.landing.set_network(|download| download);
        assert!(matches!(
            convert(&deployment.pipeline, Duration::ZERO, INVOCATION),
            Ok(Outcome::Forwarded(_))
        ));
    }
}

#[test]
fn a_file_whose_own_work_outlasts_the_invocation_fails() {
    let deployment = Deployment::new("");
    let rows: String = (0..3_000_000).map(|row| format!("{{\"A\":{row}}}\n")).collect();
    deployment.land(KEY, &rows, 0);
    // Where the machine is so busy that the file begins late or waits, it is tried again.
    let tries = (0..20).map(|_| convert(&deployment.pipeline, Duration::ZERO, Duration::from_millis(40)));
    let Some(Outcome::Failed(message)) = tries.flatten().next() else { panic!("no failure") };
    assert!(message.contains("too large for one invocation"), "{message}");
}
