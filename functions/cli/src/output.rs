//! What the command prints. Results go to standard output, messages to standard error.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};

use comfy_table::{CellAlignment, Table, presets};
use erpipe_engine::write::neutralised;
use erpipe_model::text::printable;

use crate::error::Result;

/// If even standard error fails, there is nobody left to tell.
pub fn say(message: impl Display) {
    for line in message.to_string().lines() {
        let _ = writeln!(io::stderr(), "{}", printable(line));
    }
}

/// A reader that has had enough, as `head` has, is no failure.
fn written(outcome: io::Result<()>) -> Result<()> {
    match outcome {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

pub fn print(text: impl Display) -> Result<()> {
    written(writeln!(io::stdout(), "{text}"))
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    let mut out = BufWriter::new(io::stdout());
    let json = serde_json::to_writer_pretty(&mut out, value).map_err(io::Error::from);
    written(json.and_then(|()| writeln!(out)).and_then(|()| out.flush()))
}

/// Columns of counts are set flush right.
pub fn print_table(header: &[impl AsRef<str>], rows: Vec<Vec<String>>) -> Result<()> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header.iter().map(|heading| printable(heading.as_ref())));
    table.add_rows(rows.iter().map(|row| row.iter().map(|cell| printable(cell))));
    for (index, column) in table.column_iter_mut().enumerate() {
        let is_count =
            rows.iter().all(|row| row[index].bytes().all(|byte| byte.is_ascii_digit() || byte == b'-'));
        let alignment = if is_count { CellAlignment::Right } else { CellAlignment::Left };
        column.set_padding((0, 2)).set_cell_alignment(alignment);
    }
    print(table.trim_fmt())
}

pub fn print_csv(header: &[impl AsRef<str>], rows: impl Iterator<Item = Result<Vec<String>>>) -> Result<()> {
    let mut writer = csv::Writer::from_writer(io::stdout());
    let is_terminal = io::stdout().is_terminal();
    let shown = |cell: &String| {
        let text = if is_terminal { printable(cell) } else { cell.into() };
        neutralised(text.as_bytes()).into_owned()
    };
    let header = header.iter().map(|heading| heading.as_ref().to_owned()).collect();
    for row in std::iter::once(Ok(header)).chain(rows) {
        // The flush meets the same fault again, and reports it.
        if writer.write_record(row?.iter().map(shown)).is_err() {
            break;
        }
    }
    written(writer.flush())
}
