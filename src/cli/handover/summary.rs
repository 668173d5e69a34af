//! What a handover prints.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tf2kcc_cluster::adoption::Results;
use tf2kcc_cluster::preflight::Applier;
use tf2kcc_cluster::problem::Problem;
use tf2kcc_cluster::wave::{Wave, WaveMember};
use tf2kcc_core::model::ledger::{Ledger, Phase, Record};
use tf2kcc_report::terminal::plain;
use tf2kcc_terraform::script::quote_path;

use crate::cli::cluster::{describe, show_problem};
use crate::cli::console::Console;

fn subject(member: &WaveMember, ledger: &Ledger) -> String {
    describe(&member.name, &ledger.resources[&member.resource])
}

pub fn unknown_objects(unknown: &[String], console: Console) {
    if let Some(first) = unknown.first() {
        console.warning(format_args!(
            "the ledger does not know {} object(s) in manifests/, such as {}. They are left out; `tf2kcc migrate` records those that name a resource.",
            unknown.len(),
            plain(first)
        ));
    }
}

pub fn warnings(warnings: &BTreeSet<String>, console: Console) {
    warnings.iter().for_each(|warning| console.warning(plain(warning)));
}

pub fn held_back(wave: &Wave, ledger: &Ledger, console: Console) {
    let problems = wave
        .held_back()
        .flat_map(|(member, problems)| problems.iter().map(move |problem| (member, problem)));
    show_grouped(problems, ledger, console);
}

/// A problem that many share is shown once.
fn show_grouped<'a>(
    problems: impl Iterator<Item = (&'a WaveMember, &'a Problem)>,
    ledger: &Ledger,
    console: Console,
) {
    let mut sufferers: BTreeMap<&Problem, Vec<&WaveMember>> = BTreeMap::new();
    for (member, problem) in problems {
        sufferers.entry(problem).or_default().push(member);
    }
    for (problem, members) in sufferers {
        let shown = if console.verbose { members.len() } else { members.len().min(3) };
        let mut subjects: Vec<String> =
            members[..shown].iter().map(|member| subject(member, ledger)).collect();
        subjects.extend((shown < members.len()).then(|| format!("{} more", members.len() - shown)));
        show_problem(console, format_args!("held back {}", subjects.join(", ")), problem);
    }
}

pub fn plan(wave: &Wave, ledger: &Ledger, console: Console) -> Result<()> {
    let going = wave.going();
    if console.quiet || going.is_empty() {
        return Ok(());
    }
    let lines: String =
        going.iter().map(|(_, member)| format!("  {}\n", subject(member, ledger))).collect();
    console
        .print(format_args!("Config Connector is to adopt {} resource(s):\n{lines}", going.len()))
}

pub struct AdoptionBar<'a> {
    bar: ProgressBar,
    ledger: &'a Ledger,
    console: Console,
}

impl<'a> AdoptionBar<'a> {
    pub fn new(wave: &Wave, ledger: &'a Ledger, applier: Applier, console: Console) -> Self {
        let count = wave.going().len();
        if applier == Applier::GitOps && count > 0 {
            console.message("Waiting for the objects. Have your tool apply them now.");
        }
        let bar =
            if console.quiet { ProgressBar::hidden() } else { ProgressBar::new(count as u64) };
        let style =
            ProgressStyle::with_template("{spinner} {pos}/{len} done, {elapsed} {wide_bar}");
        let bar = bar
            .with_style(style.expect("the template is valid"))
            .with_finish(ProgressFinish::AndClear);
        bar.enable_steady_tick(Duration::from_millis(200));
        Self { bar, ledger, console }
    }

    pub fn show(&self, member: &WaveMember, problem: Option<&Problem>) {
        self.bar.inc(1);
        let subject = subject(member, self.ledger);
        self.bar.suspend(|| match problem {
            Some(problem) => show_problem(self.console, subject, problem),
            None => self.console.message(format_args!("adopted {subject}")),
        });
    }
}

pub fn results(
    results: &Results,
    wave: &Wave,
    ledger: &Ledger,
    was_compared: bool,
    console: Console,
) -> Result<()> {
    let stranded = wave.stranded_by(results.failed.iter().copied());
    show_grouped(
        stranded.iter().map(|(position, problem)| (&wave.members[*position], problem)),
        ledger,
        console,
    );
    let (adopted, failed, held) =
        (results.adopted.len(), results.failed.len(), wave.held_back().count());
    let waiting = wave.members.len() - adopted - failed - held;
    if adopted > 0 && !was_compared {
        console.warning("GCP was not read, so nothing shows that these resources are unchanged.");
    }
    if console.quiet {
        return Ok(());
    }
    let rest =
        if adopted < wave.members.len() { " Terraform keeps what is not adopted." } else { "" };
    console.print(format_args!(
        "{adopted} adopted, {failed} failed, {held} held back, {waiting} not started.{rest}\n"
    ))
}

pub fn next_step(folder: &Path, console: Console) -> Result<()> {
    let awaits_release = |record: &Record| {
        record.phase == Phase::Adopted && record.owners.iter().any(|owner| owner.id.is_some())
    };
    if Ledger::load(folder)?.resources.values().any(awaits_release) {
        console.message(format_args!(
            "Terraform must not apply until it has released what is adopted:\n  tf2kcc release {} --config TFDIR",
            quote_path(folder)
        ));
    }
    Ok(())
}
