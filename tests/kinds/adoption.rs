//! What the real controller does on adoption, as the manifest or the verdict that follows from it.

use serde_json::{Value, json};

use crate::support::{Project, migrated, remove, with};

const LINK: &str = "https://www.googleapis.com/compute/v1/projects/heron";

fn machine(changes: Value) -> Value {
    let interface = json!({
        "network": format!("{LINK}/global/networks/main"),
        "access_config": [{"nat_ip": "198.51.100.7", "network_tier": "PREMIUM"}],
    });
    let machine = json!({
        "id": "projects/heron/zones/us-east1-b/instances/gate", "name": "gate", "project": "heron",
        "zone": "us-east1-b", "machine_type": "e2-micro", "network_interface": [interface],
        "boot_disk": [{"auto_delete": true, "source": format!("{LINK}/zones/us-east1-b/disks/gate")}],
    });
    with(machine, changes)
}

#[test]
fn a_power_state_and_an_ephemeral_address_are_not_pinned() {
    const VM: &str = "google_compute_instance.gate";
    let (report, spec) = migrated(VM, machine(json!({"desired_status": "TERMINATED"})));
    report.expect_once_read(VM, "equal", &[]);
    assert_eq!(spec.get("desiredStatus"), None);
    assert_eq!(spec["networkInterface"][0]["accessConfig"], json!([{"networkTier": "PREMIUM"}]));
    let notes = report.findings(VM).iter().filter(|finding| finding["code"] == "left-out");
    let values = Vec::from_iter(notes.map(|note| note["source_value"].clone()));
    assert_eq!(values, ["TERMINATED", "198.51.100.7"]);

    let address = json!({
        "id": "projects/heron/regions/us-east1/addresses/gate", "name": "gate", "project": "heron",
        "region": "us-east1", "address": "198.51.100.7", "address_type": "EXTERNAL", "labels": {},
    });
    let project =
        Project::of(&[(VM, machine(json!({}))), ("google_compute_address.gate", address)]);
    let spec = project.spec(&project.migrate(&[]), VM);
    assert_eq!(spec["networkInterface"][0]["accessConfig"][0]["natIpRef"], json!({"name": "gate"}));
}

#[test]
fn labels_that_an_old_provider_cannot_show_need_a_refresh() {
    const ADDRESS: &str = "google_compute_address.edge";
    let address = json!({
        "id": "projects/heron/regions/us-east1/addresses/edge", "name": "edge", "project": "heron",
        "region": "us-east1", "address": "198.51.100.8", "address_type": "EXTERNAL",
    });
    let (report, _) = migrated(ADDRESS, address.clone());
    report.expect(ADDRESS, "review", &["needs-refresh"]);
    assert!(
        report.finding(ADDRESS, "needs-refresh")["message"].as_str().unwrap().contains("labels")
    );

    let (report, _) = migrated(ADDRESS, with(address, json!({"effective_labels": {}})));
    report.expect(ADDRESS, "equal", &[]);
}

#[test]
fn a_setting_of_the_api_that_no_provider_has_needs_a_refresh_where_its_block_is_in_use() {
    const REPOSITORY: &str = "google_dataform_repository.models";
    let repository = json!({
        "id": "projects/heron/locations/us-east1/repositories/models", "name": "models",
        "project": "heron", "region": "us-east1", "display_name": "", "service_account": "",
        "npmrc_environment_variables_secret_version": "", "workspace_compilation_overrides": [],
        "git_remote_settings": [], "kms_key_name": "", "labels": {},
    });
    let unseen = |attributes| {
        let (report, _) = migrated(REPOSITORY, attributes);
        let mut findings = report.findings(REPOSITORY).iter();
        findings.any(|it| it["message"].as_str().unwrap().contains("gitRepositoryLink"))
    };
    let remote = json!([{"url": "https://git.example.com/models.git", "default_branch": "main"}]);
    assert!(!unseen(repository.clone()));
    assert!(unseen(with(repository, json!({"git_remote_settings": remote}))));
}

