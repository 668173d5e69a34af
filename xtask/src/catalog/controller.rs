//! What the controller really has of a spec. A CRD promises more: fields that the embedded
//! provider, the DCL schema or the adapter lacks, and any text where the client knows a few.

use serde_json::Value;
use tf2kcc_catalog::dotted::join;
use tf2kcc_catalog::model::{Attribute, Controller, Field, Transform};

use super::context::MappingContext;
use super::position::{Inside, TreePosition};
use super::upstream::adapters::mentions;
use super::upstream::schema::{self, Schema};
use super::upstream::{dcl, squash};

impl<'a> Inside<'a> {
    pub fn root(context: &MappingContext<'a>) -> Self {
        let known = match context.controller {
            Controller::Terraform => {
                let is_read = context.embedded.is_some_and(|it| !it.schemas.is_empty());
                is_read.then(|| Self::Attribute(String::new()))
            }
            Controller::Dcl => Some(Self::Property(context.dcl)),
            Controller::Direct => {
                let spec =
                    context.inputs.kcc.adapters.spec(context.crd.kind, &context.crd.api_version);
                spec.map(|spec| Self::Struct(spec, None))
            }
            Controller::Iam => None,
        };
        known.unwrap_or(Self::Unknown)
    }

    pub fn child(&self, context: &MappingContext<'a>, name: &str) -> Self {
        match self {
            Self::Attribute(block) => attribute(context, block, name),
            // The DCL has references to shared schemas, which are not followed.
            Self::Property(parent) if dcl::object(parent).get("properties").is_none() => {
                Self::Unknown
            }
            Self::Property(parent) => match dcl::property(parent, name) {
                Value::Null => Self::Nowhere,
                property => Self::Property(property),
            },
            Self::Struct(of, _) => {
                let adapters = &context.inputs.kcc.adapters;
                match adapters.member(of, name) {
                    Some(member)
                        if adapters.ignores(of, member)
                            && !mentions(&context.adapter, &member.go_name) =>
                    {
                        Self::Nowhere
                    }
                    Some(member) => {
                        Self::Struct(&member.go_type, adapters.known_values(of, member))
                    }
                    None => Self::Unknown,
                }
            }
            Self::Nowhere | Self::Unknown => Self::Unknown,
        }
    }

    /// The embedded provider's schema of it.
    pub fn schema(&self, context: &MappingContext<'a>) -> Option<(&str, &'a Schema)> {
        let Self::Attribute(path) = self else { return None };
        Some((path, schema::find(&context.embedded?.schemas, path)?))
    }
}

/// The controller drops, without a word, a key that its provider has no attribute for.
fn attribute<'a>(context: &MappingContext, block: &str, key: &str) -> Inside<'a> {
    let Some((config, embedded)) = context.config.zip(context.embedded) else {
        return Inside::Unknown;
    };
    let siblings = match block {
        "" => Some(&embedded.schemas),
        _ => schema::find(&embedded.schemas, block).map(|schema| &schema.children),
    };
    let Some(siblings) = siblings.filter(|siblings| !siblings.is_empty()) else {
        return Inside::Unknown;
    };
    let references = config.resource_references.iter().filter(|it| it.key == key);
    let mut located =
        references.map(|it| it.tf_field.rsplit_once('.').unwrap_or(("", &it.tf_field)));
    let referred = located.find(|(own, _)| *own == block).map(|(_, name)| squash(name));
    let wanted = referred.unwrap_or_else(|| squash(key));
    let path = siblings.keys().find(|name| squash(name) == wanted).map(|name| join(block, name));
    path.filter(|path| !config.ignored_fields.contains(path))
        .map_or(Inside::Nowhere, Inside::Attribute)
}

pub fn add(field: &mut Field, place: &TreePosition, attribute: Option<&Attribute>) {
    match &place.inside {
        Inside::Nowhere if !field.from.is_empty() => {
            field.inert = true;
            field.keep_zero &= field.required || field.identity;
        }
        Inside::Struct(_, Some(values)) if field.allowed.is_empty() => {
            field.known_values = (*values).clone();
            // A default that is newer than the client is what the API takes no value for.
            let idle = attribute.into_iter().flat_map(|attribute| &attribute.idle);
            let newer = idle.filter(|idle| values.iter().all(|value| *idle != value));
            let pairs = Vec::from_iter(newer.map(|idle| (idle.clone(), Value::Null)));
            if field.transform.is_none() && !pairs.is_empty() {
                field.transform = Some(Transform::Table(pairs));
            }
        }
        _ => {}
    }
}

/// Names each field's rivals as the spec does, where the DCL validates that they are not both set.
pub fn add_conflicts(fields: &mut [Field], parent: &Value) {
    let names = Vec::from_iter(fields.iter().map(|field| field.name.clone()));
    for field in fields {
        let rivals = dcl::property(parent, &field.name)["x-dcl-conflicts"].as_array();
        let is_rival = |name: &&String| {
            rivals.into_iter().flatten().any(|it| it == *name || it == name.trim_end_matches("Ref"))
        };
        field.conflicts.extend(names.iter().filter(is_rival).cloned());
    }
}
