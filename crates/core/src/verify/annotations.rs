//! Part of check 6: the annotations that keep an adoption harmless and reversible.

use super::codes;
use crate::manifest::{CONFLICT_POLICY, DELETION_POLICY, Object, STATE_INTO_SPEC};
use crate::model::finding::Finding;

const REQUIRED: [(&str, &str, &str); 3] = [
    (DELETION_POLICY, "abandon", "deleting the object deletes the resource"),
    (STATE_INTO_SPEC, "absent", "the cluster may copy live values into the spec"),
    (CONFLICT_POLICY, "none", "the namespace may turn on lease labels, which are writes"),
];

const UNWANTED: [(&str, &str); 4] = [
    ("config.kubernetes.io/local-config", "With it, Kustomize leaves the object out."),
    (
        "alpha.cnrm.cloud.google.com/reconciler",
        "It selects another controller than the one that was modelled.",
    ),
    (
        "cnrm.cloud.google.com/unmanaged",
        "It selects another controller than the one that was modelled.",
    ),
    (
        "cnrm.cloud.google.com/allow-stopping-for-update",
        "With it, a wrong manifest stops the VM instead of failing.",
    ),
];

pub fn check(object: &Object) -> impl Iterator<Item = Finding> {
    let finding = |key: &str, message: String| {
        let value = Some(object.annotation(key).clone()).filter(|value| !value.is_null());
        Finding::new(codes::UNSAFE_ANNOTATION, message)
            .at(format!("metadata.annotations.{key}"))
            .values(None, value)
    };
    let wrong = REQUIRED.into_iter().filter(|(key, value, _)| object.annotation(key) != value);
    let present = UNWANTED
        .into_iter()
        .filter(|(key, _)| !object.annotation(key).is_null() && object.annotation(key) != "false");
    wrong
        .map(move |(key, value, harm)| finding(key, format!("Unless it is `{value}`, {harm}.")))
        .chain(
            present.map(move |(key, harm)| {
                finding(key, harm.to_owned()).fix("Remove the annotation.")
            }),
        )
}
