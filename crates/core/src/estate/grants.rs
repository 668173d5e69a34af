//! Turns each form of Terraform's IAM resources into single grants.

use serde_json::{Value, json};
use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::model::{Grants, Mapping};
use tf2kcc_catalog::read::Values;
use tf2kcc_catalog::value::items;
use tf2kcc_catalog::value::last_segment;

use super::{Subject, codes};
use crate::model::finding::Finding;
use crate::model::source::{Attributes, Resource};

/// What an authoritative resource rules over: a whole policy, or one role in it.
pub struct Authority {
    /// A position in [`super::Estate::members`].
    pub member: usize,
    pub policy: String,
    pub role: Option<String>,
}

impl Subject<'_> {
    /// For a grant: names the policy that it is in, as [`Authority::policy`] does.
    pub fn policy(&self) -> Option<String> {
        policy_name(self.mapping, &self.values)
    }
}

fn policy_name(mapping: &Mapping, values: &Values) -> Option<String> {
    let reference = mapping.spec.field("resourceRef")?.reference.as_ref()?;
    let target = if reference.prefers_external { last_segment(&values.path) } else { &values.path };
    Some(format!("{} {target}", reference.kind))
}

pub fn expand<'c>(
    resource: &mut Resource,
    mut attributes: Attributes,
    position: usize,
    (mapping, form): (&'c Mapping, Grants),
    catalog: &'c Catalog,
) -> (Vec<Subject<'c>>, Option<Authority>) {
    let live = resource.live;
    let policy = match form {
        Grants::Member | Grants::AuditConfig => {
            return (vec![Subject::new(mapping, attributes.into(), position, live)], None);
        }
        Grants::Binding => {
            let [role, members, condition] = ["role", "members", "condition"]
                .map(|name| attributes.remove(name).unwrap_or_default());
            json!({"bindings": [{"role": role, "members": members, "condition": condition}]})
        }
        Grants::Policy => {
            let parsed = attributes
                .remove("policy_data")
                .and_then(|text| serde_json::from_str::<Value>(text.as_str()?).ok());
            let Some(policy) = parsed.filter(Value::is_object) else {
                resource.findings.push(Finding::new(
                    codes::BAD_POLICY,
                    "Its `policy_data` is not a JSON object.",
                ));
                return (Vec::new(), None);
            };
            policy
        }
    };
    let with = |mapping, members: Value| {
        let own = members.as_object().cloned().unwrap_or_default();
        Subject::new(mapping, attributes.clone().into_iter().chain(own).collect(), position, live)
    };
    let mut subjects: Vec<_> = grants_in(&policy).map(|grant| with(mapping, grant)).collect();
    if let Some(audit_mapping) = catalog.mapping(&format!("{}_audit_config", mapping.name)) {
        subjects.extend(
            items(&policy["auditConfigs"])
                .iter()
                .map(|config| with(audit_mapping, audit_config(config))),
        );
    }
    let role = policy["bindings"][0]["role"]
        .as_str()
        .filter(|_| form == Grants::Binding)
        .map(str::to_owned);
    let scope = role.as_ref().map_or("the whole policy".to_owned(), |role| role.clone());
    let message = format!(
        "Terraform is authoritative for {scope}; its {} object(s) only add to it.",
        subjects.len()
    );
    let granted = grants_in(&policy).map(|grant| {
        if role.is_some() {
            grant["member"].clone()
        } else {
            json!([grant["role"], grant["member"]])
        }
    });
    resource.findings.push(
        Finding::new(codes::IAM_AUTHORITATIVE, message).values(Some(granted.collect()), None),
    );
    let name = policy_name(mapping, &Values::new(mapping, attributes.into()));
    (subjects, name.map(|policy| Authority { member: position, policy, role }))
}

fn grants_in(policy: &Value) -> impl Iterator<Item = Value> {
    items(&policy["bindings"]).iter().flat_map(|binding| {
        items(&binding["members"]).iter().map(|member| json!({"role": binding["role"], "member": member, "condition": binding["condition"]}))
    })
}

/// From the API's spelling to that of an `_iam_audit_config` resource.
fn audit_config(config: &Value) -> Value {
    let log = |log: &Value| json!({"log_type": log["logType"], "exempted_members": log["exemptedMembers"]});
    json!({"service": config["service"], "audit_log_config": items(&config["auditLogConfigs"]).iter().map(log).collect::<Value>()})
}
