//! The tree of all that an answer can hold, with the probe that each part belongs in.

use serde_json::Value;
use tf2kcc_catalog::model::{Returned, Role, Shape};
use tf2kcc_catalog::value::is_zero;

use super::bindings::{Binding, Bindings, folded, joined};
use crate::hints::{self, TypeHints};
use crate::sources::protos::Oneofs;
use crate::sources::provider::is_required;
use upstream::discovery::{ApiSchema, DiscoveryDocument};

/// How deep a part is filled that the catalog does not describe member by member.
const DEEPEST_UNDESCRIBED: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    /// The kind can express it, or the server sets it.
    Full,
    /// The same, but the provider that makes the states does not know it.
    Beta,
    Rest,
}

pub struct OutlinePart<'a> {
    pub name: &'a str,
    pub path: String,
    pub folded: String,
    /// As its parent declares it, with the description.
    pub declared: &'a ApiSchema,
    /// Of one element or one value of a map.
    pub element: &'a ApiSchema,
    pub is_list: bool,
    pub is_map: bool,
    pub binding: Option<Binding<'a>>,
    pub tier: Tier,
    pub is_output: bool,
    /// Whether it is a setting that no attribute holds, in a block that one does.
    pub is_unknown: bool,
    /// Whether it is there whenever its parent is.
    pub is_constant: bool,
    pub parts: Vec<OutlinePart<'a>>,
}

impl OutlinePart<'_> {
    pub fn is_state(&self) -> bool {
        ["state", "status"].contains(&self.name) && !self.element.allowed.is_empty()
    }

    fn demote(&mut self) {
        self.tier = Tier::Rest;
        self.parts.iter_mut().for_each(Self::demote);
    }
}

pub struct Outliner<'a> {
    pub document: &'a DiscoveryDocument,
    pub bindings: &'a Bindings<'a>,
    pub hints: &'a TypeHints,
    pub oneofs: &'a Oneofs,
    /// Groups of folded paths, of which an answer has at most one.
    pub exclusive: Vec<Vec<String>>,
    /// The paths that the API's own documents call output.
    pub outputs: Vec<String>,
}

/// What a part takes over from those around it.
#[derive(Clone, Copy)]
struct OutlineContext<'p> {
    path: &'p str,
    tier: Tier,
    is_output: bool,
    /// How many steps lie below the last part that the catalog describes.
    undescribed: Option<usize>,
}

