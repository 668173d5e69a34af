//! Values as the provider, the APIs and manifests spell them.

use serde_json::Value;

use super::model::{Compare, Shape};

/// The spellings of "unset".
pub fn is_zero(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
    }
}

/// Whether nothing in a value, however deep, is more than zero.
pub fn is_blank(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().all(is_blank),
        Value::Object(members) => members.values().all(is_blank),
        _ => is_zero(value),
    }
}

/// A list's items; any other value is a list of one.
pub fn elements(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        _ => std::slice::from_ref(value),
    }
}

/// Empty for anything but a list.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Empty for anything but an object.
pub fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// Empty for anything but a string.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Tells one place in a tree from another that holds an equal value.
pub fn address(value: &Value) -> usize {
    std::ptr::from_ref(value).addr()
}

/// Follows a dotted path through objects and blocks of one. `.` is the value itself.
pub fn lookup<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    if path == "." {
        return Some(value);
    }
    // Every field of every resource comes through here, and `split` is slow on short texts.
    let (mut block, mut rest) = (value, path);
    while let Some(dot) = rest.bytes().position(|byte| byte == b'.') {
        (block, rest) = (elements(block).first()?.get(&rest[..dot])?, &rest[dot + 1..]);
    }
    elements(block).first()?.get(rest)
}

/// Gives a scalar the type of a field. What does not fit stays, for the schema check to refuse.
pub fn coerce(value: &Value, shape: Shape) -> Value {
    match (shape, value) {
        (Shape::String, Value::Number(_) | Value::Bool(_)) => value.to_string().into(),
        (Shape::Boolean | Shape::Integer | Shape::Number, Value::String(text))
            if text.is_empty() =>
        {
            Value::Null
        }
        (Shape::Boolean, Value::String(text)) => {
            text.to_ascii_lowercase().parse::<bool>().map_or_else(|_| value.clone(), Value::from)
        }
        (Shape::Integer | Shape::Number, Value::String(text)) => text
            .parse()
            .map_or_else(|_| value.clone(), |number| coerce(&Value::Number(number), shape)),
        (Shape::Integer | Shape::Number, Value::Number(number)) if number.is_f64() => {
            let whole =
                number.as_f64().filter(|float| float.fract() == 0.0 && float.abs() < 2f64.powi(53));
            whole.map_or_else(|| value.clone(), |float| Value::from(float as i64))
        }
        _ => value.clone(),
    }
}

/// Whether two values mean the same, given the spellings that the controller takes as equal.
pub fn equivalent(left: &Value, right: &Value, compare: Option<Compare>) -> bool {
    match (left, right) {
        (Value::String(left), Value::String(right)) => {
            left == right || compare.is_some_and(|compare| same_text(left, right, compare))
        }
        (Value::Number(left), Value::Number(right)) if left.is_f64() || right.is_f64() => {
            left.as_f64() == right.as_f64()
        }
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len()
                && left.iter().zip(right).all(|(left, right)| equivalent(left, right, compare))
        }
        (Value::Object(left), Value::Object(right)) => {
            left.len() == right.len()
                && left.iter().all(|(key, left)| {
                    right.get(key).is_some_and(|right| equivalent(left, right, compare))
                })
        }
        _ => left == right,
    }
}

fn same_text(left: &str, right: &str, compare: Compare) -> bool {
    match compare {
        Compare::IgnoreCase => left.eq_ignore_ascii_case(right),
        Compare::Json => matches!(
            (serde_json::from_str::<Value>(left), serde_json::from_str::<Value>(right)),
            (Ok(left), Ok(right)) if equivalent(&left, &right, None)
        ),
        Compare::Link | Compare::LastSegment | Compare::Parent(_) => {
            canonical(left, Some(compare)) == canonical(right, Some(compare))
        }
    }
}

/// The part of a name or link that counts when it is compared.
pub fn canonical(text: &str, compare: Option<Compare>) -> &str {
    match compare {
        Some(Compare::Link) => relative(text),
        Some(Compare::LastSegment) => last_segment(text),
        Some(Compare::Parent(parent)) => match relative(text).split_once('/') {
            Some((collection, id)) if collection == parent.collection() => id,
            _ => text,
        },
        _ => text,
    }
}

pub fn last_segment(text: &str) -> &str {
    text.rsplit('/').next().unwrap_or(text)
}

/// The relative resource name in a Google API's URL or a full resource name.
pub fn relative(text: &str) -> &str {
    let after_scheme = text.strip_prefix("https://").or_else(|| text.strip_prefix("//"));
    let Some((_, path)) = after_scheme
        .and_then(|rest| rest.split_once('/'))
        .filter(|(host, _)| host.ends_with(".googleapis.com"))
    else {
        return text;
    };
    let is_version = |segment: &str| {
        segment == "beta"
            || segment == "alpha"
            || segment
                .strip_prefix('v')
                .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    let mut rest = path;
    // The version comes first, or after the service: `compute/v1/`.
    for _ in 0..if text.starts_with("//") { 0 } else { 2 } {
        match rest.split_once('/') {
            Some((segment, after)) if is_version(segment) => return after,
            Some((_, after)) => rest = after,
            None => break,
        }
    }
    path
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn relative_names() {
        for (link, name) in [
            (
                "https://www.googleapis.com/compute/v1/projects/p/global/networks/n",
                "projects/p/global/networks/n",
            ),
            ("https://compute.googleapis.com/compute/beta/projects/p", "projects/p"),
            ("https://container.googleapis.com/v1beta1/projects/p", "projects/p"),
            ("//pubsub.googleapis.com/projects/v1/topics/t", "projects/v1/topics/t"),
            ("https://example.com/v1/projects/p", "https://example.com/v1/projects/p"),
            ("projects/p", "projects/p"),
        ] {
            assert_eq!(relative(link), name);
        }
    }

    #[test]
    fn large_integers_never_pass_through_a_float() {
        let exact = coerce(&json!("9007199254740993"), Shape::Integer);
        assert_eq!(exact, json!(9_007_199_254_740_993_i64));
        assert!(!equivalent(&exact, &json!(9_007_199_254_740_992_i64), None));
        assert!(equivalent(&json!(1), &json!(1.0), None));
    }
}
