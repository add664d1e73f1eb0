//! The JSON objects that erpipe keeps as state. Each states its format.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, found};
use crate::store::Store;

/// Format 2 adds to format 1, so the records of both are read alike.
const FORMAT: u32 = 2;

#[derive(Serialize)]
struct Formatted<T> {
    format: u32,
    #[serde(flatten)]
    body: T,
}

#[derive(Deserialize)]
struct FormatOnly {
    format: u32,
}

/// The body of a record whose name says it all.
#[derive(Serialize)]
pub struct Marker {}

/// Writes a record, whose body is a struct, unless its key exists. Returns whether it did.
pub fn create(store: &dyn Store, key: &str, body: &impl Serialize) -> Result<bool> {
    store.create(key, &to_json(store, key, body)?)
}

/// Writes a record in place of any other. It is only for what saves work, and what no row depends on.
pub fn replace(store: &dyn Store, key: &str, body: &impl Serialize) -> Result<()> {
    store.put(key, &to_json(store, key, body)?)
}

fn to_json(store: &dyn Store, key: &str, body: &impl Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec(&Formatted { format: FORMAT, body })
        .map_err(|cause| Error::unavailable(store.url(key), cause))
}

/// Reads a record that must be there.
pub fn read<T: DeserializeOwned>(store: &dyn Store, key: &str) -> Result<T> {
    let json = store.get(key)?;
    let damaged =
        |cause: serde_json::Error| Error::Damaged { place: store.url(key), cause: cause.to_string() };
    // The format is read first, since another format's body may not parse.
    let FormatOnly { format } = serde_json::from_slice(&json).map_err(damaged)?;
    if !(1..=FORMAT).contains(&format) {
        return Err(Error::NewerFormat { place: store.url(key), found: format, supported: FORMAT });
    }
    serde_json::from_slice(&json).map_err(damaged)
}

/// Reads a record, if it is there.
pub fn find<T: DeserializeOwned>(store: &dyn Store, key: &str) -> Result<Option<T>> {
    found(read(store, key))
}

/// What a listed key's name was parsed as. A name that did not parse is an error, unless it is
/// litter, such as the `.DS_Store` that looking into a folder leaves.
pub fn require_name<T>(store: &dyn Store, key: &str, parsed: Option<T>) -> Result<Option<T>> {
    if parsed.is_none() && !erpipe_model::landing::is_litter(key) {
        return Err(Error::UnknownName(store.url(key)));
    }
    Ok(parsed)
}
