//! The facts of a CustomResourceDefinition. The generator and `--crds` both read them here.

use serde_json::Value;

use super::model::{Field, Reference, Shape};

pub const GROUP_SUFFIX: &str = ".cnrm.cloud.google.com";

/// The most stable version of a Config Connector kind that its CRD serves.
pub struct Crd<'a> {
    pub kind: &'a str,
    pub api_version: String,
    pub also_served: Vec<String>,
    /// The OpenAPI schema of the whole object.
    pub schema: &'a Value,
}

impl<'a> Crd<'a> {
    pub fn parse(document: &'a Value) -> Option<Self> {
        let spec = &document["spec"];
        let group = spec["group"].as_str().filter(|group| group.ends_with(GROUP_SUFFIX))?;
        let served =
            spec["versions"].as_array()?.iter().filter(|version| version["served"] == true);
        let version = served
            .clone()
            .max_by_key(|version| (version["name"] != "v1alpha1", version["storage"] == true))?;
        Some(Self {
            kind: spec["names"]["kind"].as_str()?,
            api_version: format!("{group}/{}", version["name"].as_str()?),
            also_served: served
                .filter(|other| other["name"] != version["name"])
                .filter_map(|other| Some(format!("{group}/{}", other["name"].as_str()?)))
                .collect(),
            schema: &version["schema"]["openAPIV3Schema"],
        })
    }

    pub fn spec(&self) -> Field {
        Field { shape: Shape::Object, ..field("", &self.schema["properties"]["spec"]) }
    }
}

fn field(name: &str, schema: &Value) -> Field {
    let list = schema["type"] == "array";
    let element = if list { &schema["items"] } else { schema };
    let has = |key: &str| element["properties"].get(key).is_some();
    let mut field = Field {
        name: name.to_owned(),
        list,
        shape: shape(element),
        immutable: schema["description"].as_str().is_some_and(|text| text.starts_with("Immutable"))
            || cel_rules(schema).any(|rule| rule == "self == oldSelf"),
        default: schema.get("default").cloned(),
        default_in_crd: schema.get("default").is_some(),
        allowed: element["enum"].as_array().cloned().unwrap_or_default(),
        pattern: element["pattern"].as_str().map(str::to_owned),
        max_length: element["maxLength"].as_u64(),
        minimum: element["minimum"].as_f64(),
        maximum: element["maximum"].as_f64(),
        ..Field::default()
    };
    if element["properties"]["external"]["type"] == "string" {
        field.shape = Shape::String;
        field.reference = Some(reference(element));
    } else if has("value")
        && element["properties"]["valueFrom"]["properties"].get("secretKeyRef").is_some()
    {
        field.shape = Shape::String;
        field.secret = true;
    } else if field.shape == Shape::Map {
        field.fields = vec![self::field("", &element["additionalProperties"])];
    } else {
        field.fields = children(element);
        field.one_of = one_of(element);
    }
    field
}

fn shape(schema: &Value) -> Shape {
    match schema["type"].as_str() {
        Some("string") => Shape::String,
        Some("boolean") => Shape::Boolean,
        Some("integer") => Shape::Integer,
        Some("number") => Shape::Number,
        Some("object") if schema["additionalProperties"].is_object() => Shape::Map,
        Some("object")
            if schema["properties"].is_object()
                || schema["x-kubernetes-preserve-unknown-fields"] != true =>
        {
            Shape::Object
        }
        _ => Shape::Any,
    }
}

fn children(schema: &Value) -> Vec<Field> {
    let properties = schema["properties"].as_object().into_iter().flatten();
    let child = |(name, inner): (&String, &Value)| Field {
        required: required(schema).any(|key| key == name),
        ..field(name, inner)
    };
    properties.map(child).collect()
}

fn reference(schema: &Value) -> Reference {
    let keys = schema["properties"].as_object().into_iter().flatten().map(|(key, _)| key);
    let mut branches = schema["oneOf"].as_array().into_iter().flatten();
    Reference {
        names_kind: branches.any(|branch| required(branch).any(|key| key == "kind")),
        requires_kind: required(schema).any(|key| key == "kind"),
        extra_keys: keys
            .filter(|key| !["external", "name", "namespace"].contains(&key.as_str()))
            .cloned()
            .collect(),
        external_only: schema["properties"].get("name").is_none()
            || required(schema).any(|key| key == "external"),
        ..Reference::default()
    }
}

/// Config Connector says "exactly one of" with `oneOf`, or with a CEL rule made of `has(self.X)`.
fn one_of(schema: &Value) -> Vec<String> {
    let branches = schema["oneOf"].as_array().into_iter().flatten();
    let mut names: Vec<String> =
        branches.map(|branch| required(branch).next().unwrap_or_default().to_owned()).collect();
    for rule in cel_rules(schema) {
        let tested = rule.split("has(self.").skip(1).filter_map(|rest| rest.split(')').next());
        names.extend(tested.map(str::to_owned));
    }
    names
}

fn required(schema: &Value) -> impl Iterator<Item = &str> {
    schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str)
}

fn cel_rules(schema: &Value) -> impl Iterator<Item = &str> {
    schema["x-kubernetes-validations"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|rule| rule["rule"].as_str())
}
