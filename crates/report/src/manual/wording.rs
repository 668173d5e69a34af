//! The catalog's facts as sentences.

use tf2kcc_catalog::model::{
    Compare, Condition, Controller, Grants, Mapping, Omitted, Reason, Role, Transform,
};

pub fn controller(controller: Controller) -> &'static str {
    match controller {
        Controller::Terraform => "terraform",
        Controller::Dcl => "dcl",
        Controller::Direct => "direct",
        Controller::Iam => "iam",
    }
}

pub fn first_reconcile(mapping: &Mapping) -> &'static str {
    match mapping.omitted {
        Some(Omitted::Kept) => "An omitted field keeps its live value, except in a list's element.",
        Some(Omitted::Cleared) => "An omitted field is set to its default, or to zero.",
        None => "Not checked, so every resource is at best `review` (unchecked-controller).",
    }
}

pub fn grants(grants: Grants) -> &'static str {
    match grants {
        Grants::Member => "The grant becomes one object.",
        Grants::Binding | Grants::Policy => {
            "Each grant becomes an object of its own, and nothing removes other grants any more (iam-authoritative)."
        }
        Grants::AuditConfig => "The service's audit settings become one object.",
    }
}

/// Why an attribute needs no field.
pub fn role(role: Role) -> Option<&'static str> {
    match role {
        Role::Configurable => None,
        Role::Output => Some("GCP sets it, and ignores it in a request"),
        Role::Client => Some(Reason::Client.describe()),
        Role::Name => Some("it is a part of the resource's name, which the object states"),
        Role::Alias => Some("another attribute, or another resource, says the same"),
    }
}

pub fn transform(transform: &Transform) -> String {
    match transform {
        Transform::Json => "JSON in a string becomes its structure".into(),
        Transform::Base64 => "Base64 becomes the text that it stands for".into(),
        Transform::KeyValues => "a map becomes a list of keys and values".into(),
        Transform::KeyedBy(key) => format!("a list of blocks becomes a map by `{key}`"),
        Transform::DurationParts => "a duration becomes seconds and nanos".into(),
        Transform::Seconds => "\"3600s\" becomes 3600".into(),
        Transform::Duration => "3600 becomes \"3600s\"".into(),
        Transform::Presence => "a block becomes whether it is there".into(),
        Transform::Block => "true becomes an empty block".into(),
        Transform::NameValues => "a map becomes a list of names and values".into(),
        Transform::MapByName => "a list of names and values becomes a map".into(),
        Transform::Days => "2 days become \"172800s\"".into(),
        Transform::TypedValues => "Firestore's typed values become plain ones".into(),
        Transform::Not => "true becomes false, and false true".into(),
        Transform::Table(pairs) => {
            Vec::from_iter(pairs.iter().map(|(from, to)| format!("{from} becomes {to}"))).join(", ")
        }
    }
}

pub fn comparison(compare: Compare) -> &'static str {
    match compare {
        Compare::Link => "a URL equals the relative name in it",
        Compare::LastSegment => "a path equals the ID at its end",
        Compare::Parent(_) => "the relative name equals the bare ID",
        Compare::IgnoreCase => "letter case does not count",
        Compare::Json => "as JSON, whatever the layout",
    }
}

/// A clause such as "`tier` is "BASIC" and …"; "always" if there is no condition.
pub fn conditions(all: &[Condition]) -> String {
    if all.is_empty() {
        return "always".to_owned();
    }
    Vec::from_iter(all.iter().map(condition)).join(" and ")
}

fn condition(it: &Condition) -> String {
    let either = |yes: &'static str, no: &'static str| if it.not { no } else { yes };
    let is = either("is", "is not");
    let test = match (&it.is, &it.contains) {
        (Some(value), _) => format!("{is} `{value}`"),
        (_, Some(part)) => format!("{} `{part}`", either("contains", "lacks")),
        _ if it.present => format!("{is} present"),
        _ => format!("{is} set"),
    };
    match it {
        Condition { source: Some(path), .. } => format!("`{path}` {test}"),
        Condition { spec: Some(path), .. } => format!("`spec.{path}` {test}"),
        Condition { label: Some(key), .. } if key == "*" => {
            format!("it has {}", either("labels", "no labels"))
        }
        Condition { label: Some(key), .. } => {
            format!("it {} the label `{key}`", either("has", "lacks"))
        }
        Condition { adjusted: Some(name), .. } => {
            format!("{} resource changes `{name}`", either("another", "no other"))
        }
        Condition { kcc: Some(range), .. } => format!("Config Connector {is} `{range}`"),
        Condition { any, .. } => {
            format!(
                "{}({})",
                either("", "not "),
                Vec::from_iter(any.iter().map(condition)).join(" or ")
            )
        }
    }
}
