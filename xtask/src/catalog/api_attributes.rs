//! Where an API's answer has each attribute, and what the provider's read makes of it.

use std::collections::BTreeMap;

use serde_json::Value;
use tf2kcc_catalog::dotted::join;
use tf2kcc_catalog::model::{Attribute, Flatten, Returned, Role, Shape};

use super::upstream::magic_modules::{Property, ResourceDefinition};
use super::upstream::provider::ResourceType;
use super::upstream::{schema, squash};

/// For a type that Magic Modules generates.
pub struct Generated<'a> {
    pub resource: &'a ResourceDefinition,
    pub flatteners: &'a BTreeMap<String, Vec<Flatten>>,
    /// Output-only paths that the provider has no attribute for.
    pub ignored: Vec<String>,
}

/// A property, seen from the block that the provider puts it in.
struct PlacedProperty<'a> {
    property: &'a Property,
    api: String,
    /// Its names in title case, as the provider's functions are named.
    titles: String,
}

impl Generated<'_> {
    pub fn annotate(&mut self, attributes: &mut [Attribute]) {
        self.block(attributes, &self.resource.properties(), "", "");
    }

    fn block(&mut self, attributes: &mut [Attribute], own: &[&Property], api: &str, titles: &str) {
        let properties = place(own, "", titles);
        let is_of = |attribute: &Attribute, placed: &PlacedProperty| {
            let is_map =
                ["KeyValueLabels", "KeyValueAnnotations"].contains(&&*placed.property.kind);
            let whole = attribute.name.strip_prefix("effective_").filter(|_| is_map);
            let name = squash(&placed.property.name);
            name == squash(&attribute.name) || whole.is_some_and(|whole| name.ends_with(whole))
        };
        let unpaired =
            |it: &&PlacedProperty| !attributes.iter().any(|attribute| is_of(attribute, it));
        let outputs = properties.iter().filter(unpaired).filter(|it| it.property.output);
        self.ignored.extend(outputs.map(|placed| join(api, &placed.api)));
        for attribute in attributes {
            match properties.iter().find(|placed| is_of(attribute, placed)) {
                Some(placed) => self.attribute(attribute, placed, api),
                None => unpaired_attribute(attribute),
            }
        }
    }

    fn attribute(&mut self, attribute: &mut Attribute, placed: &PlacedProperty, above: &str) {
        let property = placed.property;
        attribute.api = Some(placed.api.clone()).filter(|it| squash(it) != squash(&attribute.name));
        let flattener = property.flattener();
        let shared = flattener.and_then(|name| self.flatteners.get(name));
        let is_kept = flattener.is_some()
            && shared.is_none()
            && self.resource.flattens_from_state(&placed.titles);
        attribute.returned = match property.ignore_read || is_kept {
            _ if property.client_side => Returned::Never,
            true if attribute.sensitive => Returned::Never,
            true => Returned::Sometimes,
            false if property.url_param_only || attribute.sensitive => Returned::Sometimes,
            false if property.is_missing_in_cai => Returned::NotInInventory,
            false => Returned::Always,
        };
        attribute.flatten = shared.cloned().unwrap_or_default();
        attribute.flatten.extend(property.key_name.clone().map(Flatten::KeyedBy));
        if flattener == Some("default_if_empty") {
            attribute.absent = property.default_value.clone();
        }
        let children = property.children();
        attribute.drops_empty = attribute.shape == Shape::Object
            && !children.is_empty()
            && !property.allow_empty_object
            && property.key_name.is_none()
            && flattener.is_none();
        self.block(&mut attribute.attributes, &children, &join(above, &placed.api), &placed.titles);
        let key =
            attribute.attributes.iter_mut().find(|it| Some(&it.name) == property.key_name.as_ref());
        key.into_iter().for_each(|key| key.returned = Returned::Always);
    }
}

