//! Zip archives. Members that share their columns are one file, in the order of their names.

use std::fs::File;
use std::io::{BufReader, Read};
use std::ops::Range;

use erpipe_model::settings::TableSettings;
use erpipe_model::{Aside, Fault, landing, limits};
use zip::ZipArchive;

use super::decode;
use super::options::Options;
use crate::error::{Error, Result};
use crate::rows::Rows;

/// Deflate packs no more than about this many bytes into one. Only members that overlap unpack to more.
const MOST_PACKING: u64 = 1100;
/// What may follow a member's data: its checksum and sizes.
const LONGEST_DESCRIPTOR: u64 = 24;

/// Reads one member as a file of its own.
pub(super) type ReadMember = for<'a> fn(Box<dyn Read + Send + 'a>, &Options<'a>) -> Result<Rows>;

pub(super) struct Archive<'f> {
    zip: ZipArchive<BufReader<&'f File>>,
    packed_bytes: u64,
}

enum Joined {
    Alike(Box<Rows>),
    /// Two of the members are not of one table.
    Unlike(Fault),
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    Fault::new(
        "this is no readable zip archive or xlsx workbook:",
        "send it again, whole and without a password",
    )
    .citing(cause)
    .into()
}

/// A member's name without its folders and its extensions.
fn stem(name: &str) -> &str {
    let name = landing::file_name(name);
    name.split_once('.').map_or(name, |(stem, _)| stem)
}

impl<'f> Archive<'f> {
    pub fn open(file: &'f File) -> Result<Self> {
        Ok(Self {
            zip: ZipArchive::new(BufReader::new(file)).map_err(unreadable)?,
            packed_bytes: file.metadata()?.len(),
        })
    }

    /// Whether it is a workbook. Fails for one of a kind that is not read.
    pub fn is_xlsx(&self) -> Result<bool> {
        let has = |name: &str| self.zip.index_for_name(name).is_some();
        if has("xl/workbook.bin") || (has("mimetype") && has("content.xml")) {
            return Err(Fault::new(
                "this is an xlsb or an OpenDocument workbook",
                "save it as .xlsx or as CSV",
            )
            .into());
        }
        Ok(has("[Content_Types].xml") || has("xl/workbook.xml"))
    }

    pub fn read(mut self, options: &Options, read_member: ReadMember) -> Result<Rows> {
        let names = self.data_members()?;
        let wanted = options.wanted_part();
        let is_wanted = |name: &&String| {
            [name.as_str(), landing::file_name(name), stem(name)]
                .iter()
                .any(|own| own.eq_ignore_ascii_case(wanted))
        };
        let named: Vec<_> = names.iter().filter(is_wanted).cloned().collect();
        // `orders_2.csv` or `orders_part2.csv` goes on where `orders.csv` ends.
        let is_sequel = |name: &String| {
            let stem = stem(name).to_lowercase();
            let more = stem.strip_prefix(&wanted.to_lowercase());
            more.is_some_and(|more| more.contains(|c: char| c.is_ascii_digit()))
        };
        // Where the setting names no member, it is for what the members hold.
        let is_set = options.settings.rows_from.is_some() && !named.is_empty();
        if !is_set {
            match self.join(&names, options, read_member)? {
                Joined::Alike(rows) => return Ok(*rows),
                Joined::Unlike(fault) if named.is_empty() || names.iter().any(is_sequel) => {
                    return Err(fault.into());
                }
                // As among sheets, the one that is named like the table is taken.
                Joined::Unlike(_) => {}
            }
        }
        let settings = TableSettings { rows_from: None, ..options.settings.clone() };
        let mut rows = match self.join(&named, &Options { settings: &settings, ..*options }, read_member)? {
            Joined::Alike(rows) => *rows,
            Joined::Unlike(fault) => return Err(fault.into()),
        };
        rows.surroundings.set_aside.add(Aside::OtherTable, names.len() - named.len());
        Ok(rows)
    }

