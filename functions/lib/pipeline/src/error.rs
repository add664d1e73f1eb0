//! What can go wrong on a file's way, and what the caller does about it.

use std::io;

use erpipe_model::settings::Mistake;
use erpipe_model::text::printable;
use erpipe_model::{Fault, TableId};

/// What the pipeline's functions return.
pub type Result<T> = std::result::Result<T, Error>;

/// What the caller of a failed operation does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NextStep {
    /// Record the failure. The file fails again until it or a setting changes.
    FailFile,
    /// Try again later.
    Retry,
    /// Let the files wait until someone mends the configuration, or upgrades erpipe.
    Configure,
    /// Let the files wait until someone mends the lake, a permission or the warehouse.
    Repair,
}

/// What happened. [`Error::next_step`] says what follows from it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
#[expect(missing_docs, reason = "each message shows what its fields are")]
pub enum Error {
    /// A landed file cannot be loaded as it is.
    #[error("{}", .0.describe("the file"))]
    BadFile(Box<Fault>),
    /// A landed file is valid, and would probably make its table wrong.
    #[error("{}", .0.iter().map(|fault| fault.describe("the file")).collect::<Vec<_>>().join("\n"))]
    Held(Vec<Fault>),
    /// A rebuild's file would change the schema, and files that landed before it may do so first.
    #[error("the files that landed before it come first")]
    OutOfTurn,
    /// A tenant's settings are not valid.
    #[error("{}", .0.iter().map(Mistake::to_string).collect::<Vec<_>>().join("\n"))]
    BadSettings(Vec<Mistake>),
    /// A dictionary or a catalog entry cannot be read.
    #[error("{}", fault.describe(file))]
    BadDefinition { file: String, fault: Box<Fault> },
    /// A table's source left the configuration while one of its files was on its way.
    #[error("the source of {0} has no kind")]
    UnknownSource(TableId),
    /// A new `target` would give a table's views the name of other objects.
    #[error("{}", fault.describe(&table.to_string()))]
    ViewNameTaken { table: TableId, fault: Box<Fault> },
    /// Two tenants would see each other's rows.
    #[error(
        "database {database} belongs to tenant {owner}; give {tenant} its own with snowflake.database, such as \"PROD_{{tenant}}\""
    )]
    DatabaseTaken { database: String, owner: String, tenant: String },
    /// Old generations cannot be dropped before the views have left them.
    #[error("{0} is being rebuilt; finish that first with erpipe rebuild, or give it up with --abort")]
    RebuildUnfinished(TableId),
    /// It is too late to abort.
    #[error("the rebuild of {0} was cut short as it switched; erpipe rebuild finishes it")]
    RebuildSwitching(TableId),
    /// Another command has aborted the rebuild under way, or begun it anew.
    #[error("the rebuild of {0} has been given up meanwhile")]
    RebuildGivenUp(TableId),
    /// A rebuild's jobs are not being done.
    #[error(
        "the functions have finished none of the rebuild's files for 20 minutes; see their logs and run it again, or pass --local"
    )]
    FunctionsSilent,
    /// An operator's command cannot be done as it is given. The message says what to give instead.
    #[error("{}", printable_lines(.0))]
    Refused(String),
    /// Someone deleted what a commit lists before it was published.
    #[error("its committed parts have been deleted from work/; run erpipe rebuild for {0}")]
    PartsDeleted(TableId),
    /// The invocation ends before the work can.
    #[error("the work before it left too little time")]
    OutOfTime,
    /// The file might fit an invocation, if less of it went by in waiting.
    #[error("S3 or the network is too slow to finish the file in time")]
    SlowStore,
    /// Landing, the lake or the configuration did not do what was asked.
    #[error(transparent)]
    Store(#[from] erpipe_store::Error),
    /// A stream broke off, or the temporary folder failed.
    #[error("{}", printable(.0))]
    Io(String),
    /// The warehouse's settings or credentials are missing or wrong.
    #[error("{0}")]
    WarehouseSetup(String),
    /// The warehouse is away or busy.
    #[error("{0}")]
    WarehouseUnavailable(String),
    /// The warehouse refused a statement, or answered it with what cannot be read.
    #[error("{0}")]
    WarehouseStatement(String),
}

impl Error {
    /// What the caller does about it.
    pub fn next_step(&self) -> NextStep {
        use erpipe_store::Error as Store;
        match self {
            Self::BadFile(_) | Self::Held(_) => NextStep::FailFile,
            Self::OutOfTime
            | Self::SlowStore
            | Self::OutOfTurn
            | Self::FunctionsSilent
            | Self::Io(_)
            | Self::Store(Store::NotFound(_) | Store::Unavailable { .. })
            | Self::WarehouseUnavailable(_) => NextStep::Retry,
            Self::BadSettings(_)
            | Self::BadDefinition { .. }
            | Self::UnknownSource(_)
            | Self::ViewNameTaken { .. }
            | Self::DatabaseTaken { .. }
            | Self::RebuildUnfinished(_)
            | Self::RebuildSwitching(_)
            | Self::Refused(_)
            | Self::Store(Store::NewerFormat { .. })
            | Self::WarehouseSetup(_) => NextStep::Configure,
            Self::PartsDeleted(_)
            | Self::RebuildGivenUp(_)
            | Self::Store(Store::Denied { .. } | Store::Damaged { .. } | Store::UnknownName(_))
            | Self::WarehouseStatement(_) => NextStep::Repair,
        }
    }

    /// Whether it lasts until someone acts. It then holds up its own table or tenant, and no other.
    pub(crate) fn is_lasting(&self) -> bool {
        self.next_step() != NextStep::Retry
    }
}

fn printable_lines(text: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join("\n")
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::BadFile(Box::new(fault))
    }
}

/// Readers and writers can only fail with an `io::Error`, so one may carry an error that says more.
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        let error = match error.downcast::<Self>() {
            Ok(own) => return own,
            Err(other) => other,
        };
        match error.downcast() {
            Ok(of_store) => Self::Store(of_store),
            Err(other) => Self::Io(other.to_string()),
        }
    }
}

impl From<erpipe_engine::Error> for Error {
    fn from(error: erpipe_engine::Error) -> Self {
        match error {
            erpipe_engine::Error::BadFile(fault) => Self::BadFile(fault),
            erpipe_engine::Error::BadDefinition(fault) => {
                Self::BadDefinition { file: "the dictionary".to_owned(), fault }
            }
            erpipe_engine::Error::Io(cause) => cause.into(),
        }
    }
}
