//! `tf2kcc release`, and the Terraform halves of `migrate --handover` and `rollback`.

pub mod forecast;
mod messages;
mod packed_source;
mod shared_root;
pub mod undo;

use std::path::{Path, PathBuf};

use anyhow::Result;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::ledger::Ledger;
use tf2kcc_core::model::settings::SecretMarks;
use tf2kcc_core::output::lock::FolderLock;
use tf2kcc_core::state::address::Address;
use tf2kcc_terraform::forget::{Release, ReleaseRequest};
use tf2kcc_terraform::{ReleaseSettings, backend, check, script};

use super::console::Console;
use super::{Status, check_plan};
use crate::settings_file::SettingsFile;

const EXAMPLES: &str = "\
Examples:
  tf2kcc release kcc --config infra --preview        Before the handover: what can be released
  tf2kcc release kcc --config infra                  Show the edits
  tf2kcc release kcc --config infra --write          Make them, plan, and check the plan
  tf2kcc release kcc --config infra --undo --write   Take the release back";

/// Make a Terraform state, or those of a Terragrunt tree, forget what Config Connector has adopted
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct ReleaseArgs {
    /// The output folder, with the ledger
    #[arg(value_name = "DIR", requires = "config")]
    folder: PathBuf,
    #[command(flatten)]
    flags: ReleaseFlags,
    /// Read this state instead of running `state pull` in TFDIR
    #[arg(long, value_name = "FILE", conflicts_with = "plan")]
    state: Option<PathBuf>,
    /// The settings file, for its secrets and `own_roots` [default: tf2kcc.toml, here or in the output folder]
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// Take manifests/ as adopted, and say for each module call what would be released or refused
    #[arg(long, conflicts_with_all = ["write", "undo"])]
    preview: bool,
    /// Make the edits, plan, and check the plan; without it the edits are only shown
    #[arg(long)]
    write: bool,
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
pub struct ConfigFlags {
    /// The directory in which you run Terraform: a root module, or a Terragrunt unit or tree
    #[arg(long, value_name = "TFDIR")]
    pub config: Option<PathBuf>,
    /// terraform, tofu, terragrunt, or a path to one [default: what TFDIR's files call for]
    #[arg(long, value_name = "PROGRAM", env = "TF2KCC_TOOL")]
    pub tool: Option<PathBuf>,
}

/// How to release. `release` and `migrate --handover` flatten these.
#[derive(clap::Args, Clone, Default)]
pub struct ReleaseFlags {
    #[command(flatten)]
    pub directory: ConfigFlags,
    /// The state's name in the ledger, where the state itself does not tell
    #[arg(long, value_name = "NAME")]
    pub source: Option<String>,
    /// A module outside TFDIR that no other configuration calls, and that may be edited
    #[arg(long, value_name = "DIR")]
    pub own_module: Vec<PathBuf>,
    /// No other state runs TFDIR, although its code does not show that: edit it in place
    #[arg(long, conflicts_with = "shared_code")]
    pub own_root: bool,
    /// Other states run TFDIR, although nothing shows that: leave it alone and edit a copy
    #[arg(long)]
    pub shared_code: bool,
    /// Copy no shared code: refuse a part of a module, and give a root module a `state rm` script
    #[arg(long)]
    pub no_copy: bool,
    /// An instance, resource or module that is to leave the state without a handover (repeatable)
    #[arg(long, value_name = "ADDRESS")]
    pub forget: Vec<Address>,
    /// Keep the edits without asking `terraform validate`
    #[arg(long)]
    pub no_validate: bool,
    /// Variables for the plan that is checked, and for the outputs of modules that go
    #[arg(long, value_name = "FILE")]
    pub var_file: Vec<PathBuf>,
}

/// How far a run goes.
#[derive(Clone, Copy)]
enum Stage<'a> {
    Preview,
    Show,
    Write(&'a FolderLock),
    /// With whether the user has asked for the plan, so that the run fails without one.
    Plan(&'a FolderLock, bool),
}

struct ReleaseRun<'a> {
    folder: &'a Path,
    flags: &'a ReleaseFlags,
    state_file: Option<&'a Path>,
    /// What the settings file says.
    configured: ReleaseSettings,
    console: Console,
}

pub fn run(args: &ReleaseArgs, console: Console) -> Result<Status> {
    let ReleaseArgs { folder, flags, .. } = args;
    check_plan::load_ledger(folder)?;
    let state_file = args.state.as_deref();
    let configured = SettingsFile::find(args.settings.as_deref(), Some(folder))?.release_settings();
    let run = ReleaseRun { folder, flags, state_file, configured, console };
    if args.preview {
        return run.release_all(Stage::Preview);
    }
    let lock = FolderLock::acquire(folder)?;
    // With --state nothing runs in TFDIR, and code that is not validated may not even plan.
    let skips_plan = args.no_plan || state_file.is_some() || (flags.no_validate && !args.plan);
    match (args.undo, args.write) {
        (true, true) => {
            run.undo_all(&lock, true).and_then(|it| run.settle_root_copy().map(|()| it))
        }
        (true, false) => run.undo_all(&lock, false),
        (false, true) if skips_plan => run.release_all(Stage::Write(&lock)),
        (false, true) => run.release_all(Stage::Plan(&lock, args.plan)),
        (false, false) => run.release_all(Stage::Show),
    }
}

/// Releases what the saved ledger shows as adopted, plans, checks the plan and prints the apply
/// command. It needs `--config`, and saves the ledger.
pub fn release_and_check(
    folder: &Path,
    lock: &FolderLock,
    flags: &ReleaseFlags,
    configured: ReleaseSettings,
    console: Console,
) -> Result<Status> {
    ReleaseRun { folder, flags, state_file: None, configured, console }
        .release_all(Stage::Plan(lock, true))
}

fn secret_marks(settings_file: Option<&Path>, folder: &Path) -> Result<SecretMarks> {
    Ok(SettingsFile::find(settings_file, Some(folder))?.secret_marks())
}

impl ReleaseFlags {
    pub fn settings(
        &self,
        directory: &Path,
        mut configured: ReleaseSettings,
    ) -> Result<ReleaseSettings> {
        configured.own_roots.extend(self.own_root.then(|| directory.to_owned()));
        let absolute =
            |paths: &[PathBuf]| paths.iter().map(std::path::absolute).collect::<Result<_, _>>();
        Ok(ReleaseSettings {
            directory: std::path::absolute(directory)?,
            program: self.directory.tool.clone(),
            own_modules: absolute(&self.own_module)?,
            shared_code: self.shared_code,
            no_copy: self.no_copy,
            variable_files: absolute(&self.var_file)?,
            ..configured
        })
    }
}

impl ReleaseRun<'_> {
    fn directory(&self) -> Result<&Path> {
        self.flags.directory.config.as_deref().ok_or_else(|| {
            hinted("a release needs the Terraform directory", "give it with --config")
        })
    }

    /// None unless TFDIR is a Terragrunt tree.
    fn units(&self) -> Result<Vec<PathBuf>> {
        let units = backend::tree(self.directory()?, self.flags.directory.tool.as_deref())?;
        let is_for_one = self.state_file.is_some()
            || self.flags.source.is_some()
            || !self.flags.forget.is_empty();
        if is_for_one && !units.is_empty() {
            return Err(hinted(
                "--state, --source and --forget are about one state, and --config names a tree of Terragrunt units",
                "give --config the directory of that unit",
            ));
        }
        Ok(units)
    }

    fn request(&self, directory: &Path, is_preview: bool) -> Result<ReleaseRequest<'_>> {
        Ok(ReleaseRequest {
            settings: self.flags.settings(directory, self.configured.clone())?,
            state_file: self.state_file,
            source: self.flags.source.as_deref(),
            named: &self.flags.forget,
            is_preview,
        })
    }

    /// A unit that fails does not stop the others: no unit's outputs change.
    fn release_all(&self, stage: Stage) -> Result<Status> {
        let (units, is_preview) = (self.units()?, matches!(stage, Stage::Preview));
        let (mut applies, mut status, mut due) = (Vec::new(), Status::Fine, 0);
        if units.is_empty() {
            status = self.release_root(stage, &mut applies)?;
        }
        let mut failed = Vec::new();
        for unit in &units {
            self.console.message(format_args!("== {}", unit.display()));
            let outcome =
                match Release::prepare_if_due(self.folder, &self.request(unit, is_preview)?) {
                    Ok(Err(why)) => {
                        self.console.message(format_args!("Passed over: {why}."));
                        continue;
                    }
                    prepared => {
                        prepared.flatten().and_then(|it| self.release(&it, stage, &mut applies))
                    }
                };
            due += 1;
            match outcome {
                Ok(own) => status = status.max(own),
                Err(error) => {
                    self.console.error(&error);
                    failed.push(unit.display().to_string());
                }
            }
        }
        match &applies[..] {
            [] => {}
            [apply] => {
                self.console.print(format_args!("To finish, apply that plan:\n  {apply}\n"))?
            }
            all => self.console.print(format_args!(
                "To finish, apply those plans in this order:\n  {}\n",
                all.join("\n  ")
            ))?,
        }
        if !failed.is_empty() {
            return Err(hinted(
                format!("these units failed: {}", failed.join(", ")),
                "mend them, then run the command again",
            ));
        } else if due == 0 && !units.is_empty() {
            return Err(hinted(
                "no unit has anything to release",
                "give the folder that `tf2kcc migrate` wrote for this tree, and run `tf2kcc handover` first",
            ));
        }
        Ok(status)
    }

    /// Adds the command that applies the plan, if there is one and it has passed.
    fn release(
        &self,
        release: &Release,
        stage: Stage,
        applies: &mut Vec<String>,
    ) -> Result<Status> {
        let (folder, console) = (self.folder, self.console);
        let status = if release.refusals.is_empty() { Status::Fine } else { Status::Failed };
        let lock = match stage {
            Stage::Preview => return messages::preview(release, console).map(|()| status),
            Stage::Show => return messages::unwritten(release, console).map(|()| status),
            Stage::Write(lock) | Stage::Plan(lock, _) => lock,
        };
        messages::edits(release, console)?;
        let validates = self.state_file.is_none() && !self.flags.no_validate;
        release.write(folder, lock, validates)?;
        if status == Status::Failed && release.leaving.is_empty() {
            return Ok(status);
        } else if matches!(stage, Stage::Write(_)) || release.script.is_some() {
            return messages::next_steps(release, folder, self.state_file, validates, console)
                .map(|()| status);
        }
        Ok(status.max(self.check_plan(release, matches!(stage, Stage::Plan(_, true)), applies)?))
    }

    fn check_plan(
        &self,
        release: &Release,
        is_asked_for: bool,
        applies: &mut Vec<String>,
    ) -> Result<Status> {
        let console = self.console;
        console.message(format_args!("Planning in {} ...", release.tool.directory.display()));
        let plan = match release.tool.plan(&release.plan_file, &self.flags.var_file) {
            Err(error)
                if error
                    .to_string()
                    .contains("Saving a generated plan is currently not supported") =>
            {
                return messages::remote_run(release, self.folder, console)
                    .map(|()| if is_asked_for { Status::Failed } else { Status::Fine });
            }
            plan => plan?,
        };
        let outcome = check::check(
            "the plan",
            &plan,
            &Ledger::load(self.folder)?,
            Some(&release.source),
            false,
        )?;
        let status = check_plan::report(&outcome, console)?;
        if status == Status::Fine && !outcome.forgotten.is_empty() {
            let arguments = ["apply".to_owned(), release.plan_file.display().to_string()];
            applies.push(script::command(&release.tool, arguments));
        } else {
            std::fs::remove_file(&release.plan_file)?;
        }
        if status == Status::Failed {
            console.message(
                "The edits are in place. `tf2kcc release --undo --write` takes them back.",
            );
        }
        Ok(status)
    }
}
