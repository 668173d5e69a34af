//! The output folder outlives the run.

use serde_json::{Value, json};

use crate::support::{Project, fixture, state, with};
use crate::{EXAMPLE, odd_topic, other_state, subscription, topic};

const A: &str = "google_pubsub_topic.a";
const B: &str = "google_pubsub_topic.b";

fn manifests(project: &Project) -> Vec<String> {
    project
        .files("out")
        .into_keys()
        .filter(|path| path.ends_with(".yaml") && !path.ends_with("kustomization.yaml"))
        .collect()
}

fn set_phase(project: &Project, phase: &str) {
    project.write(
        "out/tf2kcc.lock",
        project.read("out/tf2kcc.lock").replace("\"generated\"", &format!("{phase:?}")),
    );
}

#[test]
fn a_second_run_and_another_order_give_the_same_bytes() {
    let mut example = fixture(EXAMPLE);
    let project = Project::new(&example);
    project.migrate(&[]);
    let first = project.files("out");
    project.migrate(&[]);
    assert_eq!(project.files("out"), first);

    example["resources"].as_array_mut().unwrap().reverse();
    let reversed = Project::new(&example);
    reversed.migrate(&[]);
    assert!(
        reversed
            .files("out")
            .iter()
            .all(|(path, text)| path == "report.json" || first[path] == *text)
    );
    let kustomization: Value =
        serde_saphyr::from_str(&first["manifests/kustomization.yaml"]).unwrap();
    assert_eq!(
        kustomization.as_object().unwrap().keys().collect::<Vec<_>>(),
        ["apiVersion", "kind", "resources"]
    );
}

#[test]
fn names_are_valid_never_collide_and_stay() {
    let project = Project::of(&[(A, topic("acme", "Orders_EU"))]);
    assert_eq!(project.migrate(&[]).entry(A)["objects"][0]["name"], "orders-eu");

    let long = "x".repeat(250);
    let rivals = [
        (B, topic("other", "orders-eu")),
        (A, topic("acme", "Orders_EU")),
        ("google_pubsub_topic.c", topic("acme", "ORDERS.eu")),
        ("google_pubsub_topic.d", topic("acme", &long)),
    ];
    project.write("state.json", state(&rivals).to_string());
    let report = project.migrate(&[]);
    assert_eq!(report.entry(A)["objects"][0]["name"], "orders-eu");
    assert!(report.entries().iter().all(|entry| entry["verdict"] == "equal"));
    let files: std::collections::BTreeSet<String> =
        manifests(&project).iter().map(|path| path.to_lowercase()).collect();
    assert_eq!(files.len(), 4);

    project.write("state.json", state(&rivals[..1]).to_string());
    assert_eq!(project.migrate(&[]).file(B), report.file(B));
}

#[test]
fn no_name_leads_out_of_the_folder() {
    let project = Project::of(&[
        (A, topic("../../acme", "../../../etc/passwd")),
        (B, topic("con", "C:\\nul")),
    ]);
    for layout in ["service", "project", "module", "flat"] {
        project.migrate(&["--layout", layout]);
        assert_eq!(manifests(&project).len(), 2);
        assert!(
            project
                .files(".")
                .keys()
                .all(|path| (path == "state.json" || path.starts_with("out/"))
                    && !path.contains("/con/"))
        );
    }
}

#[test]
fn only_its_own_unedited_files_are_replaced_or_removed() {
    let project = Project::of(&[
        (A, topic("acme", "a")),
        (B, topic("acme", "b")),
        ("google_pubsub_topic.c", topic("acme", "c")),
    ]);
    project.write("out/manifests/pubsub/pubsubtopic-c.yaml", "# mine\n");
    project.write("out/manifests/notes.txt", "mine");
    let report = project.migrate(&[]);
    let edited = format!("{}# checked\n", project.read(&format!("out/{}", report.file(A))));
    project.write(&format!("out/{}", report.file(A)), &edited);

    let again = project.migrate(&[]);
    again.expect(A, "equal", &[]);
    again.finding(A, "edited");

    project.write("state.json", state(&[]).to_string());
    let emptied = project.migrate(&["--trust-state"]);
    assert_eq!(manifests(&project), [report.file(A), "manifests/pubsub/pubsubtopic-c.yaml"]);
    assert_eq!(
        [
            project.read(&format!("out/{}", report.file(A))),
            project.read("out/manifests/pubsub/pubsubtopic-c.yaml")
        ],
        [edited, "# mine\n".to_owned()]
    );
    assert_eq!(project.read("out/manifests/notes.txt"), "mine");
    emptied.expect("PubSubTopic/a", "review", &["no-source"]);
}

