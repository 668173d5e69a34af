//! Keeps secrets out of the values that a diff shows.

use serde_json::Value;
use tf2kcc_catalog::difference::Step;
use tf2kcc_catalog::model::{Field, Shape};

use crate::manifest::Object;
use crate::model::settings::SecretMarks;
use crate::secrets::{REDACTED, Vault};

/// Both versions of an object. A value is judged in its place, where a variable's name is at hand.
pub struct Redacted([Value; 2]);

impl Redacted {
    pub fn new(objects: [&Object; 2], spec: Option<&Field>, marks: &SecretMarks) -> Self {
        Self(objects.map(|object| without_secrets(&object.json, spec, marks)))
    }

    pub fn values(&self, steps: &[Step]) -> [Option<Value>; 2] {
        let mut sides = self.0.each_ref().map(|json| {
            let found = steps.iter().try_fold(json, |value, step| match step {
                Step::Key(key) => value.get(key),
                Step::Index(index) => value.get(index),
            });
            found.filter(|value| !value.is_null()).cloned()
        });
        let key = steps
            .iter()
            .rev()
            .find_map(|step| if let Step::Key(key) = step { Some(*key) } else { None });
        Vault::default().redact_sides(key.unwrap_or_default(), sides.each_mut());
        sides
    }
}

pub fn without_secrets(object: &Value, spec: Option<&Field>, marks: &SecretMarks) -> Value {
    let mut json = object.clone();
    if let Some((spec, value)) = spec.zip(json.get_mut("spec")) {
        hide_secret_fields(spec, value);
    }
    Vault::redact_manifest(&mut json, marks);
    json
}

fn hide_secret_fields(field: &Field, value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| hide_secret_fields(field, item)),
        Value::String(text) if field.secret => *text = REDACTED.into(),
        Value::Object(members) => {
            for (key, member) in members {
                match if field.shape == Shape::Map {
                    field.fields.first()
                } else {
                    field.field(key)
                } {
                    _ if field.secret && key != "valueFrom" => *member = REDACTED.into(),
                    Some(inner) => hide_secret_fields(inner, member),
                    None => {}
                }
            }
        }
        _ => {}
    }
}
