//! Finds the lists that a provider stores as sets, and that the controller compares in order.

use tf2kcc_catalog::ignored::attribute_paths;
use tf2kcc_catalog::model::{Attribute, Controller, Field, Mapping};

/// Only these two controllers have a schema that says which lists they take as sets.
pub fn add(mapping: &mut Mapping) {
    if matches!(mapping.controller, Controller::Terraform | Controller::Dcl) {
        mark(&mut mapping.spec.fields, "", &mut mapping.attributes);
    }
}

fn mark(fields: &mut [Field], block: &str, attributes: &mut [Attribute]) {
    for field in fields.iter_mut().filter(|field| !field.inert && field.transform.is_none()) {
        let Some(path) = attribute_paths(field, block).into_iter().next() else { continue };
        let is_ordered = field.list && !field.unordered;
        if let Some(attribute) = find(attributes, &path).filter(|it| it.unordered && is_ordered) {
            (attribute.order_counts, field.set_in_state) = (true, true);
        }
        mark(&mut field.fields, &path, attributes);
    }
}

fn find<'a>(attributes: &'a mut [Attribute], path: &str) -> Option<&'a mut Attribute> {
    let (name, rest) = path.split_once('.').unwrap_or((path, ""));
    let attribute = attributes.iter_mut().find(|it| it.name == name)?;
    if rest.is_empty() { Some(attribute) } else { find(&mut attribute.attributes, rest) }
}
