//! What a file's columns are to its totals: which the data fills, which hold amounts, and which units.

use std::collections::{BTreeSet, HashMap};

use erpipe_model::value::Value;

use super::amount::Amount;
use super::footer::MOST_LINES;
use super::marks::{Mark, Marked};
use super::scopes::Unit;
use super::words::{is_blank_or_placeholder, names_ratio};
use crate::error::Result;
use crate::rows::{Block, Rows};

/// The codes of units and currencies are no longer than this.
pub(super) const LONGEST_UNIT: usize = 5;
const MOST_UNITS: usize = 1000;

#[derive(Default)]
pub(super) struct Columns {
    /// Those that nine in ten of the unmarked rows fill.
    pub filled_by_data: Vec<usize>,
    /// Those in which some marked row has a number.
    pub amounts: BTreeSet<usize>,
    /// The number of each short code that a marked row has.
    units: HashMap<Unit, usize>,
    pub unit_columns: BTreeSet<usize>,
    /// Those whose heading says that a total has a price or a percentage there.
    pub ratios: BTreeSet<usize>,
}

impl Columns {
    pub fn survey(rows: &Rows, marked: &[Marked]) -> Result<Self> {
        let mut columns = Self::default();
        let mut filled = vec![0_u64; rows.inputs.len()];
        // Rows of one cell, such as "Printed on Monday", say nothing of what the data fills.
        let mut remarks = 0;
        let mut later = marked.iter().peekable();
        for spooled in &rows.blocks {
            let block = rows.spool.load(spooled)?;
            let mut widths = vec![0_u16; block.rows()];
            for (column, count) in filled.iter_mut().enumerate() {
                let cells = block.cells(column);
                let is_filled: Vec<_> = cells.values().map(|value| !value.is_blank()).collect();
                for row in (0..block.rows()).filter(|&row| is_filled[cells.ids.get(row)]) {
                    *count += 1;
                    widths[row] += 1;
                }
            }
            remarks += widths.iter().filter(|&&width| width == 1).count() as u64;
            let first = block.origin(0).row;
            while let Some(own) = later.next_if(|own| own.row < first + block.rows() as u64) {
                columns.add_marked(&block, (own.row - first) as usize, own.mark, &mut filled);
            }
        }
        let unmarked = rows.count() - marked.len() as u64;
        let unmarked =
            if remarks <= MOST_LINES as u64 && remarks < unmarked { unmarked - remarks } else { unmarked };
        let is_filled_by_data =
            |&column: &usize| !rows.inputs[column].heading.is_empty() && 10 * filled[column] >= 9 * unmarked;
        columns.filled_by_data = (0..filled.len()).filter(is_filled_by_data).collect();
        columns.ratios =
            (0..filled.len()).filter(|&column| names_ratio(&rows.inputs[column].heading)).collect();
        Ok(columns)
    }

    fn add_marked(&mut self, block: &Block, row: usize, mark: Mark, filled: &mut [u64]) {
        for (column, count) in filled.iter_mut().enumerate() {
            let value = block.cells(column).at(row);
            if value.is_blank() {
                continue;
            }
            *count -= 1;
            if is_blank_or_placeholder(value) {
                continue;
            }
            let code = value.spelling().trim_ascii().to_vec();
            if Amount::of(value).is_some() {
                self.amounts.insert(column);
            } else if code.len() <= LONGEST_UNIT
                && mark != Mark::Label(column)
                && self.units.len() < MOST_UNITS
            {
                let number = self.units.len();
                self.units.entry((column, code)).or_insert(number);
                self.unit_columns.insert(column);
            }
        }
    }

    /// The number of the unit that a value of a column is.
    pub fn unit(&self, column: usize, value: Value) -> Option<usize> {
        self.units.get(&(column, value.spelling().trim_ascii().to_vec())).copied()
    }
}
