//! Projects and services, DNS, KMS, Secret Manager, Cloud Run, Pub/Sub and Storage.

use serde_json::{Value, json};

use crate::support::{Project, attributes, fixture, remove};

const STATE: &str = "fixtures/kinds/platform.tfstate";

#[test]
fn verdicts() {
    let report = Project::new(&fixture(STATE)).migrate(&[]);
    for entry in report.entries() {
        let address = entry["address"].as_str().unwrap();
        match address {
            "google_service_account_key.ci" => {
                report.expect_once_read(address, "blocked", &["never-adopts"])
            }
            "google_secret_manager_secret_version.db" => {
                report.finding(address, "secret-version-payload");
                report.expect_once_read(address, "equal", &[])
            }
            _ => report.expect_once_read(address, "equal", &[]),
        }
    }
}

#[test]
fn identities_and_parents() {
    let project = Project::new(&fixture(STATE));
    let report = project.migrate(&["--references", "external"]);
    for (address, pointer, expected) in [
        ("google_folder.shop", "/spec/resourceID", json!("480115523001")),
        ("google_folder.shop", "/metadata/name", json!("shop")),
        ("google_folder.shop", "/spec/organizationRef/external", json!("902144170356")),
        ("google_project.prod", "/spec/folderRef/external", json!("480115523001")),
        ("google_project.prod", "/spec/billingAccountRef/external", json!("0A1B2C-3D4E5F-6A7B8C")),
        ("google_project_service.run", "/spec/resourceID", json!("run.googleapis.com")),
        ("google_project_iam_custom_role.deployer", "/spec/resourceID", json!("shopDeployer")),
        (
            "google_kms_crypto_key.orders",
            "/spec/keyRingRef/external",
            json!("projects/acme-prod/locations/europe/keyRings/shop"),
        ),
        ("google_secret_manager_secret.db", "/metadata/labels/team", json!("shop")),
        ("google_secret_manager_secret.db", "/spec/labels", Value::Null),
        ("google_secret_manager_secret.db", "/spec/replication/automatic", json!(true)),
        ("google_secret_manager_secret_version.db", "/spec/resourceID", json!("3")),
        ("google_secret_manager_secret_version.db", "/spec/secretData", Value::Null),
        ("google_dns_managed_zone.shop", "/spec/description", json!("")),
        ("google_dns_record_set.www", "/spec/rrdatas", json!(["203.0.113.80"])),
        ("google_dns_record_set.www", "/spec/rrdatasRefs", Value::Null),
        ("google_dns_record_set.api", "/spec/rrdatas", Value::Null),
        ("google_dns_record_set.api", "/spec/routingPolicy/wrr/1/weight", json!(0)),
        (
            "google_cloud_run_service_iam_member.public",
            "/spec/resourceRef/external",
            json!("projects/acme-prod/locations/europe-west1/services/checkout"),
        ),
    ] {
        assert_eq!(
            project.object(&report, address).pointer(pointer).unwrap_or(&Value::Null),
            &expected,
            "{address} {pointer}"
        );
    }
}

#[test]
fn omissions_that_do_harm_are_blocked() {
    for (address, field, code) in [
        ("google_folder.shop", "resourceID", "wrong-identity"),
        ("google_dns_managed_zone.shop", "description", "reset-when-omitted"),
    ] {
        let project = Project::new(&fixture(STATE));
        let report = project.migrate(&[]);
        project.edit(&report, address, |object| remove(&mut object["spec"], field));
        project.verify(&[]).expect_once_read(address, "blocked", &[code]);
    }
}

#[test]
fn another_parent_would_move_the_project() {
    let project = Project::new(&fixture(STATE));
    let report = project.migrate(&[]);
    project.edit(&report, "google_project.prod", |object| {
        object["spec"]["folderRef"] = json!({"external": "1"})
    });
    project.verify(&[]).expect("google_project.prod", "blocked", &["value-differs"]);
}

#[test]
fn a_subscription_that_never_expires_stays_so() {
    let address = "google_pubsub_subscription.billing";
    let mut attributes = attributes("examples/acme/terraform.tfstate", address);
    for policy in [json!([{"ttl": ""}]), json!([null])] {
        attributes["expiration_policy"] = policy;
        let project = Project::of(&[(address, attributes.clone())]);
        let spec = project.spec(&project.migrate(&[]), address);
        assert_eq!(
            [&spec["expirationPolicy"]["ttl"], &spec["topicRef"]["external"]],
            ["", "projects/acme-prod/topics/orders"]
        );
    }
}

#[test]
fn a_bucket_states_its_location_and_keeps_the_order_of_its_rules() {
    let address = "google_storage_bucket.invoices";
    let project = Project::of(&[(address, attributes("examples/acme/terraform.tfstate", address))]);
    let report = project.migrate(&[]);
    let spec = project.spec(&report, address);
    assert_eq!((&spec["location"], spec.get("bucketPolicyOnly")), (&json!("EU"), None));
    project.edit(&report, address, |bucket| {
        bucket["spec"]["lifecycleRule"].as_array_mut().unwrap().reverse()
    });
    assert_eq!(project.verify(&[]).entry(address)["verdict"], "blocked");
}

#[test]
fn a_bucket_without_its_location_would_ask_for_the_us() {
    let address = "google_storage_bucket.invoices";
    let project = Project::of(&[(address, attributes("examples/acme/terraform.tfstate", address))]);
    let report = project.migrate(&[]);
    project.edit(&report, address, |bucket| remove(&mut bucket["spec"], "location"));
    project.verify(&[]).expect(address, "blocked", &["reset-when-omitted"]);
}
