//! Code that has the value of a reference, without the resource that it refers to.

use std::collections::BTreeSet;

use serde_json::Value;
use tf2kcc_core::state::address::{BlockName, Key, Quoted};

use super::thing::{ModuleInstance, Thing};
use crate::config::Call;
use crate::config::references::{Reference, TraversalStep};
use crate::config::syntax::Kind;
use crate::edit::{self, Edit, EditRole};
use crate::secrets::Secrets;

/// Bounds the copying of outputs and local values into each other.
const MAX_DEPTH: usize = 12;

/// A failure says why there is no such code, to follow the words "refers to".
pub type LiteralCode = Result<String, String>;

/// Stands for the first `steps` steps of a reference.
#[derive(PartialEq)]
pub struct Literal {
    pub steps: usize,
    pub code: String,
}

#[derive(Clone, Copy)]
pub struct Writer<'a> {
    secrets: &'a Secrets,
    depth: usize,
}

impl<'a> Writer<'a> {
    pub fn new(secrets: &'a Secrets) -> Self {
        Self { secrets, depth: 0 }
    }

    /// Follows the reference as far as its steps are fixed, and writes what is used from there on.
    pub fn literal(
        self,
        place: ModuleInstance,
        name: &BlockName,
        reference: &Reference,
    ) -> Result<Literal, String> {
        let rest = reference.steps.get(1..).unwrap_or_default();
        let (thing, taken) = Thing::block(place, name)?.follow(rest);
        let steps = 1 + taken;
        if let (Thing::Value { instance, path, .. }, Some(TraversalStep::Attribute(missing))) =
            (&thing, rest.get(taken))
            && path.is_empty()
        {
            return Err(format!(
                "`{missing}` of {}, which the state does not hold",
                instance.address
            ));
        }
        if let Some((TraversalStep::Splat, path)) = rest[taken..].split_first()
            && reference.steps.len() == reference.ends.len()
            && let Some(code) = self.splat(&thing, path)
        {
            return Ok(Literal { steps: reference.steps.len(), code: code? });
        }
        let uses = reference.uses_after(steps);
        let code = self.write(&thing, &uses.iter().map(Vec::as_slice).collect::<Vec<_>>())?;
        Ok(Literal { steps, code })
    }

    /// The collection of a block that keeps some instances: those, and literals for the others.
    pub fn completed(
        self,
        place: ModuleInstance,
        name: &BlockName,
        keys: &BTreeSet<Key>,
        reference: &Reference,
    ) -> Result<Literal, String> {
        let thing = Thing::block(place, name)?;
        let mut members = Vec::new();
        for key in keys {
            let label = TraversalStep::Key(key.clone()).member().unwrap_or_default();
            members.extend(thing.member(&label).map(|member| (label, member)));
        }
        let uses = reference.uses_after(1);
        let uses: Vec<_> = uses.iter().map(Vec::as_slice).collect();
        let released = self.collection(members, thing.is_list(), &uses)?;
        let function = if thing.is_list() { "concat" } else { "merge" };
        Ok(Literal { steps: 1, code: format!("{function}({name}, {released})") })
    }

    fn splat(self, list: &Thing, path: &[TraversalStep]) -> Option<LiteralCode> {
        let pick = |(_, element): (String, Thing)| {
            let (thing, taken) = element.follow(path);
            (taken == path.len()).then(|| self.write(&thing, &[&[]]))
        };
        let elements = list.members().ok().filter(|_| list.is_list())?.into_iter().map(pick);
        let codes: Result<Vec<_>, _> = elements.collect::<Option<_>>()?;
        Some(codes.map(|codes| format!("[{}]", codes.join(", "))))
    }

    fn write(self, thing: &Thing, uses: &[&[TraversalStep]]) -> LiteralCode {
        match thing {
            Thing::Value { instance, path, value } if !value.is_array() && !value.is_object() => {
                if self.secrets.forbid(instance, path, value) {
                    return Err(format!("`{path}` of {}, which may be a secret", instance.address));
                }
                Ok(scalar(value))
            }
            _ if uses.iter().all(|path| path.first() == Some(&TraversalStep::Unread)) => {
                Ok("{}".into())
            }
            Thing::Output(place, name) => self.output(*place, name),
            _ => self.collection(thing.members()?, thing.is_list(), uses),
        }
    }

    fn collection(
        self,
        members: Vec<(String, Thing)>,
        is_list: bool,
        uses: &[&[TraversalStep]],
    ) -> LiteralCode {
        let mut parts = Vec::new();
        for (label, member) in members {
            let uses: Vec<_> =
                uses.iter().filter_map(|path| within(path, &label, is_list)).collect();
            if is_list {
                parts.push(self.write(&member, &uses)?);
            } else if !uses.is_empty() {
                parts.push(format!("{} = {}", object_key(&label), self.write(&member, &uses)?));
            }
        }
        Ok(match (is_list, parts.join(", ")) {
            (true, parts) => format!("[{parts}]"),
            (false, parts) if parts.is_empty() => "{}".into(),
            (false, parts) => format!("{{ {parts} }}"),
        })
    }

