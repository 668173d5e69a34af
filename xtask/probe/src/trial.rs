//! One probe from end to end, and what is wrong with how it went.

use serde::Serialize;
use serde_json::Value;
use tf2kcc_catalog::dotted::below;
use tf2kcc_core::model::finding::{NEEDS_REFRESH, Severity, Verdict};
use tf2kcc_rehearsal::effect::FieldChange;
use tf2kcc_rehearsal::outcome::AdoptionOutcome;
use tf2kcc_rehearsal::recorder::Exchange;

use crate::adoption::Conduct;
use crate::answers::{self, Probe};
use crate::conversion::Conversion;
use crate::provider::ImportResult;

const LONGEST_VALUE: usize = 70;
const LONGEST_DETAIL: usize = 500;

#[derive(Serialize)]
pub struct Trial<'a> {
    pub probe: &'a Probe,
    pub state: Option<&'a ImportResult>,
    pub attempts: Vec<Attempt<'a>>,
    /// The path, and its value in the manifest from the API and in that from the state.
    pub differences: Vec<(String, Value, Value)>,
}

/// The adoption of what one source gave.
#[derive(Serialize)]
pub struct Attempt<'a> {
    pub source: &'static str,
    pub conversion: &'a Conversion,
    /// None if it gave no object.
    pub outcome: Option<AdoptionOutcome>,
    pub conduct: Option<&'a Conduct>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TrialRemark {
    /// An `equal` or `review` object is not adopted cleanly.
    Wrong,
    /// The API and the state give different manifests.
    Differs,
    /// A `blocked` object is adopted cleanly.
    Wolf,
    /// It holds only what the kind can express, and yet is not `equal`.
    Held,
    /// The provider did not import it, or the controller could not be followed.
    Unjudged,
}

impl Attempt<'_> {
    fn promises_no_change(&self) -> bool {
        matches!(self.conversion.verdict, Verdict::Equal | Verdict::Review)
    }

    pub fn bears_out(&self) -> bool {
        self.promises_no_change() && self.outcome.as_ref().is_some_and(AdoptionOutcome::is_clean)
    }

    fn findings(&self) -> String {
        let weighty = self.conversion.findings.iter().filter(|it| it.severity > Severity::Note);
        let mut findings: Vec<_> = weighty.collect();
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        let described = findings.iter().map(|it| {
            let value = it.source_value.as_ref().map(|value| format!("={}", short(value)));
            format!(
                "{} {}{}",
                it.code,
                it.field.as_ref().unwrap_or(&it.message),
                value.unwrap_or_default()
            )
        });
        described.collect::<Vec<_>>().join("; ")
    }

    fn trouble(&self) -> String {
        let exchanges = self.conduct.iter().flat_map(|conduct| &conduct.exchanges);
        let missed = exchanges.filter_map(|exchange| match exchange {
            Exchange::Read { call, status: 404 } => Some(format!(" [404 {}]", call.key())),
            _ => None,
        });
        match &self.outcome {
            Some(AdoptionOutcome::Changes(changes)) => {
                let described = changes
                    .iter()
                    .map(|it| format!("{} {} -> {}", it.path, short(&it.live), short(&it.sent)));
                described.collect::<Vec<_>>().join("; ")
            }
            Some(
                AdoptionOutcome::Creates(said)
                | AdoptionOutcome::Fails(said)
                | AdoptionOutcome::Refused(said)
                | AdoptionOutcome::Waits(said)
                | AdoptionOutcome::NotJudged(said),
            ) => {
                let said = said.trim_start_matches("UpdateFailed: Update call failed: ");
                format!("{said}{}", missed.take(2).collect::<String>())
            }
            _ => String::new(),
        }
    }
}

