//! What a release tells while it works, and what it gives back.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use tf2kcc_core::state::address::Address;
use tf2kcc_terraform::Refusal;
use tf2kcc_terraform::backend::root_copy::{AfterUndo, RootCopy};
use tf2kcc_terraform::check::PlanCheck;
use tf2kcc_terraform::forget::Release;
use tf2kcc_terraform::restore::Restoration;

pub type ReleaseListener<'a> = &'a dyn Fn(ReleaseEvent) -> Result<()>;

pub enum ReleaseEvent<'a> {
    /// One of several directories is next.
    Enters(&'a Path),
    PassedOver(&'a anyhow::Error),
    Failed(&'a anyhow::Error),
    /// The state has its own copy of the code, there.
    RunsInCopy(&'a Path),
    NeedsCopy {
        copy: &'a RootCopy,
        why: &'a str,
    },
    CopyWritten(&'a RootCopy),
    Previewed(&'a Release),
    /// The edits are worked out, and will not be made.
    Shown(&'a Release),
    /// They are about to be made.
    Drafted(&'a Release),
    /// The user has to make the plan.
    Unplanned {
        release: &'a Release,
        state_file: Option<&'a Path>,
        is_validated: bool,
    },
    Planning(&'a Path),
    /// The backend plans elsewhere, and gives no plan file.
    PlansRemotely(&'a Release),
    PlanChecked(&'a PlanCheck),
    NothingToUndo(&'a str),
    UndoDrafted {
        restoration: &'a Restoration,
        is_written: bool,
    },
    Undone(&'a Restoration),
    CopySettled(&'a AfterUndo),
}

#[derive(Default, Serialize)]
pub struct ReleaseOutcome {
    pub states: Vec<StateRelease>,
    pub undone: Vec<Restored>,
    /// The directories, or the states, in which it could not run.
    pub failed: Vec<String>,
}

#[derive(Serialize)]
pub struct StateRelease {
    pub source: String,
    pub directory: PathBuf,
    pub leaving: Vec<Address>,
    pub refusals: Vec<Refusal>,
    /// With secrets hidden.
    pub diff: String,
    pub written: bool,
    pub script: Option<PathBuf>,
    pub plan: Option<PlanCheck>,
    /// The command that applies the plan, if there is one and it has passed.
    pub apply: Option<String>,
    /// Whether nothing was refused, and each check that was due has passed.
    pub fine: bool,
}

/// What goes back to Terraform.
#[derive(Default, Serialize)]
pub struct Restored {
    pub instances: usize,
    pub diff: String,
    /// What the user does next.
    pub steps: Vec<String>,
    pub written: bool,
}

impl Restored {
    pub(crate) fn of(restoration: &Restoration, written: bool) -> Self {
        let Restoration { instances, diff, steps, .. } = restoration;
        Self { instances: *instances, diff: diff.clone(), steps: steps.clone(), written }
    }
}
