//! An estate's plan and status: the sentences that the formats share, and the terminal's layout.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use anstyle::Style;
use tf2kcc_core::files;
use tf2kcc_core::model::plan::{
    Needs, Plan, PlannedState, Staying, UNKNOWN_ORGANIZATION, UNKNOWN_PLACE, WORKLOAD_IDENTITY_USER,
};
use tf2kcc_core::model::report::Report;
use tf2kcc_core::plan::status::{EstateStatus, SourceStatus, Step};

use crate::progress::Progress;
use crate::text::{counted, visible};

const BOLD: Style = Style::new().bold();
/// Of a list that can be long, unless the output is verbose.
const EXAMPLES: usize = 5;
pub const ROLES_ON: &str = "Roles on";

/// What a plan's numbers count.
#[derive(Clone, Copy)]
pub enum Unit {
    /// The entries of a report.
    Resource,
    /// The records of the ledger. One Terraform resource can be several, as a binding's grants are.
    CloudResource,
}

pub fn counts<'a>(states: impl IntoIterator<Item = &'a PlannedState> + Copy, unit: Unit) -> String {
    let sum = |count: fn(&PlannedState) -> usize| states.into_iter().map(count).sum::<usize>();
    let others = [
        (sum(|it| it.open), "with unresolved findings"),
        (sum(|it| it.handed_over), "handed over"),
    ];
    let others =
        others.iter().filter(|it| it.0 > 0).map(|(count, word)| format!(", {count} {word}"));
    match (unit, sum(|it| it.ready + it.open + it.handed_over)) {
        (Unit::Resource, 0) => "no resource of this run".into(),
        (Unit::Resource, _) => format!(
            "{} ready{}",
            counted(sum(|it| it.ready), "resource"),
            String::from_iter(others)
        ),
        (Unit::CloudResource, _) => format!(
            "{} ready{}",
            counted(sum(|it| it.ready), "cloud resource"),
            String::from_iter(others)
        ),
    }
}

/// The states of each wave, counted as the rest of the report counts.
pub fn counted_by(report: &Report, plan: &Plan) -> Vec<Vec<PlannedState>> {
    let mut totals = HashMap::<&str, [usize; 3]>::new();
    for entry in report.entries() {
        totals.entry(&entry.source).or_default()[match Progress::of(entry) {
            Progress::Equal | Progress::Accepted => 0,
            Progress::Review | Progress::Blocked => 1,
            Progress::HandedOver => 2,
            Progress::Unsupported | Progress::Skipped => continue,
        }] += 1;
    }
    let state = |state: &PlannedState| {
        let [ready, open, handed_over] = totals.get(&*state.source).copied().unwrap_or_default();
        PlannedState { ready, open, handed_over, ..state.clone() }
    };
    plan.waves.iter().map(|wave| wave.states.iter().map(state).collect()).collect()
}

/// What there is to say of a state besides its counts.
pub fn remarks(state: &PlannedState) -> Vec<String> {
    let lists = [("After", &state.after), ("Reads, outside this folder:", &state.reads_elsewhere)];
    let lists = lists.into_iter().filter(|(_, names)| !names.is_empty());
    let release = match &state.release {
        Some(outlook) => Some(outlook.summary.clone()).filter(|it| !it.is_empty()),
        None if state.ready > 0 => Some("No release preview: its code is not known.".to_owned()),
        None => None,
    };
    let lists = lists.map(|(words, names)| format!("{words} {}.", joined(names)));
    lists.chain(release).chain(retirement(state)).collect()
}

fn retirement(state: &PlannedState) -> Option<String> {
    let kept = state.kept_by.iter().map(|(name, count)| format!("{count} {name}"));
    let read = (!state.read_by.is_empty())
        .then(|| format!("the outputs read by {}", joined(&state.read_by)));
    Some(match state.can_be_retired? {
        true if state.open > 0 => {
            "It can be retired once its findings are resolved and all is released.".into()
        }
        true => "It can be retired once all is released.".into(),
        false => format!("It must stay, for {}.", Vec::from_iter(kept.chain(read)).join(", ")),
    })
}

/// For each type that stays behind: its count with its name, and what to do.
pub fn staying(plan: &Plan) -> impl ExactSizeIterator<Item = (String, String)> {
    let row = |it: &Staying| {
        (format!("{} {}", it.count, it.terraform_type), format!("{} {}", it.reason, it.way_out))
    };
    plan.staying.iter().map(row)
}

/// Cycles, and gaps in the plan, each with the way out.
pub fn warnings(plan: &Plan) -> Vec<String> {
    let cycles = plan.cycles.iter().map(|states| {
        format!(
            "A cycle: {} depend on each other, so they share a wave. Hand them over with one command. To part them, set `references = \"external\"` in tf2kcc.toml, and replace any `terraform_remote_state` between them.",
            states.join(" and ")
        )
    });
    let unread = plan.unread.first().map(|first| {
        format!(
            "The plan lacks what {} would refer to, such as {first}: gone, unreadable or renamed. Run `tf2kcc migrate`.",
            counted(plan.unread.len(), "file")
        )
    });
    cycles.chain(unread).collect()
}

