//! One deployment in memory: two buckets, a queue that promises nothing, and the processes at work.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use erpipe_model::TableId;
use erpipe_pipeline::operate::{self, Converters, Sweep, SweepLimits, SweepOptions};
use erpipe_pipeline::{Function, Generations, Lake, Notice, Pipeline, flow, now};
use erpipe_store::{Memory, Store};
use fastrand::Rng;

use crate::faults::{Fault, Faulty, Process};
use crate::model::Timeline;
use crate::sender::Feed;
use crate::warehouse::Objects;

pub const SETTINGS: &str = "config/acme/tenant.toml";

#[derive(Clone)]
pub enum Event {
    Landed(Notice),
    Job(String),
}

pub struct State {
    pub random: Rng,
    pub second: i64,
    pub timeline: Timeline,
    pub queue: Vec<Event>,
    /// The event that a process is at, which the queue may deliver again meanwhile.
    in_flight: Option<Event>,
    /// Processes with what they have cached, settings included.
    pub warm: Vec<(Arc<Process>, Arc<Pipeline>)>,
    pub faults: Vec<(usize, Fault)>,
    operations: usize,
    pub warehouse: Objects,
}

pub struct World {
    pub seed: u64,
    pub feed: Feed,
    myself: Weak<Self>,
    pub landing: Memory,
    pub lake: Memory,
    state: Mutex<State>,
}

impl World {
    pub fn new(seed: u64, feed: Feed) -> Arc<Self> {
        let state = State {
            random: Rng::with_seed(!seed),
            second: now() - 3000,
            timeline: Timeline::default(),
            queue: Vec::new(),
            in_flight: None,
            warm: Vec::new(),
            faults: Vec::new(),
            operations: 0,
            warehouse: Objects::default(),
        };
        let world = Arc::new_cyclic(|myself| Self {
            seed,
            feed,
            myself: myself.clone(),
            landing: Memory::default(),
            lake: Memory::default(),
            state: Mutex::new(state),
        });
        world.lake.set_clock(now());
        world.configure(false, false, false);
        world
    }

    pub fn table(&self) -> TableId {
        self.feed.table()
    }

    /// The lake as someone sees it whom no fault strikes.
    pub fn plain_lake(&self) -> Lake {
        Lake::new(Arc::new(self.lake.clone()))
    }

