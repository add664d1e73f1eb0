//! A server, a secret, two buckets and a client, wired together.

use std::collections::HashMap;
use std::io::Read;
use std::ops::Range;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use erpipe_infor::{Action, Infor, PulledSource, PulledTable, SourceReport, Stores, Tuning, Via};
use erpipe_model::TableId;
use erpipe_store::{Error, Memory, Secrets, Store};
use serde_json::{Value, json};

use crate::mortal::Mortal;
use crate::server::Server;

#[derive(Default)]
pub struct Vault {
    secrets: Mutex<HashMap<String, String>>,
    pub reads: AtomicU64,
}

impl Vault {
    pub fn store(&self, name: &str, ionapi: &Value) {
        self.secrets.lock().unwrap().insert(name.into(), ionapi.to_string());
    }
}

impl Secrets for Vault {
    fn read(&self, name: &str) -> erpipe_store::Result<Vec<u8>> {
        self.reads.fetch_add(1, SeqCst);
        self.secrets
            .lock()
            .unwrap()
            .get(name)
            .map(|text| text.clone().into())
            .ok_or(Error::NotFound(name.into()))
    }
}

pub fn source(tenant: &str, via: Via, tables: &[&str]) -> PulledSource {
    let table = |name: &&str| PulledTable {
        name: name.to_string(),
        id: TableId { tenant: tenant.into(), source: "m3".into(), table: name.to_string() },
    };
    let tables = tables.iter().map(table).collect();
    PulledSource {
        tenant: tenant.into(),
        source: "m3".into(),
        secret: format!("{tenant}/ionapi"),
        via,
        tables,
        since: None,
        max_calls: Some(u64::MAX),
        compare_from: None,
    }
}

/// Sources of `acme` that share its secret, each with tables `T0`, `T1` and so on.
pub fn sources(via: Via, count: usize, tables_each: usize) -> Vec<PulledSource> {
    let numbered = |number| {
        let name = format!("s{number}");
        let table = |number| {
            let table = format!("T{number}");
            PulledTable { id: TableId::new("acme", &name, &table), name: table }
        };
        let tables = (0..tables_each).map(table).collect();
        PulledSource { source: name, tables, ..source("acme", via, &[]) }
    };
    (0..count).map(numbered).collect()
}

/// So many objects for each of the tables of [`sources`].
pub fn objects_for(tables: Range<usize>, count: usize) -> Value {
    tables.map(|number| json!({"table": format!("T{number}"), "count": count})).collect()
}

pub fn quick() -> Tuning {
    Tuning { backoff: Duration::from_millis(1), page_rows: 40, ..Tuning::default() }
}

/// Every trouble's message, one after the other.
pub fn troubles(report: &SourceReport) -> String {
    report.troubles().into_iter().map(|(_, message)| message + "\n").collect()
}

pub fn after(milliseconds: u64) -> Option<Instant> {
    Some(Instant::now() + Duration::from_millis(milliseconds))
}

pub struct World {
    pub server: Server,
    pub vault: Arc<Vault>,
    pub landing: Memory,
    pub lake: Memory,
    /// The requests that read from either bucket, and the keys that they gave.
    pub reads: AtomicU64,
    pub infor: Infor,
    pub source: PulledSource,
}

impl World {
    /// The tenant `acme`, which pulls MITMAS.
    pub fn new(via: Via, scenario: Value) -> Self {
        let server = Server::start(serde_json::from_value(scenario).unwrap()).unwrap();
        let vault = Arc::new(Vault::default());
        let (infor, source) = (Infor::tuned(vault.clone(), quick()), source("acme", via, &["MITMAS"]));
        let world = Self {
            server,
            vault,
            landing: Memory::default(),
            lake: Memory::default(),
            reads: AtomicU64::new(0),
            infor,
            source,
        };
        world.store_secret(|_| ());
        world
    }

    pub fn store_secret(&self, edit: impl FnOnce(&mut Value)) {
        let mut ionapi = self.server.summary()["ionapi"].take();
        edit(&mut ionapi);
        self.vault.store(&self.source.secret, &ionapi);
    }

