//! One pass over a file's rows, which decides of each marked row whether it is a total.

use erpipe_model::Fault;
use erpipe_model::settings::TotalsMode;

use super::amount::{Amount, Sums};
use super::check::{Claim, Finding, Suspect};
use super::columns::Columns;
use super::marks::{Mark, Marked};
use super::scopes::{MOST_LEVELS, Scopes, TotalLevel};
use super::words::Place;
use crate::error::Result;
use crate::rows::{Block, Format, Origin, Rows};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Subtotals {
    LeaveBlanks,
    MayFillAll,
}

enum Verdict {
    /// A total beyond doubt, so that this is a file with totals.
    Proved,
    Total,
    /// A total if another one is proved.
    Unproved,
    /// Counted as data, which a later total has to confirm.
    Doubtful,
    /// Data, unless it turns out to be just like a total.
    Data,
    Wrong,
}

/// What a walk has made of the marked rows so far.
#[derive(Default)]
struct Found {
    /// By their numbers.
    totals: Vec<u64>,
    has_proof: bool,
    unproved: Option<Fault>,
    doubt: Option<Fault>,
    /// Whether no row of amounts has come since a doubtful one.
    ends_in_doubt: bool,
    /// The first marked row of each level that is counted as data.
    kept: Vec<(TotalLevel, Fault)>,
    /// For the first total that is not zero.
    needs_rows: Option<Fault>,
    /// The last total, if it begins with a label that names no group.
    grand_total: Option<Origin>,
}

pub(super) struct Walk<'a> {
    rows: &'a Rows,
    marked: &'a [Marked],
    columns: &'a Columns,
    mode: TotalsMode,
    subtotals: Subtotals,
    /// The number of the last row that is no footer.
    data_end: u64,
    scopes: Scopes,
    /// The last unmarked row.
    above: Vec<Vec<u8>>,
    found: Found,
}

impl<'a> Walk<'a> {
    pub fn new(
        rows: &'a Rows,
        marked: &'a [Marked],
        columns: &'a Columns,
        mode: TotalsMode,
        subtotals: Subtotals,
        data_end: u64,
    ) -> Self {
        let (scopes, above, found) = Default::default();
        Self { rows, marked, columns, mode, subtotals, data_end, scopes, above, found }
    }

    /// The numbers of the rows that are totals, sorted.
    pub fn totals(mut self) -> Result<Vec<u64>> {
        let is_marked = |row| self.mark_of(row).is_some();
        // SAP can put each total above its rows.
        let goes_up = is_marked(1) && !is_marked(self.rows.count());
        for index in in_order(self.rows.blocks.len(), goes_up) {
            self.walk_block(&self.rows.spool.load(&self.rows.blocks[index])?, goes_up)?;
        }
        let Found { mut totals, has_proof, unproved, doubt, ends_in_doubt, kept, needs_rows, grand_total } =
            self.found;
        let has_no_data = totals.len() as u64 == self.rows.count();
        let like_a_total = kept.into_iter().find(|(level, _)| self.scopes.has_totals_of(level));
        let overtaken = grand_total
            .filter(|total| !goes_up && totals.last() == Some(&total.row) && total.row < self.data_end);
        let faults = [
            like_a_total.map(|(_, fault)| fault),
            doubt.filter(|_| has_proof || (ends_in_doubt && !goes_up)),
            unproved.filter(|_| !has_proof && !has_no_data),
            needs_rows.filter(|_| has_no_data && self.mode == TotalsMode::Check),
            overtaken
                .filter(|_| self.mode == TotalsMode::Check)
                .map(|total| self.rows.locate(rows_below_total(), total)),
        ];
        if let Some(fault) = faults.into_iter().flatten().next() {
            return Err(fault.into());
        }
        totals.sort_unstable();
        Ok(totals)
    }

