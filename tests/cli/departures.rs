//! States move on while a migration runs. A phase is seen, and what leaves is followed or reported.

use serde_json::{Value, json};
use tf2kcc_core::model::ledger::Ledger;

use crate::support::{Project, Report, state, with};
use crate::topic;

pub fn topics(names: &[&str], lineage: &str, serial: u64) -> String {
    let addresses = Vec::from_iter(names.iter().map(|it| format!("google_pubsub_topic.{it}")));
    let resources = addresses.iter().zip(names).map(|(it, name)| (&**it, topic("acme", name)));
    with(state(&Vec::from_iter(resources)), json!({"lineage": lineage, "serial": serial}))
        .to_string()
}

fn adopt_all(project: &Project) {
    let ledger = project.read("out/tf2kcc.lock");
    project.write("out/tf2kcc.lock", ledger.replace("\"generated\"", "\"adopted\""));
}

/// The topics `a` and `b`, at serial 5.
fn adopted() -> Project {
    let project = Project::of(&[]);
    project.write("state.json", topics(&["a", "b"], "one", 5));
    project.migrate(&[]);
    adopt_all(&project);
    project
}

fn ask_to_forget_b(project: &Project) {
    let mut ledger = Ledger::load(&project.path("out")).unwrap();
    ledger.resources.values_mut().find(|it| it.name == "b").unwrap().owners[0].ask_to_forget();
    ledger.save(&project.path("out")).unwrap();
}

fn status(project: &Project, source: &str) -> Value {
    let sources = project.report(&["status", "out"]).json["sources"].take();
    sources.as_array().unwrap().iter().find(|it| it["source"] == source).unwrap().clone()
}

fn blocking(report: &Report) -> Vec<&str> {
    let findings = report.entries().iter().flat_map(|it| it["findings"].as_array().unwrap());
    findings.filter(|it| it["severity"] != "note").filter_map(|it| it["code"].as_str()).collect()
}

#[track_caller]
fn assert_check(project: &Project, codes: &[&str]) {
    for report in [project.migrate(&["--check"]), project.verify(&[])] {
        assert_eq!(
            (blocking(&report).as_slice(), report.status),
            (codes, (!codes.is_empty()).into())
        );
    }
}

#[test]
fn both_tools_own_a_resource_until_its_state_is_seen_to_forget_it() {
    let project = adopted();
    ask_to_forget_b(&project);
    let counts = || {
        let status = status(&project, "state.json");
        json!([
            status["adopted"],
            status["released"],
            status["owned_by_both"].as_array().unwrap().len()
        ])
    };
    assert_eq!(counts(), json!([2, 0, 2]));

    project.write("state.json", topics(&["a"], "one", 4));
    assert_eq!(counts(), json!([2, 0, 2]));
    assert_check(&project, &["wrong-state"]);

    project.write("state.json", topics(&["a"], "one", 6));
    assert_eq!(counts(), json!([1, 1, 1]));
    assert_check(&project, &[]);
    assert_eq!(project.migrate(&[]).json["released"][0]["address"], "google_pubsub_topic.b");

    project.write("state.json", topics(&["a", "b"], "one", 7));
    assert_eq!(counts(), json!([2, 0, 2]));
}

#[test]
fn a_destroyed_resource_fails_the_check_until_its_manifest_is_deleted() {
    let project = adopted();
    project.write("state.json", topics(&["a"], "one", 6));
    assert_check(&project, &["left-state"]);
    assert_eq!(status(&project, "state.json")["left"], json!(["google_pubsub_topic.b"]));
    assert_eq!(project.migrate(&[]).status, 1);

    std::fs::remove_file(project.path("out/manifests/pubsub/pubsubtopic-b.yaml")).unwrap();
    assert_eq!(project.migrate(&[]).status, 0);
    assert_check(&project, &[]);
    assert!(!project.read("out/manifests/kustomization.yaml").contains("topic-b"));
    assert!(!project.read("out/tf2kcc.lock").contains("topics/b"));
}

#[test]
fn what_was_forgotten_by_hand_can_be_marked_released() {
    let project = adopted();
    project.write("state.json", topics(&["a"], "one", 6));
    assert_eq!(project.migrate(&["--mark-released", "google_pubsub_topic.*"]).status, 0);
    assert_check(&project, &[]);
    let status = status(&project, "state.json");
    assert_eq!(json!([status["adopted"], status["released"]]), json!([1, 1]));
}

