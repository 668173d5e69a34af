//! The habits of published modules and of their callers, under the real programs.

use crate::estate::{APPLY, Estate};

const PROJECT: &str = r#"resource "terraform_data" "project" {}

resource "terraform_data" "service" {
  for_each = toset(["compute", "pubsub"])
}

module "inner" {
  source = "./inner"
}
"#;
const READER: &str = r#"data "terraform_remote_state" "facts" {
  backend = "local"
  config  = { path = "../facts.tfstate" }
}

resource "terraform_data" "grant" {
  triggers_replace = data.terraform_remote_state.facts.outputs.number
}
"#;
const FACTS: &str = r#"{"version": 4, "serial": 1, "lineage": "facts", "resources": [],
  "outputs": {"number": {"value": "42", "type": "string"}}}"#;

#[test]
#[ignore = "needs terraform, tofu and git"]
fn a_data_source_that_waits_for_a_module_is_still_read() {
    let waits = "  depends_on = [module.project]\n";
    for (tool, reader) in [
        ("terraform", format!("module \"reader\" {{\n  source = \"./reader\"\n{waits}}}\n")),
        ("tofu", READER.replacen("}\n}", &format!("}}\n{waits}}}"), 1)),
    ] {
        let estate = Estate::new(tool);
        estate.write("facts.tfstate", FACTS);
        estate.write("library/main.tf", PROJECT);
        estate.write("library/inner/main.tf", "resource \"terraform_data\" \"account\" {}\n");
        let call =
            format!("module \"project\" {{\n  source = \"{}\"\n}}\n", estate.publish("library"));
        estate.write("infra/main.tf", call + &reader);
        estate.write("infra/reader/main.tf", READER);
        estate.apply();
        let ids = estate.ids();
        estate.adopt(&["module.project.terraform_data.project", "module.project.module"]);
        estate.release("--write --no-plan").ends(0);
        estate.adopt(&["module.project.terraform_data.service[\"pubsub\"]"]);
        estate.follow(&estate.release("--write --plan").ends(0), APPLY).ends(0);
        estate.assert_plan_is_empty();
        assert_eq!(estate.ids().len(), 2);
        estate.release("--undo --write").ends(0);
        let imports = estate.read("infra/tf2kcc_imports_1.tf");
        let forgotten = ids.keys().filter(|it| imports.contains(&format!("to = {it}\n")));
        assert_eq!(forgotten.count(), 3, "{imports}");
    }
}

#[test]
#[ignore = "needs terraform and git"]
fn a_module_is_not_copied_while_the_state_holds_its_path() {
    let estate = Estate::new("terraform");
    let module = "resource \"terraform_data\" \"cluster\" {}\n\nresource \"terraform_data\" \"script\" {\n  triggers_replace = \"${path.module}/run.sh\"\n}\n";
    estate.write("library/main.tf", module);
    let call = format!("module \"m\" {{\n  source = \"{}\"\n}}\n", estate.publish("library"));
    estate.write("infra/main.tf", call);
    estate.apply();
    estate.adopt(&["module.m.terraform_data.cluster"]);
    let before = estate.files();
    estate
        .release("--write")
        .exits(1)
        .says("module.m.terraform_data.script stays and holds the path");
    assert_eq!(estate.files(), before);
    estate
        .release("--write --plan --forget module.m.terraform_data.script")
        .exits(0)
        .says("forgets 2");
}
