//! Check 4: every value in the manifest is what the source has.

use tf2kcc_catalog::model::Reason;

use super::codes;
use super::compare::{Leaf, Relation};
use crate::model::finding::Finding;

pub fn check(leaves: &[Leaf]) -> impl Iterator<Item = Finding> {
    leaves
        .iter()
        .filter(|leaf| leaf.manifest.is_some() && leaf.path != "metadata.name")
        .filter_map(judge)
}

fn judge(leaf: &Leaf) -> Option<Finding> {
    Some(match leaf.relation {
        Relation::Differs if leaf.identity => return None,
        Relation::Differs if leaf.field.immutable => leaf.finding(
            codes::IMMUTABLE_DIFFERS,
            "The field is immutable, and the manifest has another value.",
        ),
        Relation::Differs => leaf.finding(
            codes::VALUE_DIFFERS,
            "Config Connector would change it to the manifest's value.",
        ),
        Relation::Unknown => {
            leaf.finding(codes::UNCHECKABLE, "The source does not say what the resource has here.")
        }
        Relation::SecretReference => leaf
            .finding(codes::SECRET_NEEDED, "The Secret must hold exactly what the resource has."),
        Relation::PlainSecret => {
            leaf.finding(codes::SECRET_IN_MANIFEST, "It is a secret, and stands in the manifest.")
        }
        Relation::Unwanted(Reason::Fails) => {
            leaf.finding(codes::MUST_OMIT, "The controller fails on it.")
        }
        Relation::Unwanted(Reason::Writes) => {
            leaf.finding(codes::MUST_OMIT, "The controller takes it for a difference, and writes.")
        }
        Relation::Unwanted(reason) => leaf.finding(codes::SHOULD_OMIT, harm(reason)?),
        Relation::Same if leaf.field.unreadable => {
            leaf.finding(codes::UNREADABLE_FIELD, "Config Connector cannot compare it with GCP.")
        }
        _ => return None,
    })
}

/// What comes of stating a field that the catalog omits, if anything does.
fn harm(reason: Reason) -> Option<&'static str> {
    match reason {
        Reason::Moves => {
            Some("GCP, or another resource, changes it, and Config Connector would change it back.")
        }
        Reason::SwitchesController => {
            Some("Its presence selects another controller, whose habits differ.")
        }
        Reason::Client => {
            Some("It steers what the controller does, and GCP has nothing to compare it with.")
        }
        Reason::CreateOnly => Some(
            "It counts only at creation, and a later change in GCP would make every reconcile fail.",
        ),
        Reason::Output | Reason::Alias | Reason::Secret | Reason::Fails | Reason::Writes => None,
    }
}
