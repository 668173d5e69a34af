//! What only GCP can show holds a resource back until it is read, and the result is kept.

use super::*;
use crate::support::{state, with};

const ADDRESS: &str = "google_compute_address.gateway";
const KEY: &str = "compute.googleapis.com/projects/acme/regions/europe-west1/addresses/gateway";
const REFRESH: [&str; 3] = ["--state", "state.json", "--refresh"];

/// As provider 4 has it, which knows no labels on an address.
fn address() -> Value {
    json!({
        "id": &KEY["compute.googleapis.com/".len()..], "name": "gateway", "project": "acme",
        "region": "europe-west1", "address": "203.0.113.7", "address_type": "EXTERNAL", "users": [],
    })
}

fn in_gcp(changes: Value) -> Server {
    let answer = json!({"name": "gateway", "address": "203.0.113.7", "addressType": "EXTERNAL"});
    serve(json!({KEY: with(answer, changes)}))
}

#[test]
fn a_read_settles_it_and_an_offline_run_keeps_that_while_the_state_stays() {
    let project = Project::of(&[(ADDRESS, address())]);
    let report = project.migrate(&[]);
    report.expect(ADDRESS, "review", &["needs-refresh"]);
    assert!(report.file(ADDRESS).starts_with("review/"));
    let summary = project.run(&["migrate", "--state", "state.json"]).stdout;
    assert!(summary.contains("Reading GCP would resolve 1 in review"), "{summary}");

    let server = in_gcp(json!({"labels": {"team": "shop"}}));
    migrate(&project, &server, &REFRESH).expect(ADDRESS, "equal", &[]);
    let offline = project.migrate(&["--check"]);
    offline.expect(ADDRESS, "equal", &[]);
    assert_eq!(offline.status, 0);
    assert_eq!(project.object(&offline, ADDRESS)["metadata"]["labels"], json!({"team": "shop"}));
    project.verify(&[]).expect(ADDRESS, "equal", &[]);

    let rerun = |changes| {
        project.write("state.json", state(&[(ADDRESS, with(address(), changes))]).to_string());
        project.migrate(&[])
    };
    rerun(json!({"users": ["a-forwarding-rule"]})).expect(ADDRESS, "equal", &[]);
    rerun(json!({"description": "moved"})).expect(ADDRESS, "review", &["needs-refresh"]);
}

#[test]
fn what_the_read_has_found_is_kept_too() {
    let project = Project::of(&[(ADDRESS, address())]);
    migrate(&project, &in_gcp(json!({"brandNew": 1})), &REFRESH);
    project.migrate(&[]).expect(ADDRESS, "review", &["unknown-api-field"]);
    migrate(&project, &serve(json!({})), &REFRESH);
    project.migrate(&[]).expect(ADDRESS, "blocked", &["gone"]);
    migrate(&project, &in_gcp(json!({})), &REFRESH);
    project.migrate(&[]).expect(ADDRESS, "equal", &[]);
}

#[test]
fn no_secret_of_gcp_or_of_the_state_shapes_the_ledger() {
    let ledger = |stated: &str, live: &str| {
        let project = Project::of(&[(ADDRESS, with(address(), json!({"description": stated})))]);
        migrate(&project, &in_gcp(json!({"description": live})), &REFRESH);
        project.read("out/tf2kcc.lock")
    };
    let (one, other) = ("password=planted-one", "password=planted-two");
    assert!(ledger(one, one).contains("\"refresh\""));
    assert_eq!(ledger(one, one), ledger(other, other));
    assert!(!ledger("plain", one).contains("planted"));
}
