//! Branches of one output folder, joined by Git or by `tf2kcc merge`.

use crate::departures::topics;
use crate::support::Project;

const LEDGER: &str = "out/tf2kcc.lock";

/// Says whether it succeeded.
fn git(project: &Project, line: &str) -> bool {
    crate::support::program::git(&project.path(""), line).status == 0
}

fn commit(project: &Project) {
    assert!(git(project, "add -A") && git(project, "commit --allow-empty -m step"));
}

fn run(project: &Project, line: &str) -> i32 {
    let output = project.run(&Vec::from_iter(line.split(' ')));
    eprintln!("{line}: {}{}", output.stdout, output.stderr);
    output.status
}

/// `main` and `other` start from a folder with the topics `a`, `b` and `c`. It ends on `main`.
fn branches(
    start: impl Fn(&Project),
    ours: impl Fn(&Project),
    theirs: impl Fn(&Project),
) -> Project {
    let project = Project::of(&[]);
    project.write("state.json", topics(&["a", "b", "c"], "one", 1));
    project.migrate(&[]);
    start(&project);
    assert!(git(&project, "init -b main"));
    commit(&project);
    assert!(git(&project, "checkout -b other"));
    theirs(&project);
    commit(&project);
    assert!(git(&project, "checkout main"));
    ours(&project);
    commit(&project);
    project
}

fn set_phase(project: &Project, name: &str, phase: &str) {
    let line = regex::Regex::new(&format!(r#"(resourceID={name}": \{{"phase":")\w+"#)).unwrap();
    project.write(LEDGER, &*line.replace(&project.read(LEDGER), format!("${{1}}{phase}")));
}

fn phases(project: &Project) -> Vec<String> {
    let phase = regex::Regex::new(r#""phase":"(\w+)""#).unwrap();
    phase.captures_iter(&project.read(LEDGER)).map(|found| found[1].to_owned()).collect()
}

fn add_state(project: &Project, file: &str, state: String, flags: &str) {
    project.write(file, state);
    assert_eq!(run(project, &format!("migrate --out out --state {file}{flags}")), 0);
}

#[test]
fn handovers_of_neighbouring_resources_merge_in_git() {
    let adopt = |name| {
        move |project: &Project| {
            set_phase(project, name, "adopted");
            project.migrate(&[]);
        }
    };
    let project = branches(|_| {}, adopt("a"), adopt("b"));
    assert!(git(&project, "merge other"));
    assert_eq!(phases(&project), ["adopted", "adopted", "generated"]);
    assert_eq!(project.migrate(&["--check"]).status, 0);
}

#[test]
fn two_new_states_are_joined_in_a_merge_a_rebase_and_after_a_careless_commit() {
    for way in ["merge", "rebase", "commit"] {
        let add = |name: &'static str| {
            move |it: &Project| add_state(it, &format!("{name}.json"), topics(&[name], name, 1), "")
        };
        let project = branches(|_| {}, add("x"), add("y"));
        assert!(!git(&project, if way == "rebase" { "rebase other" } else { "merge other" }));
        let refused = project.run(&["status", "out"]);
        assert!(refused.status == 2 && refused.stderr.contains("`tf2kcc merge out`"));
        if way == "commit" {
            commit(&project);
        }
        assert_eq!(run(&project, "merge out"), 0);
        assert!(git(&project, "commit --allow-empty -m joined"));
        let joined = project.files("out/manifests");
        assert!(joined["kustomization.yaml"].contains("topic-x.yaml\n  - pubsub/pubsubtopic-y"));

        // The kustomization is still tf2kcc's own.
        add_state(&project, "z.json", topics(&["z"], "z", 1), " x.json y.json state.json");
        assert!(project.read("out/manifests/kustomization.yaml").contains("topic-z"));
        assert_eq!(phases(&project).len(), 6);
    }
}

#[test]
fn two_objects_that_took_one_name_are_parted() {
    let add = |owner: &'static str| {
        move |project: &Project| {
            let state = topics(&["same"], owner, 1).replace("acme", owner);
            add_state(project, &format!("{owner}.json"), state, "");
        }
    };
    let project = branches(|_| {}, add("east"), add("west"));
    assert!(!git(&project, "merge other"));
    assert_eq!(run(&project, "merge out"), 1);
    assert_eq!(run(&project, "migrate --out out --state east.json west.json"), 0);
    assert_eq!(run(&project, "verify out --fail-on review"), 0);
    assert_eq!(project.files("out/manifests/pubsub").len(), 5);
}

#[test]
fn a_rollback_wins_over_a_side_that_has_not_moved_on_and_is_refused_against_one_that_has() {
    let adopt = |project: &Project| set_phase(project, "a", "adopted");
    let roll_back = |project: &Project| set_phase(project, "a", "generated");
    let rename = |project: &Project| {
        project.write(LEDGER, project.read(LEDGER).replace("pubsub_topic.a", "pubsub_topic.z"))
    };
    let project = branches(adopt, rename, roll_back);
    assert!(!git(&project, "merge other"));
    assert_eq!((run(&project, "merge out"), &*phases(&project)[0]), (0, "generated"));

    let project = branches(adopt, |it| set_phase(it, "a", "released"), roll_back);
    assert!(!git(&project, "merge other"));
    let before = project.read(LEDGER);
    assert_eq!((run(&project, "merge out"), project.read(LEDGER)), (2, before));
    assert_eq!((run(&project, "merge out --prefer ours"), &*phases(&project)[0]), (0, "released"));
}

#[test]
fn repeated_keys_and_a_missing_ledger_are_refused_and_mended() {
    let project =
        branches(|_| {}, |it| set_phase(it, "a", "adopted"), |it| set_phase(it, "a", "applied"));
    assert!(!git(&project, "merge other"));
    let conflict = project.read(LEDGER);
    let both = conflict.lines().filter(|line| !line.starts_with(['<', '=', '>']));
    project.write(LEDGER, Vec::from_iter(both).join("\n"));
    commit(&project);
    for cause in ["twice", "has no tf2kcc.lock"] {
        let refused = project.run(&["migrate", "--state", "state.json", "--out", "out"]);
        let says = |words| refused.stderr.contains(words);
        assert!(
            refused.status == 2 && says(cause) && says("tf2kcc merge out"),
            "{}",
            refused.stderr
        );
        assert_eq!(run(&project, "merge out"), 0);
        assert_eq!(phases(&project), ["adopted", "generated", "generated"]);
        commit(&project);
        std::fs::remove_file(project.path(LEDGER)).unwrap();
        commit(&project);
    }
}
