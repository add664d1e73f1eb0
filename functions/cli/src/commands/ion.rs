//! `erpipe ion`.

use std::sync::Arc;

use erpipe_aws::SecretsManager;
use erpipe_infor::{Action, Grid, Infor, IonapiFile, PulledSource, Stores, Via};
use erpipe_model::text::{printable, shell_word, suggestion};
use erpipe_pipeline::Lake;
use erpipe_store::{Memory, Store};
use jiff::Timestamp;

use crate::arguments::{IonArgs, IonCommand, OutputFormat};
use crate::error::{Error, ExitStatus, Result};
use crate::locations::required_landing;
use crate::output::{print, print_csv, print_table, say};

pub fn ion(command: &IonCommand) -> Result<ExitStatus> {
    match command {
        IonCommand::Check(arguments) => {
            let sources = any_sources(arguments)?;
            // The lake, if there is one, knows which Infor tenant each source belongs to.
            let lake = match &arguments.locations.lake {
                Some(location) if arguments.tenant.is_some() => location.open(),
                _ => unused(),
            };
            act(Action::Check, arguments, &sources, &*unused(), &Lake::new(lake))
        }
        IonCommand::Pull { account, max_calls, compare_from } => pull(account, *max_calls, *compare_from),
        IonCommand::Restart { account, source } => restart(account, source),
        IonCommand::Catalog(arguments) => {
            let sources = required_sources(arguments)?;
            act(Action::Catalog, arguments, &sources, &*unused(), &arguments.locations.new_lake()?)
        }
        IonCommand::Query { sql, account, format } => query(sql, account, *format),
    }
}

/// For a store that an action does not write to, and that therefore need not be named.
fn unused() -> Arc<dyn Store> {
    Arc::new(Memory::default())
}

fn client(arguments: &IonArgs) -> Infor {
    match &arguments.ionapi {
        Some(path) => Infor::new(Arc::new(IonapiFile(path.clone()))),
        None => Infor::new(Arc::new(SecretsManager)),
    }
}

/// The name by which messages know the `.ionapi` file, if one is given.
fn secret_name(arguments: &IonArgs) -> Option<String> {
    arguments.ionapi.as_ref().map(|path| path.display().to_string())
}

fn configured_sources(arguments: &IonArgs, tenant: &str) -> Result<Vec<PulledSource>> {
    let tenant = arguments.locations.read_config()?.tenant(tenant)?;
    Ok(erpipe_infor::sources(&tenant, secret_name(arguments).as_deref())?)
}

/// The tenant's configured sources, of which there must be one.
fn required_sources(arguments: &IonArgs) -> Result<Vec<PulledSource>> {
    let Some(tenant) = &arguments.tenant else { return Err(Error::usage("name the tenant with --tenant")) };
    let sources = configured_sources(arguments, tenant)?;
    if sources.is_empty() {
        return Err(Error::usage(format!(
            "no source of tenant {tenant} has ionapi = {{ secret = \"...\", tables = [\"MITMAS\"] }}"
        )));
    }
    Ok(sources)
}

/// At least one source. Trying credentials takes no settings, if a file gives them.
fn any_sources(arguments: &IonArgs) -> Result<Vec<PulledSource>> {
    let Some(secret) = secret_name(arguments) else {
        if arguments.tenant.is_none() {
            return Err(Error::usage("give the credentials with --ionapi FILE, or with --tenant"));
        }
        return required_sources(arguments);
    };
    let has_config = arguments.locations.lake.is_some() || arguments.locations.config.is_some();
    if let Some(tenant) = &arguments.tenant
        && has_config
    {
        let sources = configured_sources(arguments, tenant)?;
        if !sources.is_empty() {
            return Ok(sources);
        }
    }
    let tenant = arguments.tenant.clone().unwrap_or("infor".to_owned());
    Ok(vec![PulledSource {
        tenant,
        source: "m3".to_owned(),
        secret,
        via: Via::Objects,
        tables: Vec::new(),
        since: None,
        max_calls: None,
        compare_from: None,
    }])
}

