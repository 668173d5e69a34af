//! Check 3: every value of the source is reproduced, or is of a class that needs no field.
//! It walks the source and not the catalog, so that a new attribute cannot pass in silence.

use std::fmt::Write;

use serde_json::Value;
use tf2kcc_catalog::condition::Circumstances;
use tf2kcc_catalog::model::{Attribute, Mapping, Reason, Role, Shape};
use tf2kcc_catalog::value::{coerce, elements, equivalent, is_blank, is_zero, last_segment};

use super::codes;
use super::compare::{Comparison, Relation};
use super::release;
use super::unseen::Unseen;
use crate::estate::Subject;
use crate::manifest::MANAGED_LABEL;
use crate::model::finding::Finding;

pub fn check(
    subject: &Subject,
    circumstances: Circumstances,
    comparison: &Comparison,
    unseen: &mut Unseen,
) -> Vec<Finding> {
    let mapping = subject.mapping;
    let labels =
        mapping.labels.iter().filter_map(|path| subject.values.scope().get(path)).collect();
    let (path, in_cleared_list, findings) = Default::default();
    let mut walk = SourceWalk {
        subject,
        circumstances,
        comparison,
        unseen,
        labels,
        path,
        in_cleared_list,
        findings,
    };
    walk.block(&subject.values.attributes, &mapping.attributes);
    for leaf in comparison.leaves.iter().filter(|leaf| leaf.relation == Relation::Lost) {
        let finding = unheld(mapping, mapping.clears_unknown).at(&leaf.path);
        let finding = release::date_setting(finding, leaf.field);
        walk.findings.push(finding.values(leaf.source.clone(), None));
    }
    walk.findings
}

/// The finding on a setting in use that no field holds.
fn unheld(mapping: &Mapping, is_cleared: bool) -> Finding {
    let (code, effect) = match (is_cleared, mapping.resends_everything) {
        (true, _) => (codes::CLEARS_SETTING, ", and adoption would clear it or fail on it"),
        (_, true) => (codes::NOT_EXPRESSIBLE, ", and a later write of the whole resource drops it"),
        _ => (codes::NOT_EXPRESSIBLE, ""),
    };
    let kind = &mapping.kind;
    Finding::new(code, format!("{kind} has no field for it that its controller reads{effect}."))
}

struct SourceWalk<'a> {
    subject: &'a Subject<'a>,
    circumstances: Circumstances<'a>,
    comparison: &'a Comparison<'a>,
    unseen: &'a mut Unseen,
    /// The maps that the check of the labels accounts for.
    labels: Vec<&'a Value>,
    path: String,
    /// Whether adoption drops what no field holds from the elements of a list around it.
    in_cleared_list: bool,
    findings: Vec<Finding>,
}