#[test]
fn a_member_that_a_binding_has_lost_is_reported() {
    let binding = |members: &[&str]| {
        let id = "acme/roles/owner";
        let binding =
            json!({"id": id, "project": "acme", "role": "roles/owner", "members": members});
        state(&[("google_project_iam_binding.owners", binding)])
    };
    for (iam, remaining) in [("members", &["user:a@acme.example"][..]), ("grouped", &[])] {
        let project = Project::new(&binding(&["user:a@acme.example", "user:b@acme.example"]));
        let accept = "[[accept]]\ncode = 'iam-authoritative'\nresources = ['*']\nreason = 'Known.'";
        project.write("tf2kcc.toml", format!("version = 1\niam = '{iam}'\n{accept}"));
        project.migrate(&[]);
        adopt_all(&project);
        project.write("state.json", binding(remaining).to_string());
        let report = project.migrate(&["--check"]);
        let left = blocking(&report).into_iter().filter(|code| *code == "left-state").count();
        assert_eq!((report.status, left), (1, 2 - remaining.len()), "{:#}", report.json);
    }
}

#[test]
fn a_replaced_resource_is_no_release_and_can_be_handed_over_again() {
    let project = adopted();
    ask_to_forget_b(&project);
    project.write(
        "state.json",
        topics(&["a", "b"], "one", 6).replace("topics/b\",\"name\":\"b", "topics/c\",\"name\":\"c"),
    );
    let report = project.migrate(&[]);
    assert_eq!(blocking(&report), ["left-state"]);
    assert_eq!(report.entry("google_pubsub_topic.b")["phase"], "generated");
}

#[test]
fn a_move_to_another_address_or_state_is_followed() {
    for (lineage, order) in [("one", ["b.json", "state.json"]), ("two", ["state.json", "b.json"])] {
        let project = adopted();
        project.write(
            "state.json",
            topics(&["a"], "one", 6).replace(r#""a","provider""#, r#""z","provider""#),
        );
        project.write("b.json", topics(&["b"], lineage, 6));
        for state in order {
            project.run(&["migrate", "--state", state, "--out", "out"]);
        }
        assert_check(&project, &[]);
        assert_eq!(status(&project, "b.json")["owned_by_both"], json!(["google_pubsub_topic.b"]));
        assert_eq!(
            status(&project, "state.json")["owned_by_both"],
            json!(["google_pubsub_topic.z"])
        );
    }
}

#[test]
fn a_part_with_the_lineage_of_the_whole_removes_nothing() {
    let project = Project::of(&[]);
    project.write("state.json", topics(&["a", "b"], "one", 5));
    project.migrate(&[]);
    project.write("state.json", topics(&["a"], "one", 6));
    project.write("b.json", topics(&["b"], "one", 6));
    let report = project.report(&["migrate", "--state", "b.json", "--out", "out"]);
    report.expect("google_pubsub_topic.b", "equal", &[]);
    assert!(project.path("out/manifests/pubsub/pubsubtopic-a.yaml").exists());
}

#[test]
fn a_state_that_is_deleted_or_unlisted_fails_the_check_until_it_is_dropped() {
    for is_deleted in [true, false] {
        let project = Project::of(&[]);
        let list = |states| {
            project.write("tf2kcc.toml", format!("version = 1\nout = 'out'\nstates = ['{states}']"))
        };
        for name in ["a", "b"] {
            project.write(&format!("{name}.tfstate"), topics(&[name], name, 1));
        }
        list("*.tfstate");
        project.run(&["migrate"]);
        assert_eq!(project.run(&["migrate", "--check", "--state", "a.tfstate"]).status, 0);
        match is_deleted {
            true => std::fs::remove_file(project.path("b.tfstate")).unwrap(),
            false => list("a.tfstate"),
        }
        let report = project.report(&["migrate", "--check"]);
        assert_eq!((report.status, blocking(&report)), (1, vec!["state-gone"]));

        assert_eq!(project.run(&["migrate", "--drop-state", "b.tfstate"]).status, 0);
        assert!(!project.path("out/manifests/pubsub/pubsubtopic-b.yaml").exists());
        assert_eq!(project.run(&["migrate", "--check"]).status, 0);
    }
}

#[test]
fn the_status_counts_instances_as_migrate_does_and_its_command_runs() {
    let members = ["group:a@acme.example", "group:b@acme.example"];
    let binding = json!({"id": "acme/roles/viewer", "project": "acme", "role": "roles/viewer", "members": members});
    let project = Project::of(&[("google_project_iam_binding.b", binding)]);
    project.migrate(&[]);
    let text = project.run(&["status", "out"]).stdout;
    assert!(text.contains("resolve the findings of 1 resource\n"), "{text}");
    let command = Vec::from_iter(text.lines().last().unwrap().split_whitespace().skip(1));
    assert!(project.run(&command).stdout.contains("1 review"));
    assert!(project.run(&["verify", "out"]).stdout.contains("1 review"));
}
