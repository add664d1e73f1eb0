//! Pulls a table's changes through Compass.
//!
//! A file holds all rows of a range of `infor.lastmodified()`, never part of a millisecond. The range
//! is claimed in the journal before the file lands, and names it. So whichever pull finishes the
//! claim, from whichever query, lands the same range under the same key.
//!
//! A query may fail because it has too much to sort. The next one then covers half of its time.

use std::sync::Arc;
use std::time::Duration;

use erpipe_model::keys;
use jiff::Timestamp;

use super::state::{CompassState, SubmittedQuery};
use super::{QueryJob, QueryRow, QueryRows};
use crate::gateway::Gateway;
use crate::journal::Journal;
use crate::pending::PendingFile;
use crate::spelling::{
    COMPASS_ENDING, earlier, literal, parse_time, time_in_name, time_literal, whole_milliseconds,
};
use crate::table::Route;
use crate::turns::Progress;
use crate::{Error, PulledTable, Result, TableReport};

/// The column that the query adds, and that does not land.
const MODIFIED: &str = "erpipe_lastmodified";
/// Results last about 20 hours.
const RESULT_LIFETIME: Duration = Duration::from_secs(19 * 3600);
const SHORTEST_SPAN_SECONDS: u64 = 60;
/// After a result of fewer pages, the next query may cover twice the time.
const SMALL_RESULT_PAGES: u64 = 100;

enum Interruption {
    /// Another pull wrote to the journal first.
    Overtaken,
    Failed(Error),
}

impl From<Error> for Interruption {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

type Interruptible<T = ()> = std::result::Result<T, Interruption>;

/// Compass has no strict `>`, but counts in milliseconds.
fn changes_sql(table: &str, after: Option<Timestamp>, until: Timestamp) -> Result<String> {
    let from = after.and_then(|after| after.checked_add(Duration::from_millis(1)).ok());
    let lower = from.map(|from| format!("infor.lastmodified() >= {} AND ", time_literal(from)));
    Ok(format!(
        "SELECT infor.lastmodified() AS {MODIFIED}, * FROM infor.includedeleted({}) \
         WHERE {}infor.lastmodified() <= {} ORDER BY {MODIFIED}",
        literal(table)?,
        lower.unwrap_or_default(),
        time_literal(until)
    ))
}

/// Runs the pull's own query over the last second.
pub fn check(gateway: &Arc<Gateway>, table: &PulledTable) -> Result<()> {
    let now = whole_milliseconds(Timestamp::now());
    let sql = changes_sql(&table.name, Some(earlier(now, Duration::from_secs(1))), now)?;
    super::query(gateway.clone(), &sql)?.next().transpose()?;
    Ok(())
}

pub struct CompassPull<'a> {
    route: Route<'a>,
    journal: Journal<'a, CompassState>,
    /// The id of the last query that this pull has submitted.
    own_query: Option<String>,
}

impl<'a> CompassPull<'a> {
    pub fn open(route: Route<'a>) -> Result<Self> {
        let journal = Journal::open(route.stores.lake, route.journal_folder(keys::compass_pulls))?;
        Ok(Self { route, journal, own_query: None })
    }

    /// Waits for one long poll at most. A query that takes longer waits in the journal.
    pub fn take_turn(&mut self, files: usize, report: &mut TableReport) -> Result<Progress> {
        let outcome = match self.journal.state().query.clone() {
            Some(query) => self.resume(query, files, report),
            None => self.start(files, report),
        };
        match outcome {
            Ok(progress) => Ok(progress),
            Err(Interruption::Overtaken) => Ok(Progress::Unfinished),
            Err(Interruption::Failed(error)) => {
                // A result that cannot be used stays so, and the next pull starts a new query.
                if matches!(error, Error::Data { .. }) {
                    self.journal.append(self.with_query(None))?;
                }
                Err(error)
            }
        }
    }

