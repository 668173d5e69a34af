//! Check 2: the object names this cloud resource, and its references lead somewhere.
//! That no other object names it too is checked in `pairing`.

use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::model::{Mapping, Parent};
use tf2kcc_catalog::value::is_zero;

use super::codes;
use super::compare::{Leaf, Relation};
use crate::estate::{Subject, identity};
use crate::manifest::Object;
use crate::model::finding::Finding;

pub fn check(subject: &Subject, leaves: &[Leaf]) -> Vec<Finding> {
    let mut findings: Vec<Finding> =
        leaves.iter().filter_map(|leaf| judge(subject, leaf)).collect();
    findings.extend(unnamed_source(subject));
    findings
}

/// What is wrong with an object that names no resource of the sources.
pub fn without_source(object: &Object, catalog: &Catalog) -> Finding {
    let needs_id = |mapping: &Mapping| mapping.server_generated_id;
    let has_id = object.spec()["resourceID"].as_str().is_some_and(|id| !id.is_empty());
    if !has_id && catalog.mappings_of_kind(object.kind()).any(needs_id) {
        let message = format!("Without an ID, Config Connector would create a {}.", object.kind());
        return Finding::new(codes::WOULD_CREATE, message).at("spec.resourceID");
    }
    Finding::new(codes::NO_SOURCE, "No resource of the sources is the one that this object names.")
}

fn is_parent(name: &str) -> bool {
    let annotations = ["/project-id", "/folder-id", "/organization-id"];
    Parent::of_field(name).is_some() || annotations.iter().any(|ending| name.ends_with(ending))
}

fn judge(subject: &Subject, leaf: &Leaf) -> Option<Finding> {
    let is_object_name = leaf.path == "metadata.name";
    Some(match leaf.relation {
        Relation::Unresolved => leaf.finding(codes::UNRESOLVED_REFERENCE, "Its target is not among the verified objects that are applied with it."),
        Relation::Unpublished => leaf.finding(codes::NEVER_RESOLVES, "An adopted target never publishes what this name resolves from, so the object would wait for ever."),
        Relation::Differs if is_object_name && !leaf.identity => {
            let (attribute, name) = (&leaf.attribute, leaf.manifest.clone().unwrap_or_default());
            leaf.finding(codes::NAME_OVERWRITES, format!("Adoption changes `{attribute}` to the object's name, and nothing else."))
                .fix(format!("Accept this, or set `{attribute} = {name}` in Terraform and apply that first."))
        }
        _ if !leaf.identity => return None,
        Relation::Differs if is_object_name => leaf
            .finding(codes::WRONG_IDENTITY, format!("A {} is found by `metadata.name`, which is not its name, so a second one would be created.", subject.mapping.kind))
            .fix("Rename the resource to a valid object name first. Two of one name need a namespace each."),
        Relation::Differs => leaf.finding(codes::WRONG_IDENTITY, "The object names another resource than the source."),
        Relation::Omitted if is_parent(&leaf.field.name) => leaf.finding(codes::PARENT_NOT_STATED, "The namespace would decide where the resource is."),
        Relation::Omitted if leaf.source.as_ref().is_none_or(is_zero) || leaf.source == leaf.field.default => {
            leaf.finding(codes::NOT_STATED, "It is left to a default, although it decides which resource this is.")
        }
        Relation::Omitted => leaf.finding(codes::WRONG_IDENTITY, "Without it, Config Connector would not find the resource and would create one."),
        _ => return None,
    })
}

/// A manifest that agrees with a source without an ID or a parent has proved nothing.
fn unnamed_source(subject: &Subject) -> Option<Finding> {
    let has_value = |field: &tf2kcc_catalog::model::Field| {
        field.read(subject.values.scope()).is_some_and(|value| !is_zero(&value))
    };
    let (parents, others): (Vec<_>, Vec<_>) =
        identity::fields(subject.mapping).partition(|field| is_parent(&field.name));
    let is_needed = |name: &str| ["resourceID", "name", "resourceRef"].contains(&name);
    let lacking = others
        .iter()
        .find(|field| is_needed(&field.name) && !field.from.is_empty() && !has_value(field));
    let has_ancestor = others.iter().any(|field| {
        field.reference.is_some()
            && subject.values.path.matches('/').count() > 3
            && has_value(field)
    });
    let lacks_parent = !has_ancestor && !parents.iter().any(|field| has_value(field));
    let field = lacking.or(parents.first().filter(|_| lacks_parent))?;
    Some(Finding::new(codes::NO_IDENTITY, format!("The source has no value for `{}`.", field.name)))
}
