//! What `diff` says of an edit of one object.

use serde_json::{Value, json};

use crate::support::{Project, attributes, remove, with};
use crate::{EXAMPLE, codes_of, diffed, manifest};

/// The exit status, and the object as `diff` gives it.
fn edited(old: &Value, edit: impl FnOnce(&mut Value)) -> (i32, Value) {
    let mut new = old.clone();
    edit(&mut new);
    let (status, mut objects) = diffed(std::slice::from_ref(old), &[new], &[]);
    (status, objects[0].take())
}

fn effect(old: &Value, edit: impl FnOnce(&mut Value)) -> (i32, String) {
    let (status, object) = edited(old, |it| edit(&mut it["spec"]));
    (status, object["fields"][0]["effect"].as_str().unwrap().into())
}

fn of_example(address: &str) -> Value {
    let project = Project::of(&[(address, attributes(EXAMPLE, address))]);
    project.object(&project.migrate(&[]), address)
}

#[test]
fn a_draining_timeout_of_zero_is_ignored_and_any_other_applied() {
    let mut backend = of_example("google_compute_backend_service.checkout");
    backend["spec"]["connectionDrainingTimeoutSec"] = 300.into();
    let set = |seconds: u8| {
        effect(&backend, |spec| spec["connectionDrainingTimeoutSec"] = seconds.into())
    };
    assert_eq!([set(0), set(30)], [(1, "ignored".into()), (0, "applied".into())]);
}

#[test]
fn removed_lifecycle_rules_stay_and_an_empty_list_takes_them_away() {
    let bucket = of_example("google_storage_bucket.invoices");
    let (status, object) = edited(&bucket, |it| remove(&mut it["spec"], "lifecycleRule"));
    let field = &object["fields"][0];
    assert_eq!(
        json!([status, field["path"], field["effect"], field["fix"]]),
        json!([1, "spec.lifecycleRule", "ignored", "Write `lifecycleRule: []`."])
    );
    assert_eq!(effect(&bucket, |spec| spec["lifecycleRule"] = json!([])).1, "applied");
}

#[test]
fn a_route_without_its_location_is_refused_with_all_its_other_edits() {
    let route = of_example("google_network_services_grpc_route.checkout");
    let (status, object) = edited(&route, |it| {
        remove(&mut it["spec"], "location");
        it["spec"]["description"] = "new".into();
    });
    assert_eq!(
        json!([status, object["fields"][0]["effect"], object["fields"][1]["effect"]]),
        json!([1, "refused", "refused"])
    );
}

#[test]
fn the_upgrades_that_broke_a_trigger_without_a_location_are_told() {
    let mut trigger = of_example("google_cloudbuild_trigger.deploy");
    remove(&mut trigger["spec"], "location");
    let trigger = [trigger];
    let upgrade =
        |from, to| diffed(&trigger, &trigger, &["--from-kcc-version", from, "--kcc-version", to]);
    for (from, to) in [("1.95.0", "1.96.0"), ("1.146.0", "1.147.0")] {
        let (status, objects) = upgrade(from, to);
        assert!(
            status == 1
                && objects[0]["action"] == "none"
                && objects.to_string().contains("location"),
            "{to}: {objects}"
        );
    }
    assert_eq!(upgrade("1.140.0", "1.141.0"), (0, json!([])));
}

#[test]
fn to_remove_a_default_is_harmless() {
    let spec = json!({"location": "EU", "storageClass": "STANDARD", "requesterPays": false});
    for field in ["storageClass", "requesterPays"] {
        assert_eq!(
            effect(&manifest("StorageBucket", "logs", spec.clone()), |it| remove(it, field)),
            (0, "ignored".into())
        );
    }
}

#[test]
fn a_block_may_not_be_left_empty() {
    let bucket = manifest("StorageBucket", "logs", json!({"versioning": {"enabled": true}}));
    assert_eq!(effect(&bucket, |spec| spec["versioning"] = json!({})), (1, "refused".into()));
}

