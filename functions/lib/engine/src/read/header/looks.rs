//! Tells a row of headings from a row of values, by the rows below it.

use erpipe_model::value::temporal;

use super::candidate::{Candidate, is_data};

/// What people write where a number is missing.
const PLACEHOLDERS: [&str; 12] =
    ["n/a", "na", "n.a.", "#n/a", "nan", "null", "none", "nil", "unknown", "tbd", "missing", "k.a."];

/// A heading that is a number or a date names a period.
#[derive(Clone, Copy, PartialEq)]
enum Period {
    Year,
    /// A month's or a week's number.
    Ordinal,
    /// Such as `202601`, `2026.01`, `01.2026` or a whole date.
    Dated,
}

fn period(cell: &str) -> Option<Period> {
    let is_year = |digits: &str| digits.len() == 4 && matches!(digits.parse(), Ok(1950..=2100_u16));
    let is_month = |year: Option<&str>| year.is_some_and(is_year) && matches!(cell.len(), 6..=8);
    if is_year(cell) {
        Some(Period::Year)
    } else if matches!(cell.parse(), Ok(0..=53_u8)) {
        Some(Period::Ordinal)
    } else if is_month(cell.get(..4))
        || is_month(cell.rsplit('.').next())
        || temporal::read_date(cell.as_bytes()).is_some()
    {
        Some(Period::Dated)
    } else {
        None
    }
}

fn column(below: &[Candidate], index: usize) -> Vec<&str> {
    below.iter().map(|row| row.cell(index)).filter(|cell| !cell.is_empty()).collect()
}

/// Whether a row is of one kind with those below it, so that it cannot be their header.
pub(super) fn is_values(row: &Candidate, below: &[Candidate]) -> bool {
    let mut ordinals = Vec::new();
    for (index, cell) in row.cells.iter().enumerate().filter(|(_, cell)| !cell.is_empty()) {
        let values = column(below, index);
        let is_like_all =
            |is_like: &dyn Fn(&str) -> bool| !values.is_empty() && values.iter().all(|value| is_like(value));
        if !is_data(cell) {
            let has_digit = cell.bytes().any(|byte| byte.is_ascii_digit());
            // K-100 above K-200, or EUR above EUR and EUR.
            let is_code = has_digit && is_like_all(&|value| differ_only_in_digits(cell, value));
            if is_code || (values.len() > 1 && is_like_all(&|value| value == cell)) {
                return !below.iter().all(|other| other.cells == row.cells);
            }
            continue;
        }
        match period(cell) {
            Some(Period::Ordinal) => ordinals.extend(cell.parse::<u8>()),
            Some(own) if !is_like_all(&|value| period(value) == Some(own)) => {}
            _ => return true,
        }
    }
    let counts_up = ordinals.len() > 2 && ordinals.windows(2).all(|pair| pair[1] == pair[0] + 1);
    (!ordinals.is_empty() && !counts_up) || row.filled().all(|cell| is_data(cell))
}

fn differ_only_in_digits(one: &str, other: &str) -> bool {
    let without_digits = |text| str::chars(text).filter(|c| !c.is_ascii_digit());
    without_digits(one).eq(without_digits(other))
}

/// Whether a row has words where those below it have numbers or dates, as only a header does.
pub(super) fn stands_out(row: &Candidate, below: &[Candidate]) -> bool {
    !row.has_data() && !words_above_data(row, below, 1).is_empty()
}

/// Whether a row below the header reads as more of it: labels, units or types above numbers and dates.
pub(super) fn is_more_headings(row: &Candidate, below: &[Candidate]) -> bool {
    if row.has_data() {
        return false;
    }
    let is_heading = |word: &&str| {
        word.contains(char::is_alphabetic) && !PLACEHOLDERS.contains(&word.to_lowercase().as_str())
    };
    let mut words = words_above_data(row, below, 2);
    if !words.iter().all(is_heading) {
        return false;
    }
    // One code in capitals may as well be the first of a column of codes.
    words.retain(|word| !word.contains(|c: char| c.is_ascii_digit()));
    words.len() > 1
        || words.iter().any(|word| word.contains(char::is_lowercase) || word.starts_with(['[', '(']))
}

/// The row's cells in the columns that hold at least `least` values below it, and only numbers or dates.
fn words_above_data<'a>(row: &'a Candidate, below: &[Candidate], least: usize) -> Vec<&'a str> {
    let mut words = Vec::new();
    for (index, cell) in row.cells.iter().enumerate().filter(|(_, cell)| !cell.is_empty()) {
        let mut values = column(below, index);
        // A header may come again, and a total has its label.
        values.retain(|value| value != cell);
        let data = values.iter().filter(|value| is_data(value)).count();
        if data >= least && (data == values.len() || (least == 1 && 2 * data >= values.len())) {
            words.push(cell.as_str());
        }
    }
    words
}
