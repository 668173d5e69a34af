//! Puts a rehearsal's outcomes into the ledger and the report.

use std::collections::HashMap;

use semver::Version;
use serde_json::Value;
use tf2kcc_catalog::Catalog;
use tf2kcc_core::model::finding::{Finding, Location, Verdict};
use tf2kcc_core::model::ledger::Ledger;
use tf2kcc_core::model::rehearsal::{RehearsalOutcome, RehearsalRecord, RehearsalSummary, codes};
use tf2kcc_core::model::report::Report;

use super::cast::Cast;
use super::judgement;
use super::outcome::AdoptionOutcome;
use super::redaction::Redactor;
use super::stage::Performance;

pub struct RehearsalResults {
    objects: Vec<ObjectResult>,
    /// The release that the controller named in its requests.
    pub release: Option<Version>,
}

struct ObjectResult {
    resource: String,
    digest: String,
    outcome: RehearsalOutcome,
    findings: Vec<Finding>,
}

/// Of what an object states. Its layout, its comments and its namespace do not count.
pub fn digest(manifest: &Value) -> String {
    let mut manifest = manifest.clone();
    manifest.get_mut("metadata").and_then(Value::as_object_mut).map(|it| it.remove("namespace"));
    manifest.sort_all_objects();
    tf2kcc_core::digest::of_text(&manifest.to_string())
}

impl RehearsalResults {
    pub fn of(cast: &Cast, seen: Performance, catalog: &Catalog, redactor: &Redactor) -> Self {
        let outcomes = cast.wave().iter().zip(judgement::outcomes(cast, &seen, catalog));
        let objects = outcomes.flat_map(|(member, outcome)| {
            let (outcome, findings) = explained(outcome, redactor);
            let digest = digest(&member.manifest);
            member.resources.iter().cloned().map(move |resource| ObjectResult {
                resource,
                digest: digest.clone(),
                outcome,
                findings: findings.clone(),
            })
        });
        Self { objects: objects.collect(), release: seen.release }
    }

    pub fn outcomes(&self) -> impl Iterator<Item = RehearsalOutcome> {
        self.objects.iter().map(|object| object.outcome)
    }

    pub fn record(&self, ledger: &mut Ledger) {
        for ObjectResult { resource, digest, outcome, .. } in &self.objects {
            if let Some(record) = ledger.resources.get_mut(resource) {
                let (digest, controller) = (digest.clone(), self.release.clone());
                let new = RehearsalRecord { outcome: *outcome, digest, controller };
                record.rehearsal = Some(new.after(record.rehearsal.take()));
            }
        }
    }

    /// What the controller did outweighs what verification expected of it.
    pub fn annotate(&self, report: &mut Report, ledger: &Ledger) {
        let entries = report.resources.iter().enumerate();
        let positions: HashMap<(String, String), usize> = entries
            .map(|(at, entry)| ((entry.source.clone(), entry.address.clone()), at))
            .collect();
        for result in &self.objects {
            let record = &ledger.resources[&result.resource];
            for owner in &record.owners {
                let key = (owner.source.clone(), owner.address.clone());
                let Some(entry) = positions.get(&key).map(|at| &mut report.resources[*at]) else {
                    continue;
                };
                let summary = entry.rehearsal.get_or_insert_with(|| RehearsalSummary {
                    outcome: result.outcome,
                    changes: Vec::new(),
                    controller: self.release.clone(),
                });
                summary.outcome = summary.outcome.max(result.outcome);
                summary.changes.extend(result.findings.iter().filter_map(|it| it.field.clone()));
                summary.changes.sort();
                summary.changes.dedup();
                let object = entry.objects.iter().find(|object| object.file == record.file);
                let line = object.map_or(1, |object| object.line);
                let location = Some(Location { file: record.file.clone(), line });
                let located = |it: &Finding| Finding { location: location.clone(), ..it.clone() };
                entry.findings.extend(result.findings.iter().map(located));
                entry.verdict = entry.verdict.max(Verdict::of(&result.findings));
            }
        }
    }
}

fn explained(outcome: AdoptionOutcome, redactor: &Redactor) -> (RehearsalOutcome, Vec<Finding>) {
    let finding = |code, start: &str, said: &str| {
        vec![Finding::new(code, format!("{start}: {}.", redactor.text(said).trim_end_matches('.')))]
    };
    match outcome {
        AdoptionOutcome::Untouched => (RehearsalOutcome::Untouched, Vec::new()),
        AdoptionOutcome::Label => (RehearsalOutcome::Label, Vec::new()),
        AdoptionOutcome::Changes(changes) => {
            let findings =
                changes.into_iter().map(|it| redactor.change(it)).map(|change| Finding {
                    live_value: Some(change.live).filter(|value| !value.is_null()),
                    sent_value: Some(change.sent).filter(|value| !value.is_null()),
                    ..Finding::new(codes::CHANGES, "The controller would write it.").at(change.path)
                });
            (RehearsalOutcome::Changes, findings.collect())
        }
        AdoptionOutcome::Creates(request) => {
            let start = "The controller would create a resource";
            (RehearsalOutcome::Creates, finding(codes::CREATES, start, &request))
        }
        AdoptionOutcome::Fails(said) => {
            (RehearsalOutcome::Fails, finding(codes::FAILS, "The controller fails on it", &said))
        }
        AdoptionOutcome::Refused(said) => {
            (RehearsalOutcome::Fails, finding(codes::FAILS, "The API server refuses it", &said))
        }
        AdoptionOutcome::Waits(why) | AdoptionOutcome::NotJudged(why) => {
            (RehearsalOutcome::NotJudged, finding(codes::NOT_JUDGED, "It is not judged", &why))
        }
    }
}
