//! What a rehearsal runs inside a network namespace. It is not for users.

use std::ffi::OsString;
use std::process::Command;

use anyhow::Result;

#[derive(clap::Args)]
pub struct EncloseArgs {
    #[arg(long)]
    port: Vec<u16>,
    #[arg(long)]
    webhook: bool,
    #[arg(required = true, last = true)]
    command: Vec<OsString>,
}

pub fn run(args: &EncloseArgs) -> Result<super::Status> {
    let mut program = Command::new(&args.command[0]);
    program.args(&args.command[1..]);
    std::process::exit(tf2kcc_workflow::staging::run_enclosed(&args.port, args.webhook, program)?)
}
