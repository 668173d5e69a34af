//! What is checked is what the kustomizations build.

use serde_json::{Value, json};
use tf2kcc_core::model::ledger::{Ledger, Phase, Placement};

use crate::support::{Project, Ran, state, with};
use crate::{subscription, topic};

const A: &str = "google_pubsub_topic.a";
const FILE: &str = "out/manifests/pubsub/pubsubtopic-a.yaml";
const ROOT: &str = "out/manifests/kustomization.yaml";
const ABANDON: &str = "cnrm.cloud.google.com/deletion-policy";

fn migrated() -> Project {
    let project = Project::of(&[(A, retained("600s"))]);
    project.migrate(&[]);
    project
}

fn retained(duration: &str) -> Value {
    with(topic("acme", "a"), json!({"message_retention_duration": duration}))
}

/// Records a handover of the selected objects, as `handover --namespace shop` would.
pub fn hand_over(project: &Project, folder: &str, phase: Phase, selects: impl Fn(&str) -> bool) {
    let mut ledger = Ledger::load(&project.path(folder)).unwrap();
    for record in ledger.resources.values_mut().filter(|it| selects(&it.file)) {
        let namespace = record.namespace.clone().unwrap_or("shop".into());
        let cluster = "https://cluster.example".into();
        (record.phase, record.placement) =
            (phase, Some(Placement { cluster, namespace, gitops: true }));
    }
    ledger.scaffolding.namespaces = true;
    ledger.save(&project.path(folder)).unwrap();
}

fn released() -> Project {
    let project = migrated();
    hand_over(&project, "out", Phase::Released, |_| true);
    project.write("state.json", with(state(&[]), json!({"serial": 2})).to_string());
    project.migrate(&[]);
    project
}

fn check(project: &Project) -> Ran {
    project.run(&[
        "migrate",
        "--state",
        "state.json",
        "--out",
        "out",
        "--check",
        "--fail-on",
        "never",
    ])
}

#[track_caller]
fn passes(project: &Project) {
    let (checked, verified) = (check(project), project.verify(&["--fail-on", "review"]));
    assert_eq!((checked.status, verified.status), (0, 0), "{}{:#}", checked.stderr, verified.json);
    assert_eq!(project.run(&["plan", "out"]).status, 0);
}

#[track_caller]
fn fails_check(project: &Project, code: &str) {
    let checked = check(project);
    assert!(checked.status == 1 && checked.stderr.contains(code), "{code}: {}", checked.stderr);
}

/// `--check` and `verify` both fail, with this finding.
#[track_caller]
fn fails(project: &Project, code: &str) {
    fails_check(project, code);
    let verified = project.verify(&["--fail-on", "review"]);
    assert!(
        verified.status == 1 && verified.json.to_string().contains(code),
        "{code}: {:#}",
        verified.json
    );
}

fn new_topic(name: &str) -> Value {
    let annotations = json!({"cnrm.cloud.google.com/project-id": "acme", ABANDON: "abandon"});
    json!({"apiVersion": "pubsub.cnrm.cloud.google.com/v1beta1", "kind": "PubSubTopic", "metadata": {"name": name, "annotations": annotations}})
}

const MERGE: &str = "{apiVersion: pubsub.cnrm.cloud.google.com/v1beta1, kind: PubSubTopic, metadata: {name: a}, spec: {messageRetentionDuration: 900s}}";
const REPLACE: &str =
    r#"[{"op": "replace", "path": "/spec/messageRetentionDuration", "value": "900s"}]"#;

/// Lines for the kustomization, and the finding that they cause.
fn edits() -> Vec<(String, &'static str)> {
    let target = "target: {kind: PubSub.*, version: v1beta1}";
    vec![
        ("labels: [{pairs: {team: shop}}]".into(), "label-changes"),
        ("commonLabels: {team: shop}".into(), "label-changes"),
        (format!("commonAnnotations: {{{ABANDON}: none}}"), "unsafe-annotation"),
        (format!("patches: [{{{target}, patch: '{REPLACE}'}}]"), "value-differs"),
        ("patches: [{path: patch.yaml}]".into(), "value-differs"),
        ("patchesStrategicMerge: [patch.yaml]".into(), "value-differs"),
        (
            format!(
                "patchesJson6902: [{{target: {{kind: PubSubTopic, name: a}}, patch: '{REPLACE}'}}]"
            ),
            "value-differs",
        ),
        (
            format!(
                "patches: [{{{target}, patch: '{{$patch: delete, kind: a, metadata: {{name: a}}}}'}}]"
            ),
            "not-built",
        ),
        ("  - pubsub/pubsubtopic-a.yaml".into(), "duplicate-object"),
        ("namePrefix: x-".into(), "unbuildable"),
        ("  - https://example.com/more.yaml".into(), "unbuildable"),
        ("  - ../review".into(), "unbuildable"),
        ("<<<<<<< HEAD\n=======\n>>>>>>> other".into(), "unbuildable"),
    ]
}

