//! Check 1: the API server would accept the object, and so would the controller.

use std::fmt::Write;

use serde_json::{Map, Value};
use tf2kcc_catalog::model::{Field, Mapping, Reference, Shape};
use tf2kcc_catalog::value::is_zero;

use super::codes;
use crate::manifest::{Object, names};
use crate::model::finding::{Code, Finding};

pub fn check(mapping: &Mapping, object: &Object) -> Vec<Finding> {
    let mut check = Check { path: String::new(), findings: Vec::new() };
    let api_version = object.api_version();
    if api_version != mapping.api_version
        && !mapping.also_served.iter().any(|served| served == api_version)
    {
        check.below("apiVersion", |check| check.refuse(format!("must be {}", mapping.api_version)));
    }
    check.below("metadata", |check| check.metadata(&object.json["metadata"]));
    let empty = Value::Object(Map::new());
    check.below("spec", |check| {
        check.element(
            &mapping.spec,
            Some(object.spec()).filter(|spec| !spec.is_null()).unwrap_or(&empty),
        )
    });
    let known = ["apiVersion", "kind", "metadata", "spec", "status"];
    check.no_other_keys(&object.json, |key| known.contains(&key));
    check.findings
}

struct Check {
    path: String,
    findings: Vec<Finding>,
}

impl Check {
    fn below(&mut self, key: &str, step: impl FnOnce(&mut Self)) {
        let length = self.path.len();
        self.path.extend([if length == 0 { "" } else { "." }, key]);
        step(self);
        self.path.truncate(length);
    }

    fn refuse(&mut self, problem: impl std::fmt::Display) {
        self.report(codes::INVALID, format!("`{}` {problem}.", self.path));
    }

    fn report(&mut self, code: &Code, message: String) {
        self.findings.push(Finding::new(code, message).at(&self.path));
    }

    fn require(&mut self, holds: bool, problem: &str) {
        if !holds {
            self.refuse(problem);
        }
    }

    fn no_other_keys(&mut self, object: &Value, is_known: impl Fn(&str) -> bool) {
        for key in object.as_object().into_iter().flat_map(Map::keys).filter(|key| !is_known(key)) {
            self.below(key, |check| check.refuse("is not a field of the kind"));
        }
    }

    fn metadata(&mut self, metadata: &Value) {
        self.below("name", |check| {
            check.require(
                metadata["name"].as_str().is_some_and(names::is_object_name),
                "is not a valid object name",
            )
        });
        let namespace = &metadata["namespace"];
        self.below("namespace", |check| {
            check.require(
                namespace.is_null() || namespace.as_str().is_some_and(names::is_namespace),
                "is not a valid namespace",
            )
        });
        for (map, is_valid) in
            [("labels", names::is_label_value as fn(&str) -> bool), ("annotations", |_| true)]
        {
            self.below(map, |check| {
                check
                    .require(metadata[map].is_null() || metadata[map].is_object(), "must be a map");
                for (key, value) in metadata[map].as_object().into_iter().flatten() {
                    check.below(key, |check| {
                        check.require(
                            names::is_key(key) && value.as_str().is_some_and(is_valid),
                            "must have a valid key and text as its value",
                        )
                    });
                }
            });
        }
    }

    fn field(&mut self, field: &Field, value: &Value) {
        match value {
            _ if field.not_installed => self.refuse("is not a field of the kind"),
            Value::Array(items) if field.list => {
                let length = self.path.len();
                for (index, item) in items.iter().enumerate() {
                    let _ = write!(self.path, "[{index}]");
                    self.element(field, item);
                    self.path.truncate(length);
                }
            }
            _ if field.list => self.refuse("must be a list"),
            _ => self.element(field, value),
        }
    }

    fn element(&mut self, field: &Field, value: &Value) {
        if let Some(reference) = &field.reference {
            return self.reference(reference, value);
        }
        match (field.shape, value) {
            _ if field.secret => self.secret(value),
            (Shape::Object, Value::Object(members)) => self.object(field, value, members),
            (Shape::Map, Value::Object(members)) => {
                let entries = members.iter().zip(field.fields.iter().cycle());
                entries.for_each(|((key, value), values)| {
                    self.below(key, |check| check.field(values, value))
                });
            }
            (Shape::String, Value::String(_))
            | (Shape::Boolean, Value::Bool(_))
            | (Shape::Number, Value::Number(_)) => self.scalar(field, value),
            (Shape::Integer, Value::Number(_))
                if tf2kcc_catalog::value::coerce(value, Shape::Integer).is_i64() =>
            {
                self.scalar(field, value)
            }
            (Shape::Any, _) => {}
            (shape, _) => {
                self.refuse(format!("must be of type {}", format!("{shape:?}").to_lowercase()))
            }
        }
    }

