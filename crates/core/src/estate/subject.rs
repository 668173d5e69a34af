//! One cloud resource, as one resource of a source describes it.

use serde_json::Value;
use tf2kcc_catalog::model::{Attribute, Mapping};
use tf2kcc_catalog::read::Values;

use super::identity;

pub struct Subject<'c> {
    pub mapping: &'c Mapping,
    pub values: Values,
    /// The same for all that name one cloud resource; see [`identity`].
    pub identity: String,
    /// Positions in [`super::Estate::members`]: the resource that it comes from, then those folded into it.
    pub owners: Vec<usize>,
    pub live: bool,
    /// Whether this run has its values from GCP, as a live or a refreshed resource's.
    pub read_from_gcp: bool,
    /// Whether its sets are in GCP's order, from this run's read or an earlier one.
    pub has_order: bool,
    /// Whether it is still to be adopted, and no run has read it from GCP.
    pub is_from_state_alone: bool,
    pub ignored: Ignored,
}

impl<'c> Subject<'c> {
    pub fn new(mapping: &'c Mapping, mut attributes: Value, owner: usize, live: bool) -> Self {
        sort_sets(&mut attributes, &mapping.attributes);
        let values = Values::new(mapping, attributes);
        Self {
            mapping,
            identity: identity::of_source(mapping, &values),
            values,
            owners: vec![owner],
            live,
            read_from_gcp: live,
            has_order: live,
            is_from_state_alone: !live,
            ignored: Ignored::default(),
        }
    }

    pub fn project(&self) -> Option<String> {
        let own_id = if self.mapping.kind == "Project" { "{@id}" } else { "{@|after:projects}" };
        ["{project|last}", own_id]
            .into_iter()
            .find_map(|template| self.values.scope().render(template))
    }
}

#[derive(Default)]
pub struct Ignored {
    /// Dotted paths without indexes.
    pub attributes: Vec<String>,
    /// Otherwise they are those that public modules usually ignore.
    pub is_from_code: bool,
}

impl Ignored {
    /// What a run that lacks the code must know, to come to the same result.
    pub fn to_record(&self, mapping: &Mapping) -> Option<Vec<String>> {
        let matters = !self.attributes.is_empty() || !mapping.usually_ignored.is_empty();
        (self.is_from_code && matters).then(|| self.attributes.clone())
    }
}

/// A set's order differs by provider and API, and must not show in the output.
fn sort_sets(block: &mut Value, attributes: &[Attribute]) {
    for (name, value) in block.as_object_mut().into_iter().flatten() {
        let Some(items) = value.as_array_mut().filter(|items| !items.is_empty()) else { continue };
        let Some(attribute) = tf2kcc_catalog::attribute(attributes, name) else { continue };
        items.iter_mut().for_each(|item| sort_sets(item, &attribute.attributes));
        if attribute.unordered && !attribute.order_counts && items.len() > 1 {
            items.sort_by_cached_key(|item| (item["priority"].as_i64(), sort_key(item)));
        }
    }
}

pub(super) fn sort_key(value: &Value) -> String {
    match value {
        Value::Array(items) => items.iter().map(sort_key).collect(),
        Value::Object(members) => {
            let set = members.iter().filter(|(_, value)| !tf2kcc_catalog::value::is_blank(value));
            set.map(|(name, value)| format!("{name}={},", sort_key(value))).collect()
        }
        Value::String(text) => text.clone(),
        _ => value.to_string(),
    }
}
