//! `tf2kcc.toml`.

use serde_json::json;

use crate::support::{Project, state};
use crate::topic;

#[test]
fn a_bare_migrate_repeats_the_migration_and_flags_override_it() {
    let project = Project::of(&[]);
    let topics = [
        ("google_pubsub_topic.a", topic("acme", "x")),
        ("google_pubsub_topic.b", topic("lab", "y")),
        ("google_pubsub_topic.c", topic("acme", "z")),
    ];
    project.write("infra/prod.json", state(&topics).to_string());
    let settings = r#"
        version = 1
        states = ["prod.json"]
        out = "kcc"
        exclude = ["address:*.c"]
        kcc_version = "1.140.0"
        naming = "address"
        name_prefix = "tf-"
        layout = "project"
        namespaces = { default = "misc", projects = { acme = "shop" } }
        annotations = { "example.com/team" = "platform", "cnrm.cloud.google.com/deletion-policy" = "delete" }
    "#;
    project.write("infra/tf2kcc.toml", settings);
    assert!(
        project
            .command(&["migrate"])
            .current_dir(project.path("infra"))
            .output()
            .unwrap()
            .status
            .success()
    );
    let files = project.files("infra/kcc/manifests");
    assert_eq!(
        files.keys().collect::<Vec<_>>(),
        [
            "acme/kustomization.yaml",
            "acme/pubsubtopic-tf-a.shop.yaml",
            "kustomization.yaml",
            "lab/kustomization.yaml",
            "lab/pubsubtopic-tf-b.misc.yaml"
        ]
    );
    let text = &files["acme/pubsubtopic-tf-a.shop.yaml"];
    assert!(
        text.contains("example.com/team: platform") && text.contains("deletion-policy: abandon"),
        "{text}"
    );

    let from_above = |flags: &[&str]| {
        project.report(&[&["migrate", "--settings", "infra/tf2kcc.toml"], flags].concat())
    };
    assert_eq!(from_above(&["--check"]).status, 0);
    let report = from_above(&[
        "--dry-run",
        "--kcc-version",
        "v1.150",
        "--namespace",
        "one",
        "--exclude",
        "*.a",
    ]);
    assert_eq!(
        (
            &report.json["kcc_version"],
            &report.entry("google_pubsub_topic.c")["objects"][0]["namespace"]
        ),
        (&json!("1.150.0"), &json!("one"))
    );
    assert_eq!(project.files("infra/kcc/manifests"), files);
}

#[test]
fn a_mistake_names_its_line_and_the_way_out() {
    let project = Project::of(&[]);
    for (settings, expected) in [
        ("version = 1\nstate = ['a']", "line 2: unknown key `state`\nhint: did you mean `states`?"),
        (
            "version = 1\n[namespaces]\nPer-Project = true",
            "line 3: unknown key `Per-Project`\nhint: did you mean `per_project`?",
        ),
        (
            "version = 1\nlayout = 'Modules'",
            "unknown value `Modules`\nhint: did you mean `module`?",
        ),
        ("states = ['a']", "start it with `version = 1`"),
        ("version = 2\nfuture = true", "upgrade tf2kcc"),
        (
            "version = 1\n[[accept]]\ncode = 'x'\nresources = ['*']\nvalues = []\nreason = ' '",
            "has no reason",
        ),
        ("version = 1\nnamespaces.default = 'Shop'", "no valid namespace"),
    ] {
        project.write("tf2kcc.toml", settings);
        let output = project.run(&["migrate", "--state", "state.json"]);
        assert!(output.status == 2 && output.stderr.contains(expected), "{}", output.stderr);
    }
}

#[test]
fn what_is_not_observed_can_be_held_back() {
    // It has no read of its own, so no probe can stand for it.
    let (observed, read) = ("google_pubsub_topic.a", "google_project_service_identity.a");
    let agent = json!({"id": "projects/acme/services/pubsub.googleapis.com", "project": "acme", "service": "pubsub.googleapis.com"});
    let project = Project::of(&[(observed, topic("acme", "x")), (read, agent)]);
    let report = project.migrate(&[]);
    assert_eq!([observed, read].map(|it| &report.entry(it)["evidence"]), ["observed", "read"]);
    report.expect(read, "equal", &[]);

    project.write("tf2kcc.toml", "version = 1\nrequire_observed = true");
    let report = project.migrate(&[]);
    report.expect(observed, "equal", &[]);
    report.expect(read, "review", &["not-observed"]);
}
