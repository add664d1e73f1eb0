//! Looks up no more of a key's past than bears on one version, so that an event costs the same after any number.
//!
//! That is the way back to the last version that has loaded, which has seen to those before it. Where the way is
//! long or unusual, the caller lists the whole key instead.

use erpipe_model::TableId;
use erpipe_model::keys::{KeyHash, Withdrawal};
use erpipe_store::Version;

use crate::error::Result;
use crate::history::Generations;
use crate::lake::Lake;
use crate::landing::{LandedFile, tag_of};
use crate::ledger::{Entry, KeyEntries};
use crate::steps::LastConverted;

const MOST_LOOKUPS: usize = 16;

/// The last of `versions`, which are a key's, with the live ledger's entries on it and on those that bear on it.
pub(super) fn look_back(
    lake: &Lake,
    table: &TableId,
    generations: &Generations,
    versions: &[Version],
) -> Result<Option<(LandedFile, KeyEntries)>> {
    let [before @ .., version] = versions else { return Ok(None) };
    let ledger = lake.ledger(table, generations.live());
    let mut entries = ledger.list_file(&tag_of(version))?;
    // Later versions decide whether a failure still stands.
    if entries.has_failure() || is_met_elsewhere(lake, table, generations, version)? {
        return Ok(None);
    }

    let mut earlier = Vec::new();
    let mut next = before.last().cloned();
    while let Some(current) = next.filter(|_| earlier.len() < MOST_LOOKUPS) {
        let tag = tag_of(&current);
        entries.merge(ledger.list_file(&tag)?);
        let entry = entries.get(&tag);
        // A file may have grown from what came before an empty one.
        if (current.size > 0 || version.size == 0) && entry.is_some_and(has_seen_to_earlier) {
            if may_hide_a_load(lake, table, &current, versions)? {
                return Ok(None);
            }
            earlier.push(current);
            earlier.reverse();
            return Ok(Some((LandedFile::abridged(version.clone(), earlier), entries)));
        }
        let original = match entry {
            Some(entry) if entry.is_repeat() => ledger.read_original(&tag, entry, generations.turns())?,
            _ => None,
        };
        next = original.or_else(|| just_before(before, &current));
        earlier.push(current);
    }
    Ok(None)
}

fn has_seen_to_earlier(entry: &Entry) -> bool {
    entry.load().is_some() && entry.withdrawal != Some(Withdrawal::Retracted)
}

/// Whether a version that has loaded after `last_load` may have been deleted from landing since.
fn may_hide_a_load(lake: &Lake, table: &TableId, last_load: &Version, versions: &[Version]) -> Result<bool> {
    let Some(noted) = LastConverted::find(lake, table, &KeyHash::of(&last_load.key))? else {
        return Ok(false);
    };
    let is_listed = |version: &Version| tag_of(version) == noted.tag;
    Ok(noted.arrived >= last_load.arrived && !is_listed(last_load) && !versions.iter().any(is_listed))
}

fn just_before(versions: &[Version], version: &Version) -> Option<Version> {
    let position = versions.iter().position(|listed| listed.id == version.id)?;
    versions[..position].last().cloned()
}

/// A version that another generation has met must keep to what that one made of its whole key.
fn is_met_elsewhere(
    lake: &Lake,
    table: &TableId,
    generations: &Generations,
    version: &Version,
) -> Result<bool> {
    let tag = tag_of(version);
    for generation in generations.others(generations.live()) {
        if lake.ledger(table, generation).list_file(&tag)?.get(&tag).is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}
