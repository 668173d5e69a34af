use serde_json::{Value, json};

use crate::support::{Project, with};

const FIRST: &str = "google_cloudfunctions_function.a";
const SECOND: &str = "google_cloudfunctions2_function.a";
const PATH: &str = "projects/acme/locations/us-east1/functions/resize";

fn first_generation(changes: Value) -> Project {
    let attributes = json!({
        "id": PATH, "name": "resize", "project": "acme", "region": "us-east1", "runtime": "go122", "timeout": 60,
        "source_archive_bucket": "code", "source_archive_object": "v1/resize.zip",
        "docker_registry": "ARTIFACT_REGISTRY", "automatic_update_policy": [{}],
        "trigger_http": null, "https_trigger_security_level": "", "event_trigger": [],
    });
    Project::of(&[(FIRST, with(attributes, changes))])
}

#[test]
fn a_functions_source_timeout_and_http_trigger_are_reshaped() {
    let project = first_generation(
        json!({"trigger_http": true, "https_trigger_security_level": "SECURE_ALWAYS"}),
    );
    let report = project.migrate(&[]);
    report.expect(FIRST, "review", &["function-redeploys"]);
    let spec = project.spec(&report, FIRST);
    assert_eq!(spec["sourceArchiveUrl"], "gs://code/v1/resize.zip");
    assert_eq!(spec["timeout"], "60s");
    assert_eq!(spec["httpsTrigger"], json!({"securityLevel": "SECURE_ALWAYS"}));
}

#[test]
fn a_function_that_has_the_label_already_is_not_deployed_again() {
    let project = first_generation(json!({
        "effective_labels": {"managed-by-cnrm": "true"},
        "event_trigger": [{"event_type": "google.pubsub.topic.publish", "resource": "projects/acme/topics/t", "failure_policy": [{"retry": true}]}],
    }));
    let report = project.migrate(&[]);
    report.expect(FIRST, "equal", &[]);
    let spec = project.spec(&report, FIRST);
    assert_eq!(
        (&spec["eventTrigger"]["failurePolicy"], &spec["httpsTrigger"]),
        (&json!(true), &Value::Null)
    );
}

#[test]
fn only_a_build_account_of_its_own_is_beyond_the_second_generations_kind() {
    for (account, codes) in [
        ("12-compute@developer.gserviceaccount.com", &["function-redeploys"][..]),
        ("build@acme.iam.gserviceaccount.com", &["function-redeploys", "not-expressible"]),
    ] {
        let project = Project::of(&[(
            SECOND,
            json!({
                "id": PATH, "name": "resize", "project": "acme", "location": "us-east1",
                "build_config": [{
                    "runtime": "go122", "automatic_update_policy": [{}],
                    "service_account": format!("projects/acme/serviceAccounts/{account}"),
                    "source": [{"storage_source": [{"bucket": "code", "object": "resize.zip", "generation": 17}]}],
                }],
            }),
        )]);
        let report = project.migrate(&[]);
        report.expect_once_read(SECOND, "review", codes);
        assert_eq!(
            project.spec(&report, SECOND)["buildConfig"]["source"]["storageSource"]["object"],
            "resize.zip"
        );
    }
}
