//! Sets one marked row against the rows that it may sum up.

use erpipe_model::Fault;
use erpipe_model::text::excerpt;
use erpipe_model::value::Value;

use super::amount::{Agreement, Amount, seconds_of};
use super::columns::{Columns, LONGEST_UNIT};
use super::marks::Mark;
use super::scopes::{Scope, TotalLevel};
use super::words::{Label, is_blank_or_placeholder, label};
use crate::rows::{Block, Rows};

/// What a marked row's numbers are, from the least to the most like a total's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Finding {
    /// Some number is plainly a sum, and not that of the rows.
    Contradicts,
    /// Nothing adds up and nothing contradicts: it has means or extremes, or no rows are left to compare.
    Open,
    /// It equals the one row that it stands for, or counts its rows.
    Agrees,
    AddsUp,
}

/// How far a row's mark alone makes it a total.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Claim {
    /// It begins with values of its own, such as a new number, as a row of data does.
    OwnRow,
    /// A star that may as well be a wildcard.
    Star,
    /// Blank cells, a style, or a label that may as well be a name.
    Weak,
    /// It says "Total" and no more, or names the group above it.
    Strong,
    /// Stars in a column of their own.
    Certain,
}

/// A marked row, as far as it bears on what it is.
pub(super) struct Suspect {
    pub mark: Mark,
    pub claim: Claim,
    pub level: TotalLevel,
    /// Whether it lacks something that the rows of data have.
    pub leaves_blank: bool,
    /// Whether it lacks so much, or has its label so early, that it is an odd row of data.
    pub is_bare: bool,
    /// Whether it is nothing but its mark and numbers.
    pub has_only_numbers: bool,
    /// Whether it has a text that is no label and no code, and that the row above lacks.
    pub has_own_text: bool,
    is_statistic: bool,
    amounts: Vec<(usize, Amount)>,
    units: Vec<usize>,
}

impl Suspect {
    /// `above` is the last row of data before it.
    pub fn of(cells: &[Value], above: &[Vec<u8>], mark: Mark, columns: &Columns) -> Self {
        let filled: Vec<_> =
            (0..cells.len()).filter(|&column| !is_blank_or_placeholder(cells[column])).collect();
        let is_repeated = |column: usize| {
            above.get(column).is_none_or(|above| above == cells[column].spelling().trim_ascii())
        };
        let (label, leading) = match mark {
            Mark::Label(column) => (label(cells[column]), column),
            Mark::Style => (None, 1),
            Mark::Stars(_) | Mark::Gap => (None, 0),
        };
        let amounts: Vec<_> = columns
            .amounts
            .range(leading..)
            .filter_map(|&column| Some((column, Amount::of(cells[column])?)))
            .collect();
        let own_texts: Vec<_> = (filled.iter().copied())
            .filter(|&column| Amount::of(cells[column]).is_none() && !is_repeated(column))
            .map(|column| cells[column].spelling().len())
            .collect();
        let claim = match (mark, &label) {
            (Mark::Stars(_), _) => Claim::Certain,
            (Mark::Gap, _)
                if own_texts.len() > 1 && own_texts.iter().any(|&length| length > LONGEST_UNIT) =>
            {
                Claim::OwnRow
            }
            _ if filled.iter().any(|&column| column < leading && !is_repeated(column)) => Claim::OwnRow,
            (_, Some(Label { stars: 1.., group: [], .. })) => Claim::Star,
            (_, Some(Label { group, .. })) if group.is_empty() || above.iter().any(|cell| cell == group) => {
                Claim::Strong
            }
            (_, Some(Label { is_statistic: true, .. })) => Claim::OwnRow,
            _ => Claim::Weak,
        };
        let stars = match mark {
            Mark::Stars(stars) => stars,
            _ => label.as_ref().map_or(0, |label| label.stars),
        };
        let blanks =
            columns.filled_by_data.iter().filter(|column| filled.binary_search(column).is_err()).count();
        let texts = filled.len().saturating_sub(amounts.len());
        let is_label_late = matches!(mark, Mark::Label(column) if filled.first() != Some(&column));
        Self {
            mark,
            claim,
            is_bare: blanks > 0 && (!is_label_late || blanks >= texts || claim == Claim::Strong),
            leaves_blank: blanks > 0,
            has_only_numbers: texts == 1,
            has_own_text: mark == Mark::Gap && own_texts.iter().any(|&length| length > LONGEST_UNIT),
            is_statistic: label.as_ref().is_some_and(|label| label.is_statistic),
            level: TotalLevel { stars, place: label.map(|label| label.place), filled },
            amounts,
            units: columns
                .unit_columns
                .iter()
                .filter_map(|&column| columns.unit(column, cells[column]))
                .collect(),
        }
    }

    /// Whether it is unlikely to be the sum of these rows by chance, as 1 and 2 make 3.
    pub fn is_telling(&self, scope: &Scope) -> bool {
        scope.rows > 2 || self.amounts.iter().any(|(_, amount)| amount.has_decimals())
    }

