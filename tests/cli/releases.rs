//! `--kcc-version`: manifests and verdicts for another release than the catalog's.

use serde_json::{Value, json};

use crate::support::{Project, Report, with};
use crate::topic;

const BUCKET: &str = "google_storage_bucket.files";
const TOPIC: &str = "google_pubsub_topic.orders";

fn bucket(terminal_class: &str) -> Project {
    let attributes = json!({
        "id": "files", "name": "files", "project": "acme", "location": "EU", "storage_class": "STANDARD",
        "autoclass": [{"enabled": true, "terminal_storage_class": terminal_class}],
    });
    Project::of(&[(BUCKET, attributes)])
}

fn migrate(project: &Project, release: &str) -> Report {
    project.migrate(&["--kcc-version", release])
}

#[track_caller]
fn assert_names(finding: &Value, release: &str) {
    for text in [&finding["message"], &finding["fix"]] {
        assert!(text.as_str().unwrap().contains(release), "{release} is not in {finding:#}");
    }
}

#[test]
fn a_setting_that_the_release_cannot_hold_names_the_first_that_can() {
    let project = bucket("ARCHIVE");
    let report = migrate(&project, "1.154.1");
    report.expect(BUCKET, "review", &["not-expressible"]);
    let finding = report.finding(BUCKET, "not-expressible");
    assert_eq!(finding["field"], "autoclass.terminal_storage_class");
    assert_names(finding, "1.155.0");
    assert_eq!(project.spec(&report, BUCKET)["autoclass"], json!({"enabled": true}));

    let report = migrate(&project, "1.155.0");
    report.expect(BUCKET, "equal", &[]);
    assert_eq!(project.spec(&report, BUCKET)["autoclass"]["terminalStorageClass"], "ARCHIVE");
}

#[test]
fn a_default_that_the_release_cannot_hold_is_left_out() {
    let project = bucket("NEARLINE");
    let report = migrate(&project, "1.126.0");
    report.expect(BUCKET, "equal", &[]);
    assert_eq!(project.spec(&report, BUCKET)["autoclass"], json!({"enabled": true}));
}

#[test]
fn a_manifest_for_a_later_release_is_refused_and_a_misspelt_field_gets_no_release() {
    let project = bucket("NEARLINE");
    let written = project.migrate(&[]);
    let report = project.verify(&["--kcc-version", "1.126.0"]);
    report.expect(BUCKET, "blocked", &["invalid-manifest"]);
    assert_names(report.finding(BUCKET, "invalid-manifest"), "1.155.0");

    project.edit(&written, BUCKET, |it| it["spec"]["autoclass"] = json!({"enabled": true, "x": 1}));
    let report = project.verify(&["--kcc-version", "1.126.0"]);
    assert_eq!(
        report.finding(BUCKET, "invalid-manifest")["message"],
        "`spec.autoclass.x` is not a field of the kind."
    );
}

#[test]
fn a_field_that_the_release_requires_blocks_a_resource_without_it() {
    let address = "google_bigquery_data_transfer_config.nightly";
    let name = "projects/123/locations/eu/transferConfigs/abc";
    let attributes = json!({
        "id": name, "name": name, "project": "acme", "location": "eu", "display_name": "nightly",
        "data_source_id": "scheduled_query", "destination_dataset_id": "", "params": {"query": "SELECT 1"},
    });
    let project = Project::of(&[(address, attributes)]);
    let report = migrate(&project, "1.128.0");
    let finding = report.finding(address, "invalid-manifest");
    assert_eq!(finding["field"], "spec.datasetRef");
    assert_names(finding, "1.129.2");
    assert_ne!(migrate(&project, "1.129.2").entry(address)["verdict"], "blocked");
}

