//! SARIF 2.1.0, for code scanning: a rule for each code, and a result for each finding.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use tf2kcc_core::model::finding::{Finding, Location, Severity, Verdict};
use tf2kcc_core::model::report::{Entry, Report};

use super::causes;
use super::progress;
use super::text::{self, visible};
use tf2kcc_core::model::places::Places;

const SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";
/// GitHub refuses a run with more.
pub(crate) const MOST_RESULTS: usize = 25_000;
const ESCAPED_IN_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn render(report: &Report, places: &Places) -> String {
    let mut causes = causes::group(report);
    for cause in &mut causes {
        cause.findings.retain(|(entry, _)| entry.verdict != Verdict::Skipped);
    }
    causes.retain(|cause| !cause.findings.is_empty());
    // Backwards, so that a code's worst cause describes it.
    let rules: BTreeMap<_, _> =
        causes.iter().rev().map(|cause| (cause.code, rule(cause.code, cause.severity))).collect();
    let findings = causes.iter().flat_map(|cause| &cause.findings);
    let left_out = findings.clone().count().saturating_sub(MOST_RESULTS);
    let results: Vec<_> = findings
        .take(MOST_RESULTS)
        .map(|(entry, finding)| result(entry, finding, places))
        .collect();
    let mut run = json!({
        "properties": {
            "summary": progress::headline(report.entries()),
            "kccVersion": report.kcc_version,
            "resultsLeftOut": left_out,
            "secrets": report.secrets,
            "handover": handover(report),
        },
    });
    if let Some(summary) = text::rehearsal(report) {
        run["properties"]["rehearsal"] = summary.into();
    }
    log(run, rules.into_values().collect(), results)
}

pub(crate) fn log(mut run: Value, rules: Vec<Value>, results: Vec<Value>) -> String {
    run["tool"] =
        json!({"driver": {"name": "tf2kcc", "version": env!("CARGO_PKG_VERSION"), "rules": rules}});
    run["results"] = results.into();
    let mut log = json!({"$schema": SCHEMA, "version": "2.1.0"});
    log["runs"] = vec![run].into();
    format!("{log:#}\n")
}

/// The resources that are past `generated`, of which most have no finding to show it in.
fn handover(report: &Report) -> Vec<Value> {
    let describe = |entry: &Entry| json!({"source": entry.source, "address": entry.address, "phase": entry.phase});
    report.entries().filter(|entry| entry.is_under_way()).map(describe).collect()
}

pub(crate) fn rule(code: &str, severity: Severity) -> Value {
    let known = super::manual::codes::all().find(|it| it.id == code);
    let meaning = known.map_or_else(
        || format!("A known hazard of Config Connector: {code}."),
        |it| it.meaning.into(),
    );
    json!({
        "id": code,
        "shortDescription": {"text": literal(&meaning)},
        "fullDescription": {"text": literal(&meaning)},
        "help": {"text": format!("Run `tf2kcc explain {code}`.")},
        "defaultConfiguration": {"level": level(severity)},
    })
}

fn result(entry: &Entry, finding: &Finding, places: &Places) -> Value {
    let message = format!("{}: {}", visible(&entry.address), text::lines(finding).join("\n"));
    let identity =
        json!([entry.source, entry.address, finding.code, finding.field, finding.fingerprint]);
    let mut files = places.of(entry, finding).into_iter();
    let mut location = physical(&files.next().unwrap_or_else(|| stand_in(&entry.source, places)));
    location["logicalLocations"] =
        json!([{"fullyQualifiedName": entry.address, "kind": "resource"}]);
    let mut result = json!({
        "ruleId": finding.code,
        "level": level(finding.severity),
        "message": {"text": literal(&message)},
        "locations": [location],
        "partialFingerprints": {"tf2kcc/v1": tf2kcc_core::digest::hex(identity.to_string(), 32)},
        "properties": {"source": entry.source, "verdict": entry.verdict},
    });
    if let Some(evidence) = entry.evidence {
        result["properties"]["evidence"] = evidence.name().into();
    }
    if let Some(rehearsal) = &entry.rehearsal {
        result["properties"]["rehearsal"] = rehearsal.outcome.name().into();
    }
    if let Some(phase) = entry.phase {
        result["properties"]["phase"] = text::phase(phase).into();
    }
    if let Some(declaration) = files.next() {
        let mut related = physical(&declaration);
        related["message"] = json!({"text": "The resource is declared here."});
        result["relatedLocations"] = json!([related]);
    }
    if let Some(reason) = &finding.accepted {
        // The level is for the viewers that ignore suppressions.
        result["level"] = "note".into();
        result["suppressions"] = json!([{"kind": "external", "justification": reason}]);
    }
    result
}

/// GitHub takes no result without a file, nor a file with a scheme of its own. It does take a
/// relative path that is not in the repository.
fn stand_in(source: &str, places: &Places) -> Location {
    let name = source.split_once("://").map_or(source, |(_, path)| path).trim_start_matches('/');
    Location { file: places.sources.get(source).map_or(name, String::as_str).to_owned(), line: 1 }
}

pub(crate) fn physical(location: &Location) -> Value {
    let uri = utf8_percent_encode(&location.file, ESCAPED_IN_PATHS).to_string();
    json!({"physicalLocation": {
        "artifactLocation": {"uri": uri},
        "region": {"startLine": location.line.max(1)},
    }})
}

pub(crate) fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Note => "note",
        Severity::Review => "warning",
        Severity::Blocked => "error",
    }
}

/// In a message, braces make placeholders and brackets make links.
pub(crate) fn literal(text: &str) -> String {
    let escapes = [("\\", r"\\"), ("[", r"\["), ("]", r"\]"), ("{", "{{"), ("}", "}}")];
    escapes.into_iter().fold(text.to_owned(), |text, (from, to)| text.replace(from, to))
}
