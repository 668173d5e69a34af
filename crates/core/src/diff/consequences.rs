//! What the write that carries an edit does besides.

use std::collections::BTreeSet;

use tf2kcc_catalog::condition::anywhere;
use tf2kcc_catalog::difference;
use tf2kcc_catalog::dotted::is_within;
use tf2kcc_catalog::edit_hazards::{EDIT_HAZARDS, EditHazard, Harm};
use tf2kcc_catalog::edits::{EditOutcome, Operation};

use super::changes::Change;
use super::codes;
use super::kinds::KindFacts;
use crate::manifest::Object;
use crate::model::diff::{Basis, Effect, Prediction};
use crate::model::finding::Finding;

pub type Predicted<'a> = (Change<'a>, Prediction);

fn is_sent(edit: &Predicted) -> bool {
    matches!(edit.1.effect, Effect::Applied | Effect::Unknown)
}

/// The catalog's hazards. One that stops an edit changes its prediction, and any other is a finding.
pub fn of_hazards(old: &Object, new: &Object, edits: &mut [Predicted]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for hazard in EDIT_HAZARDS.of(new.kind()).iter().filter(|it| is_armed(it, old, new)) {
        let is_stated =
            |path: &String| edits.iter().any(|it| it.0.path == *path && it.0.new.is_some());
        if hazard.kept.iter().any(is_stated) {
            continue;
        }
        let mut first = None;
        for edit in edits.iter_mut().filter(|it| sets_off(hazard, &it.0)) {
            if let Some(prediction) = overruled(hazard, new, edit) {
                edit.1 = prediction;
            }
            if is_sent(edit) {
                first.get_or_insert_with(|| difference::spelt(&edit.0.steps));
            }
        }
        findings.extend(first.and_then(|edited| harm(hazard, new, edited)));
    }
    findings
}

fn is_armed(hazard: &EditHazard, old: &Object, new: &Object) -> bool {
    hazard.is_possible_in(new.spec())
        && hazard.is_possible_after(old.spec())
        && (!hazard.is_latent() || hazard.cause_in(new.spec()).is_some())
}

fn sets_off(hazard: &EditHazard, change: &Change) -> bool {
    hazard.edited.iter().any(|path| match hazard.operation {
        Some(operation) => change.path == *path && change.operation() == operation,
        None => change.is_within(path) || change.leaves().iter().any(|it| it.is_within(path)),
    })
}

/// None if the hazard leaves the prediction as it is.
fn overruled(hazard: &EditHazard, new: &Object, edit: &Predicted) -> Option<Prediction> {
    let by_rule = |effect, cause: &str| Prediction::new(effect, Basis::Rule, cause);
    let lacked_annotation = edit.1.effect == Effect::Fails
        && hazard.needs_annotation.is_some()
        && !edit.0.field.is_some_and(|it| it.immutable);
    Some(match (hazard.harm, &hazard.needs_annotation) {
        _ if !is_sent(edit) && !lacked_annotation => return None,
        (Harm::Fails, _) => by_rule(Effect::Fails, &hazard.message).fix(&hazard.fix),
        (Harm::Ignored, _) => by_rule(Effect::Ignored, &hazard.message).fix(&hazard.fix),
        (_, None) => return None,
        (_, Some(key)) if new.annotation(key) == "true" => {
            by_rule(Effect::Applied, "The controller sends it.")
        }
        (_, Some(key)) => by_rule(
            Effect::Fails,
            "The resource must be stopped for this, which the controller may not do.",
        )
        .fix(format!("Add the annotation `{key}: \"true\"`.")),
    })
}

/// `edited` is the first field that sets it off.
fn harm(hazard: &EditHazard, new: &Object, edited: String) -> Option<Finding> {
    let code = match hazard.harm {
        Harm::Erases => codes::ERASES,
        Harm::Restarts => codes::RESTARTS,
        Harm::NewRevision => codes::NEW_REVISION,
        Harm::Fails | Harm::Ignored => return None,
    };
    let field = hazard.cause_in(new.spec()).map_or(edited, |path| format!("spec.{path}"));
    Some(Finding::new(code, &hazard.message).fix(hazard.fix.clone()).at(field))
}

/// The hazards that hold from an object's first write on.
pub fn of_creation(new: &Object) -> impl Iterator<Item = Finding> {
    EDIT_HAZARDS.of(new.kind()).iter().filter(|it| it.harm == Harm::Erases).filter_map(|hazard| {
        let field = format!("spec.{}", hazard.cause_in(new.spec())?);
        Some(Finding::new(codes::ERASES, &hazard.message).fix(hazard.fix.clone()).at(field))
    })
}

/// `unheld` lists the settings of this resource that have no field, if a migration has recorded them.
pub fn of_writes(
    facts: KindFacts,
    new: &Object,
    edits: &[Predicted],
    unheld: Option<&[String]>,
) -> Vec<Finding> {
    let sent = || edits.iter().filter(|it| is_sent(it)).map(|it| &it.0);
    let is_erased = |attribute: &&String| {
        let erasers = facts.edits.erasers(facts.mapping, attribute);
        sent().any(|change| erasers.iter().any(|field| change.is_within(field)))
    };
    let listed = |names: BTreeSet<&String>| {
        Some(Vec::from_iter(names.iter().map(|it| format!("`{it}`"))).join(", "))
            .filter(|it| !it.is_empty())
    };
    let mut findings = Vec::from_iter(match unheld {
        Some(known) => listed(known.iter().filter(is_erased).collect()).map(|names| {
            Finding::new(codes::ERASES, format!("This write erases {names}, which the resource had at its migration and the kind has no field for."))
        }),
        None => listed(facts.admission.unheld.iter().filter(is_erased).collect()).map(|names| {
            Finding::new(codes::MAY_ERASE, format!("If the resource has any of {names}, this write erases it, since the kind has no such field."))
        }),
    });
    let is_stated = |path: &&String| {
        anywhere(new.spec(), path, &|value| !tf2kcc_catalog::value::is_zero(value))
    };
    for change in sent() {
        let cleared = facts.edits.clears.get(&change.path).into_iter().flatten();
        let others = cleared.filter(|path| {
            is_stated(path) && !is_within(path, &change.path) && !change.is_within(path)
        });
        let at = || difference::spelt(&change.steps);
        findings.extend(listed(others.collect()).map(|names| {
            let message = format!("The controller was seen to leave {names} out of this write, although the manifest states it.");
            Finding::new(codes::ERASES, message).fix("Look at the resource once the edit is synced.").at(at())
        }));
        if let Some(sent) = facts
            .edits
            .substitute(&change.path, Operation::Zero)
            .filter(|it| !it.is_null() && change.operation() == Operation::Zero)
        {
            findings.push(
                Finding::new(
                    codes::SUBSTITUTES,
                    format!("The controller sends {sent} in place of this value."),
                )
                .at(at()),
            );
        }
        if facts.edits.outcome(&change.path, change.operation()) == Some(EditOutcome::Creates)
            && !change.field.is_some_and(|it| it.identity)
        {
            findings.push(
                Finding::new(
                    codes::SECOND_RESOURCE,
                    "The controller was seen to create a resource after this edit.",
                )
                .at(at()),
            );
        }
    }
    findings
}
