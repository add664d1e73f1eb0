//! What all of erpipe agrees on: tables, types, values, schemas, settings and the lake's keys.
//!
//! Nothing here reads or writes anything.

mod compression;
mod fault;
mod guard;
pub mod keys;
mod kind;
pub mod landing;
pub mod limits;
pub mod names;
mod notation;
mod op;
pub mod partitioning;
mod ranking;
mod schema;
mod set_aside;
pub mod settings;
mod table;
pub mod text;
pub mod types;
pub mod value;
pub mod views;

pub use compression::Compression;
pub use fault::Fault;
pub use guard::Guard;
pub use kind::Kind;
pub use notation::{DateOrder, DecimalMark, Notation};
pub use op::{Counts, MANIFEST_OP, Op, WITHDRAWN_OP};
pub use ranking::{Ranking, Unordered};
pub use schema::{Column, EDITION, Schema, TrailingBlanks};
pub use set_aside::{Aside, SetAside};
pub use table::{Scope, TableId};
pub use types::Type;
