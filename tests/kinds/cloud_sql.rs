//! Cloud SQL: the controller sends the whole instance, with a default for all that is omitted.

use serde_json::{Value, json};

use crate::support::{Project, fixture, remove};

const STATE: &str = "fixtures/kinds/cloud-sql.tfstate";
const ORDERS: &str = "google_sql_database_instance.orders";
const REPLICA: &str = "google_sql_database_instance.replica";
const LEDGER: &str = "google_sql_database_instance.ledger";
const BLOG: &str = "google_sql_database_instance.blog";
const AUTHOR: &str = "google_sql_user.author";

fn estate() -> Project {
    Project::new(&fixture(STATE))
}

#[test]
fn everything_is_equal_and_no_password_is_written() {
    let project = estate();
    let report = project.migrate(&[]);
    assert_eq!(report.entries().len(), 8);
    for entry in report.entries() {
        report.expect_once_read(entry["address"].as_str().unwrap(), "equal", &[]);
    }
    for (path, text) in project.files("out") {
        for secret in ["root-pass", "replication-pass", "pass-of-the", "secretKeyRef"] {
            assert!(!text.contains(secret), "{path} has {secret}");
        }
    }
}

#[test]
fn zeros_that_mean_something_are_stated() {
    let project = estate();
    let object = project.object(&project.migrate(&[]), ORDERS);
    let settings = &object["spec"]["settings"];
    assert_eq!(settings["ipConfiguration"]["ipv4Enabled"], false);
    assert_eq!(settings["insightsConfig"]["queryPlansPerMinute"], 0);
    assert_eq!(settings["maintenanceWindow"]["hour"], 0);
    assert_eq!(object["metadata"]["labels"]["team"], "orders");
}

#[test]
fn an_omitted_setting_is_reset() {
    for (address, block, field) in [
        (ORDERS, "/spec/settings", "availabilityType"),
        (ORDERS, "/spec/settings", "edition"),
        (ORDERS, "/spec/settings", "databaseFlags"),
        (ORDERS, "/spec/settings", "deletionProtectionEnabled"),
        (ORDERS, "/spec/settings/ipConfiguration", "ipv4Enabled"),
        (ORDERS, "/spec/settings/ipConfiguration", "requireSsl"),
        (LEDGER, "/spec/settings", "activationPolicy"),
        (LEDGER, "/spec/settings", "diskType"),
        (LEDGER, "/spec/settings", "diskAutoresize"),
        (LEDGER, "/spec/settings", "diskSize"),
        (LEDGER, "/spec/settings/ipConfiguration", "authorizedNetworks"),
        (REPLICA, "/spec", "instanceType"),
    ] {
        let project = estate();
        let report = project.migrate(&["--references", "external"]);
        project.edit(&report, address, |object| remove(object.pointer_mut(block).unwrap(), field));
        let report = project.verify(&[]);
        report.expect_once_read(address, "blocked", &["reset-when-omitted"]);
        let found = report.finding(address, "reset-when-omitted")["field"].as_str().unwrap();
        assert!(found.ends_with(field), "{found} for {field}");
    }
}

#[test]
fn what_cloud_sql_moves_is_left_out() {
    let project = estate();
    let report = project.migrate(&[]);
    let spec = project.spec(&report, ORDERS);
    assert_eq!(spec["databaseVersion"], "POSTGRES_16");
    assert_eq!(spec.get("maintenanceVersion"), None);
    assert_eq!(spec["settings"].get("diskSize"), None);

    project.edit(&report, ORDERS, |object| object["spec"]["settings"]["diskSize"] = 412.into());
    project.edit(&report, BLOG, |object| object["spec"]["databaseVersion"] = "MYSQL_5_7".into());
    let report = project.verify(&[]);
    report.expect_once_read(ORDERS, "review", &["should-omit"]);
    report.expect_once_read(BLOG, "blocked", &["value-differs"]);
}

#[test]
fn require_ssl_follows_the_mode_and_the_engine() {
    let project = estate();
    let report = project.migrate(&[]);
    for (address, expected) in [(ORDERS, json!(true)), (LEDGER, json!(true)), (BLOG, Value::Null)] {
        let spec = project.spec(&report, address);
        assert_eq!(spec["settings"]["ipConfiguration"]["requireSsl"], expected, "{address}");
    }
}

#[test]
fn a_replica_names_its_primary_with_the_project() {
    for (primary, expected) in
        [("orders", "shop-prod:orders"), ("example.com:shop:orders", "example.com:shop:orders")]
    {
        let project =
            Project::changed(STATE, REPLICA, |own| own["master_instance_name"] = primary.into());
        let spec = project.spec(&project.migrate(&["--references", "external"]), REPLICA);
        assert_eq!(spec["masterInstanceRef"], json!({"external": expected}));
        assert_eq!(spec["replicaConfiguration"], json!({"failoverTarget": false}));
    }
}

#[test]
fn a_setting_without_a_field_is_cleared_by_the_label() {
    let project = Project::changed(STATE, BLOG, |own| {
        own["settings"][0]["enable_google_ml_integration"] = true.into()
    });
    let report = project.migrate(&[]);
    report.expect_once_read(BLOG, "blocked", &["clears-setting"]);
}

#[test]
fn an_instance_without_an_edition_is_rewritten_by_old_releases() {
    let project = Project::changed(STATE, BLOG, |own| own["settings"][0]["edition"] = "".into());
    project.migrate(&["--kcc-version", "1.135.0"]).expect_once_read(
        BLOG,
        "blocked",
        &["always-writes"],
    );
    project.migrate(&["--kcc-version", "1.136.0"]).expect_once_read(BLOG, "equal", &[]);
}

#[test]
fn a_flag_about_passwords_is_no_secret() {
    let flags = json!([{"name": "disconnect_on_expired_password", "value": "on"}]);
    let project =
        Project::changed(STATE, BLOG, |own| own["settings"][0]["database_flags"] = flags.clone());
    let report = project.migrate(&[]);
    report.expect_once_read(BLOG, "equal", &[]);
    assert_eq!(project.spec(&report, BLOG)["settings"]["databaseFlags"], flags);
}

#[test]
fn audit_logs_in_a_folder_are_blocked() {
    let project = Project::changed(STATE, LEDGER, |own| {
        own["settings"][0]["sql_server_audit_config"][0]["bucket"] = "gs://shop-audit/sql".into();
    });
    project.migrate(&[]).expect_once_read(LEDGER, "blocked", &["reference-not-accepted"]);
}

#[test]
fn a_user_is_named_by_its_host_too() {
    let project = estate();
    let report = project.migrate(&[]);
    assert_eq!(project.spec(&report, AUTHOR)["host"], "%");
    assert_eq!(project.spec(&report, "google_sql_user.local_author")["host"], "localhost");
    assert_eq!(report.finding(AUTHOR, "later-edit-resets")["severity"], "note");

    project.edit(&report, AUTHOR, |object| remove(&mut object["spec"], "host"));
    project.verify(&[]).expect(AUTHOR, "blocked", &["wrong-identity"]);
}

#[test]
fn a_group_that_the_controller_may_not_find_is_held_back() {
    const USER: &str = "google_sql_user.readers";
    let attributes = json!({
        "id": "readers@example.com//main", "name": "readers@example.com", "instance": "main", "project": "acme",
        "type": "CLOUD_IAM_GROUP",
    });
    Project::of(&[(USER, attributes)]).migrate(&[]).expect_once_read(
        USER,
        "review",
        &["group-not-found"],
    );
}
