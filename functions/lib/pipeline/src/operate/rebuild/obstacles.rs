//! What keeps the views from switching to a new generation: it must have every row that the old one had.

use std::collections::HashSet;
use std::fmt;
use std::time::Duration;

use erpipe_model::keys::FileTag;
use erpipe_model::landing::is_success_marker;
use erpipe_model::{Scope, TableId};
use erpipe_store::parallel;

use super::Rebuilder;
use crate::error::{Error, Result};
use crate::lake::{Lake, Pipeline};
use crate::landing::tag_of;
use crate::ledger::{Completion, Entries, Entry, FileState, KeyEntries, Ledger};
use crate::operate::audit::{Audit, Auditor, Mend};
use crate::operate::inventory::{Inventory, TableInventory};
use crate::steps::Publisher;

/// One reason why the views stay as they are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// A file or the table, by its name, was held up by an error.
    HeldUp(String, Error),
    /// The file with this key loaded before, and that version is no longer in landing.
    Gone(String),
    /// The file with this key loaded before, and does not now.
    FailsNow(String),
    /// The same, and a later version of the key loads, which may be its correction.
    Overwritten(String),
    /// The folder with this `_SUCCESS` is the current snapshot, and is no snapshot now.
    NoSnapshot(String),
    /// The file with this key has become part of a reload since the new generation gave it its old time.
    Reloaded(String),
    /// No file has loaded, as when the wrong landing is named.
    Empty,
    /// A file gives fewer rows than it did.
    FewerRows {
        /// In landing.
        key: String,
        /// In the live generation.
        before: u64,
        /// In the new one.
        now: u64,
    },
    /// `ready/` or the warehouse lacks some of a file's rows.
    NotWhole(Box<Audit>),
}

impl Obstacle {
    /// Whether a generation that is begun under today's settings may not meet it.
    pub(super) fn may_pass_anew(&self) -> bool {
        matches!(self, Self::FailsNow(_) | Self::Overwritten(_) | Self::Reloaded(_) | Self::FewerRows { .. })
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::HeldUp(subject, error) => write!(out, "{subject}: {error}"),
            Self::Gone(key) => write!(
                out,
                "{key} loaded before, and that version is gone from landing; if it was deleted, put it back with its time; --allow-missing gives up its rows"
            ),
            Self::FailsNow(key) => write!(
                out,
                "{key} loaded before, and does not now; mend it or the settings, or dismiss it with erpipe replay"
            ),
            Self::Overwritten(key) => write!(
                out,
                "a version of {key} loaded before, and does not now; if the later one corrects it, --allow-missing gives up its rows"
            ),
            Self::NoSnapshot(key) => write!(
                out,
                "{key} marks the current snapshot, and that folder does not load as one now; rebuild once a whole one has loaded"
            ),
            Self::Reloaded(key) => {
                write!(out, "{key} has become part of a reload meanwhile; run the rebuild again")
            }
            Self::Empty => {
                out.write_str("no file has loaded rows, so the table would be gone; is this its landing?")
            }
            Self::FewerRows { key, before, now } => write!(
                out,
                "{key} gave {before} rows before, and gives {now} now; mend the settings, or pass --allow-missing if the others were no rows"
            ),
            Self::NotWhole(audit) => audit.fmt(out),
        }
    }
}

