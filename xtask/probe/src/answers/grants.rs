//! Probes for IAM. Every API's policy has the same form, so these are written out.

use serde_json::{Value, json};

/// The probe's name, the suffix of its Terraform type, the policy, and what the state has of it.
pub fn policies(is_audit: bool) -> Vec<(&'static str, &'static str, Value, Value)> {
    let (role, member) = ("roles/viewer", "group:readers@example.com");
    let bystander = json!({"role": "roles/owner", "members": ["user:owner@example.com"]});
    let policy = |version: u8, binding: Value| json!({"version": version, "etag": "cHJvYmU=", "bindings": [bystander, binding]});
    let plain = policy(1, json!({"role": role, "members": [member]}));
    if is_audit {
        let mut audited = plain;
        audited["auditConfigs"] = json!([{"service": "allServices", "auditLogConfigs": [
            {"logType": "ADMIN_READ"}, {"logType": "DATA_READ", "exemptedMembers": [member]},
        ]}]);
        return vec![("full-1", "", audited, json!({"service": "allServices"}))];
    }
    let condition = json!({
        "title": "expires", "description": "For a while",
        "expression": "request.time < timestamp(\"2031-01-01T00:00:00Z\")",
    });
    vec![
        ("least", "_member", plain, json!({"role": role, "member": member})),
        (
            "full-1",
            "_member",
            policy(3, json!({"role": role, "members": [member], "condition": condition})),
            json!({"role": role, "member": member, "condition": [condition]}),
        ),
    ]
}
