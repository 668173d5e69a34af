//! JUnit XML: a suite for each source, and a case for each resource.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use tf2kcc_core::model::finding::{Finding, Verdict};
use tf2kcc_core::model::ledger::Phase;
use tf2kcc_core::model::report::{Entry, NeededSecret, Report};
use tf2kcc_core::model::settings::FailOn;

use super::progress::Progress;
use super::text::{self, visible};
use tf2kcc_core::model::places::Places;

/// A case fails if it is blocked or reaches `fail_on`. What else is not ready is skipped.
pub fn render(report: &Report, places: &Places, fail_on: FailOn) -> Result<String> {
    let mut secrets: HashMap<_, Vec<_>> = HashMap::new();
    for secret in &report.secrets {
        secrets.entry((&secret.address, &secret.namespace)).or_default().push(secret);
    }
    let mut suites: BTreeMap<&str, Vec<TestCase>> = BTreeMap::new();
    for entry in report.entries() {
        let object = entry.objects.first();
        let needed = object.and_then(|object| secrets.get(&(&entry.address, &object.namespace)));
        let details = details(entry, needed.map_or(&[], Vec::as_slice), places);
        suites.entry(&entry.source).or_default().push(case(entry, details, fail_on));
    }
    if places.is_checked {
        suites.entry("tf2kcc").or_default().push(check_case(&places.outdated()));
    }
    let mut junit = quick_junit::Report::new("tf2kcc");
    for (source, cases) in suites {
        let mut suite = TestSuite::new(visible(source));
        suite.add_property(("kcc_version", report.kcc_version.as_str())).add_test_cases(cases);
        junit.add_test_suite(suite);
    }
    Ok(junit.to_string()?)
}

fn case(entry: &Entry, details: String, fail_on: FailOn) -> TestCase {
    let progress = Progress::of(entry);
    let fails = entry.verdict == Verdict::Blocked || fail_on.is_reached_by(entry);
    let mut status = match (fails, progress.is_done()) {
        (true, _) => TestCaseStatus::non_success(NonSuccessKind::Failure),
        (false, true) => TestCaseStatus::success(),
        (false, false) => TestCaseStatus::skipped(),
    };
    let open = entry.findings.iter().filter(|finding| finding.accepted.is_none());
    if let Some(worst) = open.rev().max_by_key(|finding| finding.severity) {
        let message = format!("{}: {}", worst.code, worst.message);
        status.set_type(progress.name()).set_message(visible(&message));
    }
    // Viewers show a failure's text, and the output of any other case.
    let output = if fails {
        status.set_description(details);
        None
    } else {
        Some(details.into())
    };
    let mut case = TestCase::new(visible(&entry.address), status);
    case.system_out = output;
    // GitLab keeps one case for each class and name, and addresses repeat across states.
    case.set_classname(visible(&entry.source));
    case
}

fn details(entry: &Entry, secrets: &[&NeededSecret], places: &Places) -> String {
    let mut lines = Vec::new();
    // A released resource is no longer verified.
    if entry.phase != Some(Phase::Released) || !entry.is_ready() {
        lines.push(format!("verdict: {}", entry.verdict.name()));
    }
    lines.extend(entry.phase.map(|phase| format!("phase: {}", text::phase(phase))));
    lines.extend(entry.evidence.map(|evidence| format!("evidence: {}", evidence.name())));
    lines.extend(entry.rehearsal.iter().map(|it| format!("rehearsal: {}", it.outcome.name())));
    lines.extend(entry.declared_at.iter().map(|location| format!("declared at: {location}")));
    lines.extend(entry.objects.iter().map(|it| format!("object: {}/{}", it.kind, it.name)));
    lines.extend(
        secrets.iter().map(|it| format!("needs Secret: {}, key {}", it.full_name(), it.key)),
    );
    lines.extend(entry.findings.iter().flat_map(|finding| finding_lines(entry, finding, places)));
    lines.iter().map(|line| visible(line)).collect::<Vec<_>>().join("\n")
}

fn finding_lines(entry: &Entry, finding: &Finding, places: &Places) -> Vec<String> {
    let place = places.manifest(entry, finding).map(|location| format!(" at {location}"));
    let title =
        format!("{} {}{}", finding.severity.name(), finding.code, place.unwrap_or_default());
    let body = text::lines(finding).into_iter().map(|line| format!("  {line}"));
    [title].into_iter().chain(body).collect()
}

fn check_case(outdated: &[&str]) -> TestCase {
    let mut status = TestCaseStatus::success();
    if !outdated.is_empty() {
        let files: Vec<_> = outdated.iter().map(|file| visible(file)).collect();
        status = TestCaseStatus::non_success(NonSuccessKind::Failure);
        status.set_message("Run `tf2kcc migrate`, and commit these files.");
        status.set_description(files.join("\n"));
    }
    let mut case = TestCase::new("the manifests are what the sources give", status);
    case.set_classname("tf2kcc");
    case
}