/// The provider lifts the members of a `flatten_object` into the block around it.
fn place<'a>(properties: &[&'a Property], api: &str, titles: &str) -> Vec<PlacedProperty<'a>> {
    let place_one = |property: &&'a Property| {
        let (first, rest) = property.name.split_at_checked(1).unwrap_or_default();
        let titles = format!("{titles}{}{rest}", first.to_uppercase());
        let api = join(api, property.api_name());
        match property.flatten_object {
            true => place(&property.children(), &api, &titles),
            false => vec![PlacedProperty { property, api, titles }],
        }
    };
    properties.iter().flat_map(place_one).collect()
}

/// It is of an older provider, or the provider's own. The answer may still have it, under its name.
fn unpaired_attribute(attribute: &mut Attribute) {
    attribute.returned = match attribute.role {
        Role::Client => Returned::Never,
        _ => Returned::Sometimes,
    };
}

/// For a type that is written by hand. Its metadata is too, and can be wrong, so the attribute's
/// own name is tried after it. `prefix` is the part of the metadata's paths that leads to the block.
pub fn annotate_handwritten(
    block: &mut [Attribute],
    of: &ResourceType,
    parent: &str,
    prefix: &str,
) {
    for attribute in block {
        let path = join(parent, &attribute.name);
        let own_map = match path.as_str() {
            "effective_labels" => Some(labels_attribute(of)),
            "effective_annotations" => Some("annotations"),
            _ => None,
        };
        let api = match own_map {
            Some(map) => Some(of.api_fields.get(map).map_or(map, String::as_str).to_owned()),
            None => attribute.api.take(),
        };
        let api = api.map(|api| api.strip_prefix(prefix).map(str::to_owned).unwrap_or(api));
        let name = squash(&attribute.name);
        attribute.api = api.filter(|api| squash(api) != name).map(|api| {
            let is_below_its_name = squash(&api).starts_with(&format!("{name}."));
            if is_below_its_name || own_map.is_some() {
                api
            } else {
                format!("{api}|{}", attribute.name)
            }
        });
        let is_own = of.origin.as_ref().is_some_and(|origin| origin.provider_only.contains(&path));
        let is_new = |path: &str| schema::find(&of.newest, path).is_some();
        let is_old = !is_new(&path) && (parent.is_empty() || is_new(parent));
        if own_map.is_none() && (is_own || is_old || attribute.sensitive)
            || attribute.role == Role::Client
        {
            unpaired_attribute(attribute);
        }
        // The metadata spells a map of objects as `key` and `value.*`.
        let key = attribute.attributes.iter_mut().find(|it| it.api.as_deref() == Some("key"));
        let key = key.and_then(|key| key.api.take().map(|_| key.name.clone()));
        let prefix = if key.is_some() { "value." } else { "" };
        attribute.flatten.extend(key.map(Flatten::KeyedBy));
        annotate_handwritten(&mut attribute.attributes, of, &path, prefix);
    }
}

fn labels_attribute(of: &ResourceType) -> &'static str {
    if of.schemas.contains_key("resource_labels") { "resource_labels" } else { "labels" }
}

/// What a CRD's status has is output-only, unless an attribute takes it.
pub fn status_paths(status: &Value) -> Vec<String> {
    fn leaves(schema: &Value, path: &str, paths: &mut Vec<String>) {
        let members = schema.get("items").unwrap_or(schema)["properties"].as_object();
        match members {
            Some(members) => {
                members.iter().for_each(|(key, it)| leaves(it, &join(path, key), paths))
            }
            None => paths.push(path.to_owned()),
        }
    }
    let mut paths = Vec::new();
    for (key, schema) in status["properties"].as_object().into_iter().flatten() {
        match key.as_str() {
            "conditions" | "observedGeneration" | "externalRef" => {}
            "observedState" => leaves(schema, "", &mut paths),
            _ => leaves(schema, key, &mut paths),
        }
    }
    paths.retain(|path| !path.is_empty());
    paths
}
