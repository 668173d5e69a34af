//! Changes, removes or adds one spec value at a time, and expects verification to notice each.

use serde_json::{Value, json};
use tf2kcc_catalog::model::{Field, Shape};

use crate::estate::Subject;
use crate::manifest::Object;
use crate::model::finding::Severity;
use crate::verify::Verifier;

/// Of one object. Past this many they are thinned out evenly, or the largest kinds take minutes.
const MOST_MUTATIONS: usize = 150;

/// A JSON pointer into the spec, and the value to put there; none removes it.
type Mutation = (String, Option<Value>);

/// Gives one result for each mutation: what went unnoticed, if it did.
pub fn try_all(subject: &Subject, object: &Object, verifier: &Verifier) -> Vec<Option<String>> {
    let mut results = Vec::new();
    let weighty = |object: &Object| {
        let findings = verifier.check(subject, object, false).findings;
        findings.into_iter().filter(|finding| finding.severity > Severity::Note).collect::<Vec<_>>()
    };
    let before = weighty(object);
    let mut mutations = Vec::new();
    of_block(&subject.mapping.spec, object.spec(), "", &mut mutations);
    // Without `resourceID` the object's name is the ID: the same, spelt differently.
    mutations.retain(|(path, value)| {
        !(path == "/resourceID"
            && value.is_none()
            && object.spec()["resourceID"] == object.name().name)
    });
    // What is left of a block whose values were left out is not `equal` to begin with.
    mutations
        .retain(|(path, _)| before.is_empty() || object.spec().pointer(path) != Some(&json!({})));
    // The name of an address is optional, since the machine keeps whichever it has.
    mutations.retain(|(path, value)| !(value.is_none() && path.ends_with("/natIpRef")));
    let step = mutations.len().div_ceil(MOST_MUTATIONS).max(1);
    for mutation in mutations.into_iter().step_by(step) {
        let is_noticed =
            weighty(&mutated(object, &mutation)).iter().any(|finding| !before.contains(finding));
        results.push(
            (!is_noticed).then(|| {
                format!("{}: {} set to {:?}", subject.mapping.name, mutation.0, mutation.1)
            }),
        );
    }
    results
}

fn mutated(object: &Object, (path, value): &Mutation) -> Object {
    let mut object = object.clone();
    let (parent, key) = path.rsplit_once('/').unwrap();
    let key = key.replace("~1", "/");
    match (object.json["spec"].pointer_mut(parent).unwrap(), value) {
        (Value::Object(members), Some(value)) => drop(members.insert(key, value.clone())),
        (Value::Object(members), None) => drop(members.remove(&key)),
        (Value::Array(items), Some(value)) if key == "-" => items.push(value.clone()),
        (Value::Array(items), Some(value)) => items[key.parse::<usize>().unwrap()] = value.clone(),
        (Value::Array(items), None) => drop(items.remove(key.parse().unwrap())),
        (other, _) => panic!("{path} is inside {other}"),
    }
    object
}

fn of_block(parent: &Field, block: &Value, path: &str, mutations: &mut Vec<Mutation>) {
    for field in &parent.fields {
        let path = format!("{path}/{}", field.name);
        match block.get(&field.name) {
            None if field.list => mutations.push((path, Some(json!([novel(field)])))),
            None => mutations.push((path, Some(novel(field)))),
            Some(value) => {
                mutations.push((path.clone(), None));
                match value {
                    Value::Array(items) if field.list => of_list(field, items, &path, mutations),
                    _ => of_element(field, value, &path, mutations),
                }
            }
        }
    }
}

fn of_list(field: &Field, items: &[Value], path: &str, mutations: &mut Vec<Mutation>) {
    mutations.push((format!("{path}/-"), Some(novel(field))));
    for (index, item) in items.iter().enumerate() {
        mutations.push((format!("{path}/{index}"), None));
        of_element(field, item, &format!("{path}/{index}"), mutations);
    }
    if !field.unordered && items.first() != items.last() {
        mutations.push((path.to_owned(), Some(items.iter().rev().cloned().collect())));
    }
}

fn of_element(field: &Field, value: &Value, path: &str, mutations: &mut Vec<Mutation>) {
    let mut change = |value: Value| mutations.push((path.to_owned(), Some(value)));
    match value {
        _ if field.secret => change(json!({"value": "another"})),
        _ if field.reference.is_some() => {
            let key = if value["name"].is_null() { "external" } else { "name" };
            mutations.push((format!("{path}/{key}"), Some("another".into())));
        }
        Value::Bool(flag) => change((!flag).into()),
        Value::Number(number) => {
            change(number.as_i64().map_or_else(|| json!(77.5), |whole| (whole + 1).into()))
        }
        Value::String(text) => change(format!("{text}x").into()),
        Value::Object(_) if field.is_block() => of_block(field, value, path, mutations),
        Value::Object(entries) => {
            mutations.push((format!("{path}/novel"), Some("another".into())));
            for (key, entry) in entries {
                let path = format!("{path}/{}", key.replace('/', "~1"));
                mutations.push((path.clone(), None));
                field.fields.iter().for_each(|values| of_element(values, entry, &path, mutations));
            }
        }
        Value::Array(_) | Value::Null => change("another".into()),
    }
}

/// A value that no source has, and that is more than zero.
fn novel(field: &Field) -> Value {
    match field.shape {
        _ if field.secret => json!({"value": "another"}),
        _ if field.reference.is_some() => json!({"external": "another"}),
        Shape::String | Shape::Any => "another".into(),
        // A string is of the wrong type here, but `true` may be what the source has in an alias.
        Shape::Boolean if field.omit.is_some() => "another".into(),
        Shape::Boolean => true.into(),
        Shape::Integer | Shape::Number => 7777.into(),
        Shape::Map => json!({"novel": novel(&field.fields[0])}),
        Shape::Object => field
            .fields
            .iter()
            .map(|inner| {
                (inner.name.clone(), if inner.list { json!([novel(inner)]) } else { novel(inner) })
            })
            .take(2)
            .chain(empty_marker(field))
            .collect(),
    }
}

/// A block without fields cannot differ from one that the catalog omits, but by an unknown field.
fn empty_marker(field: &Field) -> Option<(String, Value)> {
    (field.fields.is_empty() && field.omit.is_some()).then(|| ("novel".to_owned(), 1.into()))
}
