//! Whether a snapshot has far fewer rows than the one before.

use std::cmp::Reverse;
use std::collections::HashMap;

use erpipe_engine::plan::load_mode_by_place;
use erpipe_model::keys::{self, SnapshotSize};
use erpipe_model::landing::{file_name, is_success_marker};
use erpipe_model::settings::{LoadMode, TableSettings};
use erpipe_model::{Fault, Guard};
use erpipe_store::parallel;
use erpipe_store::record::{self, Marker};

use crate::error::Result;
use crate::ledger::Commit;
use crate::steps::file::TableFile;
use crate::steps::place::{Placement, place};

const DEFAULT_PERCENT: u8 = 20;
/// A small table may well lose half its rows.
const FEWEST_ROWS: u64 = 10;
/// How many are listed at first.
const NEWEST_SNAPSHOTS: usize = 100;
/// How many of the last files of format 1 are searched for a snapshot.
const MOST_COMMITS: usize = 5000;

pub(super) fn check(file: &TableFile, settings: &TableSettings, own: &SnapshotSize) -> Result<Option<Fault>> {
    let before = match rows_before(file, own)? {
        Some(rows) => rows,
        None => rows_before_in_format_1(file, settings, own)?,
    };
    let lost = before.saturating_sub(own.rows);
    let percent = settings.max_shrink.unwrap_or(DEFAULT_PERCENT);
    if lost < FEWEST_ROWS || lost * 100 <= before * u64::from(percent) {
        return Ok(None);
    }
    let problem = format!(
        "the snapshot has {} rows, and the one before had {before}; max_shrink is {percent}%",
        own.rows
    );
    Ok(Some(Guard::Shrink.holds(Fault::new(problem, "export it again if it is cut off or filtered"))))
}

pub(super) fn remember(file: &TableFile, size: &SnapshotSize) -> Result<()> {
    record::create(&*file.pipeline.lake.store, &size.key(file.table), &Marker {})?;
    Ok(())
}

fn rows_before(file: &TableFile, own: &SnapshotSize) -> Result<Option<u64>> {
    let store = &*file.pipeline.lake.store;
    let is_retracted = |size: &SnapshotSize| {
        let mut retractions = file.generations.retractions();
        retractions
            .any(|retraction| retraction.tag.key == size.tag.key && retraction.landed_at == size.landed_at)
    };
    let mut most = NEWEST_SNAPSHOTS;
    loop {
        let page = store.page(&keys::snapshots(file.table), "", most)?;
        let mut sizes = Vec::new();
        for listed in page.versions.iter().filter(|listed| listed.is_latest) {
            sizes.extend(record::require_name(
                store,
                &listed.key,
                SnapshotSize::parse(file_name(&listed.key)),
            )?);
        }
        let before =
            sizes.iter().filter(|size| *size < own && size.tag != own.tag && !is_retracted(size)).max();
        // Within one second the names are not in order.
        let is_certain =
            before.zip(sizes.last()).is_some_and(|(before, last)| last.landed_at < before.landed_at);
        if is_certain || !page.has_more {
            return Ok(before.map(|size| size.rows));
        }
        most *= 10;
    }
}

/// Format 1 did not note which files were snapshots, so their keys must tell. 0 where there is none.
fn rows_before_in_format_1(file: &TableFile, settings: &TableSettings, own: &SnapshotSize) -> Result<u64> {
    let lake = &file.pipeline.lake;
    let live = file.generations.live();
    if !lake.history.schema(file.table, file.generations, live)?.schema.has_snapshots {
        return Ok(0);
    }
    let ledger = lake.ledger(file.table, live);
    let entries = ledger.list_all()?;
    let mut loads: Vec<_> =
        entries.iter().filter_map(|(tag, entry)| Some((tag, entry.standing_load()?))).collect();
    loads.retain(|(_, load)| load.loaded_as.is_none() && load.landed_at <= own.landed_at);
    loads.sort_by_key(|(_, load)| Reverse(load.landed_at));
    let recent =
        loads.iter().enumerate().filter(|(index, (tag, _))| *index < MOST_COMMITS || tag.key == own.tag.key);
    let tags: Vec<_> = recent.map(|(_, (tag, _))| *tag).take(MOST_COMMITS + 1).collect();
    let commits = parallel::requests(&tags, |tag| ledger.read_commit(tag))?;
    for commit in &commits {
        if is_success_marker(&commit.key) {
            return Ok(rows_of_folder(commit, &commits));
        }
        if let Placement::Data { place, .. } = place(&commit.key, file.config)?
            && load_mode_by_place(settings, place) == LoadMode::Snapshot
        {
            return Ok(commit.counts.rows());
        }
    }
    Ok(0)
}

/// `commits` are the newest first. Where a folder is written anew each time, the last marker ends its files.
fn rows_of_folder(marker: &Commit, commits: &[Commit]) -> u64 {
    let last_marker =
        commits.iter().find(|other| other.key == marker.key && other.landed_at < marker.landed_at);
    let mut rows_by_key = HashMap::new();
    for file in commits.iter().filter(|file| marker.may_list(file)) {
        if last_marker.is_none_or(|last| file.landed_at > last.landed_at) {
            rows_by_key.entry(&file.key).or_insert(file.counts.rows());
        }
    }
    rows_by_key.values().sum()
}