fn pull(arguments: &IonArgs, max_calls: Option<u64>, compare_from: Option<Timestamp>) -> Result<ExitStatus> {
    let mut sources = required_sources(arguments)?;
    if compare_from.is_some() && sources.iter().all(|source| source.via == Via::Compass) {
        return Err(Error::usage("--compare-from needs a source with via = \"objects\""));
    }
    for source in &mut sources {
        source.max_calls = max_calls.or(source.max_calls);
        source.compare_from = compare_from;
    }
    let landing = required_landing(arguments.landing.as_ref())?.open();
    act(Action::Pull, arguments, &sources, &*landing, &arguments.locations.new_lake()?)
}

fn restart(arguments: &IonArgs, name: &str) -> Result<ExitStatus> {
    let sources = required_sources(arguments)?;
    let Some(source) = sources.iter().find(|source| source.source == name.to_lowercase()) else {
        let pulled = suggestion(name, sources.iter().map(|source| source.source.as_str()));
        return Err(Error::usage(format!("no source named {} is pulled{pulled}", printable(name))));
    };
    let lake = arguments.locations.open_lake()?;
    let config = lake.config.current()?;
    let restart = client(arguments).restart(source, &*lake.store)?;
    let mut mixed = Vec::new();
    for table in &source.tables {
        if lake.history.announce_reload(
            &table.id,
            config.table(&table.id)?.as_deref(),
            restart.at.as_second(),
        )? {
            mixed.push(table);
        }
    }
    print(format!(
        "The next pulls land {}/{} anew, from Infor tenant {}.\n\
         The earlier rows stay current beside the new ones. Once a pull is no longer cut short, end them:",
        source.tenant,
        source.source,
        printable(&restart.infor_tenant)
    ))?;
    for table in mixed {
        // Landing counts whole seconds.
        print(format!(
            "  erpipe reload --table {} --since {:.0}",
            shell_word(&table.id.to_string()),
            restart.at
        ))?;
    }
    Ok(ExitStatus::Success)
}

fn act(
    action: Action,
    arguments: &IonArgs,
    sources: &[PulledSource],
    landing: &dyn Store,
    lake: &Lake,
) -> Result<ExitStatus> {
    let stores = Stores {
        landing,
        lake: &*lake.store,
        config: lake.config.store(),
        config_prefix: lake.config.prefix(),
    };
    let mut status = ExitStatus::Success;
    for report in client(arguments).run(action, sources, stores, None) {
        for error in report.errors() {
            status = status.max(ExitStatus::of_infor(error));
        }
        if report.troubles().is_empty() {
            print(report.to_string().trim_end())?;
        } else {
            status = status.max(ExitStatus::Failure);
            say(&report);
        }
    }
    Ok(status)
}

fn query(sql: &str, arguments: &IonArgs, format: OutputFormat) -> Result<ExitStatus> {
    let source = any_sources(arguments)?.swap_remove(0);
    let rows = client(arguments).query(&source.tenant, &source.secret, sql)?;
    if format == OutputFormat::Json {
        for row in rows {
            print(row?)?;
        }
        return Ok(ExitStatus::Success);
    }
    let grid = Grid::new(rows)?;
    let header = grid.columns.clone();
    if header.is_empty() {
        say("no rows");
    } else if format == OutputFormat::Csv {
        print_csv(&header, with_null_as("", grid))?;
    } else {
        print_table(&header, with_null_as("NULL", grid).collect::<Result<_>>()?)?;
    }
    Ok(ExitStatus::Success)
}

fn with_null_as(null: &str, grid: Grid) -> impl Iterator<Item = Result<Vec<String>>> {
    grid.map(move |row| Ok(row?.into_iter().map(|cell| cell.unwrap_or(null.to_owned())).collect()))
}
