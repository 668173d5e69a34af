//! Values that another system changes, as Terraform's `ignore_changes` says.

use serde_json::{Value, json};

use crate::support::{Project, Report, with};

const JOB: &str = "google_cloud_run_v2_job.export";
const TOPIC: &str = "google_pubsub_topic.orders";
const SERVICE: &str = "google_compute_backend_service.web";
const CODE: [&str; 2] = ["--terraform-dir", "infra"];

fn job() -> Value {
    json!({
        "id": "projects/acme/locations/europe-west1/jobs/export", "name": "export", "project": "acme",
        "location": "europe-west1", "labels": {},
        "template": [{"template": [{"max_retries": 3, "containers": [{"image": "example.com/export:41"}]}]}],
    })
}

fn topic() -> Value {
    json!({
        "id": "projects/acme/topics/orders", "name": "orders", "project": "acme",
        "message_retention_duration": "600s", "labels": {"team": "shop"},
    })
}

/// A project whose code has the resource's block, with these lines in it.
fn with_block(address: &str, attributes: Value, body: &str) -> Project {
    let project = Project::of(&[(address, attributes)]);
    let (terraform_type, name) = address.split_once('.').unwrap();
    project
        .write("infra/main.tf", format!("resource {terraform_type:?} {name:?} {{\n{body}\n}}\n"));
    project
}

fn ignoring(address: &str, attributes: Value, list: &str) -> (Project, Report) {
    let project =
        with_block(address, attributes, &format!("lifecycle {{\nignore_changes = {list}\n}}"));
    let report = project.migrate(&CODE);
    (project, report)
}

#[test]
fn a_field_that_the_controller_keeps_is_left_out_also_by_a_later_run_without_the_code() {
    for list in ["[message_retention_duration]", "[\"message_retention_duration\"]"] {
        let (project, report) = ignoring(TOPIC, topic(), list);
        report.expect(TOPIC, "equal", &[]);
        assert_eq!(report.finding(TOPIC, "left-out")["field"], "message_retention_duration");
        assert_eq!(project.spec(&report, TOPIC).get("messageRetentionDuration"), None);
        assert_eq!(project.migrate(&["--check"]).status, 0);

        project.edit(&report, TOPIC, |it| it["spec"]["messageRetentionDuration"] = "600s".into());
        project.verify(&[]).expect(TOPIC, "review", &["should-omit"]);
    }
}

#[test]
fn what_cannot_be_left_out_is_held_for_review() {
    for (address, attributes, list, field) in [
        (
            JOB,
            job(),
            "[template[0].template[0].containers[0].image]",
            "spec.template.template.containers.image",
        ),
        (JOB, job(), "[template.0.template.0.containers]", ""),
        (TOPIC, topic(), "[labels]", "metadata.labels"),
        (TOPIC, topic(), "[labels[\"team\"]]", "metadata.labels.team"),
        (TOPIC, topic(), "all", "spec"),
    ] {
        let (project, report) = ignoring(address, attributes, list);
        if field.is_empty() {
            // The whole list can be left out, though no member of its elements can.
            report.expect_once_read(address, "equal", &[]);
            assert_eq!(
                project.spec(&report, address).pointer("/template/template/containers"),
                None
            );
        } else {
            report.expect_once_read(address, "review", &["changed-elsewhere"]);
            assert_eq!(report.finding(address, "changed-elsewhere")["field"], field);
        }
    }
}

#[test]
fn what_nothing_can_change_or_has_set_is_no_finding() {
    let (project, report) = ignoring(TOPIC, topic(), "[name, project, labels[\"mesh\"]]");
    report.expect(TOPIC, "equal", &[]);
    assert_eq!(project.spec(&report, TOPIC)["resourceID"], "orders");
}

#[test]
fn the_list_is_found_in_modules_overrides_and_json() {
    let mut state = crate::support::state(&[(TOPIC, topic())]);
    state["resources"][0]["module"] = "module.queue[\"a\"]".into();
    let project = Project::new(&state);
    project.write(
        "infra/main.tf",
        "module \"queue\" {\n  source = \"./queue\"\n  for_each = toset([\"a\"])\n}\n",
    );
    project.write("infra/queue/main.tf", "resource \"google_pubsub_topic\" \"orders\" {}\n");
    let lifecycle = json!({"lifecycle": {"ignore_changes": ["labels[\"team\"]"]}});
    let overriding = json!({"resource": {"google_pubsub_topic": {"orders": lifecycle}}});
    project.write("infra/queue/main_override.tf.json", overriding.to_string());
    let address = format!("module.queue[\"a\"].{TOPIC}");
    project.migrate(&CODE).expect(&address, "review", &["changed-elsewhere"]);
}

#[test]
fn without_the_code_what_modules_usually_ignore_counts_as_ignored() {
    let project = with_block(JOB, job(), "");
    project.migrate(&[]).expect_once_read(JOB, "review", &["changed-elsewhere"]);
    project.migrate(&CODE).expect_once_read(JOB, "equal", &[]);
    project.verify(&[]).expect_once_read(JOB, "equal", &[]);

    let groups = "https://www.googleapis.com/compute/v1/projects/acme/zones/europe-west1-b/networkEndpointGroups";
    for (group, is_stated) in [("k8s1-0a1b2c3d-shop-web-80-4e5f6a7b", false), ("web", true)] {
        let named = json!({"id": "projects/acme/global/backendServices/web", "name": "web", "project": "acme"});
        let backend =
            json!({"backend": [{"group": format!("{groups}/{group}"), "balancing_mode": "RATE"}]});
        let (_, spec) = crate::support::migrated(SERVICE, with(named, backend));
        assert_eq!(spec.get("backend").is_some(), is_stated, "{group}");
    }
}
