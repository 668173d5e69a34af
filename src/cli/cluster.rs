//! What the commands that talk to a cluster share: its flags, the question, and how a problem is shown.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use tf2kcc_cluster::cluster::Cluster;
use tf2kcc_cluster::object::ObjectName;
use tf2kcc_cluster::problem::Problem;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::manifest::names;
use tf2kcc_core::model::ledger::Record;
use tf2kcc_report::terminal::plain;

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
    pub fn is_named(&self) -> bool {
        self.kubeconfig.is_some() || self.context.is_some()
    }

    pub async fn connect(&self) -> Result<Cluster> {
        Cluster::connect(self.kubeconfig.as_deref(), self.context.as_deref()).await
    }
}

pub fn runtime() -> Result<tokio::runtime::Runtime> {
    tokio::runtime::Runtime::new().context("cannot start the threads for network requests")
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

/// Only a person at a terminal can answer.
pub fn confirm(question: &str) -> Result<bool> {
    if !std::io::stdin().is_terminal() {
        return Err(hinted(
            "there is no terminal to ask for confirmation",
            "give --yes to go ahead",
        ));
    }
    anstream::eprint!("{question} [y/N] ");
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer).context("cannot read the answer")?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

pub fn show_problem(console: Console, subject: impl std::fmt::Display, problem: &Problem) {
    console.error(&hinted(plain(&format!("{subject}: {}", problem.cause)), plain(&problem.hint)));
}

/// An object, and the address that Terraform has its resource at.
pub fn describe(name: &ObjectName, record: &Record) -> String {
    let address = record.owners.first().map(|owner| format!(" ({})", owner.address));
    plain(&format!("{name}{}", address.unwrap_or_default()))
}