    fn mark_of(&self, row: u64) -> Option<Mark> {
        let index = self.marked.binary_search_by_key(&row, |marked| marked.row).ok()?;
        Some(self.marked[index].mark)
    }

    fn walk_block(&mut self, block: &Block, goes_up: bool) -> Result<()> {
        // Each distinct value is read once.
        let read = |&column: &usize| -> (usize, Vec<_>) {
            (column, block.cells(column).values().map(|value| Amount::of(value).map(Sums::of)).collect())
        };
        let amounts: Vec<_> = self.columns.amounts.iter().map(read).collect();
        let look_up = |&column: &usize| -> (usize, Vec<_>) {
            (column, block.cells(column).values().map(|value| self.columns.unit(column, value)).collect())
        };
        let units: Vec<_> = self.columns.unit_columns.iter().map(look_up).collect();
        let mut unmarked = None;
        for row in in_order(block.rows(), goes_up) {
            let mark = self.mark_of(block.origin(row).row);
            if let Some(mark) = mark {
                self.remember(block, unmarked.take());
                if self.is_total(block, row, mark)? {
                    continue;
                }
            } else {
                unmarked = Some(row);
            }
            let scope = self.scopes.for_row();
            for (column, by_id) in &amounts {
                let Some(sums) = by_id[block.cells(*column).ids.get(row)] else { continue };
                self.found.ends_in_doubt &= mark.is_some();
                scope.add(*column, None, sums);
                for unit in
                    units.iter().filter_map(|(column, by_id)| by_id[block.cells(*column).ids.get(row)])
                {
                    scope.add(*column, Some(unit), sums);
                }
            }
        }
        self.remember(block, unmarked);
        Ok(())
    }

    fn remember(&mut self, block: &Block, unmarked: Option<usize>) {
        let Some(row) = unmarked else { return };
        let spelling = |column| block.cells(column).at(row).spelling().trim_ascii().to_vec();
        self.above = (0..self.rows.inputs.len()).map(spelling).collect();
    }

    fn is_total(&mut self, block: &Block, row: usize, mark: Mark) -> Result<bool> {
        let cells: Vec<_> = (0..self.rows.inputs.len()).map(|column| block.cells(column).at(row)).collect();
        let suspect = Suspect::of(&cells, &self.above, mark, self.columns);
        let may_fill_all = match suspect.claim {
            Claim::Certain => true,
            Claim::Strong if self.subtotals == Subtotals::MayFillAll => true,
            Claim::Strong | Claim::Star if suspect.begins_with_label() => true,
            _ => matches!(mark, Mark::Label(_)) && suspect.has_only_numbers,
        };
        if !suspect.leaves_blank && !may_fill_all {
            return Ok(false);
        }
        let is_folded = self.scopes.has_just_closed(&suspect.level) && !suspect.has_unit();
        let scopes = self.scopes.for_total(&suspect.level);
        let findings: Vec<_> = scopes.iter().map(|scope| suspect.against(scope, self.columns)).collect();
        let best = findings.iter().copied().max().unwrap_or(Finding::Open);
        let evidence = Evidence {
            finding: if is_folded { best.max(Finding::Open) } else { best },
            is_telling: self.rows.format == Format::List
                || scopes.iter().any(|scope| suspect.is_telling(scope)),
            is_repeated: scopes.last().is_some_and(|all| suspect.is_repeated_in(all)),
            exceeds_all: scopes.last().is_some_and(|all| suspect.exceeds(all)),
            has_own_code: scopes.last().is_some_and(|all| suspect.has_own_code(all)),
            is_last: block.origin(row).row >= self.data_end,
            has_proof: self.found.has_proof,
        };
        // Its own level's rows, or all rows for the first of its level.
        let fault = || suspect.fault(scopes[1], block, row, self.rows);
        let found = &mut self.found;
        match verdict(&suspect, &evidence, self.mode) {
            Verdict::Wrong => return Err(fault().into()),
            Verdict::Proved => found.has_proof = true,
            Verdict::Total => {}
            Verdict::Unproved => _ = found.unproved.get_or_insert_with(fault),
            kept @ (Verdict::Doubtful | Verdict::Data) => {
                if matches!(kept, Verdict::Doubtful) {
                    found.doubt.get_or_insert_with(fault);
                    found.ends_in_doubt = true;
                }
                let is_new = found.kept.iter().all(|(level, _)| *level != suspect.level);
                if is_new && suspect.leaves_blank && found.kept.len() < MOST_LEVELS {
                    found.kept.push((suspect.level.clone(), fault()));
                }
                return Ok(false);
            }
        }
        if !suspect.is_zero() {
            found.needs_rows.get_or_insert_with(fault);
        }
        // The sum of every row so far shows that a doubtful one among them is data.
        if findings.last() == Some(&Finding::AddsUp) && !found.ends_in_doubt {
            found.doubt = None;
        }
        let is_grand = suspect.level.place == Some(Place::Alone) && suspect.begins_with_label();
        found.grand_total = is_grand.then(|| block.origin(row));
        found.totals.push(block.origin(row).row);
        self.scopes.close(suspect.level);
        Ok(true)
    }
}

