//! Finds the rows that are marked as totals.

use erpipe_model::value::Value;
use erpipe_model::{Fault, limits};

use super::amount::Amount;
use super::footer;
use super::words::label;
use crate::error::Result;
use crate::rows::{Block, Format, Rows, kind};

/// A report ends with a total. Only a file of at most this many rows is searched although it does not.
const MOST_ROWS_SEARCHED: u64 = 100_000;
/// A file has no more totals at its end than this, one for each currency or unit.
const LAST_ROWS: usize = 40;

/// How a row says that it is a total.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mark {
    /// So many stars in a column without a heading, as only a total has them.
    Stars(usize),
    /// A word such as "Total", or stars before a value, in this column.
    Label(usize),
    /// A sheet's fill or formula.
    Style,
    /// Its first cells are blank, like the last row's. So a total is left when a sheet is saved as text.
    Gap,
}

pub(super) struct Marked {
    /// The row's number in its file.
    pub row: u64,
    pub mark: Mark,
}

fn is_label(value: Value) -> bool {
    label(value).is_some()
}

fn stars(value: Value) -> usize {
    value.spelling().trim_ascii().iter().take_while(|&&byte| byte == b'*').count()
}

/// Where in a file to look for marks.
struct Search<'a> {
    rows: &'a Rows,
    has_star_column: bool,
    label_columns: Vec<usize>,
    styled_lines: &'a [u64],
    /// The number of the first of the last rows whose first cells are blank.
    gaps_from: u64,
    /// The first two columns, if the file ends with such rows. A subtotal above them leaves both blank.
    gap_columns: Option<[usize; 2]>,
}

/// The marked rows in file order. `styled_lines` are those that a sheet's styles mark, sorted.
pub(super) fn find(rows: &Rows, styled_lines: &[u64]) -> Result<Vec<Marked>> {
    let Some(search) = Search::of(rows, styled_lines)? else { return Ok(Vec::new()) };
    let mut marked = Vec::new();
    for spooled in &rows.blocks {
        search.add_marked(&rows.spool.load(spooled)?, &mut marked);
        if marked.len() > limits::TOTALS {
            let problem = format!("more rows are marked as totals than the limit of {}", limits::TOTALS);
            return Err(Fault::new(
                problem,
                "export it without totals, or set totals = \"keep\" if they are data",
            )
            .into());
        }
    }
    Ok(marked)
}

impl<'a> Search<'a> {
    /// `None` for a file in which nothing hints at a total.
    fn of(rows: &'a Rows, styled_lines: &'a [u64]) -> Result<Option<Self>> {
        let (Some(first), Some(last)) = (rows.blocks.first(), rows.last_block()?) else { return Ok(None) };
        let first = rows.spool.load(first)?;
        let has_text = |column: &usize| rows.inputs[*column].profile.kinds & kind::TEXT != 0;
        let named: Vec<_> =
            (0..rows.inputs.len()).filter(|&column| !rows.inputs[column].heading.is_empty()).collect();
        let remarks = footer::lines(&last, rows.inputs.len());
        let last_rows = (0..last.rows() - remarks).rev().take(LAST_ROWS);

        let mut label_columns: Vec<_> = (0..rows.inputs.len()).filter(has_text).collect();
        label_columns.retain(|&column| {
            let is_searched =
                rows.count() <= MOST_ROWS_SEARCHED && named.iter().take(2).any(|&own| own == column);
            is_searched
                || is_label(first.cells(column).at(0))
                || is_label(last.cells(column).at(last.rows() - 1 - remarks))
        });
        let first_named = last.cells(named.first().copied().unwrap_or(0));
        let gaps = last_rows.take_while(|&row| first_named.at(row).is_blank()).count();
        let search = Self {
            rows,
            has_star_column: named.first() != Some(&0)
                && has_text(&0)
                && (rows.format == Format::List || has_only_stars(rows)?),
            label_columns,
            styled_lines,
            gaps_from: rows.count() + 1
                - if (1..LAST_ROWS).contains(&gaps) { (gaps + remarks) as u64 } else { 0 },
            gap_columns: named
                .first_chunk()
                .copied()
                .filter(|_| gaps > 0 && rows.count() <= MOST_ROWS_SEARCHED),
        };
        let has_hint = search.has_star_column
            || !search.label_columns.is_empty()
            || !styled_lines.is_empty()
            || search.gaps_from <= rows.count();
        Ok(has_hint.then_some(search))
    }

    fn add_marked(&self, block: &Block, marked: &mut Vec<Marked>) {
        let mut labels = Vec::new();
        for &column in &self.label_columns {
            let by_id: Vec<_> = block.cells(column).values().map(is_label).collect();
            if by_id.contains(&true) {
                labels.push((column, block.cells(column).ids, by_id));
            }
        }
        for row in 0..block.rows() {
            let origin = block.origin(row);
            let stars = if self.has_star_column { stars(block.cells(0).at(row)) } else { 0 };
            let is_blank = |column: &usize| block.cells(*column).at(row).is_blank();
            let mark = if stars > 0 {
                Mark::Stars(stars)
            } else if let Some((column, ..)) = labels.iter().find(|(_, ids, by_id)| by_id[ids.get(row)]) {
                Mark::Label(*column)
            } else if self.styled_lines.binary_search(&origin.line).is_ok() {
                Mark::Style
            } else if origin.row >= self.gaps_from
                || self.gap_columns.is_some_and(|first| first.iter().all(is_blank))
            {
                Mark::Gap
            } else {
                continue;
            };
            let has_number =
                (0..self.rows.inputs.len()).any(|column| Amount::of(block.cells(column).at(row)).is_some());
            // Such as "4h 30m", which cannot be added up.
            let is_last_label = matches!(mark, Mark::Label(0)) && origin.row == self.rows.count();
            let has_digits = || {
                (1..self.rows.inputs.len()).any(|column| {
                    block.cells(column).at(row).spelling().first().is_some_and(u8::is_ascii_digit)
                })
            };
            if has_number || stars > 0 || (is_last_label && has_digits()) {
                marked.push(Marked { row: origin.row, mark });
            }
        }
    }
}

/// Whether the first column holds nothing but stars.
fn has_only_stars(rows: &Rows) -> Result<bool> {
    let is_stars = |value: Value| value.spelling().trim_ascii().iter().all(|&byte| byte == b'*');
    Ok(rows.map_blocks(|block| block.cells(0).values().all(is_stars), |one, other| one && other)?
        == Some(true))
}
