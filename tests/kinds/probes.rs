//! The evidence from the real controller holds only for the manifests that it was given.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::support::{Project, fixture, state};

#[test]
fn the_probes_still_give_the_objects_that_the_controller_adopted() {
    let kinds: BTreeMap<String, Vec<(String, String, Value)>> =
        serde_json::from_value(fixture("fixtures/probes.json")).unwrap();
    let probes =
        Vec::from_iter(kinds.iter().flat_map(|(kind, all)| all.iter().map(move |it| (kind, it))));
    assert!(probes.len() > 1000);
    let mut state = state(&Vec::from_iter(probes.iter().map(|(_, it)| (it.0.as_str(), json!({})))));
    for (position, (_, (.., instance))) in probes.iter().enumerate() {
        state["resources"][position]["instances"] = json!([instance]);
    }
    let project = Project::new(&state);
    let report = project.migrate(&["--namespace", "default", "--write-secrets"]);
    let entries = BTreeMap::from_iter(
        report.entries().iter().map(|it| (it["address"].as_str().unwrap(), it)),
    );
    let is_stale = |(address, digest, _): &(String, String, Value)| {
        let files = entries[address.as_str()]["objects"].as_array().into_iter().flatten();
        let texts = files.map(|it| project.read(&format!("out/{}", it["file"].as_str().unwrap())));
        let objects = texts.flat_map(|text| tf2kcc_core::manifest::read::objects(&text).unwrap());
        let specs = Value::from_iter(objects.map(|mut it| it.json["spec"].take()));
        tf2kcc_core::digest::hex(specs.to_string(), 8) != *digest
    };
    let stale =
        BTreeSet::from_iter(probes.iter().filter(|it| is_stale(it.1)).map(|it| it.0.as_str()));
    let kinds = Vec::from_iter(stale).join("|");
    assert!(kinds.is_empty(), "run `cargo xtask probe --controller DIR --kinds '{kinds}'`");
}
