//! The values that can be read off a state: attributes, and outputs that only pass one on.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;
use tf2kcc_core::state::address::BlockName;

use super::scope::{ModuleInstance, ScopeMember, label};
use super::secret_source::SecretSource;
use crate::config::references::{Paths, Reference, TraversalStep, prefixed, within};
use crate::config::syntax::Kind;
use crate::config::{Call, Repetition};
use crate::snapshot::StoredOutput;
use crate::value::schema::Schemas;
use crate::value::{Provenance, Term, ValueType};

/// Terraform rejects a cycle; this only keeps one from hanging the run.
const MAX_DEPTH: usize = 64;

#[derive(Clone, Copy)]
pub struct Lookup<'a> {
    pub schemas: &'a Schemas<'a>,
    outputs: &'a HashMap<String, StoredOutput>,
    /// How many outputs and local values lie between the reference and what is read.
    depth: usize,
}

impl<'a> Lookup<'a> {
    pub fn new(schemas: &'a Schemas<'a>, outputs: &'a HashMap<String, StoredOutput>) -> Self {
        Self { schemas, outputs, depth: 0 }
    }

    /// What these paths read of a resource or a module call, from the instances in the state.
    pub fn block(self, place: ModuleInstance, name: &BlockName, paths: &Paths) -> Term {
        let members = place.scope.blocks.get(name).into_iter().flatten();
        let read =
            |member: &ScopeMember, paths: &Paths| match (member, place.call.children.get(name)) {
                (ScopeMember::Resource(instance), _) if self.depth == 0 => {
                    SecretSource { place, instance, schemas: self.schemas }.term(paths)
                }
                (ScopeMember::Resource(instance), _) => self.schemas.term(instance, paths),
                (ScopeMember::Module(scope), Some(call)) => {
                    self.module(ModuleInstance { call, scope }, paths)
                }
                (ScopeMember::Module(_), None) => absent(place, name),
            };
        match place.call.module.repetition(name) {
            Repetition::Single => {
                members.map(|(_, it)| read(it, paths)).next().unwrap_or_else(|| absent(place, name))
            }
            Repetition::Count => {
                let element = |(at, (key, member)): (usize, _)| match label(key) == at.to_string() {
                    true => read(member, &within(paths, Some(&at.to_string()), true)),
                    false => absent(place, name),
                };
                Term::Tuple(members.enumerate().map(element).collect())
            }
            Repetition::ForEach => {
                let entry = |(key, member)| {
                    let paths = within(paths, Some(&label(key)), false);
                    (!paths.is_empty()).then(|| (label(key), read(member, &paths)))
                };
                Term::Object(members.filter_map(entry).collect())
            }
        }
    }

    /// A state has no trace of a module instance without resources, nor of the type that all
    /// instances make together. Gives why that may matter.
    pub fn doubt(call: &Call, name: &BlockName, steps: &[TraversalStep]) -> Option<String> {
        let child = call.children.get(name)?;
        let is_sure = call.module.repetition(name) == Repetition::Single
            || steps.first().is_some_and(|step| step.member().is_some())
            || (child.always_has_a_resource() && child.module.has_untyped_output());
        (!is_sure).then(|| format!("all instances of {}, which the state may lack", child.address))
    }

    fn module(self, place: ModuleInstance, paths: &Paths) -> Term {
        if place.call.is_unread() {
            let call = &place.call.address;
            return Term::Withheld(format!(
                "{call}, whose code `terraform init` has not installed"
            ));
        }
        let mut outputs = BTreeMap::new();
        for name in place.call.module.outputs() {
            let paths = within(paths, Some(name), false);
            if !paths.is_empty() {
                outputs.insert(name.to_owned(), self.output(place, name, &paths));
            }
        }
        Term::Object(outputs)
    }

