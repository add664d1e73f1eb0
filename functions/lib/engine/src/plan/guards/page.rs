//! Whether a reply says that it is one page of several.

use erpipe_model::Fault;

use crate::rows::Rows;

/// The members that lead to the next page, as [`plain_name`] gives them.
const NEXT: [&str; 14] = [
    "next",
    "nextlink",
    "nexturl",
    "nextpage",
    "nextpageurl",
    "nextpagelink",
    "nextpagetoken",
    "nextcursor",
    "nextrecordsurl",
    "continuationtoken",
    "hasmore",
    "hasnext",
    "hasnextpage",
    "hasmorerecords",
];
/// Those that count the rows of all pages.
const COUNTS: [&str; 9] = [
    "count",
    "total",
    "totalcount",
    "totalresults",
    "totalrecords",
    "totalrows",
    "totalitems",
    "totalelements",
    "totalsize",
];
const REMEDY: &str = "send all pages in one file, or in a folder with load = \"snapshot-folder\"";

pub(super) fn check(rows: &Rows) -> Option<Fault> {
    let mut next_links = 0;
    let mut announced = 0;
    for (path, value) in rows.surroundings.envelope.values() {
        let name = plain_name(path);
        let is_given = !["", "0", "false"].contains(&value);
        // Atom has `<link rel="next">`.
        if (NEXT.contains(&name.as_str()) && is_given) || (name == "rel" && value == "next") {
            next_links += 1;
        } else if COUNTS.contains(&name.as_str()) {
            announced = announced.max(value.parse().unwrap_or(0));
        }
    }
    let count = rows.count();
    if announced > count {
        return Some(Fault::new(
            format!("the snapshot is one page, with {count} of {announced} rows"),
            REMEDY,
        ));
    }
    // Of pages that stand one after another, all but the last lead on.
    if next_links >= rows.surroundings.documents.max(1) && announced != count {
        return Some(Fault::new(
            format!("the snapshot is one page of {count} rows, and leads to a next"),
            REMEDY,
        ));
    }
    None
}

/// The last name of a path, in lower case and without signs: `nextlink` for `@odata.nextLink`.
fn plain_name(path: &str) -> String {
    let name = path.trim_end_matches(".href").rsplit('.').next().unwrap_or_default();
    name.chars().filter(char::is_ascii_alphabetic).map(|letter| letter.to_ascii_lowercase()).collect()
}
