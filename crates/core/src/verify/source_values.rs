//! Check 3: every value of the source is reproduced, or is of a class that needs no field.
//! It walks the source and not the catalog, so that a new attribute cannot pass in silence.

use std::fmt::Write;

use serde_json::Value;
use tf2kcc_catalog::model::{Attribute, Role, Shape};
use tf2kcc_catalog::value::{coerce, elements, equivalent, is_blank, is_zero, last_segment};

use super::codes;
use super::compare::{Comparison, Relation};
use crate::estate::Subject;
use crate::manifest::MANAGED_LABEL;
use crate::model::finding::Finding;

pub fn check(subject: &Subject, comparison: &Comparison) -> Vec<Finding> {
    let labels =
        subject.mapping.labels.iter().filter_map(|path| subject.values.scope().get(path)).collect();
    let mut walk =
        SourceWalk { subject, comparison, labels, path: String::new(), findings: Vec::new() };
    walk.block(&subject.values.attributes, &subject.mapping.attributes);
    for leaf in comparison.leaves.iter().filter(|leaf| leaf.relation == Relation::Lost) {
        walk.findings.push(leaf.finding(codes::NOT_EXPRESSIBLE, not_expressible(subject)));
    }
    walk.findings
}

fn not_expressible(subject: &Subject) -> String {
    let kind = &subject.mapping.kind;
    if subject.mapping.resends_everything {
        format!(
            "{kind} has no field for it, and sends the whole resource with each write, which may reset it."
        )
    } else {
        format!("{kind} has no field for it.")
    }
}

struct SourceWalk<'a> {
    subject: &'a Subject<'a>,
    comparison: &'a Comparison<'a>,
    /// The maps that the check of the labels accounts for.
    labels: Vec<&'a Value>,
    path: String,
    findings: Vec<Finding>,
}

impl SourceWalk<'_> {
    fn block(&mut self, block: &Value, attributes: &[Attribute]) {
        let length = self.path.len();
        for (name, value) in block.as_object().into_iter().flatten() {
            let is_chosen = || {
                (value.is_boolean() || value.is_number())
                    && tf2kcc_catalog::attribute(attributes, name)
                        .is_some_and(|attribute| attribute.zero_is_chosen)
            };
            if (is_zero(value) && !is_chosen())
                || self.comparison.accounts_for(value)
                || self.labels.iter().any(|labels| std::ptr::eq(*labels, value))
            {
                continue;
            }
            self.path.extend([if length == 0 { "" } else { "." }, name]);
            match tf2kcc_catalog::attribute(attributes, name) {
                Some(attribute) => self.attribute(attribute, value, block),
                None if is_blank(value) && !is_bare_block(value) => {}
                None => self.report(
                    Finding::new(
                        codes::UNKNOWN_ATTRIBUTE,
                        "The catalog does not know this attribute.",
                    ),
                    value,
                ),
            }
            self.path.truncate(length);
        }
    }

    fn attribute(&mut self, attribute: &Attribute, value: &Value, siblings: &Value) {
        match attribute.role {
            Role::Output | Role::Client | Role::Alias => {}
            Role::Name if self.is_in_name(value) => {}
            _ if is_idle(attribute, value) || is_covered_by_effective_map(attribute, siblings) => {}
            // A block without attributes means something by being there.
            _ if attribute.shape == Shape::Object && !attribute.attributes.is_empty() => {
                let length = self.path.len();
                for (index, element) in elements(value).iter().enumerate() {
                    if attribute.list || index > 0 {
                        let _ = write!(self.path, "[{index}]");
                    }
                    self.block(element, &attribute.attributes);
                    self.path.truncate(length);
                }
            }
            _ => self
                .report(Finding::new(codes::NOT_EXPRESSIBLE, not_expressible(self.subject)), value),
        }
    }

    fn is_in_name(&self, value: &Value) -> bool {
        let Some(part) = value.as_str().map(|text| last_segment(text).to_lowercase()) else {
            return false;
        };
        [&self.subject.values.path, &self.subject.identity]
            .iter()
            .any(|name| name.to_lowercase().contains(&part))
    }

    fn report(&mut self, finding: Finding, value: &Value) {
        self.findings.push(finding.at(&self.path).values(Some(value.clone()), None));
    }
}

fn is_bare_block(value: &Value) -> bool {
    matches!(elements(value), [only] if is_zero(only) && (only.is_null() || only.is_object()))
}

fn is_idle(attribute: &Attribute, value: &Value) -> bool {
    let is_listed = |idle: &Value| match idle
        .as_str()
        .and_then(|text| text.strip_prefix('*'))
        .filter(|end| !end.is_empty())
    {
        Some(end) => value.as_str().is_some_and(|text| text.ends_with(end)),
        None => equivalent(&coerce(idle, Shape::String), &coerce(value, Shape::String), None),
    };
    let is_bookkeeping = |key: &String| key == MANAGED_LABEL || key.starts_with("goog-");
    attribute.idle.iter().any(is_listed)
        || value.as_str().is_some_and(|text| text.ends_with("UNSPECIFIED") || text == "0")
        || (attribute.name.ends_with("labels")
            && value.as_object().is_some_and(|labels| labels.keys().all(is_bookkeeping)))
}

/// `effective_labels` holds all that `labels` does, and one finding is enough.
fn is_covered_by_effective_map(attribute: &Attribute, siblings: &Value) -> bool {
    attribute.shape == Shape::Map
        && siblings
            .get(format!("effective_{}", attribute.name))
            .is_some_and(|effective| !is_zero(effective))
}
