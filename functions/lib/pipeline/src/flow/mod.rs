//! The two ways through the [`steps`](crate::steps): the command's in one pass, and the functions' one event at a time.

mod converter;
mod crashes;
mod functions;
pub(crate) mod one_pass;
mod recent;

pub use functions::{on_job, on_landed, table_of_job, table_of_key};
