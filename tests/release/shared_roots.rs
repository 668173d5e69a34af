//! A root module that other states may run stays as it is: the state that releases gets a copy.

use serde_json::json;

use crate::estate::{APPLY, Estate, WRITE, state};

const CODE: &str = "resource \"google_x\" \"a\" {\n}\n\nresource \"google_x\" \"b\" {\n}\n";
const FIXED: &str = "backend \"gcs\" {\nbucket = \"b\"\nprefix = \"dev\"\n}";
const COPIED: &str = "a new copy of it for this state alone";

/// What picks one of a root's states.
#[derive(Clone, Copy, PartialEq)]
pub enum Selector {
    BackendConfig,
    DataDirectory,
    Workspace,
}

pub const SELECTORS: [Selector; 3] =
    [Selector::BackendConfig, Selector::DataDirectory, Selector::Workspace];

impl Selector {
    pub fn declare(self, estate: &Estate) {
        if self != Self::Workspace {
            estate.write("infra/backend.tf", "terraform {\n  backend \"local\" {}\n}\n");
        }
    }

    pub fn select(self, estate: &mut Estate, name: &str, directory: &'static str) {
        (estate.directory, estate.environment) = (directory, Vec::new());
        if self == Self::DataDirectory {
            estate.environment.push(("TF_DATA_DIR", format!(".terraform-{name}")));
        }
        if self == Self::Workspace {
            estate.terraform("init");
            estate.terraform(&format!("workspace select -or-create {name}"));
        } else {
            estate.terraform(&format!("init -reconfigure -backend-config=path=../{name}.tfstate"));
        }
    }
}

fn with_settings(settings: &str) -> Estate {
    let instances = ["google_x.a", "google_x.b"].map(|it| (it, json!({})));
    let estate = Estate::with_state(CODE, &instances, &["google_x.a"]);
    estate.write("infra/backend.tf", format!("terraform {{\n{settings}\n}}\n"));
    estate
}

#[track_caller]
fn assert_is_shared(estate: &Estate, why: &str) {
    let (code, files) = (estate.code(), estate.files());
    estate.release("--state state.json --preview").exits(0).says(why);
    estate.release("--state state.json").exits(0).says(COPIED);
    assert_eq!(estate.files(), files);
    estate.release(WRITE).exits(0).says(why);
    assert_eq!(estate.code(), code);
    assert!(estate.files().keys().any(|it| it.starts_with("infra-") && it.contains("released")));
    estate.release(&format!("{WRITE} --undo")).exits(0).says("that copy has been deleted");
    assert_eq!(estate.files(), files);
}

#[track_caller]
fn assert_is_edited(estate: &Estate, flags: &str) {
    assert!(!estate.release(&format!("{WRITE} {flags}")).ends(0).contains(COPIED));
    assert!(!estate.read("infra/main.tf").contains("\"a\""));
}

