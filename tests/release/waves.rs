//! Runs that build on earlier ones. A script stands in for Terraform and serves `state.json`.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::estate::{Estate, state};
use crate::servers::Servers;

const CODE: &str = r#"resource "google_t" "each" {
  for_each = var.topics
}

resource "google_project_iam_member" "grant" {
  member = "user:a@example.com"
}

resource "google_s" "kept" {
  name  = "kept"
  topic = google_t.each["a"].id
}
"#;
const A: &str = "google_t.each[\"a\"]";
const B: &str = "google_t.each[\"b\"]";
const GRANT: &str = "google_project_iam_member.grant";

fn instances() -> Vec<(&'static str, Value)> {
    let grant = json!({
        "id": "acme/roles/viewer/user:a@example.com/Until June//true",
        "role": "roles/viewer", "member": "user:a@example.com", "condition": [{"title": "Until June"}],
    });
    let plain = [A, B, "google_t.each[\"c\"]", "google_s.kept"].map(|address| (address, json!({})));
    plain.into_iter().chain([(GRANT, grant)]).collect()
}

fn estate(version: &str, adopted: &[&str]) -> Estate {
    let mut estate = Estate::with_state(CODE, &instances(), adopted);
    let script = format!(
        "#!/bin/sh\ncase \"$1 $2\" in\n  version*) echo '{version}' ;;\n  'state pull') cat ../state.json ;;\n  'state rm') printf '%s\\n' \"$@\" >../removed.log ;;\nesac\n"
    );
    // Written by a child, so that no other test's fork holds it open for writing when it is run.
    estate.write("script", script);
    estate.follow("run: cp script tool && chmod +x tool", "run:").ends(0);
    estate.tool = "./tool".into();
    estate
}

fn forget(estate: &Estate, addresses: &[&str]) {
    let mut instances = instances();
    instances.retain(|(address, _)| !addresses.contains(address));
    estate.write("state.json", state(&instances).to_string());
}

fn released(adopted: &[&str]) -> Estate {
    let estate = estate("Terraform v1.15.5", adopted);
    estate.release("--write --no-plan").ends(0);
    estate
}

#[test]
fn an_old_tool_edits_only_after_its_script_has_run() {
    for version in ["Terraform v1.6.6", "OpenTofu v1.9.1"] {
        let estate = estate(version, &[A]);
        let steps = estate.release("--write --no-plan").ends(0);
        assert_eq!(estate.code().into_values().collect::<Vec<_>>(), [CODE]);
        estate.follow(&steps, "backs the state up first:").ends(0);
        assert_eq!(estate.read("removed.log"), format!("state\nrm\n{A}\n"));
        forget(&estate, &[A]);
        estate.release("--write --no-plan").exits(0).says("+  topic = \"google_t.each[a]\"");
        assert_eq!(estate.code().len(), 1);
        estate.release("--undo --write").ends(0);
        assert_eq!(estate.read("infra/main.tf"), CODE);
        assert!(estate.read("infra/tf2kcc_imports_1.tf").contains(A));
    }
}

#[test]
fn undoing_keeps_later_edits_and_imports_what_is_forgotten() {
    let estate = released(&[A, GRANT]);
    forget(&estate, &[A, GRANT]);
    let edit = |text: String| {
        let text = text
            .replace("name  = \"kept\"", "name       = \"renamed\"")
            .replace("topic =", "topic      =");
        format!("# Added.\n{text}\nlocals {{\n}}\n")
    };
    estate.write("infra/main.tf", edit(estate.read("infra/main.tf")));
    estate.release("--undo --write").ends(0);
    assert_eq!(estate.code().into_keys().collect::<Vec<_>>(), ["main.tf", "tf2kcc_imports_1.tf"]);
    assert_eq!(estate.read("infra/main.tf"), edit(CODE.into()));
    let imports = estate.read("infra/tf2kcc_imports_1.tf");
    assert!(
        imports.contains("id = \"acme roles/viewer user:a@example.com Until June\""),
        "{imports}"
    );
}

