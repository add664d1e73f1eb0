//! Takes a loaded file out of its table, and out of every rebuild.

use std::collections::{BTreeSet, HashSet};

use erpipe_model::TableId;
use erpipe_model::keys::{FileTag, HistoryRecord, KeyHash, Retraction, Withdrawal, WorkOwner};
use erpipe_model::landing::{is_success_marker, markers_around};
use erpipe_model::text::{counted, shell_word};
use erpipe_store::parallel;

use super::ledgers::{KeyInLedger, look_up};
use crate::error::{Error, Result};
use crate::history::RetractionNote;
use crate::ledger::{Commit, Entry, KeyEntries, Ledger};
use crate::steps::{Publisher, withdraw};

/// What a retraction has taken out.
pub struct Retracted {
    /// The file's table.
    pub table: TableId,
    /// With a snapshot folder's `_SUCCESS`, its files go too.
    pub files: usize,
    /// All of their rows.
    pub rows: u64,
}

/// `version` is needed where several of the key's have loaded. Doing it twice does no harm.
pub fn retract(publisher: Publisher, key: &str, version: Option<&str>, reason: &str) -> Result<Retracted> {
    let lake = publisher.lake;
    let (found, damage) = look_up(lake, key)?;
    let mut loaded = Vec::new();
    for KeyInLedger { table, generation, entries, .. } in found.iter().filter(|found| found.is_live) {
        loaded.extend(loaded_versions(&lake.ledger(table, *generation), entries)?);
    }
    if loaded.is_empty() {
        let problem = format!(
            "{key} has loaded no rows; a file that has failed is given up with erpipe replay --dismiss"
        );
        return Err(damage.unwrap_or(Error::Refused(problem)));
    }
    let version = choose(&loaded, key, version)?;
    let chosen = &version.last;
    check_no_folder_needs(&lake.ledger(&chosen.table, chosen.generation), chosen)?;

    // A folder that is written anew each time may keep a file from one snapshot to the next.
    let generations = lake.history.last_seen(&chosen.table)?;
    let stays = |other: &&LoadedVersion| {
        other.last.tag != chosen.tag && generations.retraction_of(&other.last.tag).is_none()
    };
    let needed: HashSet<_> =
        loaded.iter().filter(stays).flat_map(|other| &other.with).map(|file| &file.tag).collect();
    let mut commits: Vec<_> = version.with.iter().filter(|file| !needed.contains(&file.tag)).collect();
    commits.insert(0, chosen);

    let table = &chosen.table;
    let mut retractions = Vec::new();
    for commit in &commits {
        let retraction =
            Retraction { tag: commit.tag, landed_at: commit.landed_at, digest: commit.digest.clone() };
        lake.history.add_retraction(
            table,
            &retraction,
            &RetractionNote { key: commit.key.clone(), reason: reason.to_owned() },
        )?;
        retractions.push(retraction);
    }
    for retraction in &retractions {
        carry_out(publisher, table, retraction)?;
    }
    commits.retain(|commit| commit.counts.rows() > 0);
    Ok(Retracted {
        table: table.clone(),
        files: commits.len(),
        rows: commits.iter().map(|commit| commit.counts.rows()).sum(),
    })
}

/// What users take for one version of a key.
struct LoadedVersion {
    last: Commit,
    /// For a `_SUCCESS`: the manifests that it had before its folder was whole, and the folder's files.
    with: Vec<Commit>,
    is_retracted: bool,
}

/// Those of a key, oldest first. Retracted ones are among them, so that a call can be repeated.
fn loaded_versions(ledger: &Ledger, entries: &KeyEntries) -> Result<Vec<LoadedVersion>> {
    let committed = entries
        .iter()
        .filter(|(_, entry)| entry.has_commit && entry.withdrawal != Some(Withdrawal::Replaced));
    let mut commits = parallel::requests(&committed.collect::<Vec<_>>(), |(tag, _)| ledger.read_commit(tag))?;
    commits.retain(|commit| !commit.parts.is_empty());
    commits.sort_by_key(|commit| (commit.landed_at, commit.arrived));
    let mut versions = Vec::new();
    let mut since = i64::MIN;
    for alike in commits.chunk_by(|one, next| is_success_marker(&one.key) && one.landed_at == next.landed_at)
    {
        let [earlier @ .., last] = alike else { continue };
        let mut with = earlier.to_vec();
        if is_success_marker(&last.key) {
            with.extend(files_of_folder(ledger, alike, since)?);
        }
        since = last.landed_at;
        let is_retracted = entries.get(&last.tag).is_some_and(Entry::is_retracted);
        versions.push(LoadedVersion { last: last.clone(), with, is_retracted });
    }
    Ok(versions)
}