#[test]
fn a_kind_is_blocked_before_it_works_and_then_has_the_version_of_its_release() {
    let address = "google_managed_kafka_topic.events";
    let name = "projects/acme/locations/europe-west1/clusters/main/topics/events";
    let attributes = json!({
        "id": name, "name": name, "project": "acme", "location": "europe-west1", "cluster": "main",
        "topic_id": "events", "partition_count": 3, "replication_factor": 3,
    });
    let project = Project::of(&[(address, attributes)]);
    let report = migrate(&project, "1.126.0");
    report.expect_once_read(address, "blocked", &["kind-not-installed"]);
    assert_eq!(report.entry(address)["evidence"], "unread");
    assert_names(report.finding(address, "kind-not-installed"), "1.129.2");
    for (release, version) in [("1.129.2", "v1alpha1"), ("1.155.1", "v1beta1")] {
        let report = migrate(&project, release);
        let object = project.object(&report, address);
        assert_eq!(object["apiVersion"], format!("managedkafka.cnrm.cloud.google.com/{version}"));
        assert_ne!(report.entry(address)["verdict"], "blocked");
    }
}

#[test]
fn a_kind_with_another_default_controller_is_unread() {
    let address = "google_sql_database_instance.main";
    let attributes = json!({
        "id": "main", "name": "main", "project": "acme", "region": "europe-west1",
        "database_version": "POSTGRES_15", "settings": [{"tier": "db-f1-micro", "edition": "ENTERPRISE"}],
    });
    let project = Project::of(&[(address, attributes)]);
    let report = migrate(&project, "1.128.0");
    assert_eq!(report.entry(address)["evidence"], "unread");
    assert_names(report.finding(address, "unchecked-controller"), "1.129.2");
    assert_eq!(migrate(&project, "1.129.2").entry(address)["evidence"], "read");
}

#[test]
fn a_kind_stays_observed_only_while_its_code_is_the_same() {
    let project = Project::of(&[(TOPIC, topic("acme", "orders"))]);
    for (release, evidence) in [("1.153.0", "read"), ("1.154.0", "observed"), ("1.170.0", "read")] {
        let report = migrate(&project, release);
        report.expect(TOPIC, "equal", &[]);
        assert_eq!(report.entry(TOPIC)["evidence"], evidence, "{release}");
    }
}

#[test]
fn a_release_outside_the_range_gets_a_warning_and_the_nearest_catalog() {
    let policy = json!({"message_storage_policy": [
        {"allowed_persistence_regions": ["europe-west1"], "enforce_in_transit": true},
    ]});
    let project = Project::of(&[(TOPIC, with(topic("acme", "orders"), policy))]);
    for (release, is_known, verdict) in [
        ("1.60.0", false, "review"),
        ("1.126.0", true, "review"),
        ("1.155.7", true, "equal"),
        ("1.156.0", false, "equal"),
    ] {
        assert_eq!(migrate(&project, release).entry(TOPIC)["verdict"], verdict, "{release}");
        for command in [&["migrate"][..], &["verify", "out"]] {
            let flags = ["--state", "state.json", "--kcc-version", release];
            let stderr = project.run(&[command, &flags].concat()).stderr;
            let warns = stderr.contains("--crds") && stderr.contains("tf2kcc rehearse");
            assert_eq!(warns, !is_known, "{release}: {stderr}");
        }
    }
}

#[test]
fn a_field_that_selects_another_controller_in_the_release_is_blocked() {
    let proxy = json!({
        "id": "projects/acme/regions/europe-west1/targetTcpProxies/db", "name": "db", "project": "acme",
        "region": "europe-west1", "backend_service": "projects/acme/regions/europe-west1/backendServices/db",
    });
    let instance = json!({
        "id": "acme/ledger", "name": "ledger", "project": "acme", "display_name": "Ledger",
        "config": "projects/acme/instanceConfigs/eur3",
        "autoscaling_config": [{"autoscaling_limits": [{"min_nodes": 1, "max_nodes": 3}]}],
    });
    for (address, attributes, older, first) in [
        ("google_compute_region_target_tcp_proxy.db", proxy, "1.126.0", "1.127.0"),
        ("google_spanner_instance.ledger", instance, "1.132.0", "1.132.1"),
    ] {
        let project = Project::of(&[(address, attributes)]);
        let report = migrate(&project, older);
        assert_eq!(report.entry(address)["verdict"], "blocked");
        assert_names(report.finding(address, "other-controller"), first);
        let report = migrate(&project, first);
        assert!(report.findings(address).iter().all(|it| it["code"] != "other-controller"));
    }
}
