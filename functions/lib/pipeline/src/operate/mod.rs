//! What operators do with a whole lake: run, look, compare, mend, retract and rebuild.

mod accept;
mod audit;
mod dismiss;
mod interrupted;
mod inventory;
mod ledgers;
mod ready;
mod rebuild;
mod reconcile;
mod refresh;
mod reload;
mod retract;
mod run;
mod sieve;
mod status;
mod strays;
mod sweep;
mod tidy;
mod unsealed;
mod views;

pub use accept::accept;
pub use audit::{Audit, Mend, audit_table};
pub use dismiss::dismiss;
pub use rebuild::{
    Converters, Obstacle, RebuildOptions, Rebuilt, abort, drop_old_generations, rebuild, rehearse,
};
pub use reconcile::{Reconciliation, reconcile};
pub use refresh::refresh;
pub use reload::{Reloaded, check_full_load, load_unchanged, reload, unchanged_since};
pub use retract::{Retracted, retract};
pub use run::{Observer, Run, Selection, run};
pub use status::{FileStatus, Status, TableStatus, Trouble, status};
pub use sweep::{
    Finding, Sweep, SweepLimits, SweepOptions, SweepStatus, on_sweep_job, send_sweeps, sweep_tenant,
    swept_tenants,
};