/// Each with its heading. Empty ones are left out.
pub fn needs(needs: &Needs) -> Vec<(String, Vec<String>)> {
    let list = |names: &BTreeSet<String>| Vec::from_iter(names.iter().cloned());
    let mut rows = vec![("APIs".to_owned(), list(&needs.apis))];
    for (place, roles) in &needs.roles_by_place {
        rows.push((format!("{ROLES_ON} {}", place_name(place)), list(roles)));
    }
    rows.push(("No role is known for".to_owned(), list(&needs.kinds_without_role)));
    rows.push(("Namespaces".to_owned(), list(&needs.namespaces)));
    let unplaced = Some(needs.objects_without_namespace).filter(|count| *count > 0);
    let unplaced = unplaced.map(|count| counted(count, "object"));
    rows.push(("In the namespace that handover is given".to_owned(), Vec::from_iter(unplaced)));
    let members = needs.workload_identity.iter().map(|it| it.member.clone());
    let heading = format!("{WORKLOAD_IDENTITY_USER} on Config Connector's account, for");
    rows.push((heading, members.collect()));
    rows.push(("Secrets".to_owned(), list(&needs.secrets)));
    rows.retain(|(_, names)| !names.is_empty());
    rows
}

pub fn place_name(place: &str) -> &str {
    match place {
        UNKNOWN_PLACE => "projects that no manifest names",
        UNKNOWN_ORGANIZATION => "your organization",
        place => place,
    }
}

fn joined(names: &BTreeSet<String>) -> String {
    Vec::from_iter(names.iter().map(String::as_str)).join(", ")
}

fn command(verb: &str, folder: &Path, rest: &[String]) -> String {
    let folder = folder.to_string_lossy();
    let words = ["tf2kcc", verb, &folder].into_iter().chain(rest.iter().map(String::as_str));
    visible(&shlex::try_join(words).unwrap_or_default()).into_owned()
}

fn handover<'a>(folder: &Path, sources: impl IntoIterator<Item = &'a str>) -> String {
    let include = |source| ["--include".to_owned(), format!("source:{source}")];
    command("handover", folder, &Vec::from_iter(sources.into_iter().flat_map(include)))
}

fn indented(depth: usize, text: &str) -> String {
    format!("{:depth$}{}\n", "", visible(text))
}

fn needs_lines(depth: usize, of: &Needs) -> String {
    let line = |(heading, names): (String, Vec<String>)| {
        indented(depth, &format!("{heading}: {}", names.join(", ")))
    };
    needs(of).into_iter().map(line).collect()
}

pub fn plan(plan: &Plan, folder: &Path, verbose: bool) -> String {
    let mut text = String::new();
    for (number, wave) in (1..).zip(&plan.waves) {
        text += &format!(
            "{BOLD}Wave {number}{BOLD:#}: {}\n",
            counts(&wave.states, Unit::CloudResource)
        );
        for state in &wave.states {
            text += &indented(
                2,
                &format!("{}: {}", state.source, counts([state], Unit::CloudResource)),
            );
            text.extend(remarks(state).iter().map(|remark| indented(4, remark)));
        }
        if verbose && plan.waves.len() > 1 {
            text += &format!("  Needs\n{}", needs_lines(4, &wave.needs));
        }
        text += "\n";
    }
    if !plan.staying.is_empty() {
        let lines = staying(plan).map(|(what, advice)| indented(2, &format!("{what}: {advice}")));
        text += &format!("{BOLD}Stays behind{BOLD:#}\n{}\n", String::from_iter(lines));
    }
    text += &format!("{BOLD}Needs{BOLD:#}\n{}", needs_lines(2, &plan.needs));
    text.extend(warnings(plan).iter().map(|it| format!("\n{}", indented(0, it))));
    let waiting = |states: &'_ [PlannedState]| states.iter().any(|state| state.ready > 0);
    let mut waves = (1..).zip(&plan.waves).filter(|(_, wave)| waiting(&wave.states));
    let (why, next) = match (waves.next(), waves.next()) {
        (None, _) => ("Nothing is ready to hand over.".into(), command("status", folder, &[])),
        (Some((number, _)), None) => (format!("To hand over wave {number}:"), handover(folder, [])),
        (Some((number, wave)), Some(_)) => {
            let ready = wave.states.iter().filter(|it| it.ready > 0).map(|it| it.source.as_str());
            let ready = Vec::from_iter(ready);
            match plan.cycles.iter().find(|cycle| cycle.iter().any(|it| it == ready[0])) {
                _ if verbose || ready.len() <= EXAMPLES => {
                    (format!("To hand over wave {number}:"), handover(folder, ready))
                }
                cycle => {
                    let first =
                        cycle.map_or(vec![ready[0]], |it| it.iter().map(|it| &**it).collect());
                    (format!("To start on wave {number}:"), handover(folder, first))
                }
            }
        }
    };
    format!("{text}\n{why}\n  {BOLD}{next}{BOLD:#}\n")
}