    /// The names of the members that can hold rows, sorted. Fails for an archive past a limit.
    fn data_members(&mut self) -> Result<Vec<String>> {
        const REMEDY: &str = "send its members as files of their own";
        if self.zip.len() > limits::MEMBERS {
            return Err(Fault::new(
                format!("the archive has more members than the limit of {}", limits::MEMBERS),
                REMEDY,
            )
            .into());
        }
        let mut names = Vec::new();
        let mut unpacked = 0_u64;
        let mut spans = Vec::new();
        for index in 0..self.zip.len() {
            let member = self.zip.by_index_raw(index).map_err(unreadable)?;
            let name = member.name().map_err(unreadable)?;
            let end = member.data_start().unwrap_or(0).saturating_add(member.compressed_size());
            spans.push(member.header_start()..end);
            unpacked = unpacked.saturating_add(member.size());
            if landing::is_data(name.trim_start_matches("./")) && !name.starts_with("__MACOSX/") {
                names.push(name.into_owned());
            }
        }
        if unpacked > limits::ARCHIVE_BYTES.min(MOST_PACKING * self.packed_bytes) {
            let limit = limits::ARCHIVE_BYTES / 1_000_000_000;
            let problem = format!(
                "the archive unpacks to more than the limit of {limit} GB, or of {MOST_PACKING} times its size"
            );
            return Err(Fault::new(problem, REMEDY).into());
        }
        check_nothing_is_unlisted(spans, self.zip.central_directory_start())?;
        names.sort();
        Ok(names)
    }

    fn read_member(&mut self, name: &str, options: &Options, read_member: ReadMember) -> Result<Rows> {
        let member = self.zip.by_name(name).map_err(unreadable)?;
        let size = member.size();
        let rows = read_member(decode::unpacked(member, size), &Options { size, ..*options });
        rows.map_err(|error| decode::classify(error).map_fault(|fault| fault.in_member(name)))
    }

    fn join(&mut self, names: &[String], options: &Options, read_member: ReadMember) -> Result<Joined> {
        let mut joined: Option<(&str, Rows)> = None;
        for name in names {
            let member = self.read_member(name, options, read_member)?;
            match &mut joined {
                // A member without even a header says nothing of the columns.
                Some((_, rows)) if member.inputs.is_empty() => {
                    rows.surroundings.set_aside.merge(member.set_aside())
                }
                Some((first, rows)) if !rows.inputs.is_empty() => {
                    if !share_columns(rows, &member) {
                        let problem = format!(
                            "the archive's members {first} and {name} have different columns or formats"
                        );
                        return Ok(Joined::Unlike(Fault::new(
                            problem,
                            "set rows_from to the name of the member to load",
                        )));
                    }
                    rows.append_member(name, member)?;
                }
                _ => joined = Some((name, member.into_first_member(name))),
            }
        }
        let no_member = || Fault::new("the archive holds no file", "send it again, with its files").into();
        joined.map(|(_, rows)| Joined::Alike(Box::new(rows))).ok_or_else(no_member)
    }
}

/// Of two members with one name, or two archives in a row, only the last is listed.
fn check_nothing_is_unlisted(mut members: Vec<Range<u64>>, directory_start: u64) -> Result<()> {
    members.sort_by_key(|member| member.start);
    let ends = [0].into_iter().chain(members.iter().map(|member| member.end));
    let starts = members.iter().map(|member| member.start).chain([directory_start]);
    if ends.zip(starts).any(|(end, start)| start.saturating_sub(end) > LONGEST_DESCRIPTOR) {
        let problem = "the archive has two members of one name, or holds more than it lists";
        return Err(Fault::new(problem, "pack it again, with a name of its own for each file").into());
    }
    Ok(())
}

/// A header has every column. Records may each lack some, but not most.
fn share_columns(rows: &Rows, member: &Rows) -> bool {
    let shared = member.inputs.iter().filter(|input| rows.has(&input.name)).count();
    let is_alike = rows.format == member.format || (!rows.format.has_header() && !member.format.has_header());
    if rows.format.has_header() {
        // Files with other separators come from users with other decimal marks.
        is_alike
            && rows.is_split_at_commas == member.is_split_at_commas
            && shared == rows.inputs.len()
            && shared == member.inputs.len()
    } else {
        is_alike && 2 * shared > rows.inputs.len().min(member.inputs.len())
    }
}
