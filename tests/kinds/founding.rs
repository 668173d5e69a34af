//! The four failures that tf2kcc exists to prevent.

use serde_json::{Value, json};

use crate::support::{Project, attributes, fixture, remove, with};

const TRIGGER: &str = "google_cloudbuild_trigger.deploy";
const ROUTE: &str = "google_network_services_grpc_route.checkout";
const BACKEND: &str = "google_compute_backend_service.checkout";
const NO_RULES: &str = "google_storage_bucket.assets";
const RULES: &str = "google_storage_bucket.invoices";

/// One resource of the example, with some attributes changed.
fn example(address: &str, changes: Value) -> Project {
    Project::of(&[(address, with(attributes("examples/acme/terraform.tfstate", address), changes))])
}

#[test]
fn the_example_holds_all_four_and_they_are_equal() {
    let report = Project::new(&fixture("examples/acme/terraform.tfstate")).migrate(&[]);
    for address in [TRIGGER, ROUTE, BACKEND, NO_RULES, RULES] {
        report.expect(address, "equal", &[]);
    }
}

#[test]
fn a_route_names_its_location_id_and_project() {
    let project = example(ROUTE, json!({}));
    let report = project.migrate(&["--kcc-version", "1.142.0"]);
    let spec = project.spec(&report, ROUTE);
    assert_eq!(
        [&spec["location"], &spec["resourceID"], &spec["projectRef"]["external"]],
        ["global", "checkout", "projects/acme-prod"]
    );
    report.finding(ROUTE, "client-side-apply");
    assert!(project.migrate(&["--kcc-version", "1.143.0"]).findings(ROUTE).is_empty());

    project.edit(&report, ROUTE, |route| remove(&mut route["spec"], "location"));
    project.verify(&[]).expect(ROUTE, "blocked", &["invalid-manifest", "wrong-identity"]);
}

#[test]
fn a_trigger_is_global_even_if_its_state_is_too_old_to_say_so() {
    let mut attributes = attributes("examples/acme/terraform.tfstate", TRIGGER);
    remove(&mut attributes, "location");
    let project = Project::of(&[(TRIGGER, attributes)]);
    let report = project.migrate(&[]);
    report.expect(TRIGGER, "equal", &[]);
    assert_eq!(project.spec(&report, TRIGGER)["location"], "global");
}

#[test]
fn only_global_triggers_are_blocked_and_only_on_the_affected_releases() {
    let (global, regional) =
        (example(TRIGGER, json!({})), example(TRIGGER, json!({"location": "europe-west1"})));
    for (version, is_affected) in
        [("1.95.0", false), ("1.96.0", true), ("1.123.0", true), ("1.123.1", false)]
    {
        let report = global.migrate(&["--kcc-version", version]);
        assert_eq!(
            (report.status, report.entry(TRIGGER)["verdict"] == "blocked"),
            (i32::from(is_affected), is_affected),
            "{version}"
        );
        regional.migrate(&["--kcc-version", version]).expect(TRIGGER, "equal", &[]);
    }
}

#[test]
fn a_trigger_whose_name_is_no_object_name_would_be_made_twice() {
    example(TRIGGER, json!({"name": "Deploy_Checkout"})).migrate(&[]).expect(
        TRIGGER,
        "blocked",
        &["wrong-identity"],
    );
}

#[test]
fn a_draining_timeout_of_zero_is_written_and_missed() {
    let project = example(BACKEND, json!({}));
    let report = project.migrate(&[]);
    assert_eq!(project.spec(&report, BACKEND)["connectionDrainingTimeoutSec"], 0);
    project.edit(&report, BACKEND, |backend| {
        remove(&mut backend["spec"], "connectionDrainingTimeoutSec")
    });
    project.verify(&[]).expect(BACKEND, "review", &["not-stated"]);
}

#[test]
fn asking_for_zero_is_blocked_with_the_command_that_cures_it() {
    let project = example(BACKEND, json!({"connection_draining_timeout_sec": 300}));
    let report = project.migrate(&[]);
    project.edit(&report, BACKEND, |backend| {
        backend["spec"]["connectionDrainingTimeoutSec"] = 0.into()
    });
    let report = project.verify(&[]);
    report.expect(BACKEND, "blocked", &["draining-timeout-zero", "value-differs"]);
    assert_eq!(
        report.finding(BACKEND, "draining-timeout-zero")["fix"],
        "Set it first: gcloud compute backend-services update checkout --project acme-prod --global --connection-draining-timeout=0"
    );
}

#[test]
fn no_rules_are_an_empty_list_where_the_release_takes_one() {
    let project = example(NO_RULES, json!({}));
    let old = project.migrate(&["--kcc-version", "1.84.0"]);
    old.expect(NO_RULES, "review", &["empty-lifecycle-unmanaged"]);
    assert!(project.spec(&old, NO_RULES).get("lifecycleRule").is_none());

    let new = project.migrate(&["--kcc-version", "1.85.0"]);
    assert_eq!(project.spec(&new, NO_RULES)["lifecycleRule"], json!([]));
    project.verify(&["--kcc-version", "1.84.0"]).expect(
        NO_RULES,
        "blocked",
        &["empty-lifecycle-fails"],
    );
}

#[test]
fn rules_that_a_manifest_leaves_unmanaged_are_reported() {
    for address in [NO_RULES, RULES] {
        let project = example(address, json!({}));
        let report = project.migrate(&[]);
        project.edit(&report, address, |bucket| remove(&mut bucket["spec"], "lifecycleRule"));
        project.verify(&[]).expect(address, "review", &["not-stated"]);
    }
}

#[test]
fn an_unset_age_is_told_from_a_real_zero() {
    for (condition, age) in [
        (json!({"age": 0, "num_newer_versions": 3, "with_state": "ANY"}), Value::Null),
        (
            json!({"age": 0, "num_newer_versions": 3, "with_state": "ANY", "send_age_if_zero": true}),
            json!(0),
        ),
        (
            json!({"age": 0, "with_state": "ARCHIVED", "send_age_if_zero": true, "no_age": true}),
            Value::Null,
        ),
        (json!({"age": 0, "num_newer_versions": 0, "with_state": "ANY"}), json!(0)),
    ] {
        let project = example(
            RULES,
            json!({"lifecycle_rule": [{"action": [{"type": "Delete"}], "condition": [condition]}]}),
        );
        let report = project.migrate(&[]);
        report.expect_once_read(RULES, "equal", &[]);
        assert_eq!(
            project.spec(&report, RULES)["lifecycleRule"][0]["condition"]["age"],
            age,
            "{condition}"
        );
    }
}
