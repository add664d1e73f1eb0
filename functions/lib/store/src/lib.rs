//! How erpipe reaches what is outside its process: folders and buckets behind one small trait, the
//! records that it keeps in them, and the way in which any request is made and repeated.

mod error;
mod folder;
pub mod http;
mod memory;
mod overlay;
pub mod parallel;
pub mod record;
pub mod retry;
mod store;

pub use bytes::Bytes;
pub use error::{Error, Result, found};
pub use folder::Folder;
pub use memory::Memory;
pub use overlay::Overlay;
pub use store::{NANOS_PER_SECOND, Page, Secrets, Store, Upload, Version, Visit};
