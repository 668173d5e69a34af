//! States in Cloud Storage, in a directory and in a Terragrunt tree.

use super::*;

fn state_of(name: &str) -> Value {
    let attributes =
        json!({"id": format!("projects/acme/topics/{name}"), "name": name, "project": "acme"});
    support::state(&[(&format!("google_pubsub_topic.{name}"), attributes)])
}

fn sources(report: &Report) -> Vec<&str> {
    report.entries().iter().map(|entry| entry["source"].as_str().unwrap()).collect()
}

#[test]
fn an_object_or_a_prefix_in_cloud_storage() {
    let server =
        Server::start(|request, _| match key(request).rsplit_once("/b/states/o").unwrap().1 {
            "" if !request.target.contains("prefix=prod%2F&") => ok(&json!({})),
            "" if request.target.contains("pageToken") => {
                ok(&json!({"items": [{"name": "prod/b/default.tfstate"}]}))
            }
            "" => {
                let items =
                    json!([{"name": "prod/a/default.tfstate"}, {"name": "prod/a/default.tflock"}]);
                ok(&json!({"items": items, "nextPageToken": "2"}))
            }
            "/prod/a/default.tfstate" => ok(&state_of("a")),
            "/prod/b/default.tfstate" => ok(&state_of("b")),
            _ => Reply::Http(404, String::new(), "No such object".into()),
        });
    let both = ["gs://states/prod/a/default.tfstate", "gs://states/prod/b/default.tfstate"];
    for (given, expected) in
        [(both[0], &both[..1]), ("gs://states/prod", &both), ("gs://states/prod/", &both)]
    {
        assert_eq!(sources(&migrate(&Project::of(&[]), &server, &["--state", given])), expected);
    }
    let output = Project::of(&[]).run(&[
        "migrate",
        "--endpoint",
        &server.url,
        "--state",
        "gs://states/test",
    ]);
    assert!(output.status == 2 && output.stderr.contains("no such object"), "{}", output.stderr);
}

#[test]
fn a_state_with_a_customer_supplied_key_names_the_way_out() {
    for body in [
        "The target object is encrypted by a customer-supplied encryption key.",
        r#"{"error": {"errors": [{"reason": "resourceIsEncryptedWithCustomerEncryptionKey"}]}}"#,
    ] {
        let server = Server::start(move |_, _| Reply::Http(400, String::new(), body.into()));
        let state = "--state=gs://states/default.tfstate";
        let output = Project::of(&[]).run(&["migrate", "--endpoint", &server.url, state]);
        assert_eq!(output.status, 2);
        for words in ["gs://states/default.tfstate", "`encryption_key`", "GOOGLE_ENCRYPTION_KEY"] {
            assert!(output.stderr.contains(words), "{}", output.stderr);
        }
    }
}

#[test]
fn sarif_has_a_relative_file_for_a_source_that_is_none() {
    let mut state = state_of("a");
    state["resources"][0]["instances"][0]["status"] = "tainted".into();
    let server = Server::start(move |request, _| match request.target.contains("alt=media") {
        true => ok(&state),
        false => error(404, json!({})),
    });
    for (source, file) in [
        ("--state=gs://states/prod/default.tfstate".to_owned(), "states/prod/default.tfstate"),
        (format!("--resource={TOPIC}"), "live"),
    ] {
        let arguments = ["migrate", "--endpoint", &server.url, "--format=sarif", &source];
        let log: Value = serde_json::from_str(&Project::of(&[]).run(&arguments).stdout).unwrap();
        let location = &log["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
        assert_eq!(location["artifactLocation"]["uri"], file);
    }
}

#[test]
fn a_directory_without_terraform_is_refused() {
    let project = Project::of(&[]);
    project.write("notes/README.md", "");
    let output = project.run(&["migrate", "--state", "notes"]);
    assert!(
        output.status == 2 && output.stderr.contains("no state, no root module"),
        "{}",
        output.stderr
    );
}

#[test]
#[ignore = "needs terraform and tofu"]
fn a_directory_gives_the_state_of_its_selected_workspace() {
    for tool in ["terraform", "tofu"] {
        let project = Project::of(&[]);
        project.write("infra/main.tf", "");
        project.write("infra/terraform.tfstate", state_of("a").to_string());
        project
            .write("infra/terraform.tfstate.d/test/terraform.tfstate", state_of("b").to_string());
        let arguments = ["migrate", "--state", "infra/", "--tool", tool];
        let report = project.report(&arguments);
        report.expect("google_pubsub_topic.a", "equal", &[]);
        assert_eq!(sources(&report), ["infra"]);
        project.write("infra/.terraform/environment", "test");
        let report = project.report(&arguments);
        report.expect("google_pubsub_topic.b", "equal", &[]);
        assert_eq!(sources(&report), ["infra (workspace test)"]);
    }
}

#[test]
#[ignore = "needs terragrunt and tofu"]
fn a_terragrunt_tree_is_read_unit_by_unit() {
    let project = Project::of(&[]);
    project.write("tree/terragrunt.hcl", "");
    project.write("tree/.terragrunt-cache/copy/terragrunt.hcl", "");
    for unit in ["a", "b"] {
        project.write(&format!("tree/prod/{unit}/terragrunt.hcl"), "");
        project.write(&format!("tree/prod/{unit}/main.tf"), "");
        project.write(&format!("tree/prod/{unit}/terraform.tfstate"), state_of(unit).to_string());
    }
    let mut command = project.command(&["migrate", "--state", "tree", "--format", "json"]);
    // With auto-init off, nothing is downloaded.
    let output = command.env("TG_NO_AUTO_INIT", "true").output().unwrap();
    let json = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    assert_eq!(sources(&Report { status: 0, json }), ["tree/prod/a", "tree/prod/b"]);
}