    /// The state has no outputs of child modules, so their code is copied, with literals in it.
    fn output(self, place: ModuleInstance, name: &str) -> LiteralCode {
        let kind = Kind::Output(name.to_owned());
        if place.call.module.constant(&kind, "sensitive") == Some(&Value::Bool(true)) {
            return Err(format!(
                "the output `{name}` of {}, which is sensitive",
                place.scope.address
            ));
        }
        self.expand(place, &kind)
    }

    fn expand(self, place: ModuleInstance, kind: &Kind) -> LiteralCode {
        let unknown = |what: &str| {
            format!(
                "an output of {} that depends on {what}, which the state does not hold",
                place.scope.address
            )
        };
        let (file, argument) =
            place.call.module.argument(kind, "value").ok_or_else(|| unknown("missing code"))?;
        let code =
            argument.code.clone().filter(|code| !(file.is_json && file.slice(code).contains('\\')));
        let code =
            code.filter(|_| self.depth < MAX_DEPTH).ok_or_else(|| unknown("intricate code"))?;
        let (inner, mut edits) = (Self { depth: self.depth + 1, ..self }, Vec::new());
        for reference in &argument.references {
            let name = reference.name().ok_or_else(|| unknown(&reference.root))?;
            let whole = |code| Literal { steps: 1, code };
            let literal = match name.kind.as_str() {
                "local" => whole(inner.expand(place, &Kind::Local(name.label))?),
                "var" => {
                    whole(input(place.call, &name.label).ok_or_else(|| unknown(&name.to_string()))?)
                }
                _ if place.call.module.declaration(&name).is_some() => {
                    inner.literal(place, &name, reference)?
                }
                _ => return Err(unknown(&name.to_string())),
            };
            let Edit { span, text, role } = literal.edit(reference);
            let span = span.start.saturating_sub(code.start)..span.end.saturating_sub(code.start);
            edits.push(Edit { span, text, role });
        }
        let text =
            edit::apply(file.slice(&code), &mut edits).ok_or_else(|| unknown("intricate code"))?;
        if self.secrets.are_in(text.trim_matches('"')) {
            return Err(format!("an output of {} that may be a secret", place.scope.address));
        }
        Ok(enclosed(text))
    }
}

impl Literal {
    /// Plain text takes the place of the whole `${…}` around it.
    pub fn edit(self, reference: &Reference) -> Edit {
        let end = reference.ends.get(self.steps - 1).copied().unwrap_or(reference.span.end);
        let is_plain = |text: &&str| {
            !text.is_empty()
                && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:@".contains(c))
        };
        let plain =
            self.code.strip_prefix('"').and_then(|it| it.strip_suffix('"')).filter(is_plain);
        let (span, text) = match (&reference.interpolation, plain) {
            (Some(span), Some(text)) if end == reference.span.end => {
                (span.clone(), text.to_owned())
            }
            _ => (reference.span.start..end, self.code),
        };
        Edit { span, text, role: EditRole::Reference }
    }
}

/// The rest of a path, if it leads through this member of a collection.
fn within<'a>(
    path: &'a [TraversalStep],
    label: &str,
    is_list: bool,
) -> Option<&'a [TraversalStep]> {
    match path.split_first() {
        None => Some(path),
        Some((TraversalStep::Splat, rest)) if !is_list => within(rest, label, is_list),
        Some((TraversalStep::Any | TraversalStep::Splat, rest)) => Some(rest),
        Some((step, rest)) => (step.member()? == label).then_some(rest),
    }
}

/// A variable's value, if it is a constant that its type leaves as it is.
fn input(call: &Call, name: &str) -> Option<String> {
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
    let is_sensitive = call.module.constant(&kind, "sensitive") == Some(&Value::Bool(true));
    (fits && !is_sensitive).then(|| scalar(value))
}

fn scalar(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), |text| Quoted(text).to_string())
}

fn object_key(label: &str) -> String {
    let is_keyword = matches!(label, "for" | "null" | "true" | "false");
    match hcl_edit::Ident::try_new(label) {
        Ok(_) if !is_keyword => label.to_owned(),
        _ => Quoted(label).to_string(),
    }
}

/// Puts code in parentheses where it would otherwise bind to its new neighbours.
fn enclosed(code: String) -> String {
    use hcl_edit::expr::Expression::{BinaryOp, Conditional, Traversal, UnaryOp};
    match hcl_edit::parser::parse_expr(&code) {
        _ if code.contains("<<") => format!("({code}\n)"),
        Ok(BinaryOp(_) | Conditional(_) | Traversal(_) | UnaryOp(_)) | Err(_) => {
            format!("({code})")
        }
        Ok(_) => code,
    }
}
