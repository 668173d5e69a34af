//! Values with their Terraform types, and the code that has exactly such a value.

pub mod print;
pub mod schema;
mod types;

use std::collections::BTreeMap;

use serde_json::Value;

pub use self::types::ValueType;
use crate::config::references::{Paths, TraversalStep, within};

/// Each collection carries a sample of its elements, and each null one of what it could be.
/// That is how the type of an empty one is written.
#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    Scalar(Value),
    Null(Box<Term>),
    Tuple(Vec<Term>),
    Object(BTreeMap<String, Term>),
    List(Box<Term>, Vec<Term>),
    Set(Box<Term>, Vec<Term>),
    Map(Box<Term>, BTreeMap<String, Term>),
    /// A collection whose members can be read, but which cannot be written, and its name.
    Untyped(String, Box<Term>),
    /// Code that has a secret, and a block that the code needs.
    Computed {
        code: String,
        block: Option<String>,
    },
    /// Why it cannot be written, to follow the words "refers to".
    Withheld(String),
}

/// Where a value comes from.
pub struct Provenance<'a> {
    /// For messages: an instance or an output.
    pub owner: &'a str,
    /// Takes a dotted path without indexes, and the plain value there.
    pub is_secret: &'a dyn Fn(&str, &Value) -> bool,
}

impl Provenance<'_> {
    pub fn term(&self, value: &Value, of_type: &ValueType) -> Term {
        self.term_at("", value, of_type)
    }

    fn name(&self, path: &str) -> String {
        if path.is_empty() { self.owner.to_owned() } else { format!("`{path}` of {}", self.owner) }
    }

    fn term_at(&self, path: &str, value: &Value, of_type: &ValueType) -> Term {
        let member = |name: &String, value: &Value, of_type: &ValueType| {
            let path = tf2kcc_catalog::dotted::join(path, name);
            (name.clone(), self.term_at(&path, value, of_type))
        };
        let elements = |items: &[Value], of_type: &ValueType| {
            items.iter().map(|item| self.term_at(path, item, of_type)).collect()
        };
        let untyped = |term| Term::Untyped(self.name(path), Box::new(term));
        match (value, of_type) {
            (Value::Null, _) => Term::Null(of_type.sample()),
            (Value::Array(items), ValueType::List(of)) => {
                Term::List(of.sample(), elements(items, of))
            }
            (Value::Array(items), ValueType::Set(of)) => {
                Term::Set(of.sample(), elements(items, of))
            }
            (Value::Array(items), ValueType::Tuple(types)) if types.len() == items.len() => {
                let pairs = items.iter().zip(types);
                Term::Tuple(pairs.map(|(item, of)| self.term_at(path, item, of)).collect())
            }
            (Value::Array(items), _) => untyped(Term::Tuple(elements(items, &ValueType::Any))),
            (Value::Object(members), ValueType::Map(of)) => {
                Term::Map(of.sample(), members.iter().map(|(k, v)| member(k, v, of)).collect())
            }
            (Value::Object(members), ValueType::Object(types)) => {
                // The elements of a collection must all have the attributes of its sample.
                let absent = types.iter().filter(|_| !path.is_empty());
                let absent = absent.map(|(name, of)| (name.clone(), Term::Null(of.sample())));
                let present = members
                    .iter()
                    .map(|(k, v)| member(k, v, types.get(k).unwrap_or(&ValueType::Any)));
                Term::Object(absent.chain(present).collect())
            }
            // A state stores an attribute that takes any type together with the one it has.
            (Value::Object(members), ValueType::Dynamic)
                if members.len() == 2 && members.contains_key("value") =>
            {
                self.term_at(path, &value["value"], &ValueType::read(&value["type"]))
            }
            (Value::Object(members), _) => untyped(Term::Object(
                members.iter().map(|(k, v)| member(k, v, &ValueType::Any)).collect(),
            )),
            _ if (self.is_secret)(path, value) => {
                Term::Withheld(format!("{}, which may be a secret", self.name(path)))
            }
            _ => Term::Scalar(value.clone()),
        }
    }
}

