//! The functions on two such buckets, with a queue that is the list of job files.

use std::sync::Arc;

use erpipe_model::keys;
use erpipe_pipeline::operate::{self, Sweep, SweepOptions};
use erpipe_pipeline::steps::FileReport;
use erpipe_pipeline::{Function, Lake, NoWarehouse, Notice, Pipeline, flow};
use erpipe_store::Store;

use super::bucket::Bucket;

/// It has no warehouse.
pub struct Deployment {
    /// Where files land.
    pub landing: Bucket,
    /// What erpipe writes.
    pub lake: Bucket,
    /// One warm process.
    pub pipeline: Pipeline,
}

impl Deployment {
    /// With these settings for every tenant's source `plain`.
    pub fn new(settings: &str) -> Self {
        let (landing, lake) = <(Bucket, Bucket)>::default();
        let settings = format!("[sources.plain]\n{settings}");
        lake.put("config/defaults.toml", settings.as_bytes()).expect("a bucket in memory");
        Self { pipeline: process(&landing, &lake), landing, lake }
    }

    /// A process that remembers nothing.
    pub fn cold(&self) -> Pipeline {
        process(&self.landing, &self.lake)
    }

    /// Lands a file that is so many seconds old, and gives its event to the caller.
    pub fn land(&self, key: &str, body: &str, age: i64) -> Notice {
        self.landing.set_age(age);
        self.landing.put(key, body.as_bytes()).expect("a bucket in memory");
        Notice { key: key.to_owned(), version: Some(self.landing.latest(key).expect("the file").id) }
    }

    /// Gives an event to `convert`.
    pub fn convert(&self, notice: &Notice) -> Vec<FileReport> {
        flow::on_landed(&self.pipeline, notice, None).expect("convert")
    }

    /// Lands a file and takes it through the functions.
    pub fn load(&self, key: &str, body: &str, age: i64) {
        self.convert(&self.land(key, body, age));
        self.do_jobs();
    }

    /// The job files that wait for a function, the oldest first.
    pub fn jobs(&self, function: Function) -> Vec<String> {
        let mut jobs = self.lake.versions(&function.jobs()).expect("a bucket in memory");
        jobs.sort_by_key(|job| job.arrived);
        jobs.into_iter().map(|job| job.key).collect()
    }

    /// Does all jobs, and those that they leave.
    pub fn do_jobs(&self) {
        while !self.lake.list(keys::JOBS).expect("a bucket in memory").is_empty() {
            for function in Function::ALL {
                for job in self.jobs(function) {
                    flow::on_job(&self.pipeline, function, &job, None).expect("a job");
                }
            }
        }
    }

    /// The schedule's sweep, with each invocation in a cold process. `options` gives each one's.
    pub fn sweep(&self, options: impl Fn() -> SweepOptions) -> Vec<Sweep> {
        operate::send_sweeps(&self.cold()).expect("the jobs");
        let mut sweeps = Vec::new();
        loop {
            let jobs = self.lake.list(&keys::sweep_jobs()).expect("a bucket in memory");
            if jobs.is_empty() {
                return sweeps;
            }
            for job in jobs {
                sweeps.extend(operate::on_sweep_job(&self.cold(), &job, options()).expect("a sweep"));
            }
        }
    }

    /// The requests that some work makes of both buckets.
    pub fn requests_of(&self, work: impl FnOnce()) -> usize {
        let requests = || self.landing.requests() + self.lake.requests();
        let before = requests();
        work();
        requests() - before
    }
}

fn process(landing: &Bucket, lake: &Bucket) -> Pipeline {
    Pipeline {
        landing: Arc::new(landing.clone()),
        lake: Lake::new(Arc::new(lake.clone())),
        warehouse: Arc::new(NoWarehouse),
    }
}
