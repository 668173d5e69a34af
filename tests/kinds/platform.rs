//! The hazards and the odd identities of the smaller services.

use serde_json::{Value, json};

use crate::support::{Project, Report, with};

const PLACE: &str = "projects/acme/locations/us-east1";

/// Migrates one resource, whose path is `PLACE` and then `below`.
fn migrate(address: &str, below: &str, attributes: Value) -> (Project, Report) {
    let project =
        Project::of(&[(address, with(json!({"id": format!("{PLACE}/{below}")}), attributes))]);
    let report = project.migrate(&[]);
    (project, report)
}

#[track_caller]
fn expect_hazard(address: &str, below: &str, attributes: Value, code: &str, severity: &str) {
    let (_, report) = migrate(address, below, attributes);
    assert_eq!(report.finding(address, code)["severity"], severity);
}

#[test]
fn immutable_labels_block_the_edge_kinds() {
    for (address, below, attributes) in [
        ("google_edgenetwork_network.a", "zones/z/networks/a", json!({"network_id": "a"})),
        ("google_edgenetwork_subnet.a", "zones/z/subnets/a", json!({"subnet_id": "a"})),
        ("google_edgecontainer_vpn_connection.a", "vpnConnections/a", json!({"name": "a"})),
    ] {
        expect_hazard(address, below, attributes, "immutable-labels", "blocked");
    }
}

#[test]
fn kinds_that_delete_labels_are_blocked_only_if_there_are_any() {
    for (address, below) in [
        ("google_clouddeploy_delivery_pipeline.a", "deliveryPipelines/a"),
        ("google_clouddeploy_deploy_policy.a", "deployPolicies/a"),
    ] {
        migrate(address, below, json!({"labels": {}})).1.expect_once_read(address, "equal", &[]);
        expect_hazard(
            address,
            below,
            json!({"labels": {"team": "shop"}}),
            "clears-setting",
            "blocked",
        );
    }
}

#[test]
fn an_automation_names_targets_by_path_and_refuses_terraforms_label() {
    let (address, below) = ("google_clouddeploy_automation.a", "deliveryPipelines/p/automations/a");
    let attributes = json!({
        "service_account": "deploy@acme.iam.gserviceaccount.com", "selector": [{"targets": [{"id": "dev"}]}],
        "rules": [{"promote_release_rule": [{"id": "r", "destination_target_id": "@next"}]}],
    });
    let (project, report) = migrate(address, below, attributes.clone());
    report.expect_once_read(address, "equal", &[]);
    let spec = project.spec(&report, address);
    assert_eq!(
        spec["selector"]["targets"][0]["targetRef"]["external"],
        format!("{PLACE}/targets/dev")
    );
    assert_eq!(
        spec["rules"][0]["promoteReleaseRule"]["destinationTargetRef"]["external"],
        format!("{PLACE}/targets/@next")
    );
    let labelled =
        with(attributes, json!({"effective_labels": {"goog-terraform-provisioned": "true"}}));
    expect_hazard(address, below, labelled, "system-label-refused", "blocked");
}

#[test]
fn an_organizations_firewall_resources_are_blocked() {
    for (address, collection) in [
        ("google_network_security_firewall_endpoint.a", "firewallEndpoints"),
        ("google_network_security_security_profile.a", "securityProfiles"),
        ("google_network_security_security_profile_group.a", "securityProfileGroups"),
    ] {
        let below = format!("{collection}/a");
        migrate(address, &below, json!({"parent": "projects/acme"})).1.expect_once_read(
            address,
            "equal",
            &[],
        );
        let attributes = json!({"id": format!("organizations/34/locations/global/{below}"), "parent": "organizations/34"});
        expect_hazard(address, &below, attributes, "parent-not-supported", "blocked");
    }
}

#[test]
fn what_a_controller_cannot_look_up_is_blocked() {
    for (address, attributes) in [
        (
            "google_access_context_manager_access_level_condition.a",
            json!({"access_level": "accessPolicies/12/accessLevels/a"}),
        ),
        (
            "google_service_networking_peered_dns_domain.a",
            json!({"project": "acme", "network": "vpc", "service": "peering.example.com"}),
        ),
    ] {
        expect_hazard(address, "parts/a", attributes, "never-adopts", "blocked");
    }
}

