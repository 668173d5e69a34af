//! Parses attributes into less memory than `serde_json` does by itself.
//!
//! It inserts keys one by one, and a state's keys are sorted, which leaves every node of a map
//! half empty. Built from all its entries at once, a map has full nodes.

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use crate::model::source::Attributes;

/// Gives none for anything but an object that nests at most 128 levels.
pub fn parse(text: &str) -> Option<Attributes> {
    match serde_json::from_str(text).ok()? {
        Compact(Value::Object(attributes)) => Some(attributes),
        _ => None,
    }
}

struct Compact(Value);

impl<'de> Deserialize<'de> for Compact {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(CompactVisitor).map(Self)
    }
}

struct CompactVisitor;

macro_rules! scalars {
    ($($method:ident($type:ty)),*) => {
        $(fn $method<E>(self, scalar: $type) -> Result<Value, E> {
            Ok(scalar.into())
        })*
    };
}

impl<'de> Visitor<'de> for CompactVisitor {
    type Value = Value;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("any JSON")
    }

    scalars!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        // Most lists are a block of one, and a growing vector would start with room for four.
        let Some(Compact(first)) = items.next_element()? else {
            return Ok(Value::Array(Vec::new()));
        };
        let mut values = vec![first];
        while let Some(Compact(item)) = items.next_element()? {
            values.push(item);
        }
        Ok(values.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Value, A::Error> {
        let mut entries = Vec::with_capacity(16);
        while let Some((name, Compact(value))) = members.next_entry::<String, _>()? {
            entries.push((name, value));
        }
        Ok(Value::Object(entries.into_iter().collect()))
    }
}
