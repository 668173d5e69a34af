//! `tf2kcc plan`.

use anyhow::Result;
use tf2kcc_core::plan::ordering::GitOpsTool;
use tf2kcc_report::estate;
use tf2kcc_workflow::Project;
use tf2kcc_workflow::plan::{PlanRequest, Planned, plan};

use super::console::{Console, FormatArgs};
use super::folder::FolderArgs;
use super::{Status, choices};

const EXAMPLES: &str = "\
Examples:
  tf2kcc plan
  tf2kcc plan kcc --format json
  tf2kcc plan --write-namespaces --service-account kcc@acme.iam.gserviceaccount.com
  tf2kcc plan --write-ordering flux --repository https://git.example.com/infra.git

It reads the folder alone: no state, no cluster and no cloud. --verbose adds each wave's needs.";

/// Put the states in waves, and list the APIs, roles, namespaces and Secrets that they need
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct PlanArgs {
    #[command(flatten)]
    folder: FolderArgs,
    #[command(flatten)]
    format: FormatArgs,
    /// Say which files would be written, and write none
    #[arg(long)]
    dry_run: bool,
    /// Write the Namespaces to DIR/setup/namespaces.yaml
    #[arg(long)]
    write_namespaces: bool,
    /// Add a ConfigConnectorContext with this account to each, or to one (repeatable)
    #[arg(long, value_name = "[NAMESPACE=]EMAIL", requires = "write_namespaces")]
    service_account: Vec<String>,
    /// The namespace that `handover` will get, for the objects that name none
    #[arg(short, long, requires = "write_namespaces")]
    namespace: Option<String>,
    /// Write the order of manifests/ for this tool to DIR/setup
    #[arg(long, value_parser = choices::gitops_tool(), value_name = "TOOL", ignore_case = true, requires = "repository")]
    write_ordering: Option<GitOpsTool>,
    /// The Git repository that the tool syncs from
    #[arg(long, value_name = "URL", requires = "write_ordering")]
    repository: Option<String>,
    /// Its branch
    #[arg(long, default_value = "main", requires = "write_ordering")]
    branch: String,
    /// Where DIR is in it [default: as seen from the nearest folder with .git]
    #[arg(long, requires = "write_ordering")]
    path: Option<String>,
}

pub fn run(args: &PlanArgs, console: Console) -> Result<Status> {
    let project = Project::open(args.folder.options(), &console)?;
    let request = PlanRequest {
        writes_namespaces: args.write_namespaces,
        service_accounts: args.service_account.clone(),
        namespace: args.namespace.clone(),
        ordering: args.write_ordering.zip(args.repository.clone()),
        branch: args.branch.clone(),
        path: args.path.clone(),
        is_dry_run: args.dry_run,
    };
    let (Planned { plan, objection }, root) = (plan(&project, &request)?, project.root()?);
    console.with(args.format).json_or(&plan, || estate::plan(&plan, root, console.verbose))?;
    Ok(Status::of(objection.inspect(|error| console.error(error)).is_none()))
}
