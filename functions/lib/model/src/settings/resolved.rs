//! The settings that hold for a tenant or a table, once all layers have had their say.
//!
//! Each field is filled by one line of [`SETTINGS`](super::SETTINGS), which says what it means to users.

use std::collections::BTreeMap;

use encoding_rs::Encoding;

use crate::guard::Guard;
use crate::kind::Kind;
use crate::names;
use crate::notation::{DateOrder, DecimalMark};
use crate::partitioning::Partitioning;
use crate::types::Type;
use crate::views::Target;

/// What a table's files are to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoadMode {
    /// Each adds to the rows before it.
    Changes,
    /// Each is the whole table.
    Snapshot,
    /// Each folder of them is the whole table.
    SnapshotFolder,
}

/// What becomes of the rows that are marked as totals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TotalsMode {
    /// They are set aside, and a sum that does not add up fails its file.
    #[default]
    Check,
    /// They are set aside.
    Drop,
    /// They are data.
    Keep,
}

/// How a column's codes of digits are padded with zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Padding {
    /// To the length that the dictionary gives the field.
    ToFieldLength,
    /// To this length. 0 leaves them as they come.
    To(u16),
}

/// What a source pulls from Infor.
#[derive(Clone, Debug, Default)]
pub struct IonapiSettings {
    /// The name of the secret with the `.ionapi` file.
    pub secret: Option<String>,
    /// As Infor spells them.
    pub tables: Vec<String>,
    /// Whether rows are queried, instead of objects downloaded.
    pub via_compass: bool,
    /// Where a table's first pull starts.
    pub since: Option<jiff::Timestamp>,
    /// The most calls to Infor in one pull.
    pub max_calls: Option<u64>,
}

impl IonapiSettings {
    /// With a pull every 15 minutes, this is 38% of the daily calls of Infor OS Essentials.
    pub const DEFAULT_MAX_CALLS: u64 = 1000;
}

/// Everything that applies to one table: its own settings over those of its source.
#[derive(Clone, Debug, Default)]
pub struct TableSettings {
    /// That of the table's source.
    pub kind: Kind,
    /// Finds the table in a key below the source, in place of the standard layout.
    pub pattern: Option<regex::Regex>,
    /// Those of the table's source.
    pub ionapi: IonapiSettings,
    /// The decimal mark of numbers that are written for the eye.
    pub decimal: Option<DecimalMark>,
    /// Whether the day or the month comes first.
    pub date_order: Option<DateOrder>,
    /// Of text without a BOM, where it is not UTF-8.
    pub encoding: Option<&'static Encoding>,
    /// Of delimited text, in place of the one that is found.
    pub delimiter: Option<u8>,
    /// Counted from 1, in place of the one that is found.
    pub header_line: Option<u64>,
    /// Whether quotes enclose the values of delimited text. `None` leaves it to each file.
    pub quotes: Option<bool>,
    /// For sheets, lists and delimited text.
    pub totals: TotalsMode,
    /// The sheet, the member of an archive, or the dotted path in JSON or XML that holds the rows.
    pub rows_from: Option<String>,
    /// Stands over a dictionary's key and the built-in one.
    pub key: Option<Vec<String>>,
    /// Stands over the producer's own sequence.
    pub order_by: Option<Vec<String>>,
    /// `None` leaves it to each file's name and columns.
    pub load: Option<LoadMode>,
    /// The guards that hold none of its files.
    pub guards_off: Vec<Guard>,
    /// By how many percent a snapshot may be smaller than the one before, where it is not the default.
    pub max_shrink: Option<u8>,
    /// Whether `change_flags` is off.
    pub ignores_flags: bool,
    /// Declared types, by normalised technical name or by a pattern. [`declared_type`](Self::declared_type) looks one up.
    pub types: BTreeMap<String, Type>,
    /// By normalised technical name.
    pub pad: BTreeMap<String, Padding>,
    /// Whether bad values go to `_rescued` instead of failing their file.
    pub rescues: bool,
    /// Whether `names` is `english`. `None` leaves it to the kind.
    pub english: Option<bool>,
    /// Of the dictionary's texts, where it is not English.
    pub language: Option<String>,
    /// Whether amounts move to their currency's true decimals.
    pub shifts_currency: bool,
    /// Where the views are, if not under the table's own name.
    pub target: Option<Target>,
    /// New names, by normalised technical name.
    pub rename: BTreeMap<String, String>,
    /// The normalised technical names of the columns that are written nowhere.
    pub exclude: Vec<String>,
    /// The columns and patterns that the table's own section names, and which it should therefore have.
    pub mentioned: Vec<String>,
    /// How each file's rows are split.
    pub partition: Option<Partitioning>,
    /// Whether that is set for this very table, rather than for its source.
    pub has_own_partition: bool,
    /// What the names of CSV exports start with, if there are any.
    pub export: Option<String>,
    /// Whether `export.neutralise_formulas` is off.
    pub exports_formulas: bool,
    /// Whether `current` is `dynamic-table`.
    pub is_dynamic: Option<bool>,
    /// How far a dynamic table may lag.
    pub target_lag_seconds: Option<i64>,
    /// How long the table may go without a file.
    pub max_silence_seconds: Option<i64>,
}

