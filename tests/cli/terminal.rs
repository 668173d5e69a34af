//! What a person reads.

use crate::support::{Project, fixture, remove};
use crate::{EXAMPLE, odd_topic};

#[test]
fn the_example_prints_its_findings_and_the_next_step() {
    let project = Project::of(&[]);
    project.write(EXAMPLE, fixture(EXAMPLE).to_string());
    let output = project.run(&["migrate", "--state", EXAMPLE, "--out", "kcc"]);
    insta::assert_snapshot!(output.stdout);
}

#[test]
fn findings_are_grouped_by_cause_with_both_values_and_the_fix() {
    let project = Project::new(&fixture(EXAMPLE));
    let report =
        project.migrate(&["--include", "kind:StorageBucket", "--include", "kind:*BackendService"]);
    project.edit(&report, "google_storage_bucket.assets", |bucket| {
        bucket["spec"]["location"] = "US".into()
    });
    project.edit(&report, "google_storage_bucket.invoices", |bucket| {
        remove(&mut bucket["spec"], "lifecycleRule")
    });
    project.edit(&report, "google_compute_backend_service.checkout", |backend| {
        remove(&mut backend["spec"], "connectionDrainingTimeoutSec")
    });
    let output = project.run(&[
        "verify",
        "out",
        "--state",
        "state.json",
        "--include",
        "kind:StorageBucket",
        "--include",
        "kind:*BackendService",
    ]);
    assert_eq!(output.status, 1);
    insta::assert_snapshot!(output.stdout);
}

#[test]
fn colour_is_for_terminals_and_users_text_cannot_steer_one() {
    let project =
        Project::of(&[("google_pubsub_topic.t\u{1b}[2J", odd_topic("t", "\u{1b}]0;x\u{7}\u{9b}"))]);
    let output = project
        .command(&["migrate", "--state", "state.json"])
        .env_remove("NO_COLOR")
        .env("CLICOLOR_FORCE", "1")
        .output()
        .unwrap();
    let coloured = String::from_utf8(output.stdout).unwrap();
    assert!(
        coloured.contains("\u{1b}[1m")
            && !coloured.contains("\u{1b}[2J")
            && !coloured.contains(['\u{7}', '\u{9b}'])
    );
    assert!(!project.run(&["migrate", "--state", "state.json"]).stdout.contains('\u{1b}'));
}

#[test]
fn what_needs_action_comes_first_and_other_notes_are_folded() {
    let project = Project::new(&fixture(EXAMPLE));
    let text = project.run(&["migrate", "--state", "state.json"]).stdout;
    assert!(text.starts_with("review not-expressible") && !text.contains("random_id"), "{text}");
    assert!(text.contains("Notes that need no action: other-provider (1)."), "{text}");
    let verbose = project.run(&["migrate", "--state", "state.json", "--verbose"]).stdout;
    assert!(verbose.contains("note other-provider (1 resource)\n  random_id.release"));
}

#[test]
fn the_closing_hint_does_not_repeat_many_states() {
    let project = Project::of(&[]);
    let files = Vec::from_iter((0..20).map(|number| format!("states/{number}.tfstate")));
    files.iter().for_each(|file| project.write(file, crate::many_states::topic_state(&file[7..])));
    let last_line = |files: &[String]| {
        let flags = files.iter().flat_map(|file| ["--state", file]);
        let output = project.run(&Vec::from_iter(["migrate"].into_iter().chain(flags)));
        output.stdout.lines().last().unwrap().trim().to_owned()
    };
    assert_eq!(last_line(&files), "tf2kcc migrate --out kcc --state states");
    assert_eq!(last_line(&files[1..]), "tf2kcc init");
}
