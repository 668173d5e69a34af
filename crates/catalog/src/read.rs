//! Finds a field's value in a source.

use std::borrow::Cow;

use serde_json::Value;

use super::ignored::FieldId;
use super::model::{Field, Mapping, Shape};
use super::template::{self, is_template};
use super::value::{coerce, elements, is_zero, lookup, relative};

/// A resource's attributes, and the two names that templates know it by.
#[derive(Clone, Debug, Default)]
pub struct Values {
    pub attributes: Value,
    /// `{@}`: its relative resource name.
    pub path: String,
    /// `{@id}`: what `spec.resourceID` says.
    pub id: String,
    /// The attributes that other resources change.
    pub adjusted: Vec<String>,
    /// The fields that the manifest leaves to another system.
    pub free: Vec<FieldId>,
}

impl Values {
    pub fn new(mapping: &Mapping, attributes: Value) -> Self {
        let mut values = Self { attributes, ..Self::default() };
        let ruled = values.scope().first(&mapping.path);
        let id_attribute = || {
            values.attributes["id"]
                .as_str()
                .filter(|_| mapping.path.is_empty())
                .map(|id| relative(id).to_owned())
        };
        values.path = ruled.or_else(id_attribute).unwrap_or_default();
        let id_field = mapping
            .spec
            .field("resourceID")
            .or(mapping.object_name.as_ref().filter(|field| field.identity));
        values.id = id_field
            .and_then(|field| field.read(values.scope())?.as_str().map(str::to_owned))
            .unwrap_or_default();
        values
    }

    pub fn scope(&self) -> Scope<'_> {
        Scope { values: self, block: &self.attributes }
    }
}

/// The block that attribute paths start at. A path that starts with `/` starts at the resource.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub values: &'a Values,
    pub block: &'a Value,
}

impl<'a> Scope<'a> {
    pub fn within<'b>(self, block: &'b Value) -> Scope<'b>
    where
        'a: 'b,
    {
        Scope { values: self.values, block }
    }

    pub fn get(self, path: &str) -> Option<&'a Value> {
        match path.strip_prefix('/') {
            Some(path) => lookup(&self.values.attributes, path),
            None => lookup(self.block, path),
        }
    }

    pub fn variable(self, name: &str) -> Option<Cow<'a, str>> {
        match name {
            "@" => Some(self.values.path.as_str().into()),
            "@id" => Some(self.values.id.as_str().into()),
            _ => match self.get(name)? {
                Value::String(text) => Some(text.into()),
                number @ Value::Number(_) => Some(number.to_string().into()),
                _ => None,
            },
        }
    }

    pub fn render(self, template: &str) -> Option<String> {
        template::render(template, |name| self.variable(name))
    }

    /// The first of several templates that has a value.
    pub fn first(self, templates: &[String]) -> Option<String> {
        templates.iter().find_map(|template| self.render(template))
    }
}

impl Field {
    /// Whether its values have fields of their own, which are read from a block of the source.
    pub fn is_block(&self) -> bool {
        self.shape == Shape::Object
    }

    /// For a map of blocks: the description of its values.
    pub fn map_blocks(&self) -> Option<&Field> {
        self.fields
            .first()
            .filter(|values| self.shape == Shape::Map && values.is_block() && !values.list)
    }

    /// Whether it is an object that the provider has flattened into the block around it.
    pub fn is_virtual(&self) -> bool {
        self.is_block() && !self.choice && self.from == ["."]
    }

    /// Whether the source has nothing for it, and the catalog nothing to put in its place.
    /// Most fields of most resources are so, and this is much cheaper than reading them.
    pub fn is_plainly_unset(&self, scope: Scope) -> bool {
        let adds_nothing = self.implied.is_none()
            && self.default.is_none()
            && self.transform.is_none()
            && !self.required;
        let is_unset = |from: &String| {
            let is_nothing = |value: &Value| {
                value.is_null()
                    || (!self.keep_zero
                        && (*value == "" || value.as_array().is_some_and(Vec::is_empty)))
            };
            !is_template(from) && scope.get(from).is_none_or(is_nothing)
        };
        adds_nothing && self.from != ["."] && self.from.iter().all(is_unset)
    }

    /// The source's value as it stands: that of the first `from` that is set, else a zero.
    pub fn raw<'a>(&self, scope: Scope<'a>) -> Option<Cow<'a, Value>> {
        let mut zero = None;
        for from in &self.from {
            if is_template(from) {
                if let Some(text) = scope.render(from) {
                    return Some(Cow::Owned(text.into()));
                }
            } else if let Some(value) = scope.get(from).filter(|value| !value.is_null()) {
                if !is_zero(value) {
                    return Some(Cow::Borrowed(value));
                }
                zero = zero.or(Some(value));
            }
        }
        let implied = self.implied.as_ref().filter(|_| zero.is_none_or(|zero| zero == ""));
        implied.cloned().map(Cow::Owned).or(zero.map(Cow::Borrowed))
    }

    /// The source's value in the field's type. Blocks stay blocks; a reference or a secret is its text.
    pub fn read<'a>(&self, scope: Scope<'a>) -> Option<Cow<'a, Value>> {
        let mut value = self.raw(scope)?;
        if let Some(transform) = &self.transform {
            value = Cow::Owned(transform.to_spec(&value).filter(|value| !value.is_null())?);
        }
        let is_unset = value.as_str() == Some("");
        if self.list && is_unset {
            return Some(Cow::Owned(Value::Array(Vec::new())));
        }
        if self.is_block() || self.map_blocks().is_some() {
            let is_absent = !self.list && (is_unset || elements(&value).is_empty());
            return (!is_absent).then_some(value);
        }
        let is_typed = matches!(
            (self.shape, &*value),
            (Shape::String, Value::String(_)) | (Shape::Boolean, Value::Bool(_))
        );
        if is_typed && !self.list && self.each.is_none() {
            return Some(value);
        }
        let typed = match elements(&value) {
            items if self.list => items.iter().map(|item| self.scalar(item, scope)).collect(),
            _ if self.shape == Shape::Any => value.into_owned(),
            [] => return None,
            [item] if !item.is_null() => self.scalar(item, scope),
            _ => value.into_owned(),
        };
        (!typed.is_null()).then_some(Cow::Owned(typed))
    }

    fn scalar(&self, value: &Value, scope: Scope) -> Value {
        if let Some(text) = self.each.as_ref().and_then(|each| scope.within(value).render(each)) {
            return text.into();
        }
        match (self.shape, value, self.fields.first()) {
            // The provider stores an empty string in a list or a map as null.
            (Shape::String, Value::Null, _) => "".into(),
            (Shape::Map, Value::Object(members), Some(values)) if !values.list => members
                .iter()
                .map(|(key, value)| (key.clone(), values.scalar(value, scope)))
                .collect(),
            _ => coerce(value, self.shape),
        }
    }
}
