//! The command line. Its comments are the help text, and `docs/reference.md` is made from them.

use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;
use clap::{ArgGroup, Args, Parser, Subcommand, ValueEnum};
use erpipe_aws::Location;

/// Keeps exact Snowflake tables of the files that Infor M3 and SAP drop in S3.
///
/// Every row arrives exactly once with its exact values, and a table is either right or erpipe says that it is not.
#[derive(Parser)]
#[command(
    name = "erpipe",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  erpipe run landing --lake lake
  erpipe sql --lake lake --dialect duckdb
  erpipe convert ekpo.csv -o ekpo.parquet --dictionary dictionary/

Exit status: 0 all is well, 1 a file failed or is held up, 2 wrong call or configuration."
)]
pub struct Erpipe {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Process the landed files that are new, and try failed ones again
    #[command(
        after_help = "Examples:\n  erpipe run landing --lake lake\n  erpipe run s3://landing --lake s3://lake --tenant acme --table MITMAS"
    )]
    Run(RunArgs),
    /// Convert one file to one Parquet file, with no lake
    #[command(
        after_help = "Examples:\n  erpipe convert MITMAS.json -o mitmas.parquet --kind m3 --set types.RGDT=date\n  erpipe convert ekpo.csv -o ekpo.parquet --dictionary dictionary/"
    )]
    Convert(ConvertArgs),
    /// Print the SQL for every table and its views
    #[command(after_help = "Example:\n  erpipe sql --lake lake --dialect duckdb > views.sql")]
    Sql(SqlArgs),
    /// Show tables, rows and freshness, and the files that are waiting, stuck or failed
    #[command(after_help = "Example:\n  erpipe status --lake s3://lake --landing s3://landing --json")]
    Status(StatusArgs),
    /// Show a table's columns: field, name, type, key and description
    #[command(after_help = "Example:\n  erpipe schema acme/sap/EKPO --lake lake --format csv")]
    Schema(SchemaArgs),
    /// Try failed files and dead letters again, accept a held file, or dismiss one
    #[command(
        after_help = "Examples:\n  erpipe replay s3://landing --lake s3://lake\n  erpipe replay --lake lake --dismiss acme/m3/MITMAS/7.json --reason \"test upload\"\n  erpipe replay landing --lake lake --accept acme/sap/MARA.csv --reason \"archived in SAP\""
    )]
    Replay(ReplayArgs),
    /// Take a loaded file out of its table, its exports and every rebuild
    #[command(
        after_help = "Example:\n  erpipe retract acme/m3/OCUSMA/7.json --lake lake --reason \"from the test system\""
    )]
    Retract(RetractArgs),
    /// Say that the source has sent a whole table again, so that the rows which it left out are gone
    #[command(
        after_help = "Example:\n  erpipe reload --lake lake --table acme/m3/MITMAS --since 2026-09-21T14:40:00Z"
    )]
    Reload(ReloadArgs),
    /// Load a table anew under today's settings, and switch its views once it is whole
    #[command(
        after_help = "Examples:\n  erpipe rebuild landing --lake lake --table acme/m3/OOLINE --dry-run\n  erpipe rebuild --lake lake --table OOLINE --abort\n  erpipe rebuild --lake lake --table OOLINE --drop-old"
    )]
    Rebuild(RebuildArgs),
    /// Compare each file's rows as landed, as published and in Snowflake, and check the views
    #[command(after_help = "Example:\n  erpipe reconcile s3://landing --lake s3://lake --tenant acme --mend")]
    Reconcile(ReconcileArgs),
    /// Check or show the settings
    #[command(subcommand)]
    Config(ConfigCommand),
    /// Call Infor: check credentials, pull tables, fetch the catalog or run a query
    #[command(subcommand)]
    Ion(IonCommand),
    /// Set up, update and check a tenant's Snowflake account
    #[command(subcommand)]
    Snowflake(SnowflakeCommand),
    /// Print a shell's completions
    #[command(
        after_help = "Example:\n  erpipe completions bash > ~/.local/share/bash-completion/completions/erpipe"
    )]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the reference of commands and settings as Markdown
    #[command(hide = true)]
    Reference,
}

#[derive(Args)]
pub struct Locations {
    /// The lake: a folder or an s3:// URL
    #[arg(long, env = "ERPIPE_LAKE", hide_env_values = true)]
    pub lake: Option<Location>,
    /// The configuration, if it is not LAKE/config
    #[arg(long, value_name = "DIR")]
    pub config: Option<Location>,
}

#[derive(Args)]
pub struct ScopeArgs {
    /// Only this tenant
    #[arg(long)]
    pub tenant: Option<String>,
    /// Only this table: TABLE, source/TABLE or tenant/source/TABLE
    #[arg(long)]
    pub table: Option<String>,
}

