//! What `release` says.

use std::path::Path;

use anyhow::Result;
use tf2kcc_terraform::forget::Release;
use tf2kcc_terraform::{Method, discovery, script};

use tf2kcc_terraform::backend::root_copy::AfterUndo;
use tf2kcc_terraform::restore::Restoration;
use tf2kcc_workflow::release::ReleaseEvent;

use crate::cli::console::Console;
use crate::cli::{Status, check_plan};

const OUTPUTS_SHOWN: usize = 6;
const NOT_WRITTEN: &str = "Nothing has been changed. Add --write to go ahead.";

pub fn tell(event: ReleaseEvent, folder: &Path, console: Console) -> Result<()> {
    match event {
        ReleaseEvent::Enters(directory) => console.message(format_args!("== {}", directory.display())),
        ReleaseEvent::PassedOver(why) => console.message(format_args!("Passed over: {why}.")),
        ReleaseEvent::Failed(error) => console.error(error),
        ReleaseEvent::RunsInCopy(directory) => {
            console.print_raw(format!("# This state runs in {}, its own copy of the code.\n", directory.display()))?
        }
        ReleaseEvent::NeedsCopy { copy, why } => {
            let (original, directory) = (copy.original.display(), copy.directory.display());
            console.print_raw(format!(
                "# {original} stays as it is, because {why}.\n# The edits go into {directory}, a new copy of it for this state alone.\n"
            ))?;
            if copy.is_precaution {
                console.message("If no other state runs the directory, --own-root edits it in place.");
            }
        }
        ReleaseEvent::CopyWritten(copy) => {
            let (original, directory) = (copy.original.display(), copy.directory.display());
            let otherwise = match copy.is_guarded {
                true => "Once the release is applied, it refuses to plan this state",
                false => "It would create the released resources again",
            };
            console.print(format_args!(
                "Commit {directory}, and from now on run this state there, with the same flags and variables.\nOther states stay in {original}. {otherwise}.\n"
            ))?
        }
        ReleaseEvent::Previewed(release) => preview(release, console)?,
        ReleaseEvent::Shown(release) => unwritten(release, console)?,
        ReleaseEvent::Drafted(release) => edits(release, console)?,
        ReleaseEvent::Unplanned { release, state_file, is_validated } => {
            next_steps(release, folder, state_file, is_validated, console)?
        }
        ReleaseEvent::Planning(directory) => console.message(format_args!("Planning in {} ...", directory.display())),
        ReleaseEvent::PlansRemotely(release) => remote_run(release, folder, console)?,
        ReleaseEvent::PlanChecked(outcome) => {
            if check_plan::report(outcome, console)? == Status::Failed {
                console.message("The edits are in place. `tf2kcc release --undo --write` takes them back.");
            }
        }
        ReleaseEvent::NothingToUndo(source) => console.message(format_args!("Nothing has been released from {source:?}.")),
        ReleaseEvent::UndoDrafted { restoration, is_written } => {
            restoration_edits(restoration, console)?;
            if !is_written {
                console.message(NOT_WRITTEN);
            }
        }
        ReleaseEvent::Undone(restoration) => {
            restoration_steps(restoration, console)?;
            console.warning("Config Connector still manages these too. `tf2kcc rollback` ends that.");
        }
        ReleaseEvent::CopySettled(AfterUndo::Deleted(directory)) => console.print(format_args!(
            "The state never came to need {}, so that copy has been deleted.\n",
            directory.display()
        ))?,
        ReleaseEvent::CopySettled(AfterUndo::Kept { directory, unguard }) => console.print(format_args!(
            "The state still runs in {}. To return to the shared code afterwards, {}delete that copy.\n",
            directory.display(),
            unguard.as_ref().map(|it| format!("run:\n  {it}\nThen ")).unwrap_or_default()
        ))?,
    }
    Ok(())
}

pub fn restoration_edits(restoration: &Restoration, console: Console) -> Result<()> {
    restoration.warnings.iter().for_each(|warning| console.warning(warning));
    console.print_raw(&restoration.diff)
}

pub fn restoration_steps(restoration: &Restoration, console: Console) -> Result<()> {
    let (count, steps) = (restoration.instances, numbered(&restoration.steps));
    console.print(format_args!("To give {count} instance(s) back to Terraform:\n{steps}\n"))
}

fn preview(release: &Release, console: Console) -> Result<()> {
    let calls: String = release.calls.iter().map(|call| format!("  {call}\n")).collect();
    console.print_raw(format!("Once manifests/ is adopted, in {:?}:\n{calls}", release.source))?;
    for copy in release.copies.iter().filter(|copy| !copy.remedies.is_empty()) {
        let (directory, remedies) = (copy.directory.display(), numbered(&copy.remedies));
        console.print_raw(format!("To do without the copy in {directory}:\n{remedies}\n"))?;
    }
    for refusal in &release.refusals {
        console.print_raw(refusal.to_string())?;
    }
    remarks(release, console);
    by_hand(release, console);
    console.message("Nothing has been changed.");
    Ok(())
}

