//! Resources that change one attribute of another, which a manifest must then not pin.

use std::collections::HashMap;

use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::model::Adjustment;
use tf2kcc_catalog::read::Values;
use tf2kcc_catalog::value::elements;

use super::{Member, Subject};

/// By the path of the resource that is changed.
pub struct Adjustments<'c>(HashMap<String, Vec<&'c Adjustment>>);

/// A resource that the filters leave out still makes its changes.
pub fn find<'c>(members: &mut [Member], catalog: &'c Catalog) -> Adjustments<'c> {
    let mut by_owner: HashMap<String, Vec<&Adjustment>> = HashMap::new();
    for resource in members.iter_mut().map(|member| &mut member.resource) {
        let entry = catalog.entry(&resource.terraform_type);
        let Some(adjustment) = entry.and_then(|entry| entry.adjusts.as_ref()) else { continue };
        let attributes = std::mem::take(&mut resource.attributes).into();
        let values = Values { attributes, ..Values::default() };
        // A list names one owner with each element.
        let list = adjustment.each_of.as_ref().map_or(".", String::as_str);
        for element in values.scope().get(list).map_or(&[][..], elements) {
            if let Some(owner) = values.scope().within(element).render(&adjustment.owner) {
                by_owner.entry(owner).or_default().push(adjustment);
            }
        }
        if let serde_json::Value::Object(attributes) = values.attributes {
            resource.attributes = attributes;
        }
    }
    Adjustments(by_owner)
}

impl Adjustments<'_> {
    pub fn mark(&self, subject: &mut Subject) {
        let all = self.0.get(&subject.values.path).into_iter().flatten();
        let own = all.filter(|adjustment| adjustment.of == subject.mapping.name);
        subject.values.adjusted.extend(own.map(|adjustment| adjustment.attribute.clone()));
    }
}
