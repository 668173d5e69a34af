//! What the write that carries an edit does besides.

use std::collections::BTreeSet;

use tf2kcc_catalog::condition::anywhere;
use tf2kcc_catalog::difference;
use tf2kcc_catalog::edit_hazards::{EDIT_HAZARDS, Harm};
use tf2kcc_catalog::edits::{EditOutcome, Operation};

use super::changes::{Change, is_within};
use super::codes;
use super::kinds::KindFacts;
use crate::manifest::Object;
use crate::model::diff::{Basis, Effect, Prediction};
use crate::model::finding::Finding;

pub type Predicted<'a> = (Change<'a>, Prediction);

fn is_sent(edit: &Predicted) -> bool {
    matches!(edit.1.effect, Effect::Applied | Effect::Unknown)
}

/// The catalog's hazards. One that makes an edit fail changes its prediction.
pub fn of_hazards(old: &Object, new: &Object, edits: &mut [Predicted]) -> Vec<Finding> {
    let mut findings = Vec::new();
    let possible = EDIT_HAZARDS.of(new.kind()).iter().filter(|it| it.is_possible_in(new.spec()));
    for hazard in possible.filter(|it| it.is_possible_after(old.spec())) {
        let touches = |change: &Change, path: &str| match hazard.operation {
            Some(operation) => change.path == path && change.operation() == operation,
            None => change.is_within(path) || change.leaves().iter().any(|it| it.is_within(path)),
        };
        let is_defused = hazard
            .kept
            .iter()
            .any(|path| edits.iter().any(|it| it.0.path == *path && it.0.new.is_some()));
        let cause = hazard.cause_in(new.spec());
        if is_defused || (hazard.is_latent() && cause.is_none()) {
            continue;
        }
        let is_allowed =
            hazard.needs_annotation.as_ref().map(|key| (key, new.annotation(key) == "true"));
        let mut first = None;
        for edit in
            edits.iter_mut().filter(|it| hazard.edited.iter().any(|path| touches(&it.0, path)))
        {
            let is_stopped = edit.1.effect == Effect::Fails
                && is_allowed.is_some()
                && !edit.0.field.is_some_and(|it| it.immutable);
            let fails = |cause: &str| Prediction::new(Effect::Fails, Basis::Rule, cause);
            match is_allowed {
                _ if !is_sent(edit) && !is_stopped => continue,
                _ if hazard.harm == Harm::Fails => edit.1 = fails(&hazard.message).fix(&hazard.fix),
                _ if hazard.harm == Harm::Ignored => {
                    edit.1 = Prediction::new(Effect::Ignored, Basis::Rule, &hazard.message)
                        .fix(&hazard.fix)
                }
                Some((key, false)) => {
                    edit.1 = fails(
                        "The resource must be stopped for this, which the controller may not do.",
                    )
                    .fix(format!("Add the annotation `{key}: \"true\"`."));
                    continue;
                }
                Some(_) => {
                    edit.1 =
                        Prediction::new(Effect::Applied, Basis::Rule, "The controller sends it.")
                }
                None => {}
            }
            first.get_or_insert_with(|| difference::spelt(&edit.0.steps));
        }
        let code = match hazard.harm {
            Harm::Erases => codes::ERASES,
            Harm::Restarts => codes::RESTARTS,
            Harm::NewRevision => codes::NEW_REVISION,
            Harm::Fails | Harm::Ignored => continue,
        };
        let field = first.map(|first| cause.map_or(first, |path| format!("spec.{path}")));
        findings.extend(
            field.map(|it| Finding::new(code, &hazard.message).fix(hazard.fix.clone()).at(it)),
        );
    }
    findings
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