#[derive(Args)]
pub struct RunArgs {
    /// Where files land: a folder or an s3:// URL
    #[arg(env = "ERPIPE_LANDING", hide_env_values = true)]
    pub landing: Option<Location>,
    /// The same as LANDING
    #[arg(long = "landing", hide = true)]
    pub landing_option: Option<Location>,
    #[command(flatten)]
    pub locations: Locations,
    #[command(flatten)]
    pub scope: ScopeArgs,
}

#[derive(Args)]
pub struct ConvertArgs {
    /// The file, in any format that erpipe reads
    pub file: PathBuf,
    /// The Parquet file to write
    #[arg(short, long, value_name = "OUT.parquet")]
    pub output: PathBuf,
    /// Default: m3 for records with CONO and M3's change columns, sap with a dictionary, else plain
    #[arg(long, ignore_case = true, value_parser = ["m3", "sap", "plain"])]
    pub kind: Option<String>,
    /// The table. Default: the file's name
    #[arg(long)]
    pub table: Option<String>,
    /// An SAP dictionary file or folder, or with --kind m3 a catalog entry. May be repeated
    #[arg(long, value_name = "PATH")]
    pub dictionary: Vec<PathBuf>,
    /// A table setting, such as decimal=, or types.RGDT=date. May be repeated
    #[arg(long, value_name = "NAME=VALUE")]
    pub set: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum DialectName {
    Snowflake,
    Duckdb,
}

#[derive(Args)]
pub struct SqlArgs {
    /// The engine that will run it
    #[arg(long, ignore_case = true)]
    pub dialect: DialectName,
    #[command(flatten)]
    pub locations: Locations,
    #[command(flatten)]
    pub scope: ScopeArgs,
}

#[derive(Args)]
pub struct StatusArgs {
    #[command(flatten)]
    pub locations: Locations,
    /// Also show the files here that nothing has touched yet
    #[arg(long, env = "ERPIPE_LANDING", hide_env_values = true)]
    pub landing: Option<Location>,
    #[command(flatten)]
    pub scope: ScopeArgs,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum OutputFormat {
    Table,
    Csv,
    /// One object a line
    Json,
}

#[derive(Args)]
pub struct SchemaArgs {
    /// TABLE, source/TABLE or tenant/source/TABLE. Default: every table
    #[arg(value_name = "TABLE", conflicts_with = "table")]
    pub name: Option<String>,
    #[command(flatten)]
    pub locations: Locations,
    #[command(flatten)]
    pub scope: ScopeArgs,
    /// How to print it
    #[arg(long, default_value = "table", ignore_case = true)]
    pub format: OutputFormat,
}

#[derive(Args)]
#[command(group = ArgGroup::new("decision").args(["accept", "dismiss"]).requires("reason"))]
pub struct ReplayArgs {
    #[command(flatten)]
    pub run: RunArgs,
    /// End this landing key's failure without loading it. May be repeated
    #[arg(long, value_name = "KEY")]
    pub dismiss: Vec<String>,
    /// Load this landing key's last held version as it is. May be repeated
    #[arg(long, value_name = "KEY")]
    pub accept: Vec<String>,
    /// Why the file is dismissed or accepted, for the ledger
    #[arg(long, requires = "decision", value_parser = NonEmptyStringValueParser::new())]
    pub reason: Option<String>,
}

#[derive(Args)]
pub struct RetractArgs {
    /// The file's key in landing, as `_file` has it
    pub key: String,
    /// Which version, where several of the key's have loaded. Without it, they are listed
    #[arg(long, value_name = "ID")]
    pub version: Option<String>,
    /// Why, for the record
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    pub reason: String,
    #[command(flatten)]
    pub locations: Locations,
}

#[derive(Args)]
#[command(mut_arg("table", |table| table.required(true)))]
pub struct ReloadArgs {
    #[command(flatten)]
    pub run: RunArgs,
    /// When the first file of the full load landed, or just before, with its offset or Z
    #[arg(long, value_name = "TIME", value_parser = instant)]
    pub since: jiff::Timestamp,
    /// Forget the last call, even if its time was 12 hours or more before this one's
    #[arg(long)]
    pub correct: bool,
}

/// A time without an offset could be hours off, and would then keep deleted rows or lose loaded ones.
fn instant(text: &str) -> Result<jiff::Timestamp, &'static str> {
    let with_offset = text.strip_suffix(" UTC").map_or(text.to_owned(), |time| format!("{time}Z"));
    with_offset.parse().map_err(
        |_| "expected a time with its offset, such as 2026-09-21T14:40:00Z or 2026-09-21T16:40+02:00",
    )
}

#[derive(Args)]
pub struct RebuildArgs {
    #[command(flatten)]
    pub run: RunArgs,
    /// Show what would change and fail, and leave the lake as it is
    #[arg(long)]
    pub dry_run: bool,
    /// Name the columns anew, instead of keeping their names
    #[arg(long)]
    pub rename: bool,
    /// Switch even if files that loaded before are gone from landing or give fewer rows, and so give up those rows
    #[arg(long)]
    pub allow_missing: bool,
    /// On a deployment, convert the files on this machine instead of in the functions
    #[arg(long)]
    pub local: bool,
    /// Give up the rebuild that is under way, and delete what it has written
    #[arg(long, conflicts_with_all = ["rename", "dry_run", "drop_old", "local"])]
    pub abort: bool,
    /// Instead of rebuilding, delete the generations before the live one, in Snowflake too
    #[arg(long, conflicts_with_all = ["rename", "allow_missing", "local"])]
    pub drop_old: bool,
    /// How long Snowpipe gets before the rest is loaded with COPY
    #[arg(long, value_name = "SECONDS", default_value = "300")]
    pub wait: u64,
}

#[derive(Args)]
pub struct ReconcileArgs {
    #[command(flatten)]
    pub run: RunArgs,
    /// Load with COPY what Snowflake lacks, remove what is left of retracted files, and make stale views anew
    #[arg(long)]
    pub mend: bool,
    /// Print JSON, with every file
    #[arg(long)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum ConfigCommand {
    /// Report every mistake, with its file, line and the nearest valid name
    #[command(after_help = "Example:\n  erpipe config check --config infra/envs/prod/config")]
    Check(Locations),
    /// Print a tenant's settings in force, and where each came from
    Show {
        /// The tenant
        tenant: String,
        #[command(flatten)]
        locations: Locations,
    },
}

#[derive(Args)]
pub struct IonArgs {
    /// The tenant
    #[arg(long)]
    pub tenant: Option<String>,
    /// A .ionapi file, in place of the tenant's secret
    #[arg(long, value_name = "FILE")]
    pub ionapi: Option<PathBuf>,
    /// Where files land: a folder or an s3:// URL
    #[arg(long, env = "ERPIPE_LANDING", hide_env_values = true)]
    pub landing: Option<Location>,
    #[command(flatten)]
    pub locations: Locations,
}

#[derive(Subcommand)]
pub enum IonCommand {
    /// Sign in and try each configured table, writing nothing
    #[command(after_help = "Example:\n  erpipe ion check --ionapi acme.ionapi")]
    Check(IonArgs),
    /// Land what is new in each configured table
    #[command(
        after_help = "Example:\n  erpipe ion pull --tenant acme --ionapi acme.ionapi --landing landing --lake lake"
    )]
    Pull {
        #[command(flatten)]
        account: IonArgs,
        /// The most calls to Infor, in place of ionapi.max_calls
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
        max_calls: Option<u64>,
        /// Also compare Infor's objects with landing from this time on, and land those that are missing
        #[arg(long, value_name = "TIME", value_parser = instant)]
        compare_from: Option<jiff::Timestamp>,
    },
    /// Have a source pulled anew, from the Infor tenant that its secret names now
    #[command(after_help = "Example:\n  erpipe ion restart --tenant acme --source m3 --lake s3://lake")]
    Restart {
        #[command(flatten)]
        account: IonArgs,
        /// The source
        #[arg(long)]
        source: String,
    },
    /// Fetch each configured table's catalog entry into the configuration
    Catalog(IonArgs),
    /// Run Compass SQL and print the result
    #[command(
        after_help = "Example:\n  erpipe ion query \"SELECT ITNO, ITDS FROM MITMAS\" --ionapi acme.ionapi --format csv"
    )]
    Query {
        /// The query
        sql: String,
        #[command(flatten)]
        account: IonArgs,
        /// How to print it
        #[arg(long, default_value = "table", ignore_case = true)]
        format: OutputFormat,
    },
}

#[derive(Args)]
pub struct TenantArgs {
    /// The tenant
    #[arg(long)]
    pub tenant: String,
    #[command(flatten)]
    pub locations: Locations,
}

#[derive(Subcommand)]
pub enum SnowflakeCommand {
    /// Print the one-time SQL for an administrator
    #[command(
        after_help = "Example:\n  erpipe snowflake setup --lake s3://lake --tenant acme --public-key erpipe.pub"
    )]
    Setup {
        #[command(flatten)]
        of: TenantArgs,
        /// The service user's public key, in PEM form
        #[arg(long, value_name = "FILE")]
        public_key: Option<PathBuf>,
    },
    /// Bring a tenant's objects up to date, and load what Snowflake lacks
    Apply(TenantArgs),
    /// Test the account step by step, and say how to mend what fails
    Check {
        #[command(flatten)]
        of: TenantArgs,
        /// How long the pipe gets to load the probe
        #[arg(long, value_name = "SECONDS", default_value = "300")]
        wait: u64,
    },
}