/// What the rest of the file says of a marked row.
struct Evidence {
    finding: Finding,
    /// Whether chance is unlikely to make it add up.
    is_telling: bool,
    /// Whether the rows hold it several times over.
    is_repeated: bool,
    exceeds_all: bool,
    has_own_code: bool,
    is_last: bool,
    /// Whether an earlier total is proved.
    has_proof: bool,
}

fn verdict(suspect: &Suspect, evidence: &Evidence, mode: TotalsMode) -> Verdict {
    let looks_like_total = suspect.is_bare && suspect.mark != Mark::Gap;
    let may_be_chance = !evidence.is_telling && !evidence.has_proof;
    let may_name_itself = evidence.has_own_code || matches!(suspect.mark, Mark::Label(_));
    let is_odd_as_data = suspect.is_plain_total() || (evidence.exceeds_all && suspect.begins_with_label());
    match (suspect.claim, evidence.finding) {
        (Claim::Certain, Finding::Contradicts) if mode == TotalsMode::Check => Verdict::Wrong,
        (Claim::Certain, _) => Verdict::Proved,
        (Claim::OwnRow, _) => Verdict::Data,
        _ if looks_like_total && mode == TotalsMode::Drop => Verdict::Total,
        (Claim::Star, _) if may_be_chance => Verdict::Data,
        (_, Finding::AddsUp) if suspect.has_own_text && !evidence.has_proof => Verdict::Unproved,
        (Claim::Weak, Finding::AddsUp) if may_be_chance && may_name_itself => Verdict::Unproved,
        (_, Finding::AddsUp) if may_be_chance && !suspect.leaves_blank && !suspect.has_only_numbers => {
            Verdict::Unproved
        }
        (_, Finding::AddsUp) => Verdict::Proved,
        (Claim::Strong, Finding::Agrees) if looks_like_total => Verdict::Proved,
        (_, Finding::Agrees) if evidence.has_proof || (looks_like_total && evidence.is_last) => {
            Verdict::Total
        }
        (_, Finding::Agrees | Finding::Open) if looks_like_total => Verdict::Unproved,
        (Claim::Strong, _) if evidence.is_last && is_odd_as_data => Verdict::Doubtful,
        _ if looks_like_total || evidence.is_repeated => Verdict::Doubtful,
        _ => Verdict::Data,
    }
}

fn rows_below_total() -> Fault {
    Fault::new(
        "rows follow the total, and may be a footer or another table",
        "export the table alone, or set totals = \"drop\" if they are more of its rows",
    )
}

fn in_order(count: usize, goes_up: bool) -> impl Iterator<Item = usize> {
    (0..count).map(move |index| if goes_up { count - 1 - index } else { index })
}
