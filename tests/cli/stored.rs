//! What an earlier release stored opens whole. `fixtures/stored/README.md` says how it was made.

use serde_json::Value;
use tf2kcc_core::model::ledger::{Ledger, Owner, Phase, Record};

use crate::support::{Project, project_file};

const FIXTURE: &str = "fixtures/stored/version-1";

fn with_folder_of(fixture: &str) -> Project {
    let (project, root) = (Project::of(&[]), project_file(fixture));
    for entry in walkdir::WalkDir::new(root.join("kcc")).into_iter().map(Result::unwrap) {
        if entry.file_type().is_file() {
            let path = entry.path().strip_prefix(&root).unwrap().to_str().unwrap();
            project.write(path, std::fs::read(entry.path()).unwrap());
        }
    }
    project
}

fn project() -> Project {
    let (project, root) = (with_folder_of(FIXTURE), project_file(FIXTURE));
    project.write("shop/terraform.tfstate", std::fs::read(root.join("shop.tfstate")).unwrap());
    project.write("acme.tfstate", std::fs::read(project_file(crate::EXAMPLE)).unwrap());
    project
}

#[test]
fn a_ledger_of_version_1_is_saved_smaller_and_loses_nothing() {
    let project = project();
    let old_text = project.read("kcc/tf2kcc.lock");
    Ledger::load(&project.path("kcc")).unwrap().save(&project.path("kcc")).unwrap();
    let new_text = project.read("kcc/tf2kcc.lock");
    assert!(new_text.contains("\"version\": 3") && new_text.len() * 3 < old_text.len() * 2);

    let ledger = Ledger::load(&project.path("kcc")).unwrap();
    let mut old: Value = serde_json::from_str(&old_text).unwrap();
    for record in old["resources"].as_object_mut().unwrap().values_mut() {
        crate::support::remove(record, "source_digest");
        if record["phase"] == "released" {
            let owners = record["owners"].as_array_mut().unwrap();
            owners.iter_mut().for_each(|owner| owner["forgetting"] = "asked".into());
        }
    }
    assert_eq!(serde_json::to_value(&ledger.resources).unwrap(), old["resources"]);
    assert_eq!(serde_json::to_value(&ledger.sources).unwrap(), old["sources"]);
}

#[test]
fn a_migration_goes_on_in_a_folder_of_version_1() {
    let project = project();
    let (before, files) = (Ledger::load(&project.path("kcc")).unwrap(), project.files("kcc"));
    let states = ["--state", "shop/terraform.tfstate", "--state", "acme.tfstate"];
    let report = project.report(&[&["migrate", "--out", "kcc"], states.as_slice()].concat());
    assert!(!report.json.to_string().contains("\"no-source\""), "{:#}", report.json);

    let after = Ledger::load(&project.path("kcc")).unwrap();
    assert!(after.resources.keys().eq(before.resources.keys()));
    assert!(after.sources.keys().eq(before.sources.keys()));
    for (old, new) in before.resources.values().zip(after.resources.values()) {
        let owners = |record: &Record| {
            Vec::from_iter(record.owners.iter().map(|it| Owner { forgetting: None, ..it.clone() }))
        };
        // The shop's state is from before the release's apply.
        assert_eq!(
            (old.object_name(), old.phase.min(Phase::Adopted), &old.placement, owners(old)),
            (new.object_name(), new.phase, &new.placement, owners(new))
        );
        if old.phase > Phase::Generated {
            assert_eq!(project.read(&format!("kcc/{}", new.file)), files[&old.file]);
        }
    }
    for phase in [Phase::Generated, Phase::Adopted, Phase::Released] {
        assert!(before.resources.values().any(|record| record.phase == phase));
    }
}

#[test]
fn a_journal_of_version_1_has_a_reading_of_all_that_was_handed_over() {
    let project = project();
    let journal = std::fs::read(project_file(FIXTURE).join("journal.jsonl")).unwrap();
    project.write("kcc/.tf2kcc/journal.jsonl", journal);
    let lock = tf2kcc_core::output::lock::FolderLock::acquire(&project.path("kcc")).unwrap();
    let (_, earlier) = tf2kcc_cluster::journal::Journal::open(&lock).unwrap();
    let ledger = Ledger::load(&project.path("kcc")).unwrap();
    assert_eq!(earlier.readings.len(), 6);
    for identity in earlier.readings.keys() {
        assert!(ledger.resources[identity].phase >= Phase::Adopted);
    }
}

#[test]
fn a_release_of_version_2_counts_once_the_state_has_forgotten_it() {
    let project = with_folder_of("fixtures/stored/version-2");
    let mut state = crate::support::fixture("fixtures/stored/version-2/topics.tfstate");
    project.write("topics.tfstate", state.to_string());
    let counts = || {
        let status = project.report(&["status", "kcc"]).json["sources"][0].take();
        ["generated", "adopted", "released"].map(|phase| status[phase].as_u64().unwrap())
    };
    let migrate = || project.run(&["migrate", "--state", "topics.tfstate", "--out", "kcc"]).status;
    let manifests = project.files("kcc/manifests");
    assert_eq!((counts(), migrate(), counts()), ([1, 2, 0], 0, [1, 2, 0]));

    state["resources"].as_array_mut().unwrap().remove(1);
    state["serial"] = 4.into();
    project.write("topics.tfstate", state.to_string());
    assert_eq!((counts(), migrate(), counts()), ([1, 1, 1], 0, [1, 1, 1]));
    assert_eq!(project.files("kcc/manifests"), manifests);
    assert!(!project.read("kcc/tf2kcc.lock").contains("kustomization_digest"));
}