impl SourceWalk<'_> {
    fn block(&mut self, block: &Value, attributes: &[Attribute]) {
        let Some(members) = block.as_object() else { return };
        let length = self.path.len();
        let dot = if length == 0 { "" } else { "." };
        for (name, value) in members {
            let attribute = || tf2kcc_catalog::attribute(attributes, name);
            if is_unset(value, attribute)
                || self.comparison.accounts_for(value)
                || self.labels.iter().any(|labels| std::ptr::eq(*labels, value))
            {
                continue;
            }
            self.path.extend([dot, name]);
            match attribute() {
                Some(attribute) => self.attribute(attribute, value, block),
                None if is_blank(value) && !is_bare_block(value) => {}
                None => self.report(self.unknown(), value),
            }
            self.path.truncate(length);
        }
        let is_unseen = |it: &&Attribute| {
            it.cleared && !it.name.starts_with("effective_") && !members.contains_key(&it.name)
        };
        for attribute in attributes.iter().filter(is_unseen) {
            self.unseen.add(&format!("{}{dot}{}", self.path, attribute.name));
        }
    }

    fn attribute(&mut self, attribute: &Attribute, value: &Value, siblings: &Value) {
        match (attribute.role, self.comparison.leaves_out(value)) {
            (Role::Output | Role::Client | Role::Alias, _) => {}
            (Role::Name, _) if self.is_in_name(value) => {}
            _ if self.is_set_by_gcp(attribute, siblings) => {}
            _ if is_idle(attribute, value) || is_covered_by_effective_map(attribute, siblings) => {}
            (_, Some(reason)) => self.left_out(attribute, value, reason),
            // A block without attributes means something by being there.
            _ if attribute.shape == Shape::Object && !attribute.attributes.is_empty() => {
                let (length, was_in_cleared_list) = (self.path.len(), self.in_cleared_list);
                self.in_cleared_list |=
                    attribute.list && attribute.attributes.iter().any(|inner| inner.cleared);
                for (index, element) in elements(value).iter().enumerate() {
                    if attribute.list || index > 0 {
                        let _ = write!(self.path, "[{index}]");
                    }
                    self.block(element, &attribute.attributes);
                    self.path.truncate(length);
                }
                self.in_cleared_list = was_in_cleared_list;
            }
            _ => self.report(self.without_field(attribute, value), value),
        }
    }

    fn without_field(&self, attribute: &Attribute, value: &Value) -> Finding {
        let mapping = self.subject.mapping;
        let Some(field) = self.comparison.lacking_field(value) else {
            return unheld(mapping, attribute.cleared);
        };
        // The catalog marks only the attributes that its own release has no field for.
        let is_cleared = attribute.cleared || mapping.clears_unknown || self.in_cleared_list;
        release::date_setting(unheld(mapping, is_cleared), field)
    }

    fn left_out(&mut self, attribute: &Attribute, value: &Value, reason: Reason) {
        if is_in_use(attribute, value) {
            let message = format!("It is left out, since {}.", reason.describe());
            self.report(Finding::new(codes::LEFT_OUT, message), value);
        }
    }

    fn unknown(&self) -> Finding {
        if self.subject.mapping.clears_unknown {
            let message = "The catalog does not know this attribute, and adoption writes the whole resource without it.";
            return Finding::new(codes::CLEARS_SETTING, message);
        }
        Finding::new(codes::UNKNOWN_ATTRIBUTE, "The catalog does not know this attribute.")
    }

    fn is_set_by_gcp(&self, attribute: &Attribute, siblings: &Value) -> bool {
        let (conditions, scope) = (&attribute.output_when, self.subject.values.scope());
        !conditions.is_empty() && self.circumstances.all_hold(conditions, scope.within(siblings))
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

/// Whether it is zero, and that is nobody's choice.
fn is_unset<'a>(value: &Value, attribute: impl FnOnce() -> Option<&'a Attribute>) -> bool {
    is_zero(value)
        && !((value.is_boolean() || value.is_number())
            && attribute().is_some_and(|attribute| attribute.zero_is_chosen))
}

/// Whether anything in a value is a setting that differs from the default.
fn is_in_use(attribute: &Attribute, value: &Value) -> bool {
    let has_setting = |block: &Value| {
        attribute.attributes.iter().any(|inner| is_in_use(inner, &block[&inner.name]))
    };
    attribute.role == Role::Configurable
        && !is_unset(value, || Some(attribute))
        && !is_idle(attribute, value)
        && (attribute.attributes.is_empty() || elements(value).iter().any(has_setting))
}

fn is_bare_block(value: &Value) -> bool {
    matches!(elements(value), [only] if is_zero(only) && (only.is_null() || only.is_object()))
}

fn is_idle(attribute: &Attribute, value: &Value) -> bool {
    let is_listed = |idle: &Value| match idle.as_str().and_then(|text| text.split_once('*')) {
        Some(("", "")) => idle == value,
        Some((start, end)) => {
            value.as_str().is_some_and(|it| it.starts_with(start) && it.ends_with(end))
        }
        None => equivalent(&coerce(idle, Shape::String), &coerce(value, Shape::String), None),
    };
    // Nobody chose these labels, but to delete them is a change.
    let is_bookkeeping =
        |key: &String| !attribute.cleared && (key == MANAGED_LABEL || key.starts_with("goog-"));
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