#[test]
fn an_edit_is_verified_and_so_is_one_that_breaks_the_file() {
    let project = Project::of(&[(A, topic("acme", "a"))]);
    let report = project.migrate(&[]);
    project.edit(&report, A, |topic| topic["spec"]["resourceID"] = "another".into());
    project.migrate(&[]).expect(A, "blocked", &["wrong-identity"]);

    let file = format!("out/{}", report.file(A));
    project.write(&file, "spec: [unclosed");
    let broken = project.migrate(&[]);
    broken.expect(report.file(A), "blocked", &["unreadable-manifest"]);
    broken.expect(A, "review", &["no-manifest"]);
    assert_eq!(project.read(&file), "spec: [unclosed");

    std::fs::remove_file(project.path(&file)).unwrap();
    project.migrate(&[]).expect(A, "equal", &[]);
}

#[test]
fn a_file_moves_with_its_verdict() {
    let project = Project::of(&[(A, odd_topic("a", "x"))]);
    project.migrate(&[]);
    assert_eq!(manifests(&project), ["review/pubsub/pubsubtopic-a.yaml"]);
    project.write("state.json", state(&[(A, topic("acme", "a"))]).to_string());
    project.migrate(&[]);
    assert_eq!(manifests(&project), ["manifests/pubsub/pubsubtopic-a.yaml"]);
    assert!(!project.path("out/review").exists());
}

#[test]
fn an_applied_file_stays_and_later_waves_refer_to_it() {
    let project = Project::of(&[(A, topic("acme", "a"))]);
    let file = format!("out/{}", project.migrate(&[]).file(A));
    let text = project.read(&file);
    set_phase(&project, "released");

    project.write(
        "state.json",
        state(&[("google_pubsub_subscription.s", subscription("s", "a"))]).to_string(),
    );
    let report = project.migrate(&["--layout", "flat"]);
    assert_eq!(project.read(&file), text);
    assert_eq!(
        project.spec(&report, "google_pubsub_subscription.s")["topicRef"],
        json!({"name": "a"})
    );
    assert_eq!(report.json["released"][0]["address"], A);
    project.verify(&[]).expect("google_pubsub_subscription.s", "equal", &[]);
}

#[test]
fn one_state_leaves_the_files_of_another_alone_even_under_the_same_path() {
    let project = Project::of(&[(A, topic("acme", "first"))]);
    project.migrate(&[]);
    project.write("state.json", other_state(&[(A, topic("acme", "second"))]));
    project.migrate(&[]);
    assert_eq!(manifests(&project).len(), 2);
    assert_eq!(project.verify(&[]).entries().len(), 1);

    // The first state again, pulled to another path, without a finding about sharing with itself.
    project.write("moved.json", state(&[(A, topic("acme", "first"))]).to_string());
    project.report(&["migrate", "--state", "moved.json", "--out", "out"]).expect(A, "equal", &[]);
    assert_eq!(manifests(&project).len(), 2);
}

#[test]
fn a_file_that_still_names_a_removed_object_is_pointed_out() {
    let project = Project::of(&[(A, topic("acme", "a"))]);
    project.write(
        "other.json",
        other_state(&[("google_pubsub_subscription.s", subscription("s", "a"))]),
    );
    project.migrate(&["--state", "other.json"]);
    project.write("state.json", state(&[]).to_string());
    let output =
        project.run(&["migrate", "--state", "state.json", "--out", "out", "--trust-state"]);
    assert!(output.stderr.contains("pubsubsubscription-s.yaml refers to a,"), "{}", output.stderr);
}

#[test]
fn check_fails_with_a_diff_but_not_for_edits_handovers_or_line_endings() {
    let project = Project::of(&[(A, topic("acme", "a")), (B, topic("acme", "b"))]);
    let report = project.migrate(&[]);
    let check = || project.run(&["migrate", "--state", "state.json", "--out", "out", "--check"]);
    project.edit(&report, B, |topic| {
        topic["metadata"]["annotations"]["example.com/owner"] = "shop".into()
    });
    project.write(
        &format!("out/{}", report.file(A)),
        project.read(&format!("out/{}", report.file(A))).replace('\n', "\r\n"),
    );
    assert_eq!(check().status, 0);

    let retained = with(topic("acme", "a"), json!({"message_retention_duration": "600s"}));
    project.write("state.json", state(&[(A, retained), (B, topic("acme", "b"))]).to_string());
    let before = project.files("out");
    let stale = check();
    assert!(
        stale.status == 1 && stale.stderr.contains("+  messageRetentionDuration: 600s"),
        "{}",
        stale.stderr
    );
    assert_eq!(project.files("out"), before);

    set_phase(&project, "adopted");
    assert_eq!(check().status, 0);
}

