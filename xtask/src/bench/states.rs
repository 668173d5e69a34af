//! States of any size, in the shapes that could make a run quadratic.

use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

const GOOGLE: &str = r#"provider["registry.terraform.io/hashicorp/google"]"#;

#[derive(Clone, Copy)]
pub enum StateShape {
    GrantsOnOneProject,
    /// Each resource refers to the one before.
    Chain,
    /// One name, in as many projects.
    EqualNames,
    /// Of each module call one resource can be released, and one stays.
    PartlyReleasedCalls,
}

pub fn write(path: &Path, shape: StateShape, count: usize) -> Result<()> {
    let resources: Box<dyn Iterator<Item = Value>> = match shape {
        StateShape::GrantsOnOneProject => Box::new((0..).map(grant)),
        StateShape::Chain => Box::new((0..).map(link)),
        StateShape::EqualNames => Box::new((0..).map(namesake)),
        StateShape::PartlyReleasedCalls => Box::new((0..).flat_map(call)),
    };
    let mut file = BufWriter::new(std::fs::File::create(path)?);
    write!(
        file,
        r#"{{"version": 4, "terraform_version": "1.9.0", "serial": 1, "lineage": "bench", "outputs": {{}}, "resources": ["#
    )?;
    for (position, resource) in resources.take(count).enumerate() {
        file.write_all(if position == 0 { b"\n" } else { b",\n" })?;
        serde_json::to_writer_pretty(&mut file, &resource)?;
    }
    writeln!(file, "]}}")?;
    Ok(file.flush()?)
}

pub fn write_with(path: &Path, program: &Path, count: usize) -> Result<()> {
    let mut command = Command::new(program);
    let status = command.arg(count.to_string()).stdout(std::fs::File::create(path)?).status();
    ensure!(
        status.with_context(|| format!("cannot run {command:?}"))?.success(),
        "{command:?} failed"
    );
    Ok(())
}

/// The code for [`StateShape::PartlyReleasedCalls`], which has two resources for each call.
pub fn write_calls(directory: &Path, calls: usize) -> Result<()> {
    let module = "resource \"google_pubsub_topic\" \"r0\" {}\nresource \"other_thing\" \"r0\" {}\n";
    std::fs::create_dir_all(directory.join("queue"))?;
    std::fs::write(directory.join("queue/main.tf"), module)?;
    let call = |number| format!("module \"m{number}\" {{\n  source = \"./queue\"\n}}\n");
    Ok(std::fs::write(directory.join("main.tf"), String::from_iter((0..calls).map(call)))?)
}

fn call(number: usize) -> [Value; 2] {
    [namesake(number), resource("other_thing", 0, json!({"id": "1"}))].map(|mut resource| {
        resource["name"] = "r0".into();
        resource["module"] = format!("module.m{number}").into();
        resource
    })
}

fn resource(terraform_type: &str, number: usize, attributes: Value) -> Value {
    let instances = json!([{"schema_version": 0, "attributes": attributes}]);
    json!({"mode": "managed", "type": terraform_type, "name": format!("r{number}"), "provider": GOOGLE, "instances": instances})
}

fn grant(number: usize) -> Value {
    let member = format!("user:person-{number}@example.com");
    let attributes = json!({"id": format!("acme/roles/viewer/{member}"), "project": "acme", "role": "roles/viewer", "member": member, "condition": []});
    resource("google_project_iam_member", number, attributes)
}

fn link(number: usize) -> Value {
    let url = |number| {
        format!(
            "https://www.googleapis.com/compute/v1/projects/acme/regions/eu/targetPools/p{number}"
        )
    };
    let attributes = json!({
        "id": url(number), "self_link": url(number), "name": format!("p{number}"), "project": "acme", "region": "eu",
        "session_affinity": "NONE", "backup_pool": number.checked_sub(1).map(url),
    });
    resource("google_compute_target_pool", number, attributes)
}

fn namesake(number: usize) -> Value {
    let attributes = json!({"id": format!("projects/acme-{number}/topics/events"), "name": "events", "project": format!("acme-{number}")});
    resource("google_pubsub_topic", number, attributes)
}
