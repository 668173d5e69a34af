//! tf2kcc replaces or removes only what it wrote, and only for the right state.

use serde_json::json;

use crate::support::{Project, Ran, state, with};
use crate::topic;

const A: &str = "google_pubsub_topic.a";
const B: &str = "google_pubsub_topic.b";
const FILE_OF_B: &str = "out/manifests/pubsub/pubsubtopic-b.yaml";
const SECRETS: &str = "out/secrets/secrets.yaml";

fn migrate(project: &Project, flags: &[&str]) -> Ran {
    project.run(&[&["migrate", "--state", "state.json", "--out", "out"], flags].concat())
}

/// Asserts that a run stops with these words, and leaves the folder as it was.
#[track_caller]
fn assert_stops(project: &Project, flags: &[&str], words: &[&str]) {
    let users = || {
        let mut files = project.files("out");
        files.retain(|path, _| !path.starts_with(".tf2kcc/"));
        files
    };
    let (before, output) = (users(), migrate(project, flags));
    assert_eq!(output.status, 2, "{}", output.stderr);
    assert!(words.iter().all(|word| output.stderr.contains(word)), "{}", output.stderr);
    assert_eq!(users(), before);
}

fn two_topics() -> Project {
    let both = state(&[(A, topic("acme", "a")), (B, topic("acme", "b"))]);
    let project = Project::new(&with(both, json!({"serial": 5})));
    project.migrate(&[]);
    project
}

#[test]
fn an_older_empty_or_foreign_state_stops_the_run_until_it_is_trusted() {
    let only_a = state(&[(A, topic("acme", "a"))]);
    for (doubtful, cause) in [
        (with(only_a.clone(), json!({"serial": 4})), "its serial is 4, not 5"),
        (with(only_a, json!({"serial": 9, "lineage": "two"})), "is another state"),
        (with(state(&[]), json!({"serial": 6})), "has no resources now"),
    ] {
        let project = two_topics();
        project.write("state.json", doubtful.to_string());
        assert_stops(&project, &[], &[cause, "--trust-state"]);
        let dry_run = migrate(&project, &["--dry-run"]);
        assert_eq!(dry_run.status, 0);
        assert!(dry_run.stderr.contains(cause) && dry_run.stderr.contains("Would remove"));

        assert_eq!(migrate(&project, &["--trust-state"]).status, 0);
        assert!(!project.path(FILE_OF_B).exists());
        assert_eq!(migrate(&project, &[]).status, 0);
    }
    let project = two_topics();
    project.write("state.json", with(state(&[]), json!({"lineage": "two"})).to_string());
    assert_stops(&project, &[], &["has no resources now"]);
}

#[test]
fn a_state_that_its_release_has_emptied_is_not_doubted() {
    let project = two_topics();
    project
        .write("out/tf2kcc.lock", project.read("out/tf2kcc.lock").replace("generated", "released"));
    project.write("state.json", with(state(&[]), json!({"serial": 6})).to_string());
    assert_eq!(migrate(&project, &[]).status, 0);
    assert!(project.path(FILE_OF_B).exists());
}

#[test]
fn it_says_what_it_removes_and_why() {
    let project = two_topics();
    let newer = with(state(&[(A, crate::odd_topic("a", "x"))]), json!({"serial": 6}));
    project.write("state.json", newer.to_string());
    assert_eq!(
        migrate(&project, &[]).stderr,
        "Removed 2 file(s):
  manifests/pubsub/pubsubtopic-a.yaml, which moves to review/pubsub/pubsubtopic-a.yaml
  manifests/pubsub/pubsubtopic-b.yaml: google_pubsub_topic.b is gone from state.json, or is excluded
"
    );
}

#[test]
fn files_that_a_power_cut_has_emptied_are_written_again() {
    let project = two_topics();
    let whole = project.files("out");
    for path in [FILE_OF_B, "out/manifests/kustomization.yaml", "out/report.json"] {
        project.write(path, "");
    }
    project.migrate(&[]);
    assert_eq!(project.files("out"), whole);
}

#[test]
fn only_a_report_is_replaced_by_the_report() {
    let project = two_topics();
    let report = project.read("out/report.json");
    let sorted = serde_json::from_str::<serde_json::Value>(&report).unwrap().to_string();
    for saved in [format!("\u{feff}{}", report.replace('\n', "\r\n")), sorted] {
        project.write("out/report.json", saved);
        project.migrate(&[]);
        assert_eq!(project.read("out/report.json"), report);
    }
    for mine in [r#"{"version": 1, "resources": []}"#, "notes"] {
        project.write("out/report.json", mine);
        assert_stops(&project, &[], &["report.json is no report of tf2kcc"]);
    }
}

fn with_certificate(project: &Project, name: &str, key: &str) {
    let id = format!("projects/acme/global/sslCertificates/{name}");
    let certificate = json!({"id": id, "name": name, "project": "acme", "certificate": "chain", "private_key": key});
    project.write(
        "state.json",
        state(&[("google_compute_ssl_certificate.c", certificate)]).to_string(),
    );
}

#[test]
fn secrets_of_earlier_runs_stay_and_its_own_values_change() {
    let project = Project::of(&[]);
    for (name, key) in [("one", "first-value"), ("two", "second-value"), ("two", "third-value")] {
        with_certificate(&project, name, key);
        assert_eq!(migrate(&project, &["--write-secrets"]).status, 0);
    }
    let text = project.read(SECRETS);
    assert_eq!(
        ["first-value", "second-value", "third-value"].map(|it| text.contains(it)),
        [true, false, true]
    );
}

#[test]
fn secrets_that_it_has_not_written_are_never_replaced() {
    let project = Project::of(&[]);
    with_certificate(&project, "one", "first-value");
    migrate(&project, &["--write-secrets"]);
    let own = project.read(SECRETS);
    let without_digest = own.split_once('\n').unwrap().1;
    for mine in [
        "mine: 1\n".to_owned(),
        own.replace("first-", "my-"),
        without_digest.replace("first-", "my-"),
    ] {
        project.write(SECRETS, mine);
        assert_stops(&project, &["--write-secrets"], &["secrets.yaml is not as tf2kcc wrote it"]);
    }

    project.write(SECRETS, without_digest);
    with_certificate(&project, "two", "second-value");
    project.write("out/secrets/.gitignore", "*.key\n");
    assert_stops(&project, &["--write-secrets"], &["does not keep secrets.yaml out of Git"]);
    project.write("out/secrets/.gitignore", "*.key\r\n/secrets.yaml\r\n");
    assert_eq!(migrate(&project, &["--write-secrets"]).status, 0);
    assert!(project.read(SECRETS).contains(without_digest));
}
