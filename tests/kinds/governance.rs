//! Organization policies, tags, budgets, entitlements and service perimeters.

use serde_json::{Value, json};

use crate::support::{Project, remove, with};

/// The spec of a resource that converts without a finding.
#[track_caller]
fn equal_spec(address: &str, attributes: Value) -> Value {
    let project = Project::of(&[(address, attributes)]);
    let report = project.migrate(&[]);
    report.expect_once_read(address, "equal", &[]);
    project.spec(&report, address)
}

#[test]
fn a_policys_rules_keep_false_apart_from_unset() {
    let address = "google_org_policy_policy.a";
    let rule = |changes| {
        with(
            json!({"allow_all": "", "deny_all": "", "enforce": "", "parameters": "", "values": [], "condition": []}),
            changes,
        )
    };
    let name = "folders/12/policies/compute.managed.requireOsLogin";
    let project = Project::of(&[(
        address,
        json!({
            "id": name, "name": name, "parent": "folders/12", "dry_run_spec": [],
            "spec": [{"etag": "e1", "inherit_from_parent": false, "reset": false, "rules": [
                rule(json!({"enforce": "FALSE", "condition": [{"expression": "resource.matchTag('34/env', 'dev')"}]})),
                rule(json!({"enforce": "TRUE", "parameters": r#"{"allowedDomains":["a"]}"#})),
            ]}],
        }),
    )]);
    let report = project.migrate(&[]);
    report.expect(address, "equal", &[]);
    report.finding(address, "always-writes");
    let spec = project.spec(&report, address);
    assert_eq!(spec["resourceID"], "compute.managed.requireOsLogin");
    assert_eq!(spec["folderRef"]["external"], "folders/12");
    assert_eq!(
        spec["spec"]["rules"],
        json!([
            {"enforce": false, "condition": {"expression": "resource.matchTag('34/env', 'dev')"}},
            {"enforce": true, "parameters": {"allowedDomains": ["a"]}},
        ])
    );
    project.edit(&report, address, |object| remove(&mut object["spec"]["spec"], "rules"));
    project.verify(&[]).expect(address, "blocked", &["reset-when-omitted"]);
}

#[test]
fn a_tag_binding_names_its_value_by_number() {
    let name = "%2F%2Fcloudresourcemanager.googleapis.com%2Fprojects%2F12/tagValues/56";
    let spec = equal_spec(
        "google_tags_tag_binding.a",
        json!({
            "id": format!("tagBindings/{name}"), "name": name, "tag_value": "34/env/prod",
            "parent": "//cloudresourcemanager.googleapis.com/projects/12",
        }),
    );
    assert_eq!(spec["resourceID"], name);
    assert_eq!(spec["tagValueRef"]["external"], "tagValues/56");
}

#[test]
fn a_tag_on_a_bucket_is_blocked_until_the_parent_has_its_kind() {
    let address = "google_tags_location_tag_binding.a";
    let name =
        "tagBindings/%2F%2Fstorage.googleapis.com%2Fprojects%2F_%2Fbuckets%2Flogs/tagValues/56";
    let parent = "//storage.googleapis.com/projects/_/buckets/logs";
    let project = Project::of(&[(
        address,
        json!({
            "id": format!("eu/{name}"), "name": name, "location": "eu", "parent": parent, "tag_value": "tagValues/56",
        }),
    )]);
    let report = project.migrate(&[]);
    report.expect(address, "blocked", &["parent-kind-needed"]);
    assert_eq!(project.spec(&report, address)["parentRef"]["external"], parent);
    project.edit(&report, address, |object| {
        object["spec"]["parentRef"]["kind"] = "StorageBucket".into()
    });
    project.verify(&[]).expect(address, "equal", &[]);
}

#[test]
fn a_budgets_flag_and_labels_take_the_apis_shape() {
    let spec = equal_spec(
        "google_billing_budget.a",
        json!({
            "id": "billingAccounts/0A-1B-2C/budgets/ab-34", "name": "ab-34", "billing_account": "0A-1B-2C",
            "amount": [{"last_period_amount": true, "specified_amount": []}],
            "budget_filter": [{"labels": {"team": "shop"}}],
        }),
    );
    assert_eq!(spec["amount"], json!({"lastPeriodAmount": {}}));
    assert_eq!(spec["budgetFilter"]["labels"], json!({"team": {"values": ["shop"]}}));
}

#[test]
fn an_entitlements_empty_block_is_an_empty_object() {
    let spec = equal_spec(
        "google_privileged_access_manager_entitlement.a",
        json!({
            "id": "folders/12/locations/global/entitlements/admin", "entitlement_id": "admin",
            "parent": "folders/12", "location": "global", "max_request_duration": "3600s",
            "eligible_users": [{"principals": ["group:ops@example.com"]}],
            "requester_justification_config": [{"not_mandatory": [], "unstructured": [{}]}],
            "privileged_access": [{"gcp_iam_access": [{
                "resource": "//cloudresourcemanager.googleapis.com/folders/12",
                "resource_type": "cloudresourcemanager.googleapis.com/Folder",
                "role_bindings": [{"role": "roles/viewer"}],
            }]}],
        }),
    );
    assert_eq!(spec["requesterJustificationConfig"], json!({"unstructured": {}}));
}

#[test]
fn a_perimeter_never_empties_lists_that_other_resources_fill() {
    let (address, name) = (
        "google_access_context_manager_service_perimeter.a",
        "accessPolicies/12/servicePerimeters/prod",
    );
    let perimeter = |resources: Value| {
        json!({
            "id": name, "name": name, "parent": "accessPolicies/12", "title": "prod", "perimeter_type": "PERIMETER_TYPE_REGULAR",
            "status": [{"resources": resources, "ingress_policies": [], "egress_policies": [], "restricted_services": ["storage.googleapis.com"]}],
        })
    };
    let spec = equal_spec(address, perimeter(json!([])));
    assert_eq!(spec["status"], json!({"restrictedServices": ["storage.googleapis.com"]}));
    let report = Project::of(&[(address, perimeter(json!(["projects/34"])))]).migrate(&[]);
    report.expect(address, "review", &["perimeter-lists-replaced"]);
}

#[test]
fn an_access_policy_is_in_its_organization() {
    let address = "google_access_context_manager_access_policy.a";
    let project = Project::of(&[(
        address,
        json!({"id": "12", "name": "12", "parent": "organizations/34", "title": "Main"}),
    )]);
    let report = project.migrate(&[]);
    report.expect_once_read(address, "equal", &[]);
    let object = project.object(&report, address);
    assert_eq!(object["metadata"]["annotations"]["cnrm.cloud.google.com/organization-id"], "34");
    assert_eq!(object["spec"]["resourceID"], "12");
}
