//! Wording that the formats share.

use tf2kcc_catalog::evidence::Evidence;
use tf2kcc_core::model::finding::Finding;
use tf2kcc_core::model::ledger::Phase;
use tf2kcc_core::model::rehearsal::{self, RehearsalOutcome};
use tf2kcc_core::model::report::Report;

pub use tf2kcc_core::text::{is_hidden, visible};

use super::causes::abridged;

const LONGEST_VALUE: usize = 200;

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// How many resources have each [`Evidence`], as a sentence. None if no resource has an object.
pub fn evidence(report: &Report) -> Option<String> {
    let count = |evidence: Evidence| {
        let count = report.resources.iter().filter(|it| it.evidence == Some(evidence)).count();
        (count > 0).then(|| format!("{count} {}", evidence.name()))
    };
    let all = [Evidence::Observed, Evidence::Read, Evidence::Unread];
    let counts: Vec<String> = all.into_iter().filter_map(count).collect();
    (!counts.is_empty()).then(|| format!("Evidence from the controller: {}.", counts.join(", ")))
}

/// How many resources have each outcome, as a sentence. None unless it is a rehearsal's report.
pub fn rehearsal(report: &Report) -> Option<String> {
    let tried = || report.resources.iter().flat_map(|entry| &entry.rehearsal);
    let release = tried().next()?.controller.as_ref();
    let count = |outcome: RehearsalOutcome| {
        let count = tried().filter(|it| it.outcome == outcome).count();
        (count > 0).then(|| format!("{count} {}", outcome.name()))
    };
    let counts: Vec<String> = RehearsalOutcome::ALL.into_iter().filter_map(count).collect();
    let with = release.map(|it| format!(" with Config Connector {it}")).unwrap_or_default();
    Some(format!("Rehearsed{with}: {}.", counts.join(", ")))
}

/// What is amiss with the run as a whole.
pub fn warnings(report: &Report) -> Vec<String> {
    let unused = report.acceptances.iter().enumerate().filter_map(|(position, acceptance)| {
        let (code, why) = (&acceptance.code, acceptance.unused.as_ref()?);
        Some(format!("Acceptance {}, of `{code}`, matches nothing: {why}.", position + 1))
    });
    let shared = report.resources.iter().filter(|entry| entry.has_two_owners()).count();
    let shared = (shared > 0).then(|| {
        format!(
            "Both Terraform and Config Connector own {}. Apply nothing but their release; `tf2kcc status` has the command.",
            counted(shared, "resource")
        )
    });
    shared.into_iter().chain(unused).collect()
}

/// How many resources wait for nothing but a read of GCP.
pub fn refresh(report: &Report) -> Option<String> {
    let count = report.resources.iter().filter(|entry| entry.awaits_refresh()).count();
    (count > 0).then(|| {
        format!(
            "Reading GCP would resolve {count} in review: give --refresh, or let `tf2kcc handover` read it."
        )
    })
}

pub fn phase(phase: Phase) -> &'static str {
    match phase {
        Phase::Generated => "generated",
        Phase::Applied => "applied",
        Phase::Adopted => "adopted",
        Phase::Released => "released",
    }
}

/// The values that a finding compares, each with its name and cut to so many characters.
pub fn values_within(finding: &Finding, most: usize) -> Vec<(&'static str, String)> {
    let Finding { source_value, manifest_value, live_value, sent_value, .. } = finding;
    let sides = match (source_value, manifest_value, live_value) {
        _ if finding.code == rehearsal::codes::CHANGES.id => {
            vec![("cloud", live_value), ("written", sent_value)]
        }
        (None, None, None) => Vec::new(),
        (_, _, None) => vec![("source", source_value), ("manifest", manifest_value)],
        (_, None, _) => vec![("state", source_value), ("cloud", live_value)],
        _ => vec![("state", source_value), ("cloud", live_value), ("manifest", manifest_value)],
    };
    let shown = |value: &Option<_>| {
        value.as_ref().map_or_else(|| "(none)".to_owned(), |value| abridged(value, most))
    };
    sides.into_iter().map(|(side, value)| (side, shown(value))).collect()
}

pub fn values(finding: &Finding) -> Vec<(&'static str, String)> {
    values_within(finding, LONGEST_VALUE)
}

/// A finding in plain lines: what happens, the values, and the fix or why it is accepted.
pub fn lines(finding: &Finding) -> Vec<String> {
    let field = finding.field.as_ref().map(|field| format!("{field}: ")).unwrap_or_default();
    let mut lines = vec![format!("{field}{}", finding.message)];
    lines.extend(values(finding).into_iter().map(|(side, value)| format!("{side}: {value}")));
    lines.push(match &finding.accepted {
        Some(reason) => format!("accepted: {reason}"),
        None => format!("fix: {}", finding.fix),
    });
    lines.extend(finding.fingerprint.iter().map(|digest| format!("fingerprint: {digest}")));
    lines.iter().map(|line| visible(line).into_owned()).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tf2kcc_core::verify::codes;

    use super::*;

    #[test]
    fn hidden_characters_are_spelt_out() {
        assert_eq!(visible("a\nb\u{1b}[0m\u{202e}é"), r"a\nb\u{1b}[0m\u{202e}é");
    }

    #[test]
    fn drift_shows_the_state_and_the_cloud() {
        let finding = Finding::new(codes::VALUE_DIFFERS, "").values(Some(json!(1)), None);
        let drift = Finding { live_value: Some(json!(2)), ..finding };
        assert_eq!(values(&drift), [("state", "1".to_owned()), ("cloud", "2".to_owned())]);
    }
}
