//! Ends the faults, lets the queue and the sweep do their work, and checks the result.

use std::collections::{BTreeMap, HashMap};

use erpipe_model::{Scope, keys};
use erpipe_pipeline::operate::{self, Converters, Mend, SweepLimits, Trouble};
use erpipe_store::Store;
use erpipe_tests::Site;

use crate::model::Timeline;
use crate::parts::{self, Row};
use crate::world::World;

type Checked = Result<(), String>;

fn ensure(holds: bool, otherwise: impl FnOnce() -> String) -> Checked {
    if holds { Ok(()) } else { Err(otherwise()) }
}

impl World {
    /// A rebuild that was left unfinished must have harmed nothing, and must then be able to finish.
    pub fn settle_and_check(&self, runs_sql: bool) {
        self.state().faults.clear();
        self.state().warm.clear();
        self.configure(false, false, false);
        let mut checked = self.settle().and_then(|()| self.check(runs_sql));
        if checked.is_ok() && self.generations().building().is_some() {
            checked = self.finish_rebuild().and_then(|()| self.settle()).and_then(|()| self.check(runs_sql));
        }
        if let Err(broken) = checked {
            let timeline = self.state().timeline.clone();
            let files: Vec<_> =
                timeline.files.iter().enumerate().map(|(index, file)| format!("{index} {file}")).collect();
            panic!("seed {}: {broken}\n{}", self.seed, files.join("\n"));
        }
    }

    fn finish_rebuild(&self) -> Checked {
        let obstacles = self.rebuild(Converters::Local);
        ensure(obstacles == Some(Vec::new()), || format!("the rebuild cannot finish: {obstacles:?}"))
    }

    fn settle(&self) -> Checked {
        let sweep = || self.sweep(SweepLimits::default()).ok_or("the sweep fails");
        // The first may only finish a pass that had begun, and a manifest waits for its files.
        for _ in 0..3 {
            self.handle_events(1000);
            sweep()?;
        }
        self.handle_events(1000);
        ensure(self.state().queue.is_empty(), || "the queue never empties".to_owned())?;
        let last = sweep()?;
        // Whatever the pipe loads this late must not show.
        while self.work_pipe() {}
        ensure(last.resent.is_empty() && last.unreconciled.is_empty(), || format!("{last:?}"))
    }

    fn check(&self, runs_sql: bool) -> Checked {
        let lake = self.plain_lake();
        let status = operate::status(&lake, None, &Scope::default()).unwrap();
        let is_quiet =
            status.interrupted.is_empty() && status.files.iter().all(|file| file.state == Trouble::Failed);
        ensure(is_quiet, || format!("{status:?}"))?;

        let mut by_file = BTreeMap::<String, Vec<Row>>::new();
        for row in parts::rows(&self.lake, &keys::ready(&self.table(), self.generations().live())) {
            by_file.entry(row["_file_id"].clone()).or_default().push(row);
        }
        by_file.values_mut().for_each(|rows| rows.sort_by_key(|row| row["_row"].parse::<u64>().unwrap()));
        self.check_warehouse(&by_file)?;
        self.check_exports(&by_file)?;
        let (manifests, files): (Vec<_>, Vec<_>) =
            by_file.into_values().partition(|rows| rows[0]["_op"] == "snapshot");
        let counted: u64 = status.tables.iter().map(|table| table.rows).sum();
        ensure(counted == files.concat().len() as u64, || format!("status counts {counted} rows"))?;

        let timeline = self.state().timeline.clone();
        let failed: Vec<_> = status.files.into_iter().map(|file| file.key).collect();
        let loaded = timeline.account_for(&files, &failed)?;
        check_manifests(&timeline, &manifests, &files)?;
        if runs_sql && !files.is_empty() {
            let expected = timeline.current(&loaded, &self.generations().reloads());
            let found = self.current_by_sql();
            ensure(found == expected, || format!("the current rows are {found:?}, not {expected:?}"))?;
        }
        let found = self
            .in_process(|pipeline| operate::reconcile(pipeline, &Scope::default(), Mend::Nothing, &mut drop))
            .unwrap();
        ensure(found.findings.is_empty() && found.damage.is_empty(), || format!("{found:?}"))
    }

    fn check_warehouse(&self, published: &BTreeMap<String, Vec<Row>>) -> Checked {
        let table = self.table();
        let generations = self.generations();
        let live = self.plain_lake().history.schema(&table, &generations, generations.live()).unwrap();
        ensure(published.is_empty() || live.schema.reloads == generations.reloads(), || {
            "the views lack a reload".to_owned()
        })?;
        let warehouse = &self.state().warehouse;
        let mut names = live.view_names(&table);
        names.sort();
        let are_current = warehouse
            .views
            .values()
            .all(|(stamp, _)| (stamp.generation, stamp.version) == (live.generation, live.number));
        ensure(are_current && warehouse.views.keys().eq(&names), || {
            format!("the views are stale: {:?}", warehouse.views)
        })?;
        let expected: HashMap<_, _> =
            published.iter().map(|(id, rows)| (id.clone(), rows.len() as u64)).collect();
        ensure(warehouse.shown_rows() == expected, || {
            format!("the warehouse shows {:?}, not {expected:?}", warehouse.shown_rows())
        })
    }

    /// A file has all its rows there once or, where it was loaded without that setting, none.
    fn check_exports(&self, published: &BTreeMap<String, Vec<Row>>) -> Checked {
        let folder = keys::exports(&self.table());
        let mut lines = HashMap::<String, usize>::new();
        for key in self.lake.list(&folder).unwrap() {
            let file_id = key[folder.len()..].split('/').next().unwrap().to_owned();
            *lines.entry(file_id).or_default() +=
                self.lake.get(&key).unwrap().iter().filter(|&&byte| byte == b'\n').count() - 1;
        }
        let is_whole =
            |(id, count): (&String, &usize)| published.get(id).is_some_and(|rows| rows.len() == *count);
        ensure(lines.iter().all(is_whole), || format!("the exports have {lines:?}"))
    }

    fn current_by_sql(&self) -> Vec<String> {
        let site = Site::default();
        for key in self.lake.list("").unwrap() {
            site.write(&format!("lake/{key}"), self.lake.get(&key).unwrap());
        }
        let table = self.table();
        let live = self.plain_lake().history.live_schema(&table, None).unwrap();
        let view = live.view_names(&table).pop().unwrap();
        let quantity = &live.schema.column("QTY").unwrap().name;
        site.query(&format!("select ITNO, {quantity} from acme.{view} order by 1"))
    }
}

/// Each folder's last manifest lists all its files, and none counts from another time than its first `_SUCCESS`.
fn check_manifests(timeline: &Timeline, manifests: &[Vec<Row>], files: &[Vec<Row>]) -> Checked {
    for folder in &timeline.folders {
        let is_own = |rows: &&Vec<Row>| rows[0]["_file"].starts_with(&folder.prefix);
        let own: Vec<_> = manifests.iter().filter(is_own).collect();
        let is_in_time =
            own.iter().all(|rows| rows[0]["_landed_at"] == (folder.second * 1_000_000).to_string());
        let mut listed: Vec<_> =
            own.last().into_iter().copied().flatten().map(|row| &row["_snapshot_file"]).collect();
        listed.sort();
        let members: Vec<_> = files.iter().filter(is_own).map(|rows| &rows[0]["_file_id"]).collect();
        ensure(is_in_time && listed == members, || format!("{folder:?} has the manifests {own:?}"))?;
    }
    Ok(())
}
