//! The command line: one file per command.

mod check_plan;
mod choices;
mod cluster;
mod completions;
mod console;
mod diff;
mod doctor;
mod enclose;
mod explain;
mod folder;
#[cfg(test)]
mod generated_docs;
mod handover;
mod heartbeat;
mod init;
mod judging;
mod kinds;
mod merge;
mod meter;
mod migrate;
mod next_step;
mod one_shot;
mod plan;
mod rehearse;
mod release;
mod reporting;
mod rollback;
mod sources;
mod staging;
mod status;
mod verify;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use console::Console;

/// Moves Google Cloud resources from Terraform to Config Connector without changing them.
#[derive(Parser)]
#[command(
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  tf2kcc migrate --state terraform.tfstate   See what would move; writes nothing
  tf2kcc init                                Find the states, and write tf2kcc.toml
  tf2kcc migrate                             Write and verify the manifests
  tf2kcc plan                                See the order, and what it needs
  tf2kcc rehearse --context prod             See what your controller would do
  tf2kcc handover                            Have Config Connector adopt them
  tf2kcc release --write                     Make Terraform forget them
  tf2kcc status                              See how far each state has come
  tf2kcc diff                                See what a later edit will really do
  tf2kcc explain not-expressible             Look up a finding

Exit status: 0 fine, 1 a verdict or a check failed, 2 could not run."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    console: Console,
}

#[derive(Subcommand)]
enum Command {
    Init(init::InitArgs),
    Migrate(Box<migrate::MigrateArgs>),
    Verify(Box<verify::VerifyArgs>),
    Plan(plan::PlanArgs),
    Status(status::StatusArgs),
    Merge(merge::MergeArgs),
    Rehearse(Box<rehearse::RehearseArgs>),
    Handover(Box<handover::HandoverArgs>),
    Release(release::ReleaseArgs),
    CheckPlan(check_plan::CheckPlanArgs),
    Rollback(Box<rollback::RollbackArgs>),
    Doctor(doctor::DoctorArgs),
    Diff(Box<diff::DiffArgs>),
    Kinds(kinds::KindsArgs),
    Explain(explain::ExplainArgs),
    Completions(completions::CompletionsArgs),
    Man(completions::ManArgs),
    #[command(hide = true)]
    Enclose(enclose::EncloseArgs),
}

/// How a command that could run has ended.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Fine,
    /// A verdict, a check or a step of the handover failed.
    Failed,
}

impl Status {
    fn of(is_fine: bool) -> Self {
        if is_fine { Self::Fine } else { Self::Failed }
    }
}

fn definition() -> clap::Command {
    Cli::command().mut_subcommands(|it| {
        if it.get_name() == "migrate" { migrate::with_short_help(it) } else { it }
    })
}

pub fn run() -> ExitCode {
    let Cli { command, console } =
        Cli::from_arg_matches(&definition().get_matches()).unwrap_or_else(|it| it.exit());
    let is_watched = !matches!(command, Command::Enclose(_));
    let _heartbeat =
        is_watched.then(|| heartbeat::Heartbeat::start(move |line| console.message(line)));
    let status: anyhow::Result<Status> = match command {
        Command::Init(args) => init::run(&args, console),
        Command::Migrate(args) => migrate::run(&args, console),
        Command::Verify(args) => verify::run(&args, console),
        Command::Plan(args) => plan::run(&args, console),
        Command::Status(args) => status::run(&args, console),
        Command::Merge(args) => merge::run(&args, console),
        Command::Rehearse(args) => rehearse::run(&args, console),
        Command::Handover(args) => handover::run(&args, console),
        Command::Release(args) => release::run(&args, console),
        Command::CheckPlan(args) => check_plan::run(&args, console),
        Command::Diff(args) => diff::run(*args, console),
        Command::Enclose(args) => enclose::run(&args),
        Command::Kinds(args) => kinds::run(&args, console),
        Command::Explain(args) => explain::run(&args, console),
        Command::Completions(args) => completions::run(&args, console),
        Command::Man(args) => completions::man(&args, console),
        Command::Rollback(args) => rollback::run(&args, console),
        Command::Doctor(args) => doctor::run(&args, console),
    };
    match status {
        Ok(Status::Fine) => ExitCode::SUCCESS,
        Ok(Status::Failed) => ExitCode::from(1),
        Err(error) => {
            console.error(&error);
            ExitCode::from(2)
        }
    }
}
