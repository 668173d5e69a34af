//! Mappings for Terraform's IAM resources. A family is the types that share a prefix, such as
//! `google_pubsub_topic_iam`; every form of it is converted one grant at a time.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use tf2kcc_catalog::model::{
    Attribute, Compare, Condition, Controller, Field, Grants, Hazard, Mapping, Omitted, Parent,
    Reference, Role, Severity, Shape,
};

use super::upstream::kcc::ResourceConfig;
use super::{Inputs, attributes};

pub const FORMS: [(&str, Grants); 4] = [
    ("_member", Grants::Member),
    ("_binding", Grants::Binding),
    ("_policy", Grants::Policy),
    ("_audit_config", Grants::AuditConfig),
];

/// The resource that a family grants on.
#[derive(Default)]
pub struct GrantTarget {
    kind: String,
    /// Templates over the grant for the resource's import ID.
    from: Vec<String>,
    /// A template over the resource for the same.
    resolves: String,
    conditions: bool,
}

/// The families whose target Config Connector can grant on.
pub fn targets(inputs: &Inputs) -> BTreeMap<String, GrantTarget> {
    let configs = inputs
        .kcc
        .resource_configs
        .values()
        .flatten()
        .filter(|config| inputs.kcc.controllers.contains_key(&config.kind));
    let mut targets: BTreeMap<String, GrantTarget> =
        configs.filter_map(|config| from_service_mapping(inputs, config)).collect();
    for (family, _) in inputs.rules.all().filter(|(subject, _)| subject.ends_with("_iam")) {
        let Some(rule) = inputs.rules.get(family) else { continue };
        let target = targets.entry(family.to_owned()).or_insert_with(|| GrantTarget {
            resolves: "{@}".to_owned(),
            ..GrantTarget::default()
        });
        target.kind = rule.target_kind.clone().unwrap_or(target.kind.clone());
        target.resolves = rule.target_resolves.clone().unwrap_or(target.resolves.clone());
        target.conditions = rule.conditions.unwrap_or(target.conditions);
        if !rule.target.is_empty() {
            target.from = rule.target.clone();
        }
    }
    targets
}

fn from_service_mapping(inputs: &Inputs, config: &ResourceConfig) -> Option<(String, GrantTarget)> {
    let iam = config.iam_config.as_ref()?;
    let schemas = &inputs.types.get(&iam.policy_member_name)?.schemas;
    let attribute = &iam.reference_field.name;
    // The provider stores the target as it was typed or as a whole path, by version.
    let mut from = vec![format!("{{{attribute}|relative|starts:projects/}}")];
    if let Some((ancestors, _)) = config.id_template.rsplit_once('/') {
        let ancestors = ancestors.replace("{{", "{").replace("}}", "|last}");
        if tf2kcc_catalog::template::variables(&ancestors)
            .all(|variable| schemas.contains_key(variable))
        {
            from.push(format!("{ancestors}/{{{attribute}|last}}"));
        }
    }
    let target = GrantTarget {
        kind: config.kind.clone(),
        from,
        resolves: "{@}".to_owned(),
        conditions: iam.supports_conditions,
    };
    Some((iam.policy_member_name.strip_suffix("_member")?.to_owned(), target))
}

