//! What becomes of one edit of a spec: by the CRD and the webhook, then by what the real controller
//! was seen to do, then by the habits of its family.

use serde_json::Value;
use tf2kcc_catalog::edits::{EditOutcome, Operation};
use tf2kcc_catalog::model::{Controller, Field, Omitted, Reason, ReleaseGap, Shape};
use tf2kcc_catalog::value::{coerce, equivalent, is_blank, is_zero};

use super::changes::{Change, is_plain_block};
use super::kinds::KindFacts;
use crate::model::diff::{Basis, Effect, Prediction};

const REPLACE: &str =
    "Undo it. To get this value, add a new resource, move to it, and delete the old one.";

pub struct Predictor<'a> {
    pub facts: KindFacts<'a>,
    /// What gives the object another controller than the one that the catalog describes.
    pub selector: Option<&'a str>,
    /// Whether a new object takes the resource over, so that the cluster has no older one to compare with.
    pub is_new_object: bool,
}

impl Predictor<'_> {
    pub fn predict(&self, change: &Change) -> Prediction {
        let Some(field) = change.field else {
            return Prediction::harmless("The kind has no such field, so GCP never had it.");
        };
        // The API server takes the elements of a list as they come.
        if change.empties_block && !change.is_in_list() && !self.is_new_object {
            let cause = "It leaves a block or a map empty, which a server-side apply turns into a null that the CRD refuses.";
            return Prediction::new(Effect::Refused, Basis::Schema, cause)
                .fix("State the value that you want.");
        }
        let same = means_the_same(change, field);
        if let Some(path) =
            self.immutable_part(change).filter(|_| !self.is_new_object || same.is_none())
        {
            let effect = if self.is_new_object { Effect::Fails } else { Effect::Refused };
            return Prediction::new(effect, Basis::Schema, format!("`{path}` is immutable."))
                .fix(REPLACE);
        }
        if let Some(cause) = same {
            return Prediction::harmless(cause);
        }
        // The probes that had such a field had its controller too.
        if self
            .selector
            .is_some_and(|it| !it.strip_prefix("spec.").is_some_and(|path| change.is_within(path)))
        {
            return Prediction::new(
                Effect::Unknown,
                Basis::None,
                "The object has another controller than the one that was observed.",
            );
        }
        let substitute = self.facts.edits.substitute(&change.path, change.operation());
        if substitute
            .zip(change.old)
            .is_some_and(|(it, old)| equivalent(&coerce(it, field.shape), old, None))
        {
            let cause =
                "The controller puts its default in this value's place, and that is the old value.";
            return Prediction {
                harmless: change.new.is_none(),
                ..Prediction::new(Effect::Ignored, Basis::Observed, cause)
            };
        }
        // Where GCP's own default is zero, to leave a zero out is to send it.
        if substitute.is_some_and(Value::is_null)
            && let Some(default) =
                field.default.as_ref().filter(|it| !is_zero(&coerce(it, field.shape)))
        {
            let cause = format!(
                "The controller leaves this zero out of its write, so GCP keeps the old value or takes {default}."
            );
            return Prediction::new(Effect::Ignored, Basis::Observed, cause).fix(BY_OTHER_MEANS);
        }
        let prediction =
            self.observed(change, field).unwrap_or_else(|| self.by_rule(change, field));
        match prediction.effect {
            Effect::Ignored
                if change.old.is_none()
                    && change.new.is_some_and(is_blank)
                    && field.default.is_none() =>
            {
                Prediction::harmless("The controller takes this value for no value.")
            }
            Effect::Ignored => {
                Prediction { fix: self.edit_that_works(change, field), ..prediction }
            }
            Effect::Refused if self.is_new_object => {
                Prediction { effect: Effect::Fails, ..prediction }
            }
            _ => prediction,
        }
    }

    fn immutable_part(&self, change: &Change) -> Option<String> {
        let admission = self.facts.admission;
        let is_replaced = change.old.is_some() && change.new.is_some();
        let is_own = |path: &&String| **path == change.path;
        let is_around = |path: &&String| change.is_within(path) && !is_own(path);
        let is_block = change.field.is_some_and(is_plain_block);
        let fixed = admission
            .fixed
            .iter()
            .find(|it| is_around(it) || (is_own(it) && (is_replaced || change.is_entry)));
        let is_iam = self.facts.mapping.controller == Controller::Iam;
        let is_seen_to_pass = |path: &str| {
            self.facts
                .edits
                .outcome(path, Operation::Set)
                .is_some_and(|it| it != EditOutcome::Refused)
        };
        let frozen =
            admission.frozen.iter().filter(|it| !change.is_in_list() && !is_seen_to_pass(it));
        let is_frozen =
            |it: &&String| (is_own(it) && !(is_block && is_replaced)) || (is_iam && is_around(it));
        let frozen = frozen.clone().find(is_frozen).or_else(|| {
            let leaves = change.leaves();
            frozen.clone().find(|path| {
                is_block
                    && leaves.iter().any(|leaf| {
                        leaf.path == **path
                            || leaf.is_within(path) && path.len() > change.path.len()
                    })
            })
        });
        fixed.or(frozen).map(|path| ["spec", path].join(".").trim_end_matches('.').to_owned())
    }

    fn outcome(&self, change: &Change, operation: Operation) -> Option<EditOutcome> {
        let is_comparable =
            matches!(self.facts.mapping.release_gap, None | Some(ReleaseGap::OtherCode));
        self.facts.edits.outcome(&change.path, operation).filter(|_| is_comparable)
    }

    fn observed(&self, change: &Change, field: &Field) -> Option<Prediction> {
        let operation = change.operation();
        let outcome = self.outcome(change, operation)?;
        // What the probe's block held decided that, and this one may hold other fields.
        let is_block = is_plain_block(field);
        if is_block && outcome == EditOutcome::Refused && !field.immutable {
            return None;
        }
        let is_no_news = |leaf: &Change| self.predict(leaf).harmless;
        if is_block
            && !field.list
            && (operation, outcome) == (Operation::Remove, EditOutcome::Applied)
        {
            let leaves = change.leaves();
            if !leaves.is_empty() && leaves.iter().all(is_no_news) {
                return Some(Prediction::harmless("It held only defaults, which GCP keeps."));
            }
        }
        // A probe never removes a `false`, so it has removed the default.
        let is_unlike_probe =
            field.default == Some(true.into()) && change.old == Some(&false.into());
        if operation == Operation::Remove && outcome == EditOutcome::Ignored && is_unlike_probe {
            return None;
        }
        // The CRD's own demands are checked on this object, with its siblings.
        if outcome == EditOutcome::Refused
            && operation == Operation::Remove
            && !field.immutable
            && self.outcome(change, Operation::Set).is_some_and(|it| it != EditOutcome::Refused)
        {
            return None;
        }
        let basis =
            if self.facts.mapping.release_gap.is_none() { Basis::Observed } else { Basis::Rule };
        let seen = |effect, cause: &str| Prediction::new(effect, basis, cause);
        Some(match (outcome, operation) {
            (EditOutcome::Applied, Operation::Remove) => {
                seen(Effect::Applied, "The controller resets it.")
            }
            (EditOutcome::Applied | EditOutcome::Creates, _) => seen(Effect::Applied, SENDS),
            (EditOutcome::Ignored, Operation::Remove) => seen(Effect::Ignored, KEEPS),
            (EditOutcome::Ignored, Operation::Zero) => seen(
                Effect::Ignored,
                "The controller does not send this empty value, so GCP keeps the old one.",
            ),
            (EditOutcome::Ignored, Operation::Set) => seen(
                Effect::Ignored,
                "The controller does not update this field, so GCP keeps the old value.",
            ),
            (EditOutcome::Refused, _) => {
                seen(Effect::Refused, "The cluster does not let this field change so.").fix(REPLACE)
            }
            (EditOutcome::Fails, _) => seen(
                Effect::Fails,
                "The controller cannot make this change, and reports `UpdateFailed`.",
            ),
        })
    }

    fn by_rule(&self, change: &Change, field: &Field) -> Prediction {
        let (mapping, operation) = (self.facts.mapping, change.operation());
        let rule = |effect, cause: &str| Prediction::new(effect, Basis::Rule, cause);
        if field.inert || field.omit.as_ref().is_some_and(|it| it.reason == Reason::Output) {
            return rule(Effect::Ignored, "The controller does not send this field.");
        }
        let is_kept = operation == Operation::Remove
            && mapping.controller != Controller::Iam
            && match mapping.controller {
                Controller::Direct => {
                    mapping.omitted.is_some()
                        && mapping.survives_omission(field, change.is_in_list())
                }
                _ => {
                    field.computed || !change.is_in_list() || mapping.controller == Controller::Dcl
                }
            };
        if is_kept {
            return rule(Effect::Ignored, KEEPS);
        }
        if field.immutable {
            return match mapping.controller {
                Controller::Direct => Prediction::new(
                    Effect::Unknown,
                    Basis::None,
                    "The field is immutable, and the cluster does not guard it. The controller fails on it or ignores it.",
                ),
                _ => rule(
                    Effect::Fails,
                    "The field is immutable, and the webhook does not look at it here.",
                )
                .fix(REPLACE),
            };
        }
        if is_plain_block(field)
            && let Some(worst) = self.of_leaves(change)
        {
            return worst;
        }
        let akin =
            [Operation::Set, Operation::Zero, Operation::Remove].map(|it| self.outcome(change, it));
        let is_sent = akin.contains(&Some(EditOutcome::Applied))
            || mapping.controller != Controller::Direct
            || mapping.omitted == Some(Omitted::Cleared);
        match (mapping.controller, operation, change.new) {
            _ if akin[0] == Some(EditOutcome::Fails) => {
                rule(Effect::Fails, "The controller cannot change this field.")
            }
            _ if akin[0] == Some(EditOutcome::Ignored) => {
                rule(Effect::Ignored, "The controller does not update this field.")
            }
            _ if !is_sent => Prediction::new(
                Effect::Unknown,
                Basis::None,
                "This controller's updates have not been observed.",
            ),
            (
                Controller::Terraform,
                Operation::Zero,
                Some(Value::String(_) | Value::Array(_) | Value::Object(_)),
            ) if field.computed => rule(Effect::Ignored, TAKES_FOR_UNSET),
            (Controller::Dcl, Operation::Zero, Some(Value::Array(_) | Value::Object(_))) => {
                rule(Effect::Ignored, TAKES_FOR_UNSET)
            }
            (
                Controller::Terraform | Controller::Dcl,
                Operation::Zero,
                Some(Value::Number(_) | Value::Bool(_)),
            ) if !change.is_in_list() => Prediction::new(
                Effect::Unknown,
                Basis::None,
                "Controllers of this family often leave `0` and `false` out of their write.",
            ),
            _ => rule(Effect::Applied, SENDS),
        }
    }

    /// A block that comes or goes fares as the worst of its settings.
    fn of_leaves(&self, change: &Change) -> Option<Prediction> {
        let mut leaves = change.leaves();
        leaves.retain(|leaf| leaf.field.is_some() && !leaf.old.or(leaf.new).is_some_and(is_zero));
        let is_list = change.field.is_some_and(|it| it.list);
        // An element of a list is sent with all that it holds, and goes with all of it.
        let as_set = |leaf: &Change<'_>| {
            self.predict(&Change { old: None, new: leaf.old.or(leaf.new), ..leaf.clone() })
        };
        let each =
            leaves.iter().map(|leaf| if is_list { as_set(leaf) } else { self.predict(leaf) });
        let worst = each.max_by_key(|it| (it.effect, !it.harmless))?;
        let effect = if worst.effect == Effect::Refused { Effect::Fails } else { worst.effect };
        let is_telling =
            change.operation() == Operation::Set || !is_list || effect == Effect::Fails;
        let basis = if worst.basis == Basis::None { Basis::None } else { Basis::Rule };
        is_telling.then_some(Prediction { effect, basis, ..worst })
    }

    fn edit_that_works(&self, change: &Change, field: &Field) -> Option<String> {
        let works = |operation| self.outcome(change, operation) == Some(EditOutcome::Applied);
        let zero = match field.shape {
            _ if field.list => "[]",
            Shape::Boolean => "false",
            Shape::Integer | Shape::Number => "0",
            Shape::String if field.reference.is_none() && !field.secret => "\"\"",
            Shape::Map => "{}",
            _ => "",
        };
        let default = field.default.as_ref().filter(|_| works(Operation::Set));
        match change.operation() {
            Operation::Remove if let Some(default) = default => {
                Some(format!("Write `{}: {default}`, its default.", field.name))
            }
            Operation::Remove if works(Operation::Zero) && !zero.is_empty() => {
                Some(format!("Write `{}: {zero}`.", field.name))
            }
            Operation::Remove if is_plain_block(field) => {
                Some("Keep the block, and state the values that turn it off.".into())
            }
            Operation::Zero if works(Operation::Remove) => {
                Some(format!("Remove `{}` instead.", field.name))
            }
            Operation::Remove if works(Operation::Set) => {
                Some("State the value that you want.".into())
            }
            _ => Some(BY_OTHER_MEANS.into()),
        }
    }
}

const BY_OTHER_MEANS: &str = "Change it in GCP by other means, and keep this edit.";
const SENDS: &str = "The controller sends it.";
const KEEPS: &str =
    "The controller stops managing a field that is removed, and GCP keeps its value.";
const TAKES_FOR_UNSET: &str =
    "The controller takes an empty value for no value, so GCP keeps the old one.";

/// Why the two values are one to the controller, if they are.
fn means_the_same(change: &Change, field: &Field) -> Option<&'static str> {
    let is_default = |value: &Value| match &field.default {
        Some(default) => equivalent(value, &coerce(default, field.shape), field.compare),
        None => is_zero(value) && !value.is_object(),
    };
    match (change.old, change.new) {
        _ if change.is_entry => None,
        _ if change.is_reordering() => Some("The order of this list means nothing."),
        (Some(old), Some(new)) => equivalent(old, new, field.compare)
            .then_some("It is another spelling of the same value."),
        (Some(old), None) => is_default(old).then_some("It held its default, which GCP keeps."),
        (None, _) => None,
    }
}