impl<'a> Outliner<'a> {
    pub fn outline(&mut self, resource: &'a ApiSchema) -> Vec<OutlinePart<'a>> {
        let undescribed = self.bindings.get("").filter(|it| it.is_expressible).map(|_| 0);
        self.parts(
            resource,
            OutlineContext { path: "", tier: Tier::Full, is_output: false, undescribed },
        )
    }

    fn parts(&mut self, object: &'a ApiSchema, around: OutlineContext) -> Vec<OutlinePart<'a>> {
        let message = object.reference.as_deref().unwrap_or_default();
        let properties = &self.document.resolve(object).properties;
        for (_, members) in self.oneofs.iter().filter(|(name, _)| message.ends_with(name)) {
            let present = members.iter().filter(|name| properties.contains_key(*name));
            self.exclusive.push(present.map(|name| folded(&joined(around.path, name))).collect());
        }
        let parts = properties.iter().filter_map(|(name, it)| self.part(name, it, around));
        // One member shows as well as all that a block is unknown.
        let is_unknown = around.undescribed.is_some() && around.tier == Tier::Rest;
        parts.take(if is_unknown { 1 } else { usize::MAX }).collect()
    }

    fn part(
        &mut self,
        name: &'a str,
        declared: &'a ApiSchema,
        around: OutlineContext,
    ) -> Option<OutlinePart<'a>> {
        let path = joined(around.path, name);
        let folded = folded(&path);
        let binding = self.bindings.get(&folded);
        let is_hinted = hints::lists(&self.hints.always, &path);
        let is_unused = declared.deprecated && binding.is_none_or(|it| !it.is_expressible);
        if !is_hinted
            && (hints::lists(&self.hints.never, &path) || declared.is_input_only() || is_unused)
        {
            return None;
        }
        if declared.is_output() {
            self.outputs.push(path.clone());
        }
        let outer = self.document.resolve(declared);
        let inner = outer.items.as_deref().or(outer.additional_properties.as_deref());
        let element = inner.unwrap_or(declared);
        let role = binding.map(|it| it.attribute.role);
        let is_output = around.is_output || declared.is_output() || role == Some(Role::Output);
        let is_object = !self.document.resolve(element).properties.is_empty();
        let is_described = is_object && self.bindings.has_below(&folded);
        let tier = match binding {
            _ if is_hinted => Tier::Full,
            None if is_described || around.undescribed.is_some() => around.tier,
            None => Tier::Rest,
            Some(it) if !is_output && !it.is_expressible && !is_described => Tier::Rest,
            Some(it) if it.attribute.returned == Returned::Never => Tier::Rest,
            Some(it) if it.declaration.is_none() => around.tier.max(Tier::Beta),
            Some(_) => around.tier,
        };
        let undescribed = (!is_described).then(|| around.undescribed.map_or(0, |depth| depth + 1));
        let mut parts = Vec::new();
        if is_object && self.hints.value(&path).is_none() {
            if undescribed > Some(DEEPEST_UNDESCRIBED) {
                return None;
            }
            parts =
                self.parts(element, OutlineContext { path: &path, tier, is_output, undescribed });
            // A block that says something by being there needs no member.
            let is_flag = binding.is_some_and(|it| it.attribute.shape == Shape::Boolean);
            if parts.is_empty() && !is_flag {
                return None;
            }
        }
        let is_constant = is_hinted
            || declared.description.starts_with("Required.") && (binding.is_some() || !is_object)
            || match binding {
                Some(binding) => is_constant(binding, is_output, is_object),
                None => is_described && parts.iter().any(|it| it.is_constant && !it.is_output),
            };
        let mut settings = parts.iter().filter(|it| !it.is_output).peekable();
        let holds_only_rest = settings.peek().is_some() && settings.all(|it| it.tier == Tier::Rest);
        let is_rest = match binding {
            _ if is_hinted || is_constant => false,
            _ if is_output => is_object,
            Some(binding) => holds_only_rest && !binding.is_expressible,
            None => holds_only_rest,
        };
        let mut part = OutlinePart {
            name,
            path,
            folded,
            declared,
            element: self.document.resolve(element),
            is_list: outer.items.is_some(),
            is_map: outer.additional_properties.is_some(),
            binding,
            tier,
            is_output,
            is_unknown: binding.is_none()
                && !is_described
                && around.undescribed.is_none()
                && !is_output,
            is_constant,
            parts,
        };
        if is_rest {
            part.demote();
        }
        if part.is_state() && is_output && !around.path.contains('.') {
            (part.tier, part.is_constant) = (around.tier, true);
        }
        Some(part)
    }
}

/// Terraform sends what is required and what has a default, so what it made always has those.
fn is_constant(binding: Binding, is_output: bool, is_object: bool) -> bool {
    let is_secret = binding.attribute.sensitive && binding.attribute.returned == Returned::Never;
    binding.declaration.is_some_and(is_required) && !is_secret
        || binding.field.is_some_and(|field| field.required && !is_secret)
        || binding.attribute.role == Role::Name
        || !is_object && (is_output || binding.is_expressible && default_of(binding).is_some())
}

pub fn default_of(binding: Binding<'_>) -> Option<&Value> {
    let is_plain = |it: &&Value| {
        !is_zero(it)
            && !it.as_str().is_some_and(|it| it.contains('*') || it.ends_with("UNSPECIFIED"))
    };
    let field = binding.field.filter(|it| it.transform.is_none() && it.each.is_none());
    let defaults = field.and_then(|field| field.default.as_ref()).into_iter();
    defaults
        .chain(&binding.attribute.idle)
        .find(is_plain)
        .filter(|_| binding.attribute.flatten.is_empty())
}