    fn with_query(&self, query: Option<SubmittedQuery>) -> CompassState {
        CompassState { query, ..self.journal.state().clone() }
    }

    fn record(&mut self, progress: CompassState) -> Interruptible {
        if self.journal.append(progress)? { Ok(()) } else { Err(Interruption::Overtaken) }
    }

    fn is_own(&self, query: &SubmittedQuery) -> bool {
        self.own_query.as_ref() == Some(&query.id)
    }

    /// The rows up to and including this time have landed, or are not wanted.
    fn passed(&self) -> Option<Timestamp> {
        let before_since = self.route.source.since.map(|since| earlier(since, Duration::from_millis(1)));
        self.journal.state().landed.or(before_since)
    }

    fn resume(
        &mut self,
        query: SubmittedQuery,
        files: usize,
        report: &mut TableReport,
    ) -> Interruptible<Progress> {
        let is_own = self.is_own(&query);
        if query.submitted > earlier(Timestamp::now(), RESULT_LIFETIME) {
            match self.follow(query, files, report) {
                Err(Interruption::Failed(Error::Refused { .. })) if !is_own => {}
                outcome => return outcome,
            }
        }
        report.notes.push("Compass no longer has an earlier pull's query, so a new one goes on".into());
        self.record(self.with_query(None))?;
        Ok(Progress::Unfinished)
    }

    fn start(&mut self, files: usize, report: &mut TableReport) -> Interruptible<Progress> {
        let CompassState { claimed, span_seconds, .. } = *self.journal.state();
        let gateway = self.route.gateway;
        let after = self.passed();
        // Newer rows wait for the next pull, because others of their time may still turn up.
        let settled = earlier(Timestamp::now(), gateway.http.tuning.lateness);
        let until = span_seconds
            .and_then(|span| {
                after.unwrap_or(Timestamp::UNIX_EPOCH).checked_add(Duration::from_secs(span)).ok()
            })
            .filter(|until| *until < settled);
        let end = until.unwrap_or(settled).max(claimed.unwrap_or(Timestamp::MIN));
        let job = QueryJob::submit(gateway.clone(), &changes_sql(&self.route.table.name, after, end)?)?;
        self.own_query = Some(job.id.clone());
        self.follow(SubmittedQuery { id: job.id, submitted: job.submitted, offset: 0, until }, files, report)
    }

    /// A quick query that finds nothing leaves no entry.
    fn follow(
        &mut self,
        query: SubmittedQuery,
        files: usize,
        report: &mut TableReport,
    ) -> Interruptible<Progress> {
        let job = QueryJob {
            gateway: self.route.gateway.clone(),
            id: query.id.clone(),
            submitted: query.submitted,
        };
        match job.poll(query.offset) {
            Ok(Some(rows)) => self.land_rows(rows, query, files, report),
            Ok(None) => {
                self.record(self.with_query(Some(query)))?;
                Ok(Progress::Unfinished)
            }
            Err(failure @ Error::Data { .. }) => {
                self.journal.append(self.after_failure(&query))?;
                Err(failure.into())
            }
            Err(error) => self.keep_if_cut_short(error, &query),
        }
    }

    fn after_failure(&self, query: &SubmittedQuery) -> CompassState {
        let start = self.passed().unwrap_or(Timestamp::UNIX_EPOCH);
        let covered = query.until.unwrap_or(query.submitted).duration_since(start).as_secs();
        let half = u64::try_from(covered / 2).unwrap_or(0);
        CompassState { span_seconds: Some(half.max(SHORTEST_SPAN_SECONDS)), ..self.with_query(None) }
    }

    fn new_file(&self) -> PendingFile {
        let what = "a file of rows that Compass cannot split by time".to_owned();
        PendingFile::new(
            self.route.gateway.http.tuning.max_file_bytes,
            what,
            "pull this table with via = \"objects\"",
        )
    }