fn edit(project: &Project, lines: &str) {
    project.write(ROOT, format!("resources:\n  - pubsub/pubsubtopic-a.yaml\n{lines}\n"));
    let patch = if lines.contains("patch.yaml") { MERGE } else { "" };
    project.write("out/manifests/patch.yaml", patch);
}

#[test]
fn what_a_kustomization_changes_is_judged() {
    let project = migrated();
    for (lines, code) in edits() {
        edit(&project, &lines);
        fails_check(&project, code);
    }
    project.verify(&[]).expect(A, "blocked", &["unbuildable"]);
    assert_eq!(project.run(&["plan", "out"]).status, 1);
}

#[test]
#[ignore = "needs kustomize"]
fn kustomize_builds_the_same_objects() {
    let project = migrated();
    let known = ["unbuildable", "duplicate-object", "not-built"];
    for (lines, _) in edits().into_iter().filter(|(_, code)| !known.contains(code)) {
        edit(&project, &lines);
        let folder = tf2kcc_core::output::folder::Folder::read(&project.path("out")).unwrap();
        let objects = |text: &str| {
            Vec::from_iter(
                tf2kcc_core::manifest::read::resources(text).unwrap().into_iter().map(|it| it.json),
            )
        };
        let own =
            Vec::from_iter(folder.files.iter().flat_map(|it| objects(it.text.as_ref().unwrap())));
        assert_eq!(own, objects(&crate::estate::kustomize(&project, "out/manifests")), "{lines}");
    }
}

#[test]
fn a_harmless_kustomization_passes_and_its_files_follow_the_state() {
    let project = migrated();
    edit(&project, "namespace: shop\nlabels: [{pairs: {example.com/team: shop}}]");
    passes(&project);
    project.write("state.json", state(&[(A, retained("700s"))]).to_string());
    project.migrate(&[]).expect(A, "equal", &[]);
    assert!(project.read(FILE).contains("700s") && !project.read(FILE).contains("shop"));

    project.write(
        "state.json",
        state(&[(A, retained("700s")), ("google_pubsub_topic.b", topic("acme", "b"))]).to_string(),
    );
    project.migrate(&[]);
    fails(&project, "not-built");
}

#[test]
fn an_edit_with_an_open_finding_fails_the_check_and_is_not_ready() {
    let project = migrated();
    project.write(FILE, project.read(FILE).replace("600s", "900s"));
    project.migrate(&[]);
    fails(&project, "value-differs");
    let plan = project.report(&["plan", "out"]).json;
    assert_eq!(
        (&plan["waves"][0]["states"][0]["ready"], &plan["waves"][0]["states"][0]["open"]),
        (&json!(0), &json!(1))
    );
}

#[test]
fn a_released_object_gets_the_checks_that_need_no_source() {
    let project = released();
    let text = project.read(FILE);
    for (from, to, code) in [
        ("messageRetentionDuration", "messageRetention", "invalid-manifest"),
        ("abandon", "none", "unsafe-annotation"),
        ("resourceID: a", "resourceID: b", "wrong-identity"),
        ("\nspec:", "\nspec:\n  kmsKeyRef: {name: gone}", "unresolved-reference"),
        ("cnrm.cloud.google.com/v1", "cnrm.google.com/v1", "no-manifest"),
    ] {
        project.write(FILE, text.replace(from, to));
        fails(&project, code);
    }
    project.write(FILE, text.replace("600s", "900s"));
    passes(&project);
    project.write(ROOT, "namespace: other\nresources: [pubsub/pubsubtopic-a.yaml]\n");
    fails(&project, "wrong-namespace");
    project.write(ROOT, "resources: []\n");
    fails(&project, "not-built");
}

#[test]
fn a_safe_new_object_passes_and_gets_the_folders_namespace() {
    let project = released();
    project.write("out/manifests/pubsub/new.yaml", new_topic("new").to_string());
    project.migrate(&[]).expect("PubSubTopic/new", "skipped", &[]);
    assert!(project.read(ROOT).contains("\nnamespace: shop\n"));
    passes(&project);

    let mut apart = new_topic("apart");
    apart["metadata"]["namespace"] = "lab".into();
    project.write("out/manifests/apart.yaml", apart.to_string());
    project.migrate(&[]);
    passes(&project);
    let folder = tf2kcc_core::output::folder::Folder::read(&project.path("out")).unwrap();
    let given = Vec::from_iter(folder.files.iter().map(|it| it.namespace.as_deref()));
    let needs = &project.report(&["plan", "out"]).json["needs"];
    assert_eq!(needs["namespaces"], json!(["lab", "shop"]));
    assert_eq!(given, [None, Some("shop"), Some("shop")]);
}

