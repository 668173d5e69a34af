//! `migrate` and `verify` as users run them.

#[path = "../support/mod.rs"]
mod support;

mod acceptance;
mod departures;
mod diff_edits;
mod diff_objects;
mod diff_sides;
mod estate;
mod folder;
mod hand_written;
mod many_states;
mod merges;
mod needs;
mod overwrites;
mod partial;
mod real_files;
mod references;
mod releases;
mod secrets;
mod settings;
mod states;
mod stored;
mod synced;
mod terminal;

use serde_json::{Value, json};

const EXAMPLE: &str = "examples/acme/terraform.tfstate";

fn topic(project: &str, name: &str) -> Value {
    json!({"id": format!("projects/{project}/topics/{name}"), "name": name, "project": project})
}

/// A topic with a setting that the kind cannot express, so that it is `review`.
fn odd_topic(name: &str, stream: &str) -> Value {
    support::with(
        topic("acme", name),
        json!({"ingestion_data_source_settings": [{"aws_kinesis": [{"stream_arn": stream}]}]}),
    )
}

fn subscription(name: &str, topic: &str) -> Value {
    json!({
        "id": format!("projects/acme/subscriptions/{name}"), "name": name, "project": "acme",
        "topic": format!("projects/acme/topics/{topic}"), "message_retention_duration": "604800s",
    })
}

/// A state of another stack than `support::state` gives.
fn other_state(resources: &[(&str, Value)]) -> String {
    support::with(support::state(resources), json!({"lineage": "two"})).to_string()
}

/// A manifest as `migrate` would write it, for the project `acme`.
fn manifest(kind: &str, name: &str, spec: Value) -> Value {
    let catalog = tf2kcc_catalog::Catalog::load(None);
    let annotations = json!({"cnrm.cloud.google.com/deletion-policy": "abandon", "cnrm.cloud.google.com/project-id": "acme"});
    let metadata = json!({"name": name, "namespace": "shop", "annotations": annotations});
    let api_version = &catalog.mappings_of_kind(kind).next().unwrap().api_version;
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})
}

/// The exit status of `diff`, and its objects.
fn diffed(old: &[Value], new: &[Value], flags: &[&str]) -> (i32, Value) {
    let project = support::Project::of(&[]);
    for (file, objects) in [("old.yaml", old), ("new.yaml", new)] {
        project.write(file, Vec::from_iter(objects.iter().map(Value::to_string)).join("\n---\n"));
    }
    let mut report = project.report(&[&["diff", "old.yaml", "new.yaml"], flags].concat());
    (report.status, report.json["objects"].take())
}

fn codes_of(object: &Value) -> Vec<&str> {
    object["findings"].as_array().unwrap().iter().map(|it| it["code"].as_str().unwrap()).collect()
}
