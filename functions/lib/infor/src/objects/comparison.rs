//! Compares a table's objects at Infor with its files in landing, and lands those that came late.
//!
//! The last week before the watermark is compared name by name. The past before it is *closed*: it
//! is only counted, which costs the same however long it is.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::time::Duration;

use erpipe_model::keys;
use erpipe_model::text::{counted, shell_word};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::index::ObjectIndex;
use super::land::land_in_order;
use super::watermark::Watermark;
use crate::journal::Journal;
use crate::spelling::{COMPASS_ENDING, day_in_name, earlier, time_in_name};
use crate::table::Route;
use crate::{Result, TableReport};

const DAY: Duration = Duration::from_secs(24 * 3600);
const OPEN_DAYS: u32 = 7;
const KEYS_IN_A_MESSAGE: usize = 10;

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Comparison {
    /// Where the closed past ends, and the next comparison starts.
    closed_before: Option<Timestamp>,
    /// How many objects Infor held in the closed past, if it could tell.
    closed_objects: Option<u64>,
    /// The names of landed files whose objects are gone.
    purged: BTreeSet<String>,
    /// The names of landed files whose objects are marked as corrupt.
    corrupt: BTreeSet<String>,
}

/// `from` is the watermark's own.
pub fn compare(route: Route, watermark: &Watermark, from: Timestamp, report: &mut TableReport) -> Result<()> {
    let mut journal =
        Journal::<Comparison>::open(route.stores.lake, route.journal_folder(keys::comparisons))?;
    let previous = journal.state();
    let week_before = earlier(from, DAY * OPEN_DAYS).max(watermark.since.unwrap_or(Timestamp::MIN));
    let was_closed_before = previous.closed_before.unwrap_or(week_before);
    let closing = was_closed_before..week_before.max(was_closed_before);
    let start = route.source.compare_from.map_or(closing.start, |asked| asked.min(closing.start));

    // Landing is listed first, so that a file which lands meanwhile is not taken for purged.
    let newest = watermark.seen.keys().next_back().map_or(from, |newest| Timestamp::now().min(*newest));
    let mut unmatched = landed_names(route, start, newest)?;
    let mut index = ObjectIndex::new(route.gateway, &route.table.name, Some(start))?;
    let closed_objects = index.count_between(watermark.since, closing.start)?;
    let mut newly_closed = 0;
    let mut corrupt = BTreeSet::new();
    while let Some(batch) = index.next_batch()? {
        let mut late = Vec::new();
        for object in batch {
            newly_closed += u64::from(closing.contains(&object.indexed));
            let is_passed =
                object.indexed < from || (watermark.has_seen(&object) && object.indexed <= newest);
            match unmatched.take(&object.file_name()) {
                Some(name) if object.is_corrupt => {
                    corrupt.insert(name);
                }
                None if is_passed && !object.is_corrupt => late.push(object),
                _ => {}
            }
        }
        let landed_before = report.objects;
        let outcome = land_in_order(route, &late, report, |_| {});
        report.late += report.objects - landed_before;
        outcome?;
    }

    let current = Comparison {
        closed_before: Some(closing.end),
        closed_objects: closed_objects.map(|count| count + newly_closed),
        purged: unmatched,
        corrupt,
    };
    report.warnings.extend(withdrawal(route, "purged", &current.purged, &previous.purged));
    report.warnings.extend(withdrawal(route, "marked as corrupt", &current.corrupt, &previous.corrupt));
    if let (Some(then), Some(now)) = (previous.closed_objects, closed_objects) {
        report.warnings.extend(change_in_closed_past(route, closing.start, then, now));
    }
    // A comparison that wrote first has found the same.
    journal.append(current)?;
    Ok(())
}

/// The files of objects that were indexed from `start` on, up to the end of the day of `last`.
fn landed_names(route: Route, start: Timestamp, last: Timestamp) -> Result<BTreeSet<String>> {
    let folder = route.landing_folder();
    let first_name = time_in_name(start);
    let last_day = day_in_name(last);
    let days = std::iter::successors(Some(start), |time| time.checked_add(DAY).ok()).map(day_in_name);
    let mut names = BTreeSet::new();
    for day in days.take_while(|day| *day <= last_day) {
        route.gateway.http.ensure_time(Duration::ZERO, "listing landed files")?;
        for key in route.stores.landing.list(&format!("{folder}{day}"))? {
            let name = key.strip_prefix(&folder).unwrap_or_default();
            if *name >= *first_name && name.ends_with(".json") && !name.ends_with(COMPASS_ENDING) {
                names.insert(name.to_owned());
            }
        }
    }
    Ok(names)
}

/// Tells of each file once, or again if a person has asked for the comparison.
fn withdrawal(route: Route, how: &str, names: &BTreeSet<String>, told: &BTreeSet<String>) -> Option<String> {
    let is_asked_for = route.source.compare_from.is_some();
    let news: Vec<_> = names.iter().filter(|name| is_asked_for || !told.contains(*name)).collect();
    if news.is_empty() {
        return None;
    }
    let mut message = format!("Infor has {how} {} that had landed:", counted(news.len(), "object"));
    for name in news.iter().take(KEYS_IN_A_MESSAGE) {
        message += &format!("\n  {}{name}", route.landing_folder());
    }
    if news.len() > KEYS_IN_A_MESSAGE {
        let journal = route.stores.lake.url(&route.journal_folder(keys::comparisons));
        message += &format!("\n  and more; the newest entry in {journal} names them all");
    }
    Some(message + "\n  their rows stay in the table; if they are wrong, erpipe retract KEY --reason TEXT")
}

fn change_in_closed_past(route: Route, before: Timestamp, then: u64, now: u64) -> Option<String> {
    let objects = counted(then.abs_diff(now), "object");
    let command =
        format!("erpipe ion pull --tenant {} --compare-from TIME", shell_word(&route.source.tenant));
    match now.cmp(&then) {
        Ordering::Equal => None,
        Ordering::Less => Some(format!(
            "Infor has purged or archived {objects} from before {before}, whose rows stay in the table\n  \
             to name the files, give an early enough time to {command}"
        )),
        Ordering::Greater => Some(format!(
            "Infor has gained {objects} from before {before}, whose rows may be missing\n  \
             to land them, give an early enough time to {command}"
        )),
    }
}
