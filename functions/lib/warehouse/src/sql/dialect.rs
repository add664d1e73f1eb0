//! Where the dialects differ within a query.

#![deny(clippy::wildcard_enum_match_arm)]

use erpipe_model::{Op, Type, names};

/// Snowflake refuses these as names even in quotes, unless they are in lower case.
const REFUSED_IN_UPPER_CASE: [&str; 6] =
    ["current_date", "current_time", "current_timestamp", "current_user", "localtime", "localtimestamp"];

/// A warehouse's SQL.
///
/// It cannot be compared with `==`. So every decision is a `match`, and a new dialect does not
/// compile until it has made them all.
#[derive(Clone, Copy, Debug)]
pub enum Dialect {
    /// Views over raw tables that Snowpipe fills.
    Snowflake,
    /// Views over the parts in `ready/`.
    DuckDb,
}

/// The quoted names of the columns that erpipe adds.
pub(crate) struct AddedColumns {
    pub op: String,
    pub file: String,
    pub file_id: String,
    pub row: String,
    pub landed_at: String,
    pub snapshot_file: String,
    pub snapshot_rows: String,
    pub valid_from: String,
    pub valid_to: String,
}

impl Dialect {
    /// A name as the warehouse keeps it. In Snowflake that is in upper case, so that users need no quotes.
    pub(crate) fn kept(self, name: &str) -> String {
        match self {
            Self::DuckDb => name.to_owned(),
            Self::Snowflake => {
                match REFUSED_IN_UPPER_CASE.iter().find(|word| word.eq_ignore_ascii_case(name)) {
                    Some(lower) => (*lower).to_owned(),
                    // A load must match it with the name in the file, and STRASSE does not match Straße.
                    None => name.to_ascii_uppercase(),
                }
            }
        }
    }

    /// A quoted name.
    pub(crate) fn name(self, name: &str) -> String {
        match self {
            Self::Snowflake | Self::DuckDb => format!("\"{}\"", self.kept(name).replace('"', "\"\"")),
        }
    }

    /// Quoted names with dots between them.
    pub(crate) fn path(self, names: &[&str]) -> String {
        names.iter().map(|name| self.name(name)).collect::<Vec<_>>().join(".")
    }

    /// The quoted name of one of a query's own steps or columns, which no column of a table can have.
    pub(super) fn working_name(self, name: &str) -> String {
        self.name(&format!("{}{name}", names::INTERNAL))
    }

    pub(crate) fn added_columns(self) -> AddedColumns {
        AddedColumns {
            op: self.name(names::OP),
            file: self.name(names::FILE),
            file_id: self.name(names::FILE_ID),
            row: self.name(names::ROW),
            landed_at: self.name(names::LANDED_AT),
            snapshot_file: self.name(names::SNAPSHOT_FILE),
            snapshot_rows: self.name(names::SNAPSHOT_ROWS),
            valid_from: self.name(names::VALID_FROM),
            valid_to: self.name(names::VALID_TO),
        }
    }

    /// A string literal.
    pub(crate) fn text(self, text: &str) -> String {
        let escaped = match self {
            Self::Snowflake => text.replace('\\', "\\\\"),
            Self::DuckDb => text.to_owned(),
        };
        format!("'{}'", escaped.replace('\'', "''"))
    }

    /// An operation as `_op` has it.
    pub(super) fn op(self, op: Op) -> String {
        self.text(op.name())
    }

    /// The type that the views show.
    pub(crate) fn shown_type(self, data_type: Type) -> String {
        match (data_type, self) {
            (Type::Unknown | Type::Text, Self::Snowflake | Self::DuckDb) => "VARCHAR".to_owned(),
            (Type::Double, Self::Snowflake | Self::DuckDb) => "DOUBLE".to_owned(),
            (Type::Boolean, Self::Snowflake | Self::DuckDb) => "BOOLEAN".to_owned(),
            (Type::Date, Self::Snowflake | Self::DuckDb) => "DATE".to_owned(),
            (Type::Time, Self::Snowflake | Self::DuckDb) => "TIME".to_owned(),
            (Type::Integer | Type::Number { scale: 0 }, Self::Snowflake) => "NUMBER(38,0)".to_owned(),
            (Type::Integer | Type::Number { scale: 0 }, Self::DuckDb) => "BIGINT".to_owned(),
            (Type::Number { scale }, Self::Snowflake) => format!("NUMBER(38,{scale})"),
            (Type::Number { scale }, Self::DuckDb) => format!("DECIMAL(18,{scale})"),
            (Type::Decimal { precision, scale }, Self::Snowflake) => format!("NUMBER({precision},{scale})"),
            (Type::Decimal { precision, scale }, Self::DuckDb) => format!("DECIMAL({precision},{scale})"),
            (Type::Timestamp, Self::Snowflake) => "TIMESTAMP_NTZ".to_owned(),
            (Type::Timestamp, Self::DuckDb) => "TIMESTAMP".to_owned(),
            (Type::Instant, Self::Snowflake) => "TIMESTAMP_LTZ".to_owned(),
            (Type::Instant, Self::DuckDb) => "TIMESTAMPTZ".to_owned(),
            (Type::Binary, Self::Snowflake) => "BINARY".to_owned(),
            (Type::Binary, Self::DuckDb) => "BLOB".to_owned(),
        }
    }

    /// The type of the raw table's column.
    pub(crate) fn raw_type(self, data_type: Type) -> String {
        match (self, data_type) {
            // Snowflake's can never change, so it is as wide as can be.
            (Self::Snowflake, Type::Number { .. }) => "NUMBER(38,18)".to_owned(),
            (Self::Snowflake, Type::Decimal { scale, .. }) => format!("NUMBER(38,{scale})"),
            (Self::Snowflake | Self::DuckDb, _) => self.shown_type(data_type),
        }
    }

    /// A timestamp without a zone as the instant that it is in UTC, whatever the session's zone.
    pub(super) fn utc_instant(self, timestamp: &str) -> String {
        match self {
            Self::Snowflake => format!("TO_TIMESTAMP_LTZ(DATE_PART(EPOCH_MICROSECOND, {timestamp}), 6)"),
            Self::DuckDb => format!("make_timestamptz(epoch_us({timestamp}))"),
        }
    }

    /// The instant so many seconds after 1970.
    pub(super) fn instant(self, seconds: i64) -> String {
        let time =
            jiff::Timestamp::from_second(seconds).unwrap_or_default().strftime("%Y-%m-%d %H:%M:%S+00:00");
        format!("CAST('{time}' AS {})", self.shown_type(Type::Instant))
    }

    /// The timestamp that a text of 14 digits spells, or NULL.
    pub(super) fn packed_timestamp(self, digits: &str) -> String {
        match self {
            Self::Snowflake => format!("TRY_TO_TIMESTAMP_NTZ({digits}, 'YYYYMMDDHH24MISS')"),
            Self::DuckDb => format!("try_strptime({digits}, '%Y%m%d%H%M%S')"),
        }
    }

    /// Whether the raw table can hold a part twice, as it does where both a pipe and COPY loaded it,
    /// or one that has left `ready/`.
    pub(super) fn is_loaded_by_pipe(self) -> bool {
        match self {
            Self::Snowflake => true,
            Self::DuckDb => false,
        }
    }
}