#[test]
fn a_zero_that_the_controller_replaces_is_no_clean_edit() {
    for (port, effect, codes) in [(80, "ignored", &[][..]), (8080, "applied", &["sends-default"])] {
        let check = manifest(
            "ComputeHealthCheck",
            "ping",
            json!({"location": "global", "tcpHealthCheck": {"port": port}}),
        );
        let (status, object) = edited(&check, |it| it["spec"]["tcpHealthCheck"]["port"] = 0.into());
        assert_eq!(
            (status, &object["fields"][0]["effect"], &codes_of(&object)[..]),
            (1, &json!(effect), codes)
        );
    }
}

#[test]
fn a_kind_without_a_terraform_type_still_has_its_immutable_fields() {
    let policy = |name: &str| {
        let spec =
            json!({"resourceRef": {"kind": "PubSubTopic", "external": name}, "bindings": []});
        json!({"apiVersion": "iam.cnrm.cloud.google.com/v1beta1", "kind": "IAMPolicy", "metadata": {"name": "all"}, "spec": spec})
    };
    assert_eq!(
        effect(&policy("a"), |spec| *spec = policy("b")["spec"].take()),
        (1, "refused".into())
    );
}

#[test]
fn a_rule_with_a_zero_is_review_and_an_edit_of_another_rule_names_the_loss() {
    const BUCKET: &str = "google_storage_bucket.invoices";
    let rule = |condition| json!({"action": [{"type": "Delete"}], "condition": [condition]});
    let zero =
        json!({"days_since_noncurrent_time": 0, "send_days_since_noncurrent_time_if_zero": true});
    let rules = json!({"lifecycle_rule": [rule(zero), rule(json!({"age": 30}))]});
    let project = Project::of(&[(BUCKET, with(attributes(EXAMPLE, BUCKET), rules))]);
    let report = project.migrate(&[]);
    report.expect_once_read(BUCKET, "review", &["damaged-by-edit"]);
    let bucket = project.object(&report, BUCKET);
    let (status, object) =
        edited(&bucket, |it| it["spec"]["lifecycleRule"][1]["condition"]["age"] = 60.into());
    assert!(
        status == 1
            && object["findings"][0]["message"].as_str().unwrap().contains("delete every object"),
        "{object}"
    );
    assert_eq!(edited(&bucket, |it| it["spec"]["storageClass"] = "COLDLINE".into()).0, 0);
}

#[test]
fn the_ledger_keeps_what_an_edit_will_erase() {
    const ALERT: &str = "google_monitoring_alert_policy.errors";
    let documentation =
        json!([{"content": "Call us", "mime_type": "text/markdown", "subject": "Down"}]);
    let conditions =
        json!([{"display_name": "Slow", "condition_absent": [{"duration": "60s", "filter": "f"}]}]);
    let name = "projects/acme/alertPolicies/17";
    let alert = json!({"id": name, "name": name, "project": "acme", "display_name": "Errors", "combiner": "OR", "conditions": conditions, "documentation": documentation});
    let project = Project::of(&[(ALERT, alert)]);
    let report = project.migrate(&[]);
    let finding = report.finding(ALERT, "not-expressible").to_string();
    assert!(finding.contains("erases it") && !finding.contains("no longer managed"), "{finding}");

    let file = format!("out/{}", report.file(ALERT));
    project.write("old.yaml", project.read(&file));
    project.replace(&file, "Call us", "Call them");
    project
        .run(&["diff", "old.yaml", &file])
        .exits(1)
        .says("This write erases `documentation.subject`");
}

#[test]
fn a_pinned_revision_needs_a_new_name_with_each_edit_of_the_template() {
    let template = json!({"revision": "web-1", "containers": [{"image": "web:1"}]});
    let service = manifest(
        "RunService",
        "web",
        json!({"projectRef": {"external": "acme"}, "location": "europe-west1", "template": template}),
    );
    let deploy = |spec: &mut Value| spec["template"]["containers"][0]["image"] = "web:2".into();
    assert_eq!(effect(&service, deploy), (1, "fails".into()));
    let (status, object) = edited(&service, |it| {
        deploy(&mut it["spec"]);
        it["spec"]["template"]["revision"] = "web-2".into();
    });
    assert!(status == 0 && codes_of(&object).contains(&"new-revision"), "{object}");
}

