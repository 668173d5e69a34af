//! Which edits to try on an object.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tf2kcc_catalog::edits::Operation;
use tf2kcc_catalog::model::{Field, Shape};
use tf2kcc_catalog::value::{elements, is_zero};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    /// Below `spec`, without indexes.
    pub path: String,
    pub operation: Operation,
    /// The JSON pointer of the object that holds the field, and the field's name.
    pub holder: String,
    pub name: String,
    pub old: Value,
    /// Null if it is removed.
    pub new: Value,
}

impl Edit {
    pub fn is_of_block(&self) -> bool {
        elements(&self.old).first().is_some_and(Value::is_object)
    }

    pub fn of(&self, object: &Value) -> Value {
        let mut edited = object.clone();
        if let Some(Value::Object(holder)) = edited.pointer_mut(&self.holder) {
            holder.remove(&self.name);
            holder.extend((!self.new.is_null()).then(|| (self.name.clone(), self.new.clone())));
        }
        edited
    }
}

/// The texts that each path has in any probe of a kind.
pub type KnownTexts = BTreeMap<String, BTreeSet<String>>;

pub fn all(spec: &Field, object: &Value, known: &KnownTexts) -> Vec<Edit> {
    let mut edits = Vec::new();
    walk(spec, &object["spec"], ("", "/spec"), known, &mut edits);
    edits
}

fn walk(
    parent: &Field,
    holder: &Value,
    (above, pointer): (&str, &str),
    known: &KnownTexts,
    edits: &mut Vec<Edit>,
) {
    for field in &parent.fields {
        let Some(old) = holder.get(&field.name) else { continue };
        let path = format!("{above}{}", field.name);
        let zero = zero_of(field, old).filter(|_| !is_zero(old));
        let changes = [
            (Operation::Set, other(field, old, known.get(&path))),
            (Operation::Zero, zero),
            (Operation::Remove, Some(Value::Null).filter(|_| !is_zero(old))),
        ];
        edits.extend(changes.into_iter().filter_map(|(operation, new)| {
            let (path, name, holder) = (path.clone(), field.name.clone(), pointer.to_owned());
            Some(Edit { path, operation, holder, name, old: old.clone(), new: new? })
        }));
        if field.shape == Shape::Object {
            let (above, pointer) = (format!("{path}."), format!("{pointer}/{}", field.name));
            match old.as_array() {
                None => walk(field, old, (&above, &pointer), known, edits),
                Some(items) => items.iter().enumerate().for_each(|(at, item)| {
                    walk(field, item, (&above, &format!("{pointer}/{at}")), known, edits);
                }),
            }
        }
    }
}

fn zero_of(field: &Field, old: &Value) -> Option<Value> {
    match old {
        Value::Bool(_) => Some(json!(false)),
        Value::Number(_) => Some(json!(0)),
        Value::String(_) => Some(json!("")),
        Value::Array(_) => Some(json!([])),
        _ => (field.shape == Shape::Map).then(|| json!({})),
    }
}

/// Another value that is not zero, and that the field is likely to take.
fn other(field: &Field, old: &Value, known: Option<&BTreeSet<String>>) -> Option<Value> {
    match old {
        Value::Bool(flag) => (!flag).then_some(json!(true)),
        Value::Number(number) => match (number.as_i64(), number.as_f64()?) {
            (Some(whole), fraction) if field.maximum == Some(fraction) => Some(json!(whole - 1)),
            (Some(whole), _) => Some(json!(whole + 1)),
            (None, fraction) => Some(json!(fraction / 2.0)),
        },
        Value::String(text) => other_text(field, text, known).map(Value::from),
        Value::Array(items) if items.len() > 1 => Some(json!(items[..items.len() - 1])),
        Value::Array(items) => Some(json!([other(field, items.first()?, None)?])),
        Value::Object(members) if field.shape == Shape::Map || field.reference.is_some() => {
            let (key, text) = members.iter().find(|(key, it)| {
                it.is_string() && !["kind", "apiVersion"].contains(&key.as_str())
            })?;
            let mut changed = old.clone();
            changed[key] = format!("{}x", text.as_str()?).into();
            Some(changed)
        }
        _ => None,
    }
}

fn other_text(field: &Field, text: &str, known: Option<&BTreeSet<String>>) -> Option<String> {
    let allowed = field.allowed.iter().filter_map(Value::as_str);
    let named = allowed.chain(field.known_values.iter().map(String::as_str));
    let is_constant = text.chars().all(|it| it.is_ascii_uppercase() || it == '_');
    let seen = known.into_iter().flatten().map(String::as_str).filter(|_| is_constant);
    let is_other = |it: &&str| *it != text && !it.is_empty() && !it.contains("UNSPECIFIED");
    let seconds = text.strip_suffix('s').and_then(|it| it.parse::<u64>().ok());
    Some(match (named.chain(seen).find(is_other), seconds, text.parse::<u32>()) {
        (Some(other), ..) => other.to_owned(),
        (_, Some(seconds), _) => format!("{}s", seconds + 60),
        (.., Ok(number)) => (u64::from(number) + 1).to_string(),
        _ if ["location", "region"].contains(&field.name.as_str()) => "europe-north1".into(),
        _ => format!("{text}x"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_field_is_set_zeroed_and_removed() {
        let catalog = tf2kcc_catalog::Catalog::load(None);
        let spec = &catalog.mapping("google_storage_bucket").unwrap().spec;
        let object = json!({"spec": {"cors": [{"maxAgeSeconds": 5}]}});
        let edited = all(spec, &object, &KnownTexts::new())
            .into_iter()
            .map(|it| it.of(&object)["spec"].take());
        let cors = |rule| json!({"cors": [rule]});
        let (set, zero) = (json!({"maxAgeSeconds": 6}), json!({"maxAgeSeconds": 0}));
        assert_eq!(
            Vec::from_iter(edited),
            [json!({"cors": []}), json!({}), cors(set), cors(zero), cors(json!({}))]
        );
    }
}
