//! Refuses the keys that Kubernetes' tools do not read as they are written.
//!
//! Of a `<<` that brings a key which stands above it, `kubectl` takes the merged value and
//! `kustomize` the other. And `kubectl` reads the bare key `on` as `true`, and `010` as `8`.

use std::collections::HashSet;

use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_saphyr::{MergeKeyPolicy, Options};

/// `documents` are what the text has been read as. Most need no second look.
pub fn check(
    text: &str,
    documents: &[Value],
    mut options: Options,
) -> Result<(), serde_saphyr::Error> {
    if text.contains("<<") || documents.iter().any(has_doubtful_key) {
        // A key must then be in quotes if it could be anything but text.
        options.no_schema = true;
        options.merge_keys = MergeKeyPolicy::AsOrdinary;
        serde_saphyr::from_multiple_with_options::<Keys>(text, options)?;
    }
    Ok(())
}

fn has_doubtful_key(value: &Value) -> bool {
    let is_doubtful = |key: &str| {
        ["y", "n", "yes", "no", "on", "off"].iter().any(|word| key.eq_ignore_ascii_case(word))
            || (key.len() > 1 && key.starts_with('0'))
    };
    match value {
        Value::Array(items) => items.iter().any(has_doubtful_key),
        Value::Object(members) => {
            members.iter().any(|(key, it)| is_doubtful(key) || has_doubtful_key(it))
        }
        _ => false,
    }
}

/// What a node would bring if it were merged.
#[derive(Default)]
struct Keys(HashSet<String>);

impl<'de> Deserialize<'de> for Keys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

macro_rules! scalars {
    ($($method:ident($($type:ty)?)),*) => {
        $(fn $method<E>(self $(, _: $type)?) -> Result<Self, E> {
            Ok(self)
        })*
    };
}

impl<'de> Visitor<'de> for Keys {
    type Value = Self;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("any YAML")
    }

    scalars!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64));
    scalars!(visit_none(), visit_str(&str));

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(Self(keys)) = items.next_element()? {
            self.0.extend(keys);
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some((key, Self(inner))) = members.next_entry::<String, _>()? {
            if key != "<<" {
                self.0.insert(key);
            } else if let Some(twice) = inner.intersection(&self.0).min() {
                return Err(A::Error::custom(format_args!(
                    "`<<` brings `{twice}`, which stands above it, and kubectl and kustomize take different values; put `<<` first"
                )));
            } else {
                self.0.extend(inner);
            }
        }
        Ok(self)
    }
}
