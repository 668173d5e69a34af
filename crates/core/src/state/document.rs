//! The top level of a state. A raw state's blocks are handed on as they are found, and all else
//! stays text.

use std::collections::BTreeMap;

use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::raw::RawResource;

#[derive(Default)]
pub struct Document<'a> {
    pub members: BTreeMap<String, &'a RawValue>,
    /// How many blocks `resources` has had so far.
    pub blocks: Option<usize>,
    /// Whether the parser stopped inside `resources`.
    pub is_in_blocks: bool,
}

/// After an error, the document has what came before it.
pub struct DocumentReader<'r, 'de> {
    pub document: &'r mut Document<'de>,
    pub on_block: &'r mut dyn FnMut(RawResource<'de>),
}

impl<'de> Visitor<'de> for &mut DocumentReader<'_, 'de> {
    type Value = ();

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            if key == "resources" {
                map.next_value_seed(Blocks(self))?;
            } else {
                self.document.members.insert(key, map.next_value()?);
            }
        }
        Ok(())
    }
}

struct Blocks<'b, 'r, 'de>(&'b mut DocumentReader<'r, 'de>);

impl<'de> DeserializeSeed<'de> for Blocks<'_, '_, 'de> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Blocks<'_, '_, 'de> {
    type Value = ();

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a list")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut blocks: A) -> Result<(), A::Error> {
        let DocumentReader { document, on_block } = self.0;
        document.is_in_blocks = true;
        let count = document.blocks.get_or_insert(0);
        while let Some(block) = blocks.next_element()? {
            on_block(block);
            *count += 1;
        }
        document.is_in_blocks = false;
        Ok(())
    }
}
