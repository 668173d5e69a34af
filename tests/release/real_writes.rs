//! Writes that must leave valid code, and other states' plans empty, by the word of real programs.

use crate::estate::{APPLY, Estate};
use crate::servers::Servers;

const TRAPS: &str = r#"resource "terraform_data" "a" {
  input = { regions = toset(["east", "west"]), labels = tomap({ team = "x" }), none = compact([]) }
}

resource "terraform_data" "by_key" {
  for_each = { for key, region in terraform_data.a.input.regions : key => region }
}

resource "terraform_data" "by_type" {
  triggers_replace = [terraform_data.a.input.labels, terraform_data.a.input.none]

  lifecycle {
    precondition {
      condition     = terraform_data.a.id != ""
      error_message = "No id."
    }
  }
}

resource "terraform_data" "list" {
  count      = 3
  input      = count.index
  depends_on = [terraform_data.a]
}

module "m" {
  source = "./m"
}

output "ids" {
  value = terraform_data.list[*].id
}
"#;
const TWO: &str =
    "resource \"terraform_data\" \"goes\" {}\n\nresource \"terraform_data\" \"stays\" {}\n";

fn traps(tool: &str) {
    let mut estate = Estate::new(tool);
    estate.write("infra/main.tf", TRAPS);
    estate.write("infra/m/main.tf", TWO);
    estate.write("dev/.keep", "");
    std::os::unix::fs::symlink("../infra/m/main.tf", estate.path("dev/main.tf")).unwrap();
    for directory in ["dev", "infra"] {
        estate.directory = directory;
        estate.apply();
    }
    estate.adopt(&["terraform_data.a", "terraform_data.list[1]", "module.m.terraform_data.goes"]);
    estate.release("--write --no-plan").exits(0).says("Nothing is proven yet");
    let written = estate.files();
    estate.terraform("fmt -check -diff -recursive");
    std::fs::remove_file(estate.path("infra/tf2kcc_released_1.tf")).unwrap();
    let output = estate.release("--write").ends(0);
    assert_eq!(estate.files(), written);
    estate.follow(&output, APPLY).ends(0);
    estate.assert_plan_is_empty();
    estate.directory = "dev";
    estate.assert_plan_is_empty();
}

#[test]
#[ignore = "needs terraform"]
fn terraform_finds_no_trap() {
    traps("terraform");
}

#[test]
#[ignore = "needs tofu"]
fn opentofu_finds_no_trap() {
    traps("tofu");
}

#[test]
#[ignore = "needs terragrunt, terraform and tofu"]
fn a_unit_that_runs_the_roots_own_module_keeps_an_empty_plan() {
    for tool in ["terraform", "tofu"] {
        let mut estate = Estate::new(tool);
        estate.behind_terragrunt = tool;
        estate.write("infra/main.tf", "module \"m\" {\n  source = \"./modules/m\"\n}\n");
        estate.write("infra/modules/m/main.tf", TWO);
        estate.write(
            "live/dev/terragrunt.hcl",
            "terraform {\n  source = \"${get_repo_root()}/infra/modules//m\"\n}\n",
        );
        // `get_repo_root` asks Git, for which the empty HEAD is no repository.
        std::fs::remove_dir_all(estate.path(".git")).unwrap();
        estate.publish("");
        estate.apply();
        estate.adopt(&["module.m.terraform_data.goes"]);
        (estate.tool, estate.directory) = ("terragrunt".into(), "live/dev");
        estate.terraform("apply -auto-approve");
        (estate.tool, estate.directory) = (tool.into(), "infra");
        estate.follow(&estate.release("--write --plan").ends(0), APPLY).ends(0);
        assert_eq!(estate.ids().len(), 1);
        (estate.tool, estate.directory) = ("terragrunt".into(), "live/dev");
        estate.assert_plan_is_empty();
        assert_eq!(estate.ids().len(), 2);
    }
}

#[test]
#[ignore = "needs terraform and tofu"]
fn a_root_that_links_to_the_roots_own_file_keeps_an_empty_plan() {
    for tool in ["terraform", "tofu"] {
        let mut estate = Estate::new(tool);
        estate.write("infra/main.tf", TWO);
        estate.write("dev/.keep", "");
        std::os::unix::fs::symlink("../infra/main.tf", estate.path("dev/main.tf")).unwrap();
        for directory in ["dev", "infra"] {
            estate.directory = directory;
            estate.apply();
        }
        estate.adopt(&["terraform_data.goes"]);
        estate.follow(&estate.release("--write").ends(0), APPLY).ends(0);
        assert!(!estate.ids().contains_key("terraform_data.goes"));
        for directory in ["dev", "infra-own"] {
            estate.directory = directory;
            estate.assert_plan_is_empty();
        }
    }
}

#[test]
#[ignore = "needs terraform"]
fn invalid_code_is_taken_back_and_broken_code_is_undone() {
    let estate = Estate::new("terraform");
    estate.write("infra/main.tf", format!("{TWO}\nmodule \"m\" {{\n  source = \"../m\"\n}}\n"));
    estate.write("m/main.tf", TWO);
    estate.apply();
    estate.adopt(&["terraform_data.goes", "module.m.terraform_data.goes"]);
    estate.write("infra/extra.tf", "output \"o\" {\n  value = var.undeclared\n}\n");
    let before = (estate.files(), estate.ledger());
    estate.release("--write").exits(2).says("the edit has been taken back");
    assert_eq!((estate.files(), estate.ledger()), before);
    estate.release("--write --no-validate").ends(0);
    let broken = |text: String| text + "resource {{{\n";
    estate.write("infra/main.tf", broken(estate.read("infra/main.tf")));
    estate.release("--undo --write").ends(0);
    let mut expected = before.0;
    expected.entry("infra/main.tf".into()).and_modify(|text| *text = broken(text.clone()));
    assert_eq!(estate.files(), expected);
}

