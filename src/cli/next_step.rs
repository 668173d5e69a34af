//! The command that a report offers next.

use std::path::Path;

use tf2kcc_core::model::ledger::Phase;
use tf2kcc_core::model::report::Report;
use tf2kcc_report::terminal::Next;
use tf2kcc_workflow::sources::paths::common_folder;

fn command(words: impl IntoIterator<Item = String>) -> String {
    let words: Vec<String> = words.into_iter().collect();
    shlex::try_join(["tf2kcc"].into_iter().chain(words.iter().map(String::as_str)))
        .unwrap_or_default()
}

/// The same command line, as one that writes. One that is too long to read is not repeated.
pub fn writing_hint(has_folder: bool, states: &[String]) -> Next {
    const LONGEST: usize = 160;
    let typed = || std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let is_holding = |word: &String| word == "--check" || word == "--dry-run";
    let folder = || ["--out", "kcc"].into_iter().filter(|_| !has_folder).map(str::to_owned);
    let writing = || typed().filter(|word| !is_holding(word)).chain(folder());
    let by_folder = Some(states).filter(|it| it.len() > 2).and_then(common_folder);
    let line = match by_folder {
        Some(states) => command(without_states(writing()).chain(["--state".into(), states])),
        None => command(writing()),
    };
    if line.len() <= LONGEST || states.len() < 2 {
        return Next { why: "Nothing was written. To write the manifests:".into(), command: line };
    }
    let change = match typed().find(is_holding).filter(|_| has_folder) {
        Some(flag) => format!("without {flag}"),
        None => "with --out kcc".to_owned(),
    };
    Next {
        why: format!(
            "Nothing was written: run it again {change}. To list the states in tf2kcc.toml instead:"
        ),
        command: command(["init".to_owned()]),
    }
}

pub fn handover_hint(report: &Report, folder: &Path) -> Option<Next> {
    let waiting = report
        .resources
        .iter()
        .filter(|entry| entry.is_ready() && entry.phase.is_some_and(|phase| phase < Phase::Adopted))
        .count();
    (waiting > 0).then(|| Next {
        why: format!(
            "{} ready in {}. To try the handover against your cluster:",
            tf2kcc_report::text::counted(waiting, "resource"),
            folder.join("manifests").display()
        ),
        command: command([
            "handover".to_owned(),
            folder.to_string_lossy().into_owned(),
            "--dry-run".to_owned(),
        ]),
    })
}

/// The command line without `--state` and its values.
fn without_states(words: impl Iterator<Item = String>) -> impl Iterator<Item = String> {
    let mut is_in_list = false;
    words.filter(move |word| {
        is_in_list = word == "--state" || (is_in_list && (word == "-" || !word.starts_with('-')));
        !is_in_list && !word.starts_with("--state=")
    })
}