    pub fn tune(&mut self, tuning: Tuning) {
        self.infor = Infor::tuned(self.vault.clone(), tuning);
    }

    pub fn apply(&self, change: Value) {
        self.server.apply(serde_json::from_value(change).unwrap());
    }

    pub fn calls(&self, kind: &str) -> u64 {
        self.server.summary()["calls"][kind].as_u64().unwrap_or(0)
    }

    pub fn run(&self, action: Action, deadline: Option<Instant>) -> SourceReport {
        self.run_in(&self.infor, action, deadline, i64::MAX)
    }

    pub fn pull_sources(&self, sources: &[PulledSource], deadline: Option<Instant>) -> Vec<SourceReport> {
        let stores =
            Stores { landing: &self.landing, lake: &self.lake, config: &self.lake, config_prefix: "config/" };
        self.infor.run(Action::Pull, sources, stores, deadline)
    }

    /// A new process, which dies after so many steps.
    pub fn pull_until_killed(&self, steps: i64) -> SourceReport {
        self.run_in(&Infor::tuned(self.vault.clone(), quick()), Action::Pull, None, steps)
    }

    fn run_in(&self, infor: &Infor, action: Action, deadline: Option<Instant>, steps: i64) -> SourceReport {
        let steps_left = &AtomicI64::new(steps);
        let landing = Mortal { store: &self.landing, steps_left, reads: &self.reads };
        let lake = Mortal { store: &self.lake, steps_left, reads: &self.reads };
        let stores = Stores { landing: &landing, lake: &lake, config: &lake, config_prefix: "config/" };
        let report = infor.run(action, std::slice::from_ref(&self.source), stores, deadline).remove(0);
        self.assert_discreet(&format!(
            "{report} {report:?} {infor:?} {}",
            serde_json::to_string(&report).unwrap()
        ));
        report
    }

    pub fn pull(&self) -> SourceReport {
        let report = self.run(Action::Pull, None);
        assert!(!report.failed() && !report.was_cut_short(), "{report}");
        report
    }

    /// The message of a pull that fails.
    pub fn failure(&self) -> String {
        self.run(Action::Pull, None).errors().next().expect("the pull should fail").to_string()
    }

    /// Each secret starts and ends with random characters that no encoding changes.
    pub fn assert_discreet(&self, output: &str) {
        assert!(!output.contains('\u{1b}'), "{output:?}");
        for secret in self.server.summary()["secrets"].as_array().unwrap().iter().filter_map(Value::as_str) {
            assert!(
                !output.contains(&secret[..12]) && !output.contains(&secret[secret.len() - 12..]),
                "{output}"
            );
        }
    }

    pub fn state(&self) -> Vec<String> {
        self.lake.list("state/").unwrap()
    }

    /// In the order of their keys.
    pub fn landed(&self) -> Vec<String> {
        let mut text = String::new();
        for key in self.landing.list("acme/m3/MITMAS/").unwrap() {
            match &self.landing.get(&key).unwrap()[..] {
                body @ [0x1f, 0x8b, ..] => {
                    flate2::read::GzDecoder::new(body).read_to_string(&mut text).unwrap()
                }
                mut body => body.read_to_string(&mut text).unwrap(),
            };
        }
        text.lines().map(str::to_owned).collect()
    }

    pub fn assert_each_record_landed_once(&self) {
        let (mut landed, mut expected) = (self.landed(), self.server.records("MITMAS"));
        if self.source.via == Via::Compass {
            expected.iter_mut().for_each(|record| *record = record.replace(":false", ":\"false\""));
        }
        assert_eq!(landed.len(), expected.len());
        landed.sort();
        expected.sort();
        assert_eq!(landed.iter().zip(&expected).find(|(landed, expected)| landed != expected), None);
    }

    pub fn assert_files_landed_in_key_order(&self) {
        assert!(self.landing.versions("").unwrap().is_sorted_by_key(|version| version.arrived));
    }
}
