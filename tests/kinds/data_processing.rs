//! Dataflow, Dataproc, Composer, Kafka and the backup services.

use serde_json::{Value, json};

use crate::support::{Project, migrated, with};

/// The attributes that name a regional resource, with others.
fn regional(collection: &str, others: Value) -> Value {
    let id = format!("projects/shop/locations/europe-west1/{collection}/main");
    with(json!({"id": id, "name": "main", "project": "shop"}), others)
}

#[test]
fn dataflow_jobs_would_be_launched_again() {
    let job = json!({"id": "2026-01-01_1", "name": "ingest", "project": "shop", "region": "europe-west1", "on_delete": "drain", "labels": {}});
    for (address, template) in [
        (
            "google_dataflow_job.ingest",
            json!({"template_gcs_path": "gs://shop/t", "temp_gcs_location": "gs://shop/tmp"}),
        ),
        (
            "google_dataflow_flex_template_job.ingest",
            json!({"container_spec_gcs_path": "gs://shop/t"}),
        ),
    ] {
        migrated(address, with(job.clone(), template)).0.expect_once_read(
            address,
            "blocked",
            &["never-adopts"],
        );
    }
}

#[test]
fn a_dataproc_cluster_takes_the_names_of_the_api() {
    let address = "google_dataproc_cluster.main";
    let policy = "projects/shop/regions/europe-west1/autoscalingPolicies/elastic";
    let (report, spec) = migrated(
        address,
        json!({
            "id": "projects/shop/regions/europe-west1/clusters/main", "name": "main",
            "project": "shop", "region": "europe-west1", "graceful_decommission_timeout": "0s",
            "cluster_config": [{
                "autoscaling_config": [{"policy_uri": policy}],
                "initialization_action": [{"script": "gs://shop/start.sh", "timeout_sec": 300}],
                "master_config": [{"num_instances": 1}],
                "worker_config": [{"num_instances": 7, "machine_type": "n2-standard-4"}],
            }],
        }),
    );
    report.expect(address, "equal", &[]);
    let action = json!({"executableFile": "gs://shop/start.sh", "executionTimeout": "300s"});
    assert_eq!(spec["config"]["initializationActions"], json!([action]));
    assert_eq!(spec["config"]["masterConfig"]["numInstances"], 1);
    assert_eq!(spec["config"]["workerConfig"], json!({"machineType": "n2-standard-4"}));
}

#[test]
fn composer_is_private_in_either_spelling() {
    let address = "google_composer_environment.main";
    let second = json!({"private_environment_config": [{"cloud_sql_ipv4_cidr_block": "10.0.0.0/12", "enable_private_endpoint": true}]});
    for (config, expected) in [
        (json!({"enable_private_environment": true}), json!(true)),
        (second, json!(true)),
        (
            json!({"enable_private_environment": false, "private_environment_config": []}),
            Value::Null,
        ),
    ] {
        let others = json!({"region": "europe-west1", "config": [config], "storage_config": [{"bucket": "dags"}]});
        let (report, spec) = migrated(address, regional("environments", others));
        report.expect_once_read(address, "equal", &[]);
        assert_eq!(
            spec["config"]["privateEnvironmentConfig"]["enablePrivateEnvironment"],
            expected
        );
        assert_eq!(spec["storageConfig"]["bucketRef"]["external"], "gs://dags");
    }
}

#[test]
fn a_metastore_keeps_its_window_at_midnight() {
    let address = "google_dataproc_metastore_service.main";
    let window = json!({"maintenance_window": [{"day_of_week": "SUNDAY", "hour_of_day": 0}]});
    let (report, spec) = migrated(address, regional("services", window));
    report.expect_once_read(address, "equal", &[]);
    assert_eq!(spec["maintenanceWindow"]["hourOfDay"], json!({"value": 0}));
}

#[test]
fn a_backup_plan_cannot_take_the_label() {
    let address = "google_backup_dr_backup_plan.main";
    let vault = json!({"backup_vault": "projects/shop/locations/europe-west1/backupVaults/main"});
    let (report, _) = migrated(address, regional("backupPlans", vault));
    report.expect_once_read(address, "blocked", &["immutable-labels"]);
}

#[test]
fn a_netapp_policy_would_lose_its_labels() {
    let address = "google_netapp_backup_policy.main";
    let policy = |labels| regional("backupPolicies", json!({"enabled": false, "labels": labels}));
    migrated(address, policy(json!({}))).0.expect_once_read(address, "equal", &[]);
    let (report, _) = migrated(address, policy(json!({"team": "files"})));
    report.expect_once_read(address, "blocked", &["labels-removed", "not-expressible"]);
}

#[test]
fn common_types_without_a_kind_say_what_to_do() {
    for address in [
        "google_looker_instance.main",
        "google_managed_kafka_connect_cluster.main",
        "google_managed_kafka_connector.main",
    ] {
        let report = Project::of(&[(address, regional("things", json!({})))]).migrate(&[]);
        let entry = report.entry(address);
        assert_eq!(entry["verdict"], "unsupported");
        assert!(entry.to_string().contains("Keep it in Terraform"), "{entry:#}");
    }
}
