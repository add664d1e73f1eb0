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
    let totals = find_totals(&rows, styled_lines, mode)?;
    let Some(last) = rows.last_block()? else { return Ok(rows) };
    // Below a total it is plain that the data has ended.
    let mut remarks = footer::lines(&last, rows.inputs.len());
    if totals.last() != Some(&(rows.count() - remarks as u64)) {
        remarks = footer::lines_about_report(&last, rows.inputs.len());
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

/// The numbers of the rows that are totals, sorted.
fn find_totals(rows: &Rows, styled_lines: &[u64], mode: TotalsMode) -> Result<Vec<u64>> {
    let marked = marks::find(rows, styled_lines)?;
    if marked.is_empty() {
        return Ok(Vec::new());
    }
    let columns = Columns::survey(rows, &marked)?;
    let walk = |subtotals| Walk::new(rows, &marked, &columns, mode, subtotals).totals();
    // A row "North, Result" that fills every cell is data, unless the total adds up only without it.
    walk(Subtotals::LeaveBlanks).or_else(|error| walk(Subtotals::MayFillAll).or(Err(error)))
}
