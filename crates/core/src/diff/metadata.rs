//! Edits of labels and annotations.

use std::collections::BTreeSet;

use serde_json::Value;
use tf2kcc_catalog::edit_hazards::EDIT_HAZARDS;
use tf2kcc_catalog::model::{Controller, Parent};

use super::codes;
use super::kinds::KindFacts;
use crate::manifest::{DELETION_POLICY, Object, STATE_INTO_SPEC};
use crate::model::diff::{Basis, Effect, Prediction};
use crate::model::finding::Finding;

const OWN_PREFIX: &str = "cnrm.cloud.google.com/";
const STAYS: &str = "It stays in the cluster, and is not sent to GCP.";

/// Each as its map, its key, and what becomes of it.
pub fn edits<'a>(
    old: &'a Object,
    new: &'a Object,
    facts: Option<KindFacts>,
) -> Vec<(&'static str, &'a str, Prediction)> {
    let mut edits = Vec::new();
    for map in ["labels", "annotations"] {
        let [before, after] = [old, new].map(|it| &it.json["metadata"][map]);
        let keys = BTreeSet::from_iter(
            [before, after].into_iter().filter_map(Value::as_object).flat_map(|it| it.keys()),
        );
        for key in keys.into_iter().filter(|key| before[key] != after[key]) {
            let prediction = match facts {
                _ if key.contains('/') && !key.contains(OWN_PREFIX) => Prediction::harmless(STAYS),
                None => Prediction::new(
                    Effect::Unknown,
                    Basis::None,
                    "The catalog does not have the kind.",
                ),
                Some(facts) if map == "labels" => of_label(key, facts),
                Some(facts) => of_annotation(key, [&before[key], &after[key]], facts),
            };
            edits.push((map, key.as_str(), prediction));
        }
    }
    edits
}

fn of_label(key: &str, facts: KindFacts) -> Prediction {
    match facts.mapping {
        _ if key.contains('/') => Prediction::harmless(STAYS),
        mapping if !mapping.labels.is_empty() => Prediction::new(
            Effect::Applied,
            Basis::Rule,
            "The object's labels replace the resource's.",
        ),
        mapping
            if mapping.name.is_empty()
                && mapping.controller != Controller::Iam
                && mapping.spec.field("labels").is_none() =>
        {
            Prediction::new(
                Effect::Unknown,
                Basis::None,
                "It is not known whether this kind's labels reach GCP.",
            )
        }
        _ => Prediction::harmless("This kind's `metadata.labels` do not reach GCP."),
    }
}

fn of_annotation(key: &str, [old, new]: [&Value; 2], facts: KindFacts) -> Prediction {
    let refused =
        |cause: &str| Prediction::new(Effect::Refused, Basis::Schema, cause).fix("Undo it.");
    let is_parent = ["project-id", "folder-id", "organization-id"]
        .iter()
        .any(|it| key.strip_prefix(OWN_PREFIX) == Some(it));
    let is_guarded =
        !facts.admission.frozen.is_empty() && facts.mapping.controller != Controller::Iam;
    let has_parent_field =
        facts.mapping.spec.fields.iter().any(|it| Parent::of_field(&it.name).is_some());
    let names_it = facts.mapping.annotations.iter().any(|it| it.name == key);
    match () {
        () if key == STATE_INTO_SPEC && old.is_string() && new.is_string() => {
            refused("The webhook does not let this annotation change.")
        }
        () if is_parent && has_parent_field && new.is_null() => {
            Prediction::harmless("The spec names the parent.")
        }
        () if is_parent
            && old.is_string()
            && new.is_string()
            && is_guarded
            && (has_parent_field
                || names_it && !EDIT_HAZARDS.movable.contains(&facts.mapping.kind)) =>
        {
            refused("The webhook does not let the object's parent change.")
        }
        () if is_parent && !has_parent_field && !names_it && !facts.mapping.name.is_empty() => {
            Prediction::harmless("This kind does not read it.")
        }
        () if is_parent || key == STATE_INTO_SPEC => Prediction::new(
            Effect::Unknown,
            Basis::None,
            "The cluster fills this in where it is missing, and refuses the edit unless that gives the same value.",
        ),
        () if key.contains(OWN_PREFIX) => {
            Prediction::harmless("It steers the controller, and is not sent to GCP.")
        }
        () => Prediction::harmless(STAYS),
    }
}

pub fn is_abandoned(object: &Object) -> bool {
    object.annotation(DELETION_POLICY) == "abandon"
}

/// The annotations that make a deletion worse, of those that `earlier` did not have.
pub fn directives(object: &Object, earlier: Option<&Object>) -> impl Iterator<Item = Finding> {
    let is_on = |object: &Object, key: &str| {
        object.annotation(key).as_str().is_some_and(|it| it.eq_ignore_ascii_case("true"))
    };
    let new = EDIT_HAZARDS
        .directives
        .iter()
        .filter(move |(key, _)| is_on(object, key) && !earlier.is_some_and(|it| is_on(it, key)));
    new.map(|(key, harm)| {
        Finding::new(codes::DIRECTIVE, format!("With it, deleting the object {harm}."))
            .at(format!("metadata.annotations.{key}"))
    })
}

pub fn findings(old: &Object, new: &Object) -> Vec<Finding> {
    let unprotected = (is_abandoned(old) && !is_abandoned(new)).then(|| {
        Finding::new(codes::UNPROTECTED, "From now on, deleting the object deletes its resource.")
            .at(format!("metadata.annotations.{DELETION_POLICY}"))
    });
    unprotected.into_iter().chain(directives(new, Some(old))).collect()
}
