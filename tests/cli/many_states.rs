//! Folders, trees, lists and patterns of states, and `init`.

use serde_json::json;

use crate::support::{Project, Report, state, with};
use crate::topic;

pub fn topic_state(name: &str) -> String {
    let resources = [("google_pubsub_topic.t", topic("acme", name))];
    with(state(&resources), json!({"lineage": name})).to_string()
}

fn names(report: &Report) -> Vec<&str> {
    report.json["sources"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["name"].as_str().unwrap())
        .collect()
}

fn folder_of_states() -> Project {
    let project = Project::of(&[]);
    for file in ["a.tfstate", "eu/b.tfstate", "eu/c.json", "a.tfstate.backup", ".old/d.tfstate"] {
        project.write(&format!("states/{file}"), topic_state(&file.replace(['/', '.'], "x")));
    }
    project.write("states/package.json", r#"{"version": 4}"#);
    project.write("states/moved.tfstate", "");
    project
}

const ALL: [&str; 3] = ["states/a.tfstate", "states/eu/b.tfstate", "states/eu/c.json"];

#[test]
fn a_folder_a_list_and_a_pattern_give_the_same_states() {
    let project = folder_of_states();
    for given in [&["states/"][..], &ALL, &["states/**/*"], &["states/*.tfstate", "states/e?"]] {
        assert_eq!(names(&project.report(&[&["migrate", "--state"], given].concat())), ALL);
    }
    project.write("tf2kcc.toml", "version = 1\nstates = ['states/*/*.tfstate']");
    assert_eq!(names(&project.report(&["migrate"])), [ALL[1]]);
    let output = project.run(&["migrate", "--state", "states/*.yaml"]);
    assert!(output.status == 2 && output.stderr.contains("states/*.yaml holds no state"));
}

#[test]
fn the_folder_may_follow_the_states() {
    let project = folder_of_states();
    project.run(&["migrate", "--state", "states", "--out", "out"]);
    assert_eq!(names(&project.report(&["verify", "--state", ALL[0], "out"])), ALL[..1]);
    assert_eq!(names(&project.report(&["verify", "--state", ALL[0], ALL[1], "out"])), ALL[..2]);
    assert_eq!(names(&project.report(&["verify", "out", "--state", ALL[0], ALL[1]])), ALL[..2]);
}

const CODE: &str = "resource \"google_pubsub_topic\" \"t\" {\n  name = \"t\"\n}\n";

#[test]
fn a_tree_of_roots_gives_each_workspace_and_no_module() {
    let project = Project::of(&[]);
    let states = ["live/a/terraform.tfstate", "live/b/terraform.tfstate.d/dev/terraform.tfstate"];
    ["a", "b", "modules/m"]
        .iter()
        .for_each(|it| project.write(&format!("live/{it}/main.tf"), CODE));
    states.iter().zip(["a", "b"]).for_each(|(file, name)| project.write(file, topic_state(name)));
    assert_eq!(names(&project.report(&["migrate", "--state", "live"])), states);
}

#[test]
fn init_pairs_each_state_with_its_code() {
    let project = Project::of(&[]);
    let backend = |prefix: &str| {
        format!(
            "terraform {{\n  backend \"gcs\" {{\n    bucket = \"b\"\n    prefix = \"{prefix}\"\n  }}\n}}\n"
        )
    };
    for name in ["dev", "prod"] {
        project.write(&format!("repo/app/{name}/main.tf"), backend(name) + CODE);
        project.write(&format!("repo/pulled/app-{name}.tfstate"), topic_state(name));
    }
    project.write("repo/dns/main.tf", backend("dns"));
    project.write("repo/net/main.tf", CODE.replace("\"t\" {", "\"other\" {"));
    let other = state(&[("google_pubsub_topic.other", topic("acme", "net"))]);
    project.write("repo/net/terraform.tfstate", other.to_string());
    let output = project.run(&["init", "repo"]);
    assert!(
        output.stderr.contains("tf2kcc migrate --settings repo/tf2kcc.toml"),
        "{}",
        output.stderr
    );

    let text = project.read("repo/tf2kcc.toml");
    let settings: serde_json::Value = toml::from_str(&text).unwrap();
    let pairs = json!({
        "gs://b/dns/default.tfstate": "dns", "net/terraform.tfstate": "net",
        "pulled/app-dev.tfstate": "app/dev", "pulled/app-prod.tfstate": "app/prod",
    });
    assert_eq!(settings["terraform_dirs"], pairs);
    assert_eq!(settings["states"], json!(Vec::from_iter(pairs.as_object().unwrap().keys())));
    assert!(text.contains(r#"# app = ["pulled/app-dev.tfstate", "pulled/app-prod.tfstate"]"#));

    assert_eq!(settings["refresh"], true);
    let offline = text.replace("refresh = true\n", "");
    project.write("repo/tf2kcc.toml", offline.replace("  \"gs://b/dns/default.tfstate\",\n", ""));
    let report = project.report(&["migrate", "--settings", "repo/tf2kcc.toml"]);
    let files = report.entries().iter().map(|it| it["declared_at"]["file"].as_str().unwrap());
    assert!(files.eq(["repo/net/main.tf", "repo/app/dev/main.tf", "repo/app/prod/main.tf"]));
    assert!(project.run(&["init", "repo"]).stderr.contains("tf2kcc.toml exists"));
}
