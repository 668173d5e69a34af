//! The flags that decide how resources are judged, shared by every command that verifies.

use std::path::PathBuf;

use tf2kcc_core::model::filter::{Filter, Selector};
use tf2kcc_workflow::ProjectOptions;

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Selection and target")]
pub struct JudgingArgs {
    /// Only what matches: [source:|address:|module:|type:|kind:]PATTERN, with * and ? (repeatable)
    #[arg(long, value_name = "SELECTOR")]
    pub include: Vec<Selector>,
    /// Leave out what matches, in the same form (repeatable)
    #[arg(long, value_name = "SELECTOR")]
    pub exclude: Vec<Selector>,
    /// The Config Connector release to write and judge manifests for [default: the catalog's]
    #[arg(long, value_name = "X.Y.Z", value_parser = parse_version)]
    pub kcc_version: Option<semver::Version>,
    /// The CRDs that your cluster has: a file or a folder, such as from `kubectl get crds -o yaml`
    #[arg(long, value_name = "PATH")]
    pub crds: Option<PathBuf>,
}

pub fn parse_version(text: &str) -> Result<semver::Version, String> {
    let text = text.trim_start_matches(['v', 'V']);
    text.parse()
        .or_else(|_| format!("{text}.0").parse())
        .map_err(|_| "it is no release number such as 1.155.1".to_owned())
}

impl JudgingArgs {
    pub fn options(&self) -> ProjectOptions {
        ProjectOptions {
            filter: Filter { include: self.include.clone(), exclude: self.exclude.clone() },
            kcc_version: self.kcc_version.clone(),
            crds: self.crds.clone(),
            ..ProjectOptions::default()
        }
    }
}
