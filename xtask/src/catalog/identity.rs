//! The fields and annotations that decide which cloud resource an object names.

use tf2kcc_catalog::model::{Compare, Controller, Field, Mapping, Parent};

use super::context::MappingContext;
use super::references;
use super::upstream::kcc::ResourceConfig;

const LOCATIONS: [&str; 3] = ["location", "region", "zone"];

/// Looks at one top-level field of the spec.
pub fn add(context: &MappingContext, field: &mut Field) {
    match (context.controller, context.config) {
        (Controller::Terraform, Some(config)) => from_service_mapping(context, field, config),
        _ => from_path(context, field),
    }
    if !field.identity {
        return;
    }
    (field.omit, field.transform) = (None, None);
    let is_parent = Parent::of_field(&field.name).is_some();
    if let Some(reference) = field.reference.as_mut().filter(|_| is_parent) {
        // By name, nothing in a project could be reconciled while the project's object is not ready.
        reference.prefers_external = true;
        reference.verbatim =
            context.controller == Controller::Terraform && field.name == "projectRef";
        field.compare = Some(Compare::LastSegment);
    }
}

fn from_service_mapping(context: &MappingContext, field: &mut Field, config: &ResourceConfig) {
    let in_id = |attribute: &str| {
        format!("{}{}", config.id_template, config.resource_id.value_template)
            .replace('?', "")
            .contains(&format!("{{{{{attribute}}}}}"))
    };
    let is_parent = |attribute: &str| {
        config
            .resource_references
            .iter()
            .any(|reference| reference.parent && reference.tf_field == attribute)
    };
    if field.name == "resourceID" {
        let target = &config.resource_id.target_field;
        let whole = config.resource_id.value_template.is_empty();
        field.from = vec![if whole { target.clone() } else { format!("{{{target}|last}}") }];
        field.from.retain(|_| context.has(target));
        field.identity = true;
    } else if field.name == "location" && !config.locationality.is_empty() {
        match config.locationality.as_str() {
            "global" => (field.from, field.implied) = (Vec::new(), Some("global".into())),
            "regional" => {
                field.from = vec!["{region|last}".to_owned(), "{@|after:regions}".to_owned()]
            }
            _ => field.from = vec!["{zone|last}".to_owned(), "{@|after:zones}".to_owned()],
        }
        field.identity = true;
    } else {
        field.identity = config
            .hierarchical_references
            .iter()
            .any(|parent| parent.key == field.name)
            || field.from.first().is_some_and(|attribute| in_id(attribute) || is_parent(attribute));
        if field.identity && LOCATIONS.contains(&field.name.as_str()) {
            // Old providers leave it empty when it came from the provider block.
            let collection = format!("{{@|after:{}s}}", field.name);
            field.from = vec![
                format!("{{{}|last}}", field.name),
                collection,
                "{@|after:locations}".to_owned(),
            ];
            field.from.dedup();
        }
    }
}

/// DCL and direct kinds name a resource by the parts of its relative name.
fn from_path(context: &MappingContext, field: &mut Field) {
    let name = field.name.as_str();
    if name == "resourceID" {
        field.from = vec!["{@|last}".to_owned()];
    } else if let Some(parent) = Parent::of_field(name).filter(|_| field.reference.is_some()) {
        parent_from_path(context, field, parent.collection());
    } else if LOCATIONS.contains(&name)
        && field.reference.is_none()
        && (name == "location" || context.spec_schema("location").is_null())
    {
        let attributes = LOCATIONS.iter().filter(|attribute| {
            context.has(attribute) && (**attribute == name || field.from.is_empty())
        });
        field.from = attributes.take(1).map(|attribute| format!("{{{attribute}|last}}")).collect();
        field.from.extend(
            ["locations", "regions", "zones"].map(|collection| format!("{{@|after:{collection}}}")),
        );
    } else if let Some(from) = ancestor(context, field) {
        (field.from, field.each) = (vec![from], None);
    } else if !field.from.first().is_some_and(|attribute| context.resource_type.names(attribute)) {
        return;
    }
    field.identity = true;
}

