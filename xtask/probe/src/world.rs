//! Google's APIs, as far as the probes make them up.

use std::collections::HashMap;

use serde_json::{Value, json};
use tf2kcc_gcp::call::{ApiCall, Reply};
use tf2kcc_rehearsal::recorder::Reads;

use crate::answers::{Probe, key};
use crate::number;

/// The probes by their number.
pub struct MadeUpWorld(HashMap<String, Probe>);

impl MadeUpWorld {
    pub fn of<'p>(probes: impl Iterator<Item = &'p Probe>) -> Self {
        Self(probes.map(|probe| (probe.number.clone(), probe.clone())).collect())
    }
}

impl Reads for MadeUpWorld {
    async fn read(&self, call: &ApiCall) -> Reply {
        let probe = number_in(call).and_then(|number| self.0.get(&number));
        probe.and_then(|probe| answer(probe, call)).map_or_else(Reply::not_found, Reply::ok)
    }
}

pub fn number_in(call: &ApiCall) -> Option<String> {
    let in_body = || number::find(&call.body.to_string()).map(str::to_owned);
    number::find(&call.url).map(str::to_owned).or_else(in_body)
}

/// The same for the spellings that Google's APIs take for one resource.
fn canonical(key: &str, number: &str) -> String {
    let project = format!("projects/p-{number}");
    let mut key = format!("{}/", key.to_lowercase()).replace("/locations/global/", "/");
    for spelling in [number, "-", "_"] {
        key = key.replace(&format!("projects/{spelling}/"), &format!("{project}/"));
    }
    key.replace(&format!("projects/{number}:"), &format!("{project}:"))
}

fn answer(probe: &Probe, call: &ApiCall) -> Option<Value> {
    let (number, asked) = (&probe.number, key(call));
    let wanted = canonical(&asked, number);
    let known = probe.answers.iter().find(|(key, _)| canonical(key, number) == wanted);
    let project = format!("p-{number}");
    let own = canonical(&probe.key, number);
    let last = asked.rsplit('/').next()?;
    let is_project = |service: &str| wanted == format!("{service}/projects/{project}/");
    if is_project("cloudresourcemanager") && call.url.contains("/v3/") {
        let name = format!("projects/{number}");
        Some(json!({"name": name, "projectId": project, "state": "ACTIVE"}))
    } else if let Some((_, answer)) = known {
        Some(answer.clone())
    } else if is_project("cloudresourcemanager") {
        Some(json!({"projectNumber": number, "projectId": project, "lifecycleState": "ACTIVE"}))
    } else if is_project("compute") {
        Some(json!({"name": project, "id": number}))
    } else if own.strip_prefix(&wanted)?.matches('/').count() == 1 && probe.full_name.is_some() {
        Some(json!({last: [probe.resource], "items": [probe.resource]}))
    } else {
        // What it lies in exists.
        Some(
            json!({"name": if own.starts_with("compute/") { last } else { asked.split_once('/')?.1 }}),
        )
    }
}
