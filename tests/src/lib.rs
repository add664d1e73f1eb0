//! Drives the built `erpipe` command as a user does, and reads its output with DuckDB.

pub mod synthetic;

use std::cell::Cell;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use tempfile::TempDir;

const FIRST_LANDING: u64 = 1_790_000_000;

/// A path in the checkout.
pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// A binary of the workspace: in `ERPIPE_BINARIES`, or else where `cargo build` puts it.
pub fn binary(name: &str) -> PathBuf {
    let beside_tests = || std::env::current_exe().expect("the test's path").with_file_name("..");
    let path = std::env::var_os("ERPIPE_BINARIES").map_or_else(beside_tests, PathBuf::from).join(name);
    assert!(path.exists(), "{} is not built; tests/run builds it", path.display());
    path
}

/// Runs a script of `tests/peers/` with the input, and returns its lines.
pub fn peer(script: &str, arguments: &[&str], input: &str) -> Vec<String> {
    let mut python = Command::new(project(".tools/venv/bin/python"));
    python.arg(project("tests/peers").join(script)).args(arguments);
    let piped = python.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().expect("Python with the peers; tests/install-tools installs it");
    child.stdin.take().expect("a pipe").write_all(input.as_bytes()).expect("the peer reads");
    let output = child.wait_with_output().expect("the peer ends");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).lines().map(str::to_owned).collect()
}

/// The rows of a script's last statement: cells joined by ` | `, text in single quotes.
pub fn duckdb(script: &str) -> Vec<String> {
    peer("duckdb_rows.py", &[], script)
}

/// A command that has ended.
#[derive(Debug)]
pub struct Ran {
    /// `None` if a signal ended it.
    pub status: Option<i32>,
    /// Its results.
    pub stdout: String,
    /// Its messages.
    pub stderr: String,
}

impl Ran {
    /// Runs a command to its end.
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().expect("the command starts");
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).expect("UTF-8"));
        Self { status: output.status.code(), stdout, stderr }
    }

    /// Asserts the exit status, and that standard error holds each of the words.
    #[track_caller]
    pub fn ends(self, status: i32, words: &[&str]) -> Self {
        assert_eq!(self.status, Some(status), "{}{}", self.stdout, self.stderr);
        words.iter().for_each(|word| assert!(self.stderr.contains(word), "no {word:?} in: {}", self.stderr));
        self
    }

    /// Asserts exit status 0.
    #[track_caller]
    pub fn ok(self) -> Self {
        self.ends(0, &[])
    }
}

/// A temporary folder with `landing/` and `lake/`.
pub struct Site {
    root: TempDir,
    landed: Cell<u64>,
}

impl Default for Site {
    fn default() -> Self {
        let site = Self { root: tempfile::tempdir().expect("a temporary folder"), landed: Cell::new(0) };
        ["landing", "lake"].iter().for_each(|name| fs::create_dir(site.path(name)).expect("a folder"));
        site
    }
}

impl Site {
    /// A path below the site.
    pub fn path(&self, path: &str) -> PathBuf {
        self.root.path().join(path)
    }

    /// Writes a file below the site, and the folders that it needs.
    pub fn write(&self, path: &str, body: impl AsRef<[u8]>) -> &Self {
        let path = self.path(path);
        fs::create_dir_all(path.parent().expect("a parent")).expect("a folder");
        fs::write(path, body).expect("a file");
        self
    }

    /// Writes a file in the lake's configuration.
    pub fn config(&self, path: &str, body: impl AsRef<[u8]>) -> &Self {
        self.write(&format!("lake/config/{path}"), body)
    }

    /// Lands a file one second after the one before.
    pub fn land(&self, key: &str, body: impl AsRef<[u8]>) -> &Self {
        self.landed.set(self.landed.get() + 1);
        self.land_at(key, body, self.landed.get())
    }

    /// Lands a file so many seconds after a fixed time.
    pub fn land_at(&self, key: &str, body: impl AsRef<[u8]>, second: u64) -> &Self {
        let (path, time) =
            (format!("landing/{key}"), SystemTime::UNIX_EPOCH + Duration::from_secs(FIRST_LANDING + second));
        File::open(self.write(&path, body).path(&path))
            .and_then(|file| file.set_modified(time))
            .expect("a time");
        self
    }

    /// A binary that works in this folder, and can reach no AWS account.
    pub fn command(&self, name: &str) -> Command {
        let mut command = Command::new(binary(name));
        command.current_dir(self.root.path()).env_remove("ERPIPE_LANDING").env("ERPIPE_LAKE", "lake");
        command.envs([
            ("AWS_ACCESS_KEY_ID", "test"),
            ("AWS_SECRET_ACCESS_KEY", "test"),
            ("AWS_REGION", "us-east-1"),
        ]);
        command.envs([("AWS_ENDPOINT_URL", "http://127.0.0.1:9"), ("AWS_EC2_METADATA_DISABLED", "true")]);
        command
    }

    /// Runs the command on this site's lake.
    pub fn erpipe(&self, arguments: &[&str]) -> Ran {
        Ran::of(self.command("erpipe").args(arguments))
    }

    /// `erpipe run landing`.
    pub fn run(&self) -> Ran {
        self.erpipe(&["run", "landing"])
    }

    /// Queries the DuckDB views. `{lake}` stands for the lake's folder.
    #[track_caller]
    pub fn query(&self, query: &str) -> Vec<String> {
        let views = self.erpipe(&["sql", "--dialect", "duckdb"]).ok().stdout;
        duckdb(&format!("{views}\n{}", query.replace("{lake}", &self.path("lake").to_string_lossy())))
    }

    /// The files below a folder, as sorted paths from it.
    pub fn files(&self, folder: &str) -> Vec<String> {
        let mut files = Vec::new();
        for entry in fs::read_dir(self.path(folder)).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            match entry.path().is_dir() {
                true => files.extend(
                    self.files(&format!("{folder}/{name}")).iter().map(|below| format!("{name}/{below}")),
                ),
                false => files.push(name),
            }
        }
        files.sort();
        files
    }
}
