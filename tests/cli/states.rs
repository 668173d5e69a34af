//! The forms that a state comes in, and the files that are none.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Project, state, with};
use crate::topic;

fn addresses(report: &crate::support::Report) -> Vec<(&str, &str)> {
    report
        .entries()
        .iter()
        .map(|entry| (entry["address"].as_str().unwrap(), entry["verdict"].as_str().unwrap()))
        .collect()
}

#[test]
fn every_managed_instance_has_one_entry() {
    let instance = |name: &str, more: Value| with(json!({"attributes": topic("acme", name)}), more);
    let block = |name: &str, provider: &str, instances: Value| json!({"mode": "managed", "type": "google_pubsub_topic", "name": name, "provider": provider, "instances": instances});
    let google = r#"provider["registry.opentofu.org/hashicorp/google"]"#;
    let keyed = json!([
        instance("a", json!({"index_key": 0})),
        instance("b", json!({"index_key": "0"})),
        instance("c", json!({"index_key": "x.\"y\"${z}"}))
    ]);
    let resources = json!([
        with(block("keyed", google, keyed), json!({"module": r#"module.m["eu"].module.n[0]"#})),
        block(
            "beta",
            r#"module.m.provider["registry.terraform.io/hashicorp/google-beta"].eu"#,
            json!([instance("d", json!({}))])
        ),
        block("old", "provider.google.eu", json!([instance("e", json!({}))])),
        block(
            "replaced",
            google,
            json!([instance("f", json!({"deposed": "00000001"})), instance("g", json!({}))])
        ),
        block("tainted", google, json!([instance("h", json!({"status": "tainted"}))])),
        block("flat", google, json!([{"attributes_flat": {"id": "x"}}])),
        block("none", google, json!([])),
        with(block("read", google, json!([instance("i", json!({}))])), json!({"mode": "data"})),
        with(
            block(
                "other",
                r#"provider["registry.terraform.io/hashicorp/random"]"#,
                json!([{"attributes": {"id": "x"}}])
            ),
            json!({"type": "random_id"})
        ),
        with(
            block("future", google, json!([{"attributes": {"id": "x"}}])),
            json!({"type": "google_not_yet_invented"})
        ),
    ]);
    let report = Project::new(&with(state(&[]), json!({"resources": resources}))).migrate(&[]);
    assert_eq!(
        addresses(&report),
        [
            (r#"module.m["eu"].module.n[0].google_pubsub_topic.keyed[0]"#, "equal"),
            (r#"module.m["eu"].module.n[0].google_pubsub_topic.keyed["0"]"#, "equal"),
            (r#"module.m["eu"].module.n[0].google_pubsub_topic.keyed["x.\"y\"$${z}"]"#, "equal"),
            ("google_pubsub_topic.beta", "equal"),
            ("google_pubsub_topic.old", "equal"),
            ("google_pubsub_topic.replaced", "review"),
            ("google_pubsub_topic.tainted", "blocked"),
            ("google_pubsub_topic.flat", "blocked"),
            ("random_id.other", "skipped"),
            ("google_not_yet_invented.future", "unsupported"),
        ]
    );
    assert_eq!(report.entry("google_pubsub_topic.replaced")["objects"][0]["name"], "g");
    assert!(
        report.finding("google_pubsub_topic.flat", "unreadable-instance")["fix"]
            .as_str()
            .unwrap()
            .contains("-refresh-only")
    );
}

fn shown() -> Value {
    let resource = json!({"mode": "managed", "type": "google_pubsub_topic", "name": "t", "index": "a", "provider_name": "registry.terraform.io/hashicorp/google", "values": topic("acme", "a")});
    json!({"format_version": "1.0", "values": {"root_module": {"child_modules": [{"address": "module.m", "resources": [resource]}]}}})
}

#[test]
fn show_json_and_a_plan_give_what_exists() {
    let expected = [(r#"module.m.google_pubsub_topic.t["a"]"#, "equal")];
    assert_eq!(addresses(&Project::new(&shown()).migrate(&[])), expected);

    let plan = json!({"format_version": "1.2", "planned_values": shown()["values"], "resource_changes": [{"change": {"actions": ["create"]}}]});
    assert_eq!(
        addresses(&Project::new(&with(plan.clone(), json!({"prior_state": shown()}))).migrate(&[])),
        expected
    );
    let first_plan = Project::new(&plan).run(&["migrate", "--state", "state.json"]);
    assert!(
        first_plan.stdout.contains("do not exist yet") && first_plan.stdout.contains("0 resources"),
        "{}",
        first_plan.stdout
    );
}

#[test]
fn a_state_can_come_from_standard_input() {
    let project = Project::of(&[]);
    let mut child = project
        .command(&["migrate", "--state", "-", "--format", "json"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(shown().to_string().as_bytes()).unwrap();
    let report: Value = serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(
        [&report["resources"][0]["source"], &report["resources"][0]["verdict"]],
        ["standard input", "equal"]
    );
    assert_eq!(project.files(".").len(), 1, "a dry run writes nothing");
}

#[test]
fn what_is_no_state_is_refused_with_the_way_out_and_changes_nothing() {
    let project = Project::of(&[("google_pubsub_topic.t", topic("acme", "t"))]);
    project.migrate(&[]);
    let before = project.files("out");
    let whole = project.read("state.json");
    for (contents, cause, way_out) in [
        (&whole[..whole.len() / 2], "cut off", "state pull"),
        ("", "empty", "state pull"),
        ("resource \"x\" \"y\" {}", "not JSON", "show -json"),
        (r#"{"name": "a package"}"#, "no Terraform state", "state pull"),
        (
            r#"{"version": 4, "resources": [{"mode": "Managed", "type": "a", "name": "b"}]}"#,
            "`resources[0]`",
            "state pull",
        ),
        ("[1]", "no Terraform state", "state pull"),
        ("PK\u{3}\u{4}", "binary plan", "show -json"),
        (r#"{"encrypted_data": "AAAA", "serial": 1}"#, "encrypted", "tofu state pull"),
        (
            r#"{"version": 3, "backend": {"type": "gcs", "config": {"credentials": "hunter2"}}, "modules": []}"#,
            "`gcs` backend",
            "state pull",
        ),
        (r#"{"version": 3, "modules": [{"resources": {"a.b": {}}}]}"#, "0.11 or older", "upgrade"),
        (r#"{"version": 5, "lineage": "x"}"#, "format version 5", "upgrade tf2kcc"),
        (r#"{"version": 5, "lineage": "x", "resources": [1]}"#, "version 5", "upgrade tf2kcc"),
        (r#"{"lineage": "x", "resources": [1], "version": 4}"#, "`resources[0]`", "state pull"),
        (r#"{"resources": ["hunter2"]}"#, "no Terraform state", "state pull"),
        (r#"{"format_version": "2.0"}"#, "format version \"2.0\"", "upgrade tf2kcc"),
        ("{\"@level\": \"info\"}\n{\"@level\": \"info\"}", "plan -json", "show -json"),
        (
            r#"{"version": 4, "resources": ["hunter2"]}"#,
            "`resources[0]` is not as Terraform writes it",
            "state pull",
        ),
    ] {
        project.write("bad.json", contents);
        let output = project.run(&[
            "migrate",
            "--state",
            "state.json",
            "--state",
            "bad.json",
            "--out",
            "out",
        ]);
        let (error, hint) =
            output.stderr.split_once("hint:").unwrap_or_else(|| panic!("{}", output.stderr));
        assert!(
            output.status == 2
                && error.contains("bad.json")
                && error.contains(cause)
                && hint.contains(way_out),
            "{}",
            output.stderr
        );
        assert!(!output.stderr.contains("hunter2"));
        assert_eq!(project.files("out"), before);
    }
    project.run(&["migrate", "--state", "bad.json", "--out", "new"]);
    assert!(!project.path("new").exists());
}

#[test]
fn an_attribute_newer_than_the_catalog_is_a_finding_only_if_it_is_in_use() {
    for (value, verdict, codes) in [
        (json!("fast"), "review", &["unknown-attribute"][..]),
        (json!([{"on": false}]), "equal", &[]),
        (json!([{}]), "review", &["unknown-attribute"]),
    ] {
        let project = Project::of(&[(
            "google_pubsub_topic.t",
            with(topic("acme", "t"), json!({"warp_drive": value})),
        )]);
        project.migrate(&[]).expect("google_pubsub_topic.t", verdict, codes);
    }
}

#[test]
fn a_source_without_a_name_or_a_project_is_never_equal() {
    for attributes in [json!({"id": "t", "name": "t"}), json!({"id": "x", "project": "acme"})] {
        let report = Project::of(&[("google_pubsub_topic.t", attributes)]).migrate(&[]);
        report.finding("google_pubsub_topic.t", "no-identity");
        assert_eq!(report.status, 1);
    }
}

#[test]
fn labels_come_from_the_fullest_map_and_one_that_would_be_lost_blocks() {
    let labelled =
        |labels: Value| Project::of(&[("google_pubsub_topic.t", with(topic("acme", "t"), labels))]);
    let project = labelled(
        json!({"labels": {"a": "1"}, "terraform_labels": {"a": "1", "b": "2"}, "effective_labels": {"a": "1", "b": "2", "c": "", "managed-by-cnrm": "true"}}),
    );
    assert_eq!(
        project.object(&project.migrate(&[]), "google_pubsub_topic.t")["metadata"]["labels"],
        json!({"a": "1", "b": "2", "c": ""})
    );
    for label in [json!({"équipe": "a"}), json!({"team": "a_"}), json!({"team-": "a"})] {
        labelled(json!({"labels": label})).migrate(&[]).expect(
            "google_pubsub_topic.t",
            "blocked",
            &["label-changes"],
        );
    }
}

fn shared(path: &str) -> std::path::PathBuf {
    std::path::Path::new(
        &std::env::var_os("TF2KCC_SHARED").expect("TF2KCC_SHARED names the shared folder"),
    )
    .join(path)
}

fn count_managed(value: &Value) -> usize {
    let own = value["resources"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|resource| resource["mode"] == "managed");
    let instances = |resource: &Value| {
        resource["instances"]
            .as_array()
            .map_or(1, |all| all.iter().filter(|instance| instance["deposed"].is_null()).count())
    };
    own.map(instances).sum::<usize>()
        + value["child_modules"].as_array().into_iter().flatten().map(count_managed).sum::<usize>()
}

#[test]
#[ignore = "needs TF2KCC_SHARED"]
fn every_public_file_gives_a_report_or_a_refusal_with_a_hint() {
    let project = Project::of(&[]);
    let mut reported = 0;
    for path in std::fs::read_dir(shared("public")).unwrap().map(|entry| entry.unwrap().path()) {
        let document: Value =
            serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap_or_default();
        let output =
            project.run(&["migrate", "--state", path.to_str().unwrap(), "--format", "json"]);
        if document["version"] != 4 && document["format_version"].is_null() {
            assert!(
                output.status == 2 && output.stderr.contains("hint:"),
                "{}: {}",
                path.display(),
                output.stderr
            );
            continue;
        }
        let modules = [
            &document,
            &document["values"]["root_module"],
            &document["prior_state"]["values"]["root_module"],
        ];
        let report: Value = serde_json::from_str(&output.stdout)
            .unwrap_or_else(|_| panic!("{}: {}", path.display(), output.stderr));
        assert_eq!(
            report["resources"].as_array().unwrap().len(),
            modules.map(count_managed).iter().sum::<usize>(),
            "{}",
            path.display()
        );
        reported += 1;
    }
    assert!(reported >= 20);
}

#[test]
#[ignore = "needs TF2KCC_SHARED"]
fn every_founding_resource_is_equal() {
    let project = Project::of(&[]);
    let paths = walkdir::WalkDir::new(shared("founding"))
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    let states: Vec<_> = paths
        .filter(|path| path.extension().is_some_and(|extension| extension == "tfstate"))
        .collect();
    assert_eq!(states.len(), 16);
    for state in states {
        let report = project.report(&["migrate", "--state", state.to_str().unwrap()]);
        assert!(
            !report.entries().is_empty()
                && report.entries().iter().all(|entry| entry["verdict"] == "equal"),
            "{:#}",
            report.json
        );
    }
}

#[test]
#[ignore = "needs TF2KCC_SHARED"]
fn each_much_used_type_converts_or_says_why_not_and_what_else_to_do() {
    let usage = std::fs::read_to_string(shared("type-usage.tsv")).unwrap();
    let addresses: Vec<String> = usage
        .lines()
        .skip(2)
        .take(150)
        .map(|line| format!("{}.x", line.split('\t').next().unwrap()))
        .collect();
    let resources: Vec<_> =
        addresses.iter().map(|address| (address.as_str(), json!({"id": "x"}))).collect();
    let report = Project::of(&resources).migrate(&[]);
    let is_unexplained = |entry: &&Value| {
        let finding = &entry["findings"][0];
        entry["verdict"] == "unsupported"
            && (finding["message"].as_str().unwrap().contains("has no kind for google_")
                || finding["fix"] == "Leave it with Terraform.")
    };
    assert_eq!(
        report
            .entries()
            .iter()
            .filter(is_unexplained)
            .map(|entry| &entry["type"])
            .collect::<Vec<_>>(),
        [&Value::Null; 0]
    );
}
