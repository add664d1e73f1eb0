//! The steps of one file's way. Each has a module of its name, and [`flow`](crate::flow) calls them in this order:
//!
//! 1. `place` finds the table that a key belongs to.
//! 2. `admit` asks the ledger whether the file is due at all.
//! 3. `read` scans it, once.
//! 4. `repeat` skips it if it has the bytes of the version before.
//! 5. `settle` writes its parts, which checks every value. Unless a `guard` holds it, it then advances the table's schema.
//! 6. `translate` or `partition` writes the parts again, where the functions left that for later.
//! 7. `commit` makes one attempt's parts the file's.
//! 8. `publish` runs the DDL, copies the parts to `ready/` and marks the file done. If the file has grown,
//!    `withdraw` first takes out the version that `growth` has found.
//!
//! `convert` is steps 2 to 5, which need the file's rows in memory. For a snapshot folder's
//! `_SUCCESS`, `manifest` takes the place of steps 3 to 5.

mod admit;
mod arrivals;
mod attempt;
mod commit;
mod convert;
mod file;
mod growth;
mod guard;
mod last_converted;
mod manifest;
mod members;
mod pace;
mod partition;
mod place;
mod precedent;
mod provenance;
mod publish;
mod read;
mod repeat;
mod report;
mod sequencer;
mod settle;
mod stale_views;
mod translate;
mod view_names;
mod withdraw;

pub(crate) use arrivals::Arrivals;
pub(crate) use attempt::Attempt;
pub(crate) use commit::commit;
pub(crate) use convert::convert;
pub(crate) use file::{Converted, Mode, TableFile};
pub(crate) use last_converted::LastConverted;
pub(crate) use manifest::manifest;
pub(crate) use members::foregone;
pub(crate) use partition::partition;
pub(crate) use place::{Placement, fail_unplaced, place};
pub(crate) use precedent::Precedent;
pub use publish::Publisher;
pub use report::{FileReport, Outcome};
pub(crate) use sequencer::Sequencer;
pub(crate) use stale_views::{outdated_views, stale_views};
pub(crate) use translate::translate;
pub(crate) use view_names::view_name_clash;
pub(crate) use withdraw::{remove_rows, withdraw};
