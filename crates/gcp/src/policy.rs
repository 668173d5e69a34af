//! IAM policies: the grants that they hold, and how a state's IAM resources stand against them.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::model::Grants;
use tf2kcc_catalog::value::elements;
use tf2kcc_catalog::value::{items, text};
use tf2kcc_core::model::source::Resource;

use super::failure::{Failure, FailureCause};
use super::name::Located;
use super::{drift, translate};

/// A role, a member, and a condition's title, description and expression.
type Grant<'a> = (&'a str, &'a str, [&'a str; 3]);

/// An inventory's export spells keys in snake case.
fn either<'a>(object: &'a Value, [camel, snake]: [&str; 2]) -> &'a Value {
    object.get(camel).unwrap_or(&object[snake])
}

fn condition(holder: &Value) -> [&str; 3] {
    let block = elements(&holder["condition"]).first().unwrap_or(&Value::Null);
    ["title", "description", "expression"].map(|key| text(&block[key]))
}

fn grants(policy: &Value) -> BTreeSet<Grant<'_>> {
    let of_binding = |binding| {
        let binding: &Value = binding;
        let members = items(&binding["members"]).iter();
        members.map(|member| (text(&binding["role"]), text(member), condition(binding)))
    };
    items(&policy["bindings"]).iter().flat_map(of_binding).collect()
}

/// E-mail addresses are the same in any case; federated principals and `allUsers` are not.
fn folded(member: &str) -> String {
    if member.starts_with("principal") { member.to_owned() } else { member.to_lowercase() }
}

fn audit_configs(policy: &Value) -> impl Iterator<Item = (&str, Value)> {
    items(either(policy, ["auditConfigs", "audit_configs"])).iter().map(|config| {
        (text(&config["service"]), logs(either(config, ["auditLogConfigs", "audit_log_configs"])))
    })
}

/// In the provider's spelling and a fixed order, from any.
fn logs(configs: &Value) -> Value {
    let log = |log: &Value| {
        let exempted = items(either(log, ["exemptedMembers", "exempted_members"])).iter().map(text);
        let log_type = match either(log, ["logType", "log_type"]) {
            number if *number == 1 => "ADMIN_READ",
            number if *number == 2 => "DATA_WRITE",
            number if *number == 3 => "DATA_READ",
            name => text(name),
        };
        json!({"log_type": log_type, "exempted_members": exempted.collect::<BTreeSet<_>>()})
    };
    let mut logs: Vec<Value> = items(configs).iter().map(log).collect();
    logs.sort_by_cached_key(Value::to_string);
    logs.into()
}

/// One resource for each grant and each audited service of the resource with this full name.
pub fn resources(catalog: &Catalog, name: &str, target: &Located, policy: &Value) -> Vec<Resource> {
    let family = target.mapping.name.trim_end_matches("_audit_config");
    let resource = |form: &str, label: String, own: Value| {
        let mut attributes = own.as_object().cloned().unwrap_or_default();
        translate::add_name(target, &mut attributes);
        let (address, terraform_type) = (format!("{name} {label}"), format!("{family}_{form}"));
        Resource { address, terraform_type, attributes, live: true, ..Resource::default() }
    };
    let grant = |(role, member, [title, description, expression]): Grant| {
        let block = json!({"title": title, "description": description, "expression": expression});
        let (suffix, condition) = match expression {
            "" => (String::new(), json!([])),
            _ => (
                format!(" {title} {}", tf2kcc_core::digest::hex(block.to_string(), 6)),
                json!([block]),
            ),
        };
        let own = json!({"role": role, "member": member, "condition": condition});
        resource("member", format!("{role} {member}{suffix}"), own)
    };
    let audit = |(service, logs): (&str, Value)| {
        let own = json!({"service": service, "audit_log_config": logs});
        resource("audit_config", format!("audit {service}"), own)
    };
    let is_audited = catalog.entry(&format!("{family}_audit_config")).is_some();
    let audits = audit_configs(policy).filter(|_| is_audited).map(audit);
    grants(policy).into_iter().map(grant).chain(audits).collect()
}

/// Gives an IAM resource of a state what the policy holds now.
pub fn refresh(resource: &mut Resource, form: Grants, policy: &Value) -> Result<(), Failure> {
    let own = Value::from(resource.attributes.clone());
    let gone = || Failure::new(FailureCause::Gone, "the policy does not hold it", "");
    let live = grants(policy);
    let of_role = |it: &&Grant| it.0 == text(&own["role"]) && it.2 == condition(&own);
    let members: Vec<&str> = live.iter().filter(of_role).map(|grant| grant.1).collect();
    let (name, now, [was, is]) = match form {
        Grants::Member => {
            let wanted = folded(text(&own["member"]));
            return members.iter().any(|it| folded(it) == wanted).then_some(()).ok_or_else(gone);
        }
        Grants::Binding if members.is_empty() && !items(&own["members"]).is_empty() => {
            return Err(gone());
        }
        Grants::Binding => {
            let stated = items(&own["members"]).iter().map(|it| folded(text(it)).into());
            let held = members.iter().map(|it| folded(it).into());
            ("members", json!(members), [stated.collect(), held.collect()])
        }
        Grants::Policy => {
            let stated = serde_json::from_str(text(&own["policy_data"])).unwrap_or_default();
            ("policy_data", policy.to_string().into(), [&stated, policy].map(entries))
        }
        Grants::AuditConfig => {
            let config = audit_configs(policy).find(|(service, _)| own["service"] == *service);
            let (_, now) = config.ok_or_else(gone)?;
            let both = [&logs(&own["audit_log_config"]), &now].map(|it| items(it).to_vec());
            ("audit_log_config", now, both)
        }
    };
    let (removed, added) = (missing(&was, &is), missing(&is, &was));
    if !removed.is_empty() || !added.is_empty() {
        resource.findings.push(drift::finding(name, removed.into(), added.into()));
        resource.attributes.insert(name.to_owned(), now);
    }
    Ok(())
}

fn entries(policy: &Value) -> Vec<Value> {
    let grant = |(role, member, condition): Grant| match condition {
        [_, _, ""] => json!([role, folded(member)]),
        _ => json!([role, folded(member), condition]),
    };
    grants(policy).into_iter().map(grant).chain(audit_configs(policy).map(|it| json!(it))).collect()
}

fn missing(items: &[Value], from: &[Value]) -> Vec<Value> {
    let present: BTreeSet<String> = from.iter().map(Value::to_string).collect();
    items.iter().filter(|item| !present.contains(&item.to_string())).cloned().collect()
}
