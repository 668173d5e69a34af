//! The releases of earlier versions can be undone. `fixtures/stored/README.md` says how they were made.

use std::path::Path;

use serde_json::{Value, json};

use crate::estate::Estate;
use crate::servers::Servers;

const STATE: &str = "--state infra/terraform.tfstate";
const HISTORY: &str = "kcc/.tf2kcc/release/history.json";

fn fixture(path: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/stored").join(path)
}

fn read(path: &str) -> String {
    std::fs::read_to_string(fixture(path)).unwrap()
}

fn checkout(version: &str) -> Estate {
    let (estate, root) = (Estate::new("absent-terraform"), fixture(version));
    for entry in walkdir::WalkDir::new(&root).into_iter().flatten().filter(|it| it.path().is_file())
    {
        let path = entry.path().strip_prefix(&root).unwrap().to_str().unwrap();
        estate.write(path, std::fs::read(entry.path()).unwrap());
    }
    estate
}

/// The first release is applied, and the second is not.
fn mid_migration() -> Estate {
    let estate = checkout("version-2-releases");
    estate.write("infra/terraform.tfstate", read("version-2-releases/shop.tfstate"));
    estate.write(HISTORY, read("version-2-releases/history.json"));
    estate
}

#[track_caller]
fn assert_all_is_back(estate: &Estate) {
    let mut code = estate.code();
    assert_eq!(code.remove("main.tf").unwrap(), read("version-2-releases/main.tf.before"));
    assert!(code.keys().all(|name| name.starts_with("tf2kcc_imports_")), "{code:?}");
    let imports: String = code.into_values().collect();
    assert_eq!(imports.matches("import {").count(), 3, "{imports}");
    for id in ["projects/acme/topics/orders", "projects/acme/topics/audit", "acme/db/app"] {
        assert!(imports.contains(&format!("id = \"{id}\"")), "{imports}");
    }
}

#[test]
fn the_releases_of_version_2_are_undone_from_its_history() {
    let estate = mid_migration();
    estate.release(&format!("{STATE} --undo --write")).exits(0).says("give 4 instance(s) back");
    assert_all_is_back(&estate);
    assert!(!estate.path(HISTORY).exists());
}

#[test]
fn a_part_of_them_comes_back() {
    let (estate, servers) = (mid_migration(), Servers::start());
    servers.rollback(&estate, "--include google_pubsub_topic.audit").exits(0).says("1 given back");
    assert!(!estate.read("infra/main.tf").contains("google_sql_user"));
    servers.rollback(&estate, "--without-gcp").exits(0).says("3 given back");
    assert_all_is_back(&estate);
}

#[test]
fn the_next_release_moves_the_history_into_git() {
    let estate = mid_migration();
    let code = estate.code();
    estate.release(&format!("{STATE} --write")).exits(0).says("is to forget 1 instance(s)");
    assert_eq!(estate.code(), code);
    assert!(!estate.path(HISTORY).exists());
    let records = std::fs::read_dir(estate.path("kcc/releases")).unwrap().flatten();
    let records: Vec<_> = records.map(|it| std::fs::read_to_string(it.path()).unwrap()).collect();
    assert_eq!(records.len(), 2);
    assert!(records.iter().all(|it| !it.contains("made-up-password") && !it.contains("/shop")));

    // Git has the line with the password, in the commit before the first release.
    std::fs::remove_dir_all(estate.path(".git")).unwrap();
    estate.write("infra/main.tf", read("version-2-releases/main.tf.before"));
    estate.publish("");
    estate.write("infra/main.tf", &code["main.tf"]);
    std::fs::remove_dir_all(estate.path("kcc/.tf2kcc")).unwrap();
    estate.release(&format!("{STATE} --undo --write")).ends(0);
    assert_all_is_back(&estate);
}

#[test]
fn a_history_counts_for_nothing_once_its_releases_are_reverted() {
    let estate = mid_migration();
    for number in [1, 2] {
        std::fs::remove_file(estate.path(&format!("infra/tf2kcc_released_{number}.tf"))).unwrap();
    }
    std::fs::remove_dir_all(estate.path("infra/tf2kcc_modules")).unwrap();
    estate.write("infra/main.tf", read("version-2-releases/main.tf.before"));
    estate.write(
        "kcc/tf2kcc.lock",
        estate.read("kcc/tf2kcc.lock").replace("\"released\"", "\"adopted\""),
    );
    Servers::start().rollback(&estate, "--without-gcp").exits(0).says("4 given back");
    assert_all_is_back(&estate);
}

/// Version 1 copied no module, so this is the first release, without the members that came later.
#[test]
fn a_history_of_version_1_is_undone() {
    let estate = mid_migration();
    let mut history: Value = serde_json::from_str(&estate.read(HISTORY)).unwrap();
    let keep = |value: &mut Value, names: &[&str]| {
        value.as_object_mut().unwrap().retain(|name, _| names.contains(&name.as_str()))
    };
    (history["version"], history["pending"]) = (json!(1), json!({"files": {}}));
    let releases = &mut history["sources"]["infra/terraform.tfstate"];
    keep(&mut releases["settings"], &["directory", "program", "own_modules", "shared_code"]);
    releases["waves"].as_array_mut().unwrap().truncate(1);
    keep(&mut releases["waves"][0], &["instances", "files", "blocks", "awaits_edit"]);
    estate.write(HISTORY, history.to_string());
    std::fs::remove_file(estate.path("infra/tf2kcc_released_2.tf")).unwrap();
    std::fs::remove_dir_all(estate.path("infra/tf2kcc_modules")).unwrap();
    estate.replace("infra/main.tf", "./tf2kcc_modules/queue", "../modules/queue");
    estate.release(&format!("{STATE} --undo --write")).ends(0);
    assert_all_is_back(&estate);
}
