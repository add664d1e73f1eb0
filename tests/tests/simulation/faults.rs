//! A store at whose every operation a process can fail, die or be overtaken.

use std::io::{self, Read, Write};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use erpipe_store::{Bytes, Error, Memory, Result, Store, Upload, Version};

use crate::parts;
use crate::world::World;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Refused,
    /// The operation takes effect, and its reply is lost.
    Unanswered,
    /// The operation takes effect, and the SDK's retry meets its result.
    Retried,
    /// The process stops before the operation.
    Killed,
    /// Other processes get a few steps in first.
    Overtaken,
    /// They do, and then the operation takes effect as the process stops.
    Stalled,
}

impl Fault {
    pub const ALL: [Self; 6] =
        [Self::Refused, Self::Unanswered, Self::Retried, Self::Killed, Self::Overtaken, Self::Stalled];
}

pub struct Process {
    pub world: Weak<World>,
    pub is_dead: AtomicBool,
    /// Whether it is a function that has no warehouse, and may not touch what is published.
    pub is_upstream: AtomicBool,
}

impl Process {
    pub fn world(&self) -> Arc<World> {
        self.world.upgrade().unwrap()
    }

    pub fn attempt<T>(&self, operation: impl Fn() -> Result<T>) -> Result<T> {
        let injected = || Err(Error::unavailable("the simulation", "injected fault"));
        if self.is_dead.load(Relaxed) {
            return injected();
        }
        match self.world().next_fault() {
            None => operation(),
            Some(Fault::Refused) => injected(),
            Some(Fault::Unanswered) => operation().and_then(|_| injected()),
            Some(Fault::Retried) => operation().and_then(|_| operation()),
            Some(Fault::Killed) => {
                self.is_dead.store(true, Relaxed);
                injected()
            }
            Some(Fault::Overtaken) => {
                self.world().overtake();
                operation()
            }
            Some(Fault::Stalled) => {
                self.world().overtake();
                self.is_dead.store(true, Relaxed);
                operation().and_then(|_| injected())
            }
        }
    }
}

#[derive(Clone)]
pub struct Faulty {
    pub process: Arc<Process>,
    pub store: Memory,
}

impl Store for Faulty {
    fn url(&self, key: &str) -> String {
        self.store.url(key)
    }

    fn list(&self, prefix: &str) -> Result<Vec<String>> {
        self.process.attempt(|| self.store.list(prefix))
    }

    fn folders(&self, prefix: &str) -> Result<Vec<String>> {
        self.process.attempt(|| self.store.folders(prefix))
    }

    fn versions(&self, prefix: &str) -> Result<Vec<Version>> {
        self.process.attempt(|| self.store.versions(prefix))
    }

    fn open(&self, version: &Version) -> Result<Box<dyn Read + Send>> {
        self.process.attempt(|| self.store.open(version))
    }

    fn get(&self, key: &str) -> Result<Bytes> {
        self.process.attempt(|| self.store.get(key))
    }

    fn get_range(&self, key: &str, range: Range<u64>) -> Result<Bytes> {
        self.process.attempt(|| self.store.get_range(key, range.clone()))
    }

    fn create(&self, key: &str, body: &[u8]) -> Result<bool> {
        let announce = |is_new: &bool| {
            if *is_new && key.starts_with("jobs/") {
                self.process.world().announce_job(key)
            }
        };
        self.process.attempt(|| self.store.create(key, body).inspect(announce))
    }

    fn upload(&self, key: &str) -> Result<Box<dyn Upload>> {
        let is_hint = key.starts_with("state/sweep.tenants/")
            || key.contains("/folders/")
            || key.contains("/overwritten/");
        assert!(
            is_hint || key.starts_with("work/") || key.starts_with("exports/"),
            "{key} could be overwritten"
        );
        Ok(Box::new(Pending { store: self.clone(), key: key.to_owned(), body: Vec::new() }))
    }

    fn copy(&self, from: &str, to: &str) -> Result<()> {
        self.process.attempt(|| {
            let is_new = self.store.get(to).is_err();
            self.store.copy(from, to)?;
            if let Some(generation) = parts::generation(to).filter(|_| is_new) {
                let world = self.process.world();
                let is_open = world.generations().open().any(|open| open == generation);
                world.state().warehouse.announce(generation, is_open, to, self.store.get(to)?);
            }
            Ok(())
        })
    }

    fn delete(&self, keys: &[String]) -> Result<()> {
        self.process.attempt(|| {
            let live = format!("/g{}/", self.process.world().generations().live());
            let is_needed =
                |key: &String| key.starts_with("state/") && (key.contains(&live) || !key.contains("/g"));
            assert!(!keys.iter().any(is_needed), "{keys:?}");
            let is_own = |key: &String| key.starts_with("work/") || key.starts_with("jobs/");
            assert!(!self.process.is_upstream.load(Relaxed) || keys.iter().all(is_own), "{keys:?}");
            self.store.delete(keys)
        })
    }
}

struct Pending {
    store: Faulty,
    key: String,
    body: Vec<u8>,
}

impl Write for Pending {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.body.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Upload for Pending {
    fn finish(self: Box<Self>) -> Result<()> {
        self.store.process.attempt(|| self.store.store.put(&self.key, &self.body))
    }
}
