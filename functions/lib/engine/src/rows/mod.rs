//! A scanned file: its columns, what their values need, and its rows in blocks.
//!
//! Readers fill these directly, since a form in between would cost a copy of every cell.

mod block;
mod builder;
mod file;
mod format;
mod gather;
mod profile;
mod rework;
mod spool;
mod surroundings;
mod token;
mod writer;

pub(crate) use block::{Block, Cells, Ids, Origin, append_span, span, spanned};
pub(crate) use builder::{BLOCK_ROWS, Builder, ColumnBuilder, PendingBlock, Row, TILE_ROWS};
pub use file::Rows;
pub(crate) use file::{InputColumn, check_column};
pub(crate) use format::Format;
pub(crate) use gather::Gatherer;
pub(crate) use profile::{Extent, Profile, Tally, kind};
pub(crate) use rework::Record;
pub(crate) use spool::{Spool, SpoolEntry, SpooledBlock, batches, in_temporary_folder};
pub(crate) use surroundings::{Envelope, Surroundings, path_ends_with};
pub(crate) use token::Token;
pub(crate) use writer::RowWriter;
