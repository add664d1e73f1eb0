//! One module for each command.

mod completions;
mod config;
mod convert;
mod ion;
mod rebuild;
mod reconcile;
mod reference;
mod reload;
mod replay;
mod retract;
mod run;
mod schema;
mod snowflake;
mod sql;
mod status;

use crate::arguments::{Command, ConfigCommand};
use crate::error::{ExitStatus, Result};

pub fn dispatch(command: Command) -> Result<ExitStatus> {
    match command {
        Command::Run(arguments) => run::run(&arguments),
        Command::Convert(arguments) => convert::convert(&arguments),
        Command::Sql(arguments) => sql::sql(&arguments),
        Command::Status(arguments) => status::status(&arguments),
        Command::Schema(arguments) => schema::schema(arguments),
        Command::Replay(arguments) => replay::replay(&arguments),
        Command::Retract(arguments) => retract::retract(&arguments),
        Command::Reload(arguments) => reload::reload(&arguments),
        Command::Rebuild(arguments) => rebuild::rebuild(&arguments),
        Command::Reconcile(arguments) => reconcile::reconcile(&arguments),
        Command::Config(ConfigCommand::Check(locations)) => config::check(&locations),
        Command::Config(ConfigCommand::Show { tenant, locations }) => config::show(&tenant, &locations),
        Command::Ion(command) => ion::ion(&command),
        Command::Snowflake(command) => snowflake::snowflake(&command),
        Command::Completions { shell } => completions::completions(shell),
        Command::Reference => reference::reference(),
    }
}
