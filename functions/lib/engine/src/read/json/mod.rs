//! JSON records: one after another, in arrays, or in the envelope of a reply.

mod cell;
mod envelope;
mod odata;
mod outline;
mod record;
mod space;
mod syntax;
#[cfg(test)]
mod tests;

use envelope::Wrapping;
pub(super) use odata::{is_annotation, notice_of_removal};
use syntax::{Json, State};

use super::chunks::{self, Start};
use super::decode::Peeked;
use super::options::Options;
use super::outline::Outline;
use super::reply::{self, Route, RowsAt};
use crate::error::Result;
use crate::rows::Rows;

/// What services call the list of their rows.
const LISTS: [&str; 7] = ["data", "rows", "records", "results", "result", "items", "value"];
/// What they put beside it, in lower case and without `_` and `-`.
const ABOUT_LISTS: [&str; 28] = [
    "count",
    "total",
    "totalcount",
    "totalresults",
    "totalsize",
    "totalpages",
    "rowcount",
    "status",
    "success",
    "ok",
    "done",
    "message",
    "error",
    "errors",
    "meta",
    "metadata",
    "links",
    "page",
    "pages",
    "pagesize",
    "perpage",
    "paging",
    "pagination",
    "limit",
    "offset",
    "next",
    "previous",
    "hasmore",
];

pub(super) fn read(text: Peeked, options: &Options) -> Result<Rows> {
    let head = text.head().trim_ascii_start();
    let outline = outline::of(head);
    let mut route = Route::of(&outline, options);
    // Under the first edition of the rules, the setting had no say in JSON.
    if options.keeps_old_readings
        && route.as_ref().is_some_and(|route| !route.is_known_reply() && !is_in(&outline, route))
    {
        route = None;
    }
    let odata = if route.is_none() { odata::wrapping_of(head) } else { None };
    if odata.is_none() && route.is_none() {
        route = list_in_wrapper(&outline, "", options).map(Route::to);
    }
    let is_odata = odata.is_some();
    let wrapping = odata.or_else(|| Some(Wrapping::along(&route.as_ref()?.rows_at)));
    let (syntax, format) =
        Json::for_head(head, wrapping, options.settings.kind.name_matching(), options.expects_odata);
    let rows =
        chunks::scan(text, &syntax, options.empty_rows(format), Start::new(State::TOP, 1, options.size))?;
    reply::check_is_no_error(&rows.surroundings.envelope, options)?;
    if is_odata {
        odata::check_has_no_removals(&rows)?;
    }
    match route {
        Some(route) => route.finish(rows),
        None => Ok(rows),
    }
}

fn is_in(outline: &Outline, route: &Route) -> bool {
    matches!(&route.rows_at, RowsAt::Path(path) | RowsAt::Table(path) if outline.has(path))
}

/// The path of the list in `{"data":[...],"count":2}`, where nothing beside it can be a record's own field.
fn list_in_wrapper<'a>(outline: &'a Outline, wrapper: &'a str, options: &Options) -> Option<&'a str> {
    let is_about_list =
        |name: &str| ABOUT_LISTS.contains(&name.replace(['_', '-'], "").to_lowercase().as_str());
    let mut others = outline.children(wrapper).filter(|member| !is_about_list(member.name()));
    let (Some(only), None) = (others.next(), others.next()) else { return None };
    let has_usual_name =
        LISTS.iter().chain([&options.table]).any(|list| list.eq_ignore_ascii_case(only.name()));
    match only.is_list {
        _ if !only.is_nested || options.has_old_column(only.name()) => None,
        true => (has_usual_name || !outline.has_sequel).then_some(&only.path),
        false if has_usual_name && wrapper.is_empty() => list_in_wrapper(outline, &only.path, options),
        false => None,
    }
}
