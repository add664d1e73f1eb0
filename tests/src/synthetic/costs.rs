//! What some work costs after a given past. The tests ask at small sizes, and the benchmark at large ones.

use erpipe_model::{TableId, keys};
use erpipe_pipeline::steps::{FileReport, Outcome};
use erpipe_pipeline::{Function, flow};
use erpipe_store::Store;

use super::deployment::Deployment;

/// What a source writes under one key again and again.
#[derive(Clone, Copy, Debug)]
pub enum Feed {
    /// Other rows each time.
    Deltas,
    /// The whole table, with a changed value.
    Snapshots,
    /// The whole table, as it was.
    SameSnapshot,
    /// All rows so far, and one more.
    Growing,
}

impl Feed {
    /// Those whose files stay small.
    pub const SMALL: [Self; 3] = [Self::Deltas, Self::Snapshots, Self::SameSnapshot];

    fn key(self) -> &'static str {
        match self {
            Self::Deltas | Self::Growing => "acme/plain/T/delta.json",
            Self::Snapshots | Self::SameSnapshot => "acme/plain/T.json",
        }
    }

    fn body(self, version: usize) -> String {
        let row = |value| format!("{{\"ID\":1,\"N\":{}}}\n", 1_000_000 + value);
        match self {
            Self::Deltas | Self::Snapshots => row(version),
            Self::SameSnapshot => row(0),
            Self::Growing => (0..=version).map(row).collect(),
        }
    }
}

/// The requests with which warm functions take one more version of a key that has had so many.
pub fn requests_of_event(feed: Feed, versions: usize) -> usize {
    let deployment = Deployment::new("tables.T.key = ['ID']\ntables.T.order_by = ['N']");
    for version in 0..versions {
        deployment.load(feed.key(), &feed.body(version), 900 * (versions - version) as i64);
    }
    // The settings are read again now and then, which is not to be counted.
    let [one, next] = [versions, versions + 1].map(|version| take_version(&deployment, feed, version));
    one.min(next)
}

fn take_version(deployment: &Deployment, feed: Feed, version: usize) -> usize {
    let notice = deployment.land(feed.key(), &feed.body(version), 0);
    let mut reports = Vec::new();
    let mut requests = deployment.requests_of(|| reports = deployment.convert(&notice));
    for job in deployment.jobs(Function::Snowpipe) {
        requests += deployment.requests_of(|| reports = publish(deployment, &job));
    }
    match (feed, &reports[0].outcome) {
        (Feed::SameSnapshot, Outcome::Repeat) => requests,
        (Feed::Deltas | Feed::Snapshots | Feed::Growing, Outcome::Published(_)) => requests,
        (_, outcome) => panic!("{feed:?} ends as {outcome:?}"),
    }
}

fn publish(deployment: &Deployment, job: &str) -> Vec<FileReport> {
    flow::on_job(&deployment.pipeline, Function::Snowpipe, job, None).expect("snowpipe")
}

/// The requests for a snapshot folder whose `_SUCCESS` lands right after its files. `is_prompt` says whether
/// `convert` looks at the folder after each published file, or has a backlog until the last.
pub fn requests_of_folder(files: usize, is_prompt: bool) -> usize {
    let deployment = Deployment::new("tables.T.key = ['ID']\nload = 'snapshot-folder'");
    let land = |file| {
        deployment.land(&format!("acme/plain/T/monday/{file:06}.json"), &format!("{{\"ID\":{file}}}"), 0)
    };
    let mut notices: Vec<_> = (100_000..100_000 + files).map(land).collect();
    notices.push(deployment.land("acme/plain/T/monday/_SUCCESS", "", 0));
    let mut requests =
        deployment.requests_of(|| notices.iter().for_each(|notice| drop(deployment.convert(notice))));
    let do_jobs = |function| {
        let do_job = |job: &String| {
            deployment
                .requests_of(|| drop(flow::on_job(&deployment.pipeline, function, job, None).expect("a job")))
        };
        deployment.jobs(function).iter().map(do_job).sum::<usize>()
    };
    for job in deployment.jobs(Function::Snowpipe) {
        requests += deployment.requests_of(|| drop(publish(&deployment, &job)));
        if is_prompt {
            requests += do_jobs(Function::Convert);
        }
    }
    requests += do_jobs(Function::Convert) + do_jobs(Function::Snowpipe);
    let parts = deployment.lake.list(keys::READY).expect("a bucket in memory");
    assert_eq!(parts.len(), files + 1, "a part for each file, and the manifest");
    requests
}

/// The bytes of a table's schema history, after it has gained so many columns one file at a time.
pub fn bytes_of_schema(columns: usize) -> usize {
    let deployment = Deployment::new("guards_off = ['stranger']");
    for column in 0..columns {
        deployment.load(
            &format!("acme/plain/T/{column}.json"),
            &format!("{{\"COLUMN{column}\":{column}}}"),
            0,
        );
    }
    let table = TableId::new("acme", "plain", "T");
    let live = deployment.cold().lake.history.live_schema(&table, None).expect("the schema");
    assert!(
        live.schema
            .columns
            .iter()
            .map(|column| column.name.clone())
            .eq((0..columns).map(|column| format!("COLUMN{column}")))
    );
    deployment.lake.bytes_under(&keys::history(&table))
}
