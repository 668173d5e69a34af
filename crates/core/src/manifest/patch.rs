//! Kustomize's patches: `add`, `replace` and `remove` of RFC 6902, and strategic merge patches.

use serde_json::{Value, json};

/// What all have alike. A list counts only if its length is the same in all.
pub fn common(values: &[&Value]) -> Option<Value> {
    let (first, others) = values.split_first()?;
    let below = |step: &dyn for<'v> Fn(&'v Value) -> Option<&'v Value>| {
        common(&values.iter().map(|value| step(value)).collect::<Option<Vec<_>>>()?)
    };
    match first {
        _ if others.iter().all(|other| other == first) => Some((*first).clone()),
        Value::Object(members) if others.iter().all(|other| other.is_object()) => {
            let shared = |key: &String| Some((key.clone(), below(&|value| value.get(key))?));
            Some(Value::Object(members.keys().filter_map(shared).collect()))
        }
        Value::Array(items)
            if others.iter().all(|it| it.as_array().map(Vec::len) == Some(items.len())) =>
        {
            (0..items.len()).map(|index| below(&|value| value.get(index))).collect()
        }
        _ => None,
    }
}

/// The operations that make one value of another.
pub fn between(from: &Value, to: &Value) -> Value {
    let mut operations = Vec::new();
    compare("", from, to, &mut operations);
    operations.into()
}

fn compare(path: &str, from: &Value, to: &Value, operations: &mut Vec<Value>) {
    match (from, to) {
        _ if from == to => {}
        (Value::Object(old), Value::Object(new)) => {
            let below = |key: &str| format!("{path}/{}", key.replace('~', "~0").replace('/', "~1"));
            let gone = old.keys().filter(|key| !new.contains_key(*key));
            operations.extend(gone.map(|key| json!({"op": "remove", "path": below(key)})));
            for (key, value) in new {
                match old.get(key) {
                    Some(earlier) => compare(&below(key), earlier, value, operations),
                    None => {
                        operations.push(json!({"op": "add", "path": below(key), "value": value}))
                    }
                }
            }
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            for (index, (earlier, value)) in old.iter().zip(new).enumerate() {
                compare(&format!("{path}/{index}"), earlier, value, operations);
            }
        }
        _ => operations.push(json!({"op": "replace", "path": path, "value": to})),
    }
}

/// An error names the operation's path, and never its value.
pub fn apply(object: &mut Value, operations: &[Value]) -> Result<(), String> {
    operations.iter().try_for_each(|operation| {
        let [name, path] = ["op", "path"].map(|key| operation[key].as_str().unwrap_or_default());
        perform(object, name, path, operation.get("value").cloned()).ok_or_else(|| {
            format!("`{name}` at `{path}` fails, or is none of add, replace and remove")
        })
    })
}

fn perform(object: &mut Value, name: &str, path: &str, value: Option<Value>) -> Option<()> {
    let (parent, step) = path.rsplit_once('/')?;
    let key = step.replace("~1", "/").replace("~0", "~");
    let index = |limit: usize| key.parse().ok().filter(|index| *index < limit);
    match (name, object.pointer_mut(parent)?) {
        ("add", Value::Object(members)) => drop(members.insert(key, value?)),
        ("add", Value::Array(items)) if key == "-" => items.push(value?),
        ("add", Value::Array(items)) => items.insert(index(items.len() + 1)?, value?),
        ("remove", Value::Object(members)) => drop(members.remove(&key)?),
        ("remove", Value::Array(items)) => drop(items.remove(index(items.len())?)),
        ("replace", parent) => *parent.pointer_mut(&format!("/{step}"))? = value?,
        _ => return None,
    }
    Some(())
}

/// A strategic merge patch. Kustomize has no schema for a custom resource, so it replaces lists whole.
pub fn merge(object: &mut Value, patch: &Value) -> Result<(), String> {
    let mut patch = patch.as_object().ok_or("a patch is neither a list nor an object")?.clone();
    // The object keeps what it is called.
    patch.retain(|key, _| key != "apiVersion" && key != "kind");
    if let Some(metadata) = patch.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.retain(|key, _| key != "name" && key != "namespace");
    }
    merge_value(object, &patch.into())
}

fn merge_value(value: &mut Value, patch: &Value) -> Result<(), String> {
    let Value::Object(members) = patch else {
        if patch.is_array() && patch.to_string().contains("\"$patch\"") {
            return Err("a list has a `$patch`, which tf2kcc does not follow".into());
        }
        value.clone_from(patch);
        return Ok(());
    };
    let mut merged = match value.take() {
        Value::Object(earlier) if patch["$patch"] != "replace" => earlier,
        _ => serde_json::Map::new(),
    };
    for (key, inner) in members.iter().filter(|(key, _)| *key != "$patch") {
        match inner {
            _ if key.starts_with('$') => return Err(format!("tf2kcc does not follow `{key}`")),
            _ if inner.is_null() || inner["$patch"] == "delete" => drop(merged.remove(key)),
            _ => merge_value(merged.entry(key).or_insert(Value::Null), inner)?,
        }
    }
    *value = merged.into();
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_leads_from_what_is_common_or_from_anything_to_each() {
        let dev = json!({"a/b": "dev", "list": [{"x": 1, "y": "d"}], "words": ["a"], "only": 1, "same": []});
        let prod =
            json!({"a/b": "prod", "list": [{"x": 1, "y": "p"}], "words": ["a", "b"], "same": []});
        let base = common(&[&dev, &prod]).unwrap();
        assert_eq!(base, json!({"list": [{"x": 1}], "same": []}));
        for (from, to) in [(&base, &dev), (&base, &prod), (&dev, &prod), (&prod, &dev)] {
            let mut patched = from.clone();
            apply(&mut patched, between(from, to).as_array().unwrap()).unwrap();
            assert_eq!(&patched, to);
        }
    }

    #[test]
    fn what_cannot_be_done_is_an_error() {
        for (name, path) in [("replace", "/b"), ("add", "/a/2"), ("remove", "/a/1"), ("copy", "/a")]
        {
            assert!(
                apply(&mut json!({"a": [1]}), &[json!({"op": name, "path": path, "value": 1})])
                    .is_err()
            );
        }
    }
}
