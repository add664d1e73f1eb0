//! Finishes what an operator's command has recorded and a crash has left undone.

use erpipe_model::TableId;

use super::rebuild::settle_switch;
use super::reload::adopt_reloads;
use super::retract::carry_out;
use crate::error::Result;
use crate::steps::Publisher;

/// Goes by the history as this process last saw it, and makes no request where nothing is left.
pub(super) fn finish_interrupted(publisher: Publisher, table: &TableId) -> Result<()> {
    let generations = publisher.lake.history.last_seen(table)?;
    for retraction in generations.unfinished_retractions() {
        carry_out(publisher, table, retraction)?;
    }
    adopt_reloads(publisher, table, generations.live())?;
    if !generations.is_settled() {
        settle_switch(publisher, table)?;
    }
    Ok(())
}
