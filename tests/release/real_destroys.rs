//! Each silent way to destroy gives a valid plan, and `check-plan` fails on it.

use crate::estate::Estate;

const RESOURCE: &str = "resource \"terraform_data\" \"a\" {}\n";
const OTHER: &str = "resource \"terraform_data\" \"b\" {}\n";
const A: &str = "terraform_data.a";
const A_IS_DESTROYED: &str = "terraform_data.a would be DESTROYED.";

fn removed(from: &str) -> String {
    format!("removed {{\n  from = {from}\n  lifecycle {{\n    destroy = false\n  }}\n}}\n")
}

fn moved(from: &str, to: &str) -> String {
    format!("moved {{\n  from = {from}\n  to = {to}\n}}\n")
}

fn applied(tool: &str, code: &str, adopted: &[&str]) -> Estate {
    let estate = Estate::new(tool);
    estate.write("infra/main.tf", code);
    estate.write("infra/m/main.tf", format!("{RESOURCE}{OTHER}"));
    estate.apply();
    estate.adopt(adopted);
    estate
}

#[track_caller]
fn fails(estate: &Estate, code: &str, problem: &str) {
    estate.write("infra/main.tf", code);
    estate.check_plan("").exits(1).says(problem);
}

#[test]
#[ignore = "needs terraform"]
fn a_removed_block_that_is_missing_wrong_or_ignored() {
    let estate = applied("terraform", RESOURCE, &[A]);
    fails(&estate, RESOURCE, "Terraform would keep it");
    fails(&estate, "", A_IS_DESTROYED);
    fails(&estate, &removed("terraform_data.misspelt"), A_IS_DESTROYED);
    fails(&estate, &removed(A).replace("false", "true"), A_IS_DESTROYED);
    fails(&estate, "removed {\n  from = terraform_data.a\n}\n", A_IS_DESTROYED);
    fails(&estate, &moved(A, "terraform_data.b"), A_IS_DESTROYED);
    fails(&estate, &(moved(A, "terraform_data.b") + &removed(A)), A_IS_DESTROYED);
    estate.write("infra/released_override.tf", removed(A));
    fails(&estate, "", A_IS_DESTROYED);
    estate.write("infra/main.tf", removed(A));
    estate.check_plan("-destroy").exits(1).says(A_IS_DESTROYED);
    estate.check_plan("").exits(0).says("forgets 1 instance(s)");
}

#[test]
#[ignore = "needs tofu"]
fn a_removed_block_in_a_file_that_opentofu_passes_over() {
    let estate = applied("tofu", RESOURCE, &[A]);
    estate.write("infra/main.tf", removed(A));
    estate.check_plan("").ends(0);
    estate.write("infra/main.tofu", "");
    estate.check_plan("").exits(1).says(A_IS_DESTROYED);
}

#[test]
#[ignore = "needs terraform"]
fn a_module_that_is_covered_only_in_part_or_too_well() {
    let call = |name: &str| format!("module \"{name}\" {{\n  source = \"./m\"\n}}\n");
    let released = "module.one.terraform_data.a";
    let estate = applied("terraform", &(call("one") + &call("two")), &[released]);
    let sibling = "module.one.terraform_data.b would be";
    fails(&estate, &(call("two") + &removed(released)), &format!("{sibling} DESTROYED"));
    fails(&estate, &(call("two") + &removed("module.one")), &format!("{sibling} forgotten"));
    estate.write("infra/m/main.tf", OTHER);
    let both = call("one") + &call("two") + &removed(released);
    fails(&estate, &both, "module.two.terraform_data.a would be DESTROYED");
}

#[test]
#[ignore = "needs terraform"]
fn a_literal_that_differs() {
    let reader =
        |value: &str| OTHER.replace("{}", &format!("{{\n  triggers_replace = {value}\n}}"));
    let estate = applied("terraform", &(reader("terraform_data.a.id") + RESOURCE), &[A]);
    fails(&estate, &(reader("\"other\"") + &removed(A)), "b would be DESTROYED and created again");
}

#[test]
#[ignore = "needs terraform"]
fn a_collection_that_others_iterate_or_that_shifts() {
    let code = r#"
locals {
  keys = ["x", "y"]
  list = ["x", "y"]
}
resource "terraform_data" "a" {
  for_each = toset(local.keys)
}
resource "terraform_data" "b" {
  for_each = toset(local.keys)
}
resource "terraform_data" "c" {
  count            = length(local.list)
  triggers_replace = local.list[count.index]
}
"#;
    let estate = applied("terraform", code, &["terraform_data.a[\"x\"]"]);
    let blocks =
        moved("terraform_data.a[\"x\"]", "terraform_data.gone") + &removed("terraform_data.gone");
    let without_key = code.replace("keys = [\"x\", ", "keys = [") + &blocks;
    fails(&estate, &without_key, "terraform_data.b[\"x\"] would be DESTROYED");
    let shifted = code.replace("list = [\"x\", ", "list = [");
    fails(&estate, &shifted, "terraform_data.c[0] would be DESTROYED and created again");
}

#[test]
#[ignore = "needs terraform and tofu"]
fn a_plan_that_looks_at_only_part_of_the_state() {
    for tool in ["terraform", "tofu"] {
        let estate = applied(tool, &format!("{RESOURCE}{OTHER}"), &[A]);
        estate.write("infra/main.tf", removed(A));
        estate
            .check_plan("-target=terraform_data.a")
            .exits(1)
            .says("does not cover the whole state");
        estate.check_plan("-refresh-only").exits(1).says("does not cover the whole state");
    }
}
