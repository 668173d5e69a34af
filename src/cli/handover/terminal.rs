//! What a handover prints.

use std::collections::BTreeMap;

use anyhow::Result;
use tf2kcc_cluster::adoption::Results;
use tf2kcc_cluster::handover::HandoverEvent;
use tf2kcc_cluster::problem::Problem;
use tf2kcc_cluster::wave::{Wave, WaveMember};
use tf2kcc_core::model::ledger::Ledger;
use tf2kcc_core::progress::Meter;
use tf2kcc_report::terminal::plain;
use tf2kcc_workflow::handover::HandoverListener;

use crate::cli::cluster::{describe, show_problem};
use crate::cli::console::Console;
use crate::cli::meter::TerminalMeter;

pub struct TerminalListener {
    pub console: Console,
    /// Whether another tool applies the objects.
    pub waits: bool,
    /// While objects are on their way.
    pub meter: Option<TerminalMeter>,
}

impl HandoverListener for TerminalListener {
    fn hear(&mut self, event: HandoverEvent, ledger: &Ledger) -> Result<()> {
        let console = self.console;
        match event {
            HandoverEvent::UnknownObjects(unknown) => unknown_objects(unknown, console),
            HandoverEvent::Serves { version, namespace, server } => console.message(format_args!(
                "Config Connector {version} serves {namespace} in {server}."
            )),
            HandoverEvent::Warning(warning) => console.warning(plain(warning)),
            HandoverEvent::Remark(remark) => console.message(plain(remark)),
            HandoverEvent::Checked(wave) => held_back(wave, ledger, console),
            HandoverEvent::Planned(wave) => plan(wave, ledger, console)?,
            HandoverEvent::Started(wave) => {
                let count = wave.going().len();
                if self.waits && count > 0 {
                    console.message("Waiting for the objects. Have your tool apply them now.");
                }
                self.meter.insert(TerminalMeter::new("Handing over", console.quiet)).expect(count);
            }
            HandoverEvent::Finished { wave, results, was_compared } => {
                self.meter = None;
                totals(results, wave, ledger, was_compared, console)?;
            }
        }
        Ok(())
    }

    fn hear_of_object(&self, member: &WaveMember, problem: Option<&Problem>, ledger: &Ledger) {
        let Some(meter) = &self.meter else { return };
        let (console, subject) = (self.console, subject(member, ledger));
        meter.advance();
        meter.suspend(|| match problem {
            Some(problem) => show_problem(console, subject, problem),
            None => console.message(format_args!("adopted {subject}")),
        });
    }
}

fn subject(member: &WaveMember, ledger: &Ledger) -> String {
    describe(&member.name, &ledger.resources[&member.resource])
}

fn unknown_objects(unknown: &[String], console: Console) {
    if let Some(first) = unknown.first() {
        console.warning(format_args!(
            "tf2kcc.lock does not know {} object(s) in manifests/, such as {}. They are left out; `tf2kcc migrate` records those that name a resource.",
            unknown.len(),
            plain(first)
        ));
    }
}

fn held_back(wave: &Wave, ledger: &Ledger, console: Console) {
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

fn plan(wave: &Wave, ledger: &Ledger, console: Console) -> Result<()> {
    let going = wave.going();
    if console.quiet || going.is_empty() {
        return Ok(());
    }
    let lines: String =
        going.iter().map(|(_, member)| format!("  {}\n", subject(member, ledger))).collect();
    console
        .print(format_args!("Config Connector is to adopt {} resource(s):\n{lines}", going.len()))
}

fn totals(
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