#[test]
fn a_run_that_fails_half_way_is_completed_by_the_next() {
    let project = Project::new(&fixture(EXAMPLE));
    project.migrate(&[]);
    let whole = project.files("out");
    std::fs::remove_dir_all(project.path("out")).unwrap();

    // A file where a folder must go stops the writes after some are done, as a full disk would.
    project.write("out/manifests/pubsub", "");
    let output = project.run(&["migrate", "--state", "state.json", "--out", "out"]);
    assert!(
        output.status == 2
            && output.stderr.contains("cannot write")
            && output.stderr.contains("hint:"),
        "{}",
        output.stderr
    );
    let partial = project.files("out");
    assert!(
        !partial.contains_key("tf2kcc.lock") && partial.keys().any(|path| path.ends_with(".yaml"))
    );
    assert!(
        partial
            .iter()
            .filter(|(path, _)| path.ends_with(".yaml"))
            .all(|(path, text)| whole[path] == *text)
    );

    // This is what a kill in the middle of a write leaves.
    project.write("out/manifests/compute/.tf2kcc-unfinished-abc", "apiVersion: comp");
    for folder in ["out", "out/.tf2kcc", "out/setup"] {
        project.write(&format!("{folder}/.tf2kcc-unfinished-abc"), "{");
    }
    std::fs::remove_file(project.path("out/manifests/pubsub")).unwrap();
    project.migrate(&[]);
    assert_eq!(project.files("out"), whole);
}

#[cfg(unix)]
#[test]
fn a_disk_that_fills_up_loses_nothing() {
    let project = Project::new(&fixture(EXAMPLE));
    let report = project.migrate(&[]);
    project.edit(&report, "google_pubsub_topic.orders", |topic| {
        topic["metadata"]["annotations"]["example.com/a"] = "b".into()
    });
    let before = project.files("out");
    // With no room for any file, each write fails as it would on a full disk.
    let script = format!(
        "trap '' XFSZ; ulimit -f 0; exec {} migrate --state state.json --out out --namespace shop",
        shlex::try_quote(env!("CARGO_BIN_EXE_tf2kcc")).unwrap()
    );
    let output = std::process::Command::new("sh")
        .args(["-c", &script])
        .current_dir(project.path(""))
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert_eq!(project.files("out"), before);
    assert_eq!(project.migrate(&["--namespace", "shop"]).status, 0);
    assert!(
        project
            .read(&format!("out/{}", report.file("google_pubsub_topic.orders")))
            .contains("example.com/a")
    );
}

#[test]
fn a_killed_run_is_completed_by_the_next() {
    let topics: Vec<(String, Value)> = (0..300)
        .map(|number| {
            (format!("google_pubsub_topic.t{number}"), topic("acme", &format!("t{number}")))
        })
        .collect();
    let topics: Vec<(&str, Value)> =
        topics.iter().map(|(address, topic)| (address.as_str(), topic.clone())).collect();
    let (whole, killed) = (Project::of(&topics), Project::of(&topics));
    whole.migrate(&[]);
    let mut child = killed
        .command(&["migrate", "--state", "state.json", "--out", "out", "--quiet"])
        .spawn()
        .unwrap();
    while !killed.path("out/.tf2kcc/new/manifests/pubsub").exists()
        && child.try_wait().unwrap().is_none()
    {
        std::thread::yield_now();
    }
    child.kill().unwrap();
    child.wait().unwrap();
    killed.migrate(&[]);
    let kept_in_git = |project: &Project| {
        project
            .files("out")
            .into_iter()
            .filter(|(path, _)| !path.starts_with(".tf2kcc/"))
            .collect::<Vec<_>>()
    };
    assert_eq!(kept_in_git(&killed), kept_in_git(&whole));
}

#[test]
fn a_ledger_that_cannot_be_trusted_stops_the_run() {
    let project = Project::of(&[(A, topic("acme", "a"))]);
    project.migrate(&[]);
    let ledger = project.read("out/tf2kcc.lock");
    for (damaged, cause) in [
        (ledger.replace("\"version\": 3", "\"version\": 4"), "format version 4"),
        (format!("<<<<<<< HEAD\n{ledger}"), "merge conflict"),
        (ledger.replace("manifests/pubsub/", "../"), "outside the folder"),
    ] {
        project.write("out/tf2kcc.lock", damaged);
        let output = project.run(&["migrate", "--state", "state.json", "--out", "out"]);
        assert!(output.status == 2 && output.stderr.contains(cause), "{}", output.stderr);
    }
}
