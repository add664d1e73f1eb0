//! Notes the last version that was converted of a key that is overwritten.
//!
//! A ledger cannot be listed by time. So only this shows a version that has been deleted from landing since.

use erpipe_model::TableId;
use erpipe_model::keys::{self, FileTag, KeyHash};
use erpipe_store::record;
use serde::{Deserialize, Serialize};

use super::file::TableFile;
use crate::error::Result;
use crate::lake::Lake;

#[derive(Serialize, Deserialize)]
pub(crate) struct LastConverted {
    pub tag: FileTag,
    /// In nanoseconds.
    pub arrived: i64,
}

impl LastConverted {
    pub(super) fn note(file: &TableFile) -> Result<()> {
        if !file.landed.earlier().is_empty() && file.generation == file.generations.live() {
            let own = Self { tag: file.tag(), arrived: file.version().arrived };
            record::replace(
                &*file.pipeline.lake.store,
                &keys::last_converted(file.table, &own.tag.key),
                &own,
            )?;
        }
        Ok(())
    }

    pub fn find(lake: &Lake, table: &TableId, key: &KeyHash) -> Result<Option<Self>> {
        Ok(record::find(&*lake.store, &keys::last_converted(table, key))?)
    }
}
