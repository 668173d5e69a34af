//! BigQuery: datasets with their grants, tables, and the services around them.

use serde_json::{Value, json};

use crate::support::{Project, fixture};

const STATE: &str = "fixtures/kinds/bigquery.tfstate";
const SALES: &str = "google_bigquery_dataset.sales";
const ANALYSTS: &str = "google_bigquery_dataset_iam_member.analysts";
const ORDERS: &str = "google_bigquery_table.orders";

fn estate() -> Project {
    Project::new(&fixture(STATE))
}

#[test]
fn everything_is_equal() {
    let report = estate().migrate(&[]);
    assert_eq!(report.entries().len(), 10);
    for entry in report.entries() {
        report.expect_once_read(entry["address"].as_str().unwrap(), "equal", &[]);
    }
}

#[test]
fn each_grant_is_in_the_dataset_once() {
    let project = estate();
    let report = project.migrate(&[]);
    let staff = "principalSet://iam.googleapis.com/locations/global/workforcePools/staff/*";
    let expected = [
        json!({"role": "OWNER", "specialGroup": "projectOwners"}),
        json!({"role": "READER", "groupByEmail": "analysts@example.com"}),
        json!({"role": "WRITER", "userByEmail": "loader@shop-prod.iam.gserviceaccount.com"}),
        json!({"role": "roles/bigquery.metadataViewer", "domain": "example.com"}),
        json!({"role": "roles/bigquery.metadataViewer", "iamMember": staff}),
        json!({"role": "roles/bigquery.metadataViewer", "userByEmail": "auditor@example.com"}),
        json!({"view": {"projectId": "shop-prod", "datasetId": "reports", "tableId": "daily"}}),
        json!({"routine": {"projectId": "shop-prod", "datasetId": "reports", "routineId": "mask"}}),
    ];
    let spec = project.spec(&report, SALES);
    let access = spec["access"].as_array().unwrap();
    assert_eq!(access.len(), expected.len(), "{spec:#}");
    assert!(expected.iter().all(|grant| access.contains(grant)), "{spec:#}");
    assert_eq!(report.file(ANALYSTS), report.file(SALES));
}

#[test]
fn a_shorter_access_list_would_revoke() {
    let project = estate();
    let report = project.migrate(&["--references", "external"]);
    project.edit(&report, SALES, |object| {
        object["spec"]["access"].as_array_mut().unwrap().pop();
    });
    project.verify(&[]).expect_once_read(SALES, "blocked", &["value-differs"]);
}

#[test]
fn a_conditional_grant_blocks_the_dataset() {
    let condition = json!([{"title": "2026", "expression": "request.time.getFullYear() == 2026"}]);
    let own =
        Project::changed(STATE, SALES, |own| own["access"][0]["condition"] = condition.clone());
    let folded = Project::changed(STATE, ANALYSTS, |own| own["condition"] = condition.clone());
    for project in [own, folded] {
        project.migrate(&[]).expect_once_read(
            SALES,
            "blocked",
            &["clears-setting", "condition-dropped"],
        );
    }
}

#[test]
fn a_grant_without_its_dataset_stays_with_terraform() {
    for address in [ANALYSTS, "google_bigquery_dataset_access.loader"] {
        let report =
            Project::changed(STATE, address, |own| own["dataset_id"] = "other".into()).migrate(&[]);
        let entry = report.entry(address);
        assert_eq!(entry["verdict"], "unsupported");
        assert!(entry.to_string().contains("in the same run"), "{entry:#}");
    }
}

#[test]
fn a_setting_without_a_field_is_cleared_by_the_label() {
    for address in [SALES, ORDERS] {
        let tags = json!({"shop-prod/stage": "live"});
        let report =
            Project::changed(STATE, address, |own| own["resource_tags"] = tags).migrate(&[]);
        report.expect_once_read(address, "blocked", &["clears-setting"]);
    }
}

#[test]
fn table_labels_do_not_switch_the_controller() {
    let project = estate();
    let report = project.migrate(&[]);
    let object = project.object(&report, ORDERS);
    assert_eq!(object["metadata"]["labels"]["tier"], "gold");
    assert_eq!(object["spec"].get("labels"), None);

    project.edit(&report, ORDERS, |object| {
        object["spec"]["labels"] = json!({"goog-terraform-provisioned": "true", "tier": "gold"});
    });
    project.verify(&[]).expect_once_read(ORDERS, "review", &["should-omit"]);
}

