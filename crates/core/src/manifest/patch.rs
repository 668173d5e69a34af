//! Kustomize's patches: those of RFC 6902, and strategic merge patches.

use json_patch::jsonptr::Token;
use serde_json::{Value, json};
use tf2kcc_catalog::difference::{self, Difference, Step};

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
    let operation = |Difference { path, old, new }| {
        let step = |step: &Step| match step {
            Step::Key(key) => format!("/{}", Token::new(*key).encoded()),
            Step::Index(index) => format!("/{index}"),
        };
        let path = String::from_iter(path.iter().map(step));
        match (old, new) {
            (_, None) => json!({"op": "remove", "path": path}),
            (None, _) => json!({"op": "add", "path": path, "value": new}),
            _ => json!({"op": "replace", "path": path, "value": new}),
        }
    };
    difference::between(from, to).into_iter().map(operation).collect()
}

/// An error names the operation's path, and never its value.
pub fn apply(object: &mut Value, operations: &[Value]) -> Result<(), String> {
    operations.iter().try_for_each(|operation| {
        let [name, path] = ["op", "path"].map(|key| operation[key].as_str().unwrap_or_default());
        let parsed = serde_json::from_value(operation.clone()).ok();
        parsed
            .and_then(|parsed| json_patch::patch(object, &[parsed]).ok())
            .ok_or_else(|| format!("`{name}` at `{path}` fails"))
    })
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