    pub fn generations(&self) -> Arc<Generations> {
        self.plain_lake().history.list(&self.table()).unwrap()
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn below(&self, bound: usize) -> usize {
        self.state().random.usize(..bound)
    }

    pub fn operations(&self) -> usize {
        self.state().operations
    }

    /// The fault strikes this many operations from now.
    pub fn plan_fault(&self, after: usize, fault: Fault) {
        let state = &mut *self.state();
        state.faults.push((state.operations + after, fault));
    }

    pub fn next_fault(&self) -> Option<Fault> {
        let state = &mut *self.state();
        state.operations += 1;
        let due = state.faults.iter().position(|(at, _)| *at < state.operations)?;
        Some(state.faults.swap_remove(due).1)
    }

    pub fn announce_job(&self, key: &str) {
        self.state().queue.push(Event::Job(key.to_owned()));
    }

    /// In a warm process or a cold one. `None` if it fails or dies.
    pub fn in_process<T>(&self, work: impl FnOnce(&Pipeline) -> erpipe_pipeline::Result<T>) -> Option<T> {
        self.in_role(false, work)
    }

    fn in_role<T>(
        &self,
        is_upstream: bool,
        work: impl FnOnce(&Pipeline) -> erpipe_pipeline::Result<T>,
    ) -> Option<T> {
        let warm = if self.below(2) == 0 { self.state().warm.pop() } else { None };
        let (process, pipeline) = warm.unwrap_or_else(|| {
            let process = Arc::new(Process {
                world: self.myself.clone(),
                is_dead: AtomicBool::new(false),
                is_upstream: AtomicBool::new(false),
            });
            let [landing, lake] = [&self.landing, &self.lake]
                .map(|store| Arc::new(Faulty { process: process.clone(), store: store.clone() }));
            (process, Arc::new(Pipeline { landing, lake: Lake::new(lake.clone()), warehouse: lake }))
        });
        process.is_upstream.store(is_upstream, Relaxed);
        let outcome = work(&pipeline).ok();
        if process.is_dead.load(Relaxed) {
            return None;
        }
        self.state().warm.push((process, pipeline));
        outcome
    }

    pub fn configure(&self, renames: bool, partitions: bool, has_target: bool) {
        let TableId { source, table, .. } = self.table();
        let mut settings = format!("[sources.{source}.tables.{table}]\n{}\n", self.feed.settings());
        if renames {
            settings += "rename = { QTY = 'quantity', NEW2 = 'second' }\n";
        }
        if partitions {
            settings += "partition.by = ['ITNO']\nexport.csv = 'items'\n";
        }
        if has_target {
            settings += "target = 'ITEMS'\n";
        }
        self.lake.put(SETTINGS, settings.as_bytes()).unwrap();
    }

    fn handle(&self, event: Event) {
        let outer = self.state().in_flight.replace(event.clone());
        let is_publishing = matches!(&event, Event::Job(key) if key.starts_with(&Function::Snowpipe.jobs()));
        let handled = self.in_role(!is_publishing, |pipeline| match &event {
            Event::Landed(notice) => flow::on_landed(pipeline, notice, None),
            Event::Job(key) => {
                let function = Function::ALL.into_iter().find(|function| key.starts_with(&function.jobs()));
                flow::on_job(pipeline, function.unwrap(), key, None)
            }
        });
        let mut state = self.state();
        state.in_flight = outer;
        state.queue.extend(handled.is_none().then_some(event));
    }

    fn take_event(&self) -> Option<Event> {
        let State { queue, random, .. } = &mut *self.state();
        (!queue.is_empty()).then(|| queue.swap_remove(random.usize(..queue.len())))
    }

    fn deliver(&self) {
        let Some(event) = self.take_event() else { return self.land() };
        match self.below(10) {
            0 => return,
            1 | 2 => self.state().queue.push(event.clone()),
            _ => {}
        }
        self.handle(event);
    }

    pub fn handle_events(&self, most: usize) {
        std::iter::from_fn(|| self.take_event()).take(most).for_each(|event| self.handle(event));
    }

    /// Gives up on events that keep failing, as they do while the settings are broken.
    pub fn drain(&self) {
        self.handle_events(100);
    }

    /// Returns whether the pipe had anything to load.
    pub fn work_pipe(&self) -> bool {
        let State { warehouse, random, .. } = &mut *self.state();
        warehouse.work(random)
    }

    /// Another delivery of the same event races the one under way, and other work goes on.
    pub fn overtake(&self) {
        let twin = self.state().in_flight.clone();
        if let Some(event) = twin.filter(|_| self.below(2) == 0) {
            self.handle(event);
        }
        if self.below(3) == 0 {
            self.land();
            self.drain();
        }
        (0..self.below(6)).for_each(|_| self.act());
    }

    /// `None` if the process dies.
    pub fn sweep(&self, limits: SweepLimits) -> Option<Sweep> {
        let options = SweepOptions { limits, ..SweepOptions::default() };
        self.in_process(|pipeline| {
            // That of no tenant tidies up.
            operate::sweep_tenant(pipeline, "", options);
            Ok(operate::sweep_tenant(pipeline, "acme", options))
        })
    }

    pub fn act(&self) {
        match self.below(64) {
            0..12 => self.land(),
            12..16 => self.configure(self.below(2) == 0, self.below(2) == 0, self.below(4) == 0),
            16 => self.lake.put(SETTINGS, b"[sources.m3]\nkye = 1").unwrap(),
            17 | 18 => self.run(),
            19 => _ = self.sweep(SweepLimits { page: 1 + self.below(6), batch: 2 }),
            // With conflicts, a rebuild rightly stops at a file that loaded before and fails now.
            20 if self.feed != Feed::Conflicts => _ = self.rebuild(Converters::Local),
            21 if self.feed != Feed::Conflicts => _ = self.rebuild(Converters::Functions),
            22 => self.abort(),
            23 => self.drop_old(),
            24 | 25 => self.retract(),
            26 => self.reload(),
            27 => self.dismiss(),
            28 => self.accept(),
            29..33 => _ = self.work_pipe(),
            33..36 => self.drain(),
            _ => self.deliver(),
        }
    }
}
