//! Sets aside the totals of a sheet, a list or a delimited file, and checks those that are sums.
//!
//! A total is marked as one, and leaves blank what the rows of data fill. Only stars in a column of their
//! own are beyond doubt. Any other mark could be data, so its row must also add up.

mod amount;
mod check;
mod columns;
mod footer;
mod marks;
mod scopes;
mod walk;
mod words;

use columns::Columns;
use erpipe_model::Aside;
use erpipe_model::settings::TotalsMode;
use walk::{Subtotals, Walk};

use super::options::Options;
use crate::error::Result;
use crate::rows::Rows;

/// `styled_lines` are those that a sheet's fills or formulas mark, sorted.
pub(super) fn set_aside(rows: Rows, styled_lines: &[u64], options: &Options) -> Result<Rows> {
    let mode = options.settings.totals;
    if mode == TotalsMode::Keep || rows.inputs.len() < 2 {
        return Ok(rows);
    }
    let Some(last) = rows.last_block()? else { return Ok(rows) };
    let data_end = rows.count() - footer::lines(&last, rows.inputs.len()) as u64;
    let totals = find_totals(&rows, styled_lines, mode, data_end)?;
    // Only below a total is it plain that the data has ended.
    let remarks = match totals.last() {
        Some(&total) if total >= data_end => (rows.count() - total) as usize,
        _ => footer::lines_about_report(&last, rows.inputs.len()),
    };
    for row in last.rows() - remarks..last.rows() {
        if let Some(fault) = footer::shortfall(&last, row, rows.count() - remarks as u64) {
            return Err(rows.locate(fault, last.origin(row)).into());
        }
    }
    if totals.is_empty() && remarks == 0 {
        return Ok(rows);
    }
    let footer = rows.count() + 1 - remarks as u64..=rows.count();
    let numbers: Vec<_> = totals.iter().copied().chain(footer).collect();
    let mut rows = rows.without(&numbers)?;
    rows.surroundings.set_aside.add(Aside::Remark, remarks);
    rows.surroundings.set_aside.add(Aside::Total, totals.len());
    Ok(rows)
}

/// The numbers of the rows that are totals, sorted. A footer may follow the row `data_end`.
fn find_totals(rows: &Rows, styled_lines: &[u64], mode: TotalsMode, data_end: u64) -> Result<Vec<u64>> {
    let marked = marks::find(rows, styled_lines)?;
    if marked.is_empty() {
        return Ok(Vec::new());
    }
    let columns = Columns::survey(rows, &marked)?;
    let walk = |subtotals| Walk::new(rows, &marked, &columns, mode, subtotals, data_end).totals();
    // A row "North, Result" that fills every cell is data, unless the total adds up only without it.
    walk(Subtotals::LeaveBlanks).or_else(|error| walk(Subtotals::MayFillAll).or(Err(error)))
}
