//! `tf2kcc kinds`.

use anyhow::Result;
use tf2kcc_catalog::Catalog;
use tf2kcc_report::manual::kinds::{self, Supported, Unsupported};
use tf2kcc_report::text::counted;

use super::Status;
use super::console::{Console, FormatArgs};

const EXAMPLES: &str = "\
Examples:
  tf2kcc kinds                         Every supported kind
  tf2kcc kinds pubsub                  Those with this in a kind's or a type's name
  tf2kcc kinds --unsupported compute   What stays with Terraform, and why
  tf2kcc kinds --format json

EVIDENCE is `observed` if Config Connector's real controller has adopted made-up resources of the
type as their verdicts said, `read` if only its source has been read, and else `unread`.
What is `unread` can be converted and accepted, but is never `equal`.";

/// List the supported kinds and their Terraform types
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct KindsArgs {
    /// Only kinds and types whose name holds this, in any letter case
    text: Option<String>,
    /// List the Terraform types that have no working kind instead, with the reasons
    #[arg(long)]
    unsupported: bool,
    #[command(flatten)]
    format: FormatArgs,
}

pub fn run(args: &KindsArgs, console: Console) -> Result<Status> {
    let catalog = Catalog::load(None);
    let text = args.text.as_deref().unwrap_or_default().to_lowercase();
    let matches = |name: &&str| name.to_lowercase().contains(&text);
    let mut supported = kinds::supported(&catalog);
    let mut unsupported = kinds::unsupported(&catalog);
    supported.retain(|row| matches(&row.kind) || row.types.iter().any(matches));
    unsupported.retain(|row| matches(&row.terraform_type));
    match (console.with(args.format), args.unsupported) {
        (console, false) => console.json_or(&supported, || table(&supported))?,
        (console, true) => {
            console.json_or(&unsupported, || unsupported.iter().map(refusal).collect())?
        }
    }
    console.message(format_args!(
        "Config Connector {}: {}. Unsupported: {}{}.",
        catalog.index.kcc_version,
        kinds::summary(&supported),
        counted(unsupported.len(), "type"),
        if args.unsupported || unsupported.is_empty() { "" } else { " (--unsupported says why)" }
    ));
    Ok(Status::Fine)
}

/// A line for each Terraform type, so that `grep` finds all about it.
fn table(rows: &[Supported]) -> String {
    let width = rows.iter().map(|row| row.kind.len()).max().unwrap_or_default();
    let line = |[kind, controller, evidence, name]: [&str; 4]| {
        format!("{kind:width$}  {controller:10}  {evidence:8}  {name}\n")
    };
    let heading = rows.first().map(|_| ["KIND", "CONTROLLER", "EVIDENCE", "TERRAFORM TYPE"]);
    let lines = rows.iter().flat_map(|row| {
        row.types.iter().map(move |name| [row.kind, row.controller, row.evidence.name(), name])
    });
    heading.into_iter().chain(lines).map(line).collect()
}

fn refusal(row: &Unsupported) -> String {
    let alternative = row.alternative.map(|text| format!(" {text}")).unwrap_or_default();
    format!("{}: {}{alternative}\n", row.terraform_type, row.reason)
}