/// Before a rebuild begins: the files with rows in a generation whose bytes landing no longer has, as
/// far as the ledger can tell.
pub(super) fn gone_from_landing(
    pipeline: &Pipeline,
    table: &TableId,
    generation: u32,
) -> Result<Vec<Obstacle>> {
    let inventory = Inventory::take(&*pipeline.landing, &pipeline.lake, &Scope::of_table(table))?;
    let ledger = pipeline.lake.ledger(table, generation);
    let entries = ledger.list_all()?;
    let landed: HashSet<_> =
        inventory.tables.values().flat_map(TableInventory::versions).map(tag_of).collect();
    // A version that was never read to its end may have any bytes.
    let is_unread = |tag| entries.get(tag).is_none_or(|entry| entry.completion.is_none());
    let keys_with_unread: HashSet<_> =
        landed.iter().filter(|tag| is_unread(tag)).map(|tag| &tag.key).collect();

    let mut gone = Vec::new();
    for (tag, loaded) in entries.with_rows() {
        let is_kept = entries.of_key(&tag.key).with_bytes_of(loaded).any(|(same, _)| landed.contains(same));
        if !is_kept && !keys_with_unread.contains(&tag.key) {
            gone.push(Obstacle::Gone(ledger.read_commit(tag)?.key));
        }
    }
    Ok(gone)
}

/// The ledgers that a new generation is compared with.
pub(super) struct Older<'a> {
    pub live: Entries,
    live_ledger: Ledger<'a>,
    /// Rebuilds that were left unfinished. In format 1, only these took the new files.
    unfinished: Vec<(Entries, Ledger<'a>)>,
}

impl<'a> Older<'a> {
    pub fn list(lake: &'a Lake, table: &TableId, new: u32) -> Result<Self> {
        let generations = lake.history.list(table)?;
        let mut unfinished = Vec::new();
        for generation in generations.unfinished().filter(|&generation| generation < new) {
            let ledger = lake.ledger(table, generation);
            unfinished.push((ledger.list_all()?, ledger));
        }
        let live_ledger = lake.ledger(table, generations.live());
        Ok(Self { live: live_ledger.list_all()?, live_ledger, unfinished })
    }

    /// The files with rows that the live generation has not met.
    fn beyond_live(&self) -> impl Iterator<Item = (&Ledger<'a>, &FileTag, &Completion)> {
        let loads = self
            .unfinished
            .iter()
            .flat_map(|(entries, ledger)| entries.with_rows().map(move |(tag, load)| (ledger, tag, load)));
        loads.filter(|(_, tag, load)| {
            self.live.get(tag).is_none() && self.live.of_key(&tag.key).with_bytes_of(load).next().is_none()
        })
    }

    pub fn first_key_beyond_live(&self) -> Result<Option<String>> {
        self.beyond_live().next().map(|(ledger, tag, _)| Ok(ledger.read_commit(tag)?.key)).transpose()
    }
}

/// After its files have been loaded: those with rows in older generations that the new one lacks.
pub(super) fn lacking_in(new: &Entries, older: &Older, allows_missing: bool) -> Result<Vec<Obstacle>> {
    let mut obstacles = Vec::new();
    let in_live = older.live.with_rows().map(|(tag, load)| (&older.live_ledger, tag, load));
    for (ledger, tag, before) in in_live.chain(older.beyond_live()) {
        let entries = new.of_key(&tag.key);
        let state = entries.state(tag);
        if state == FileState::Withdrawn
            || entries.get(tag).is_some_and(|entry| entry.is_dismissed && entry.load().is_none())
        {
            continue;
        }
        let rows_now = entries
            .with_bytes_of(before)
            .filter(|(_, same)| same.is_load())
            .map(|(_, same)| same.rows())
            .max();
        let key = || ledger.read_commit(tag).map(|commit| commit.key);
        match rows_now {
            Some(now) if now < before.rows() && !allows_missing => {
                obstacles.push(Obstacle::FewerRows { key: key()?, before: before.rows(), now })
            }
            Some(_) => {}
            None if state == FileState::Waived && allows_missing => {}
            None if state == FileState::Waived => obstacles.push(Obstacle::Overwritten(key()?)),
            None if state != FileState::New || fails_in_its_place(entries, &older.live) => {
                obstacles.push(Obstacle::FailsNow(key()?))
            }
            None if !allows_missing => obstacles.push(Obstacle::Gone(key()?)),
            None => {}
        }
    }
    if obstacles.is_empty() && new.with_rows().next().is_none() && older.live.with_rows().next().is_some() {
        obstacles.push(Obstacle::Empty);
    }
    Ok(obstacles)
}