impl Trial<'_> {
    /// Whether the answer holds what the provider cannot show, so that a state says less.
    fn exceeds_provider(&self) -> bool {
        ["beta", "rest"].iter().any(|tier| self.probe.name.starts_with(tier))
    }

    /// Whether adoption leaves a path of the answer as it is. None if this probe does not show that.
    pub fn keeps(&self, path: &str) -> Option<bool> {
        let last = self.attempts.last().filter(|_| answers::has(&self.probe.resource, path))?;
        let overlaps = |change: &FieldChange| {
            let changed = answers::without_tests(&change.path);
            below(&changed, path).or(below(path, &changed)).is_some()
        };
        match last.outcome.as_ref()? {
            // A `blocked` attribute causes a write that adoption alone does not make.
            AdoptionOutcome::Changes(changes) if changes.iter().any(overlaps) => {
                let mut blocked =
                    last.conversion.findings.iter().filter(|it| it.severity == Severity::Blocked);
                blocked.all(|finding| finding.live_value.is_some()).then_some(false)
            }
            // An action, such as `(setAddons)`, does not say what it reaches.
            AdoptionOutcome::Changes(changes) => {
                changes.iter().all(|it| !it.path.starts_with('(')).then_some(true)
            }
            outcome => outcome.is_clean().then_some(true),
        }
    }

    /// `needs-refresh` promises nothing. The attempt from the API's answer has to be right instead.
    pub fn contradicts(&self, attempt: &Attempt) -> bool {
        let is_announced = attempt.conversion.findings.iter().any(|it| it.code == NEEDS_REFRESH);
        match &attempt.outcome {
            None | Some(AdoptionOutcome::NotJudged(_)) => false,
            Some(AdoptionOutcome::Changes(_) | AdoptionOutcome::Fails(_)) if is_announced => false,
            Some(outcome) => attempt.promises_no_change() && !outcome.is_clean(),
        }
    }

    /// One line each. What both sources show alike is said once.
    pub fn remarks(&self) -> Vec<(TrialRemark, String)> {
        let mut found = Vec::<(TrialRemark, &str, String)>::new();
        for attempt in &self.attempts {
            let verdict = attempt.conversion.verdict;
            let (remark, detail) = match &attempt.outcome {
                _ if self.contradicts(attempt) => (TrialRemark::Wrong, attempt.trouble()),
                Some(AdoptionOutcome::NotJudged(_)) => (TrialRemark::Unjudged, attempt.trouble()),
                Some(it) if it.is_clean() && verdict == Verdict::Blocked => {
                    (TrialRemark::Wolf, attempt.findings())
                }
                _ if verdict == Verdict::Equal || self.probe.name.starts_with("rest") => continue,
                _ => (TrialRemark::Held, format!("{} {}", attempt.findings(), attempt.trouble())),
            };
            let outcome = attempt.outcome.as_ref().map_or("no-object", AdoptionOutcome::name);
            let detail =
                detail.replace(&crate::number::twin(&self.probe.number), &self.probe.number);
            let said = format!("{} {outcome}: {detail}", format!("{verdict:?}").to_lowercase());
            match found.last_mut() {
                Some(last) if last.2 == said => last.1 = "both",
                _ => found.push((remark, attempt.source, said)),
            }
        }
        if let Some(Err(error)) = self.state {
            found.push((TrialRemark::Unjudged, "state", format!("not imported: {error}")));
        }
        if !self.differences.is_empty() && !self.exceeds_provider() {
            let each = self
                .differences
                .iter()
                .map(|(path, api, state)| format!("{path} {} / {}", short(api), short(state)));
            found.push((TrialRemark::Differs, "api/state", each.collect::<Vec<_>>().join("; ")));
        }
        let Probe { kind, mapping, name, number, .. } = self.probe;
        let line = |(remark, source, said): (TrialRemark, &str, String)| {
            let said = said.replace(number, "N").split_whitespace().collect::<Vec<_>>().join(" ");
            (remark, format!("{kind} {mapping}.{name} {source} {}", cut(&said, LONGEST_DETAIL)))
        };
        found.into_iter().map(line).collect()
    }
}

fn short(value: &Value) -> String {
    let text = value.to_string().replace("https://www.googleapis.com/compute", "…");
    cut(&text, LONGEST_VALUE)
}

fn cut(text: &str, length: usize) -> String {
    text.char_indices().nth(length).map_or(text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}
