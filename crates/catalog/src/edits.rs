//! What Config Connector's real controller and webhook did with edits of adopted objects.
//!
//! `cargo xtask probe --edits` writes `edits.json`; `docs/probes.md` has the method.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::model::{Field, Mapping};

static STORED: LazyLock<BTreeMap<&str, &RawValue>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../edits.json")).expect("`cargo xtask probe` writes it")
});

pub const WHOLE_RESOURCE: &str = "*";

/// What is done to a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Operation {
    /// It gets another value, which is not zero.
    Set,
    /// It becomes `0`, `false`, `""`, `[]` or `{}`.
    Zero,
    Remove,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EditOutcome {
    Applied,
    Ignored,
    Refused,
    Fails,
    /// The controller takes the object for another resource, and creates that.
    Creates,
}

impl EditOutcome {
    const ALL: [Self; 5] =
        [Self::Applied, Self::Ignored, Self::Refused, Self::Fails, Self::Creates];

    fn letter(self) -> u8 {
        b"airfc"[self as usize]
    }
}

/// A path starts below `spec`, and has no indexes: `cors.origin`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct KindEdits {
    /// The paths, by the initials of their three operations' outcomes. `-` is one not seen.
    fields: BTreeMap<String, BTreeSet<String>>,
    /// By path: the other fields that the manifest stated and its write cleared.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub clears: BTreeMap<String, BTreeSet<String>>,
    /// By path: what the controller sends in place of a zero, or of a value that is removed.
    /// Null says that its write leaves the zero out.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub substitutes: BTreeMap<String, BTreeMap<Operation, Value>>,
    /// By the API's block that a write replaces whole: the top-level fields whose edit does that.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub replaces: BTreeMap<String, BTreeSet<String>>,
}

impl KindEdits {
    pub fn of(kind: &str) -> Self {
        let parse = |raw: &&RawValue| serde_json::from_str(raw.get()).expect("the probes write it");
        STORED.get(kind).map(parse).unwrap_or_default()
    }

    pub fn kinds() -> impl Iterator<Item = &'static str> {
        STORED.keys().copied()
    }

    pub fn outcome(&self, path: &str, operation: Operation) -> Option<EditOutcome> {
        let (letters, _) = self.fields.iter().find(|(_, paths)| paths.contains(path))?;
        let letter = *letters.as_bytes().get(operation as usize)?;
        EditOutcome::ALL.into_iter().find(|outcome| outcome.letter() == letter)
    }

    pub fn substitute(&self, path: &str, operation: Operation) -> Option<&Value> {
        self.substitutes.get(path)?.get(&operation)
    }

    /// Each path that has an outcome for the operation.
    pub fn all(&self, operation: Operation) -> impl Iterator<Item = (&str, EditOutcome)> {
        let paths = self.fields.values().flatten();
        paths.filter_map(move |path| Some((path.as_str(), self.outcome(path, operation)?)))
    }

    /// The top-level fields whose edit erases a Terraform attribute that the kind has no field for.
    pub fn erasers<'a>(&'a self, mapping: &'a Mapping, attribute: &str) -> BTreeSet<&'a str> {
        let steps = Vec::from_iter(attribute.split('.').filter_map(|step| step.split('[').next()));
        let folded = |path: &str| path.replace('_', "").to_lowercase() + ".";
        // A kind with labels has had that write at its adoption, and the verdict is about it.
        let is_new_write = mapping.labels.is_empty();
        let is_around = |block: &str| match block {
            WHOLE_RESOURCE => is_new_write,
            _ => folded(&steps[..steps.len() - 1].join(".")).starts_with(&folded(block)),
        };
        let seen = self.replaces.iter().filter(|(block, _)| is_around(block)).flat_map(|it| it.1);
        let mut erasers = BTreeSet::from_iter(seen.map(String::as_str));
        // No API merges the elements of a list.
        let holder = |field: &&'a Field, step: &&str| {
            field.fields.iter().find(|it| it.from.iter().any(|from| from == step))
        };
        let holders = steps[..steps.len() - 1].iter().scan(&mapping.spec, |field, step| {
            *field = holder(field, step)?;
            Some(*field)
        });
        let holders = Vec::from_iter(holders);
        erasers.extend(
            holders.first().filter(|_| holders.iter().any(|it| it.list)).map(|it| &*it.name),
        );
        erasers
    }

    pub fn record(&mut self, path: &str, operation: Operation, outcome: EditOutcome) {
        let known = self.fields.iter_mut().find_map(|(it, paths)| paths.remove(path).then_some(it));
        let mut letters = known.map_or(*b"---", |it| std::array::from_fn(|at| it.as_bytes()[at]));
        letters[operation as usize] = outcome.letter();
        self.fields.retain(|_, paths| !paths.is_empty());
        self.fields
            .entry(letters.map(char::from).iter().collect())
            .or_default()
            .insert(path.into());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_outcomes_of_a_field_are_stored_together() {
        let mut edits = KindEdits::default();
        edits.record("a.b", Operation::Remove, EditOutcome::Ignored);
        edits.record("a.b", Operation::Set, EditOutcome::Applied);
        assert_eq!(serde_json::to_string(&edits).unwrap(), r#"{"fields":{"a-i":["a.b"]}}"#);
        assert_eq!(edits.outcome("a.b", Operation::Zero), None);
        assert_eq!(edits.outcome("a.b", Operation::Remove), Some(EditOutcome::Ignored));
    }
}
