//! A rehearsal's outcomes, as the ledger and the report have them.

use semver::Version;
use tf2kcc_catalog::Catalog;
use tf2kcc_core::model::finding::Finding;
use tf2kcc_core::model::ledger::Ledger;
use tf2kcc_core::model::rehearsal::{RehearsalOutcome, RehearsalRecord, Rehearsed, codes, digest};

use super::cast::Cast;
use super::judgement;
use super::outcome::AdoptionOutcome;
use super::redaction::Redactor;
use super::stage::Performance;

pub struct RehearsalResults {
    pub objects: Vec<Rehearsed>,
    /// The release that the controller named in its requests.
    pub release: Option<Version>,
}

impl RehearsalResults {
    pub fn of(cast: &Cast, seen: Performance, catalog: &Catalog, redactor: &Redactor) -> Self {
        let outcomes = cast.wave().iter().zip(judgement::outcomes(cast, &seen, catalog));
        let objects = outcomes.flat_map(|(member, outcome)| {
            let (outcome, findings) = explained(outcome, redactor);
            let (digest, controller) = (digest(&member.manifest), seen.release.clone());
            let record = RehearsalRecord { outcome, digest, controller };
            member.resources.iter().cloned().map(move |resource| Rehearsed {
                resource,
                record: record.clone(),
                findings: findings.clone(),
            })
        });
        Self { objects: objects.collect(), release: seen.release }
    }

    pub fn record(&self, ledger: &mut Ledger) {
        for Rehearsed { resource, record: new, .. } in &self.objects {
            if let Some(record) = ledger.resources.get_mut(resource) {
                record.rehearsal = Some(new.clone().after(record.rehearsal.take()));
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