    fn output(self, place: ModuleInstance, name: &str, paths: &Paths) -> Term {
        let kind = Kind::Output(name.to_owned());
        let withheld = |why: &str| {
            Term::Withheld(format!("the output `{name}` of {}, which {why}", place.scope.address))
        };
        if place.call.module.is_sensitive(&kind) {
            return withheld("is sensitive");
        } else if self.schemas.secrets.is_marked(None, name) {
            return withheld("the settings call a secret");
        }
        let is_converted = place.call.module.argument(&kind, "type").is_some();
        let value = self.passed_on(place, &kind, paths).filter(|_| !is_converted);
        value.unwrap_or_else(|| withheld("could not be evaluated"))
    }

    /// The value of an output or a local value that is a constant or a plain reference.
    fn passed_on(self, place: ModuleInstance, kind: &Kind, paths: &Paths) -> Option<Term> {
        let (_, argument) = place.call.module.argument(kind, "value")?;
        if let Some(constant) = &argument.constant {
            return Some(self.term("a constant", constant, &ValueType::Any));
        }
        let reference = argument.sole_reference().filter(|_| self.depth < MAX_DEPTH)?;
        let (name, steps) = (reference.name()?, &reference.steps[1..]);
        let uses = prefixed(steps, &paths.iter().map(|path| path.to_vec()).collect::<Vec<_>>());
        let paths: Vec<_> = uses.iter().map(Vec::as_slice).collect();
        let inner = Self { depth: self.depth + 1, ..self };
        let start = match name.kind.as_str() {
            "local" => inner.passed_on(place, &Kind::Local(name.label), &paths)?,
            "var" => self.term("an input", input(place.call, &name.label)?, &ValueType::Any),
            _ if place.call.module.declaration(&name).is_none() => return None,
            _ if Self::doubt(place.call, &name, steps).is_some() => return None,
            _ => inner.block(place, &name, &paths),
        };
        let (term, taken) = start.follow(steps, true);
        (taken == steps.len()).then_some(term)
    }

    /// The value of the start of a reference in the root module, if an output of the root module
    /// is just that. It comes with the number of steps that it stands for.
    pub fn stored_output(self, root: &Call, reference: &Reference) -> Option<(Term, usize)> {
        root.module.outputs().into_iter().find_map(|name| {
            let kind = Kind::Output(name.to_owned());
            let twin = root.module.argument(&kind, "value")?.1.sole_reference()?;
            let is_open = |step: &TraversalStep| {
                step.member().is_some_and(|key| !self.schemas.secrets.is_marked(None, &key))
            };
            let is_start = twin.root == reference.root
                && reference.steps.starts_with(&twin.steps)
                && twin.steps.iter().all(is_open);
            let stored = self.outputs.get(name).filter(|stored| is_start && !stored.sensitive)?;
            let owner = format!("the output `{name}`");
            Some((
                self.term(&owner, &stored.value, &ValueType::read(&stored.r#type)),
                twin.steps.len(),
            ))
        })
    }

    /// For a value that is no attribute, so that only its keys and its text can show a secret.
    pub fn term(self, owner: &str, value: &Value, of_type: &ValueType) -> Term {
        let is_secret = |path: &str, value: &Value| {
            let secrets = self.schemas.secrets;
            (value != "" && secrets.is_marked(None, path))
                || value.as_str().is_some_and(|it| secrets.are_in(it))
        };
        Provenance { owner, is_secret: &is_secret }.term(value, of_type)
    }
}

fn absent(place: ModuleInstance, name: &BlockName) -> Term {
    Term::Withheld(format!("{}, which is not in the state", place.scope.address.join(name, None)))
}

/// A variable's value, if it is a constant that its type leaves as it is.
fn input<'a>(call: &'a Call, name: &str) -> Option<&'a Value> {
    let kind = Kind::Variable(name.to_owned());
    let value = match call.inputs.get(name) {
        Some(given) => given.as_ref()?,
        None => call.module.constant(&kind, "default")?,
    };
    let declared = call.module.argument(&kind, "type").map(|(file, it)| file.slice(&it.value));
    let fits = match declared.unwrap_or("any").trim_matches('"') {
        "string" => value.is_string(),
        "number" => value.is_number(),
        "bool" => value.is_boolean(),
        other => other == "any",
    };
    (fits && !call.module.is_sensitive(&kind)).then_some(value)
}
