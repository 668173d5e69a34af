//! `tf2kcc migrate --handover`: after the conversion, the handover, the release and the plan check.

use anyhow::Result;
use tf2kcc_cluster::handover::Ending;
use tf2kcc_workflow::Project;
use tf2kcc_workflow::footing::Footing;
use tf2kcc_workflow::handover::HandoverRequest;

use super::Status;
use super::console::Console;
use super::handover::{self, HandoverFlags};
use super::release::{self, ReleaseFlags};

const HEADING: &str = "Release";

#[derive(clap::Args)]
#[command(next_help_heading = "Handover", mut_args = need_handover)]
pub struct OneShotArgs {
    /// Then hand over, release, check the plan, and print the apply command
    #[arg(long, conflicts_with_all = ["dry_run", "check"])]
    pub handover: bool,
    #[command(flatten)]
    flags: HandoverFlags,
    #[command(flatten, next_help_heading = HEADING)]
    release: ReleaseFlags,
}

/// These flags would do nothing without --handover. The environment may set one all the same.
fn need_handover(arg: clap::Arg) -> clap::Arg {
    let is_ours = matches!(arg.get_help_heading(), Some("Handover" | "Cluster" | HEADING));
    if is_ours && arg.get_id() != "handover" && arg.get_env().is_none() {
        arg.requires("handover")
    } else {
        arg
    }
}

impl OneShotArgs {
    /// What is adopted is released even if the rest has failed: it must not stay with two owners.
    pub fn run(&self, project: &Project, mut footing: Footing, console: Console) -> Result<Status> {
        console.message("What is adopted will be released, by edits in its Terraform code.");
        let request = HandoverRequest { release: self.release.options(), ..self.flags.request() };
        let (outcome, status) = handover::narrate(project, &mut footing, request, console)?;
        if !outcome.awaits_release || matches!(outcome.ending, Ending::Refused | Ending::Declined) {
            return Ok(status);
        }
        Ok(status.max(release::after_handover(project, &footing, &self.release, console)?))
    }
}