pub fn status(status: &EstateStatus, folder: &Path, verbose: bool) -> String {
    let names = status.sources.iter().map(|it| visible(it.source).chars().count());
    let width = names.chain(["SOURCE".len()]).max().unwrap_or_default();
    let mut text = format!("{:width$}  GENERATED  APPLIED  ADOPTED  RELEASED  NEXT\n", "SOURCE");
    for it in &status.sources {
        let next = match it.next {
            Step::Resume | Step::Handover => "handover".to_owned(),
            Step::Release if it.awaiting_apply == it.owned_by_both.len() => "apply".to_owned(),
            Step::Release => "release".to_owned(),
            Step::Verify => "verify".to_owned(),
            Step::Settle => format!("resolve the findings of {}", counted(it.open, "resource")),
            Step::Done => "nothing".to_owned(),
        };
        let SourceStatus { generated, applied, adopted, released, .. } = it;
        let name = visible(it.source);
        text += &format!(
            "{name:width$}  {generated:9}  {applied:7}  {adopted:7}  {released:8}  {next}\n"
        );
    }
    for it in &status.sources {
        let (name, count) =
            (visible(it.source), |all: &BTreeSet<&str>| counted(all.len(), "resource"));
        if !it.owned_by_both.is_empty() {
            text += &format!(
                "\n{BOLD}Both tools own {} of {name}.{BOLD:#} Apply nothing there but the release.\n{}",
                count(&it.owned_by_both),
                address_lines(&it.owned_by_both, verbose)
            );
        }
        if !it.left.is_empty() {
            text += &format!(
                "\n{BOLD}{} left {name} without a release.{BOLD:#} Config Connector brings back what was destroyed or revoked.\n{}",
                count(&it.left),
                address_lines(&it.left, verbose)
            );
        }
        if let Some(why) = it.unread {
            text += &format!(
                "\nThe counts of {name} are those of tf2kcc.lock, because the state was not read: {}.\n",
                visible(why)
            );
        }
    }
    match next_step(status, folder) {
        Some((why, Some(next))) => format!("{text}\n{why}:\n  {BOLD}{next}{BOLD:#}\n"),
        Some((why, None)) => format!("{text}\n{why}.\n"),
        None => format!("{text}\nNothing is left to hand over or to release.\n"),
    }
}

fn address_lines(addresses: &BTreeSet<&str>, verbose: bool) -> String {
    let most = if verbose { usize::MAX } else { EXAMPLES };
    let mut text: String = addresses.iter().take(most).map(|it| indented(2, it)).collect();
    if addresses.len() > most {
        text += &format!("  and {} more; --verbose lists all\n", addresses.len() - most);
    }
    text
}

/// A sentence without its end, and the command if all that it needs is known.
fn next_step(status: &EstateStatus, folder: &Path) -> Option<(String, Option<String>)> {
    let first = status.sources.iter().min_by_key(|it| it.next)?;
    let is_alone = status.sources.iter().filter(|it| it.next == first.next).count() == 1;
    let from_here = |path: &str| match files::relative_to(&folder.join(path), ".".as_ref()) {
        _ if path.contains("://") => path.to_owned(),
        path if path.is_empty() => ".".to_owned(),
        path => path,
    };
    let exists = |path: &&str| path.contains("://") || folder.join(path).exists();
    let state = first.location.filter(exists).map(from_here);
    let name = visible(first.source);
    let with_state =
        |why: &str, verb: &str, command: String| match first.is_state && state.is_none() {
            true => (format!("{why}, run `{verb}` and give it {name} with --state"), None),
            false => (why.to_owned(), Some(command)),
        };
    Some(match first.next {
        Step::Resume => {
            with_state("To finish the handover", "handover", handover(folder, [first.source]))
        }
        Step::Release => {
            let why = "To make Terraform forget them or, after its apply, to record that it has";
            let Some(code) = first.directory.filter(exists).map(from_here) else {
                let how = format!(
                    "run `release --write --plan` and give it the code of {name} with --terraform-dir"
                );
                return Some((format!("{why}, {how}"), None));
            };
            let rest = ["--terraform-dir", &code, "--source", first.source, "--write", "--plan"];
            (why.to_owned(), Some(command("release", folder, &rest.map(str::to_owned))))
        }
        Step::Handover if is_alone => {
            with_state("To hand over what is ready", "handover", handover(folder, []))
        }
        Step::Handover => {
            ("To see which state goes first".to_owned(), Some(command("plan", folder, &[])))
        }
        Step::Settle | Step::Verify => {
            let flags = state.iter().flat_map(|state| ["--state".to_owned(), state.clone()]);
            let verify = command("verify", folder, &Vec::from_iter(flags));
            with_state("To see the unresolved findings", "verify", verify)
        }
        Step::Done => return None,
    })
}