#[test]
fn an_unsafe_new_object_fails() {
    let project = released();
    let policy = json!({"apiVersion": "iam.cnrm.cloud.google.com/v1beta1", "kind": "IAMPolicy"});
    let mut bare = new_topic("new");
    crate::support::remove(&mut bare["metadata"]["annotations"], ABANDON);
    let twice = format!(
        "{}\n---\n{}",
        new_topic("new"),
        with(new_topic("other"), json!({"spec": {"resourceID": "new"}}))
    );
    for (text, code) in [
        (with(new_topic("new"), policy).to_string(), "authoritative-policy"),
        (with(new_topic("new"), json!({"kind": "PubSubTopik"})).to_string(), "unknown-kind"),
        (with(new_topic("new"), json!({"spec": {"labelz": 1}})).to_string(), "invalid-manifest"),
        (
            with(new_topic("a"), json!({"spec": {"resourceID": "b"}})).to_string(),
            "duplicate-object",
        ),
        (twice, "duplicate-object"),
        (bare.to_string(), "unsafe-annotation"),
    ] {
        project.write("out/manifests/new.yaml", text);
        fails(&project, code);
    }
    project.migrate(&[]);
    assert_eq!((check(&project).status, project.run(&["plan", "out"]).status), (1, 1));
    let accept = "code = 'unsafe-annotation'\naddresses = ['PubSubTopic/new']\nreason = 'It is ours to delete.'";
    project.write("tf2kcc.toml", format!("version = 1\n[[accept]]\n{accept}"));
    passes(&project);
}

#[test]
fn two_states_objects_with_one_name_fail_the_check_of_a_third() {
    let project = migrated();
    project.write(
        "other.json",
        crate::other_state(&[
            (A, topic("lab", "b")),
            ("google_pubsub_subscription.s", subscription("s", "b")),
        ]),
    );
    project.report(&["migrate", "--state", "other.json", "--out", "out"]);
    let mut ledger = Ledger::load(&project.path("out")).unwrap();
    let record = ledger.resources.values_mut().find(|it| it.name == "b").unwrap();
    let file = format!("out/{}", record.file);
    let text = project.read(&file).replace("name: b", "name: a");
    project.write(&file, &text);
    (record.name, record.file_digest) = ("a".into(), tf2kcc_core::digest::of_text(&text));
    ledger.save(&project.path("out")).unwrap();
    let checked = project.run(&[
        "migrate",
        "--state",
        "other.json",
        "--out",
        "out",
        "--check",
        "--include",
        "kind:*Subscription",
    ]);
    assert!(
        checked.status == 1 && checked.stderr.contains("duplicate-object"),
        "{}",
        checked.stderr
    );
}

const GRANTS: [&str; 2] = ["google_pubsub_topic_iam_member.x", "google_pubsub_topic_iam_member.y"];

fn grants(second: Value) -> Value {
    let grant = |member| crate::estate::grant("a", member);
    state(&[
        (GRANTS[0], grant("user:x@example.com")),
        (GRANTS[1], with(grant("user:y@example.com"), second)),
    ])
}

#[test]
fn a_policy_in_manifests_never_loses_a_grant_that_its_state_has() {
    let project = Project::new(&grants(json!({})));
    project.write("tf2kcc.toml", "version = 1\niam = 'grouped'");
    let file = project.migrate(&[]).file(GRANTS[0]).to_owned();
    let whole = project.files("out/manifests");
    project.migrate(&["--exclude", GRANTS[1]]);
    assert_eq!(project.files("out/manifests"), whole);
    project.migrate(&["--iam", "members", "--include", GRANTS[1]]);
    assert_eq!(project.files("out/manifests"), whole);

    project.write("state.json", grants(json!({"newer_than_the_catalog": "x"})).to_string());
    for _ in 0..2 {
        let report = project.migrate(&[]);
        report.expect(GRANTS[0], "review", &["held-with"]);
        assert_eq!(report.file(GRANTS[0]), file.replace("manifests/", "review/"));
        assert!(!project.path("out").join(&file).exists());
    }
    project.write("state.json", grants(json!({})).to_string());
    project.migrate(&[]);
    assert_eq!(project.files("out/manifests"), whole);

    std::fs::remove_file(project.path("out").join(&file)).unwrap();
    project.migrate(&["--exclude", GRANTS[1]]);
    assert!(!project.read(&format!("out/{file}")).contains("user:y"));
}
