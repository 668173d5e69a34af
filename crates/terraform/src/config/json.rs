//! Files in Terraform's JSON syntax.

use std::collections::HashSet;

use anyhow::Result;
use hcl_edit::Span as _;
use hcl_edit::parser::{parse_expr, parse_template};
use hcl_edit::template::Element;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;
use tf2kcc_core::hint::hinted;

use super::references::{self, Reference};
use super::syntax::{Argument, Item, Kind, Span};
use crate::edit::without_elements;

/// A value and where it stands.
struct JsonNode<'a> {
    /// With its key, if it is a member of an object.
    span: Span,
    key: Option<Box<JsonNode<'a>>>,
    start: usize,
    text: &'a str,
    children: Vec<JsonNode<'a>>,
}

pub fn parse(text: &str) -> Result<Vec<Item>> {
    let root = JsonNode::root(text)?;
    let mut items = Vec::new();
    for member in root.members() {
        let keyword = member.name();
        let labels = match keyword.as_str() {
            "resource" | "data" | "ephemeral" | "action" => 2,
            "module" | "output" | "variable" | "provider" | "check" => 1,
            _ => 0,
        };
        add_items(&mut items, &keyword, &[], labels, member);
    }
    Ok(items)
}

/// What to delete so that these items go, with any object that they would leave empty.
pub fn without_items(text: &str, items: &HashSet<Span>) -> Result<Vec<Span>> {
    let mut deletions = Vec::new();
    JsonNode::root(text)?.prune(text, items, &mut deletions);
    Ok(deletions)
}

fn add_items(
    items: &mut Vec<Item>,
    keyword: &str,
    labels: &[&str],
    missing: usize,
    node: &JsonNode,
) {
    if missing > 0 {
        for member in node.members() {
            add_items(items, keyword, &[labels, &[&member.name()]].concat(), missing - 1, member);
        }
    } else if keyword == "locals" {
        items.extend(node.members().into_iter().map(|local| {
            let kind = Kind::Local(local.name());
            let arguments = vec![argument(&kind, "value".into(), local)];
            Item { kind, span: local.span.clone(), body: local.start + 1, arguments }
        }));
    } else {
        items.extend(node.objects().into_iter().map(|body| item(Kind::of(keyword, labels), body)));
    }
}

fn item(kind: Kind, body: &JsonNode) -> Item {
    let mut arguments = Vec::new();
    for member in body.members() {
        match member.name() {
            name if name == "lifecycle" => {
                let nested = |it: &JsonNode| argument(&kind, format!("{name}.{}", it.name()), it);
                arguments.extend(member.members().into_iter().map(nested));
            }
            name => arguments.push(argument(&kind, name, member)),
        }
    }
    Item { kind, span: body.span.clone(), body: body.start + 1, arguments }
}

fn argument(kind: &Kind, name: String, node: &JsonNode) -> Argument {
    let value = node.start..node.span.end;
    let bare = kind.takes_addresses(&name);
    let mut references = Vec::new();
    // A variable's default is no template.
    if !matches!(kind, Kind::Variable(_)) {
        node.add_references(bare, &mut references);
    }
    let is_plain = node.children.is_empty() && !node.text.contains('{');
    let elements = node.children.iter().filter(|child| child.key.is_none());
    Argument {
        name,
        span: node.span.clone(),
        value,
        code: node.sole_expression().map(|(span, _)| span),
        constant: is_plain.then(|| serde_json::from_str(node.text).ok()).flatten(),
        elements: elements.map(|element| element.span.clone()).collect(),
        references,
        expression: None,
    }
}

impl<'a> JsonNode<'a> {
    fn root(text: &'a str) -> Result<Self> {
        // Reading it as a value first bounds the depth.
        let root = serde_json::from_str::<Value>(text).and_then(|_| Self::new(text, text.trim()));
        root.map_err(|error| {
            hinted(error.to_string(), "correct the syntax; `terraform validate` tells more")
        })
    }

