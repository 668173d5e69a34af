//! Spanner, AlloyDB, Firestore, Bigtable and Memorystore.

use serde_json::{Value, json};

use crate::support::{Project, migrated, remove, with};

const SPANNER: &str = "google_spanner_instance.main";

fn spanner(changes: Value) -> Value {
    let instance = json!({
        "id": "shop/main", "name": "main", "project": "shop", "display_name": "Main",
        "config": "projects/shop/instanceConfigs/eur3", "num_nodes": 2, "processing_units": 2000,
        "labels": {"team": "orders"},
    });
    with(instance, changes)
}

#[test]
fn spanner_states_its_size_once() {
    for (changes, nodes, units) in [
        (
            json!({"edition": "STANDARD", "default_backup_schedule_type": "NONE"}),
            json!(2),
            Value::Null,
        ),
        (json!({"num_nodes": 0, "processing_units": 300}), Value::Null, json!(300)),
    ] {
        let (report, spec) = migrated(SPANNER, spanner(changes));
        report.expect(SPANNER, "equal", &[]);
        assert_eq!((&spec["numNodes"], &spec["processingUnits"]), (&nodes, &units));
        assert_eq!((&spec["config"], spec.get("labels")), (&json!("eur3"), None));
        assert!(report.findings(SPANNER).iter().all(|finding| finding["code"] == "left-out"));
    }
}

#[test]
fn spanner_autoscaling_selects_the_direct_controller() {
    let limits = json!([{"min_nodes": 1, "max_nodes": 5}]);
    let autoscaled =
        json!({"edition": "ENTERPRISE", "autoscaling_config": [{"autoscaling_limits": limits}]});
    let project = Project::of(&[(SPANNER, spanner(autoscaled))]);
    let report = project.migrate(&[]);
    report.expect(SPANNER, "equal", &[]);
    assert_eq!(report.finding(SPANNER, "switches-controller")["severity"], "note");
    assert_eq!(project.spec(&report, SPANNER).get("numNodes"), None);

    project.edit(&report, SPANNER, |object| remove(&mut object["spec"], "autoscalingConfig"));
    project.verify(&[]).expect(SPANNER, "blocked", &["not-stated", "reset-when-omitted"]);
}

#[test]
fn a_spanner_schema_cannot_be_read_back() {
    let address = "google_spanner_database.orders";
    let (report, _) = migrated(
        address,
        json!({
            "id": "main/orders", "name": "orders", "instance": "main", "project": "shop",
            "ddl": ["CREATE TABLE t (id INT64) PRIMARY KEY (id)"],
        }),
    );
    report.expect(address, "equal", &[]);
    assert_eq!(report.finding(address, "unreadable-field")["field"], "spec.ddl[0]");
}

const ALLOYDB: &str = "projects/shop/locations/europe-west1/clusters/main";

#[test]
fn alloydb_needs_no_passwords() {
    let (cluster, user) = ("google_alloydb_cluster.main", "google_alloydb_user.app");
    let network = "projects/shop/global/networks/main";
    let project = Project::of(&[
        (
            cluster,
            json!({
                "id": ALLOYDB, "name": ALLOYDB, "cluster_id": "main", "project": "shop",
                "location": "europe-west1", "network": network, "network_config": [{"network": network}],
                "initial_user": [{"user": "postgres", "password": "of-the-first-user"}],
            }),
        ),
        (
            user,
            json!({
                "id": format!("{ALLOYDB}/users/app"), "cluster": ALLOYDB, "user_id": "app",
                "user_type": "ALLOYDB_BUILT_IN", "password": "of-the-application",
            }),
        ),
    ]);
    let report = project.migrate(&[]);
    for (address, secret) in [(cluster, "initialUser"), (user, "password")] {
        report.expect_once_read(address, "equal", &[]);
        assert_eq!(project.spec(&report, address).get(secret), None);
    }
    let spec = project.spec(&report, cluster);
    let networks = [&spec["networkRef"], &spec["networkConfig"]["networkRef"]];
    assert_eq!(networks.iter().filter(|stated| stated["external"] == network).count(), 1);
}

#[test]
fn an_alloydb_instance_states_one_of_each_pair() {
    let address = "google_alloydb_instance.primary";
    for is_observed in [true, false] {
        let (report, spec) = migrated(
            address,
            json!({
                "id": format!("{ALLOYDB}/instances/primary"), "cluster": ALLOYDB,
                "instance_id": "primary", "instance_type": "PRIMARY",
                "observability_config": [{"enabled": is_observed, "max_query_string_length": 10240}],
                "query_insights_config": [{"query_string_length": 1024}],
                "network_config": [{"enable_public_ip": false}],
            }),
        );
        report.expect_once_read(address, "equal", &[]);
        let has = |field| spec.get(field).is_some();
        assert_eq!(
            (has("observabilityConfig"), has("queryInsightsConfig")),
            (is_observed, !is_observed)
        );
        assert_ne!(has("instanceType"), has("instanceTypeRef"));
        assert_eq!(spec["networkConfig"].get("enablePublicIp"), None);
    }
}

const FIRESTORE: &str = "projects/shop/databases/(default)";

#[test]
fn firestore_would_lose_its_app_engine_integration() {
    let address = "google_firestore_database.main";
    let database = |mode: &str| {
        json!({
            "id": FIRESTORE, "name": "(default)", "project": "shop", "location_id": "eur3",
            "type": "FIRESTORE_NATIVE", "app_engine_integration_mode": mode,
        })
    };
    migrated(address, database("DISABLED")).0.expect_once_read(address, "equal", &[]);
    let (report, _) = migrated(address, database("ENABLED"));
    report.expect_once_read(address, "blocked", &["clears-setting", "not-expressible"]);
}

