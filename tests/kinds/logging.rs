use serde_json::{Value, json};

use crate::support::{Project, with};

fn sink(parent: &str, destination: &str) -> Value {
    json!({
        "id": format!("{parent}/sinks/audit"), "name": "audit", "destination": destination,
        "filter": "severity>=ERROR", "description": "", "disabled": false, "bigquery_options": [],
        "exclusions": [{"name": "noise", "filter": "logName:debug", "description": "", "disabled": false}],
        "writer_identity": "serviceAccount:service-1@gcp-sa-logging.iam.gserviceaccount.com",
    })
}

#[test]
fn a_sink_names_its_one_parent_by_its_bare_id() {
    let topic = "pubsub.googleapis.com/projects/acme/topics/logs";
    for (address, parent, attributes, field) in [
        (
            "google_logging_project_sink.a",
            "projects/acme",
            json!({"project": "acme", "unique_writer_identity": true}),
            "projectRef",
        ),
        (
            "google_logging_folder_sink.a",
            "folders/12",
            json!({"folder": "folders/12", "include_children": true}),
            "folderRef",
        ),
        (
            "google_logging_organization_sink.a",
            "organizations/34",
            json!({"org_id": "34", "include_children": true}),
            "organizationRef",
        ),
    ] {
        let project = Project::of(&[(address, with(sink(parent, topic), attributes))]);
        let report = project.migrate(&[]);
        report.expect(address, "equal", &[]);
        let spec = project.spec(&report, address);
        let parents: Vec<_> =
            spec.as_object().unwrap().keys().filter(|key| key.ends_with("Ref")).collect();
        assert_eq!(parents, [field]);
        assert_eq!(spec[field]["external"], parent.split_once('/').unwrap().1);
        assert_eq!(spec["destination"], json!({"pubSubTopicRef": {"external": topic}}));
        assert_eq!(spec["exclusions"][0]["filter"], "logName:debug");
    }
}

#[test]
fn a_sink_that_intercepts_needs_review_and_a_billing_accounts_is_unsupported() {
    let bucket = "storage.googleapis.com/logs";
    let (folder, billing) =
        ("google_logging_folder_sink.a", "google_logging_billing_account_sink.a");
    let intercepting =
        json!({"folder": "12", "include_children": true, "intercept_children": true});
    let report = Project::of(&[
        (folder, with(sink("folders/12", bucket), intercepting)),
        (billing, sink("billingAccounts/0A-1B-2C", bucket)),
    ])
    .migrate(&[]);
    report.expect(folder, "review", &["not-expressible"]);
    assert_eq!(report.entry(billing)["verdict"], "unsupported");
}

#[test]
fn buckets_and_exclusions_have_four_kinds_of_parent() {
    for (level, parent, bucket_key, exclusion_key, field) in [
        ("project", "projects/acme", "project", "project", "projectRef"),
        ("folder", "folders/12", "folder", "folder", "folderRef"),
        ("organization", "organizations/34", "organization", "org_id", "organizationRef"),
        (
            "billing_account",
            "billingAccounts/0A-1B-2C",
            "billing_account",
            "billing_account",
            "billingAccountRef",
        ),
    ] {
        let id = parent.split_once('/').unwrap().1;
        let bucket = format!("google_logging_{level}_bucket_config.a");
        let exclusion = format!("google_logging_{level}_exclusion.a");
        let path = format!("{parent}/locations/global/buckets/_Default");
        let project = Project::of(&[
            (
                &bucket,
                json!({"id": path, "name": path, bucket_key: id, "location": "global", "bucket_id": "_Default", "retention_days": 90}),
            ),
            (
                &exclusion,
                json!({"id": format!("{parent}/exclusions/noise"), "name": "noise", exclusion_key: id, "filter": "severity<INFO", "disabled": false}),
            ),
        ]);
        let report = project.migrate(&[]);
        for (address, resource_id) in [(&bucket, "_Default"), (&exclusion, "noise")] {
            report.expect(address, "equal", &[]);
            let spec = project.spec(&report, address);
            assert_eq!(spec[field]["external"], parent);
            assert_eq!(spec["resourceID"], resource_id);
        }
    }
}

#[test]
fn a_view_and_a_link_take_their_bucket_as_an_id_or_a_path() {
    let path = "projects/acme/locations/eu/buckets/audit";
    let (view, link) = ("google_logging_log_view.a", "google_logging_linked_dataset.a");
    for bucket in ["audit", path] {
        let place = json!({"parent": "projects/acme", "location": "eu", "bucket": bucket});
        let id = |rest: &str| format!("projects/acme/locations/eu/buckets/{bucket}/{rest}");
        let project = Project::of(&[
            (view, with(place.clone(), json!({"id": id("views/errors"), "name": "errors"}))),
            (link, with(place, json!({"id": id("links/sql"), "link_id": "sql"}))),
        ]);
        let report = project.migrate(&[]);
        for (address, field) in [(view, "bucketRef"), (link, "loggingLogBucketRef")] {
            report.expect_once_read(address, "equal", &[]);
            assert_eq!(project.spec(&report, address)[field]["external"], path);
        }
    }
}

#[test]
fn a_metric_is_written_again_and_a_slash_in_its_name_needs_review() {
    let address = "google_logging_metric.a";
    for (name, verdict, codes) in
        [("errors", "equal", &[][..]), ("shop/errors", "review", &["slash-in-id"])]
    {
        let project = Project::of(&[(
            address,
            json!({
                "id": name, "name": name, "project": "acme", "filter": "severity>=ERROR",
                "metric_descriptor": [{"metric_kind": "DELTA", "value_type": "INT64", "unit": "1", "labels": []}],
            }),
        )]);
        let report = project.migrate(&[]);
        report.expect_once_read(address, verdict, codes);
        assert_eq!(report.finding(address, "always-writes")["severity"], "note");
        assert_eq!(project.spec(&report, address)["resourceID"], name);
    }
}
