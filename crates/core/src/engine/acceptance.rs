//! The settings' `[[accept]]` entries: which findings they let through, and what each has covered.

use super::Job;
use crate::estate::{Estate, Member};
use crate::model::filter::Candidate;
use crate::model::finding::{Finding, Severity, Verdict};
use crate::model::report::{AcceptanceUse, CoveredResource, Entry};
use crate::model::settings::Acceptance;

pub fn candidate<'a>(estate: &'a Estate, member: &'a Member, job: Job<'a>) -> Candidate<'a> {
    let (source, resource) = (&estate.sources[member.source].name, &member.resource);
    Candidate::new(source, &resource.address, &resource.terraform_type, job.catalog)
}

/// Whether it would hold its resource back after [`accept`].
pub fn stays_open(finding: &Finding, candidate: Candidate, job: Job) -> bool {
    match finding.severity {
        Severity::Review => {
            !covering(&finding.code, candidate, job).any(|it| it.admits(&fingerprint(finding)))
        }
        _ => finding.holds_back(),
    }
}

/// Gives a `review` finding its fingerprint, and the reason of an acceptance that admits it.
pub fn accept(finding: &mut Finding, candidate: Candidate, job: Job) {
    if finding.severity != Severity::Review {
        return;
    }
    let fingerprint = fingerprint(finding);
    let covering = Vec::from_iter(covering(&finding.code, candidate, job));
    finding.accepted =
        covering.iter().find(|it| it.admits(&fingerprint)).map(|it| it.reason.clone());
    if !covering.is_empty() && finding.accepted.is_none() {
        finding.fix = format!("Its acceptance was given for other values, and has lapsed. If these are fine too, add \"{fingerprint}\" to its `values`.").into();
    }
    finding.fingerprint = Some(fingerprint);
}

fn covering<'a>(
    code: &str,
    candidate: Candidate,
    job: Job<'a>,
) -> impl Iterator<Item = &'a Acceptance> {
    job.settings.acceptances.iter().filter(move |it| it.covers(code, candidate))
}

fn fingerprint(finding: &Finding) -> String {
    let Finding { code, field, source_value, manifest_value, live_value, .. } = finding;
    // Without values, the message is what names the kind or the other resource.
    let message = source_value.is_none().then_some(&finding.message);
    let values = (code, field, source_value, manifest_value, live_value, message);
    crate::digest::hex(serde_json::to_vec(&values).unwrap_or_default(), 10)
}

/// One for each acceptance, in the settings' order.
pub fn uses(resources: &[Entry], released: &[Entry], job: Job) -> Vec<AcceptanceUse> {
    let (ledger, catalog) = (&job.folder.ledger, job.catalog);
    let with_findings: Vec<&Entry> =
        resources.iter().filter(|it| !it.findings.is_empty()).collect();
    let in_this_run: std::collections::HashSet<&str> =
        resources.iter().map(|it| &*it.source).collect();
    let selects = |acceptance: &Acceptance, entry: &Entry| {
        acceptance.selects(Candidate::new(
            &entry.source,
            &entry.address,
            &entry.terraform_type,
            catalog,
        ))
    };
    // It may well hold for what this run has not judged.
    let is_for_others = |acceptance: &Acceptance| {
        let skipped =
            resources.iter().filter(|it| it.verdict == Verdict::Skipped && is_filtered(it));
        let owners = ledger.resources.values().flat_map(|record| &record.owners);
        skipped.chain(released).any(|entry| selects(acceptance, entry))
            || owners.filter(|it| !in_this_run.contains(&*it.source)).any(|it| {
                acceptance.selects(Candidate::new(
                    &it.source,
                    &it.address,
                    &it.terraform_type,
                    catalog,
                ))
            })
    };
    let summary = |acceptance: &Acceptance| {
        let (mut covered, mut worst) = (Vec::new(), None);
        for entry in &with_findings {
            let mut own = entry.findings.iter().filter(|it| it.code == acceptance.code).peekable();
            if own.peek().is_none() || !selects(acceptance, entry) {
                continue;
            }
            worst = worst.max(own.clone().map(|it| it.severity).max());
            if own.filter_map(|it| it.fingerprint.as_ref()).any(|it| acceptance.admits(it)) {
                let (source, address) = (entry.source.clone(), entry.address.clone());
                covered.push(CoveredResource { source, address });
            }
        }
        let why_unused = match worst {
            _ if !covered.is_empty() => None,
            Some(Severity::Blocked) => Some("the finding is `blocked`, which cannot be accepted"),
            Some(Severity::Review) => {
                Some("the findings have other fingerprints than its `values`")
            }
            Some(Severity::Note) => Some("the finding is a note, which needs no acceptance"),
            None if is_for_others(acceptance) => None,
            None => Some("no resource that it selects has that finding"),
        };
        AcceptanceUse {
            code: acceptance.code.clone(),
            reason: acceptance.reason.clone(),
            policy: acceptance.is_policy(),
            covered,
            unused: why_unused.map(str::to_owned),
        }
    };
    job.settings.acceptances.iter().map(summary).collect()
}

fn is_filtered(entry: &Entry) -> bool {
    entry.findings.iter().any(|finding| finding.code == crate::estate::codes::FILTERED.id)
}
