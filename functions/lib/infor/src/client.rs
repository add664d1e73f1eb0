//! Runs an action for many sources at once, and keeps their accounts between runs.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use erpipe_model::settings::IonapiSettings;
use erpipe_store::{Secrets, Store, parallel};
use parking_lot::Mutex;

use crate::account::Account;
use crate::authorization::Authorization;
use crate::gateway::Gateway;
use crate::http::{self, Http};
use crate::table::{Route, TableRun};
use crate::turns::take_turns;
use crate::{
    Action, PulledSource, QueryRows, Restart, Result, SourceReport, Stores, TableReport, Tuning, compass,
    owner,
};

/// The client, with its connections and the tenants' tokens.
pub struct Infor {
    secrets: Arc<dyn Secrets>,
    agent: ureq::Agent,
    tuning: Tuning,
    /// By tenant and the secret's name.
    accounts: Mutex<HashMap<(String, String), Arc<Account>>>,
}

impl Infor {
    /// With the waits and sizes that suit Infor's gateway.
    pub fn new(secrets: Arc<dyn Secrets>) -> Self {
        Self::tuned(secrets, Tuning::default())
    }

    /// With other waits and sizes.
    pub fn tuned(secrets: Arc<dyn Secrets>, tuning: Tuning) -> Self {
        Self { secrets, agent: http::agent(), tuning, accounts: Mutex::default() }
    }

    /// Returns the sources' reports in the same order. Sources with one secret share its sign-ins,
    /// calls and threads, and hold up no others. Calls to Infor end at the deadline; leave some
    /// seconds after it for the last writes to the stores.
    pub fn run(
        &self,
        action: Action,
        sources: &[PulledSource],
        stores: Stores,
        deadline: Option<Instant>,
    ) -> Vec<SourceReport> {
        let mut reports: Vec<_> = sources.iter().map(|source| SourceReport::new(source, action)).collect();
        let mut by_account = BTreeMap::<_, Vec<_>>::new();
        for (source, report) in sources.iter().zip(&mut reports) {
            by_account.entry((&source.tenant, &source.secret)).or_default().push((source, report));
        }
        let accounts: Vec<_> = by_account.into_iter().map(|(name, own)| (name, Mutex::new(own))).collect();
        parallel::map(&accounts, accounts.len(), |_, ((tenant, secret), own)| {
            let mut own = own.lock();
            let mut max_calls = None;
            if action == Action::Pull {
                let lowest = own.iter().filter_map(|(source, _)| source.max_calls).min();
                max_calls = Some(lowest.unwrap_or(IonapiSettings::DEFAULT_MAX_CALLS));
            }
            match self.gateway(tenant, secret, deadline, max_calls) {
                Ok(gateway) => run_sources(action, &gateway, &mut own, stores),
                Err(error) => own.iter_mut().for_each(|(_, report)| report.error = Some(error.clone())),
            }
        });
        reports
    }

    /// Gives a source to the Infor tenant that its secret names now, and leaves its watermarks
    /// behind. The next pulls land everything anew. What has landed before stays.
    pub fn restart(&self, source: &PulledSource, lake: &dyn Store) -> Result<Restart> {
        owner::restart(&*self.gateway(&source.tenant, &source.secret, None, None)?, source, lake)
    }

    /// Waits for a Compass query to finish. Its rows are then fetched a page at a time.
    pub fn query(&self, tenant: &str, secret: &str, sql: &str) -> Result<QueryRows> {
        compass::query(self.gateway(tenant, secret, None, None)?, sql)
    }

    fn gateway(
        &self,
        tenant: &str,
        secret: &str,
        deadline: Option<Instant>,
        max_calls: Option<u64>,
    ) -> Result<Arc<Gateway>> {
        let account = self.account(tenant, secret);
        let redactor = account.redactor.clone();
        let http = Http { agent: self.agent.clone(), tuning: self.tuning.clone(), deadline, redactor };
        Ok(Arc::new(Gateway::new(http, Authorization::new(account)?, max_calls)))
    }

    fn account(&self, tenant: &str, secret: &str) -> Arc<Account> {
        let mut accounts = self.accounts.lock();
        let account = accounts.entry((tenant.to_owned(), secret.to_owned()));
        account.or_insert_with(|| Arc::new(Account::new(self.secrets.clone(), secret))).clone()
    }
}

impl fmt::Debug for Infor {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Infor").field("tuning", &self.tuning).finish_non_exhaustive()
    }
}

fn run_sources(
    action: Action,
    gateway: &Arc<Gateway>,
    sources: &mut [(&PulledSource, &mut SourceReport)],
    stores: Stores,
) {
    let mut tables = Vec::new();
    for (source, report) in sources {
        let restarts = match owner::admit(action, gateway, source, stores.lake) {
            Ok(restarts) => restarts,
            Err(error) => {
                report.error = Some(error);
                continue;
            }
        };
        report.tables = source.tables.iter().map(|table| TableReport::new(&table.name)).collect();
        for (table, report) in source.tables.iter().zip(&mut report.tables) {
            tables.push(TableRun::new(action, Route { gateway, source, table, stores, restarts }, report));
        }
    }
    take_turns(&mut tables, TableRun::take_turn);
}
