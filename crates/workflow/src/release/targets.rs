//! The directories that a release works in.

use std::path::PathBuf;

use anyhow::Result;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::ledger::{Ledger, Owner, Phase, Record};
use tf2kcc_terraform::{backend, discovery};

use super::{ReleaseRequest, ReleaseStage};
use crate::Project;

pub struct Target {
    pub directory: PathBuf,
    /// The state's name in the ledger, where it is known beforehand.
    pub source: Option<String>,
    pub state_file: Option<PathBuf>,
}

pub enum Targets {
    One(Target),
    /// For a state whose directory is not known: its name, and why.
    Several(Vec<Result<Target, (String, anyhow::Error)>>),
}

/// Those of the directory that a flag names or, without one, of each state that has work to do.
pub fn find(project: &Project, request: &ReleaseRequest) -> Result<Targets> {
    let (source, state_file) = (&request.options.source, &request.state_file);
    let is_for_one =
        state_file.is_some() || source.is_some() || !request.options.forgotten.is_empty();
    let target =
        |directory| Target { directory, source: source.clone(), state_file: state_file.clone() };
    if let Some(directory) = project.sole_terraform_dir() {
        let units = backend::tree(directory, project.options.sources.tool.as_deref())?;
        return match units.is_empty() {
            true => Ok(Targets::One(target(directory.to_owned()))),
            false if !is_for_one => {
                Ok(Targets::Several(units.into_iter().map(target).map(Ok).collect()))
            }
            false => Err(hinted(
                "--state, --source and --forget are about one state, and --terraform-dir names a tree of Terragrunt units",
                "give --terraform-dir the directory of that Terragrunt unit",
            )),
        };
    }
    let ledger = project.ledger()?;
    let states = states_with(&ledger, |_, _| true);
    let of_state = |name: &String| {
        let directory = project.directory_of(name, &ledger, states.len() == 1)?.ok_or_else(|| {
            hinted(
                format!("a release needs the Terraform directory of {name}"),
                "give it with --terraform-dir, or list it under `terraform_dirs` in tf2kcc.toml",
            )
        })?;
        let location = ledger.sources.get(name).and_then(|it| it.location.as_ref());
        let stored = location.map(|it| project.root().map(|root| root.join(it))).transpose()?;
        // Terraform would not find such a file by itself.
        let picked = stored.filter(|file| discovery::state_flag(&directory, file).is_some());
        Ok(Target {
            directory,
            source: Some(name.clone()),
            state_file: state_file.clone().or(picked),
        })
    };
    let due = match source {
        Some(name) => vec![name],
        None if states.len() == 1 => states.clone(),
        None => states_with(&ledger, |record, owner| is_due(request.stage, record, owner)),
    };
    match due[..] {
        [only] => of_state(only).map(Targets::One),
        [_, _, ..] if is_for_one => Err(hinted(
            "--state and --forget are about one state, and tf2kcc.lock has several",
            "name it with --source, or its directory with --terraform-dir",
        )),
        _ => Ok(Targets::Several(
            due.iter().map(|it| of_state(it).map_err(|why| ((*it).clone(), why))).collect(),
        )),
    }
}

fn is_due(stage: ReleaseStage, record: &Record, owner: &Owner) -> bool {
    match stage {
        ReleaseStage::Preview => !record.is_released(),
        ReleaseStage::Undo { .. } => owner.forgetting.is_some() || record.is_released(),
        _ => record.phase >= Phase::Adopted && !record.is_forgotten_by(owner),
    }
}

fn states_with(ledger: &Ledger, holds: impl Fn(&Record, &Owner) -> bool) -> Vec<&String> {
    let owners = ledger
        .resources
        .values()
        .flat_map(|record| record.owners.iter().map(move |it| (record, it)));
    let owners = owners.filter(|(record, owner)| owner.is_terraform() && holds(record, owner));
    Vec::from_iter(std::collections::BTreeSet::from_iter(owners.map(|(_, owner)| &owner.source)))
}