/// The mapping of a family's grants to `IAMPolicyMember`, or of its audit settings to `IAMAuditConfig`.
pub fn mapping(
    inputs: &Inputs,
    family: &str,
    target: &GrantTarget,
    form: Grants,
) -> Result<Mapping> {
    let (kind, name, terraform_type) = match form {
        Grants::AuditConfig => {
            ("IAMAuditConfig", format!("{family}_audit_config"), format!("{family}_audit_config"))
        }
        _ => ("IAMPolicyMember", family.to_owned(), format!("{family}_member")),
    };
    let crd = inputs.kcc.crd(kind).context("there is no such CRD")?;
    let rules = inputs.rules.stack(kind, family);
    let resource_type = inputs
        .types
        .get(&terraform_type)
        .with_context(|| format!("there is no type {terraform_type}"))?;
    let mut spec = crd.spec();
    for field in &mut spec.fields {
        bind(field, "", inputs, target)?;
        rules.apply(&field.name.clone(), field)?;
    }
    let mut attributes = attributes::AttributeBuilder {
        resource_type,
        embedded: None,
        directives: &[],
        rules: &rules,
    }
    .build()?;
    attributes.iter_mut().for_each(|attribute| classify(attribute, form));
    Ok(Mapping {
        name,
        kind: kind.to_owned(),
        api_version: crd.api_version.clone(),
        controller: Controller::Iam,
        omitted: Some(Omitted::Cleared),
        path: target.from.clone(),
        name_from: rules.last(|rule| &rule.name_from).unwrap_or_default(),
        hazards: (!target.conditions && form != Grants::AuditConfig)
            .then(|| conditions_hazard(&target.kind))
            .into_iter()
            .chain(rules.layers.iter().flat_map(|rule| rule.hazards.clone()))
            .collect(),
        spec,
        attributes,
        ..Mapping::default()
    })
}

fn bind(field: &mut Field, parent: &str, inputs: &Inputs, target: &GrantTarget) -> Result<()> {
    use heck::ToSnakeCase;
    field.identity =
        parent.is_empty() && field.name != "memberFrom" && field.name != "auditLogConfigs";
    field.unordered = field.list;
    field.from = match field.name.as_str() {
        "memberFrom" => return Ok(()),
        "resourceRef" => vec!["{@}".to_owned()],
        "auditLogConfigs" => vec!["audit_log_config".to_owned()],
        name => vec![name.to_snake_case()],
    };
    if let Some(reference) = &mut field.reference {
        *reference = Reference {
            kind: target.kind.clone(),
            api_version: Some(target_api_version(inputs, &target.kind)),
            resolves: Some(target.resolves.clone()).filter(|resolves| !resolves.is_empty()),
            prefers_external: ["Project", "Folder"].contains(&target.kind.as_str()),
            ..reference.clone()
        };
        field.compare = Some(match target.kind.as_str() {
            "Project" => Compare::Parent(Parent::Project),
            "Folder" => Compare::Parent(Parent::Folder),
            _ => Compare::Link,
        });
    }
    let name = field.name.clone();
    field.fields.iter_mut().try_for_each(|child| bind(child, &name, inputs, target))
}

/// Organizations and billing accounts are targets without being kinds of that version.
fn target_api_version(inputs: &Inputs, kind: &str) -> String {
    match kind {
        "Organization" => "resourcemanager.cnrm.cloud.google.com/v1beta1".to_owned(),
        "BillingAccount" => "billing.cnrm.cloud.google.com/v1beta1".to_owned(),
        _ => inputs.kcc.crd(kind).map(|crd| crd.api_version).unwrap_or_default(),
    }
}

/// Every plain attribute but the grant's own names the target.
fn classify(attribute: &mut Attribute, form: Grants) {
    let is_of_the_grant = ["role", "member"].contains(&attribute.name.as_str())
        || (form == Grants::AuditConfig && attribute.name == "service");
    if attribute.role == Role::Configurable && attribute.shape == Shape::String && !is_of_the_grant
    {
        attribute.role = Role::Name;
    }
}

fn conditions_hazard(kind: &str) -> Hazard {
    Hazard {
        code: "iam-condition".to_owned(),
        severity: Severity::Blocked,
        when: vec![Condition { spec: Some("condition".to_owned()), present: true, ..Condition::default() }],
        field: Some("condition".to_owned()),
        message: format!("Config Connector's webhook refuses a conditional grant on a {kind}."),
        fix: "Leave the grant with Terraform, or grant on the project with a condition on the resource's name.".to_owned(),
        source: "pkg/webhook/iam_validator.go".to_owned(),
    }
}