#[test]
fn a_restart_another_controller_and_a_destructive_directive_are_findings() {
    let spec = json!({"databaseVersion": "POSTGRES_15", "region": "europe-west1", "settings": {"tier": "db-f1-micro"}});
    let (_, database) = edited(&manifest("SQLInstance", "db", spec), |it| {
        it["spec"]["settings"]["tier"] = "db-g1-small".into()
    });
    assert!(codes_of(&database).contains(&"restarts"), "{database}");
    for (key, value, code) in [
        ("alpha.cnrm.cloud.google.com/reconciler", "direct", "switches-controller"),
        ("cnrm.cloud.google.com/force-destroy", "true", "destructive-directive"),
        ("cnrm.cloud.google.com/deletion-policy", "none", "no-longer-abandoned"),
    ] {
        let (status, bucket) = edited(&manifest("StorageBucket", "logs", json!({})), |it| {
            it["metadata"]["annotations"][key] = value.into()
        });
        assert_eq!((status, codes_of(&bucket)), (1, vec![code]));
    }
}

#[test]
fn no_format_shows_a_secret_or_takes_text_for_markup() {
    let project = Project::of(&[]);
    for (file, word) in [("old.yaml", "tulip"), ("new.yaml", "daisy")] {
        let user = manifest(
            "SQLUser",
            "app",
            json!({"instanceRef": {"external": "db"}, "password": {"value": word}}),
        );
        let env = json!([{"name": "DB_PASSWORD", "value": format!("{word}-Xk29fjq8")}]);
        let template = json!({"containers": [{"image": "web", "env": env}]});
        let description = format!("<script>{file}</script>");
        let service = manifest(
            "RunService",
            "web",
            json!({"projectRef": {"external": "acme"}, "location": "l", "description": description, "template": template}),
        );
        project.write(file, format!("{user}\n---\n{service}"));
    }
    for format in ["terminal", "json", "markdown", "junit", "sarif", "html"] {
        let text = project.run(&["diff", "old.yaml", "new.yaml", "--format", format]).text;
        assert!(format == "sarif" || text.contains("spec.password"), "{text}");
        assert!(!text.contains("tulip") && !text.contains("daisy"), "{format}: {text}");
        assert!(!(["html", "junit"].contains(&format) && text.contains("<script>")), "{text}");
    }
}

#[test]
fn what_the_controller_fills_in_decides_whether_a_removal_or_a_zero_changes_anything() {
    let database = |settings: Value| {
        let settings = with(json!({"tier": "db-f1-micro", "edition": "ENTERPRISE"}), settings);
        let spec = json!({"databaseVersion": "POSTGRES_15", "region": "us", "settings": settings});
        manifest("SQLInstance", "db", spec)
    };
    let network = |is_public: bool| {
        let mode = "ALLOW_UNENCRYPTED_AND_ENCRYPTED";
        database(json!({"ipConfiguration": {"ipv4Enabled": is_public, "sslMode": mode}}))
    };
    let no_block = |spec: &mut Value| remove(&mut spec["settings"], "ipConfiguration");
    assert_eq!(effect(&network(true), no_block), (0, "ignored".into()));
    // The instance gets a public address.
    assert_eq!(effect(&network(false), no_block).1, "applied");
    let no_field =
        |spec: &mut Value| remove(&mut spec["settings"]["ipConfiguration"], "ipv4Enabled");
    assert_eq!(effect(&network(false), no_field).1, "applied");

    for (kept, expected) in [(7, "ignored"), (30, "applied")] {
        let retention = json!({"backupRetentionSettings": {"retainedBackups": kept}});
        let told = effect(&database(json!({"backupConfiguration": retention})), |spec| {
            spec["settings"]["backupConfiguration"]["backupRetentionSettings"]["retainedBackups"] =
                0.into();
        });
        assert_eq!(told.1, expected);
    }
}

#[test]
fn a_map_that_loses_its_last_entry_is_refused() {
    let spec = json!({"location": "us", "clusterRef": {"external": "c"}, "nodeConfig": {"resourceLabels": {"a": "b"}}});
    let pool = manifest("ContainerNodePool", "pool", spec);
    assert_eq!(effect(&pool, |spec| spec["nodeConfig"]["resourceLabels"] = json!({})).1, "refused");
}
