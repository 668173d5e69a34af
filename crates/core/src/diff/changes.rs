//! The fields in which two versions of a spec differ.

use std::collections::BTreeSet;

use serde_json::Value;
use tf2kcc_catalog::difference::Step;
use tf2kcc_catalog::dotted::is_within;
use tf2kcc_catalog::edits::Operation;
use tf2kcc_catalog::model::{Field, Shape};
use tf2kcc_catalog::value::{elements, equivalent, is_zero};

#[derive(Clone)]
pub struct Change<'a> {
    /// From the object's root.
    pub steps: Vec<Step<'a>>,
    /// Below `spec`, without indexes and the keys of maps.
    pub path: String,
    /// None if the CRD does not have it.
    pub field: Option<&'a Field>,
    pub old: Option<&'a Value>,
    pub new: Option<&'a Value>,
    /// Whether the values are one entry of the map that `field` is.
    pub is_entry: bool,
    /// Whether the block that holds it is left with no field, or the map that it is with no entry.
    pub empties_block: bool,
}

pub fn between<'a>(spec: Option<&'a Field>, old: &'a Value, new: &'a Value) -> Vec<Change<'a>> {
    let root = Change {
        steps: vec![Step::Key("spec")],
        path: String::new(),
        field: spec,
        old: Some(old),
        new: Some(new),
        is_entry: false,
        empties_block: false,
    };
    let mut changes = Vec::new();
    root.members().into_iter().for_each(|member| walk(member, &mut changes));
    changes
}

fn walk<'a>(change: Change<'a>, changes: &mut Vec<Change<'a>>) {
    let is_block = change.field.is_none_or(is_plain_block) && !change.is_entry;
    let is_map = change.field.is_some_and(|it| it.shape == Shape::Map) && !change.is_entry;
    let inner = match change.old.zip(change.new) {
        None if change.old == change.new => return,
        Some((old, new)) if equivalent(old, new, None) => return,
        Some((Value::Object(_), Value::Object(new))) if is_block || (is_map && !new.is_empty()) => {
            change.members()
        }
        Some((Value::Array(old), Value::Array(new)))
            if is_block && old.len() == new.len() && !change.is_reordering() =>
        {
            let item =
                |at| Change { old: old.get(at), new: new.get(at), ..change.below(Step::Index(at)) };
            (0..old.len()).map(item).collect()
        }
        Some((_, Value::Object(_))) if is_map => {
            return changes.push(Change { empties_block: true, ..change });
        }
        _ => return changes.push(change),
    };
    inner.into_iter().for_each(|inner| walk(inner, changes));
}

/// An object, or a list of them, whose fields are settings.
pub fn is_plain_block(field: &Field) -> bool {
    field.shape == Shape::Object && field.reference.is_none() && !field.secret
}

impl<'a> Change<'a> {
    fn below(&self, step: Step<'a>) -> Self {
        Self { steps: [&self.steps[..], &[step]].concat(), ..self.clone() }
    }

    /// One for each member that either side has. The API server drops a null.
    pub fn members(&self) -> Vec<Self> {
        let keys = [self.old, self.new]
            .into_iter()
            .flatten()
            .filter_map(Value::as_object)
            .flat_map(|it| it.keys());
        let member = |key: &'a String| {
            let [old, new] =
                [self.old, self.new].map(|side| side?.get(key).filter(|it| !it.is_null()));
            let empties_block = self.new.and_then(Value::as_object).is_some_and(|it| it.is_empty());
            let member = Self { old, new, empties_block, ..self.below(Step::Key(key)) };
            match self.field {
                Some(field)
                    if let Some(block) =
                        field.map_blocks().filter(|_| old.is_some() && new.is_some()) =>
                {
                    Self { path: format!("{}.*", self.path), field: Some(block), ..member }
                }
                Some(field) if field.shape == Shape::Map => Self { is_entry: true, ..member },
                field => {
                    let path = [&*self.path, key].join(".").trim_start_matches('.').to_owned();
                    Self { path, field: field.and_then(|it| it.field(key)), ..member }
                }
            }
        };
        BTreeSet::from_iter(keys).into_iter().map(member).collect()
    }

    /// The settings in a block, or in a list of blocks, that only one side has.
    pub fn leaves(&self) -> Vec<Self> {
        if self.is_entry || !self.field.is_some_and(is_plain_block) {
            return vec![self.clone()];
        }
        let lacked = |own: Option<&'a Value>, other: Option<&'a Value>| {
            let others = other.map_or(&[][..], elements);
            own.map_or(&[][..], elements).iter().filter(move |it| !others.contains(it))
        };
        let removed = lacked(self.old, self.new).map(|it| (Some(it), None));
        let added = lacked(self.new, self.old).map(|it| (None, Some(it)));
        let blocks = removed.chain(added).map(|(old, new)| Self { old, new, ..self.clone() });
        blocks.flat_map(|block| block.members()).flat_map(|member| member.leaves()).collect()
    }

    pub fn operation(&self) -> Operation {
        match self.new {
            _ if self.is_entry => Operation::Set,
            None => Operation::Remove,
            Some(new)
                if is_zero(new) && !(new.is_object() && self.field.is_some_and(is_plain_block)) =>
            {
                Operation::Zero
            }
            Some(_) => Operation::Set,
        }
    }

    pub fn is_in_list(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Index(_)))
    }

    /// Whether a set has the same elements in another order.
    pub fn is_reordering(&self) -> bool {
        let sorted = |side: Option<&Value>| {
            let mut texts = Vec::from_iter(side?.as_array()?.iter().map(Value::to_string));
            texts.sort();
            Some(texts)
        };
        self.field.is_some_and(|it| it.unordered)
            && sorted(self.old).is_some_and(|old| Some(old) == sorted(self.new))
    }

    /// Whether it is at or below a path; the empty one is the whole spec.
    pub fn is_within(&self, path: &str) -> bool {
        path.is_empty() || is_within(&self.path, path)
    }
}
