//! From a source's cloud resource to a Config Connector object.

mod fields;
pub mod names;
pub mod references;

use serde_json::{Map, Value, json};
use tf2kcc_catalog::condition::Circumstances;
use tf2kcc_catalog::grouping::GROUPING;

use crate::estate::Subject;
use crate::manifest::{
    CONFLICT_POLICY, DELETION_POLICY, MANAGED_LABEL, STATE_INTO_SPEC, names as syntax,
};
use crate::model::name::Name;
use crate::model::settings::Settings;
pub use fields::SecretUse;
use references::Referents;

pub struct Converted {
    pub object: Value,
    /// Positions in [`Referents`] of the objects that it refers to by name.
    pub refers_to: Vec<usize>,
    pub secrets: Vec<SecretUse>,
}

/// `may_name` says which targets it may refer to by name.
pub fn convert(
    subject: &Subject,
    name: &Name,
    settings: &Settings,
    targets: &Referents,
    may_name: &dyn Fn(usize) -> bool,
) -> Converted {
    let mapping = subject.mapping;
    let mut builder = fields::SpecBuilder {
        subject,
        name,
        circumstances: Circumstances {
            mapping,
            kcc_version: &settings.kcc_version,
            spec: &Value::Null,
        },
        targets,
        may_name,
        path: Vec::new(),
        refers_to: Vec::new(),
        secrets: Vec::new(),
    };
    let spec = builder.spec();
    let mut object = json!({"apiVersion": mapping.api_version, "kind": mapping.kind});
    object["metadata"] = metadata(subject, name, settings);
    let mut converted =
        Converted { object, refers_to: builder.refers_to, secrets: builder.secrets };
    // A CRD without fields has no `spec` either.
    if !mapping.spec.fields.is_empty() {
        converted.object["spec"] = spec;
    }
    converted
}

/// Puts `memberFrom` in place of a grant's member, if that is an account that it may name.
pub fn name_account(
    grant: &mut Converted,
    (subject, own): (&Subject, &Name),
    targets: &Referents,
    may_name: &dyn Fn(usize) -> bool,
) {
    let (field, spec) = (GROUPING.account_field(), &mut grant.object["spec"]);
    let account = spec["member"].as_str().and_then(|member| targets.find(subject, field, member));
    let Some(account) = account.filter(|it| may_name(*it)) else { return };
    let mut reference = json!({"name": targets.name(account).name});
    match &targets.name(account).namespace {
        namespace if *namespace == own.namespace => {}
        Some(namespace) => reference["namespace"] = namespace.as_str().into(),
        // Only the handover will say where it is.
        None => return,
    }
    spec.as_object_mut().map(|spec| spec.remove("member"));
    spec["memberFrom"] = json!({&field.name: reference});
    grant.refers_to.push(account);
}

fn metadata(subject: &Subject, name: &Name, settings: &Settings) -> Value {
    let safety =
        [(DELETION_POLICY, "abandon"), (STATE_INTO_SPEC, "absent"), (CONFLICT_POLICY, "none")];
    let extra = settings.annotations.iter().map(|(key, value)| (key.as_str(), value.as_str()));
    let mut annotations: Map<String, Value> =
        extra.chain(safety).map(|(key, value)| (key.to_owned(), value.into())).collect();
    for field in &subject.mapping.annotations {
        let value = field
            .read(subject.values.scope())
            .filter(|value| !tf2kcc_catalog::value::is_zero(value));
        annotations.extend(value.map(|value| (field.name.clone(), value.into_owned())));
    }
    // Verification reports a label that Kubernetes would refuse as one that would be lost.
    let is_carried = |(key, value): &(&str, &str)| {
        *key != MANAGED_LABEL && syntax::is_key(key) && syntax::is_label_value(value)
    };
    let labels: Map<String, Value> = subject
        .mapping
        .live_labels(&subject.values)
        .filter(is_carried)
        .map(|(key, value)| (key.to_owned(), value.into()))
        .collect();

    let mut metadata = json!({"name": name.name});
    metadata["annotations"] = annotations.into();
    if !labels.is_empty() {
        metadata["labels"] = labels.into();
    }
    if let Some(namespace) = &name.namespace {
        metadata["namespace"] = namespace.as_str().into();
    }
    metadata
}
