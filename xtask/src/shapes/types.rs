//! The facts about each field of a request, from its schema and its protocol buffer side by side.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use heck::ToUpperCamelCase;
use regex::Regex;
use tf2kcc_catalog::shapes::{Fact, ServiceShapes};

use super::ShapeRules;
use upstream::discovery::{ApiSchema, DiscoveryDocument};
use upstream::protos::{ProtoField, Protos, field_key};

/// Compute's numbers are digests of the names, and no request has them.
const LARGEST_ENUM_NUMBER: usize = 1000;

fn words(pattern: &str) -> Regex {
    Regex::new(&format!("(?i-u){}", pattern.replace(' ', r"\s+"))).expect("a valid pattern")
}

static OUTPUT: LazyLock<Regex> = LazyLock::new(|| words(r"^\[?output(-|\s)only"));
static DEFAULTS_TO_ZERO: LazyLock<Regex> = LazyLock::new(|| {
    words(
        r#"default(s to|( value)? is|:) [`"']?(false|0|zero|disabled)[`"']?([.,]?$|[.,]\s)|(false|disabled) by default"#,
    )
});
static UNORDERED: LazyLock<Regex> = LazyLock::new(|| {
    words(
        r"\bunordered\b|order(ing)? (does not|doesn't) matter|order is (not significant|irrelevant)",
    )
});
static HAS_DEFAULT_IF_ABSENT: LazyLock<Regex> =
    LazyLock::new(|| words(r"if [\w` ]{0,40}(not set|unset), a \*?default"));

pub struct TypeWalk<'a> {
    pub service: &'a str,
    pub document: &'a DiscoveryDocument,
    pub protos: &'a Protos,
    pub rules: &'a ShapeRules,
    pub shapes: &'a mut ServiceShapes,
}

impl TypeWalk<'_> {
    /// Adds a type of the document, and all that it holds.
    pub fn add_named(&mut self, name: &str, message: Option<String>) {
        if let Some(schema) = self.document.schemas.get(name) {
            let message = message.or_else(|| self.protos.message_of(name, &self.document.version));
            self.add(name, schema, message.as_deref());
        }
    }

    fn add(&mut self, name: &str, schema: &ApiSchema, message: Option<&str>) {
        if self.shapes.types.contains_key(name) {
            return;
        }
        self.shapes.types.insert(name.to_owned(), BTreeMap::new());
        let fields = schema.properties.iter().map(|(field, schema)| {
            (field.clone(), self.describe(name, field, schema, message).join(" "))
        });
        let fields = fields.filter(|(_, words)| !words.is_empty()).collect();
        self.shapes.types.insert(name.to_owned(), fields);
    }

    fn describe(
        &mut self,
        owner: &str,
        field: &str,
        schema: &ApiSchema,
        message: Option<&str>,
    ) -> Vec<String> {
        let (protos, document) = (self.protos, self.document);
        let proto = message.and_then(|it| protos.messages.get(it)?.get(&field_key(field)));
        let target = message.zip(proto).and_then(|(it, own)| protos.resolve(it, &own.type_name));
        let inner = schema.items.as_deref().or(schema.additional_properties.as_deref());
        let inner = inner.unwrap_or(schema);
        let named = inner.reference.as_ref().and_then(|name| document.schemas.get(name));
        let values = target.as_ref().and_then(|name| protos.enums.get(name));

        let is_ruled = |rules: &[String]| {
            let names = [self.service, "*"].map(|it| format!("{it} {}.{field}", short(owner)));
            names.iter().any(|name| rules.contains(name))
        };
        let is_output = schema.read_only || OUTPUT.is_match(&schema.description);
        let is_single = std::ptr::eq(inner, schema);
        let is_count = matches!(&*schema.json_type, "boolean" | "integer" | "number")
            || schema.format.ends_with("int64");
        let is_zero = (is_count || is_single && values.is_some())
            && proto.is_some_and(|it| has_no_presence(it, values.is_some()))
            || (is_count || schema.format == "google-duration")
                && DEFAULTS_TO_ZERO.is_match(&schema.description)
                && !proto.is_some_and(|it| it.is_in_oneof);
        let has_presence = is_single
            && (proto.is_some_and(|it| it.is_in_oneof)
                || named.is_some_and(|it| {
                    it.properties.is_empty() && it.additional_properties.is_none()
                        || HAS_DEFAULT_IF_ABSENT.is_match(&schema.description)
                }));
        let is_set = schema.items.is_some()
            && (proto.is_some_and(|it| it.is_unordered) || UNORDERED.is_match(&schema.description));
        let is_data =
            inner.json_type == "any" || named.unwrap_or(inner).additional_properties.is_some();
        let facts = [
            (Fact::Output, is_output),
            (Fact::Zero, is_zero || is_ruled(&self.rules.zeros)),
            (Fact::Presence, has_presence),
            (Fact::Set, is_set || is_ruled(&self.rules.sets)),
            (Fact::Map, schema.additional_properties.is_some()),
            (Fact::Data, is_data),
        ];
        let mut words: Vec<String> =
            facts.iter().filter(|(_, holds)| *holds).map(|(it, _)| it.word().into()).collect();

        let defaults = self.rules.defaults.iter().filter(|it| is_ruled(std::slice::from_ref(it.0)));
        words.extend(defaults.map(|(_, value)| format!("={value}")));

        let type_name = match (&inner.reference, values) {
            _ if is_data => None,
            (Some(name), _) => {
                self.add_named(name, target);
                Some(name.clone())
            }
            (None, Some(values)) => self.add_enum(&target.unwrap_or_default(), values),
            (None, None) if inner.properties.is_empty() => None,
            (None, None) => {
                let name = format!("{owner}{}", field.to_upper_camel_case());
                self.add(&name, inner, target.as_deref());
                Some(name)
            }
        };
        words.extend(type_name.map(|name| format!("#{name}")));
        words
    }

    fn add_enum(&mut self, full_name: &str, values: &BTreeMap<usize, String>) -> Option<String> {
        let last = *values.keys().next_back().filter(|it| **it <= LARGEST_ENUM_NUMBER)?;
        let names = (0..=last).map(|number| values.get(&number).map_or("-", String::as_str));
        let names = Vec::from_iter(names).join(" ");
        let own = &full_name[full_name.find(char::is_uppercase)?..];
        // Two packages may use one name, and a message may have it too.
        let is_free = self.shapes.enums.get(own).is_none_or(|known| *known == names);
        let name = if is_free { own } else { full_name };
        self.shapes.enums.insert(name.to_owned(), names);
        Some(name.to_owned())
    }
}

/// Only a plain scalar or enum of proto3 cannot tell its zero from its absence.
fn has_no_presence(field: &ProtoField, is_enum: bool) -> bool {
    let is_scalar = !field.type_name.contains(char::is_uppercase);
    !field.is_optional && !field.is_in_oneof && (is_scalar || is_enum)
}

/// `Policy` for `GoogleIamV1Policy`.
fn short(type_name: &str) -> &str {
    type_name.strip_prefix("GoogleIamV1").unwrap_or(type_name)
}
