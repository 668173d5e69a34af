//! A schema for an API that publishes no discovery document, made of the type's attributes.

use heck::ToLowerCamelCase;
use serde_json::Value;
use tf2kcc_catalog::model::{Attribute, Flatten, Returned, Role, Shape};

use super::bindings::{joined, without_tests};
use crate::sources::provider;
use upstream::discovery::ApiSchema;

pub fn schema(attributes: &[Attribute], declared: Option<&Value>, block: &str) -> ApiSchema {
    let typed = |json_type: &str| ApiSchema { json_type: json_type.into(), ..ApiSchema::default() };
    let mut object = typed("object");
    // The provider's schema does not say whether a block of outputs is one object or a list.
    let is_known = |it: &&Attribute| {
        it.returned == Returned::Always && (it.role != Role::Output || it.shape != Shape::Object)
    };
    for attribute in attributes.iter().filter(is_known) {
        let path = joined(block, &attribute.name);
        let mut own = match attribute.shape {
            Shape::Object => schema(&attribute.attributes, declared, &path),
            Shape::Map => ApiSchema {
                additional_properties: Some(Box::new(typed("string"))),
                ..typed("object")
            },
            Shape::Boolean => typed("boolean"),
            Shape::Integer | Shape::Number => typed("integer"),
            Shape::String | Shape::Any => typed("string"),
        };
        if let [Flatten::KeyedBy(key)] = &attribute.flatten[..] {
            own.properties.remove(&key.to_lower_camel_case());
            own = ApiSchema { additional_properties: Some(Box::new(own)), ..typed("object") };
        } else if attribute.list {
            own = ApiSchema { items: Some(Box::new(own)), ..typed("array") };
        }
        let declaration = declared.and_then(|it| provider::declaration(it, &path));
        own.description =
            declaration.and_then(|it| it["description"].as_str()).unwrap_or("").into();
        own.read_only = attribute.role == Role::Output;
        let paths = without_tests(attribute.api.as_deref().unwrap_or(&attribute.name));
        let steps = paths.split('|').next().unwrap_or_default().split('.');
        let slot = steps.fold(&mut object, |around, step| {
            let name = if step.contains('_') { step.to_lower_camel_case() } else { step.into() };
            around.properties.entry(name).or_insert_with(|| typed("object"))
        });
        *slot = own;
    }
    if block.is_empty() {
        object.properties.entry("name".into()).or_insert_with(|| typed("string"));
    }
    object
}
