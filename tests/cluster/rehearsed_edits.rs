//! `diff --rehearse`, with stand-ins for the controller and GCP.

use serde_json::{Value, json};

use crate::rig::theatre::{TOPICS, Theatre};
use crate::rig::understudy::Understudy;
use crate::rig::{Ran, eventually, http};

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn what_the_controller_does_outranks_the_prediction() {
    let names = ["careless", "deaf", "drifting", "failing", "idle"];
    let theatre = Theatre::with_topics(&names);
    for (file, duration) in [("old.yaml", "600s"), ("new.yaml", "900s")] {
        let topic = |name: &str| {
            let spec =
                json!({"messageRetentionDuration": if name == "idle" { "600s" } else { duration }});
            json!({"apiVersion": "pubsub.cnrm.cloud.google.com/v1beta1", "kind": "PubSubTopic", "metadata": {"name": name}, "spec": spec}).to_string()
        };
        std::fs::write(theatre.path(file), names.map(topic).join("\n---\n")).unwrap();
    }
    let (run, controller) = theatre.start("diff old.yaml new.yaml --rehearse");
    let report = |name: &str, error: Option<&Value>| {
        controller.report("pubsub", "pubsubtopics", name, error)
    };
    let reconcile = |name: &str, write: Value| {
        let url = format!("{TOPICS}/{name}");
        assert_eq!(http::send(controller.google.get(&url)).0, 200);
        if !write.is_null() {
            let attempt = || http::send(controller.google.patch(&url).json(&write));
            report(name, Some(&attempt().1));
            eventually("the write is taken", || attempt().0 == 200);
        }
        report(name, None);
    };
    reconcile("drifting", json!({"kmsKeyName": "key"}));
    ["careless", "deaf", "failing"].into_iter().for_each(|name| reconcile(name, Value::Null));
    let is_edited =
        |name: &&str| controller.get(&Understudy::topic(name))["metadata"]["generation"] == 2;
    eventually("the edits are applied", || names[..4].iter().all(is_edited));
    assert_eq!(controller.get(&Understudy::topic("idle"))["code"], 404);
    reconcile(
        "careless",
        json!({"messageRetentionDuration": "900s", "schemaSettings": {"encoding": "JSON"}}),
    );
    reconcile("deaf", Value::Null);
    reconcile("drifting", json!({"messageRetentionDuration": "900s"}));
    report("failing", Some(&json!("it is immutable")));

    let diff: Value =
        serde_json::from_str(&Ran::from(run.wait_with_output().unwrap()).exits(1).stdout).unwrap();
    let gist = |object: &Value| {
        let (field, rehearsal) = (&object["fields"][0], &object["rehearsal"]);
        let codes = Value::from_iter(
            object["findings"].as_array().unwrap().iter().map(|it| it["code"].clone()),
        );
        json!([
            field["predicted"],
            field["effect"],
            rehearsal["outcome"],
            rehearsal["changes"],
            codes
        ])
    };
    let duration = "messageRetentionDuration";
    let expected = json!([
        ["applied", "applied", "changes", [duration, "schemaSettings.encoding"], ["side-effect"]],
        ["applied", "ignored", "untouched", [], []],
        ["applied", "applied", "changes", [duration], ["old-side-drifts"]],
        ["applied", "fails", "fails", [], []],
    ]);
    assert_eq!(Value::from_iter(diff["objects"].as_array().unwrap().iter().map(gist)), expected);
    assert!(theatre.log.lock().unwrap().iter().all(|line| line.starts_with("gcp GET")));
}
