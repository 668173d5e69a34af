//! Makes up resources of each kind, converts them, and has Config Connector's real controller adopt
//! the result. `docs/probes.md` has the method.

mod adoption;
mod answers;
mod cache;
mod conversion;
mod edits;
mod evidence;
mod hints;
mod number;
mod provider;
mod requests;
mod run;
mod sources;
mod stored;
mod summary;
mod trial;
mod world;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask probe")]
struct ProbeArgs {
    /// A folder with Config Connector's `manager`, and its `webhook` if wanted
    #[arg(long, env = "TF2KCC_CONTROLLER", value_name = "DIR")]
    controller: PathBuf,
    /// Only the kinds whose whole name matches
    #[arg(long, value_name = "REGEX", default_value = ".*", value_parser = whole_name)]
    kinds: regex::Regex,
    /// Stop before the controller
    #[arg(long)]
    no_adoption: bool,
    /// Also edit each field of what is adopted. It needs the `webhook`
    #[arg(long, conflicts_with = "no_adoption")]
    edits: bool,
    /// Leave the checkout's files as they are
    #[arg(long, env = "TF2KCC_NO_EVIDENCE")]
    no_evidence: bool,
    /// Google's discovery documents, as SERVICE.VERSION.json
    #[arg(long, env = "TF2KCC_DISCOVERY", value_name = "DIR")]
    discovery: PathBuf,
    /// A checkout of googleapis
    #[arg(long, env = "TF2KCC_GOOGLEAPIS", value_name = "DIR")]
    googleapis: PathBuf,
    /// A checkout of k8s-config-connector at the controller's tag
    #[arg(long, env = "TF2KCC_KCC", value_name = "DIR")]
    kcc: PathBuf,
    /// A checkout of terraform-provider-google-beta
    #[arg(long, env = "TF2KCC_PROVIDER", value_name = "DIR")]
    provider: PathBuf,
    /// A folder with each provider's `terraform providers schema -json` as VERSION.json
    #[arg(long, env = "TF2KCC_PROVIDER_SCHEMAS", value_name = "DIR")]
    schemas: PathBuf,
    /// A folder that has the program of provider 7 somewhere below it
    #[arg(long, env = "TF2KCC_PLUGIN_DIR", value_name = "DIR")]
    plugins: PathBuf,
    /// Where to keep what the provider and the controller did [default: target/probe-cache]
    #[arg(long, env = "TF2KCC_PROBE_CACHE", value_name = "DIR")]
    cache: Option<PathBuf>,
    /// How long to wait while no object moves, and the controller does not say why
    #[arg(long, value_name = "SECONDS", default_value_t = 120)]
    patience: u64,
    #[arg(long, hide = true)]
    checkout: PathBuf,
}

fn whole_name(pattern: &str) -> Result<regex::Regex, regex::Error> {
    regex::Regex::new(&format!("^(?:{pattern})$"))
}

#[tokio::main]
async fn main() -> Result<ExitCode> {
    let args = ProbeArgs::parse();
    tf2kcc_rehearsal::require_only_loopback().context("use `cargo xtask probe`")?;
    let is_faultless = run::probe(&args).await?;
    Ok(if is_faultless { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
