//! Releases, judged by the plans of the real programs.

use crate::estate::{APPLY, Estate};

const SCRIPT: &str = "backs the state up first:";

const FIRST_WAVE: &[&str] = &[
    "terraform_data.single",
    "terraform_data.each[\"red\"]",
    "terraform_data.counted[2]",
    "terraform_data.in_json",
    "terraform_data.original",
    "module.whole",
    "module.keyed[\"x\"]",
    "module.mixed.terraform_data.goes",
    "module.first",
];
const SECOND_WAVE: &[&str] = &["terraform_data.each[\"a.b", "terraform_data.counted[1]"];
const THIRD_WAVE: &[&str] =
    &["terraform_data.each", "terraform_data.counted", "module.keyed", "module.mixed"];

/// Has a `moved` block that is not applied yet.
fn shapes(tool: &str) -> Estate {
    let estate = Estate::new(tool);
    estate.copy_fixture("shapes");
    estate.replace("infra/main.tf", "\"renamed\"", "\"original\"");
    estate.apply();
    estate.replace("infra/main.tf", "\"original\"", "\"renamed\"");
    let moved = "moved {\n  from = terraform_data.original\n  to   = terraform_data.renamed\n}\n";
    estate.write("infra/moved.tf", moved);
    estate
}

fn three_waves(tool: &str) {
    let estate = shapes(tool);
    let (mut ids, outputs) = (estate.ids(), estate.terraform("output -json"));
    estate.adopt(FIRST_WAVE);
    let first = estate.release("--write --plan").ends(0);
    assert!(first.contains("forgets 12 instance(s) and changes nothing else"), "{first}");
    // `module.whole` stays if its output, which joins random IDs, happens to look like a secret.
    let literals = first.replace("module.whole.summary, ", "");
    assert!(literals.contains("as a literal: module.mixed.inner, inner, parent"), "{first}");
    // The second wave comes before the first is applied, and the third after.
    for wave in [SECOND_WAVE, THIRD_WAVE] {
        estate.adopt(wave);
        estate.follow(&estate.release("--write --plan").ends(0), APPLY).ends(0);
        estate.assert_plan_is_empty();
    }
    let waves = [FIRST_WAVE, SECOND_WAVE, THIRD_WAVE].concat();
    ids.retain(|address, _| !waves.iter().any(|start| address.starts_with(start)));
    assert_eq!((estate.ids(), ids.len()), (ids.clone(), 7));
    assert_eq!(estate.terraform("output -json"), outputs);
    estate.release("--write --plan").exits(0).says("forgets 0 instance(s)");
}

#[test]
#[ignore = "needs terraform"]
fn terraform_only_forgets_each_shape() {
    three_waves("terraform");
}

#[test]
#[ignore = "needs tofu"]
fn opentofu_only_forgets_each_shape() {
    three_waves("tofu");
}

#[test]
#[ignore = "needs terraform"]
fn undoing_before_the_apply_leaves_the_code_as_it_was() {
    let estate = shapes("terraform");
    let code = estate.code();
    for wave in [FIRST_WAVE, SECOND_WAVE] {
        estate.adopt(wave);
        estate.release("--write --no-plan").ends(0);
    }
    estate.release("--undo --write").ends(0);
    assert_eq!(estate.code(), code);
}

#[test]
#[ignore = "needs terraform"]
fn undoing_after_the_apply_imports_and_keeps_later_edits() {
    let estate = shapes("terraform");
    estate.terraform("apply -auto-approve");
    // An import cannot bring back `input`, and would replace what has `triggers_replace`.
    let wave = &FIRST_WAVE[1..];
    let ids = estate.ids();
    estate.adopt(wave);
    estate.follow(&estate.release("--write --plan").ends(0), APPLY).ends(0);
    estate.replace("infra/main.tf", "locals {", "# A later remark.\nlocals {\n  added = 1");
    estate.terraform("fmt -recursive");
    estate.release("--undo --write").ends(0);
    estate.terraform("init");
    let applied = estate.terraform("apply -auto-approve -no-color");
    assert!(applied.contains("10 imported, 0 added, 0 changed, 0 destroyed"), "{applied}");
    assert_eq!(estate.ids(), ids);
    assert!(estate.read("infra/main.tf").contains("# A later remark.\nlocals {\n  added"));
}

#[test]
#[ignore = "needs terraform"]
fn the_steps_for_a_module_that_is_not_to_be_copied_work() {
    let estate = Estate::new("terraform");
    estate.copy_fixture("shapes");
    estate.apply();
    estate.adopt(&["module.second.terraform_data.optional"]);
    let refusal = estate.release("--write --plan --no-copy").ends(1);
    let blocks = refusal.lines().filter(|line| line.starts_with("       "));
    estate.write("infra/by_hand.tf", blocks.collect::<Vec<_>>().join("\n"));
    estate.replace("infra/main.tf", "enabled = true", "enabled = false");
    estate.release("--write --plan --no-copy").exits(0).says("forgets 1 instance(s)");
}

const TOPICS: &str = r#"
variable "topics" {
  default = ["it's", "kept"]
}

resource "terraform_data" "topic" {
  for_each = toset(var.topics)
}
"#;

#[test]
#[ignore = "needs terraform"]
fn another_workspace_keeps_its_objects() {
    let estate = Estate::new("terraform");
    estate.write("infra/main.tf", TOPICS);
    estate.apply();
    estate.terraform("workspace new staging");
    estate.apply();
    let ids = estate.ids();
    estate.adopt(&["terraform_data.topic"]);
    let steps = estate.release("--write --no-copy").ends(0);
    assert!(steps.contains("other workspaces use it: default"), "{steps}");
    estate.terraform("workspace select default");
    estate.follow(&steps, SCRIPT).exits(1).says("not the state that the script was written for");
    estate.assert_plan_is_empty();
    estate.terraform("workspace select staging");
    estate.follow(&steps, SCRIPT).ends(0);
    assert!(estate.ids().is_empty());
    estate.follow(&estate.release("--undo --write").ends(0), "has forgotten:").ends(0);
    assert_eq!(estate.ids(), ids);
}

#[test]
#[ignore = "needs tofu"]
fn opentofu_reads_tofu_files_in_place_of_their_twins() {
    let estate = Estate::new("tofu");
    for name in ["main.tf", "main.tofu"] {
        estate.write(&format!("infra/{name}"), TOPICS);
    }
    estate.write("infra/tf2kcc_released_1.tofu", "");
    estate.apply();
    estate.adopt(&["terraform_data.topic"]);
    estate.release("--write --plan").exits(0).says("forgets 2 instance(s)");
    assert_eq!(estate.read("infra/main.tf"), TOPICS);
}
