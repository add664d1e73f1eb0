//! Every setting, once: where it stands, what it means, and how its value is read.

use toml::Value;

use super::resolved::{LoadMode, TableSettings, TenantSettings, TotalsMode};
use super::values::{
    Parsed, account, calls, choice, count, declared_type, delimiter, encoding, flag, guards, instant, kind,
    language, new_name, padding, pattern, percent, range, seconds, target, terms, text, texts,
};
use crate::limits;
use crate::notation::{DateOrder, DecimalMark};
use crate::partitioning::Partitioning;

/// Where in a settings file a setting may stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// At the top of `defaults.toml`.
    Shared,
    /// At the top of any file.
    Tenant,
    /// On a source.
    Source,
    /// On a table, or on its source as a default.
    Table,
    /// On a table and nowhere else.
    OneTable,
}

/// What the settings are applied to, one after another.
#[derive(Default)]
pub(super) struct Resolved {
    pub tenant: TenantSettings,
    pub table: TableSettings,
}

/// One setting, for the parser and for the reference page.
pub struct Setting {
    /// With a dot where it belongs to a group, as in `snowflake.role`.
    pub name: &'static str,
    /// Where it may stand.
    pub level: Level,
    /// A value, in TOML.
    pub example: &'static str,
    /// In Markdown, for users.
    pub meaning: &'static str,
    /// Whether the value is a map whose members each stand over those of lower layers.
    pub(super) is_map: bool,
    /// Takes the value, and for a map the member's name.
    pub(super) apply: fn(&mut Resolved, &Value, &str) -> Parsed<()>,
}

/// Each entry reads `Level "name" = "example", "meaning", |to, value| how it is stored;`. A map has
/// `by member` after its name.
macro_rules! settings {
    ($($level:ident $name:literal $(by $member:ident)? = $example:literal, $meaning:literal, |$to:ident, $value:ident| $apply:expr;)*) => {
        /// Every setting, in the order of the reference page.
        pub const SETTINGS: &[Setting] = &[$(Setting {
            name: $name,
            level: Level::$level,
            example: $example,
            meaning: $meaning,
            is_map: !stringify!($($member)?).is_empty(),
            apply: |$to, $value, _member| {
                $(let $member = _member;)?
                $apply;
                Ok(())
            },
        }),*];
    };
}