impl TableSettings {
    /// Whether a guard is on.
    pub fn has_guard(&self, guard: Guard) -> bool {
        !self.guards_off.contains(&guard)
    }

    /// The defaults of a kind of source.
    pub fn of_kind(kind: Kind) -> Self {
        Self { kind, ..Self::default() }
    }

    /// The form in which two technical names of one column are equal.
    pub fn normalise(&self, name: &str) -> String {
        self.kind.name_matching().normalise(name)
    }

    /// The type for a column's own name, else that of the longest pattern that fits it.
    pub fn declared_type(&self, column: &str) -> Option<Type> {
        self.best_fit(&self.types, column)
    }

    /// The same for its padding.
    pub fn padding(&self, column: &str) -> Option<Padding> {
        self.best_fit(&self.pad, column)
    }

    fn best_fit<T: Copy>(&self, by_pattern: &BTreeMap<String, T>, column: &str) -> Option<T> {
        if by_pattern.is_empty() {
            return None;
        }
        let name = self.normalise(column);
        let fitting = by_pattern.iter().filter(|(pattern, _)| names::fits(pattern, &name));
        fitting.max_by_key(|(pattern, _)| (**pattern == name, pattern.len())).map(|(_, set)| *set)
    }

    /// Whether any setting names this very column.
    pub fn names_column(&self, column: &str) -> bool {
        let name = self.normalise(column);
        let partitioned = self.partition.iter().flat_map(Partitioning::terms).map(|term| &term.column);
        let listed = self.key.iter().chain(&self.order_by).flatten().chain(partitioned);
        let mut all = listed
            .chain(self.types.keys())
            .chain(self.pad.keys())
            .chain(self.rename.keys())
            .chain(&self.exclude);
        all.any(|other| self.normalise(other) == name)
    }

    /// Whether the column with this technical name is written nowhere.
    pub fn excludes(&self, column: &str) -> bool {
        self.exclude.iter().any(|pattern| names::fits(pattern, &self.normalise(column)))
    }
}

/// How a tenant's Snowflake account is reached, and how it reaches the lake.
#[derive(Clone, Debug, Default)]
pub struct SnowflakeSettings {
    /// `None` for a tenant that gets Parquet alone.
    pub account: Option<String>,
    /// Where it is not named like the tenant.
    pub database: Option<String>,
    /// The name of the secret with the private key.
    pub secret: Option<String>,
    /// The service user, where the secret names none.
    pub user: Option<String>,
    /// The role that owns erpipe's objects.
    pub role: Option<String>,
    /// The virtual warehouse that runs erpipe's statements.
    pub warehouse: Option<String>,
    /// The account's address, where it is not the usual one.
    pub url: Option<String>,
    /// Through which Snowflake reads the lake.
    pub storage_integration: Option<String>,
    /// The ARN of the topic that announces new parts.
    pub sns_topic: Option<String>,
    /// The ARN of the role that the integration assumes.
    pub aws_role: Option<String>,
    /// What the integration shows when it assumes that role.
    pub external_id: Option<String>,
}

/// What stands outside `[sources]`.
#[derive(Clone, Debug, Default)]
pub struct TenantSettings {
    /// Whether the files of a tenant without a folder in the configuration fail.
    pub known_tenants_only: bool,
    /// The section `[snowflake]`.
    pub snowflake: SnowflakeSettings,
    /// Each dead-letter queue's URL, with that of the queue it serves.
    pub dead_letter_queues: BTreeMap<String, String>,
}
