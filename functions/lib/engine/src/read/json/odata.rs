//! What OData puts around its rows and into them.

use erpipe_model::Fault;

use super::cell::{member, value_end};
use super::envelope::{Reached, Wrapping};
use super::space::{expect, peek};
use crate::read::syntax::Stop;
use crate::rows::{Block, Rows, Surroundings};

/// Whether a member describes the reply or the row, rather than being data.
pub(in crate::read) fn is_annotation(name: &str) -> bool {
    matches!(name, "@context" | "@count" | "@nextLink" | "@deltaLink" | "@etag" | "@id" | "@type")
        || name.starts_with("@com.")
        || name.starts_with("@$")
        || name.contains("@odata.")
        || name.starts_with("odata.")
        || matches!(name, "__metadata" | "__count" | "__next" | "__delta")
}

/// The wrapping of `{"value":[...]}`, `{"d":[...]}`, `{"d":{"results":[...]}}`, or `{"d":...}` around one row.
pub(super) fn wrapping_of(head: &[u8]) -> Option<Wrapping> {
    if !head.starts_with(b"{") {
        return None;
    }
    let encloses_rows = |wrapping: &Wrapping| {
        let around = &mut Surroundings::default();
        let (rows, arrays) = match wrapping.enter(head, 0, around) {
            Ok(Reached::Rows { at, arrays }) => (at, arrays),
            Ok(Reached::End(_)) | Err(_) => return false,
        };
        if !wrapping.has_array_of_rows(arrays) {
            return wrapping.is_one_step() && starts_with_annotation(head, rows);
        }
        // A record can have a member of the same name, but then it has others, too.
        match (peek(head, rows), value_end(head, rows - 1)) {
            (Ok((b'{' | b']', _)), Ok(end)) => {
                !matches!(wrapping.leave(head, end, arrays, around), Err(Stop::Bad(..)))
            }
            (Ok((b'{', _)), Err(_)) => true,
            _ => false,
        }
    };
    [&["value"][..], &["d"], &["d", "results"]]
        .into_iter()
        .map(|path| Wrapping::strict(path, is_annotation))
        .find(encloses_rows)
}

/// Whether the object at a position is one of OData's rows.
pub(super) fn starts_with_annotation(bytes: &[u8], at: usize) -> bool {
    expect(bytes, at, b'{')
        .and_then(|at| member(bytes, at))
        .is_ok_and(|(name, _)| name == "__metadata" || name.starts_with("@odata."))
}

pub(crate) fn notice_of_removal() -> Fault {
    Fault::new(
        "a row is an OData delta's notice of a removal",
        "export whole rows with a change flag, or snapshots",
    )
}

/// In version 4.0, such a notice has the entity's address in `id`, and a `reason`.
pub(super) fn check_has_no_removals(rows: &Rows) -> crate::error::Result<()> {
    let (Some(id), Some(reason)) = (rows.find("id"), rows.find("reason")) else { return Ok(()) };
    let has_removal = |block: &Block| {
        (0..block.rows()).any(|row| {
            matches!(&*block.cells(reason).at(row).spelling(), b"deleted" | b"changed")
                && block.cells(id).at(row).spelling().ends_with(b")")
        })
    };
    match rows.map_blocks(has_removal, |one, other| one || other)? {
        Some(true) => Err(notice_of_removal().into()),
        _ => Ok(()),
    }
}
