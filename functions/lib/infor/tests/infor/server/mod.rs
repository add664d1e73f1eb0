//! A stand-in for Infor's authorization server and Data Fabric, on a loopback port.
//!
//! `POST /control` applies a [`Scenario`]. It and `GET /control` answer with the current `ionapi`
//! file, all `secrets` so far, the number of `calls` by kind, and the most that were open `at_once`.
//! `GET /control/<TABLE>` gives the records of the table's objects that are not corrupt.

mod auth;
mod compass;
mod lake;
mod scenario;
mod wire;

use std::collections::BTreeMap;
use std::net::TcpListener;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{io, thread};

use serde_json::{Value, json};

use self::auth::Authority;
use self::compass::Compass;
use self::lake::Lake;
use self::scenario::Faults;
pub use self::scenario::Scenario;
use self::wire::{Reply, Request};

#[derive(Default)]
struct State {
    authority: Authority,
    lake: Lake,
    compass: Compass,
    catalog: BTreeMap<String, Value>,
    faults: Faults,
    calls: BTreeMap<&'static str, u64>,
    open_calls: u64,
    most_open_calls: u64,
}

#[derive(Clone)]
pub struct Server {
    url: String,
    state: Arc<Mutex<State>>,
}

impl Server {
    /// Serves until the process ends.
    pub fn start(scenario: Scenario) -> io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let state = State { authority: Authority::new(), ..State::default() };
        let server =
            Self { url: format!("http://{}", listener.local_addr()?), state: Arc::new(Mutex::new(state)) };
        server.apply(scenario);
        let shared = server.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = shared.clone();
                thread::spawn(move || wire::serve(&stream, |request| server.answer(request)));
            }
        });
        Ok(server)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn apply(&self, scenario: Scenario) {
        let state = &mut *self.state();
        scenario.objects.iter().for_each(|batch| state.lake.add(batch));
        for object in &mut state.lake.objects {
            object.corrupt |= scenario.mark_corrupt.contains(&object.id);
            object.corrupt &= !scenario.clear_corrupt.contains(&object.id);
        }
        state.lake.purge(&scenario.purge);
        if let Some(tenant) = scenario.tenant {
            state.authority.tenant = tenant;
        }
        state.catalog.extend(scenario.catalog);
        state.compass.keys.extend(scenario.keys);
        if let Some(faults) = scenario.faults {
            state.faults = faults;
        }
        if scenario.rotate_secret {
            state.authority.rotate();
        }
        if scenario.revoke_tokens {
            state.authority.revoke();
        }
        if scenario.forget_queries {
            state.compass.forget();
        }
    }

    pub fn summary(&self) -> Value {
        let State { authority, calls, most_open_calls, .. } = &*self.state();
        json!({
            "ionapi": authority.ionapi(&self.url), "secrets": authority.secrets,
            "calls": calls, "at_once": most_open_calls,
        })
    }

    pub fn records(&self, table: &str) -> Vec<String> {
        let state = self.state();
        let objects = state.lake.objects.iter().filter(|object| object.table == table && !object.corrupt);
        objects.flat_map(|object| object.payload.lines()).map(str::to_owned).collect()
    }

    fn answer(&self, request: &Request) -> Reply {
        let path: Vec<_> = request.path.iter().map(String::as_str).collect();
        match path[..] {
            ["control"] => self.control(request),
            ["control", table] => Reply::new(200, self.records(table).join("\n")),
            _ => {
                let delay = self.state().open_call();
                thread::sleep(delay);
                self.hold_long_poll(&path, request);
                self.state().answer(&path, request)
            }
        }
    }

    fn control(&self, request: &Request) -> Reply {
        if request.method == "POST" {
            match serde_json::from_str(&request.body) {
                Ok(scenario) => self.apply(scenario),
                Err(cause) => return Reply::new(400, cause.to_string()),
            }
        }
        Reply::json(200, self.summary())
    }

    /// For a second at most, so that a query is seen running without a long test.
    fn hold_long_poll(&self, path: &[&str], request: &Request) {
        let [.., "jobs", id, "status", ""] = path else { return };
        let until = Instant::now() + Duration::from_secs(request.number("timeout").min(1) as u64);
        while Instant::now() < until && self.state().compass.is_running(id) {
            thread::sleep(Duration::from_millis(10));
        }
    }
}

impl State {
    fn count(&mut self, kind: &'static str) -> u64 {
        *self.calls.entry(kind).and_modify(|calls| *calls += 1).or_insert(1)
    }

    /// Returns how long the answer takes.
    fn open_call(&mut self) -> Duration {
        self.open_calls += 1;
        self.most_open_calls = self.most_open_calls.max(self.open_calls);
        Duration::from_millis(self.faults.delay_ms)
    }

    fn answer(&mut self, path: &[&str], request: &Request) -> Reply {
        self.open_calls -= 1;
        if let Some(reply) = self.fault(path, request) {
            return reply;
        }
        let (kind, reply) = match path {
            [tenant, ..] if *tenant != self.authority.tenant => ("unknown", echo(404, request)),
            [_, "as", "token.oauth2"] => {
                let kind = if auth::is_refresh(request) { "refresh" } else { "token" };
                (kind, self.authority.issue(request, &self.faults))
            }
            [_, "DATAFABRIC", ..] if !self.authority.admits(request) => ("unauthorized", echo(401, request)),
            [_, "DATAFABRIC", rest @ ..] => self.api(rest, request),
            _ => ("unknown", echo(404, request)),
        };
        self.count(kind);
        reply
    }

    fn fault(&mut self, path: &[&str], request: &Request) -> Option<Reply> {
        let is_throttled = self.count("all").is_multiple_of(self.faults.throttle_every);
        let failure = self.faults.fail.iter().find(|(part, _)| path.join("/").contains(*part));
        let mut reply = echo(failure.map(|(_, status)| *status).or(is_throttled.then_some(429))?, request);
        reply.headers.push(("Location", "/elsewhere".into()));
        reply.headers.extend(self.faults.retry_after.clone().map(|wait| ("Retry-After", wait)));
        self.count("failed");
        Some(reply)
    }

    fn api(&mut self, path: &[&str], request: &Request) -> (&'static str, Reply) {
        let Self { lake, compass, catalog, faults, .. } = self;
        match (request.method.as_str(), path) {
            ("GET", ["datalake", "v2", "dataobjects"]) => ("list", lake.list(request, faults)),
            ("GET", ["datalake", "v2", "dataobjects", id]) => {
                ("download", lake.download(id, request, faults))
            }
            ("GET", ["datacatalog", "v1", "object", table]) => match catalog.get(*table) {
                Some(entry) => ("catalog", Reply::new(200, format!("{entry:#}"))),
                None => ("catalog", echo(404, request)),
            },
            ("POST", ["compass", "v2", "jobs", ""]) => ("submit", compass.submit(request, lake, faults)),
            ("GET", ["compass", "v2", "jobs", id, "status", ""]) => ("status", compass.status(id, faults)),
            ("GET", ["compass", "v2", "jobs", id, "result", ""]) => {
                ("result", compass.result(id, request, faults))
            }
            _ => ("unknown", echo(404, request)),
        }
    }
}

/// The worst that an error page can do.
fn echo(status: u16, request: &Request) -> Reply {
    let mut values: Vec<_> = wire::form(&request.body).into_values().collect();
    values.sort();
    let token = request.header("authorization");
    Reply::json(
        status,
        json!({"message": "failed \u{1b}[2J", "token": token, "values": values, "body": request.body}),
    )
}
