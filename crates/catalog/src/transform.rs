//! The two-way functions between a source's value and the spec's.
//!
//! Conversion uses [`Transform::to_spec`]. Verification also takes the way back, so that a value
//! which a transform would damage is a finding.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};

use super::model::{Compare, Shape, Transform};
use super::value::{coerce, elements, equivalent, is_zero};

const NANOS_DIGITS: usize = 9;
const SECONDS_PER_DAY: i64 = 86_400;

impl Transform {
    /// Gives null for "unset", and none for a value that has no counterpart.
    pub fn to_spec(&self, value: &Value) -> Option<Value> {
        match self {
            Self::Not => return Some((!value.as_bool()?).into()),
            Self::Table(pairs) => {
                return Some(translate(value, pairs.iter().map(|(source, spec)| (source, spec))));
            }
            Self::KeyValues if value.is_object() => {}
            _ if is_zero(value) => return Some(Value::Null),
            _ => {}
        }
        match self {
            Self::Json => serde_json::from_str(value.as_str()?).ok(),
            Self::Base64 => String::from_utf8(BASE64_STANDARD.decode(value.as_str()?).ok()?)
                .ok()
                .map(Value::from),
            Self::KeyValues => map_to_pairs(value, "key"),
            Self::NameValues => map_to_pairs(value, "name"),
            Self::MapByName => pairs_to_map(value, "name"),
            Self::KeyedBy(key) => {
                let entry = |block: &Value| {
                    let mut members = block.as_object()?.clone();
                    Some((members.remove(key)?.as_str()?.to_owned(), Value::Object(members)))
                };
                elements(value).iter().map(entry).collect::<Option<Map<_, _>>>().map(Value::Object)
            }
            Self::DurationParts => {
                duration(value).map(|(seconds, nanos)| json!({"seconds": seconds, "nanos": nanos}))
            }
            Self::Seconds => duration(value).map(|(seconds, _)| seconds.into()),
            Self::Duration => Some(format!("{}s", coerce(value, Shape::Integer).as_i64()?).into()),
            Self::Days => {
                let days = coerce(value, Shape::Integer).as_i64()?;
                Some(format!("{}s", days.checked_mul(SECONDS_PER_DAY)?).into())
            }
            Self::TypedValues => members(&serde_json::from_str(value.as_str()?).ok()?, untyped),
            Self::Presence => Some(true.into()),
            Self::Block => Some(json!([{}])),
            Self::Not | Self::Table(_) => None,
        }
    }

    pub fn to_source(&self, value: &Value) -> Option<Value> {
        match self {
            Self::Json => Some(value.to_string().into()),
            Self::Base64 => Some(BASE64_STANDARD.encode(value.as_str()?).into()),
            Self::KeyValues => pairs_to_map(value, "key"),
            Self::NameValues => pairs_to_map(value, "name"),
            Self::MapByName => map_to_pairs(value, "name"),
            Self::KeyedBy(key) => {
                let block = |(name, members): (&String, &Value)| {
                    let mut members = members.as_object()?.clone();
                    members.insert(key.clone(), name.as_str().into());
                    Some(Value::Object(members))
                };
                value.as_object()?.iter().map(block).collect()
            }
            Self::DurationParts => Some(
                format!("{}.{:09}s", value["seconds"].as_i64()?, value["nanos"].as_u64()?).into(),
            ),
            Self::Seconds => Some(format!("{}s", value.as_i64()?).into()),
            Self::Duration => duration(value).map(|(seconds, _)| seconds.into()),
            Self::Days => duration(value).map(|(seconds, _)| (seconds / SECONDS_PER_DAY).into()),
            Self::TypedValues => Some(members(value, typed)?.to_string().into()),
            Self::Presence => Some(json!([{}])),
            Self::Block => Some(true.into()),
            Self::Not => Some((!value.as_bool()?).into()),
            Self::Table(pairs) => {
                Some(translate(value, pairs.iter().map(|(source, spec)| (spec, source))))
            }
        }
    }

    /// Whether a source's value comes back from the spec's with the same meaning.
    pub fn preserves(&self, source: &Value) -> bool {
        let Some(spec) = self.to_spec(source) else { return false };
        if spec.is_null() {
            return true;
        }
        let Some(back) = self.to_source(&spec) else { return false };
        match self {
            Self::Json => equivalent(source, &back, Some(Compare::Json)),
            Self::DurationParts | Self::Seconds => duration(source) == duration(&back),
            Self::Duration | Self::Days => coerce(source, Shape::Integer) == back,
            Self::MapByName | Self::KeyedBy(_) | Self::Presence => {
                elements(source).len() == elements(&back).len()
            }
            // Several spellings of the source may share one of the spec.
            Self::Table(_) | Self::TypedValues => self.to_spec(&back) == Some(spec),
            Self::Base64 | Self::KeyValues | Self::NameValues | Self::Block | Self::Not => {
                *source == back
            }
        }
    }
}

