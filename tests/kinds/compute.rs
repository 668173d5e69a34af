//! Networks, instances and load balancers.

use serde_json::{Value, json};

use crate::support::{Project, attributes, fixture, remove, with};

const STATE: &str = "fixtures/kinds/compute.tfstate";
const INSTANCE: &str = "google_compute_instance.bastion";
const BACKEND: &str = "google_compute_backend_service.web";

fn changed(address: &str, changes: Value) -> Project {
    Project::of(&[(address, with(attributes(STATE, address), changes))])
}

#[test]
fn the_estate_is_equal_with_its_zeros_and_references() {
    let project = Project::new(&fixture(STATE));
    let report = project.migrate(&[]);
    for entry in report.entries() {
        report.expect(entry["address"].as_str().unwrap(), "equal", &[]);
    }
    for (address, pointer, expected) in [
        ("google_compute_network.main", "/autoCreateSubnetworks", json!(false)),
        ("google_compute_subnetwork.nodes", "/logConfig/flowSampling", json!(0)),
        ("google_compute_subnetwork.nodes", "/secondaryIpRange/1/rangeName", json!("services")),
        ("google_compute_address.bastion", "/address", json!("203.0.113.20")),
        ("google_compute_router_nat.egress", "/enableEndpointIndependentMapping", json!(false)),
        ("google_compute_router_nat.egress", "/routerRef", json!({"name": "egress"})),
        (INSTANCE, "/scheduling/automaticRestart", json!(false)),
        (INSTANCE, "/deletionProtection", json!(true)),
        (INSTANCE, "/attachedDisk/0/sourceDiskRef", json!({"name": "data"})),
        (INSTANCE, "/metadata/1/key", json!("ssh-keys")),
        (BACKEND, "/backend/0/capacityScaler", json!(0)),
        (BACKEND, "/backend/0/balancingMode", json!("UTILIZATION")),
        (BACKEND, "/securityPolicyRef", json!({"name": "edge"})),
        (
            "google_compute_url_map.web",
            "/defaultService",
            json!({"backendServiceRef": {"name": "web"}}),
        ),
        ("google_compute_global_forwarding_rule.web", "/location", json!("global")),
        (
            "google_compute_global_forwarding_rule.web",
            "/target",
            json!({"targetHTTPSProxyRef": {"name": "web"}}),
        ),
        (
            "google_compute_region_instance_group_manager.web",
            "/distributionPolicy/zones/1/zone",
            json!("europe-west1-c"),
        ),
    ] {
        assert_eq!(
            project.spec(&report, address).pointer(pointer),
            Some(&expected),
            "{address} {pointer}"
        );
    }
}

#[test]
fn an_instance_refers_to_its_disk_and_cannot_be_stopped_by_mistake() {
    let project = changed(INSTANCE, json!({"metadata": {"startup-script": "true"}}));
    let report = project.migrate(&[]);
    report.expect(INSTANCE, "equal", &[]);
    let object = project.object(&report, INSTANCE);
    assert!(
        object["spec"]["bootDisk"]["initializeParams"].is_null()
            && object["spec"]["bootDisk"]["sourceDiskRef"].is_object()
    );
    assert!(object["spec"]["metadataStartupScript"].is_null());
    assert!(!object.to_string().contains("allow-stopping"));
}

#[test]
fn a_short_router_name_goes_into_the_import_id() {
    let address = "google_compute_router_nat.egress";
    let project = changed(
        address,
        json!({"router": "projects/acme-prod/regions/europe-west1/routers/egress"}),
    );
    assert_eq!(
        project.spec(&project.migrate(&[]), address)["routerRef"],
        json!({"external": "egress"})
    );
}

#[test]
fn what_a_list_element_omits_becomes_the_default() {
    let project = changed(BACKEND, json!({}));
    let report = project.migrate(&[]);
    project.edit(&report, BACKEND, |backend| {
        remove(&mut backend["spec"]["backend"][0], "capacityScaler")
    });
    let report = project.verify(&[]);
    report.expect(BACKEND, "blocked", &["reset-when-omitted"]);
    assert_eq!(report.finding(BACKEND, "reset-when-omitted")["message"], "Omitted, it becomes 1.");
}

#[test]
fn iap_is_omitted_when_off_and_reviewed_when_on() {
    let off = changed(BACKEND, json!({}));
    let report = off.migrate(&[]);
    assert!(off.spec(&report, BACKEND)["iap"].is_null());
    off.edit(&report, BACKEND, |backend| backend["spec"]["iap"] = json!({}));
    off.verify(&[]).expect(BACKEND, "blocked", &["iap-turned-on"]);

    let on = changed(
        BACKEND,
        json!({"iap": [{"enabled": true, "oauth2_client_id": "client", "oauth2_client_secret": ""}]}),
    );
    on.migrate(&[]).expect(BACKEND, "review", &["iap-resent"]);
}

