//! `erpipe snowflake`.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use erpipe_model::settings::Tenant;
use erpipe_model::{Scope, text};
use erpipe_pipeline::operate::{self, Mend};
use erpipe_pipeline::steps::Publisher;
use erpipe_pipeline::{Lake, NoWarehouse, Warehouse};
use erpipe_warehouse::snowflake::{self, CheckFailure, CheckStep};

use crate::arguments::{SnowflakeCommand, TenantArgs};
use crate::audits::AuditSummary;
use crate::error::{Error, ExitStatus, Result};
use crate::locations;
use crate::output::{print, say};

pub fn snowflake(command: &SnowflakeCommand) -> Result<ExitStatus> {
    match command {
        SnowflakeCommand::Setup { of, public_key } => setup(of, public_key.as_deref()),
        SnowflakeCommand::Apply(of) => apply(of),
        SnowflakeCommand::Check { of, wait } => check(of, Duration::from_secs(*wait)),
    }
}

fn setup(of: &TenantArgs, public_key: Option<&Path>) -> Result<ExitStatus> {
    let tenant = of.locations.read_config()?.tenant(&of.tenant)?;
    let public_key = public_key.map(read_public_key).transpose()?;
    let lake_url = of.locations.lake.as_ref().map(|lake| lake.open().url("")).unwrap_or_default();
    print(snowflake::setup(&tenant, &lake_url, public_key.as_deref()).trim_end())?;
    Ok(ExitStatus::Success)
}

fn read_public_key(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).map_err(|cause| Error::usage(format!("{}: {cause}", path.display())))?;
    match text::decode(&bytes) {
        // A private key given by mistake must not be printed.
        Some(pem) if pem.contains("BEGIN PUBLIC KEY") && !pem.contains("PRIVATE") => Ok(pem),
        _ => {
            Err(Error::usage(format!("{} is no public key; openssl pkey -pubout makes one", path.display())))
        }
    }
}

/// The tenant, if Snowflake can load it from this lake.
fn served_tenant(lake: &Lake, name: &str) -> Result<Arc<Tenant>> {
    let tenant = lake.config.current()?.tenant(name)?;
    if tenant.settings.snowflake.account.is_none() {
        return Err(Error::usage(format!("tenant {} has no [snowflake] with an account", tenant.name)));
    }
    if !locations::snowflake(lake).serves(&tenant) {
        return Err(Error::Pipeline(snowflake::Error::LakeIsFolder.into()));
    }
    Ok(tenant)
}

fn apply(of: &TenantArgs) -> Result<ExitStatus> {
    let lake = of.locations.open_lake()?;
    let tenant = served_tenant(&lake, &of.tenant)?;
    let config = lake.config.current()?;
    let snowflake = locations::snowflake(&lake);
    let publisher = Publisher::new(&lake, &snowflake);
    let views = snowflake.views(&tenant)?;
    let mut audits = AuditSummary::default();
    for table in lake.tables(&Scope::of_tenant(&tenant.name))? {
        // The DDL runs below, whether or not the settings have changed.
        for advice in operate::refresh(Publisher::new(&lake, &NoWarehouse), &config, &table)? {
            say(format!("{table} {advice}"));
        }
        let generations = lake.history.list(&table)?;
        publisher.apply(&tenant, &table, generations.live())?;
        publisher.drop_outdated_views(&tenant, &table, &views)?;
        let mend = Mend::OlderThan(0);
        operate::audit_table(publisher, &table, generations.live(), mend, &mut |audit| audits.add(audit))?;
    }
    audits.print()?;
    Ok(ExitStatus::failure_if(!audits.is_whole()))
}

fn check(of: &TenantArgs, patience: Duration) -> Result<ExitStatus> {
    let lake = of.locations.open_lake()?;
    let tenant = served_tenant(&lake, &of.tenant)?;
    let report = |CheckStep { name, failure }| match failure {
        // A closed output must not keep the check from clearing its probe away.
        None => drop(print(format!("ok      {name}"))),
        Some(CheckFailure { cause, remedy }) => say(format!("FAILED  {name}: {cause}\n  {remedy}")),
    };
    let has_passed = snowflake::check(&locations::snowflake(&lake), &lake, &tenant, patience, report)?;
    Ok(ExitStatus::failure_if(!has_passed))
}