#[test]
#[ignore = "needs terraform"]
fn keys_that_a_release_has_changed_come_back() {
    let estate = Estate::new("terraform");
    let code = "resource \"terraform_data\" \"list\" {\n  count = 4\n}\nmodule \"m\" {\n  source = \"../m\"\n  count  = 2\n}\n";
    estate.write("infra/main.tf", code);
    estate.write("m/main.tf", TWO);
    estate.apply();
    let ids = estate.ids();
    for wave in [
        &["terraform_data.list[1]", "module.m[0].terraform_data.goes"][..],
        &["terraform_data.list[\"2\"]"],
    ] {
        estate.adopt_from("infra", &estate.state(), wave);
        estate.follow(&estate.release("--write --plan").ends(0), APPLY).ends(0);
    }
    Servers::start().rollback(&estate, "--include terraform_data.list[1]").ends(0);
    assert!(
        estate
            .terraform("apply -auto-approve")
            .contains("1 imported, 0 added, 0 changed, 0 destroyed")
    );
    estate.release("--undo --write").ends(0);
    assert!(
        estate
            .terraform("apply -auto-approve")
            .contains("2 imported, 0 added, 0 changed, 0 destroyed")
    );
    assert_eq!((estate.ids(), estate.read("infra/main.tf")), (ids, code.into()));
}

#[test]
#[ignore = "needs terraform and git"]
fn a_remote_module_goes_whole_with_its_helper_and_its_outputs_are_worked_out() {
    let estate = Estate::new("terraform");
    let module = r#"variable "settings" {
  type = object({ names = set(string), suffix = optional(string, "x") })
}
resource "terraform_data" "thing" {
  for_each = var.settings.names
}
resource "terraform_data" "helper" {}
output "names" {
  value = toset([for name, it in terraform_data.thing : upper("${name}-${var.settings.suffix}")])
}
"#;
    estate.write("library/main.tf", module);
    let source = estate.publish("library");
    let code = format!(
        "variable \"names\" {{}}\nmodule \"m\" {{\n  source   = \"{source}\"\n  settings = {{ names = var.names }}\n}}\nresource \"terraform_data\" \"reader\" {{\n  for_each = module.m.names\n}}\n"
    );
    estate.write("infra/main.tf", code);
    estate.write("infra/names.auto.tfvars", "names = [\"a\", \"b\"]\n");
    estate.apply();
    let mut state = estate.state();
    state["resources"].as_array_mut().unwrap().retain(|it| it["name"] == "thing");
    estate.adopt_from("infra", &state, &["module"]);
    estate.release("--write --plan --no-copy").exits(0).says("forgets 3 instance(s)");
    assert!(estate.read("infra/main.tf").contains("for_each = toset([\"A-X\", \"B-X\"])"));
}

#[test]
#[ignore = "needs terragrunt, terraform and git"]
fn a_terragrunt_tree_is_released_in_order_and_keeps_its_outputs() {
    let mut estate = Estate::new("terragrunt");
    let module = format!(
        "variable \"parent\" {{\n  default = \"\"\n}}\n{TWO}\nresource \"terraform_data\" \"reader\" {{\n  triggers_replace = var.parent\n}}\noutput \"id\" {{\n  value = terraform_data.goes.id\n}}\n"
    );
    estate.write("library/m/main.tf", module);
    let remote = estate.publish("library");
    let backend = "remote_state {\n  backend  = \"local\"\n  generate = { path = \"backend.tf\", if_exists = \"overwrite\" }\n  config   = { path = \"${get_terragrunt_dir()}/unit.tfstate\" }\n}\n";
    estate
        .write("live/root.hcl", format!("{backend}terraform {{\n  source = \"{remote}//m\"\n}}\n"));
    let include = "include {\n  path = find_in_parent_folders(\"root.hcl\")\n}\n";
    let local = format!(
        "{include}terraform {{\n  source = \"../../library//m\"\n}}\ndependency \"net\" {{\n  config_path = \"../net\"\n}}\ninputs = {{ parent = dependency.net.outputs.id }}\n"
    );
    for (unit, code, adopted) in [
        ("live/net", include, &["terraform_data"][..]),
        ("live/app", &local, &["terraform_data.goes"]),
        ("live/rest", &local, &[]),
    ] {
        estate.directory = unit;
        estate.write(&format!("{unit}/terragrunt.hcl"), code);
        estate.terraform("apply -auto-approve");
        estate.adopt(adopted);
    }
    estate.directory = "live";
    let output = estate.release("--write --plan").ends(0);
    let applies: Vec<_> = output.lines().filter(|line| line.contains("terragrunt apply")).collect();
    assert!(applies.len() == 2 && applies[0].contains("live/net"), "{output}");
    applies.iter().for_each(|apply| drop(estate.follow(&format!("run:{apply}"), "run:").ends(0)));
    for (unit, left) in [("live/net", 0), ("live/app", 2), ("live/rest", 3)] {
        estate.directory = unit;
        estate.assert_plan_is_empty();
        assert_eq!(estate.ids().len(), left);
    }
    estate.directory = "live";
    let again = estate.release("--write --plan").ends(0);
    assert!(!again.contains("Planning in"), "{again}");
    estate.directory = "live/net";
    estate.release("--undo --write").ends(0);
    assert_eq!(estate.read("live/net/terragrunt.hcl"), include);
    assert!(estate.read("live/net/tf2kcc_imports_1.tf").contains("to = terraform_data.goes"));
}