#[test]
fn a_labelled_template_is_blocked() {
    let address = "google_compute_instance_template.web";
    changed(address, json!({"effective_labels": {"team": "web"}})).migrate(&[]).expect(
        address,
        "blocked",
        &["immutable-labels"],
    );
}

#[test]
fn separate_rules_are_merged_into_their_policy() {
    let (policy, rule) =
        ("google_compute_security_policy.edge", "google_compute_security_policy_rule.scrapers");
    let project = Project::new(&fixture(STATE));
    let report = project.migrate(&[]);
    let priorities: Vec<Value> = project.spec(&report, policy)["rule"]
        .as_array()
        .unwrap()
        .iter()
        .map(|rule| rule["priority"].clone())
        .collect();
    assert_eq!(priorities, [0, 2_147_483_647]);
    assert_eq!(report.file(rule), report.file(policy));
    changed(rule, json!({})).migrate(&[]).expect(rule, "unsupported", &[]);
}

#[test]
fn a_rule_that_the_filters_leave_out_is_not_dropped_from_its_policy() {
    let (policy, rule) =
        ("google_compute_security_policy.edge", "google_compute_security_policy_rule.scrapers");
    let project = Project::new(&fixture(STATE));
    let report = project.migrate(&["--exclude", rule]);
    report.expect(policy, "review", &["part-stays"]);
    report.expect(rule, "skipped", &[]);
    assert_eq!(project.spec(&report, policy)["rule"][0]["priority"], 0);
    project.migrate(&["--include", "kind:ComputeSecurityPolicy"]).expect(rule, "equal", &[]);
}

#[test]
fn a_disk_attached_by_a_resource_of_its_own_stays_attached() {
    let disk = "projects/acme-prod/zones/europe-west1-b/disks/logs";
    let attachment = json!({
        "id": "x", "project": "acme-prod", "zone": "europe-west1-b", "instance": "bastion",
        "disk": disk, "device_name": "logs", "mode": "READ_ONLY",
    });
    let project = Project::of(&[
        (INSTANCE, attributes(STATE, INSTANCE)),
        ("google_compute_attached_disk.logs", attachment),
    ]);
    let report = project.migrate(&[]);
    report.expect("google_compute_attached_disk.logs", "equal", &[]);
    let link = format!("https://www.googleapis.com/compute/v1/{disk}");
    let expected =
        json!({"deviceName": "logs", "mode": "READ_ONLY", "sourceDiskRef": {"external": link}});
    assert_eq!(project.spec(&report, INSTANCE)["attachedDisk"][1], expected);
}

#[test]
fn a_firewall_keeps_priority_zero_and_drops_the_old_logging_switch() {
    let address = "google_compute_firewall.health_checks";
    let attributes = attributes("examples/acme/terraform.tfstate", address);
    let logging =
        json!({"enable_logging": true, "log_config": [{"metadata": "INCLUDE_ALL_METADATA"}]});
    let project = Project::of(&[(address, with(attributes, logging))]);
    let report = project.migrate(&[]);
    report.expect(address, "equal", &[]);
    let spec = project.spec(&report, address);
    assert_eq!(
        (&spec["priority"], spec.get("enableLogging"), spec.get("deny")),
        (&json!(0), None, None)
    );
}

#[test]
fn one_metadata_key_never_becomes_the_object_that_owns_them_all() {
    let address = "google_compute_project_metadata_item.oslogin";
    let report = Project::of(&[(address, json!({"id": "enable-oslogin", "project": "acme-prod", "key": "enable-oslogin", "value": "TRUE"}))]).migrate(&[]);
    report.expect(address, "unsupported", &[]);
    assert!(
        report.finding(address, "unsupported")["fix"]
            .as_str()
            .unwrap()
            .contains("google_compute_project_metadata")
    );
}

#[test]
fn a_field_that_switches_the_controller_is_omitted() {
    let address = "google_compute_target_tcp_proxy.db";
    let backend = "https://www.googleapis.com/compute/v1/projects/p/global/backendServices/db";
    let attributes = json!({"id": "projects/p/global/targetTcpProxies/db", "name": "db", "project": "p", "backend_service": backend, "proxy_header": "NONE"});
    let project = Project::of(&[(address, attributes)]);
    let report = project.migrate(&[]);
    report.expect(address, "equal", &[]);
    project.edit(&report, address, |proxy| {
        assert!(
            proxy["spec"]
                .as_object_mut()
                .unwrap()
                .insert("location".into(), "global".into())
                .is_none()
        )
    });
    project.verify(&[]).expect(address, "review", &["should-omit"]);
}

