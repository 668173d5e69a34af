//! When a rule applies.

use serde_json::Value;

use super::model::{Condition, Controller, Field, Mapping, Omitted, Reason};
use super::read::{Scope, Values};
use super::template::is_template;
use super::value::{elements, equivalent, is_zero};

/// What conditions are tested against, besides the source's block.
#[derive(Clone, Copy)]
pub struct Circumstances<'a> {
    pub mapping: &'a Mapping,
    pub kcc_version: &'a semver::Version,
    /// The manifest's spec; null during conversion.
    pub spec: &'a Value,
}

impl Circumstances<'_> {
    pub fn all_hold(self, conditions: &[Condition], scope: Scope) -> bool {
        conditions.iter().all(|condition| self.holds(condition, scope) != condition.not)
    }

    /// Why the catalog leaves a field out, if it does.
    pub fn omits(self, field: &Field, scope: Scope) -> Option<Reason> {
        let omit = field.omit.as_ref().filter(|omit| self.all_hold(&omit.when, scope));
        let is_free = || scope.values.free.contains(&field.id());
        omit.map(|omit| omit.reason).or_else(|| is_free().then_some(Reason::Moves))
    }

    /// Whether a manifest should state this value, or it only says "unset".
    pub fn states(self, field: &Field, value: &Value, scope: Scope) -> bool {
        let is_present_block = field.is_block() && !field.list;
        is_present_block
            || !is_zero(value)
            || (field.keep_zero && self.all_hold(&field.keep_zero_when, scope))
    }

    fn holds(self, condition: &Condition, scope: Scope) -> bool {
        let test = |value: &Value| match (&condition.is, &condition.contains) {
            (Some(expected), _) => equivalent(value, expected, None),
            (_, Some(part)) => {
                elements(value).iter().filter_map(Value::as_str).any(|text| text.contains(part))
            }
            _ if condition.present => !value.is_null(),
            _ => !is_zero(value),
        };
        match condition {
            Condition { source: Some(template), .. } if is_template(template) => {
                scope.render(template).is_some_and(|text| test(&text.into()))
            }
            Condition { source: Some(path), .. } => match path.strip_prefix('/') {
                Some(path) => anywhere(&scope.values.attributes, path, &test),
                None => anywhere(scope.block, path, &test),
            },
            Condition { spec: Some(path), .. } => anywhere(self.spec, path, &test),
            Condition { label: Some(key), .. } => {
                self.mapping.live_labels(scope.values).any(|(label, _)| key == "*" || key == label)
            }
            Condition { adjusted: Some(name), .. } => scope.values.adjusted.contains(name),
            Condition { kcc: Some(range), .. } => range.matches(self.kcc_version),
            Condition { any, .. } => any.iter().any(|inner| self.holds(inner, scope) != inner.not),
        }
    }
}

/// Whether a test holds at a dotted path, for any element of the lists on the way.
pub fn anywhere(value: &Value, path: &str, test: &impl Fn(&Value) -> bool) -> bool {
    let (name, rest) = path.split_once('.').map_or((path, None), |(name, rest)| (name, Some(rest)));
    let mut found = elements(value).iter().filter_map(|block| block.get(name));
    found.any(|inner| rest.map_or_else(|| test(inner), |rest| anywhere(inner, rest, test)))
}

impl Mapping {
    /// Whether GCP has no read for it, and a read could show nothing.
    pub fn needs_no_read(&self) -> bool {
        self.api.is_none()
            && self.labels.is_empty()
            && self.spec.fields.iter().all(|it| it.identity)
    }

    /// Whether a field's live value stays if the manifest omits it.
    pub fn survives_omission(&self, field: &Field, in_list: bool) -> bool {
        match (self.controller, self.omitted) {
            _ if field.default_in_crd => false,
            _ if field.computed => true,
            // The library takes the live value at the same index, and then the schema's default.
            (Controller::Dcl, _) => field.default.is_none() || !in_list,
            (_, Some(Omitted::Kept)) => !in_list,
            (_, Some(Omitted::Cleared)) => false,
            // The finding on the controller says that this is not known.
            (_, None) => true,
        }
    }

    /// The labels on the resource that `metadata.labels` will replace.
    pub fn live_labels<'a>(&self, values: &'a Values) -> impl Iterator<Item = (&'a str, &'a str)> {
        let mut maps = self.labels.iter().filter_map(|path| values.scope().get(path)?.as_object());
        let labels = maps.find(|labels| !labels.is_empty()).into_iter().flatten();
        labels.map(|(key, value)| (key.as_str(), value.as_str().unwrap_or_default()))
    }
}
