//! The top level of a state, with everything below it still as text.

use std::collections::BTreeMap;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

#[derive(Default)]
pub struct Document<'a> {
    /// Nearly all of a raw state. It is split in the one pass that no second thread can share.
    pub resources: Option<Vec<&'a RawValue>>,
    pub members: BTreeMap<String, &'a RawValue>,
}

impl<'de> Deserialize<'de> for Document<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Document<'de> {
    type Value = Self;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            if key == "resources" {
                self.resources = map.next_value()?;
            } else {
                self.members.insert(key, map.next_value()?);
            }
        }
        Ok(self)
    }
}
