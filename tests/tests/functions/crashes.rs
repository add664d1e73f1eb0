//! A file that ends its function each time.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use erpipe_model::Scope;
use erpipe_pipeline::operate::{self, Selection, Trouble};
use erpipe_pipeline::steps::Outcome;
use erpipe_pipeline::{Budget, Notice, flow};
use erpipe_store::Store;
use erpipe_tests::synthetic::Deployment;

const HOUR: i64 = 3600;

/// `None` if the function dies.
fn deliver(deployment: &Deployment, notice: &Notice, time: Duration) -> Option<Outcome> {
    let budget = Budget { started: Instant::now(), deadline: Instant::now() + time };
    let work = || flow::on_landed(&deployment.cold(), notice, Some(budget));
    Some(catch_unwind(AssertUnwindSafe(work)).ok()?.unwrap().remove(0).outcome)
}

fn with_deadly_file() -> (Deployment, Notice) {
    let deployment = Deployment::new("");
    deployment.landing.set_network(|_| panic!("out of memory"));
    let notice = deployment.land("acme/plain/T/1.json", r#"{"A":1}"#, HOUR);
    (deployment, notice)
}

#[test]
fn it_is_recorded_as_failed_and_loads_by_the_command() {
    let (deployment, notice) = with_deadly_file();
    for _ in 0..3 {
        assert_eq!(deliver(&deployment, &notice, Duration::from_millis(900)), None);
    }
    std::thread::sleep(Duration::from_millis(1100));
    let Some(Outcome::Failed(message)) = deliver(&deployment, &notice, Duration::from_secs(900)) else {
        panic!("no failure")
    };
    assert!(message.contains("convert has ended 3 times") && message.contains("erpipe replay"), "{message}");
    let status = operate::status(&deployment.pipeline.lake, None, &Scope::default()).unwrap();
    assert_eq!((status.files[0].state, &status.files[0].reason), (Trouble::Failed, &message));

    deployment.landing.set_network(|download| download);
    let run = operate::run(&deployment.pipeline, &Scope::default(), Selection::Troubled, &()).unwrap();
    assert!(matches!(run.reports[0].outcome, Outcome::Published(_)));
    assert_eq!(deployment.lake.list("work/").unwrap(), [""; 0]);
}

#[test]
fn tries_that_may_still_be_running_and_tries_that_have_returned_do_not_count() {
    let (deployment, notice) = with_deadly_file();
    for _ in 0..4 {
        assert_eq!(deliver(&deployment, &notice, Duration::from_secs(900)), None);
    }
    deployment.landing.set_network(|download| download);
    assert!(matches!(deliver(&deployment, &notice, Duration::from_secs(900)), Some(Outcome::Forwarded(_))));
    let markers = deployment.lake.list("work/").unwrap().into_iter().filter(|key| key.contains(".convert/"));
    assert_eq!(markers.count(), 4);
}
