//! The source that lands files: new ones, overwrites, files that grow, and the same again.

use erpipe_model::TableId;
use erpipe_model::keys::{self, KeyHash};
use erpipe_pipeline::Notice;
use erpipe_store::Store;

use crate::model::{File, Folder, Role};
use crate::parts::Row;
use crate::world::{Event, World};

const ITEMS: [&str; 3] = ["A", "B", "C"];

/// What a table is sent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Feed {
    Changes,
    /// Changes whose column MIXED holds numbers in some files and text in others.
    Conflicts,
    /// A snapshot under one key, and changes.
    Snapshots,
    /// Snapshot folders, and changes.
    Folders,
}

impl Feed {
    pub fn table(self) -> TableId {
        match self {
            Self::Changes | Self::Conflicts => TableId::new("acme", "m3", "MITMAS"),
            Self::Snapshots | Self::Folders => TableId::new("acme", "plain", "T"),
        }
    }

    pub fn settings(self) -> &'static str {
        match self {
            Self::Changes | Self::Conflicts => "",
            Self::Snapshots => "key = ['ITNO']",
            Self::Folders => "key = ['ITNO']\nload = 'snapshot-folder'",
        }
    }

    fn is_m3(self) -> bool {
        matches!(self, Self::Changes | Self::Conflicts)
    }
}

impl World {
    pub fn land(&self) {
        match (self.feed, self.below(8)) {
            (Feed::Changes, 0 | 1) => self.grow(),
            (Feed::Changes | Feed::Conflicts, 2 | 3) => self.send_again(Role::Change),
            (Feed::Snapshots, 0..3) => {
                let mut rows = self.rows_of(&ITEMS[self.below(3)..]);
                let is_held = self.below(8) == 0;
                if is_held {
                    rows.extend(self.rows_of(&["C"]));
                }
                let file = File::new("acme/plain/T.json".to_owned(), Role::Snapshot, rows);
                self.put(File { is_held, is_broken: self.below(10) == 0, ..file });
            }
            (Feed::Snapshots, 3 | 4) => self.send_again(Role::Snapshot),
            (Feed::Folders, 0..3) => self.land_folder(),
            (Feed::Folders, 3 | 4) => self.touch_marker(),
            _ => {
                let count = [0, 1, 2, 3, 3, 3][self.below(6)];
                let file = self.change(&self.below(3).to_string(), count);
                self.put(File { is_broken: count > 0 && self.below(8) == 0, ..file });
            }
        }
    }

    /// A good file under a key of its own.
    pub fn land_new(&self) {
        let name = format!("new{}", self.state().timeline.files.len());
        self.put(self.change(&name, 3));
    }

    fn change(&self, name: &str, rows: usize) -> File {
        let TableId { source, table, .. } = self.table();
        let items: Vec<_> = (0..rows).map(|_| ITEMS[self.below(3)]).collect();
        File::new(format!("acme/{source}/{table}/{name}.json"), Role::Change, self.rows_of(&items))
    }

    fn rows_of(&self, items: &[&str]) -> Vec<Row> {
        let random = &mut self.state().random;
        let extra = ["NEW1", "NEW2", "NEW3"][random.usize(..3)];
        let mixed =
            Some(["7", "x"][random.usize(..2)]).filter(|_| self.feed == Feed::Conflicts && random.bool());
        let row = |item: &&str| {
            let mut cells = vec![
                ("CONO", "1".to_owned()),
                ("ITNO", (*item).to_owned()),
                ("QTY", format!("{}{}", random.u32(..), ["", ".5", ".125"][random.usize(..3)])),
            ];
            if self.feed.is_m3() {
                cells.push(("variationNumber", random.u8(1..6).to_string()));
                cells.push(("deleted", (random.u8(..5) == 0).to_string()));
            }
            cells.extend(random.bool().then(|| (extra, format!("t{}", random.u8(..)))));
            cells.extend(mixed.map(|mixed| ("MIXED", mixed.to_owned())));
            cells.into_iter().map(|(name, cell)| (name.to_owned(), cell)).collect()
        };
        items.iter().map(row).collect()
    }

    /// Adds rows to the last file, which may have been cut off, and may be so again.
    pub fn grow(&self) {
        let Some(last) = self.state().timeline.files.last().cloned() else { return };
        // Which of two such versions it has grown from would depend on the order of the events.
        if self.state().timeline.has_returned_to(&last) {
            return;
        }
        if self.state().timeline.files.iter().any(|file| file.key == last.key && file.may_be_retracted) {
            return;
        }
        let rows = [last.rows.clone(), self.rows_of(&[ITEMS[self.below(3)]])].concat();
        self.put(File {
            is_broken: self.below(6) == 0,
            has_grown: true,
            ..File::new(last.key, last.role, rows)
        });
    }

    /// Overwrites a key with its last bytes, or with those of an earlier version.
    fn send_again(&self, role: Role) {
        let files: Vec<_> = self
            .state()
            .timeline
            .files
            .iter()
            .filter(|file| file.role == role && !file.has_grown)
            .cloned()
            .collect();
        if let Some(file) = files.get(self.below(files.len().max(1))) {
            let again = File::new(file.key.clone(), role, file.rows.clone());
            self.put(File { is_broken: file.is_broken, is_held: file.is_held, ..again });
        }
    }

    /// Uploads do not keep their order, so `_SUCCESS` may come before the last file. It may also never come.
    pub fn land_folder(&self) {
        let prefix = format!("acme/plain/T/w{}/", self.state().timeline.files.len());
        let part = |name: &str, items| {
            self.put(File::new(format!("{prefix}{name}.json"), Role::Member, self.rows_of(items)))
        };
        let seal = |is_last| {
            let second = self.put_bytes(&format!("{prefix}_SUCCESS"), b"").0;
            self.state().timeline.folders.push(Folder { prefix: prefix.clone(), second, is_last });
        };
        let order = self.below(6);
        part("1", &ITEMS[self.below(2)..2]);
        if order == 0 {
            seal(false);
        }
        part("2", &ITEMS[2..]);
        if order > 1 {
            seal(true);
        }
    }

    /// Of a folder that has become a snapshot.
    fn touch_marker(&self) {
        let folders: Vec<_> =
            self.state().timeline.folders.iter().filter(|folder| folder.is_last).cloned().collect();
        let Some(folder) = folders.get(self.below(folders.len().max(1))) else { return };
        let key = format!("{}_SUCCESS", folder.prefix);
        let ledger = keys::ledger(&self.table(), self.generations().live());
        let records = self.lake.list(&keys::ledger_of_key(&ledger, &KeyHash::of(&key))).unwrap();
        if records.iter().any(|record| record.contains(".done.")) {
            self.put_bytes(&key, b"");
        }
    }

    fn put(&self, file: File) {
        let (second, version) = self.put_bytes(&file.key, file.json().as_bytes());
        self.state().timeline.files.push(File { second, version, ..file });
    }

    fn put_bytes(&self, key: &str, body: &[u8]) -> (i64, String) {
        let state = &mut *self.state();
        state.second += if self.feed.is_m3() { state.random.i64(0..2) } else { 1 };
        self.landing.set_clock(state.second);
        self.landing.put(key, body).unwrap();
        let id = self.landing.latest(key).unwrap().id;
        let version = Some(id.clone()).filter(|_| state.random.u8(..8) > 0);
        state.queue.push(Event::Landed(Notice { key: key.to_owned(), version }));
        (state.second, id)
    }
}