/// The files that some manifests of one `_SUCCESS` list. `since` is when the one before it landed.
fn files_of_folder(ledger: &Ledger, manifests: &[Commit], since: i64) -> Result<Vec<Commit>> {
    let listed: BTreeSet<_> = manifests.iter().flat_map(|manifest| &manifest.members).collect();
    if !listed.is_empty() {
        return parallel::requests(&Vec::from_iter(listed), |tag| ledger.read_commit(tag));
    }
    // Those of format 1 do not say.
    let entries = ledger.list_all()?;
    let landed: Vec<_> = entries.with_rows().filter(|(_, load)| load.landed_at > since).collect();
    let mut files = parallel::requests(&landed, |(tag, _)| ledger.read_commit(tag))?;
    files.retain(|file| manifests.iter().any(|manifest| manifest.may_list(file)));
    Ok(files)
}

fn choose<'v>(loaded: &'v [LoadedVersion], key: &str, version: Option<&str>) -> Result<&'v LoadedVersion> {
    let chosen = match (loaded, version) {
        ([only], None) => Some(only),
        (_, None) => None,
        (_, Some(version)) => loaded.iter().find(|own| own.last.tag.version_name() == version),
    };
    chosen.ok_or_else(|| {
        let mut lines = vec![format!(
            "{key} has {}; choose one with --version:",
            counted(loaded.len(), "loaded version")
        )];
        for LoadedVersion { last, with, is_retracted } in loaded {
            let landed = jiff::Timestamp::from_second(last.landed_at).unwrap_or_default();
            let rows: u64 = with.iter().chain([last]).map(|file| file.counts.rows()).sum();
            let mark = if *is_retracted { ", retracted" } else { "" };
            lines.push(format!(
                "  {}  landed {landed}  {}{mark}",
                last.tag.version_name(),
                counted(rows, "row")
            ));
        }
        Error::Refused(lines.join("\n"))
    })
}

/// A snapshot counts only while it is whole, so without one of its files the table would fall back to the one before.
fn check_no_folder_needs(ledger: &Ledger, file: &Commit) -> Result<()> {
    if !file.is_in_folder {
        return Ok(());
    }
    for marker in markers_around(&file.key) {
        let entries = ledger.list_key(&KeyHash::of(&marker))?;
        let Some((tag, _)) = entries.last_before(i64::MAX, |entry| entry.standing_load().is_some()) else {
            continue;
        };
        let members = ledger.read_commit(tag)?.members;
        if members.is_empty() || members.contains(&file.tag) {
            return Err(Error::Refused(format!(
                "{} is part of a snapshot, which counts only whole\n  retract {}, or first have the folder load without the file: delete it from landing, touch the marker, and accept the folder",
                file.key,
                shell_word(&marker)
            )));
        }
    }
    Ok(())
}

/// Withdraws a retracted file in every generation.
pub(super) fn carry_out(publisher: Publisher, table: &TableId, retraction: &Retraction) -> Result<()> {
    let history = &publisher.lake.history;
    let generations = history.list(table)?;
    // A release that knows only format 1 would bring the file back in a rebuild. This version makes that one stop.
    let version = history.amend(table, generations.live(), |schema| schema.has_withdrawals = true)?;
    for generation in 1..=generations.last() {
        if !generations.has(&HistoryRecord::Aborted(generation)) {
            carry_out_in(publisher, table, generation, retraction)?;
        }
    }
    publisher.prepare(table, generations.live(), version)?;
    history.mark(table, HistoryRecord::Retracted(retraction.tag))
}

pub(super) fn carry_out_in(
    publisher: Publisher,
    table: &TableId,
    generation: u32,
    retraction: &Retraction,
) -> Result<()> {
    let lake = publisher.lake;
    let entries = lake.ledger(table, generation).list_key(&retraction.tag.key)?;
    let Some(tag) = loaded_as(&entries, retraction) else { return Ok(()) };
    let key = lake.history.read_retraction(table, retraction)?.key;
    withdraw(
        publisher,
        WorkOwner { table: table.clone(), generation, tag: *tag },
        &key,
        Withdrawal::Retracted,
    )
}

/// The version as which a generation has a retracted file. In a folder, a touched file has another tag.
fn loaded_as<'e>(entries: &'e KeyEntries, retraction: &'e Retraction) -> Option<&'e FileTag> {
    if entries.get(&retraction.tag).is_some_and(|entry| entry.has_commit || entry.withdrawal.is_some()) {
        return Some(&retraction.tag);
    }
    let mut loads = entries.iter().filter_map(|(tag, entry)| Some((tag, entry.load()?)));
    let same = loads.find(|(_, load)| {
        load.landed_at == retraction.landed_at && load.digest.as_ref() == Some(&retraction.digest)
    });
    same.map(|(tag, _)| tag)
}
