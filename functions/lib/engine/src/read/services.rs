//! The replies that any service may send: OData's Atom feeds, and the errors of OData, SOAP and others.

use erpipe_model::Aside;

use super::json::{is_annotation, notice_of_removal};
use super::outline::Outline;
use super::reply::{ErrorReader, Reply, RowsAt, cell, members_of, nested};
use crate::error::Result;
use crate::rows::{Envelope, Record, Rows};

pub(super) const REPLIES: &[Reply] = &[
    Reply {
        nests_in_arrays: true,
        reshape: atom_properties,
        old_column: Some("content"),
        ..Reply::plain(atom)
    },
    Reply::plain(error_reply),
    Reply::plain(odata_with_more),
];

pub(super) const ERRORS: &[(&str, ErrorReader)] =
    &[("a service", soap_fault), ("a service", error_member), ("a service", failed_status)];

/// What an error has beside the member `error`, in OAuth and in common web servers.
const BESIDE_AN_ERROR: [&str; 9] = [
    "error_description",
    "error_uri",
    "message",
    "status",
    "statusCode",
    "code",
    "timestamp",
    "path",
    "success",
];
const ERROR_MEMBERS: [&str; 4] = ["error", "odata.error", "errors", "fault"];
/// The members of a reply that says no more than how the call went.
const STATUS: [&str; 6] = ["status", "success", "message", "code", "timestamp", "path"];
/// The members of a problem, as RFC 7807 has them.
const PROBLEM: [&str; 6] = ["type", "title", "status", "detail", "instance", "traceId"];

fn atom(outline: &Outline) -> Option<RowsAt> {
    let is_news_feed = outline.has("entry") && !outline.has("properties");
    if !outline.has_namespace("www.w3.org/2005/Atom") || is_news_feed {
        return None;
    }
    if outline.is_named("feed") {
        return Some(RowsAt::Path("feed.entry".to_owned()));
    }
    outline.is_named("entry").then(|| RowsAt::Path("entry".to_owned()))
}

/// An entry's row is its properties, with whatever `$expand` has put into its links.
fn atom_properties(mut rows: Rows) -> Result<Rows> {
    if rows.surroundings.envelope.first("deleted-entry.ref").is_some() {
        return Err(notice_of_removal().into());
    }
    let about_entries =
        rows.inputs.iter().filter(|input| !matches!(input.name.as_str(), "content" | "properties"));
    let count: u64 = about_entries.map(|input| input.profile.present).sum();
    rows.surroundings.set_aside.add(Aside::Envelope, count as usize);
    rows.reshaped(|entry: Record| {
        let mut fields = Vec::new();
        for (name, text) in entry.into_iter().filter(|(_, text)| text.starts_with('[')) {
            match name.as_str() {
                // An entry that stands for a document has its properties beside its content.
                "properties" => fields.extend(members_of(nested(&text)?)),
                "content" => {
                    let properties =
                        members_of(nested(&text)?).into_iter().filter(|(name, _)| name == "properties");
                    fields.extend(properties.flat_map(|(_, properties)| members_of(properties)));
                }
                "link" => {
                    for link in nested(&text)?.as_array().into_iter().flatten() {
                        if let (Some(title), Some(inline)) = (link["title"].as_str(), link.get("inline")) {
                            fields.push((title.to_owned(), inline.clone()));
                        }
                    }
                }
                _ => {}
            }
        }
        Ok(fields.into_iter().map(|(name, value)| (name, cell(value))).collect())
    })
}

/// Loaded as a snapshot, such a reply would replace the whole table.
fn error_reply(outline: &Outline) -> Option<RowsAt> {
    let is_error = if outline.is_xml {
        (outline.is_named("Fault") && outline.has("Envelope.Body.Fault"))
            || (outline.is_named("error") && outline.has("error.message"))
    } else {
        let names: Vec<_> = outline.members().map(|member| member.name()).collect();
        let is_about_error = |name: &&str| ERROR_MEMBERS.contains(name) || BESIDE_AN_ERROR.contains(name);
        let has_error =
            names.iter().any(|name| ERROR_MEMBERS.contains(name)) && names.iter().all(is_about_error);
        let is_problem = ["title", "status", "detail"].iter().all(|name| names.contains(name))
            && names.iter().all(|name| PROBLEM.contains(name));
        let is_status = names.contains(&"message")
            && names.iter().any(|name| ["status", "success"].contains(name))
            && names.iter().all(|name| STATUS.contains(name));
        // A gateway says no more than {"message":"Forbidden"}.
        !outline.has_sequel && (has_error || is_problem || is_status || names == ["message"])
    };
    is_error.then_some(RowsAt::Nowhere)
}

/// What stands beside OData's rows may be more rows, or removals.
fn odata_with_more(outline: &Outline) -> Option<RowsAt> {
    let is_fourth_version = outline.member("@odata.context").is_some();
    let rows = if is_fourth_version { outline.member("value") } else { outline.find("d.results") }?;
    let mut beside = outline.children(rows.parent()).filter(|member| member.path != rows.path);
    let has_more = rows.is_list && rows.is_nested && beside.any(|member| !is_annotation(member.name()));
    (has_more && !outline.is_xml).then_some(RowsAt::Nowhere)
}

fn soap_fault(envelope: &Envelope) -> Option<String> {
    ["Fault.faultstring", "Fault.Reason.Text", "Fault.faultcode"]
        .iter()
        .find_map(|path| envelope.first(path))
        .map(str::to_owned)
}

fn error_member(envelope: &Envelope) -> Option<String> {
    const PATHS: [&str; 10] = [
        "feed.error.message",
        "errors.message",
        "errors",
        "fault.faultstring",
        "error.message.value",
        "error.message",
        "odata.error.message.value",
        "error_description",
        "error.code",
        "error",
    ];
    let is_error = |value: &&str| !["", "0", "false", "null"].contains(value);
    let words = PATHS.iter().find_map(|path| at_top(envelope, path).filter(is_error))?;
    Some(at_top(envelope, "message").map_or(words.to_owned(), |more| format!("{words}: {more}")))
}

fn failed_status(envelope: &Envelope) -> Option<String> {
    let is_failure = |status: &str| {
        ["error", "fail", "failed", "failure"].contains(&status.to_lowercase().as_str())
            || matches!(status.parse(), Ok(400..600_u16))
    };
    let has_failed =
        at_top(envelope, "status").is_some_and(is_failure) || at_top(envelope, "success") == Some("false");
    let words = at_top(envelope, "detail").or(at_top(envelope, "message"));
    has_failed.then(|| words.unwrap_or("it says that the call has failed").to_owned())
}

/// Deeper down, a member of that name is the business of whoever sent the file.
fn at_top<'a>(envelope: &'a Envelope, wanted: &str) -> Option<&'a str> {
    envelope.values().find(|(path, _)| path.eq_ignore_ascii_case(wanted)).map(|(_, value)| value)
}