fn parent_from_path(context: &MappingContext, field: &mut Field, collection: &str) {
    let is_only_parent = Parent::ALL
        .iter()
        .all(|it| it.field() == field.name || context.spec_schema(it.field()).is_null());
    field.from = vec![format!("{{@|root:{collection}}}")];
    if context.has("parent") {
        field.from.push(format!("{{parent|root:{collection}}}"));
    }
    if collection == "projects" {
        // The path may hold the project's number, where the attribute holds its ID.
        if context.has("project") {
            field
                .from
                .insert(if is_only_parent { 0 } else { field.from.len() }, "project".to_owned());
        }
        field.each = Some(
            if context.controller == Controller::Dcl { "projects/{.|last}" } else { "{.|last}" }
                .to_owned(),
        );
    }
}

/// If a reference is to a resource that this one lies below: where its path is found.
fn ancestor(context: &MappingContext, field: &Field) -> Option<String> {
    field.reference.as_ref().filter(|_| !field.list)?;
    let description =
        context.spec_schema(&field.name)["properties"]["external"]["description"].as_str()?;
    let resource_type = context.resource_type;
    let wanted = references::format_in(description).and_then(|format| format.rsplit('/').nth(1));
    let formats = [&resource_type.id_format, &resource_type.import_format];
    let mut ancestors = formats.into_iter().flat_map(|format| format.rsplit('/').skip(2));
    if let Some(collection) = ancestors
        .find(|collection| wanted.is_some_and(|wanted| wanted.eq_ignore_ascii_case(collection)))
    {
        return Some(format!("{{@|through:{collection}}}"));
    }
    let is_the_parent =
        field.required && field.from.is_empty() && resource_type.id_format.starts_with("{{");
    is_the_parent.then(|| "{@|parent}".to_owned())
}

/// The annotations that name the parent, where no field of the spec does.
pub fn annotations(context: &MappingContext, mapping: &Mapping) -> Vec<Field> {
    let annotation = |name: &str, from: Vec<String>| Field {
        name: format!("cnrm.cloud.google.com/{name}"),
        identity: true,
        immutable: true,
        from,
        ..Field::default()
    };
    if let Some(ruled) = context.rules.last(|rule| &rule.annotations) {
        return ruled.into_iter().map(|(name, from)| annotation(&name, from)).collect();
    }
    let has_parent_field =
        mapping.spec.fields.iter().any(|field| field.identity && field.reference.is_some());
    match (context.controller, context.config) {
        (Controller::Terraform, Some(config)) => {
            let containers = config.containers.iter().filter(|container| {
                config.hierarchical_references.is_empty() && context.has(&container.tf_field)
            });
            let from = |container: &super::upstream::kcc::Container| {
                let in_path =
                    (container.tf_field == "project").then(|| "{@|after:projects}".to_owned());
                [format!("{{{}|last}}", container.tf_field)].into_iter().chain(in_path).collect()
            };
            containers
                .map(|container| annotation(&format!("{}-id", container.r#type), from(container)))
                .collect()
        }
        _ if context.has("project") && !has_parent_field => {
            vec![annotation("project-id", vec!["{project|last}".to_owned()])]
        }
        _ => Vec::new(),
    }
}

pub fn is_server_generated(context: &MappingContext) -> bool {
    match (context.controller, context.config) {
        (Controller::Terraform, Some(config)) => {
            !config.server_generated_id_field.is_empty()
                && config.server_generated_id_field == config.resource_id.target_field
        }
        (Controller::Dcl, _) => {
            context.dcl["properties"]["name"]["x-dcl-server-generated-parameter"] == true
        }
        _ => {
            let last = context
                .resource_type
                .id_format
                .rsplit("{{")
                .next()
                .unwrap_or_default()
                .trim_matches(['}', '%']);
            let schemas = &context.resource_type.schemas;
            let is_chosen = |(name, schema): (&String, &super::upstream::schema::Schema)| {
                schema.required && name.ends_with("_id") && context.resource_type.names(name)
            };
            schemas.get(last).is_some_and(|schema| schema.is_output())
                && !schemas.iter().any(is_chosen)
        }
    }
}

/// The attribute that `metadata.name` is written to, unless `spec.resourceID` takes its place.
pub fn object_name(context: &MappingContext, mapping: &Mapping) -> Option<Field> {
    let config = context.config.filter(|_| context.controller == Controller::Terraform)?;
    let attribute = &config.metadata_mapping.name;
    let has_id = mapping.spec.field("resourceID").is_some();
    (context.has(attribute) && (!has_id || mapping.server_generated_id)).then(|| Field {
        name: "name".to_owned(),
        from: vec![attribute.clone()],
        identity: !has_id,
        ..Field::default()
    })
}
