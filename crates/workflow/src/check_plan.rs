//! `check-plan`: a Terraform plan against the ledger.

use std::path::Path;

use anyhow::Result;
use tf2kcc_terraform::check::{self, PlanCheck};

use crate::Project;

pub fn check_plan(
    project: &Project,
    plan: &Path,
    source: Option<&str>,
    is_preview: bool,
) -> Result<PlanCheck> {
    let ledger = project.ledger()?;
    let bytes = tf2kcc_core::files::read_bytes(plan)?;
    let outcome = check::check(&plan.display().to_string(), &bytes, &ledger, source, is_preview)?;
    if is_preview {
        project
            .audience
            .warn("the plan is compared with manifests/. Apply it only after the handover.");
    }
    Ok(outcome)
}
