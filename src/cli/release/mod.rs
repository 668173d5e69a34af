//! `tf2kcc release`.

pub mod messages;

use std::path::PathBuf;

use anyhow::Result;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::state::address::Address;
use tf2kcc_workflow::footing::Footing;
use tf2kcc_workflow::release::{ReleaseOptions, ReleaseRequest, ReleaseStage, release};
use tf2kcc_workflow::sources::SourceOptions;
use tf2kcc_workflow::{Project, ProjectOptions};

use super::Status;
use super::console::{Console, FormatArgs};
use super::folder::FolderArgs;

const EXAMPLES: &str = "\
Examples:
  tf2kcc release --preview        Before the handover: what can be released
  tf2kcc release                  Show the edits
  tf2kcc release --write          Make them, plan, and check the plan
  tf2kcc release --undo --write   Take the release back
  tf2kcc release kcc --terraform-dir infra --write

Without --terraform-dir it takes each state that has something to release, in the directory that
tf2kcc.toml or tf2kcc.lock has for it.";

/// Make Terraform forget what Config Connector has adopted
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct ReleaseArgs {
    #[command(flatten)]
    folder: FolderArgs,
    #[command(flatten)]
    format: FormatArgs,
    #[command(flatten)]
    terraform: TerraformArgs,
    #[command(flatten)]
    flags: ReleaseFlags,
    /// Read this state instead of running `state pull` in TFDIR
    #[arg(long, value_name = "FILE", conflicts_with = "plan")]
    state: Option<PathBuf>,
    /// Take manifests/ as adopted, and say for each module call what would be released or refused
    #[arg(long, conflicts_with_all = ["write", "undo"])]
    preview: bool,
    /// Make the edits, plan, and check the plan; without it the edits are only shown
    #[arg(long)]
    write: bool,
    /// Only show the edits, even with --write
    #[arg(long)]
    dry_run: bool,
    /// Plan even with --no-validate, and fail if the backend saves no plan
    #[arg(long, requires = "write", conflicts_with = "undo")]
    plan: bool,
    /// Make no plan; print the commands that make and check one
    #[arg(long, requires = "write", conflicts_with = "plan")]
    no_plan: bool,
    /// Give everything released from this state back to Terraform; the cluster keeps its objects
    #[arg(long)]
    undo: bool,
}

/// Where Terraform runs. `rollback` flattens these.
#[derive(clap::Args, Clone, Default)]
pub struct TerraformArgs {
    /// The directory in which you run Terraform: a root module, or a Terragrunt unit or tree
    #[arg(long, alias = "config", value_name = "TFDIR")]
    terraform_dir: Option<PathBuf>,
    /// terraform, tofu, terragrunt, or a path to one [default: what TFDIR's files call for]
    #[arg(long, value_name = "PROGRAM", env = "TF2KCC_TOOL")]
    tool: Option<PathBuf>,
}

/// How to release. `release` and `migrate --handover` flatten these.
#[derive(clap::Args, Clone, Default)]
pub struct ReleaseFlags {
    /// The state's name in tf2kcc.lock, where the state itself does not tell
    #[arg(long, value_name = "NAME")]
    source: Option<String>,
    /// A module outside TFDIR that no other configuration calls, and that may be edited
    #[arg(long, value_name = "DIR")]
    own_module: Vec<PathBuf>,
    /// No other state runs TFDIR, although its code does not show that: edit it in place
    #[arg(long, conflicts_with = "shared_code")]
    own_root: bool,
    /// Other states run TFDIR, although nothing shows that: leave it alone and edit a copy
    #[arg(long)]
    shared_code: bool,
    /// Copy no shared code: refuse a part of a module, and give a root module a `state rm` script
    #[arg(long)]
    no_copy: bool,
    /// An instance, resource or module that is to leave the state without a handover (repeatable)
    #[arg(long, value_name = "ADDRESS")]
    forget: Vec<Address>,
    /// Keep the edits without asking `terraform validate`
    #[arg(long)]
    no_validate: bool,
    /// Variables for the plan that is checked, and for the outputs of modules that go
    #[arg(long, value_name = "FILE")]
    var_file: Vec<PathBuf>,
}

impl TerraformArgs {
    pub fn options(&self, sources: SourceOptions) -> ProjectOptions {
        ProjectOptions {
            terraform_dirs: Vec::from_iter(self.terraform_dir.as_deref().map(Into::into)),
            sources: SourceOptions { tool: self.tool.clone(), ..sources },
            ..ProjectOptions::default()
        }
    }
}

impl ReleaseFlags {
    pub fn options(&self) -> ReleaseOptions {
        ReleaseOptions {
            source: self.source.clone(),
            own_modules: self.own_module.clone(),
            is_own_root: self.own_root,
            is_shared_code: self.shared_code,
            no_copy: self.no_copy,
            forgotten: self.forget.clone(),
            no_validate: self.no_validate,
            variable_files: self.var_file.clone(),
        }
    }
}

pub fn run(args: &ReleaseArgs, console: Console) -> Result<Status> {
    let console = console.with(args.format);
    let project =
        Project::open(args.folder.with(args.terraform.options(Default::default())), &console)?;
    let stage = match args.write && !args.dry_run {
        _ if args.preview => ReleaseStage::Preview,
        writes if args.undo => ReleaseStage::Undo { writes },
        true => ReleaseStage::Write { plans: (args.plan || args.no_plan).then_some(args.plan) },
        false => ReleaseStage::Show,
    };
    let request =
        ReleaseRequest { options: args.flags.options(), stage, state_file: args.state.clone() };
    narrate(&project, &request, None, console)
}

/// For `migrate --handover`, whose report has standard output.
pub fn after_handover(
    project: &Project,
    footing: &Footing,
    flags: &ReleaseFlags,
    console: Console,
) -> Result<Status> {
    let stage = ReleaseStage::Write { plans: Some(true) };
    narrate(
        project,
        &ReleaseRequest { options: flags.options(), stage, state_file: None },
        Some(footing),
        console,
    )
}

fn narrate(
    project: &Project,
    request: &ReleaseRequest,
    footing: Option<&Footing>,
    console: Console,
) -> Result<Status> {
    let root = project.root()?;
    let outcome =
        release(project, request, footing, &|event| messages::tell(event, root, console))?;
    match Vec::from_iter(outcome.states.iter().filter_map(|it| it.apply.as_deref()))[..] {
        [] => {}
        [apply] => console.print(format_args!("To finish, apply that plan:\n  {apply}\n"))?,
        ref all => console.print(format_args!(
            "To finish, apply those plans in this order:\n  {}\n",
            all.join("\n  ")
        ))?,
    }
    if footing.is_none() {
        console.versioned_json(&outcome)?;
    }
    match &outcome.failed[..] {
        [] => Ok(Status::of(outcome.states.iter().all(|state| state.fine))),
        failed => Err(hinted(
            format!("these failed: {}", failed.join(", ")),
            "correct them, then run the command again",
        )),
    }
}