#[test]
fn a_kind_on_which_the_controller_went_wrong_is_never_equal() {
    const TEMPLATE: &str = "google_data_catalog_tag_template.owner";
    let template = json!({
        "id": "projects/heron/locations/us-east1/tagTemplates/owner", "tag_template_id": "owner",
        "project": "heron", "region": "us-east1", "display_name": "Owner",
        "fields": [{"field_id": "team", "type": [{"primitive_type": "STRING"}]}],
    });
    let (report, _) = migrated(TEMPLATE, template);
    assert_eq!(report.finding(TEMPLATE, "seen-to-go-wrong")["severity"], "review");
}

#[test]
fn what_a_service_mapping_ignores_is_cleared() {
    const GATEWAY: &str = "google_compute_external_vpn_gateway.office";
    let gateway = json!({
        "id": "projects/heron/global/externalVpnGateways/office", "name": "office", "project": "heron",
    });
    migrated(GATEWAY, gateway.clone()).0.expect_once_read(GATEWAY, "equal", &[]);
    let labelled =
        with(gateway, json!({"effective_labels": {"goog-terraform-provisioned": "true"}}));
    migrated(GATEWAY, labelled).0.expect_once_read(GATEWAY, "blocked", &["clears-setting"]);
}

#[test]
fn a_field_that_only_the_crd_has_holds_nothing() {
    const NETWORK: &str = "google_compute_network.fabric";
    let network = json!({
        "id": "projects/heron/global/networks/fabric", "name": "fabric", "project": "heron",
        "auto_create_subnetworks": false, "network_profile": format!("{LINK}/global/networkProfiles/roce"),
    });
    migrated(NETWORK, network).0.expect(NETWORK, "review", &["not-expressible"]);
}

#[test]
fn automatic_replication_is_the_flag_and_not_the_empty_block() {
    const SECRET: &str = "google_secret_manager_secret.token";
    let secret = |auto: Value| {
        json!({
            "id": "projects/heron/secrets/token", "secret_id": "token", "project": "heron",
            "replication": [{"auto": [auto], "user_managed": []}],
        })
    };
    let project = Project::of(&[(SECRET, secret(json!({"customer_managed_encryption": []})))]);
    let report = project.migrate(&[]);
    report.expect(SECRET, "equal", &[]);
    assert_eq!(project.spec(&report, SECRET)["replication"], json!({"automatic": true}));
    project.edit(&report, SECRET, |it| it["spec"]["replication"]["auto"] = json!({}));
    project.verify(&[]).expect(SECRET, "blocked", &["must-omit"]);

    let key = "projects/heron/locations/global/keyRings/main/cryptoKeys/secrets";
    let (_, spec) =
        migrated(SECRET, secret(json!({"customer_managed_encryption": [{"kms_key_name": key}]})));
    let encryption = json!({"customerManagedEncryption": {"kmsKeyRef": {"external": key}}});
    assert_eq!(spec["replication"], json!({"auto": encryption}));
}

#[test]
fn a_group_states_its_template_once_and_yields_to_no_autoscaler() {
    const GROUP: &str = "google_compute_instance_group_manager.web";
    let path = "zones/us-east1-b/instanceGroupManagers/web";
    let group = json!({
        "id": format!("projects/heron/{path}"), "name": "web", "project": "heron", "zone": "us-east1-b",
        "base_instance_name": "web", "target_size": 3,
        "version": [{"instance_template": format!("{LINK}/global/instanceTemplates/web")}],
    });
    let (report, spec) = migrated(GROUP, group.clone());
    report.expect(GROUP, "equal", &[]);
    assert_eq!(spec.get("instanceTemplateRef"), None);

    let autoscaler = json!({"id": "projects/heron/zones/us-east1-b/autoscalers/web", "target": format!("{LINK}/{path}")});
    let project = Project::of(&[(GROUP, group), ("google_compute_autoscaler.web", autoscaler)]);
    project.migrate(&[]).expect(GROUP, "blocked", &["group-size-held"]);
}

