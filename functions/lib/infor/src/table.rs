//! One table's part in a run: what an action does for it, turn by turn.

use std::sync::Arc;

use erpipe_model::{TableId, keys, landing};

use crate::catalog::Catalog;
use crate::compass::{self, CompassPull};
use crate::gateway::Gateway;
use crate::objects::{self, ObjectPull};
use crate::turns::Progress;
use crate::{Action, PulledSource, PulledTable, Result, Stores, TableReport, Via};

/// Where a table's rows come from, and where they go.
#[derive(Clone, Copy)]
pub struct Route<'a> {
    pub gateway: &'a Arc<Gateway>,
    pub source: &'a PulledSource,
    pub table: &'a PulledTable,
    pub stores: Stores<'a>,
    /// How often the source has started over.
    pub restarts: u32,
}

impl Route<'_> {
    /// After a restart all lands anew, also what has the name of an earlier file.
    pub fn landing_folder(&self) -> String {
        let folder = landing::folder_of(&self.table.id);
        match self.restarts {
            0 => folder,
            restarts => format!("{folder}restart-{restarts:03}/"),
        }
    }

    /// The folder of the journal that `key` names.
    pub fn journal_folder(&self, key: fn(&TableId) -> String) -> String {
        keys::after_restarts(key(&self.table.id), self.restarts)
    }
}

enum Stage<'a> {
    New,
    Objects(ObjectPull<'a>),
    Compass(CompassPull<'a>),
}

pub struct TableRun<'a> {
    action: Action,
    route: Route<'a>,
    stage: Stage<'a>,
    report: &'a mut TableReport,
}

impl<'a> TableRun<'a> {
    pub fn new(action: Action, route: Route<'a>, report: &'a mut TableReport) -> Self {
        Self { action, route, stage: Stage::New, report }
    }

    /// An error ends the table's part, and goes into its report.
    pub fn take_turn(&mut self, files: usize) -> Progress {
        let Route { source, table, .. } = self.route;
        let _span = tracing::info_span!("infor", source.tenant, source.source, table.name).entered();
        self.advance(files).unwrap_or_else(|error| {
            self.report.end_with(error);
            Progress::Done
        })
    }

    fn advance(&mut self, files: usize) -> Result<Progress> {
        match &mut self.stage {
            Stage::New => self.begin(files),
            Stage::Objects(pull) => pull.take_turn(files, self.report),
            Stage::Compass(pull) => pull.take_turn(files, self.report),
        }
    }

    fn begin(&mut self, files: usize) -> Result<Progress> {
        let Route { gateway, source, table, stores, .. } = self.route;
        let catalog = Catalog::new(gateway, stores, &source.tenant, &table.name)?;
        match self.action {
            Action::Catalog => {
                catalog.refresh(self.report)?;
                Ok(Progress::Done)
            }
            Action::Check => {
                catalog.check(self.report)?;
                match source.via {
                    Via::Objects => objects::check(gateway, table, self.report)?,
                    Via::Compass => compass::check(gateway, table)?,
                }
                Ok(Progress::Done)
            }
            Action::Pull => {
                let is_in_catalog = catalog.refresh_if_possible(self.report)?;
                self.stage = match source.via {
                    Via::Objects => Stage::Objects(ObjectPull::open(self.route, is_in_catalog)?),
                    Via::Compass => Stage::Compass(CompassPull::open(self.route)?),
                };
                self.advance(files)
            }
        }
    }
}
