//! Tries a real account step by step, with a probe table that takes the way of every other.

use std::sync::Arc;
use std::time::{Duration, Instant};

use erpipe_model::settings::Tenant;
use erpipe_model::{Scope, TableId, keys};
use erpipe_pipeline::Lake;
use erpipe_store::Store;

use super::access::Access;
use super::client::Client;
use super::ddl::{self, OnError, SNOWFLAKE};
use super::error::Error;
use super::loads;
use super::probe::{self, Probe};
use super::warehouse::Snowflake;
use crate::sql::WarehouseTable;

const PROBE_SOURCE: &str = "erpipe_check";

const MEND_SIGN_IN: &str = "the secret must hold the private half of the user's RSA_PUBLIC_KEY, and snowflake.account must name the account";
const MEND_GRANTS: &str = "run the SQL of erpipe snowflake setup as ACCOUNTADMIN";
const MEND_STAGE: &str = "add the integration's STORAGE_AWS_IAM_USER_ARN to snowflake_iam_user_arns and deploy again; its external id and allowed location must be those of erpipe snowflake setup";
const MEND_LOAD: &str = "the role needs USAGE on a warehouse that resumes by itself; if values differ, load no data until that is explained";
const MEND_PROBE_PIPE: &str = "add the principal from SELECT SYSTEM$GET_AWS_SNS_IAM_POLICY('<topic ARN>') to snowflake_iam_user_arns, and deploy again";
const MEND_CLEAN_UP: &str = "drop the schema ERPIPE_CHECK by hand";
const MEND_TABLE_PIPE: &str = "erpipe snowflake apply creates a missing pipe; ALTER PIPE ... SET PIPE_EXECUTION_PAUSED = FALSE resumes a paused one";

/// One step of a check, once it has ended.
pub struct CheckStep {
    /// What it tried.
    pub name: String,
    /// `None` if it passed.
    pub failure: Option<CheckFailure>,
}

/// Why a step of a check failed.
pub struct CheckFailure {
    /// On one line.
    pub cause: String,
    /// What usually mends that step.
    pub remedy: &'static str,
}

#[derive(Debug, thiserror::Error)]
enum StepError {
    #[error(transparent)]
    Snowflake(#[from] Error),
    #[error(transparent)]
    Lake(#[from] erpipe_store::Error),
    #[error("{0} of {rows} rows have their exact values", rows = probe::ROWS)]
    ValuesDiffer(u64),
    #[error("its state is {0}")]
    PipeStopped(serde_json::Value),
    #[error("the pipe did not load the probe in {seconds} seconds. {said}")]
    PipeSilent { seconds: u64, said: String },
}

type StepResult<T = ()> = Result<T, StepError>;

/// Reports each step as it ends, and stops at the first that later ones build on. The pipe gets
/// `patience` to load the probe. Returns whether all passed.
pub fn check(
    snowflake: &Snowflake,
    lake: &Lake,
    tenant: &Arc<Tenant>,
    patience: Duration,
    mut report: impl FnMut(CheckStep),
) -> erpipe_pipeline::Result<bool> {
    let client = snowflake.client(tenant)?;
    let probe = Probe::new()?;
    let id = &TableId::new(&tenant.name, PROBE_SOURCE, probe::TABLE);
    let database = &tenant.database();
    let trial = ProbeLoad {
        client: &client,
        access: Access::required(tenant, &snowflake.lake_url)?,
        table: WarehouseTable {
            dialect: SNOWFLAKE,
            database,
            id,
            generation: 1,
            version: 1,
            schema: &probe.schema,
        },
        lake: &*lake.store,
        parquet: &probe.parquet,
    };
    let mut passes = |name: &str, remedy, outcome: StepResult| {
        let has_passed = outcome.is_ok();
        let failure = outcome.err().map(|error| CheckFailure { cause: first_line(&error), remedy });
        report(CheckStep { name: name.to_owned(), failure });
        has_passed
    };

    if !passes("sign-in", MEND_SIGN_IN, trial.sign_in()) {
        return Ok(false);
    }
    let has_loaded = passes("grants", MEND_GRANTS, trial.create_table())
        && passes("stage", MEND_STAGE, trial.list_stage())
        && passes("probe file", MEND_LOAD, trial.load_with_copy())
        && passes("pipe", MEND_PROBE_PIPE, trial.load_with_pipe(patience));
    // The probe goes in any case, and a step that has failed is the one to hear of.
    let removed = trial.remove();
    if !has_loaded {
        return Ok(false);
    }
    let mut all_pass = passes("clean-up", MEND_CLEAN_UP, removed);
    for id in &lake.tables(&Scope::of_tenant(&tenant.name))? {
        let generations = lake.history.list(id)?;
        let generation = generations.live();
        if !lake.history.schema(id, &generations, generation)?.schema.columns.is_empty() {
            let table = WarehouseTable { id, generation, ..trial.table };
            all_pass &= passes(&format!("pipe of {id}"), MEND_TABLE_PIPE, check_pipe_runs(&client, &table));
        }
    }
    Ok(all_pass)
}

/// A step has its own remedy, so the error's is left out.
fn first_line(error: &StepError) -> String {
    error.to_string().lines().next().unwrap_or_default().to_owned()
}

/// The probe on its way into an account.
struct ProbeLoad<'a> {
    client: &'a Client,
    access: Access<'a>,
    table: WarehouseTable<'a>,
    lake: &'a dyn Store,
    parquet: &'a [u8],
}

impl ProbeLoad<'_> {
    fn sign_in(&self) -> StepResult {
        self.client.run("SELECT CURRENT_USER(), CURRENT_ROLE(), CURRENT_WAREHOUSE()")?;
        Ok(())
    }

