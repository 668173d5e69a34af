//! `migrate` and `verify` as users run them.

#[path = "../support/mod.rs"]
mod support;

mod acceptance;
mod departures;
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
