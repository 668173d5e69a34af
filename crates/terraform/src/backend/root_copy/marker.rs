//! The file that ties the copy of a root module to its state.
//!
//! The original still declares what has been released, so it must never plan this state again. The
//! file adds one `terraform_data` to the state, under a provider alias that only the copy has.
//! Without that alias, Terraform refuses to plan.

use std::path::Path;

use tf2kcc_core::state::address::{Address, Quoted};
use tf2kcc_core::{digest, files};

use crate::directories::MARKER_FILE;
use crate::instance::Instance;

const GUARD_START: &str = "tf2kcc_root_";
const STATE_LINE: &str = "# State: ";

pub struct Marker {
    /// Both are digests. A state that began as a copy of another has its lineage, but not its ids.
    lineage: String,
    instance: String,
    pub is_guarded: bool,
}

pub fn is_guard(address: &Address) -> bool {
    matches!(&address.0[..], [only] if only.name.kind == "terraform_data" && only.name.label.starts_with(GUARD_START))
}

impl Marker {
    pub fn of(lineage: Option<&str>, state: &[Instance], is_guarded: bool) -> Self {
        // Of other providers' instances a forecast knows no id, and one may be a secret.
        let first = state.iter().min_by_key(|it| !it.terraform_type().starts_with("google_"));
        let instance = fingerprint(lineage, first.and_then(Instance::id));
        Self { lineage: fingerprint(lineage, None), instance, is_guarded }
    }

    pub fn read(directory: &Path) -> Option<Self> {
        let text = files::read_text(&directory.join(MARKER_FILE)).ok()?;
        let line = text.lines().find_map(|line| line.strip_prefix(STATE_LINE))?;
        let (lineage, instance) = line.trim().split_once(' ')?;
        let is_guarded = text.contains(GUARD_START);
        Some(Self { lineage: lineage.into(), instance: instance.into(), is_guarded })
    }

    /// The output of `show -json` has no lineage.
    pub fn allows(&self, lineage: Option<&str>) -> bool {
        let unknown = fingerprint(None, None);
        [&self.lineage, &fingerprint(lineage, None)].contains(&&unknown)
            || self.lineage == fingerprint(lineage, None)
    }

    pub fn is_for(&self, lineage: Option<&str>, state: &[Instance]) -> bool {
        let guard = format!("{GUARD_START}{}", self.instance);
        let is_sign = |it: &Instance| {
            (is_guard(&it.stored) && it.stored.0[0].name.label == guard)
                || (it.id().is_some() && fingerprint(lineage, it.id()) == self.instance)
        };
        let has_lineage = lineage.is_some() && self.lineage == fingerprint(lineage, None);
        (has_lineage && !self.is_guarded) || state.iter().any(is_sign)
    }

    pub fn text(&self, original: &Path, directory: &Path, workspace: Option<&str>) -> String {
        let Self { lineage, instance, .. } = self;
        let original = Quoted(&original.to_string_lossy()).to_string();
        let mut text = format!(
            "# Written by tf2kcc. This directory is a copy of {original} for one state, without what\n# Config Connector manages now. Initialise and run it as you ran that state there.\n{STATE_LINE}{lineage} {instance}\n"
        );
        if !self.is_guarded {
            return text;
        }
        let name = identifier(&directory.file_name().unwrap_or_default().to_string_lossy());
        let alias = format!("run_this_state_in_{name}");
        text += &format!(
            r#"
provider "terraform" {{
  alias = "{alias}"
}}

# The original lacks this provider, so it cannot plan the state and create those resources again.
resource "terraform_data" "{GUARD_START}{instance}" {{
  provider = terraform.{alias}
"#
        );
        if let Some(workspace) = workspace {
            let message = format!("This directory is for the workspace {workspace} alone.");
            let (workspace, message) = (Quoted(workspace), Quoted(&message));
            text += &format!(
                r#"
  lifecycle {{
    precondition {{
      condition     = terraform.workspace == {workspace}
      error_message = {message}
    }}
  }}
"#
            );
        }
        text + "}\n"
    }
}

fn fingerprint(lineage: Option<&str>, id: Option<&str>) -> String {
    digest::hex(format!("{}\n{}", lineage.unwrap_or_default(), id.unwrap_or_default()), 12)
}

/// What can stand in a name, both in HCL and on a disk.
pub fn identifier(text: &str) -> String {
    text.replace(|it: char| !it.is_ascii_alphanumeric() && it != '-', "_")
}
