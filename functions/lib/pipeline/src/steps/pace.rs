//! Gives up on a file as soon as it is clear that a function will not finish it. The command has no such limits.

use std::io::{self, Read};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use erpipe_engine::{Error as EngineError, Result, Rows};
use erpipe_model::Fault;
use parking_lot::Mutex;

use super::file::{Mode, TableFile};
use crate::clock::Budget;
use crate::error::Error;

/// What the default function reads, converts and uploads in its 15 minutes, with room to spare.
const LARGEST_FOR_A_FUNCTION: u64 = 25_000_000_000;
/// `partition` holds a file's values twice in its temporary folder. This is about 20 GB of narrow JSON.
const LARGEST_TO_PARTITION: u64 = 13_000_000_000;
/// The pace of the first seconds says little.
const WARM_UP: Duration = Duration::from_secs(20);
/// Reading may take two thirds of the time. Writing needs the rest.
const ALL_TO_READING: f64 = 1.5;

/// A file is too large only if working on it has taken this share of the time. Else the network is slow.
const LEAST_SHARE_OF_WORK: f64 = 2.0 / 3.0;

/// Its errors are the engine's, since it is asked from within reading and writing.
pub(crate) struct Pace {
    budget: Option<Budget>,
    began: Instant,
    size: u64,
    read: AtomicU64,
    work: Mutex<Work>,
}

/// The time that has gone into reading and writing the file.
#[derive(Default)]
struct Work {
    ended: Duration,
    under_way_since: Option<Instant>,
    /// How much of it was spent waiting for the store.
    waited: Duration,
}

/// A download that counts the time that it keeps its reader waiting.
pub(super) struct Timed<'a> {
    pub source: Box<dyn Read + Send>,
    pub pace: &'a Pace,
}

impl Read for Timed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.pace.wait_for(|| self.source.read(buffer))
    }
}

impl Pace {
    pub(super) fn new(file: &TableFile) -> Self {
        let budget = match file.mode {
            Mode::Function(budget) => budget,
            Mode::OnePass => None,
        };
        Self {
            budget,
            began: Instant::now(),
            size: file.version().size,
            read: AtomicU64::new(0),
            work: Mutex::default(),
        }
    }

    /// Reads or writes the file.
    pub(super) fn work_on<T>(&self, step: impl FnOnce() -> T) -> T {
        let began = Instant::now();
        self.work.lock().under_way_since = Some(began);
        let result = step();
        let mut work = self.work.lock();
        work.under_way_since = None;
        work.ended += began.elapsed();
        result
    }

    /// Makes a request of the store amid that.
    pub(super) fn wait_for<T>(&self, request: impl FnOnce() -> T) -> T {
        let began = Instant::now();
        let result = request();
        self.work.lock().waited += began.elapsed();
        result
    }

    fn has_mostly_worked(&self) -> bool {
        let work = self.work.lock();
        let under_way = work.under_way_since.map_or(Duration::ZERO, |since| since.elapsed());
        (work.ended + under_way).saturating_sub(work.waited)
            >= self.began.elapsed().mul_f64(LEAST_SHARE_OF_WORK)
    }

    pub(super) fn count_read(&self, bytes: u64) {
        self.read.fetch_add(bytes, Relaxed);
    }

    pub(super) fn check(&self) -> Result<()> {
        let Some(budget) = self.budget else { return Ok(()) };
        if self.size > LARGEST_FOR_A_FUNCTION {
            let gigabytes = LARGEST_FOR_A_FUNCTION / 1_000_000_000;
            return Err(too_large(&format!("it is above the limit of {gigabytes} GB")));
        }
        if !self.will_overrun(budget) && !budget.is_nearly_spent() {
            return Ok(());
        }
        // A file that began late may well fit an invocation of its own.
        let began_late = self.began - budget.started > budget.total() / 10;
        if began_late {
            return Err(io::Error::other(Error::OutOfTime).into());
        }
        if !self.has_mostly_worked() {
            return Err(io::Error::other(Error::SlowStore).into());
        }
        Err(too_large("the function would run out of time"))
    }

    fn will_overrun(&self, budget: Budget) -> bool {
        let elapsed = self.began.elapsed();
        let read = self.read.load(Relaxed);
        if elapsed <= WARM_UP || read == 0 || read >= self.size {
            return false;
        }
        let needed = elapsed.as_secs_f64() * self.size as f64 / read as f64 * ALL_TO_READING;
        needed > (budget.deadline - self.began).as_secs_f64()
    }

    /// Refuses now what would be too much for `partition`, which can fail no file.
    pub(super) fn check_partition(&self, rows: &Rows) -> Result<()> {
        if self.budget.is_some() && rows.size() > LARGEST_TO_PARTITION {
            return Err(too_large("it holds more values than the partition function can split"));
        }
        Ok(())
    }

    /// A function's temporary folder will be no larger on the next try, so a full one fails the file.
    pub(super) fn explain(&self, error: EngineError) -> EngineError {
        match error {
            EngineError::Io(cause) if self.budget.is_some() && cause.kind() == io::ErrorKind::StorageFull => {
                too_large("the function's temporary folder is full")
            }
            other => other,
        }
    }

    /// A writer that runs out of time can only say so as an I/O error.
    pub(super) fn explain_write(&self, error: EngineError) -> EngineError {
        match (error, self.check()) {
            (EngineError::Io(_), Err(too_large @ EngineError::BadFile(_))) => too_large,
            (error, _) => error,
        }
    }
}

fn too_large(why: &str) -> EngineError {
    let problem = format!("the file is too large for one invocation: {why}");
    Fault::new(problem, "load it with erpipe run, which has no such limit").into()
}