#[test]
fn a_schema_is_compared_as_json() {
    let project = estate();
    let report = project.migrate(&[]);
    let mut columns: Value =
        serde_json::from_str(project.spec(&report, ORDERS)["schema"].as_str().unwrap()).unwrap();
    project.edit(&report, ORDERS, |own| own["spec"]["schema"] = format!("{columns:#}").into());
    project.verify(&[]).expect_once_read(ORDERS, "equal", &[]);

    columns[0]["type"] = "INTEGER".into();
    project.edit(&report, ORDERS, |own| own["spec"]["schema"] = columns.to_string().into());
    project.verify(&[]).expect_once_read(ORDERS, "blocked", &["value-differs"]);
}

#[test]
fn a_schema_that_changes_elsewhere_needs_review() {
    let project =
        Project::changed(STATE, ORDERS, |own| own["ignore_auto_generated_schema"] = true.into());
    project.migrate(&[]).expect_once_read(ORDERS, "review", &["changed-elsewhere"]);
}

#[test]
fn tables_say_each_thing_where_bigquery_keeps_it() {
    let project = estate();
    let report = project.migrate(&[]);
    let orders = project.spec(&report, ORDERS);
    assert_eq!(orders["requirePartitionFilter"], true);
    assert_eq!(orders["timePartitioning"].get("requirePartitionFilter"), None);
    let external = &project.spec(&report, "google_bigquery_table.imports");
    assert!(external["schema"].is_string());
    assert_eq!(external["externalDataConfiguration"].get("schema"), None);
    assert_eq!(external["externalDataConfiguration"]["csvOptions"]["quote"], "");
    let view = project.spec(&report, "google_bigquery_table.recent");
    assert_eq!(view["view"]["useLegacySql"], false);
}

#[test]
fn a_job_cannot_take_the_label() {
    let address = "google_bigquery_job.load";
    let table = json!([{"project_id": "shop", "dataset_id": "sales", "table_id": "orders"}]);
    let project = Project::of(&[(
        address,
        json!({
            "id": "projects/shop/jobs/load", "project": "shop", "job_id": "load", "location": "US",
            "labels": {"team": "sales"},
            "load": [{"source_uris": ["gs://shop/a.csv"], "destination_table": table}],
        }),
    )]);
    let report = project.migrate(&[]);
    report.expect(address, "blocked", &["immutable-labels"]);
    assert_eq!(
        project.spec(&report, address)["load"]["destinationTable"]["tableRef"]["external"],
        "projects/shop/datasets/sales/tables/orders"
    );
}

#[test]
fn a_connection_names_its_instance_by_path() {
    let address = "google_bigquery_connection.orders";
    let project = Project::of(&[(
        address,
        json!({
            "id": "projects/shop/locations/eu/connections/orders", "project": "shop",
            "location": "eu", "connection_id": "orders",
            "cloud_sql": [{
                "instance_id": "example.com:shop:europe-west1:orders", "database": "orders",
                "type": "POSTGRES", "credential": [{"username": "reader", "password": "of-the-reader"}],
            }],
        }),
    )]);
    let report = project.migrate(&[]);
    report.expect_once_read(address, "blocked", &["never-adopts", "not-expressible"]);
    assert_eq!(
        project.spec(&report, address)["cloudSQL"]["instanceRef"]["external"],
        "projects/example.com:shop/locations/europe-west1/instances/orders"
    );
}

#[test]
fn an_assignment_takes_the_reference_of_its_assignee() {
    let address = "google_bigquery_reservation_assignment.queries";
    for (assignee, key) in [
        ("projects/shop", "projectRef"),
        ("folders/12", "folderRef"),
        ("organizations/34", "organizationRef"),
    ] {
        let project = Project::of(&[(
            address,
            json!({
                "id": "projects/admin/locations/EU/reservations/main/assignments/99", "name": "99",
                "project": "admin", "location": "EU", "job_type": "QUERY", "assignee": assignee,
                "reservation": "projects/admin/locations/EU/reservations/main",
            }),
        )]);
        let report = project.migrate(&[]);
        report.expect(address, "equal", &[]);
        assert_eq!(
            project.spec(&report, address)["assignee"],
            json!({key: {"external": assignee}})
        );
    }
}