fn unwritten(release: &Release, console: Console) -> Result<()> {
    edits(release, console)?;
    by_hand(release, console);
    console.message(NOT_WRITTEN);
    Ok(())
}

fn edits(release: &Release, console: Console) -> Result<()> {
    for copy in &release.copies {
        let (origin, directory) = (&copy.origin, copy.directory.display());
        console.print_raw(format!(
            "# {directory} is a new copy of {origin}, because {}.\n",
            copy.reason
        ))?;
    }
    console.print_raw(&release.diff)?;
    let Release { source, leaving, summary, .. } = release;
    console.message(format_args!("{source:?} is to forget {} instance(s).", leaving.len()));
    if console.verbose {
        leaving.iter().for_each(|address| console.message(format_args!("  {address}")));
    }
    let lists = [
        ("These outputs keep their value, as a literal", &summary.outputs),
        ("Nothing reads these outputs, so they go", &summary.dropped_outputs),
    ];
    for (what, outputs) in lists.iter().filter(|(_, outputs)| !outputs.is_empty()) {
        let shown = if console.verbose { outputs.len() } else { outputs.len().min(OUTPUTS_SHOWN) };
        let more = if shown < outputs.len() {
            format!(" and {} more", outputs.len() - shown)
        } else {
            String::new()
        };
        console.message(format_args!("{what}: {}{more}", outputs[..shown].join(", ")));
    }
    remarks(release, console);
    // They are why the command fails, so --quiet does not hide them.
    let loud = Console { quiet: false, ..console };
    release.refusals.iter().for_each(|refusal| loud.message(refusal));
    Ok(())
}

fn remarks(release: &Release, console: Console) {
    match &release.method {
        Method::SharedCode(why) => console.message(format_args!("The code stays as it is, because {why}.")),
        Method::OldTool if release.script.is_some() => console.message(
            "Before Terraform 1.7 and OpenTofu 1.10 that takes `state rm`. The edits wait until it has run.",
        ),
        _ => {}
    }
    let loud = Console { quiet: false, ..console };
    release.warnings.iter().for_each(|warning| loud.warning(warning));
}

fn by_hand(release: &Release, console: Console) {
    if !release.changes_by_hand.is_empty() {
        let changes = numbered(&release.changes_by_hand);
        console.message(format_args!("After a `state rm` script, you will have to:\n{changes}"));
    }
}

fn next_steps(
    release: &Release,
    folder: &Path,
    state_file: Option<&Path>,
    is_validated: bool,
    console: Console,
) -> Result<()> {
    let run = |words: &[&str]| {
        script::command(&release.tool, words.iter().map(|word| (*word).to_owned()))
    };
    let state_flag = state_file.and_then(|it| discovery::state_flag(&release.tool.directory, it));
    let on_state =
        |verb, words: &[&str]| run(&[&[verb], state_flag.as_deref().as_slice(), words].concat());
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
    } else if !is_validated && !release.copies.is_empty() {
        steps.push(run(&["init"]));
    }
    steps.push(on_state("plan", &["-out", &plan]));
    steps.push(format!("{} | {}", run(&["show", "-json", &plan]), check_command(release, folder)));
    if release.method == Method::Removed {
        steps.push(on_state("apply", &[&plan]));
    }
    console.print(format_args!(
        "Nothing is proven yet: only a checked plan shows that nothing is destroyed.\nNext, in this order:\n{}\n",
        numbered(&steps)
    ))
}

/// For a backend that plans elsewhere and gives no plan file.
fn remote_run(release: &Release, folder: &Path, console: Console) -> Result<()> {
    let steps = [
        "Start a run of the edited code that waits for confirmation.".to_owned(),
        format!(
            "curl -fsSL -H \"Authorization: Bearer $TFE_TOKEN\" https://HOST/api/v2/runs/RUN/plan/json-output | {}",
            check_command(release, folder)
        ),
        "Confirm that same run.".to_owned(),
    ];
    console.print(format_args!(
        "This backend saves no plan, so nothing is proven yet. The edits are in place. Next, in this order:\n{}\n",
        numbered(&steps)
    ))
}

fn check_command(release: &Release, folder: &Path) -> String {
    let (folder, source) = (script::quote_path(folder), script::quote(&release.source));
    format!("tf2kcc check-plan - {folder} --source {source}")
}

fn numbered(steps: &[String]) -> String {
    let lines = (1..).zip(steps).map(|(number, step)| format!("  {number}. {step}"));
    lines.collect::<Vec<_>>().join("\n")
}
