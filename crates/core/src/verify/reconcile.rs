//! Check 5: what the first reconcile does to the fields that the manifest omits.

use serde_json::Value;
use tf2kcc_catalog::model::{Controller, Mapping};
use tf2kcc_catalog::value::{coerce, equivalent, is_zero};

use super::codes;
use super::compare::{Leaf, Relation};
use crate::model::finding::Finding;
use crate::secrets::holds_sealed;

pub fn check(mapping: &Mapping, leaves: &[Leaf]) -> Vec<Finding> {
    let omitted = leaves.iter().filter(|leaf| leaf.manifest.is_none() && !leaf.identity);
    let mut findings: Vec<Finding> = omitted.filter_map(|leaf| judge(mapping, leaf)).collect();
    if mapping.omitted.is_none() {
        let message = format!(
            "What the controller of {} does on its first reconcile has not been checked.",
            mapping.kind
        );
        let finding = Finding::new(codes::UNCHECKED_CONTROLLER, message);
        findings.push(super::release::date_controller(finding, mapping));
    }
    findings
}

fn judge(mapping: &Mapping, leaf: &Leaf) -> Option<Finding> {
    let default = leaf.field.default.as_ref().map(|default| coerce(default, leaf.field.shape));
    let source = match (leaf.relation, &leaf.source, &default) {
        (Relation::Omitted, Some(source), _) => source,
        (Relation::Unknown, None, Some(default)) if !leaf.field.computed => {
            return Some(leaf.finding(codes::UNCHECKABLE, format!("The source has no value for it. If GCP has none either, Config Connector sets {default}.")));
        }
        _ => return None,
    };
    let stays = keeps_live_value(mapping, leaf, source)
        || default.as_ref().map_or_else(
            || is_zero(source),
            |default| equivalent(source, default, leaf.field.compare),
        );
    let is_secret = holds_sealed(source) && !leaf.field.secret;
    Some(match (stays, default) {
        (true, _) if is_secret => leaf.finding(codes::SECRET_LEFT_OUT, "It holds a secret, which no manifest may. GCP keeps the present value."),
        (false, _) if is_secret => leaf
            .finding(codes::RESET_WHEN_OMITTED, "It holds a secret, which no manifest may, and the controller clears what is omitted.")
            .fix("Move the value to Secret Manager, then migrate again. If it is no secret, list its key under `[[not_secret]]` in tf2kcc.toml."),
        (true, _) => leaf.finding(codes::NOT_STATED, "The manifest leaves it unmanaged, so nothing holds this value."),
        (false, Some(default)) => leaf.finding(codes::RESET_WHEN_OMITTED, format!("Omitted, it becomes {default}.")),
        (false, None) => leaf.finding(codes::RESET_WHEN_OMITTED, "Omitted, it is cleared."),
    })
}

fn keeps_live_value(mapping: &Mapping, leaf: &Leaf, source: &Value) -> bool {
    // A default wins over an empty text, which the controller takes for "not set".
    let is_unset = mapping.controller == Controller::Terraform && *source == "";
    !is_unset && mapping.survives_omission(leaf.field, leaf.in_list)
}