/// The unchanged files of a reload that the new generation has loaded in the place of their earlier versions.
pub(super) fn before_their_reload(new: &Entries, older: &Older) -> Result<Vec<Obstacle>> {
    let mut obstacles = Vec::new();
    for (tag, live) in older.live.with_rows() {
        let is_accepted = older.live.get(tag).is_some_and(|entry| entry.is_accepted);
        let rebuilt = new.get(tag).and_then(Entry::standing_load);
        if is_accepted && rebuilt.is_some_and(|rebuilt| rebuilt.landed_at < live.landed_at) {
            obstacles.push(Obstacle::Reloaded(older.live_ledger.read_commit(tag)?.key));
        }
    }
    Ok(obstacles)
}

/// The snapshot folders that the new generation lacks. Their files may all be there, and count for nothing without them.
pub(super) fn lacking_folders(new: &Entries, older: &Older, allows_missing: bool) -> Result<Vec<Obstacle>> {
    let mut loads: Vec<_> =
        older.live.iter().filter_map(|(tag, entry)| Some((tag, entry.standing_load()?))).collect();
    loads
        .retain(|(_, load)| load.rows() == 0 && load.loaded_as.is_none_or(|loaded_as| loaded_as.is_snapshot));
    let mut manifests = parallel::requests(&loads, |(tag, _)| older.live_ledger.read_commit(tag))?;
    manifests.retain(|commit| is_success_marker(&commit.key));
    let newest = manifests.iter().map(|manifest| manifest.landed_at).max();

    let mut obstacles = Vec::new();
    for manifest in manifests {
        let entries = new.of_key(&manifest.tag.key);
        let times: Vec<_> = entries.iter().filter_map(|(_, entry)| Some(entry.load()?.landed_at)).collect();
        if times.contains(&manifest.landed_at) || entries.state(&manifest.tag) == FileState::Withdrawn {
            continue;
        }
        if Some(manifest.landed_at) == newest && times.iter().all(|&time| time < manifest.landed_at) {
            obstacles.push(Obstacle::NoSnapshot(manifest.key));
        } else if !allows_missing {
            obstacles.push(Obstacle::Gone(manifest.key));
        }
    }
    Ok(obstacles)
}

/// Whether a version of a key has failed that had not before, such as a touched one that stands for it.
fn fails_in_its_place(entries: &KeyEntries, live: &Entries) -> bool {
    entries.in_state(FileState::Failed).any(|(tag, _)| live.of_key(&tag.key).state(tag) != FileState::Failed)
}

/// Gives the pipe some time, then loads the rest with COPY, and returns the files that are still not whole.
/// `whole` are those that have been found so, and are not looked at again.
pub(super) fn await_warehouse(
    rebuilder: Rebuilder,
    generation: u32,
    whole: &mut HashSet<FileTag>,
) -> Result<Vec<Obstacle>> {
    let Rebuilder { pipeline, table, options, observer } = rebuilder;
    let mut waited = Duration::ZERO;
    loop {
        let is_last_try = waited >= options.patience;
        let mend = if is_last_try { Mend::OlderThan(0) } else { Mend::Nothing };
        let auditor = Auditor { publisher: Publisher::of(pipeline), table, generation, mend };
        let mut files = auditor.ended_files()?;
        files.retain(|file| whole.insert(file.tag));
        let mut audits = Vec::new();
        if !files.is_empty() {
            auditor.audit_many(files, &mut |audit| {
                audits.extend(Some(audit).filter(|audit| !audit.is_whole()))
            })?;
        }
        for audit in &audits {
            whole.remove(&audit.tag);
        }
        if audits.is_empty() || is_last_try {
            return Ok(audits.into_iter().map(|audit| Obstacle::NotWhole(Box::new(audit))).collect());
        }
        let pause = (options.patience / 10).min(waited + Duration::from_millis(500));
        observer.pause(pause);
        waited += pause;
    }
}