#[test]
fn a_backend_that_the_code_leaves_open_is_shared() {
    for (settings, key) in [
        ("backend \"gcs\" {}", "bucket"),
        ("backend \"gcs\" {\nbucket = \"b\"\n}", "prefix"),
        ("backend \"s3\" {\nbucket = \"b\"\nkey = \"${var.env}/state\"\n}", "key"),
        ("cloud {\norganization = \"o\"\nworkspaces {\ntags = [\"a\"]\n}\n}", "workspaces.name"),
        (
            "backend \"remote\" {\norganization = \"o\"\nworkspaces {\nprefix = \"a-\"\n}\n}",
            "workspaces.name",
        ),
    ] {
        assert_is_shared(&with_settings(settings), &format!("the code does not fix `{key}`"));
    }
    let estate = with_settings(FIXED);
    estate.write("infra/override.tf.json", r#"{"terraform": [{"backend": {"http": {}}}]}"#);
    assert_is_shared(&estate, "`address` of its http backend");
}

#[test]
fn what_lies_around_the_code_can_show_another_state() {
    let initialised =
        json!({"backend": {"type": "gcs", "config": {"bucket": "b", "prefix": "prod"}}});
    let mut other = state(&[("google_x.a", json!({}))]);
    other["lineage"] = "second".into();
    for (settings, file, text, why) in [
        (
            FIXED,
            "infra/.terraform/terraform.tfstate",
            &*initialised.to_string(),
            "another `prefix`",
        ),
        (
            FIXED,
            "infra/env/prod.hcl",
            "\u{feff}prefix = \"prod\"\r\n",
            "env/prod.hcl gives the backend",
        ),
        (FIXED, "infra/.terraform/environment", "prod", "the workspace prod"),
        (
            FIXED,
            "infra/name.tf",
            "locals {\n  a = \"x-${terraform.workspace}\"\n}\n",
            "name.tf:2 reads",
        ),
        (FIXED, "infra/prod.tfvars", "project = \"b\"\n", "dev.tfvars and prod.tfvars"),
        ("", "states/prod.tfstate", &other.to_string(), "prod.tfstate is another state"),
        (FIXED, "infra/backend.tf.tmpl", "", "is a template for the backend"),
        ("", "infra/inputs.tf", "variable \"project\" {}\n", "nor a value for `var.project`"),
        ("", "state.json.backup", "", "`-state` picks the state"),
    ] {
        let estate = with_settings(settings);
        estate.write("infra/dev.tfvars", "project = \"a\"\n");
        estate.write(file, text);
        assert_is_shared(&estate, why);
    }
    for (name, value) in [("TF_DATA_DIR", ".dev"), ("TF_CLI_ARGS_init", "-backend-config=prefix=a")]
    {
        let mut estate = with_settings(FIXED);
        estate.environment.push((name, value.into()));
        assert_is_shared(&estate, name);
    }
}

#[test]
fn the_code_or_the_user_can_say_that_a_root_has_one_state() {
    assert_is_edited(&with_settings(FIXED), "--no-plan");
    let named = "cloud {\norganization = \"o\"\nworkspaces {\nname = \"a\"\n}\n}";
    assert_is_edited(&with_settings(named), "--no-plan");
    assert_is_edited(&with_settings("backend \"gcs\" {}"), "--own-root");
    let estate = with_settings("backend \"gcs\" {}");
    estate.write("tf2kcc.toml", "version = 1\nown_roots = [\"infra\"]\n");
    estate.release("--state state.json --shared-code").exits(0).says(COPIED);
    assert_is_edited(&estate, "--no-plan");
}

#[test]
fn the_top_of_a_work_tree_has_its_copy_inside() {
    let estate = with_settings("backend \"gcs\" {}");
    estate.write("infra/.git/HEAD", "");
    estate.write("infra/files/a.txt", "text");
    estate.release(WRITE).ends(0);
    assert_eq!(estate.read("infra/main.tf"), CODE);
    assert_eq!(estate.read("infra/tf2kcc_root-state/files/a.txt"), "text");
    assert!(!estate.path("infra/tf2kcc_root-state/.git").exists());
    estate.release(WRITE).exits(0).says("This state runs in ROOT/infra/tf2kcc_root-state");
}

#[test]
fn the_forecast_names_the_copy() {
    let estate = Estate::new("absent-terraform");
    let topic =
        json!({"id": "projects/acme-prod/topics/events", "name": "events", "project": "acme-prod"});
    estate.write("state.json", state(&[("google_pubsub_topic.a", topic)]).to_string());
    let code = "terraform {\n  backend \"gcs\" {}\n}\nresource \"google_pubsub_topic\" \"a\" {}\n";
    estate.write("infra/main.tf", code);
    let migrate = || estate.tf2kcc("migrate --state state.json --terraform-dir infra").ends(0);
    assert!(migrate().contains("can release all that is ready. The state gets its own copy"));
    estate.write("tf2kcc.toml", "version = 1\nown_roots = [\"infra\"]\n");
    assert!(!migrate().contains("own copy"));
}

#[test]
fn what_terragrunt_generates_is_not_edited() {
    let estate = with_settings("");
    let stack = "unit \"a\" {\n  source = \"../unit\"\n  path = \"infra\"\n  no_dot_terragrunt_stack = true\n}\n";
    estate.write("terragrunt.stack.hcl", stack);
    let before = estate.files();
    estate
        .release(WRITE)
        .exits(0)
        .says("because Terragrunt generates the Terragrunt unit from a stack");
    assert_eq!(estate.files(), before);

    let mut estate = with_settings("");
    estate.tool = "absent-terragrunt".into();
    estate.write("infra/terragrunt.hcl", "");
    estate.write(
        "root.hcl",
        "generate \"a\" {\n  path = \"main.tf\"\n  disable_signature = true\n}\n",
    );
    estate.release(WRITE).exits(1).says("Terragrunt generates main.tf");
    assert_eq!(estate.read("infra/main.tf"), CODE);
}

#[cfg(unix)]
#[test]
fn a_backend_that_never_answers_is_given_up() {
    use std::os::unix::fs::PermissionsExt;
    let mut estate = with_settings(FIXED);
    estate.write("slow", "#!/bin/sh\nexec sleep 60\n");
    std::fs::set_permissions(estate.path("slow"), PermissionsExt::from_mode(0o755)).unwrap();
    estate.tool = "./slow".into();
    estate.environment.push(("TF2KCC_TOOL_TIMEOUT", "1".into()));
    estate.release("--write").exits(2).says("state pull` gave no answer in ROOT/infra within 1 s");
}

#[test]
fn init_names_the_directories_that_it_could_not_read() {
    let estate = Estate::new("absent-terraform");
    let root = format!("# The state.\nterraform {{\n{FIXED}\n}}\n");
    estate.write("live/app/terragrunt.hcl", "terraform {\n  source = \"../../modules/app\"\n}\n");
    estate.write("modules/app/main.tf", "terraform {\n  backend \"gcs\" {}\n}\n");
    estate.write("old/main.tf", root.replace('\n', "\r"));
    estate.write("broken/main.tf", "resource {{{\n");
    estate.write("unrun/main.tf", "terraform {\n  backend \"s3\" {}\n}\n");
    let output = estate.tf2kcc("init --dry-run").ends(0);
    for words in [
        "old: its code cannot",
        "broken: its code cannot",
        "unrun: it has a backend",
        "gs://b/dev/",
        "\nrefresh = true\n",
    ] {
        assert!(output.contains(words), "no {words:?} in:\n{output}");
    }
    assert!(!output.contains("modules/app"), "{output}");
}

const REAL: &str = r#"variable "size" {
  type = number
}
resource "terraform_data" "single" {}
resource "terraform_data" "list" {
  count = var.size
}
resource "terraform_data" "reader" {
  triggers_replace = [terraform_data.single.id, file("files/a.txt"), module.m.path]
}
module "m" {
  source = "./modules/m"
}
"#;

