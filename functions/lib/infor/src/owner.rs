//! Ties a source to one Infor tenant, since its watermarks say nothing of another's data.

use erpipe_model::keys;
use erpipe_model::text::{printable, shell_word};
use erpipe_store::Store;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::gateway::Gateway;
use crate::journal::Journal;
use crate::{Action, Error, PulledSource, Result};

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Owner {
    /// As in the `.ionapi` file.
    ti: Option<String>,
    /// How often the source has started over.
    restarts: u32,
}

/// A source that has started over.
#[derive(Clone, Debug)]
pub struct Restart {
    /// The `ti` that the source now belongs to.
    pub infor_tenant: String,
    /// Nothing of the new start has landed before this.
    pub at: Timestamp,
}

/// Signs in, unless the source belongs to another Infor tenant. Returns its number of restarts.
pub fn admit(action: Action, gateway: &Gateway, source: &PulledSource, lake: &dyn Store) -> Result<u32> {
    let given = &gateway.authorization.infor_tenant;
    let mut journal = open(source, lake)?;
    loop {
        let Owner { ti, restarts } = journal.state();
        let restarts = *restarts;
        if let Some(owner) = ti
            && owner != given
        {
            return Err(refusal(gateway, source, owner));
        }
        // Only credentials that work are adopted, and only by the action that lands rows.
        gateway.token()?;
        if action != Action::Pull || journal.append(Owner { ti: Some(given.clone()), restarts })? {
            return Ok(restarts);
        }
    }
}

pub fn restart(gateway: &Gateway, source: &PulledSource, lake: &dyn Store) -> Result<Restart> {
    gateway.token()?;
    let restart = Restart { infor_tenant: gateway.authorization.infor_tenant.clone(), at: Timestamp::now() };
    let mut journal = open(source, lake)?;
    loop {
        let restarts = journal.state().restarts.saturating_add(1);
        if journal.append(Owner { ti: Some(restart.infor_tenant.clone()), restarts })? {
            return Ok(restart);
        }
    }
}

fn open<'a>(source: &PulledSource, lake: &'a dyn Store) -> Result<Journal<'a, Owner>> {
    Journal::open(lake, keys::pull_owners(&source.tenant, &source.source))
}

fn refusal(gateway: &Gateway, source: &PulledSource, owner: &str) -> Error {
    let secret = &gateway.authorization.account.shown_name;
    let given = printable(&gateway.authorization.infor_tenant);
    let owner = printable(owner);
    let PulledSource { tenant, source, .. } = source;
    Error::setup(format!(
        "the secret {secret} is for Infor tenant {given}, but {tenant}/{source} is pulled from {owner}\n  \
         store the .ionapi file of {owner} again, or pull {given} into a source with a new name\n  \
         to keep the name: erpipe ion restart --tenant {} --source {}\n  \
         the rows of {owner} then stay current until `erpipe reload` ends them",
        shell_word(tenant),
        shell_word(source)
    ))
}
