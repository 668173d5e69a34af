//! `plan` lists the APIs, the roles and the Workload Identity bindings that the controller needs.

use serde_json::{Value, json};

use crate::support::{Project, attributes, with};

/// The plan's needs, and its text.
fn needs(resources: &[(&str, Value)], flags: &[&str]) -> (Value, String) {
    let project = Project::of(resources);
    project.migrate(flags);
    let plan = project.run(&["plan", "out", "--format", "json"]).stdout;
    let plan: Value = serde_json::from_str(&plan).unwrap();
    (plan["needs"].clone(), project.run(&["plan", "out"]).stdout)
}

#[track_caller]
fn assert_has(list: &Value, name: &str) {
    assert!(
        list.as_array().is_some_and(|all| all.contains(&json!(name))),
        "{name} is not in {list}"
    );
}

fn project_in(parent: Value) -> (&'static str, Value) {
    let own = json!({"id": "projects/shop", "project_id": "shop", "name": "Shop", "number": "42"});
    ("google_project.shop", with(own, parent))
}

fn policy() -> (&'static str, Value) {
    let name = "projects/shop/policies/compute.requireOsLogin";
    let spec = json!([{"rules": [{"enforce": "TRUE"}]}]);
    (
        "google_org_policy_policy.login",
        json!({"id": name, "name": name, "parent": "projects/shop", "spec": spec}),
    )
}

#[test]
fn what_the_controller_reads_from_another_api_is_listed() {
    let pool = json!({"id": "projects/shop/locations/europe-west1/clusters/main/nodePools/web", "name": "web", "cluster": "main", "project": "shop", "location": "europe-west1", "node_count": 1});
    let (needs, _) = needs(
        &[("google_container_node_pool.web", pool), project_in(json!({"org_id": "77"}))],
        &[],
    );
    assert_has(&needs["permissions"], "compute.instanceGroupManagers.get");
    assert_has(&needs["roles_by_place"]["projects/shop"], "roles/compute.networkViewer");
    assert_has(&needs["apis"], "compute.googleapis.com");
    assert_has(&needs["apis"], "cloudbilling.googleapis.com");
}

#[test]
fn a_role_that_no_project_accepts_goes_to_the_organization_above() {
    let admin = json!(["roles/orgpolicy.policyAdmin"]);
    let (alone, text) = needs(&[policy()], &[]);
    assert_eq!(alone["roles_by_place"], json!({"organizations/unknown": admin}));
    assert!(text.contains("Roles on your organization: roles/orgpolicy.policyAdmin"), "{text}");

    let folder = json!({"id": "folders/12", "name": "folders/12", "folder_id": "12", "display_name": "Sales", "parent": "organizations/77"});
    let estate =
        [policy(), project_in(json!({"folder_id": "12"})), ("google_folder.sales", folder)];
    assert_eq!(needs(&estate, &[]).0["roles_by_place"]["organizations/77"], admin);
}

#[test]
fn an_apigee_organization_is_a_project() {
    let group = json!({"id": "organizations/shop/envgroups/web", "name": "web", "org_id": "organizations/shop", "hostnames": ["example.com"]});
    assert_eq!(
        needs(&[("google_apigee_envgroup.web", group)], &[]).0["roles_by_place"],
        json!({"projects/shop": ["roles/apigee.editor"]})
    );
}

#[test]
fn a_tag_binding_needs_its_role_on_the_resource_and_on_the_value() {
    let name = "tagBindings/%2F%2Fcloudresourcemanager.googleapis.com%2Fprojects%2F42/tagValues/34";
    let binding = json!({"id": name, "name": name.trim_start_matches("tagBindings/"), "parent": "//cloudresourcemanager.googleapis.com/projects/42", "tag_value": "tagValues/34"});
    let user = json!(["roles/resourcemanager.tagUser"]);
    assert_eq!(
        needs(&[("google_tags_tag_binding.env", binding)], &[]).0["roles_by_place"],
        json!({"projects/42": user, "tagValues/34": user})
    );
}

#[test]
fn what_a_resource_uses_needs_a_role_in_its_own_project() {
    let mut vm = attributes("fixtures/kinds/compute.tfstate", "google_compute_instance.bastion");
    vm["service_account"] = json!([{"email": "vm@accounts.iam.gserviceaccount.com", "scopes": []}]);
    vm["network_interface"][0]["subnetwork"] = json!(
        "https://www.googleapis.com/compute/v1/projects/host/regions/europe-west1/subnetworks/a"
    );
    let roles = &needs(&[("google_compute_instance.vm", vm)], &[]).0["roles_by_place"];
    assert_eq!(roles["projects/accounts"], json!(["roles/iam.serviceAccountUser"]));
    assert_eq!(roles["projects/host"], json!(["roles/compute.networkUser"]));
}

#[test]
fn each_namespace_gets_its_workload_identity_binding() {
    let topic = [("google_pubsub_topic.t", crate::topic("shop", "t"))];
    let member = |namespace| {
        format!(
            "serviceAccount:CLUSTER_PROJECT.svc.id.goog[cnrm-system/cnrm-controller-manager-{namespace}]"
        )
    };
    let (named, text) = needs(&topic, &["--namespace", "team"]);
    assert_eq!(
        named["workload_identity"],
        json!([{"namespace": "team", "role": "roles/iam.workloadIdentityUser", "member": member("team")}])
    );
    assert!(text.contains(&member("team")), "{text}");
    assert_eq!(needs(&topic, &[]).0["workload_identity"][0]["member"], member("NAMESPACE"));
}
