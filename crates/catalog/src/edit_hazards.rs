//! What an edit does besides what it says. `edit_hazards.json` is written by hand, with sources.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;

use crate::condition::anywhere;
use crate::edits::Operation;
use crate::value::is_blank;

pub static EDIT_HAZARDS: LazyLock<EditHazards> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../edit_hazards.json")).expect("a test reads it")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EditHazards {
    /// By annotation: what the object's deletion does while that is `true`.
    pub directives: BTreeMap<String, String>,
    /// The annotations that choose another controller.
    pub selectors: Vec<String>,
    /// The kinds whose parent an annotation may change.
    pub movable: Vec<String>,
    kinds: BTreeMap<String, Vec<EditHazard>>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Harm {
    Erases,
    Restarts,
    NewRevision,
    Fails,
    Ignored,
}

/// Its paths start below `spec`, and have no indexes.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EditHazard {
    pub harm: Harm,
    /// An edit in one of these sets it off.
    pub edited: Vec<String>,
    /// It needs this to be done to exactly one of those.
    pub operation: Option<Operation>,
    /// It needs these to have had these values before the edit.
    #[serde(default)]
    was: BTreeMap<String, Value>,
    /// It needs one of these to be `0`.
    #[serde(default)]
    zero: Vec<String>,
    /// It needs one of these blocks to be there, and to hold no value.
    #[serde(default)]
    blank: Vec<String>,
    /// It needs these to have these values.
    #[serde(default)]
    values: BTreeMap<String, Value>,
    /// It needs this to be stated, and to stay as it is.
    pub kept: Option<String>,
    /// Without this annotation the controller refuses the edit.
    pub needs_annotation: Option<String>,
    pub message: String,
    pub fix: String,
    pub source: String,
}

impl EditHazards {
    pub fn of(&self, kind: &str) -> &[EditHazard] {
        self.kinds.get(kind).map_or(&[], Vec::as_slice)
    }
}

impl EditHazard {
    /// Whether it depends on the object's values, and not on the edit alone.
    pub fn is_latent(&self) -> bool {
        !self.zero.is_empty() || !self.blank.is_empty() || self.kept.is_some()
    }

    pub fn is_possible_in(&self, spec: &Value) -> bool {
        has_all(spec, &self.values)
    }

    pub fn is_possible_after(&self, old_spec: &Value) -> bool {
        has_all(old_spec, &self.was)
    }

    /// The field of the spec that makes it hold.
    pub fn cause_in(&self, spec: &Value) -> Option<&str> {
        let zero = self.zero.iter().find(|path| anywhere(spec, path, &|value| *value == 0));
        let kept = self.kept.iter().find(|path| anywhere(spec, path, &|value| *value != ""));
        let blank = self
            .blank
            .iter()
            .find(|path| anywhere(spec, path, &|value| value.is_object() && is_blank(value)));
        zero.or(kept).or(blank).map(String::as_str)
    }
}

fn has_all(spec: &Value, values: &BTreeMap<String, Value>) -> bool {
    values.iter().all(|(path, wanted)| anywhere(spec, path, &|value| value == wanted))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Catalog;

    #[test]
    fn each_path_is_a_field_of_its_kind() {
        let catalog = Catalog::load(None);
        for (kind, hazards) in &EDIT_HAZARDS.kinds {
            let spec = &catalog.mappings_of_kind(kind).next().unwrap().spec;
            for path in hazards.iter().flat_map(|it| {
                it.edited
                    .iter()
                    .chain(&it.zero)
                    .chain(&it.blank)
                    .chain(it.values.keys())
                    .chain(it.was.keys())
                    .chain(&it.kept)
            }) {
                assert!(
                    path.split('.').try_fold(spec, |it, name| it.field(name)).is_some(),
                    "{kind} {path}"
                );
            }
        }
    }
}
