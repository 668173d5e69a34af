//! `tf2kcc migrate --handover`: after the conversion, the handover, the release and the plan check.

use std::path::Path;

use anyhow::Result;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::ledger::{Ledger, Phase};
use tf2kcc_core::model::source::Source;

use super::Status;
use super::handover::{HandoverContext, HandoverFlags};
use super::release::{self, ReleaseFlags};

const HEADING: &str = "Release";

#[derive(clap::Args)]
#[command(next_help_heading = "Handover", mut_args = need_handover)]
// The sources' --tool serves the release too.
#[command(mut_arg("tool", |arg| arg.long("release-tool").hide(true)))]
pub struct OneShotArgs {
    /// Then hand over, release from --config, check the plan, and print the apply command
    #[arg(long, conflicts_with_all = ["dry_run", "check"])]
    handover: bool,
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
    /// With --handover, gives the sources to hand over from: standard input cannot be read twice.
    /// Fails before anything is changed if the release could not follow the handover.
    pub fn prepare(
        &self,
        sources: &[Source],
        folder: Option<&Path>,
    ) -> Result<Option<Vec<Source>>> {
        match &self.release.directory.config {
            _ if !self.handover => Ok(None),
            _ if folder.is_none() => Err(hinted(
                "--handover needs an output folder",
                "name it with --out DIR, or `out` in tf2kcc.toml",
            )),
            Some(directory) if !directory.is_dir() => Err(hinted(
                format!("{} is no directory", directory.display()),
                "give --config the directory in which you run Terraform",
            )),
            None if sources
                .iter()
                .flat_map(|source| &source.resources)
                .any(|resource| !resource.live) =>
            {
                Err(hinted(
                    "--handover also releases the resources from Terraform, which needs its directory",
                    "give it with --config, or run `tf2kcc handover` by itself",
                ))
            }
            _ => Ok(Some(sources.to_vec())),
        }
    }

    /// What is adopted is released even if the rest has failed: it must not stay with two owners.
    pub fn run(&self, mut context: HandoverContext, sources: Vec<Source>) -> Result<Status> {
        let mut flags = self.release.clone();
        flags.directory.tool = context.source_args.tool.clone().or(flags.directory.tool);
        if let Some(directory) = &self.release.directory.config {
            context.terraform_dirs = vec![directory.as_path().into()];
            context.release = flags.settings(directory, context.config.release_settings())?;
            let directory = directory.display();
            context.console.message(format_args!(
                "What is adopted will be released, by edits in {directory}."
            ));
        }
        let Some(status) = context.hand_over(&self.flags, None, false, Some(sources))? else {
            return Ok(Status::Failed);
        };
        let ledger = Ledger::load(context.root)?;
        let has_adopted = ledger.resources.values().any(|record| record.phase >= Phase::Adopted);
        if self.release.directory.config.is_none() || !has_adopted {
            return Ok(status);
        }
        let released = release::release_and_check(
            context.root,
            context.lock,
            &flags,
            context.config.release_settings(),
            context.console,
        )?;
        Ok(status.max(released))
    }
}
