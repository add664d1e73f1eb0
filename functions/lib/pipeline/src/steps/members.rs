//! Finds out whether a snapshot folder's files have all ended.
//!
//! Each of them asks that again once it is published. So that the requests stay in proportion to the files, the
//! folder notes one that it waits for, and is looked at again only after that one has ended.

use erpipe_model::keys::{self, FileTag, KeyHash};
use erpipe_store::{Version, found, parallel, record};

use super::file::{Converted, Mode, TableFile};
use super::report::Outcome;
use crate::error::Result;
use crate::landing::{Fingerprint, SnapshotFolder, has_bytes, tag_of};
use crate::ledger::{Commit, Entry, FileState};

/// How many files are looked up at the same time, and so at most in vain.
const AT_ONCE: usize = 64;

/// The files of a folder, once all have ended.
pub(super) struct Members<'a> {
    /// Those that have brought rows, in the order of their keys.
    pub files: Vec<Commit>,
    /// One that is retracted, if any is.
    pub retracted: Option<&'a Version>,
}

/// How one of a folder's files stands.
enum Member {
    /// The manifest must wait for it.
    Pending,
    /// It is given up, and the snapshot does without it.
    Waived,
    Retracted,
    /// Its rows are those of this version: itself, or the one that it repeats.
    Loaded(FileTag),
}

impl<'a> Members<'a> {
    /// `None` while the folder waits for one of them.
    pub fn of(marker: &TableFile, folder: &'a SnapshotFolder) -> Result<Option<Self>> {
        // Files end roughly in the order of their names. In another order, one that is pending is soon met.
        let mut shuffled: Vec<_> = folder.files.iter().collect();
        shuffled.sort_by_cached_key(|file| KeyHash::of(&file.key));
        let mut ended = Vec::new();
        for some in shuffled.chunks(AT_ONCE) {
            for (&file, member) in some.iter().zip(parallel::requests(some, |file| member(marker, file))?) {
                if matches!(member, Member::Pending) {
                    note_awaited(marker, file)?;
                    return Ok(None);
                }
                ended.push((file, member));
            }
        }

        ended.sort_by_key(|(file, _)| &file.key);
        let mut tags = Vec::new();
        let mut retracted = None;
        for (file, member) in ended {
            match member {
                Member::Loaded(tag) => tags.push(tag),
                Member::Retracted => retracted = Some(file),
                Member::Pending | Member::Waived => {}
            }
        }
        let mut files = parallel::requests(&tags, |tag| marker.ledger().read_commit(tag))?;
        files.retain(|commit| commit.counts.rows() > 0);
        Ok(Some(Self { files, retracted }))
    }
}

/// What a published file means for its folder, where that is certain without a look at the folder.
pub(crate) fn foregone(marker: &TableFile, published: &FileTag) -> Result<Option<Converted>> {
    const NOTHING: Converted = Converted::Ended(Outcome::Nothing);
    for (tag, _) in marker.entries.in_state(FileState::Committed) {
        let manifest = marker.ledger().read_commit(tag)?;
        if manifest.members.contains(published) {
            return Ok(Some(Converted::Committed(Box::new(manifest))));
        }
    }
    if let Some((last, _)) = marker.entries.last_before(i64::MAX, |entry| entry.load().is_some())
        && marker.ledger().read_commit(last)?.members.contains(published)
    {
        return Ok(Some(NOTHING));
    }
    if let Some(awaited) = record::find::<Version>(&*marker.pipeline.lake.store, &awaited_key(marker))?
        && let Some(file) = found(marker.pipeline.landing.latest(&awaited.key))?
        && matches!(member(marker, &file)?, Member::Pending)
    {
        return Ok(Some(NOTHING));
    }
    Ok(None)
}

fn note_awaited(marker: &TableFile, file: &Version) -> Result<()> {
    if matches!(marker.mode, Mode::Function(_)) {
        record::replace(&*marker.pipeline.lake.store, &awaited_key(marker), file)?;
    }
    Ok(())
}

fn awaited_key(marker: &TableFile) -> String {
    keys::awaited_member(marker.table, &marker.tag().key)
}

fn member(marker: &TableFile, file: &Version) -> Result<Member> {
    let tag = tag_of(file);
    let mut entries = marker.ledger().list_file(&tag)?;
    // Only of these do the key's other versions decide, which are many where a folder is written anew each time.
    if entries.has_failure() || entries.get(&tag).is_some_and(Entry::is_repeat) {
        entries = marker.ledger().list_beside(file)?;
    }
    match entries.state(&tag) {
        FileState::Done => {}
        FileState::Waived => return Ok(Member::Waived),
        FileState::Withdrawn => return Ok(Member::Retracted),
        FileState::New | FileState::Failed | FileState::Committed => return Ok(Member::Pending),
    }
    // A repeat has its rows from the version that it repeats, which may not have loaded yet.
    let own = entries.get(&tag);
    let Some((tag, original)) = entries.original_by(own.map_or(file.arrived, |own| own.arrived)) else {
        return Ok(Member::Pending);
    };
    let wanted = Fingerprint::default().with_digest(original.digest());
    if !has_bytes(&*marker.pipeline.landing, file, own.and_then(Entry::digest), wanted)? {
        return Ok(Member::Pending);
    }
    Ok(if original.withdrawal.is_some() { Member::Retracted } else { Member::Loaded(*tag) })
}