#[test]
fn part_of_an_earlier_wave_comes_back_and_the_rest_stays_released() {
    let estate = released(&[A, GRANT]);
    estate.adopt_from("prod", &state(&instances()), &[B]);
    forget(&estate, &[A, GRANT]);
    estate.release("--write --no-plan").exits(0).says(r#"if !contains(["a", "b"], key)"#);
    let part = "--include google_t.each[\"a\"]";
    Servers::start().rollback(&estate, part).exits(0).says("give 1 instance(s) back");
    insta::assert_snapshot!(estate.code().into_values().collect::<Vec<_>>().join("-----\n"));
}

#[test]
fn undoing_finds_a_filter_that_fmt_has_respaced() {
    let code = CODE.replace("var.topics", "(var.topics)");
    let estate = estate("Terraform v1.7.0", &[A]);
    estate.write("infra/main.tf", &code);
    estate.release("--write --no-plan").ends(0);
    estate.replace("infra/main.tf", "in (", "in(");
    estate.release("--undo --write").ends(0);
    assert_eq!(estate.read("infra/main.tf"), code);
}

#[test]
fn undoing_stops_where_a_filter_has_been_rewritten() {
    let estate = released(&[A]);
    let filtered = estate.read("infra/main.tf").lines().nth(1).unwrap().to_owned();
    estate.replace("infra/main.tf", &filtered, "  for_each = toset([\"b\", \"c\"])");
    estate.replace("infra/main.tf", "\"google_t.each[a]\"", "var.topic");
    let code = estate.code();
    estate.release("--undo --write").exits(2).says("put back what stood at line 2");
    assert_eq!(estate.code(), code);
    estate.replace("infra/main.tf", "toset([\"b\", \"c\"])", "var.topics");
    estate.release("--undo --write").exits(0).says("line 11 has been edited since the release");
    assert_eq!(estate.read("infra/main.tf"), CODE.replace("google_t.each[\"a\"].id", "var.topic"));
}

#[test]
fn undoing_without_a_record_needs_the_code_reverted() {
    let estate = released(&[GRANT]);
    forget(&estate, &[GRANT]);
    std::fs::remove_dir_all(estate.path("kcc/releases")).unwrap();
    estate.release("--undo --write").exits(2).says("revert it in Git");
    estate.write("infra/main.tf", CODE);
    std::fs::remove_file(estate.path("infra/tf2kcc_released_1.tf")).unwrap();
    estate
        .release("--undo --write")
        .exits(0)
        .says("acme roles/viewer user:a@example.com Until June");
}

#[test]
fn a_run_that_stops_between_files_is_finished_by_the_next() {
    let expected = released(&[A, GRANT]).code();
    let estate = released(&[A, GRANT]);
    // As after the first file: the change is still pending, and the ledger is not saved. The
    // checkout has been moved since.
    let files = json!({
        "/elsewhere/infra/main.tf": {"before": CODE, "after": expected["main.tf"]},
        "/elsewhere/infra/tf2kcc_released_1.tf": {"before": null, "after": expected["tf2kcc_released_1.tf"]},
    });
    let pending = json!({"folder": "/elsewhere/kcc/.tf2kcc/release", "change": {"files": files}});
    estate.write("kcc/.tf2kcc/release/pending.json", pending.to_string());
    std::fs::remove_file(estate.path("kcc/tf2kcc.lock")).unwrap();
    estate.adopt_from("prod", &state(&instances()), &[A, GRANT]);
    estate.write("infra/main.tf", format!("{CODE}# Meanwhile.\n"));
    estate.release("--write --no-plan").exits(2).says("was killed");
    estate.write("infra/main.tf", CODE);
    estate.write("infra/.tf2kcc-unfinished-1", "");
    estate.release("--write --no-plan").ends(0);
    assert!(!estate.path("infra/.tf2kcc-unfinished-1").exists());
    assert_eq!(estate.code(), expected);
    estate.release("--undo --write").ends(0);
    assert_eq!(estate.code().into_values().collect::<Vec<_>>(), [CODE]);
}

#[test]
fn an_edited_file_is_backed_up_and_keeps_its_permissions() {
    let estate = estate("OpenTofu v1.10.0", &[B]);
    let path = estate.path("infra/main.tf");
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o640)).unwrap();
    estate.release("--write --no-plan").exits(0).says("destroy = false");
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(estate.read(&format!("kcc/.tf2kcc/release/backups/1{}", path.display())), CODE);
}

#[test]
fn a_backend_that_saves_no_plan_gets_the_steps_for_a_run() {
    let estate = estate("Terraform v1.15.5", &[A]);
    let refusal = "  plan*) echo 'Error: Saving a generated plan is currently not supported' >&2; exit 1 ;;\nesac";
    estate.replace("script", "esac", refusal);
    estate.follow("run: cp script tool", "run:").ends(0);
    estate
        .release("--write --plan")
        .exits(1)
        .says("json-output | tf2kcc check-plan - kcc --source prod");
}

#[test]
fn undoing_needs_no_readable_state() {
    let estate = released(&[GRANT]);
    estate.write("state.json", "damaged");
    estate.release("--undo --write").exits(0).says("the state cannot be read");
    assert_eq!(estate.read("infra/main.tf"), CODE);
    assert!(estate.read("infra/tf2kcc_imports_1.tf").contains(GRANT));
}
