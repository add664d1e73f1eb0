//! Partitions, tenants, the ledger and the operator's commands, on folders.

mod configuration;
mod crashes;
mod damage;
mod exports;
mod folders;
mod guards;
mod help;
mod hostile;
mod layouts;
mod ledger;
mod limits;
mod model;
mod partitions;
mod rebuild;
mod reconcile;
mod reload;
mod retract;
mod status;
mod support;
mod tenants;
mod versions;
