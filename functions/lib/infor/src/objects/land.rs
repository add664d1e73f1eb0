//! Brings objects into landing. An object's name there is fixed and is created once, which makes it
//! land once.

use std::sync::mpsc;
use std::thread;

use erpipe_model::text::{counted, shell_word};

use super::download::{Download, download};
use super::index::LakeObject;
use crate::table::Route;
use crate::{Result, TableReport};

const DOWNLOADS_AT_ONCE: usize = 4;

/// Downloads several at once but lands them in order, up to the first failure: for tables without a
/// variation number, landing order decides which row is current. `passed` hears of each that is
/// dealt with.
pub fn land_in_order(
    route: Route,
    objects: &[LakeObject],
    report: &mut TableReport,
    mut passed: impl FnMut(&LakeObject),
) -> Result<()> {
    let fetch =
        |object: &LakeObject| (!object.is_corrupt).then(|| download(route.gateway, object)).transpose();
    thread::scope(|scope| {
        let start_lane = |lane| {
            let (sender, receiver) = mpsc::sync_channel(0);
            let share = objects.iter().skip(lane).step_by(DOWNLOADS_AT_ONCE);
            scope.spawn(move || share.map(fetch).all(|download| sender.send(download).is_ok()));
            receiver
        };
        let lanes: Vec<_> = (0..DOWNLOADS_AT_ONCE.min(objects.len())).map(start_lane).collect();
        let downloads = lanes.iter().cycle().map_while(|lane| lane.recv().ok());
        for (object, download) in objects.iter().zip(downloads) {
            if let Some(download) = download? {
                land(route, object, download, report)?;
            } else {
                tracing::warn!(id = ?object.id, "passing over an object that Infor marks as corrupt");
                report.corrupt.push(object.id.clone());
            }
            passed(object);
        }
        Ok(())
    })
}

fn land(route: Route, object: &LakeObject, download: Download, report: &mut TableReport) -> Result<()> {
    let key = route.landing_folder() + &object.file_name();
    let records = download.file.records;
    let was_created = download.file.land(route.stores.landing, &key)?;
    report.count(was_created, records);
    if was_created && let Some(claimed) = object.disputes(records) {
        report.miscounted += 1;
        if records < claimed && !download.is_proved_whole {
            report.warnings.push(format!(
                "{key} has landed with {}, and Infor counts {claimed}; two downloads agreed\n  \
                 look at the object in the Data Lake; if rows are missing, erpipe retract {} \
                 and have them sent again",
                counted(records, "record"),
                shell_word(&key)
            ));
        }
    }
    Ok(())
}
