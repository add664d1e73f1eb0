//! CloudWatch metrics, embedded in the log at the end of an invocation.

use std::collections::BTreeMap;

use erpipe_model::TableId;
use percent_encoding::{CONTROLS, utf8_percent_encode};
use serde_json::{Value, json};

const LONGEST_DIMENSION: usize = 1024;

/// A variant's name is the metric's, which alarms and dashboards refer to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Metric {
    /// Files that the function passed on, published or landed.
    Files,
    /// The rows of those files.
    Rows,
    /// Their size as they landed.
    Bytes,
    /// Files that failed on their data.
    FailedFiles,
    /// Messages that go back to their queue.
    Retries,
    /// From landing to this function's end, for the slowest file.
    DelaySeconds,
    /// Files that the sweep sent on their way again.
    Resent,
    /// Sweeps of a tenant that have come to their end.
    Sweeps,
    /// What the sweep found amiss and could not mend.
    Unreconciled,
    /// Tables past their `max_silence`.
    SilentTables,
    /// Sources that could not be pulled, and objects that Infor marks as corrupt.
    PullFailures,
    /// Invocations that pulled, with or without success.
    Pulls,
    /// Sources whose pull stopped at its deadline or its cap on calls.
    PullsCutShort,
}

impl Metric {
    fn unit(self) -> &'static str {
        match self {
            Self::Bytes => "Bytes",
            Self::DelaySeconds => "Seconds",
            _ => "Count",
        }
    }
}

/// The tenant and the table that some trouble is about, as far as they are known.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Subject {
    tenant: String,
    /// `source/TABLE`.
    table: String,
}

impl Subject {
    /// A whole tenant, or none if the name is empty.
    pub fn tenant(name: &str) -> Self {
        Self { tenant: name.to_lowercase(), table: String::new() }
    }

    /// One table.
    pub fn table(id: &TableId) -> Self {
        Self { tenant: id.tenant.clone(), table: format!("{}/{}", id.source, id.table) }
    }
}

/// CloudWatch takes only ASCII as a dimension's value, and no empty one.
fn dimension(name: &str) -> String {
    if name.trim().is_empty() {
        return "-".to_owned();
    }
    utf8_percent_encode(name, CONTROLS).to_string().chars().take(LONGEST_DIMENSION).collect()
}

type Totals = BTreeMap<Metric, u64>;

#[derive(Default)]
pub(crate) struct Metrics {
    totals: Totals,
    troubles: BTreeMap<Subject, Totals>,
}

impl Metrics {
    pub fn add(&mut self, metric: Metric, amount: u64) {
        let total = self.totals.entry(metric).or_default();
        *total = if metric == Metric::DelaySeconds { amount.max(*total) } else { amount + *total };
    }

    pub fn add_trouble(&mut self, metric: Metric, subject: Subject) {
        self.add(metric, 1);
        *self.troubles.entry(subject).or_default().entry(metric).or_default() += 1;
    }

    /// Each distinct set of dimensions is billed while it has values. So only trouble names its tenant and table.
    pub fn lines(&self, environment: &str, function: &str) -> Vec<Value> {
        if self.totals.is_empty() {
            return Vec::new();
        }
        let shared = [("Environment", environment.to_owned()), ("Function", function.to_owned())];
        let mut lines = vec![line(&shared, &self.totals)];
        for (Subject { tenant, table }, totals) in &self.troubles {
            let own = [("Tenant", dimension(tenant)), ("Table", dimension(table))];
            lines.push(line(&[shared.clone(), own].concat(), totals));
        }
        lines
    }
}

fn line(dimensions: &[(&str, String)], totals: &Totals) -> Value {
    let define = |metric: &Metric| json!({ "Name": format!("{metric:?}"), "Unit": metric.unit() });
    let directive = json!({
        "Namespace": "erpipe",
        "Dimensions": [dimensions.iter().map(|(name, _)| name).collect::<Vec<_>>()],
        "Metrics": totals.keys().map(define).collect::<Vec<_>>(),
    });
    let header =
        json!({ "Timestamp": jiff::Timestamp::now().as_millisecond(), "CloudWatchMetrics": [directive] });
    let mut line = json!({ "_aws": header });
    for (name, value) in dimensions {
        line[name] = json!(value);
    }
    for (metric, total) in totals {
        line[format!("{metric:?}")] = json!(total);
    }
    line
}