/// The manifests of a resource: alone, and beside another.
fn alone_and_beside(own: (&str, Value), other: (&str, Value)) -> [Value; 2] {
    let here = json!({"id": "a", "name": "a", "project": "heron", "zone": "z", "region": "r"});
    let both = [own, other].map(|(address, more)| (address, with(here.clone(), more)));
    [&both[..1], &both[..]].map(|resources| {
        let project = Project::of(resources);
        project.spec(&project.migrate(&[]), both[0].0)
    })
}

#[test]
fn what_another_resource_changes_is_not_held() {
    let subnetwork = "projects/heron/regions/r/subnetworks/a";
    let ranges = json!([{"range_name": "own", "ip_cidr_range": "10.4.0.0/14"}]);
    let allocation = json!([{"cluster_secondary_range_name": "gke-a-pods-1a2b3c4d"}]);
    let id = |collection: &str| format!("projects/heron/zones/z/{collection}/a");
    for (address, attributes, other, its_attributes, field) in [
        (
            "google_compute_subnetwork.a",
            json!({"id": subnetwork, "secondary_ip_range": ranges}),
            "google_container_cluster.a",
            json!({"subnetwork": subnetwork, "ip_allocation_policy": allocation}),
            "secondaryIpRange",
        ),
        (
            "google_compute_network_peering.a",
            json!({"id": "main/a", "network": "main", "export_custom_routes": false}),
            "google_compute_network_peering_routes_config.a",
            json!({"network": "main", "peering": "a"}),
            "exportCustomRoutes",
        ),
        (
            "google_compute_router_nat.a",
            json!({"id": "heron/r/edge/a", "router": "edge", "nat_ips": ["first"]}),
            "google_compute_router_nat_address.a",
            json!({"router": "edge", "router_nat": "a"}),
            "natIps",
        ),
        (
            "google_compute_instance.a",
            json!({"id": id("instances"), "resource_policies": []}),
            "google_compute_resource_policy_attachment.a",
            json!({"instance": "a"}),
            "resourcePolicies",
        ),
        (
            "google_compute_disk.a",
            json!({"id": id("disks"), "resource_policies": ["daily"]}),
            "google_compute_disk_resource_policy_attachment.a",
            json!({"disk": "a"}),
            "resourcePolicies",
        ),
        (
            "google_compute_instance_group.a",
            json!({"id": id("instanceGroups"), "instances": ["first"]}),
            "google_compute_instance_group_membership.a",
            json!({"instance_group": "a"}),
            "instances",
        ),
        (
            "google_compute_instance_group.a",
            json!({"id": id("instanceGroups"), "named_port": []}),
            "google_compute_instance_group_named_port.a",
            json!({"group": "a"}),
            "namedPort",
        ),
        (
            "google_compute_target_pool.a",
            json!({"id": "projects/heron/regions/r/targetPools/a", "instances": ["z/first"]}),
            "google_compute_instance_group_manager.a",
            json!({"target_pools": ["projects/heron/regions/r/targetPools/a"]}),
            "instances",
        ),
    ] {
        let specs = alone_and_beside((address, attributes), (other, its_attributes));
        assert_eq!(specs.map(|spec| spec.get(field).is_some()), [true, false], "{other}");
    }
}

#[test]
fn an_empty_group_with_per_instance_configs_is_blocked() {
    let group = "google_compute_instance_group_manager.a";
    let here = json!({"name": "a", "project": "heron", "zone": "z"});
    let empty = json!({
        "id": "projects/heron/zones/z/instanceGroupManagers/a", "target_size": 0,
        "version": [{"instance_template": "a"}],
    });
    let config = json!({"id": "heron/z/a/a", "instance_group_manager": "a"});
    let project = Project::of(&[
        (group, with(here.clone(), empty)),
        ("google_compute_per_instance_config.a", with(here, config)),
    ]);
    project.migrate(&[]).expect(group, "blocked", &["group-size-held"]);
}

#[test]
fn a_place_that_only_the_id_holds_is_stated() {
    const ATTACHMENT: &str = "google_compute_disk_resource_policy_attachment.nightly";
    const DISK: &str = "google_compute_disk.data";
    let project = Project::of(&[
        (
            DISK,
            json!({"id": "projects/acme/zones/europe-west1-b/disks/data", "name": "data", "project": null, "zone": null}),
        ),
        (
            ATTACHMENT,
            json!({"id": "acme/europe-west1-b/data/nightly", "name": "nightly", "disk": "data", "project": "acme", "zone": null}),
        ),
    ]);
    let report = project.migrate(&[]);
    let disk = project.spec(&report, DISK);
    assert_eq!([&disk["location"], &disk["projectRef"]["external"]], ["europe-west1-b", "acme"]);
    assert_eq!(project.spec(&report, ATTACHMENT)["zone"], "europe-west1-b");
}