    fn object(&mut self, field: &Field, value: &Value, members: &Map<String, Value>) {
        // The API server drops a null before it validates.
        let get = |name: &str| members.get(name).filter(|value| !value.is_null());
        let mut known = 0;
        for child in &field.fields {
            let member = (known < members.len()).then(|| members.get(&child.name)).flatten();
            known += usize::from(member.is_some());
            match member.filter(|value| !value.is_null()) {
                Some(value) => self.below(&child.name, |check| check.field(child, value)),
                None if child.required => {
                    self.below(&child.name, |check| check.refuse("is required"))
                }
                None => {}
            }
        }
        let is_set = |name: &str| get(name).is_some_and(|value| !is_zero(value));
        for child in field.fields.iter().filter(|child| !child.conflicts.is_empty()) {
            let rivals = child.conflicts.iter().filter(|rival| **rival > child.name);
            for rival in rivals.filter(|rival| is_set(rival) && is_set(&child.name)) {
                let message = format!("The controller refuses it together with `{rival}`.");
                self.below(&child.name, |check| check.report(codes::EXCLUSIVE_FIELDS, message));
            }
        }
        if known < members.len() {
            self.no_other_keys(value, |key| field.field(key).is_some());
        }
        let stated = field.one_of.iter().filter(|name| get(name).is_some()).count();
        if stated > 1
            || (stated == 0
                && !field.one_of.is_empty()
                && !field.one_of.iter().any(String::is_empty))
        {
            self.refuse(format!(
                "must have exactly one of {}",
                field.one_of.join(", ").trim_end_matches([',', ' '])
            ));
        }
    }

    fn scalar(&mut self, field: &Field, value: &Value) {
        if !field.allowed.is_empty() && !field.allowed.contains(value) {
            self.refuse(format!("must be one of {}", Value::from(field.allowed.clone())));
        }
        let is_unknown =
            |text: &&str| !text.is_empty() && field.known_values.iter().all(|known| known != text);
        if !field.known_values.is_empty() && value.as_str().filter(is_unknown).is_some() {
            let known = field.known_values.join(", ");
            self.report(codes::UNKNOWN_VALUE, format!("The controller knows only {known}."));
        }
        if let Some((pattern, text)) = field.pattern.as_ref().zip(value.as_str())
            && !matches_pattern(pattern, text)
        {
            self.refuse(format!("must match {pattern}"));
        }
        let length = value.as_str().zip(field.max_length);
        self.require(
            length.is_none_or(|(text, most)| text.chars().count() as u64 <= most),
            "is too long",
        );
        let is_in_range = |number: f64| {
            field.minimum.is_none_or(|least| number >= least)
                && field.maximum.is_none_or(|most| number <= most)
        };
        self.require(value.as_f64().is_none_or(is_in_range), "is out of range");
    }

    fn reference(&mut self, reference: &Reference, value: &Value) {
        let has = |key: &str| !value[key].is_null();
        let is_text = value.as_object().is_some_and(|members| {
            members.values().all(|member| member.is_string() || member.is_null())
        });
        self.require(
            is_text && has("name") != has("external") && !(has("external") && has("namespace")),
            "must have either `name` or `external`",
        );
        self.require(
            has("kind") || !(reference.requires_kind || (reference.names_kind && has("name"))),
            "must have `kind`",
        );
        self.require(!(reference.external_only && has("name")), "takes only `external`");
        self.no_other_keys(value, |key| {
            ["name", "namespace", "external"].contains(&key)
                || reference.extra_keys.iter().any(|extra| extra == key)
        });
    }

    fn secret(&mut self, value: &Value) {
        let key_ref = &value["valueFrom"]["secretKeyRef"];
        let is_reference = key_ref["name"].is_string() && key_ref["key"].is_string();
        self.require(
            value["value"].is_string() != is_reference,
            "must have either `value` or `valueFrom.secretKeyRef`",
        );
        self.no_other_keys(value, |key| key == "value" || key == "valueFrom");
    }
}

/// The catalog has a handful of patterns, and each is compiled once for each thread.
fn matches_pattern(pattern: &str, text: &str) -> bool {
    thread_local!(static COMPILED: std::cell::RefCell<std::collections::HashMap<String, Option<regex::Regex>>> = Default::default());
    COMPILED.with_borrow_mut(|compiled| {
        let regex =
            compiled.entry(pattern.to_owned()).or_insert_with(|| regex::Regex::new(pattern).ok());
        regex.as_ref().is_none_or(|regex| regex.is_match(text))
    })
}
