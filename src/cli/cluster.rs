//! What the commands that talk to a cluster share: its flags, and how a problem is shown.

use std::path::PathBuf;
use std::time::Duration;

use tf2kcc_cluster::object::ObjectName;
use tf2kcc_cluster::problem::Problem;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::manifest::names;
use tf2kcc_core::model::ledger::Record;
use tf2kcc_report::terminal::plain;
use tf2kcc_workflow::ClusterChoice;

use super::console::Console;

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterArgs {
    /// The kubeconfig [default: $KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context [default: its current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
}

impl ClusterArgs {
    pub fn choice(&self) -> ClusterChoice {
        ClusterChoice { kubeconfig: self.kubeconfig.clone(), context: self.context.clone() }
    }
}

pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let duration = text.parse::<k8s_openapi::jiff::SignedDuration>().ok();
    duration
        .and_then(|duration| duration.try_into().ok())
        .ok_or_else(|| "write it like 90s, 10m or 1h30m".into())
}

pub fn parse_namespace(text: &str) -> Result<String, String> {
    let rule = "it takes at most 63 lower-case letters, digits and dashes";
    names::is_namespace(text).then(|| text.to_owned()).ok_or_else(|| rule.into())
}

pub fn show_problem(console: Console, subject: impl std::fmt::Display, problem: &Problem) {
    console.error(&hinted(plain(&format!("{subject}: {}", problem.cause)), plain(&problem.hint)));
}

/// An object, and the address that Terraform has its resource at.
pub fn describe(name: &ObjectName, record: &Record) -> String {
    let address = record.owners.first().map(|owner| format!(" ({})", owner.address));
    plain(&format!("{name}{}", address.unwrap_or_default()))
}