    fn create_table(&self) -> StepResult {
        // An earlier check may have been cut short.
        self.remove()?;
        for statement in self.table.create_schemas() {
            self.client.run(&statement)?;
        }
        self.client.run(&ddl::create_file_format(&self.table))?;
        self.client.run(&ddl::create_table(&self.table))?;
        Ok(())
    }

    fn list_stage(&self) -> StepResult {
        self.client.run(&ddl::create_stage(&self.table, &self.access))?;
        self.client.run(&format!("LIST {}", ddl::location(&self.table)))?;
        Ok(())
    }

    fn load_with_copy(&self) -> StepResult {
        let name = self.publish("copy")?;
        self.client.run(&ddl::copy(&self.table, &[&name], OnError::Abort))?;
        match self.exact_rows()? {
            probe::ROWS => Ok(()),
            exact => Err(StepError::ValuesDiffer(exact)),
        }
    }

    fn load_with_pipe(&self, patience: Duration) -> StepResult {
        self.client.run(&ddl::create_pipe(&self.table, &self.access))?;
        check_pipe_runs(self.client, &self.table)?;
        let began = Instant::now();
        self.publish("pipe")?;
        // COPY has loaded the probe once already.
        while self.exact_rows()? < 2 * probe::ROWS {
            if began.elapsed() > patience {
                let said =
                    loads::pipe_errors(self.client, &self.table)?.into_values().next().unwrap_or_default();
                return Err(StepError::PipeSilent { seconds: patience.as_secs(), said });
            }
            std::thread::sleep(
                (began.elapsed() / 4).clamp(Duration::from_millis(200), Duration::from_secs(10)),
            );
        }
        Ok(())
    }

    fn remove(&self) -> StepResult {
        self.lake.delete(&self.lake.list(&self.folder())?)?;
        let schema = SNOWFLAKE.path(&[self.table.database, &self.table.id.source]);
        self.client.run(&format!("DROP SCHEMA IF EXISTS {schema}"))?;
        Ok(())
    }

    fn folder(&self) -> String {
        keys::ready(self.table.id, self.table.generation)
    }

    /// Returns the part's name. Snowflake loads no name twice, so each is new.
    fn publish(&self, purpose: &str) -> StepResult<String> {
        let name = format!("{}-{purpose}.parquet", uuid::Uuid::new_v4().simple());
        self.lake.put(&format!("{}{name}", self.folder()), self.parquet)?;
        Ok(name)
    }

    fn exact_rows(&self) -> StepResult<u64> {
        let counted = self.client.run(&format!(
            "SELECT COUNT(*) AS N FROM {} WHERE {}",
            self.table.raw(),
            probe::IS_EXACT
        ))?;
        match counted.counts("N")?[..] {
            [count] => Ok(count),
            _ => Err(counted.unreadable("it is not one row".to_owned()).into()),
        }
    }
}

fn check_pipe_runs(client: &Client, table: &WarehouseTable) -> StepResult {
    let result = client.run(&format!("SELECT SYSTEM$PIPE_STATUS({})", SNOWFLAKE.text(&ddl::pipe(table))))?;
    let mut status: serde_json::Value =
        serde_json::from_str(result.only_value()?).map_err(|cause| result.unreadable(cause.to_string()))?;
    match status.get_mut("executionState").map(serde_json::Value::take) {
        Some(state) if state == "RUNNING" => Ok(()),
        Some(state) => Err(StepError::PipeStopped(state)),
        None => Err(result.unreadable("it has no executionState".to_owned()).into()),
    }
}
