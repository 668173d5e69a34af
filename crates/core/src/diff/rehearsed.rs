//! What the user's own controller did outranks what was predicted.

use serde_json::Value;

use super::{carriers, codes};
use crate::model::diff::{
    Action, Basis, EditRehearsal, Effect, FieldEdit, FieldWrite, ObjectDiff, Prediction,
};
use crate::model::finding::Finding;
use crate::model::rehearsal::{self, RehearsalOutcome};

/// `sees_refusals` says that the rehearsal had the webhook and the real CRDs.
pub fn add(object: &mut ObjectDiff, mut seen: EditRehearsal, sees_refusals: bool) {
    let refused = object.fields.iter().find(|it| it.prediction.effect == Effect::Refused);
    if let Some(field) = refused.filter(|_| !sees_refusals && !seen.is_refused) {
        let message = format!("The cluster will refuse it: {}", field.prediction.cause);
        seen = EditRehearsal {
            outcome: RehearsalOutcome::Fails,
            changes: Default::default(),
            writes: Vec::new(),
            message: Some(message),
            ..seen
        };
    } else {
        carriers::assign(&mut seen.writes, &object.fields);
        for field in &mut object.fields {
            if let Some(result) = effect_of(field, &seen) {
                field.predicted = Some(std::mem::replace(&mut field.prediction, result).effect);
            }
        }
        let findings = Vec::from_iter(
            findings(object, &seen)
                .into_iter()
                .map(|it| Finding { location: Some(object.location.clone()), ..it }),
        );
        if seen.outcome != RehearsalOutcome::NotJudged {
            object.findings.retain(|it| {
                ![codes::ERASES.id, codes::MAY_ERASE.id].contains(&&*it.code)
                    || object.action == Action::Create
            });
        }
        object.findings.extend(findings);
        object.findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    }
    object.rehearsal = Some(seen);
}

/// None where the prediction stands.
fn effect_of(field: &FieldEdit, seen: &EditRehearsal) -> Option<Prediction> {
    let earlier = &field.prediction;
    let is_carried = seen.writes.iter().any(|it| it.edit.as_ref() == Some(&field.path));
    let has_unexplained_write = seen.writes.iter().any(|it| it.edit.is_none());
    let message = seen.message.as_deref().unwrap_or_default();
    let (effect, cause) = match seen.outcome {
        RehearsalOutcome::NotJudged | RehearsalOutcome::Creates => return None,
        _ if is_carried => (Effect::Applied, "The controller sends it."),
        _ if earlier.harmless
            && !(seen.outcome == RehearsalOutcome::Fails && field.path.starts_with("spec")) =>
        {
            return None;
        }
        RehearsalOutcome::Fails if seen.is_refused => (Effect::Refused, message),
        RehearsalOutcome::Fails => (Effect::Fails, message),
        _ if has_unexplained_write && earlier.effect == Effect::Applied => return None,
        _ if has_unexplained_write => {
            (Effect::Unknown, "The controller writes, and none of its changes is plainly this one.")
        }
        _ => (Effect::Ignored, "The controller sends nothing for it, so GCP keeps the old value."),
    };
    let fix = earlier.fix.clone().filter(|_| earlier.effect == effect);
    Some(Prediction { fix, ..Prediction::new(effect, Basis::Rehearsed, cause) })
}

fn findings(object: &ObjectDiff, seen: &EditRehearsal) -> Vec<Finding> {
    let of_write = |code, start: &str, write: &FieldWrite| Finding {
        live_value: Some(write.live.clone()).filter(|it| !it.is_null()),
        sent_value: Some(write.sent.clone()).filter(|it| !it.is_null()),
        ..Finding::new(code, format!("{start} `{}`.", write.path))
    };
    let is_new = object.action == Action::Create;
    let spec = object.manifests[1].as_ref().map_or(&Value::Null, |it| &it["spec"]);
    let is_meant =
        |write: &FieldWrite| write.edit.is_some() || is_new && carriers::only_adds(write, spec);
    let others = seen.writes.iter().filter(|it| !is_meant(it));
    let mut findings = Vec::from_iter(
        others.map(|it| of_write(codes::SIDE_EFFECT, "The controller also writes", it)),
    );
    findings.extend(
        seen.drift.iter().map(|it| {
            of_write(codes::DRIFT, "The old side already makes the controller write", it)
        }),
    );
    let is_meant_to_adopt =
        object.findings.iter().any(|it| [codes::ADOPTS.id, codes::RENAMED.id].contains(&&*it.code));
    let message = seen.message.clone().unwrap_or_default();
    findings.extend(match seen.outcome {
        RehearsalOutcome::NotJudged => Some(Finding::new(codes::NOT_REHEARSED, message)),
        RehearsalOutcome::Creates if !is_new => Some(Finding::new(codes::SECOND_RESOURCE, message)),
        RehearsalOutcome::Creates if is_meant_to_adopt => {
            Some(Finding::new(rehearsal::codes::CREATES, message))
        }
        RehearsalOutcome::Fails if object.fields.iter().all(|it| it.predicted.is_none()) => {
            Some(Finding::new(rehearsal::codes::FAILS, message))
        }
        RehearsalOutcome::Untouched | RehearsalOutcome::Label if is_new && !is_meant_to_adopt => {
            Some(Finding::new(codes::EXISTS, "GCP has its resource already."))
        }
        _ => None,
    });
    findings
}