#[test]
fn a_value_that_the_controller_spells_otherwise_needs_review() {
    for (address, attributes, code) in [
        ("google_cloud_quotas_quota_preference.a", json!({}), "quota-requested-again"),
        (
            "google_network_connectivity_regional_endpoint.a",
            json!({"address": "10.0.0.5"}),
            "address-not-held",
        ),
    ] {
        expect_hazard(address, "parts/a", attributes, code, "review");
    }
    let attachment = "google_apphub_service_project_attachment.a";
    expect_hazard(attachment, "parts/a", json!({}), "compares-project-number", "blocked");
}

#[test]
fn a_write_of_the_same_values_is_a_note() {
    for (address, attributes) in [
        ("google_artifact_registry_vpcsc_config.a", json!({})),
        ("google_clouddeploy_delivery_pipeline.a", json!({})),
        ("google_network_connectivity_service_connection_policy.a", json!({})),
        (
            "google_org_policy_custom_constraint.a",
            json!({"parent": "organizations/34", "name": "custom.a"}),
        ),
    ] {
        expect_hazard(address, "parts/a", attributes, "always-writes", "note");
    }
}

#[test]
fn a_grpc_route_warns_of_client_side_apply_on_old_releases() {
    let address = "google_network_services_grpc_route.a";
    let attributes = json!({"hostnames": ["shop"], "rules": [{"action": [{"timeout": "5s"}]}]});
    let (project, report) = migrate(address, "grpcRoutes/a", attributes);
    report.expect_once_read(address, "equal", &[]);
    assert!(report.findings(address).iter().all(|finding| finding["code"] != "client-side-apply"));
    project.verify(&["--kcc-version", "1.142.0"]).finding(address, "client-side-apply");
}

#[test]
fn a_private_service_connection_is_in_its_networks_project() {
    let address = "google_service_networking_connection.a";
    let (project, report) = migrate(
        address,
        "",
        json!({
            "id": "projects%2Fhost%2Fglobal%2Fnetworks%2Fvpc:servicenetworking.googleapis.com",
            "network": "projects/host/global/networks/vpc", "service": "servicenetworking.googleapis.com",
            "reserved_peering_ranges": ["sql"], "peering": "servicenetworking-googleapis-com",
        }),
    );
    report.expect(address, "equal", &[]);
    let object = project.object(&report, address);
    assert_eq!(object["metadata"]["annotations"]["cnrm.cloud.google.com/project-id"], "host");
    assert_eq!(object["spec"]["networkRef"]["external"], "vpc");
}

#[test]
fn a_feature_membership_names_its_membership_by_path() {
    let address = "google_gke_hub_feature_membership.a";
    for (membership, location, expected) in [
        ("prod", "", "projects/acme/locations/global/memberships/prod"),
        ("prod", "us-west1", "projects/acme/locations/us-west1/memberships/prod"),
        (
            "projects/acme/locations/eu/memberships/prod",
            "",
            "projects/acme/locations/eu/memberships/prod",
        ),
    ] {
        let (project, report) = migrate(
            address,
            "features/servicemesh/membershipId/prod",
            json!({
                "feature": "servicemesh", "membership": membership, "membership_location": location,
                "mesh": [{"management": "MANAGEMENT_AUTOMATIC"}],
            }),
        );
        report.expect(address, "equal", &[]);
        assert_eq!(project.spec(&report, address)["membershipRef"]["external"], expected);
    }
}

#[test]
fn what_terraform_cannot_take_back_says_so_before_the_handover() {
    const ASSIGNMENT: &str = "google_bigquery_reservation_assignment.queries";
    let path = "projects/acme/locations/eu/reservations/main";
    let has_no_way_back = |reservation: &str| {
        let attributes = json!({
            "id": format!("{path}/assignments/7"), "name": "7", "project": "acme", "location": "eu",
            "reservation": reservation, "assignee": "projects/acme", "job_type": "QUERY",
        });
        let report = Project::of(&[(ASSIGNMENT, attributes)]).migrate(&[]);
        report.findings(ASSIGNMENT).iter().any(|it| it["code"] == "no-way-back")
    };
    assert_eq!([has_no_way_back(path), has_no_way_back("main")], [true, false]);
}
