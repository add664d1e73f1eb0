//! A query under construction, as named steps of which each reads the one before.

use super::dialect::Dialect;

pub(super) struct Query {
    pub dialect: Dialect,
    steps: Vec<String>,
    /// What has every landed row, for the steps on the side.
    pub source: String,
    /// What the next step reads: a table, or the name of a step.
    last: String,
}

impl Query {
    pub fn from(dialect: Dialect, table: String) -> Self {
        Self { dialect, steps: Vec::new(), source: table.clone(), last: table }
    }

    /// Adds a step on the side, and returns the name by which later ones read it.
    pub fn define(&mut self, name: &str, sql: &str) -> String {
        let name = self.dialect.working_name(name);
        self.steps.push(format!("{name} AS (\n  {sql}\n)"));
        name
    }

    /// Adds the next step. `sql` is given what it is to read.
    pub fn then(&mut self, name: &str, sql: impl FnOnce(&str) -> String) {
        self.last = self.define(name, &sql(&self.last));
    }

    /// As [`then`](Self::then), for a step that all later ones are to take for the raw table.
    pub fn narrow_source(&mut self, name: &str, sql: impl FnOnce(&str) -> String) {
        self.then(name, sql);
        self.source.clone_from(&self.last);
    }

    /// Ends the query with a SELECT, which is given what it is to read.
    pub fn finish(self, select: impl FnOnce(&str) -> String) -> String {
        let select = select(&self.last);
        if self.steps.is_empty() { select } else { format!("WITH {}\n{select}", self.steps.join(", ")) }
    }
}
