//! Joins two changes of one value.

use std::collections::HashSet;

use serde_json::Value;

/// The side that has changed it. None if both have, differently.
pub fn changed<T: PartialEq>(base: T, ours: T, theirs: T) -> Option<T> {
    match () {
        () if theirs == base || ours == theirs => Some(ours),
        () if ours == base => Some(theirs),
        () => None,
    }
}

/// Joins objects by key, and lists as sets. Of two other values, ours wins. Null is absence.
pub fn json(base: &Value, ours: &Value, theirs: &Value) -> Value {
    if let Some(value) = changed(base, ours, theirs) {
        return value.clone();
    }
    match (ours, theirs) {
        (Value::Object(_), Value::Object(_) | Value::Null) | (Value::Null, Value::Object(_)) => {
            let keys = [ours, theirs].into_iter().filter_map(Value::as_object).flatten();
            let members =
                keys.map(|(key, _)| (key.clone(), json(&base[key], &ours[key], &theirs[key])));
            Value::Object(members.filter(|(_, value)| !value.is_null()).collect())
        }
        (Value::Array(_), Value::Array(_) | Value::Null) | (Value::Null, Value::Array(_)) => {
            let sides = [base, ours, theirs].map(|it| it.as_array().map_or(&[][..], Vec::as_slice));
            let [in_base, in_ours, in_theirs] = sides.map(HashSet::<&Value>::from_iter);
            let kept = sides[1].iter().filter(|it| in_theirs.contains(it) || !in_base.contains(it));
            let new = sides[2].iter().filter(|it| !in_ours.contains(it) && !in_base.contains(it));
            kept.chain(new).cloned().collect()
        }
        (Value::Null, _) => theirs.clone(),
        _ => ours.clone(),
    }
}