fn map_to_pairs(map: &Value, key_name: &str) -> Option<Value> {
    let pair = |(key, value)| json!({key_name: key, "value": value});
    Some(map.as_object()?.iter().map(pair).collect())
}

fn pairs_to_map(pairs: &Value, key_name: &str) -> Option<Value> {
    let entry = |pair: &Value| Some((pair[key_name].as_str()?.to_owned(), pair["value"].clone()));
    elements(pairs).iter().map(entry).collect::<Option<Map<_, _>>>().map(Value::Object)
}

fn translate<'a>(value: &Value, mut pairs: impl Iterator<Item = (&'a Value, &'a Value)>) -> Value {
    pairs.find(|(from, _)| *from == value).map_or(value, |(_, to)| to).clone()
}

fn members(object: &Value, convert: fn(&Value) -> Option<Value>) -> Option<Value> {
    object.as_object()?.iter().map(|(name, value)| Some((name.clone(), convert(value)?))).collect()
}

/// Gives none for the types that plain JSON loses on its way through Kubernetes.
fn untyped(value: &Value) -> Option<Value> {
    let (kind, inner) = value.as_object()?.iter().next()?;
    match kind.as_str() {
        "booleanValue" | "stringValue" => Some(inner.clone()),
        "integerValue" => coerce(inner, Shape::Integer).as_i64().map(Value::from),
        "doubleValue" => inner.as_f64().filter(|number| number.fract() != 0.0).map(Value::from),
        "arrayValue" => inner["values"].as_array().into_iter().flatten().map(untyped).collect(),
        "mapValue" => members(inner.get("fields").unwrap_or(&json!({})), untyped),
        _ => None,
    }
}

fn typed(value: &Value) -> Option<Value> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(_) => json!({"booleanValue": value}),
        Value::String(_) => json!({"stringValue": value}),
        Value::Number(number) if number.is_f64() => json!({"doubleValue": value}),
        Value::Number(number) => json!({"integerValue": number.to_string()}),
        Value::Array(items) => {
            json!({"arrayValue": {"values": items.iter().map(typed).collect::<Option<Value>>()?}})
        }
        Value::Object(_) => json!({"mapValue": {"fields": members(value, typed)?}}),
    })
}

/// Reads protobuf's spelling, such as `3.5s`, as seconds and nanoseconds.
fn duration(value: &Value) -> Option<(i64, u32)> {
    let digits = value.as_str()?.strip_suffix('s')?;
    let (seconds, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let nanos = format!("{fraction:0<NANOS_DIGITS$}");
    Some((seconds.parse().ok()?, nanos.parse().ok().filter(|_| nanos.len() == NANOS_DIGITS)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_survive_the_round_trip() {
        for (transform, source, spec) in [
            (Transform::Json, json!(r#"{ "a": [1] }"#), json!({"a": [1]})),
            (Transform::Base64, json!("aGk="), json!("hi")),
            (Transform::NameValues, json!({"k": "v"}), json!([{"name": "k", "value": "v"}])),
            (Transform::KeyValues, json!({"k": "v"}), json!([{"key": "k", "value": "v"}])),
            (
                Transform::KeyedBy("id".into()),
                json!([{"id": "a", "size": 1}]),
                json!({"a": {"size": 1}}),
            ),
            (Transform::DurationParts, json!("3.5s"), json!({"seconds": 3, "nanos": 500_000_000})),
            (Transform::Seconds, json!("60s"), json!(60)),
            (Transform::Duration, json!(60), json!("60s")),
            (Transform::Days, json!(2), json!("172800s")),
            (Transform::MapByName, json!([{"name": "k", "value": "v"}]), json!({"k": "v"})),
            (Transform::Presence, json!([null]), json!(true)),
            (
                Transform::TypedValues,
                json!(
                    r#"{"a": {"arrayValue": {"values": [{"integerValue": "1"}, {"mapValue": {}}]}}}"#
                ),
                json!({"a": [1, {}]}),
            ),
            (Transform::Block, json!(true), json!([{}])),
            (Transform::Not, json!(false), json!(true)),
            (Transform::Table(vec![(json!("on"), json!(true))]), json!("on"), json!(true)),
        ] {
            assert_eq!(transform.to_spec(&source), Some(spec), "{transform:?}");
            assert!(transform.preserves(&source), "{transform:?}");
        }
    }

    #[test]
    fn a_loss_is_noticed() {
        assert!(!Transform::Seconds.preserves(&json!("1.5s")));
        assert!(!Transform::TypedValues.preserves(&json!(r#"{"a": {"doubleValue": 7}}"#)));
        assert!(!Transform::Json.preserves(&json!("{")));
        assert!(!Transform::KeyedBy("id".into()).preserves(&json!([{"id": "a"}, {"id": "a"}])));
    }
}