impl Term {
    pub fn text(text: &str) -> Self {
        Self::Scalar(text.into())
    }

    /// Whether it would be the same whatever the schema says.
    pub fn needs_no_types(&self) -> bool {
        match self {
            Self::Scalar(_) | Self::Withheld(_) => true,
            Self::Object(members) => members.values().all(Self::needs_no_types),
            _ => false,
        }
    }

    /// Itself, and all that is in it.
    pub fn parts(&self) -> Vec<&Self> {
        let inner = match self {
            Self::Tuple(items) | Self::List(_, items) | Self::Set(_, items) => {
                items.iter().collect()
            }
            Self::Object(members) | Self::Map(_, members) => members.values().collect(),
            Self::Untyped(_, inner) => vec![&**inner],
            _ => Vec::new(),
        };
        [self].into_iter().chain(inner.into_iter().flat_map(Self::parts)).collect()
    }

    pub fn is_withheld(&self) -> bool {
        self.parts().iter().any(|part| matches!(part, Self::Withheld(_)))
    }

    pub fn member(&self, label: &str) -> Option<&Self> {
        match self {
            Self::Tuple(items) | Self::List(_, items) => items.get(label.parse::<usize>().ok()?),
            Self::Object(members) | Self::Map(_, members) => members.get(label),
            Self::Untyped(_, inner) => inner.member(label),
            _ => None,
        }
    }

    /// Takes steps while they are fixed and lead somewhere, and counts them. With `may_splat` a
    /// splat over a tuple is taken too, if all the rest can be.
    pub fn follow(&self, steps: &[TraversalStep], may_splat: bool) -> (Self, usize) {
        let mut term = self;
        for (taken, step) in steps.iter().enumerate() {
            if let (Self::Tuple(items), TraversalStep::Splat, true) = (term, step, may_splat) {
                let rest = &steps[taken + 1..];
                let pick = |item: &Self| {
                    let (picked, taken) = item.follow(rest, false);
                    (taken == rest.len()).then_some(picked)
                };
                if let Some(picked) = items.iter().map(pick).collect() {
                    return (Self::Tuple(picked), steps.len());
                }
            }
            match step.member().and_then(|label| term.member(&label)) {
                Some(member) => term = member,
                None => return (term.clone(), taken),
            }
        }
        (term.clone(), steps.len())
    }

    /// Leaves out the attributes that no path reads. A list's or a map's elements stay alike, and
    /// a set's stay whole, since they are its keys.
    pub fn narrowed(&self, paths: &Paths) -> Self {
        if paths.iter().any(|path| path.is_empty()) {
            return self.clone();
        }
        let is_unread = paths.iter().all(|path| path[0] == TraversalStep::Unread);
        match self {
            Self::Withheld(_) if is_unread => Self::Scalar(Value::Null),
            Self::Null(sample) => Self::Null(sample.narrowed(paths).into()),
            Self::Untyped(name, inner) => Self::Untyped(name.clone(), inner.narrowed(paths).into()),
            Self::Tuple(items) => {
                let narrow = |(at, item): (usize, &Self)| {
                    item.narrowed(&within(paths, Some(&at.to_string()), true))
                };
                Self::Tuple(items.iter().enumerate().map(narrow).collect())
            }
            Self::Object(members) => {
                let narrow = |(name, member): (&String, &Self)| {
                    let paths = within(paths, Some(name), false);
                    (!paths.is_empty()).then(|| (name.clone(), member.narrowed(&paths)))
                };
                Self::Object(members.iter().filter_map(narrow).collect())
            }
            Self::List(sample, items) => {
                let paths = within(paths, None, true);
                let items = items.iter().map(|item| item.narrowed(&paths));
                Self::List(sample.narrowed(&paths).into(), items.collect())
            }
            Self::Map(sample, members) => {
                let paths = within(paths, None, false);
                let members = members.iter().map(|(key, it)| (key.clone(), it.narrowed(&paths)));
                Self::Map(sample.narrowed(&paths).into(), members.collect())
            }
            Self::Scalar(_) | Self::Set(..) | Self::Computed { .. } | Self::Withheld(_) => {
                self.clone()
            }
        }
    }
}