settings! {
    Shared "known_tenants_only" = "true", "Fail the files of a tenant that has no folder in the configuration.",
        |to, value| to.tenant.known_tenants_only = flag(value)?;
    Shared "aws.dead_letter_queues" by queue = "{ \"DEAD_URL\" = \"QUEUE_URL\" }", "The queues that `replay` empties. Terraform sets it.",
        |to, value| to.tenant.dead_letter_queues.insert(queue.to_owned(), text(value)?);
    Tenant "snowflake.account" = "\"myorg-myaccount\"", "The account. A tenant without one gets Parquet alone.",
        |to, value| to.tenant.snowflake.account = Some(account(value)?);
    Tenant "snowflake.database" = "\"PROD_{tenant}\"", "The tenant's own database. Default: the tenant's name.",
        |to, value| to.tenant.snowflake.database = Some(text(value)?);
    Tenant "snowflake.secret" = "\"erpipe/prod/{tenant}/snowflake\"", "The secret with the user and its private key. Terraform sets it.",
        |to, value| to.tenant.snowflake.secret = Some(text(value)?);
    Tenant "snowflake.user" = "\"LOADER\"", "The service user, where the secret names none. Default: `ERPIPE`.",
        |to, value| to.tenant.snowflake.user = Some(text(value)?);
    Tenant "snowflake.role" = "\"LOADER\"", "The role that owns erpipe's objects. Default: `ERPIPE`.",
        |to, value| to.tenant.snowflake.role = Some(text(value)?);
    Tenant "snowflake.warehouse" = "\"LOADING\"", "The warehouse for COPY, checks and dynamic tables. Default: `ERPIPE`.",
        |to, value| to.tenant.snowflake.warehouse = Some(text(value)?);
    Tenant "snowflake.url" = "\"https://myorg-myaccount.privatelink.snowflakecomputing.com\"", "The account's address, where it is not the usual one.",
        |to, value| to.tenant.snowflake.url = Some(text(value)?);
    Tenant "snowflake.storage_integration" = "\"ERPIPE_PROD\"", "The integration through which Snowflake reads `ready/`. Terraform sets it.",
        |to, value| to.tenant.snowflake.storage_integration = Some(text(value)?);
    Tenant "snowflake.sns_topic" = "\"arn:aws:sns:...\"", "The topic that announces new parts. Terraform sets it.",
        |to, value| to.tenant.snowflake.sns_topic = Some(text(value)?);
    Tenant "snowflake.aws_role" = "\"arn:aws:iam::...\"", "The role that the integration assumes. Terraform sets it.",
        |to, value| to.tenant.snowflake.aws_role = Some(text(value)?);
    Tenant "snowflake.external_id" = "\"erpipe-prod\"", "The integration's external id. Terraform sets it.",
        |to, value| to.tenant.snowflake.external_id = Some(text(value)?);
    Source "kind" = "\"m3\"", "`m3`, `sap` or `plain`. Default: the source's name.",
        |to, value| to.table.kind = kind(value)?;
    Source "pattern" = "'^export_(?<table>[a-z]+)_\\d+\\.csv$'", "A regular expression on the key below the source, with a `table` group. It ignores case.",
        |to, value| to.table.pattern = Some(pattern(value)?);
    Source "ionapi.secret" = "\"erpipe/prod/{tenant}/ionapi\"", "The secret that holds the `.ionapi` file.",
        |to, value| to.table.ionapi.secret = Some(text(value)?);
    Source "ionapi.tables" = "[\"MITMAS\", \"OOLINE\"]", "The tables to pull from Infor.",
        |to, value| to.table.ionapi.tables = texts(value)?;
    Source "ionapi.via" = "\"compass\"", "`objects` (default) or `compass`.",
        |to, value| to.table.ionapi.via_compass = choice(value, &[("objects", false), ("compass", true)])?;
    Source "ionapi.since" = "\"2026-01-01\"", "Where a table's first pull starts: a day in UTC, or a time with its offset. Default: all of its history.",
        |to, value| to.table.ionapi.since = Some(instant(value)?);
    Source "ionapi.max_calls" = "2000", "The most calls to Infor in one pull. Sources with one secret share the lowest that any of them sets. Default: 1000.",
        |to, value| to.table.ionapi.max_calls = Some(calls(value)?);
    Table "key" = "[\"CONO\", \"ITNO\"]", "The columns that identify a row. Default: the dictionary's, the catalog's or the built-in key.",
        |to, value| to.table.key = Some(texts(value)?);
    Table "order_by" = "[\"variationNumber\"]", "The columns that order a key's versions. Default: the producer's own sequence.",
        |to, value| to.table.order_by = Some(texts(value)?);
    Table "load" = "\"snapshot\"", "`changes`, `snapshot` (each file is the whole table) or `snapshot-folder` (each folder is).",
        |to, value| to.table.load = Some(choice(value, &[("changes", LoadMode::Changes), ("snapshot", LoadMode::Snapshot), ("snapshot-folder", LoadMode::SnapshotFolder)])?);
    Table "guards_off" = "[\"shrink\"]", "The guards that hold none of the table's files: `shrink`, `page`, `stranger`, `key` or `double`.",
        |to, value| to.table.guards_off = guards(value)?;
    Table "max_shrink" = "\"50%\"", "How much smaller than the one before a snapshot may be. Default: 20%.",
        |to, value| to.table.max_shrink = Some(percent(value)?);
    Table "change_flags" = "false", "Whether columns named like a producer's change flag are one. Default: true.",
        |to, value| to.table.ignores_flags = !flag(value)?;
    Table "types" by column = "{ \"*DT\" = \"date\", NEPR = \"decimal(17,6)\" }", "`text`, `integer`, `decimal(p,s)`, `number`, `double`, `boolean`, `date`, `time`, `timestamp`, `timestamp_tz` or `binary`. In a name, `*` stands for any text.",
        |to, value| to.table.types.insert(to.table.normalise(column), declared_type(value)?);
    Table "pad" by column = "{ ZZKEY = 10, MATNR = false }", "The length to which codes of digits get leading zeros, `true` for the dictionary's, or `false` for none. Takes patterns, as `types` does.",
        |to, value| to.table.pad.insert(to.table.normalise(column), padding(value)?);
    Table "bad_values" = "\"rescue\"", "`fail` (default) the file, or `rescue`: NULL in the column and the original in `_rescued`.",
        |to, value| to.table.rescues = choice(value, &[("fail", false), ("rescue", true)])?;
    Table "names" = "\"technical\"", "`english` (default for `sap`) or `technical`.",
        |to, value| to.table.english = Some(choice(value, &[("english", true), ("technical", false)])?);
    Table "language" = "\"DE\"", "The dictionary's language for names and comments. Default: `EN`.",
        |to, value| to.table.language = Some(language(value)?);
    Table "currency" = "\"shift\"", "`keep` (default), or `shift` SAP amounts to their currency's true decimals.",
        |to, value| to.table.shifts_currency = choice(value, &[("keep", false), ("shift", true)])?;
    OneTable "target" = "\"sales.ORDER_LINE\"", "The name of the table's views, with or without a schema.",
        |to, value| to.table.target = Some(target(value)?);
    Table "rename" by column = "{ NEPR = \"net_price\" }", "New names for columns.",
        |to, value| to.table.rename.insert(to.table.normalise(column), new_name(value)?);
    Table "exclude" = "[\"PHNO\"]", "Columns that are written nowhere, by name or pattern. A table's list adds to its source's, and a tenant's to the defaults'.",
        |to, value| for column in texts(value)? { to.table.exclude.push(to.table.normalise(&column)) };
    Table "partition.by" = "[\"year(RGDT)\", \"FACI\"]", "Columns, or `year()`, `month()` or `day()` of one. An empty list turns partitions off.",
        |to, value| to.table.partition = terms(value)?;
    Table "partition.range" = "{ column = \"YEA4\", bounds = [2020, 2024] }", "Each bound starts a range, and both ends are open.",
        |to, value| to.table.partition = Some(range(value)?);
    Table "partition.count" = "4", "That many files of nearly equal rows.",
        |to, value| to.table.partition = Some(Partitioning::Count(count(value, limits::PARTITIONS as u64)?));
    Table "export.csv" = "\"customers\"", "Also write `customers.csv`, or `customers_<value>.csv` for each partition, under `exports/`.",
        |to, value| to.table.export = Some(text(value)?);
    Table "export.neutralise_formulas" = "false", "Whether text that a spreadsheet would run gets a leading apostrophe. Default: true.",
        |to, value| to.table.exports_formulas = !flag(value)?;
    Table "current" = "\"dynamic-table\"", "Keep the current rows in Snowflake as a `view` (default) or a `dynamic-table`.",
        |to, value| to.table.is_dynamic = Some(choice(value, &[("view", false), ("dynamic-table", true)])?);
    Table "target_lag" = "\"1 hour\"", "How far a dynamic table may lag. Default: 15 minutes.",
        |to, value| to.table.target_lag_seconds = Some(seconds(value)?);
    Table "max_silence" = "\"26 hours\"", "Alarm when no file has landed for this long. Default: never.",
        |to, value| to.table.max_silence_seconds = Some(seconds(value)?);
    Table "decimal" = "\",\"", "The decimal mark in delimited text, lists and sheets. Default: what the values prove.",
        |to, value| to.table.decimal = Some(choice(value, &[(".", DecimalMark::Point), (",", DecimalMark::Comma)])?);
    Table "date_order" = "\"dmy\"", "`dmy` or `mdy`. Default: what the values prove.",
        |to, value| to.table.date_order = Some(choice(value, &[("dmy", DateOrder::Dmy), ("mdy", DateOrder::Mdy)])?);
    Table "encoding" = "\"windows-1252\"", "The encoding of text files without a BOM or an XML declaration that names one. Default: UTF-8.",
        |to, value| to.table.encoding = Some(encoding(value)?);
    Table "delimiter" = "\"~\"", "The delimiter, where it is not found by itself.",
        |to, value| to.table.delimiter = Some(delimiter(value)?);
    Table "quotes" = "false", "Whether quotes enclose values in delimited text. Default: they do, except in SAP's tab downloads.",
        |to, value| to.table.quotes = Some(flag(value)?);
    Table "totals" = "\"keep\"", "`check` (default) totals and set them aside, `drop` them unchecked, or `keep` them as data.",
        |to, value| to.table.totals = choice(value, &[("check", TotalsMode::Check), ("drop", TotalsMode::Drop), ("keep", TotalsMode::Keep)])?;
    Table "header_line" = "4", "The line or sheet row of the header, where it is not found by itself.",
        |to, value| to.table.header_line = Some(count(value, 1000)?);
    Table "rows_from" = "\"reply.records\"", "The sheet or the zip member to load, or the dotted path of the rows in JSON and XML.",
        |to, value| to.table.rows_from = Some(text(value)?);
}
