//! Services of Cloud Run's first version, which become objects of its second.

use serde_json::{Value, json};

use crate::support::{Project, attributes};

const STATE: &str = "fixtures/kinds/cloud_run.tfstate";
const SERVICE: &str = "google_cloud_run_service.shop";

fn changed(change: impl FnOnce(&mut Value)) -> Project {
    Project::changed(STATE, SERVICE, change)
}

#[test]
fn annotations_become_fields() {
    let project = changed(|_| {});
    let report = project.migrate(&[]);
    report.expect(SERVICE, "review", &["needs-refresh"]);
    let object = project.object(&report, SERVICE);
    assert_eq!(object["kind"], "RunService");
    assert_eq!(object["metadata"]["labels"], json!({"team": "shop"}));
    let (spec, template) = (&object["spec"], &object["spec"]["template"]);
    assert_eq!(spec["ingress"], "INGRESS_TRAFFIC_INTERNAL_LOAD_BALANCER");
    assert_eq!(spec["annotations"], json!({"example.com/owner": "checkout"}));
    assert_eq!(
        spec["traffic"],
        json!([{"percent": 100, "type": "TRAFFIC_TARGET_ALLOCATION_TYPE_LATEST"}])
    );
    assert_eq!(template["scaling"], json!({"maxInstanceCount": 7, "minInstanceCount": 1}));
    assert_eq!(template["timeout"], "120s");
    let connector = "projects/acme/locations/europe-west1/connectors/egress";
    assert_eq!(
        template["vpcAccess"],
        json!({"connectorRef": {"external": connector}, "egress": "ALL_TRAFFIC"})
    );
    assert_eq!(
        template["volumes"][0]["cloudSqlInstance"]["instances"],
        json!([{"external": "acme:europe-west1:orders"}])
    );
    let container = &template["containers"][0];
    assert_eq!(container["volumeMounts"], json!([{"name": "cloudsql", "mountPath": "/cloudsql"}]));
    assert_eq!(container["resources"]["cpuIdle"], true);
    assert_eq!(
        container["env"][1]["valueSource"]["secretKeyRef"]["versionRef"],
        json!({"external": "3"})
    );

    project.edit(&report, SERVICE, |it| {
        it["spec"]["template"]["scaling"]["maxInstanceCount"] = 8.into()
    });
    assert_eq!(project.verify(&[]).entry(SERVICE)["verdict"], "blocked");
}

#[test]
fn only_a_service_that_another_tool_deploys_needs_a_decision() {
    for (client, is_foreign) in [("", false), ("terraform", false), ("gcloud", true)] {
        let project = changed(|it| {
            it["metadata"][0]["effective_annotations"]["run.googleapis.com/client-name"] =
                client.into();
        });
        let report = project.migrate(&[]);
        if is_foreign {
            report.expect(SERVICE, "review", &["needs-refresh", "run-service-template"]);
        } else {
            report.expect(SERVICE, "review", &["needs-refresh"]);
            report.finding(SERVICE, "reverts-deployments");
        }
    }
}

#[test]
fn a_cpu_that_is_always_on_stays_on() {
    let project = changed(|it| {
        it["template"][0]["metadata"][0]["annotations"]["run.googleapis.com/cpu-throttling"] =
            "false".into();
    });
    let spec = project.spec(&project.migrate(&[]), SERVICE);
    assert_ne!(spec["template"]["containers"][0]["resources"]["cpuIdle"], true);
}

#[test]
fn a_setting_that_cannot_be_restated_blocks() {
    for (key, value) in
        [("container-dependencies", r#"{"a":["b"]}"#), ("vpc-access-egress", "some")]
    {
        let key = format!("run.googleapis.com/{key}");
        let project =
            changed(|it| it["template"][0]["metadata"][0]["annotations"][&key] = value.into());
        let report = project.migrate(&[]);
        assert_eq!(report.entry(SERVICE)["verdict"], "blocked");
        assert_eq!(
            report.finding(SERVICE, "not-restated")["field"],
            format!("template.metadata.annotations.{key}")
        );
    }
}

#[test]
fn an_ignored_image_is_found_under_its_new_name() {
    let project = changed(|_| {});
    let block = "lifecycle {\nignore_changes = [template[0].spec[0].containers[0].image]\n}";
    project.write(
        "infra/main.tf",
        format!("resource \"google_cloud_run_service\" \"shop\" {{\n{block}\n}}\n"),
    );
    let report = project.migrate(&["--terraform-dir", "infra"]);
    assert_eq!(
        report.finding(SERVICE, "changed-elsewhere")["field"],
        "spec.template.containers.image"
    );
}

#[test]
fn a_secret_stays_out_and_a_callback_stays_in() {
    let with_variable = |name: &str, value: &str| {
        let project = changed(|it| {
            it["template"][0]["spec"][0]["containers"][0]["env"] =
                json!([{"name": name, "value": value}])
        });
        let report = project.migrate(&[]);
        format!("{} {}", report.json, project.object(&report, SERVICE)).contains(value)
    };
    assert!(!with_variable("DB_PASSWORD", "planted-hunter2"));
    assert!(with_variable(
        "GOOGLE_AUTH_CALLBACK",
        "https://shop-3kq7xw2fza-ew.a.run.app/auth/google/callback"
    ));
}

#[test]
fn both_versions_name_one_service() {
    let second = json!({
        "id": "projects/acme/locations/europe-west1/services/shop", "name": "shop", "project": "acme",
        "location": "europe-west1",
    });
    let both =
        [(SERVICE, attributes(STATE, SERVICE)), ("google_cloud_run_v2_service.shop", second)];
    Project::of(&both).migrate(&[]).finding(SERVICE, "declared-twice");
}