    /// Whether each of its numbers is beyond all those of several rows, as only sums are.
    pub fn exceeds(&self, scope: &Scope) -> bool {
        let is_beyond = |&(column, amount): &(usize, Amount)| {
            self.agreement(scope, column, amount) == Some(Agreement::Beyond)
        };
        scope.rows > 2 && !self.amounts.is_empty() && self.amounts.iter().all(is_beyond)
    }

    pub fn begins_with_label(&self) -> bool {
        matches!(self.mark, Mark::Label(column) if self.level.filled.first() == Some(&column))
    }

    /// Whether it is a label that begins its row and names no stranger, followed by nothing but numbers.
    pub fn is_plain_total(&self) -> bool {
        self.claim == Claim::Strong && self.begins_with_label() && self.has_only_numbers
    }

    pub fn is_zero(&self) -> bool {
        self.amounts.iter().all(|(_, amount)| amount.is_zero())
    }

    /// Whether it stands for the rows of one unit or currency, beside totals for the others.
    pub fn has_unit(&self) -> bool {
        !self.units.is_empty()
    }

    /// Whether it has a code that none of these rows has, as a row of its own would.
    pub fn has_own_code(&self, scope: &Scope) -> bool {
        let is_among_rows =
            |&unit: &usize| self.amounts.iter().any(|(column, _)| scope.sums(*column, Some(unit)).is_some());
        !self.units.iter().all(is_among_rows)
    }

    /// Each amount may be the sum of all the rows, or of those with one of the row's units.
    fn agreement(&self, scope: &Scope, column: usize, amount: Amount) -> Option<Agreement> {
        let units = self.units.iter().copied().map(Some).chain([None]);
        units.filter_map(|unit| scope.sums(column, unit)?.agreement(amount)).max()
    }

    pub fn against(&self, scope: &Scope, columns: &Columns) -> Finding {
        let agreements: Vec<_> = self
            .amounts
            .iter()
            .filter_map(|&(column, amount)| match self.agreement(scope, column, amount)? {
                Agreement::Among if columns.ratios.contains(&column) => Some(Agreement::Statistic),
                agreement => Some(agreement),
            })
            .collect();
        let has = |wanted| agreements.contains(&wanted);
        let is_all_sums = agreements.iter().all(|&agreement| agreement == Agreement::Sum);
        // With nothing blank, only its sums tell it from a row of data.
        let is_like_data = !self.leaves_blank && !matches!(self.mark, Mark::Stars(_));
        // A pivot table's total has sums beside means and ratios.
        let is_pivot_total = self.is_plain_total() && has(Agreement::Sum) && scope.rows > 1;
        if has(Agreement::Beyond) {
            Finding::Contradicts
        } else if is_like_data && is_pivot_total {
            Finding::AddsUp
        } else if self.is_statistic && !agreements.is_empty() && !has(Agreement::Among) {
            Finding::Agrees
        } else if has(Agreement::Among) || (is_like_data && !is_all_sums) {
            Finding::Contradicts
        } else if has(Agreement::Sum) && scope.rows > 1 {
            Finding::AddsUp
        } else if has(Agreement::Sum) || has(Agreement::Count) {
            Finding::Agrees
        } else {
            Finding::Open
        }
    }

    /// Whether the rows hold it several times over, as they do with subtotals that nothing marks.
    pub fn is_repeated_in(&self, scope: &Scope) -> bool {
        self.amounts
            .iter()
            .any(|&(column, amount)| scope.sums(column, None).is_some_and(|sums| sums.is_multiple_of(amount)))
    }

    /// Why it is not known to be the total of these rows.
    pub fn fault(&self, scope: &Scope, block: &Block, row: usize, rows: &Rows) -> Fault {
        const REMEDY: &str = "rows may be missing: export it again; set totals = \"drop\" to set totals aside unchecked, or \"keep\" if such rows are data";
        let compared = self
            .amounts
            .iter()
            .filter_map(|&(column, amount)| Some((self.agreement(scope, column, amount)?, column, amount)));
        let fault = match compared.min_by_key(|(agreement, ..)| *agreement) {
            Some((Agreement::Sum, ..)) => undecided(),
            Some((Agreement::Statistic, ..)) if self.is_zero() => undecided(),
            Some((_, column, amount)) => {
                let mut units = self.units.iter().copied().map(Some).chain([None]);
                let sum = units.find_map(|unit| scope.sums(column, unit)).map(|sums| sums.spelled(amount));
                let cell = block.cells(column).at(row);
                let total = excerpt(cell.spelling().trim_ascii());
                let unit = if seconds_of(cell).is_some() { " seconds" } else { "" };
                let figures = format!("{total}, and the rows give {}{unit}", sum.unwrap_or_default());
                Fault::new("the total does not add up: it is", REMEDY)
                    .citing(figures)
                    .in_column(&rows.inputs[column].name)
            }
            None => Fault::new("the row is marked as a total, and has no rows that it sums up", REMEDY),
        };
        rows.locate(fault, block.origin(row))
    }
}

fn undecided() -> Fault {
    Fault::new(
        "the row may be a total or data",
        "set totals = \"drop\" if such rows are totals, or \"keep\" if they are data",
    )
}