fn two_waves_and_back(tool: &str, selector: Selector) {
    let mut estate = Estate::new(tool);
    estate.write("infra/main.tf", REAL);
    estate.write("infra/files/a.txt", "text");
    estate.write("infra/modules/m/main.tf", "output \"path\" {\n  value = path.module\n}\n");
    selector.declare(&estate);
    let enter = |estate: &mut Estate, name: &str| {
        selector.select(estate, name, "infra");
        estate.environment.push(("TF_VAR_size", name.len().to_string()));
    };
    for name in ["prod", "dev"] {
        enter(&mut estate, name);
        estate.terraform("apply -auto-approve");
    }
    let ids = estate.ids();
    for wave in ["terraform_data.single", "terraform_data.list[1]"] {
        estate.adopt(&[wave]);
        estate.follow(&estate.release("--write").ends(0), APPLY).ends(0);
    }
    let plan = format!("run: cd infra && {tool} plan -no-color");
    estate.follow(&plan, "run:").exits(1).says("run_this_state_in_infra-dev");
    enter(&mut estate, "prod");
    estate.assert_plan_is_empty();
    enter(&mut estate, "dev");
    let steps = estate.release("--undo --write").ends(0);
    estate.directory = "infra-dev";
    assert!(
        estate
            .terraform("apply -auto-approve")
            .contains("2 imported, 0 added, 0 changed, 0 destroyed")
    );
    estate.follow(&steps, "afterwards, run:").ends(0);
    std::fs::remove_dir_all(estate.path("infra-dev")).unwrap();
    estate.directory = "infra";
    estate.assert_plan_is_empty();
    assert_eq!(estate.ids(), ids);
}

#[test]
#[ignore = "needs terraform"]
fn terraform_releases_one_of_two_backends() {
    two_waves_and_back("terraform", Selector::BackendConfig);
}

#[test]
#[ignore = "needs tofu"]
fn opentofu_releases_one_of_two_workspaces() {
    two_waves_and_back("tofu", Selector::Workspace);
}

#[test]
#[ignore = "needs terraform"]
fn the_steps_for_a_state_file_name_that_file() {
    let estate = Estate::new("terraform");
    estate.write("infra/main.tf", "resource \"terraform_data\" \"a\" {}\n");
    for name in ["dev", "prod"] {
        estate.terraform(&format!("apply -auto-approve -state={name}.tfstate"));
    }
    let state = serde_json::from_str(&estate.read("infra/dev.tfstate")).unwrap();
    estate.adopt_from("dev", &state, &["terraform_data.a"]);
    let steps = estate.release("--state infra/dev.tfstate --write").ends(0);
    let steps = steps.replace("| tf2kcc", concat!("| ", env!("CARGO_BIN_EXE_tf2kcc")));
    for number in [" 1. ", " 2. ", " 3. "] {
        estate.follow(&steps, number).ends(0);
    }
    assert!(!estate.terraform("state list -state=dev.tfstate").contains("terraform_data.a"));
    estate.terraform("plan -detailed-exitcode -state=prod.tfstate");
}
