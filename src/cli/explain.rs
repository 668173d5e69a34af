//! `tf2kcc explain`.

use anyhow::Result;
use tf2kcc_catalog::Catalog;
use tf2kcc_report::manual::explain::explain;

use super::Status;
use super::console::{Console, FormatArgs};

const EXAMPLES: &str = "\
Examples:
  tf2kcc explain not-expressible                       A finding code
  tf2kcc explain StorageBucket                         A kind
  tf2kcc explain google_project_iam_binding            A Terraform type
  tf2kcc explain StorageBucket.spec.storageClass       A field
  tf2kcc explain google_storage_bucket.force_destroy   An attribute";

/// Say what tf2kcc does with a finding code, a kind, a Terraform type or a field, and why
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct ExplainArgs {
    /// A code, a kind, a type, KIND.FIELD or TYPE.ATTRIBUTE
    topic: String,
    #[command(flatten)]
    format: FormatArgs,
}

pub fn run(args: &ExplainArgs, console: Console) -> Result<Status> {
    let text = explain(&args.topic, &Catalog::load(None))?;
    let data = serde_json::json!({"version": 1, "topic": args.topic, "text": anstream::adapter::strip_str(&text).to_string()});
    console.with(args.format).json_or(&data, || text)?;
    Ok(Status::Fine)
}
