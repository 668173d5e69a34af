//! A rehearsal's outcomes, as the ledger and the report have them.

use std::collections::BTreeSet;

use semver::Version;
use tf2kcc_catalog::Catalog;
use tf2kcc_core::model::diff::{EditRehearsal, FieldWrite};
use tf2kcc_core::model::finding::Finding;
use tf2kcc_core::model::ledger::Ledger;
use tf2kcc_core::model::rehearsal::{RehearsalOutcome, RehearsalRecord, Rehearsed, codes, digest};

use super::cast::{Cast, CastMember};
use super::effect::FieldChange;
use super::judgement;
use super::outcome::AdoptionOutcome;
use super::redaction::Redactor;
use super::stage::Acts;

pub struct RehearsalResults {
    pub objects: Vec<Rehearsed>,
    /// The release that the controller named in its requests.
    pub release: Option<Version>,
}

impl RehearsalResults {
    /// One for each of a member's resources, or for the member itself if it has none.
    pub fn of(cast: &Cast, [seen, _]: Acts, catalog: &Catalog, redactor: &Redactor) -> Self {
        let outcomes = cast.wave().iter().zip(judgement::outcomes(cast, &seen, catalog));
        let objects = outcomes.flat_map(|(member, outcome)| {
            let (outcome, findings) = explained(outcome, redactor);
            let (digest, controller) = (digest(&member.manifest), seen.release.clone());
            let record = RehearsalRecord { outcome, digest, controller };
            let own = member.resources.is_empty().then(String::new);
            member.resources.iter().cloned().chain(own).map(move |resource| Rehearsed {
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

/// For each member of the wave. One that is not edited is new, and its adoption is its edit.
pub fn of_edits(
    cast: &Cast,
    acts: &Acts,
    catalog: &Catalog,
    redactor: &Redactor,
) -> Vec<EditRehearsal> {
    use AdoptionOutcome::{Changes, Creates, Label, NotJudged, Refused};
    let [adoptions, edits] = acts.each_ref().map(|seen| judgement::outcomes(cast, seen, catalog));
    let writes = |changes: &[FieldChange]| {
        let redacted = changes.iter().map(|it| redactor.change(it.clone()));
        Vec::from_iter(redacted.map(|FieldChange { path, live, sent }| FieldWrite {
            path,
            live,
            sent,
            edit: None,
        }))
    };
    let result = |(member, (adoption, edit)): (&CastMember, (AdoptionOutcome, AdoptionOutcome))| {
        let (drift, outcome) = match (adoption, edit) {
            (adoption, _) if member.edited.is_none() => (Vec::new(), adoption),
            (Creates(_), _) => (
                Vec::new(),
                NotJudged("GCP does not have the resource that the old side names".into()),
            ),
            (Refused(said), _) => {
                (Vec::new(), NotJudged(format!("the old side is refused: {said}")))
            }
            (NotJudged(why), NotJudged(_)) => (Vec::new(), NotJudged(why)),
            (Changes(drift), Changes(mut changes)) => {
                changes.retain(|it| !drift.contains(it));
                (drift, if changes.is_empty() { Label } else { Changes(changes) })
            }
            (Changes(drift), edit) => (drift, edit),
            (_, edit) => (Vec::new(), edit),
        };
        let writes_of_edit =
            if let Changes(changes) = &outcome { writes(changes) } else { Vec::new() };
        let is_refused = matches!(outcome, Refused(_));
        let (outcome, findings) = explained(outcome, redactor);
        EditRehearsal {
            outcome,
            changes: BTreeSet::from_iter(writes_of_edit.iter().map(|it| it.path.clone())),
            message: findings
                .into_iter()
                .next()
                .filter(|_| writes_of_edit.is_empty())
                .map(|it| it.message),
            writes: writes_of_edit,
            drift: writes(&drift),
            controller: acts[1].release.clone(),
            is_refused,
        }
    };
    cast.wave().iter().zip(adoptions.into_iter().zip(edits)).map(result).collect()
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