#[test]
fn firestore_indexes_are_never_adopted() {
    let index = |id: &str, order: &str| {
        let name = format!("{FIRESTORE}/collectionGroups/orders/indexes/{id}");
        json!({
            "id": name, "name": name, "project": "shop", "database": "(default)",
            "collection": "orders", "query_scope": "COLLECTION",
            "fields": [
                {"field_path": "buyer", "order": "ASCENDING", "array_config": ""},
                {"field_path": "placed", "order": order, "array_config": ""},
            ],
        })
    };
    let (oldest, newest) = ("google_firestore_index.oldest", "google_firestore_index.newest");
    let project =
        Project::of(&[(oldest, index("A1", "ASCENDING")), (newest, index("B2", "DESCENDING"))]);
    for report in [project.migrate(&[]), project.verify(&[])] {
        report.expect(oldest, "blocked", &["never-adopts"]);
        report.expect(newest, "blocked", &["never-adopts"]);
        assert_ne!(report.file(oldest), report.file(newest));
    }
}

#[test]
fn a_firestore_document_holds_plain_values() {
    let address = "google_firestore_document.limits";
    let document = |fields: Value| {
        json!({
            "id": format!("{FIRESTORE}/documents/settings/limits"), "project": "shop",
            "database": "(default)", "collection": "settings", "document_id": "limits",
            "fields": fields.to_string(),
        })
    };
    let plain = json!({"most": {"integerValue": "7"}, "open": {"booleanValue": false}});
    let (report, spec) = migrated(address, document(plain));
    report.expect(address, "equal", &[]);
    assert_eq!(spec["fields"], json!({"most": 7, "open": false}));

    let timed = json!({"since": {"timestampValue": "2026-01-01T00:00:00Z"}});
    let (report, _) = migrated(address, document(timed));
    report.expect(address, "blocked", &["clears-setting", "not-expressible"]);
}

#[test]
fn a_firestore_field_repeats_its_path_in_each_index() {
    let address = "google_firestore_field.expires";
    let (report, spec) = migrated(
        address,
        json!({
            "id": format!("{FIRESTORE}/collectionGroups/carts/fields/expires"), "project": "shop",
            "database": "(default)", "collection": "carts", "field": "expires",
            "index_config": [{"indexes": [{"order": "ASCENDING", "array_config": "", "query_scope": "COLLECTION"}]}],
            "ttl_config": [{"state": "ACTIVE"}],
        }),
    );
    report.expect_once_read(address, "equal", &[]);
    let fields = json!([{"fieldPath": "expires", "order": "ASCENDING"}]);
    assert_eq!(
        spec["indexConfig"]["indexes"],
        json!([{"queryScope": "COLLECTION", "fields": fields}])
    );
    assert_eq!(spec["ttlConfig"], json!({"enabled": true}));
}

#[test]
fn bigtable_leaves_an_autoscaled_size_out() {
    let address = "google_bigtable_instance.events";
    let autoscaling = json!([{"min_nodes": 1, "max_nodes": 9, "cpu_target": 60}]);
    let (report, spec) = migrated(
        address,
        json!({
            "id": "projects/shop/instances/events", "name": "events", "project": "shop",
            "deletion_protection": true,
            "cluster": [
                {"cluster_id": "a", "zone": "europe-west1-b", "storage_type": "SSD", "num_nodes": 4, "autoscaling_config": autoscaling},
                {"cluster_id": "b", "zone": "europe-west1-c", "storage_type": "SSD", "num_nodes": 2, "autoscaling_config": []},
            ],
        }),
    );
    report.expect(address, "equal", &[]);
    assert_eq!(
        (spec["cluster"][0].get("numNodes"), &spec["cluster"][1]["numNodes"]),
        (None, &json!(2))
    );
}

#[test]
fn bigtable_policies_of_two_tables_are_two_objects() {
    let policy = |table: &str| {
        json!({
            "id": "versions() > 1", "project": "shop", "instance_name": "events", "table": table,
            "column_family": "raw", "max_version": [{"number": 1}],
        })
    };
    let (clicks, views) = ("google_bigtable_gc_policy.clicks", "google_bigtable_gc_policy.views");
    let report = Project::of(&[(clicks, policy("clicks")), (views, policy("views"))]).migrate(&[]);
    report.expect(clicks, "equal", &[]);
    report.expect(views, "equal", &[]);
    assert_ne!(report.file(clicks), report.file(views));
}

#[test]
fn memorystore_keeps_its_backups_and_endpoints() {
    let address = "google_memorystore_instance.cache";
    let network = "projects/shop/global/networks/main";
    let (report, spec) = migrated(
        address,
        json!({
            "id": "projects/shop/locations/europe-west1/instances/cache", "instance_id": "cache",
            "project": "shop", "location": "europe-west1", "shard_count": 1, "replica_count": 0,
            "desired_auto_created_endpoints": [{"network": network, "project_id": "shop"}],
            "automated_backup_config": [{"retention": "86400s", "fixed_frequency_schedule": [{"start_time": [{"hours": 0}]}]}],
        }),
    );
    report.expect_once_read(address, "equal", &[]);
    assert_eq!(spec["automatedBackupConfig"]["automatedBackupMode"], "ENABLED");
    let connection =
        json!({"networkRef": {"external": network}, "projectRef": {"external": "shop"}});
    assert_eq!(spec["endpoints"], json!([{"connections": [{"pscAutoConnection": connection}]}]));
}