#[test]
fn a_policy_beside_a_dataset_is_a_conflict() {
    const DATASET: &str = "google_bigquery_dataset.orders";
    let place =
        json!({"id": "projects/heron/datasets/orders", "dataset_id": "orders", "project": "heron"});
    let access =
        json!({"location": "US", "access": [{"role": "OWNER", "special_group": "projectOwners"}]});
    let project = Project::of(&[
        (DATASET, with(place.clone(), access)),
        ("google_bigquery_dataset_iam_policy.orders", with(place, json!({"policy_data": "{}"}))),
    ]);
    let report = project.migrate(&[]);
    report.expect_once_read(DATASET, "review", &["iam-conflict"]);
    assert_eq!(project.spec(&report, DATASET).get("access"), None);
}

#[test]
fn attributes_of_provider_3_are_aliases() {
    const BUCKET: &str = "google_storage_bucket.old";
    let bucket = json!({"id": "old", "name": "old", "project": "heron", "location": "US", "bucket_policy_only": true});
    let (report, spec) = migrated(BUCKET, bucket);
    report.expect(BUCKET, "equal", &[]);
    assert_eq!(spec["uniformBucketLevelAccess"], true);
}

#[test]
fn a_parent_of_another_collection_is_another_identity() {
    const DISK: &str = "google_compute_disk.data";
    let disk = json!({"id": "projects/heron/zones/us-east1-b/disks/data", "name": "data", "project": "heron", "zone": "us-east1-b"});
    let project = Project::of(&[(DISK, disk)]);
    let report = project.migrate(&[]);
    // This controller puts the text after `projects/` in a URL.
    for parent in ["folders/heron", "projects/heron"] {
        project.edit(&report, DISK, |it| it["spec"]["projectRef"]["external"] = parent.into());
        project.verify(&[]).expect(DISK, "blocked", &["wrong-identity"]);
    }
}

#[test]
fn an_object_without_the_id_that_gcp_chose_would_create() {
    const FOLDER: &str = "google_folder.birds";
    let folder = json!({"id": "folders/71", "name": "folders/71", "folder_id": "71", "display_name": "Birds", "parent": "organizations/5"});
    let project = Project::of(&[(FOLDER, folder)]);
    let mut object = project.object(&project.migrate(&[]), FOLDER);
    remove(&mut object["spec"], "resourceID");
    project.write("own.json", object.to_string());
    let report = project.report(&["verify", "own.json", "--state", "state.json"]);
    report.expect("Folder/birds", "blocked", &["would-create"]);
    assert_eq!(report.status, 1);
}

#[test]
fn logging_that_is_on_cannot_be_stated_as_off() {
    const RULE: &str = "google_compute_firewall.ssh";
    let rule = json!({
        "id": "projects/heron/global/firewalls/ssh", "name": "ssh", "project": "heron", "priority": 1000,
        "network": format!("{LINK}/global/networks/main"), "log_config": [{"metadata": "INCLUDE_ALL_METADATA"}],
    });
    let project = Project::of(&[(RULE, rule)]);
    let report = project.migrate(&[]);
    project.edit(&report, RULE, |it| it["spec"]["enableLogging"] = false.into());
    project.verify(&[]).expect(RULE, "blocked", &["exclusive-fields"]);
}

#[test]
fn a_default_that_was_turned_off_is_reported() {
    const SERVICE: &str = "google_compute_backend_service.site";
    let service = |is_on: bool| {
        json!({
            "id": "projects/heron/global/backendServices/site", "name": "site", "project": "heron",
            "cdn_policy": [{"cache_mode": "CACHE_ALL_STATIC", "request_coalescing": is_on}],
        })
    };
    migrated(SERVICE, service(true)).0.expect(SERVICE, "equal", &[]);
    migrated(SERVICE, service(false)).0.expect(SERVICE, "review", &["not-expressible"]);
}
