//! What several topics need of a site.

use std::collections::BTreeMap;
use std::fs;

use erpipe_tests::{Ran, Site};
use serde_json::Value;

pub const NULL_FOLDER: &str = "__HIVE_DEFAULT_PARTITION__";

/// A site where these are the settings of the table `nord/plain/T`.
pub fn site_with(settings: &str) -> Site {
    let site = Site::default();
    site.configure(settings);
    site
}

/// Each line with its runs of blanks closed up, so that a table's alignment does not matter.
pub fn lines(text: &str) -> Vec<String> {
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

/// A file with the columns `id` and `v`, of rows given as in `1a 2b`.
pub fn csv(rows: &str) -> String {
    rows.split(' ').fold("id,v\n".to_owned(), |text, row| format!("{text}{},{}\n", &row[..1], &row[1..]))
}

pub fn json(ran: &Ran) -> Value {
    serde_json::from_str(&ran.stdout).unwrap_or_else(|error| panic!("{error}: {ran:?}"))
}

pub trait Inspect {
    /// Replaces the settings of `nord/plain/T`.
    fn configure(&self, settings: &str) -> &Self;

    /// Every file below a folder, with its bytes.
    fn contents(&self, folder: &str) -> BTreeMap<String, Vec<u8>>;

    /// The folder of each part in the first generation of a table.
    fn part_folders(&self, table: &str) -> Vec<String>;

    /// The name and text of each export of a table.
    fn exports(&self, table: &str) -> Vec<(String, String)>;

    /// `state key` for each file that `status` lists, given the status that it must exit with.
    fn troubles(&self, exit_status: i32) -> Vec<String>;

    fn remove(&self, path: &str);

    /// Writes every landed file again, as `cp -r` does.
    fn copy_landing(&self) -> &Self;

    /// `id` and `v` of each current row of `nord/plain/T`, as in `1a 2b`.
    fn current(&self) -> String;

    /// Runs a command, given as its words, with `ERPIPE_LANDING` set.
    fn call(&self, command: &str) -> Ran;

    /// Asserts that `run`, `status` and `reconcile` have nothing to say.
    fn assert_quiet(&self);
}

impl Inspect for Site {
    fn configure(&self, settings: &str) -> &Self {
        self.config("nord/tenant.toml", format!("[sources.plain.tables.T]\n{settings}\n"))
    }

    fn contents(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        let read = |name: &str| fs::read(self.path(folder).join(name)).expect("a listed file");
        self.files(folder).iter().map(|name| (name.clone(), read(name))).collect()
    }

    fn part_folders(&self, table: &str) -> Vec<String> {
        let parts = self.files(&format!("lake/ready/{table}/g1"));
        parts.iter().map(|part| part.rsplit_once('/').unwrap_or_default().0.to_owned()).collect()
    }

    fn exports(&self, table: &str) -> Vec<(String, String)> {
        let named = |(path, body): (String, Vec<u8>)| {
            let (_file_id, name) = path.split_once('/').expect("a folder for each landed file");
            (name.to_owned(), String::from_utf8(body).expect("UTF-8"))
        };
        let mut exports: Vec<_> =
            self.contents(&format!("lake/exports/{table}")).into_iter().map(named).collect();
        exports.sort();
        exports
    }

    #[track_caller]
    fn troubles(&self, exit_status: i32) -> Vec<String> {
        let status = json(&self.erpipe(&["status", "--landing", "landing", "--json"]).ends(exit_status, &[]));
        let describe =
            |file: &Value| ["state", "key"].map(|field| file[field].as_str().expect("text")).join(" ");
        status["files"].as_array().expect("a list").iter().map(describe).collect()
    }

    fn copy_landing(&self) -> &Self {
        for (key, body) in self.contents("landing") {
            self.land(&key, body);
        }
        self
    }

    fn current(&self) -> String {
        self.query("select id || v from nord.plain.T order by id, v").join(" ").replace('\'', "")
    }

    fn call(&self, command: &str) -> Ran {
        Ran::of(self.command("erpipe").env("ERPIPE_LANDING", "landing").args(command.split(' ')))
    }

    #[track_caller]
    fn assert_quiet(&self) {
        for command in ["run", "status", "reconcile"] {
            self.call(command).ok();
        }
    }

    fn remove(&self, path: &str) {
        fs::remove_file(self.path(path)).expect("a file to remove");
    }
}