    fn land_rows(
        &mut self,
        mut rows: QueryRows,
        mut query: SubmittedQuery,
        mut files_left: usize,
        report: &mut TableReport,
    ) -> Interruptible<Progress> {
        let mut file = self.new_file();
        let mut last = None;
        while let Some(row) = rows.next() {
            let mut row = row.or_else(|error| self.keep_if_cut_short(error, &query))?;
            let modified = self.take_modified(&mut row, last)?;
            let end = match self.journal.state().claimed {
                Some(claimed) => Some(claimed).filter(|claimed| modified > *claimed),
                None => last.filter(|last| modified > *last && file.records >= rows.page_rows()),
            };
            if let Some(end) = end {
                let records = file.records;
                self.land(std::mem::replace(&mut file, self.new_file()), end, &query, report)?;
                query.offset += records;
                self.record(CompassState {
                    landed: Some(end),
                    claimed: None,
                    ..self.with_query(Some(query.clone()))
                })?;
                files_left -= 1;
                if files_left == 0 {
                    return Ok(Progress::Unfinished);
                }
            }
            file.write(format!("{row}\n").as_bytes())?;
            file.records += 1;
            last = Some(modified);
        }
        let end = self.journal.state().claimed.or(last);
        let result_rows = query.offset + file.records;
        if let Some(end) = end {
            self.land(file, end, &query, report)?;
        }
        self.finish(&query, end, result_rows)
    }

    fn finish(
        &mut self,
        query: &SubmittedQuery,
        end: Option<Timestamp>,
        result_rows: u64,
    ) -> Interruptible<Progress> {
        let CompassState { landed, mut span_seconds, .. } = *self.journal.state();
        if query.until.is_none() {
            span_seconds = None;
        } else if result_rows < SMALL_RESULT_PAGES * self.route.gateway.http.tuning.page_rows {
            span_seconds = span_seconds.map(|span| span.saturating_mul(2));
        }
        let landed = landed.max(end).max(query.until);
        self.record(CompassState { landed, claimed: None, query: None, span_seconds })?;
        let has_reached_present = self.is_own(query) && query.until.is_none();
        Ok(if has_reached_present { Progress::Done } else { Progress::Unfinished })
    }

    /// Leaves the query to the next pull, which need not wait for it again.
    fn keep_if_cut_short<T>(&mut self, error: Error, query: &SubmittedQuery) -> Interruptible<T> {
        if matches!(error, Error::CutShort { .. }) {
            self.record(self.with_query(Some(query.clone())))?;
        }
        Err(error.into())
    }

    fn take_modified(&self, row: &mut QueryRow, last: Option<Timestamp>) -> Result<Timestamp> {
        let position = row.0.iter().position(|(name, _)| name.eq_ignore_ascii_case(MODIFIED));
        let text = position.and_then(|at| serde_json::from_str::<String>(row.0.remove(at).1.get()).ok());
        let found = match text.as_deref().and_then(parse_time).map(whole_milliseconds) {
            Some(time) if Some(time) >= last && Some(time) > self.journal.state().landed => return Ok(time),
            Some(time) => format!("a row modified at {time} out of order"),
            None => "a row without a time from infor.lastmodified()".into(),
        };
        Err(Error::data(format!("Compass sent {found}\n  pull this table with via = \"objects\"")))
    }

    fn land(
        &mut self,
        file: PendingFile,
        end: Timestamp,
        query: &SubmittedQuery,
        report: &mut TableReport,
    ) -> Interruptible {
        // A claim's rows may all have newer variations by now.
        if file.records > 0 {
            if self.journal.state().claimed.is_none() {
                self.record(CompassState { claimed: Some(end), ..self.with_query(Some(query.clone())) })?;
            }
            let key = format!("{}{}{COMPASS_ENDING}", self.route.landing_folder(), time_in_name(end));
            let records = file.records;
            report.count(file.land(self.route.stores.landing, &key)?, records);
        }
        Ok(())
    }
}
