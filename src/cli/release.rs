//! `tf2kcc release`, and the Terraform halves of `migrate --handover` and `rollback`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::ledger::{Ledger, Phase};
use tf2kcc_core::output::lock::FolderLock;
use tf2kcc_terraform::forget::{Release, ReleaseRequest};
use tf2kcc_terraform::restore::{Overrides, Restoration};
use tf2kcc_terraform::{Method, ReleaseSettings, check, script};

use super::console::Console;
use super::{Status, check_plan};

const EXAMPLES: &str = "\
Examples:
  tf2kcc release kcc --config infra                  Show the edits
  tf2kcc release kcc --config infra --write --plan   Make them, plan, and check the plan
  tf2kcc release kcc --config infra --undo --write   Take the release back";

const NOT_WRITTEN: &str = "Nothing has been changed. Add --write to go ahead.";

/// Make one Terraform state forget what Config Connector has adopted
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct ReleaseArgs {
    /// The output folder, with the ledger
    #[arg(value_name = "DIR", requires = "config")]
    folder: PathBuf,
    #[command(flatten)]
    flags: ReleaseFlags,
    /// Read this state instead of running `state pull` in TFDIR
    #[arg(long, value_name = "FILE", conflicts_with_all = ["plan", "undo"])]
    state: Option<PathBuf>,
    /// Make the edits; without it they are only shown
    #[arg(long)]
    write: bool,
    /// Then save a plan, check it, and print the command that applies it
    #[arg(long, requires = "write", conflicts_with = "undo")]
    plan: bool,
    /// Give everything released from this state back to Terraform; the cluster keeps its objects
    #[arg(long)]
    undo: bool,
}

/// Where Terraform runs. `rollback` flattens these.
#[derive(clap::Args, Clone, Default)]
pub struct ConfigFlags {
    /// The directory in which you run Terraform: a root module or a Terragrunt unit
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
    /// Other states use this code too: leave it alone and write a `state rm` script
    #[arg(long)]
    pub shared_code: bool,
    /// Variables for the plan that is checked
    #[arg(long, value_name = "FILE")]
    pub var_file: Vec<PathBuf>,
}

pub fn run(args: &ReleaseArgs, console: Console) -> Result<Status> {
    let ReleaseArgs { folder, flags, .. } = args;
    check_plan::load_ledger(folder)?;
    let lock = FolderLock::acquire(folder)?;
    if args.plan {
        return release_and_check(folder, &lock, flags, console);
    } else if args.undo {
        return undo(args, &lock, console);
    }
    let release = Release::prepare(folder, &lock, flags.request(args.state.as_deref())?)?;
    describe(&release, console)?;
    if !args.write {
        if !release.changes_by_hand.is_empty() {
            console.message(format_args!(
                "After a `state rm` script, you will have to:\n{}",
                numbered(&release.changes_by_hand)
            ));
        }
        console.message(NOT_WRITTEN);
        return Ok(if release.refusals.is_empty() { Status::Fine } else { Status::Failed });
    }
    release.write(folder)?;
    print_next_steps(&release, folder, console)
}

/// Releases what the saved ledger shows as adopted, plans, checks the plan and prints the apply
/// command. It needs `--config`, and saves the ledger with the phase `released`.
pub fn release_and_check(
    folder: &Path,
    lock: &FolderLock,
    flags: &ReleaseFlags,
    console: Console,
) -> Result<Status> {
    let release = Release::prepare(folder, lock, flags.request(None)?)?;
    describe(&release, console)?;
    release.write(folder)?;
    if !release.refusals.is_empty() || release.script.is_some() {
        return print_next_steps(&release, folder, console);
    }
    console.message(format_args!("Planning in {} ...", release.tool.directory.display()));
    let plan = release.tool.plan(&release.plan_file, &flags.var_file)?;
    let outcome = check::check("the plan", &plan, &Ledger::load(folder)?, Some(&release.source))?;
    let status = check_plan::report(&outcome, console)?;
    if status == Status::Fine && !outcome.forgotten.is_empty() {
        let arguments = ["apply".to_owned(), release.plan_file.display().to_string()];
        let apply = script::command(&release.tool, arguments);
        console.print(format_args!("To finish, apply that plan:\n  {apply}\n"))?;
    } else {
        std::fs::remove_file(&release.plan_file)?;
    }
    Ok(status)
}

