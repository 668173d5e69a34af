//! Acceptance as a policy.

use serde_json::json;

use crate::odd_topic;
use crate::support::Project;

const TOPICS: [&str; 2] = ["google_pubsub_topic.a", "google_pubsub_topic.b"];

fn accepting(lines: &str) -> Project {
    let project =
        Project::of(&[(TOPICS[0], odd_topic("a", "1")), (TOPICS[1], odd_topic("b", "2"))]);
    project.write("tf2kcc.toml", format!("version = 1\n[[accept]]\nreason = 'Set once.'\n{lines}"));
    project
}

#[test]
fn a_policy_needs_no_fingerprints_and_each_report_lists_what_it_covered() {
    for selection in ["select = ['kind:PubSub*']", "resources = ['*']\nvalues = ['*']"] {
        let project = accepting(&format!("code = 'not-expressible'\n{selection}"));
        let report = project.migrate(&["--fail-on", "review"]);
        assert!(
            report.status == 0 && TOPICS.iter().all(|it| report.file(it).starts_with("manifests/"))
        );
        let covered = TOPICS.map(|address| json!({"source": "state.json", "address": address}));
        let entry = json!({"code": "not-expressible", "reason": "Set once.", "policy": true, "covered": covered});
        assert_eq!(report.json["acceptances"], json!([entry]));
        for format in ["terminal", "markdown", "junit", "sarif", "html"] {
            let output = project.run(&["migrate", "--state", "state.json", "--format", format]);
            let lists_all = TOPICS.iter().all(|address| output.stdout.contains(address));
            assert!(lists_all && output.stdout.contains("Set once."), "{}", output.stdout);
            assert!(!output.stderr.contains("warning"), "{}", output.stderr);
        }
    }
}

#[test]
fn a_policy_holds_only_for_what_it_selects_and_never_for_what_is_blocked() {
    let project = accepting("code = 'not-expressible'\nselect = ['address:*.a']");
    let report = project.migrate(&[]);
    assert!(
        report.file(TOPICS[0]).starts_with("manifests/")
            && report.file(TOPICS[1]).starts_with("review/")
    );

    project.edit(&report, TOPICS[0], |topic| topic["metadata"]["labels"] = json!({"new": "x"}));
    project.write(
        "tf2kcc.toml",
        project.read("tf2kcc.toml").replace("not-expressible", "label-changes"),
    );
    let output = project.run(&["verify", "out", "--state", "state.json"]);
    assert!(output.status == 1 && output.stderr.contains("`blocked`, which cannot be accepted"));
}

#[test]
fn an_entry_that_matches_nothing_is_a_warning() {
    for (lines, why) in [
        ("code = 'not-expresible'\nresources = ['*']", "no resource that it selects"),
        ("code = 'not-expressible'\nselect = ['module:gone']", "no resource that it selects"),
        ("code = 'not-expressible'\nresources = ['*']\nvalues = []", "other fingerprints"),
    ] {
        let output = accepting(lines).run(&["migrate", "--state", "state.json"]);
        assert!(output.stderr.contains("warning: Acceptance 1") && output.stderr.contains(why));
    }
    let project = accepting("code = 'not-expressible'\nselect = ['address:*.a']");
    let output = project.run(&["migrate", "--state", "state.json", "--include", "address:*.b"]);
    assert_eq!(output.stderr, "");
}
