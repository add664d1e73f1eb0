//! The `erpipe` command.

mod arguments;
mod audits;
mod commands;
mod error;
mod locations;
mod output;
mod progress;
mod summary;

use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let status = commands::dispatch(arguments::Erpipe::parse().command).unwrap_or_else(|error| {
        output::say(&error);
        error.exit_status()
    });
    ExitCode::from(status as u8)
}