/// Gives these resources (keys of `Ledger::resources`) back to Terraform: restores the
/// configuration and writes `import` blocks for what the state has forgotten.
///
/// Call it without `write` before the cluster is touched: it shows the diff, and fails if the
/// configuration cannot be restored. Call it with `write` once the objects are gone and while the
/// saved ledger still says `released`. It passes over resources that were never released, needs
/// no flags for a release made from this folder, can be repeated, and leaves the ledger alone.
pub fn restore(
    folder: &Path,
    lock: &FolderLock,
    flags: &ConfigFlags,
    identities: &BTreeSet<String>,
    write: bool,
    console: Console,
) -> Result<()> {
    let overrides =
        Overrides { directory: flags.config.as_deref(), program: flags.tool.as_deref() };
    let restoration = Restoration::prepare(&Ledger::load(folder)?, lock, identities, overrides)?;
    if restoration.instances == 0 {
        return Ok(());
    } else if !write {
        restoration.warnings.iter().for_each(|warning| console.warning(warning));
        return console.print_raw(&restoration.diff);
    }
    restoration.write()?;
    let count = restoration.instances;
    console.print(format_args!(
        "To give {count} instance(s) back to Terraform:\n{}\n",
        numbered(&restoration.steps)
    ))
}

fn undo(args: &ReleaseArgs, lock: &FolderLock, console: Console) -> Result<Status> {
    let ReleaseArgs { folder, flags, .. } = args;
    let mut ledger = Ledger::load(folder)?;
    let source = flags.request(None)?.choose_source(&ledger)?;
    let mut identities = BTreeSet::new();
    for (identity, record) in &mut ledger.resources {
        if record.phase == Phase::Released && record.owners.iter().any(|it| it.source == source) {
            record.phase = Phase::Adopted;
            identities.insert(identity.clone());
        }
    }
    restore(folder, lock, &flags.directory, &identities, false, console)?;
    if identities.is_empty() {
        console.message(format_args!("Nothing has been released from {source:?}."));
    } else if args.write {
        restore(folder, lock, &flags.directory, &identities, true, console)?;
        ledger.save(folder)?;
        console.warning("Config Connector still manages these too. `tf2kcc rollback` ends that.");
    } else {
        console.message(NOT_WRITTEN);
    }
    Ok(Status::Fine)
}

impl ReleaseFlags {
    fn request<'a>(&'a self, state_file: Option<&'a Path>) -> Result<ReleaseRequest<'a>> {
        let directory = self.directory.config.as_ref().ok_or_else(|| {
            hinted("a release needs the Terraform directory", "give it with --config")
        })?;
        let settings = ReleaseSettings {
            directory: std::path::absolute(directory)?,
            program: self.directory.tool.clone(),
            own_modules: self
                .own_module
                .iter()
                .map(std::path::absolute)
                .collect::<Result<_, _>>()?,
            shared_code: self.shared_code,
        };
        Ok(ReleaseRequest { settings, state_file, source: self.source.as_deref() })
    }
}

fn describe(release: &Release, console: Console) -> Result<()> {
    console.print_raw(&release.diff)?;
    let Release { source, leaving, .. } = release;
    console.message(format_args!("{source:?} is to forget {} instance(s).", leaving.len()));
    if console.verbose {
        leaving.iter().for_each(|address| console.message(format_args!("  {address}")));
    }
    if !release.outputs.is_empty() {
        let outputs = release.outputs.join(", ");
        console.message(format_args!("These outputs keep their value, as a literal: {outputs}"));
    }
    match &release.method {
        Method::SharedCode(why) => console.message(format_args!("The code stays as it is, because {why}.")),
        Method::OldTool if release.script.is_some() => console.message(
            "Before Terraform 1.7 and OpenTofu 1.10 that takes `state rm`. The edits wait until it has run.",
        ),
        _ => {}
    }
    // They are why the command fails, so --quiet does not hide them.
    let loud = Console { quiet: false, ..console };
    release.refusals.iter().for_each(|refusal| loud.message(refusal));
    Ok(())
}

fn print_next_steps(release: &Release, folder: &Path, console: Console) -> Result<Status> {
    if !release.refusals.is_empty() {
        console.message("The plan check fails until those are released too, or rolled back.");
        return Ok(Status::Failed);
    }
    let (folder, tool) = (script::quote_path(folder), &release.tool);
    let run = |words: &[&str]| script::command(tool, words.iter().map(|word| (*word).to_owned()));
    let plan = release.plan_file.display().to_string();
    let mut steps = Vec::new();
    if let Some(path) = &release.script {
        steps.push(format!(
            "Run the script. It backs the state up first: sh {}",
            script::quote_path(path)
        ));
    }
    steps.extend(release.changes_by_hand.iter().cloned());
    if release.method == Method::OldTool && release.script.is_some() {
        steps
            .push("Run `tf2kcc release --write` again, which then edits the configuration.".into());
    }
    steps.push(run(&["plan", "-out", &plan]));
    let source = script::quote(&release.source);
    steps.push(format!(
        "{} | tf2kcc check-plan - {folder} --source {source}",
        run(&["show", "-json", &plan])
    ));
    if release.method == Method::Removed {
        steps.push(run(&["apply", &plan]));
    }
    console.print(format_args!("Next, in this order:\n{}\n", numbered(&steps)))?;
    Ok(Status::Fine)
}

fn numbered(steps: &[String]) -> String {
    let lines = (1..).zip(steps).map(|(number, step)| format!("  {number}. {step}"));
    lines.collect::<Vec<_>>().join("\n")
}
