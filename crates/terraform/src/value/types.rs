//! Terraform's types, from each place that states them.

use std::collections::BTreeMap;

use serde_json::Value;
use tf2kcc_catalog::model::{Attribute, Shape};

use super::Term;

#[derive(Clone, Debug)]
pub enum ValueType {
    String,
    Number,
    Bool,
    List(Box<ValueType>),
    Set(Box<ValueType>),
    Map(Box<ValueType>),
    Tuple(Vec<ValueType>),
    Object(BTreeMap<String, ValueType>),
    /// Each value has a type of its own.
    Dynamic,
    /// Not known.
    Any,
}

impl ValueType {
    /// From the JSON form that states, plans and schemas use.
    pub fn read(json: &Value) -> Self {
        let inner = || Box::new(Self::read(&json[1]));
        match json.as_str().or(json[0].as_str()) {
            Some("string") => Self::String,
            Some("number") => Self::Number,
            Some("bool") => Self::Bool,
            Some("dynamic") => Self::Dynamic,
            Some("list") => Self::List(inner()),
            Some("set") => Self::Set(inner()),
            Some("map") => Self::Map(inner()),
            Some("tuple") => {
                Self::Tuple(json[1].as_array().into_iter().flatten().map(Self::read).collect())
            }
            Some("object") => Self::Object(each_member(&json[1], Self::read).collect()),
            _ => Self::Any,
        }
    }

    /// From a `block` or a `nested_type` of `providers schema -json`.
    pub fn of_block(block: &Value) -> Self {
        let nested = |holder: &Value, block: &Value| {
            let object = Self::of_block(block);
            match holder["nesting_mode"].as_str() {
                Some("list") => Self::List(object.into()),
                Some("set") => Self::Set(object.into()),
                Some("map") => Self::Map(object.into()),
                _ => object,
            }
        };
        let attributes = each_member(&block["attributes"], |it| match it.get("nested_type") {
            Some(inner) => nested(inner, inner),
            None => Self::read(&it["type"]),
        });
        let blocks = each_member(&block["block_types"], |it| nested(it, &it["block"]));
        Self::Object(attributes.chain(blocks).collect())
    }

    pub fn of_attributes(attributes: &[Attribute]) -> Self {
        let of_one = |attribute: &Attribute| {
            let element = match attribute.shape {
                Shape::String => Self::String,
                Shape::Boolean => Self::Bool,
                Shape::Integer | Shape::Number => Self::Number,
                Shape::Map => Self::Map(Self::String.into()),
                Shape::Object if !attribute.attributes.is_empty() => {
                    Self::of_attributes(&attribute.attributes)
                }
                Shape::Object | Shape::Any => Self::Any,
            };
            match (attribute.list || attribute.shape == Shape::Object, attribute.unordered) {
                (true, true) => Self::Set(element.into()),
                (true, false) => Self::List(element.into()),
                (false, _) => element,
            }
        };
        Self::Object(attributes.iter().map(|it| (it.name.clone(), of_one(it))).collect())
    }

    pub fn guess(value: &Value) -> Self {
        match value {
            Value::Array(items) => Self::Tuple(items.iter().map(Self::guess).collect()),
            Value::Object(_) => Self::Object(each_member(value, Self::guess).collect()),
            _ => Self::Any,
        }
    }

    /// A value of this type in which nothing is empty or null.
    pub fn sample(&self) -> Box<Term> {
        Box::new(match self {
            Self::String => Term::text(""),
            Self::Number => Term::Scalar(0.into()),
            Self::Bool => Term::Scalar(false.into()),
            Self::List(of) => Term::List(of.sample(), vec![*of.sample()]),
            Self::Set(of) => Term::Set(of.sample(), vec![*of.sample()]),
            Self::Map(of) => Term::Map(of.sample(), [("key".to_owned(), *of.sample())].into()),
            Self::Tuple(types) => Term::Tuple(types.iter().map(|of| *of.sample()).collect()),
            Self::Object(types) => {
                Term::Object(types.iter().map(|(name, of)| (name.clone(), *of.sample())).collect())
            }
            Self::Dynamic | Self::Any => Term::Scalar(Value::Null),
        })
    }
}

fn each_member(
    object: &Value,
    read: impl Fn(&Value) -> ValueType,
) -> impl Iterator<Item = (String, ValueType)> {
    object.as_object().into_iter().flatten().map(move |(name, it)| (name.clone(), read(it)))
}
