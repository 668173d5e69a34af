//! What `release` says.

use std::path::Path;

use anyhow::Result;
use tf2kcc_terraform::forget::Release;
use tf2kcc_terraform::{Method, discovery, script};

use crate::cli::console::Console;

const OUTPUTS_SHOWN: usize = 6;
pub const NOT_WRITTEN: &str = "Nothing has been changed. Add --write to go ahead.";

pub fn preview(release: &Release, console: Console) -> Result<()> {
    let calls: String = release.calls.iter().map(|call| format!("  {call}\n")).collect();
    console.print_raw(format!("Once manifests/ is adopted, in {:?}:\n{calls}", release.source))?;
    for refusal in &release.refusals {
        console.print_raw(refusal.to_string())?;
    }
    remarks(release, console);
    by_hand(release, console);
    console.message("Nothing has been changed.");
    Ok(())
}

pub fn unwritten(release: &Release, console: Console) -> Result<()> {
    edits(release, console)?;
    by_hand(release, console);
    console.message(NOT_WRITTEN);
    Ok(())
}

pub fn edits(release: &Release, console: Console) -> Result<()> {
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

pub fn next_steps(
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
pub fn remote_run(release: &Release, folder: &Path, console: Console) -> Result<()> {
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

pub fn numbered(steps: &[String]) -> String {
    let lines = (1..).zip(steps).map(|(number, step)| format!("  {number}. {step}"));
    lines.collect::<Vec<_>>().join("\n")
}
