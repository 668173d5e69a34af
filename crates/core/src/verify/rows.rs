//! Source and manifest side by side, for the reports that show them.

use std::collections::HashMap;

use serde_json::Value;
use tf2kcc_catalog::value::{coerce, is_zero};

use super::codes;
use super::compare::{Leaf, Relation};
use crate::estate::Subject;
use crate::manifest::{MANAGED_LABEL, Object};
use crate::model::finding::Finding;
use crate::model::report::{FieldRow, RowOutcome};
use crate::secrets::Vault;

pub fn build(
    subject: &Subject,
    object: &Object,
    leaves: &[Leaf],
    unaccounted: &[Finding],
    vault: &Vault,
) -> Vec<FieldRow> {
    let labels =
        subject.mapping.live_labels(&subject.values).filter(|(key, _)| *key != MANAGED_LABEL).map(
            |(key, value)| {
                let stated = object.json["metadata"]["labels"].get(key);
                let outcome = if stated.is_some_and(|stated| stated == value) {
                    RowOutcome::Same
                } else {
                    RowOutcome::Differs
                };
                row(
                    format!("labels.{key}"),
                    Some(value.into()),
                    format!("metadata.labels.{key}"),
                    stated.cloned(),
                    outcome,
                )
            },
        );
    let lost =
        unaccounted.iter().filter(|finding| finding.code != codes::LEFT_OUT.id).map(|finding| {
            row(
                finding.field.clone().unwrap_or_default(),
                finding.source_value.clone(),
                String::new(),
                None,
                RowOutcome::NotExpressible,
            )
        });
    let mut rows: Vec<FieldRow> = labels.chain(leaves.iter().filter_map(of_leaf)).collect();
    // The manifest may state a field that its controller does not read.
    let positions = HashMap::<_, _>::from_iter(
        rows.iter().enumerate().map(|(at, it)| (it.attribute.clone(), at)),
    );
    for lost in lost {
        match positions.get(&lost.attribute).filter(|_| !lost.attribute.is_empty()) {
            Some(at) => rows[*at].outcome = lost.outcome,
            None => rows.push(lost),
        }
    }
    for row in &mut rows {
        vault.redact_sides(&row.field, [&mut row.source_value, &mut row.manifest_value]);
    }
    rows
}

fn row(
    attribute: String,
    source_value: Option<Value>,
    field: String,
    manifest_value: Option<Value>,
    outcome: RowOutcome,
) -> FieldRow {
    FieldRow { attribute, source_value, field, manifest_value, outcome, target: None }
}

fn of_leaf(leaf: &Leaf) -> Option<FieldRow> {
    let is_default =
        leaf.field.default.as_ref().map(|default| coerce(default, leaf.field.shape)) == leaf.source;
    let is_implied = leaf.field.implied.is_some() && leaf.field.implied == leaf.source;
    let outcome = match leaf.relation {
        Relation::Same if is_default || is_implied || leaf.source.as_ref().is_some_and(is_zero) => {
            RowOutcome::MadeExplicit
        }
        Relation::Same | Relation::PlainSecret => RowOutcome::Same,
        Relation::SecretReference | Relation::Unknown => RowOutcome::NotCompared,
        Relation::LeftAlone => RowOutcome::LeftAlone,
        Relation::Omitted | Relation::Differs | Relation::Unresolved | Relation::Unpublished => {
            RowOutcome::Differs
        }
        Relation::Unwanted(_) | Relation::Lost => return None,
    };
    let plain = row(
        leaf.attribute.clone(),
        leaf.source.clone(),
        leaf.path.clone(),
        leaf.manifest.clone(),
        outcome,
    );
    Some(FieldRow { target: leaf.target.clone(), ..plain })
}