    fn new(file: &'a str, text: &'a str) -> serde_json::Result<Self> {
        let start = text.as_ptr().addr() - file.as_ptr().addr();
        let mut children = Vec::new();
        if text.starts_with('[') {
            for element in serde_json::from_str::<Vec<&RawValue>>(text)? {
                children.push(Self::new(file, element.get())?);
            }
        } else if text.starts_with('{') {
            for (key, value) in
                serde_json::Deserializer::from_str(text).deserialize_map(MemberVisitor)?
            {
                let (key, value) = (Self::new(file, key.get())?, Self::new(file, value.get())?);
                let span = key.start..value.span.end;
                children.push(Self { span, key: Some(Box::new(key)), ..value });
            }
        }
        Ok(Self { span: start..start + text.len(), key: None, start, text, children })
    }

    fn name(&self) -> String {
        self.key.as_ref().and_then(|key| key.string()).unwrap_or_default()
    }

    fn string(&self) -> Option<String> {
        serde_json::from_str(self.text).ok()
    }

    /// Wherever blocks are expected, a list of objects may stand for one object.
    fn objects(&self) -> Vec<&Self> {
        match self.text.chars().next() {
            Some('{') => vec![self],
            _ => self.children.iter().flat_map(Self::objects).collect(),
        }
    }

    fn members(&self) -> Vec<&Self> {
        let members = self.objects().into_iter().flat_map(|object| &object.children);
        members.filter(|member| member.name() != "//").collect()
    }

    /// The expression of a string that is one `${…}` and nothing else.
    fn sole_expression(&self) -> Option<(Span, Vec<Reference>)> {
        let template = parse_template(&self.string()?).ok()?;
        let Element::Interpolation(only) = template.as_single_element()? else { return None };
        let (span, offsets) = (only.expr.span()?, self.offsets());
        let mut references = references::in_expression(&only.expr);
        if let Some(reference) = references.first_mut().filter(|first| first.span == span) {
            reference.interpolation = only.span();
        }
        Some((*offsets.get(span.start)?..*offsets.get(span.end)?, references))
    }

    fn add_references(&self, bare: bool, found: &mut Vec<Reference>) {
        for child in &self.children {
            child.key.iter().for_each(|key| key.add_references(bare, found));
            child.add_references(bare, found);
        }
        let Some(text) = self.string() else { return };
        let references = match self.sole_expression() {
            Some((_, references)) => Ok(references),
            None if bare => parse_expr(&text).map(|it| references::in_expression(&it)),
            None => parse_template(&text).map(|it| references::in_template(&it)),
        };
        let offsets = self.offsets();
        for mut reference in references.unwrap_or_default() {
            reference.relocate(|at| offsets.get(at).copied().unwrap_or(self.span.end));
            found.push(reference);
        }
    }

    /// For each byte of a string's value, and for its end, the offset in the file.
    fn offsets(&self) -> Vec<usize> {
        let mut offsets = Vec::new();
        let mut at = 1;
        while let Some(&byte) = self.text.as_bytes().get(at) {
            let unit = self.text.get(at..at + 6).and_then(|escape| escape.strip_prefix("\\u"));
            let (written, decoded) = match unit.map(|unit| u32::from_str_radix(unit, 16)) {
                // Each half of a surrogate pair stands for two of four bytes.
                Some(Ok(unit)) => (6, char::from_u32(unit).map_or(2, char::len_utf8)),
                _ if byte == b'\\' => (2, 1),
                _ => (1, 1),
            };
            offsets.extend(std::iter::repeat_n(self.start + at, decoded));
            at += written;
        }
        offsets
    }

    fn goes(&self, items: &HashSet<Span>) -> bool {
        items.contains(&self.span)
            || (!self.children.is_empty() && self.children.iter().all(|child| child.goes(items)))
    }

    fn prune(&self, text: &str, items: &HashSet<Span>, deletions: &mut Vec<Span>) {
        let list: Vec<_> =
            self.children.iter().map(|it| (it.span.clone(), it.goes(items))).collect();
        deletions.extend(without_elements(text, &list));
        for (child, _) in self.children.iter().zip(list).filter(|(_, (_, goes))| !goes) {
            child.prune(text, items, deletions);
        }
    }
}

/// Reads an object's members in order. Terraform allows a key to repeat.
struct MemberVisitor;

impl<'a> Visitor<'a> for MemberVisitor {
    type Value = Vec<(&'a RawValue, &'a RawValue)>;

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<Map: MapAccess<'a>>(self, mut map: Map) -> Result<Self::Value, Map::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}
