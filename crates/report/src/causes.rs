//! Findings grouped by cause, which is how every report for people shows them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde_json::Value;
use tf2kcc_core::model::finding::{Finding, Severity};
use tf2kcc_core::model::report::{Entry, Report};

pub struct Cause<'a> {
    pub code: &'a str,
    pub severity: Severity,
    pub accepted: bool,
    /// In the report's order, so that those of one resource are together.
    pub findings: Vec<(&'a Entry, &'a Finding)>,
}

impl Cause<'_> {
    pub fn resources(&self) -> usize {
        self.findings.chunk_by(|a, b| std::ptr::eq(a.0, b.0)).count()
    }

    /// `accepted`, or its severity.
    pub fn label(&self) -> &'static str {
        if self.accepted { "accepted" } else { self.severity.name() }
    }

    /// A hazard has none: its findings' messages say it.
    pub fn meaning(&self) -> Option<&'static str> {
        crate::manual::codes::find(self.code).map(|code| code.meaning)
    }

    pub fn covers(&self, finding: &Finding) -> bool {
        (self.severity, self.accepted, self.code)
            == (finding.severity, finding.accepted.is_some(), &*finding.code)
    }

    /// A note needs none if its fix says so.
    pub fn needs_action(&self) -> bool {
        let asks = |(_, finding): &(&Entry, &Finding)| !finding.fix.starts_with("Nothing");
        !self.accepted && (self.severity > Severity::Note || self.findings.iter().any(asks))
    }

    /// Whether one example of it is enough.
    pub fn is_quiet(&self) -> bool {
        self.severity == Severity::Note && self.code != tf2kcc_core::estate::codes::UNSUPPORTED.id
    }
}

/// The worst first, and among those the commonest.
pub fn group(report: &Report) -> Vec<Cause<'_>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for entry in &report.resources {
        for finding in &entry.findings {
            groups
                .entry((&*finding.code, finding.severity, finding.accepted.is_some()))
                .or_default()
                .push((entry, finding));
        }
    }
    let mut causes: Vec<Cause> = groups
        .into_iter()
        .map(|((code, severity, accepted), findings)| Cause { code, severity, accepted, findings })
        .collect();
    causes.sort_by_cached_key(|cause| {
        (Reverse(cause.severity), cause.accepted, Reverse(cause.resources()))
    });
    causes
}

/// A value as JSON, cut to so many characters.
pub fn abridged(value: &Value, most: usize) -> String {
    let text = value.to_string();
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}
