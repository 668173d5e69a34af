//! What takes the place of a reference.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::estate::{Estate, WRITE};

const TOPIC: &str = "google_pubsub_topic.a";

fn with_topic(code: &str, attributes: Value) -> Estate {
    let code = format!("resource \"google_pubsub_topic\" \"a\" {{\n}}\n\n{code}");
    Estate::with_state(&code, &[(TOPIC, attributes)], &[TOPIC])
}

#[test]
fn a_value_keeps_its_type_and_a_long_one_gets_a_name() {
    let code = r#"locals {
  set   = google_pubsub_topic.a.message_storage_policy[0].allowed_persistence_regions
  map   = google_pubsub_topic.a.labels
  empty = google_pubsub_topic.a.tags
  null  = google_pubsub_topic.a.kms_key_name
  whole = google_pubsub_topic.a
}
"#;
    let topic = json!({
        "labels": {"team": "x"}, "tags": {}, "kms_key_name": null, "schema_settings": [],
        "message_storage_policy": [{"allowed_persistence_regions": ["europe-west1", "us-east1"], "enforce_in_transit": false}],
    });
    assert_snapshot!(with_topic(code, topic).release("--state state.json").ends(0));
}

#[test]
fn a_collection_of_unknown_type_is_not_guessed() {
    let estate = with_topic(
        "locals {\n  a = google_pubsub_topic.a.novel\n}\noutput \"a\" {\n  value = local.a\n}\n",
        json!({"novel": ["x"]}),
    );
    estate.release(WRITE).exits(1).says("whose type only the installed provider can tell");
}

#[test]
fn a_condition_keeps_a_reference() {
    let code =
        "check \"c\" {\n  assert {\n    condition = google_pubsub_topic.a.name != \"\"\n  }\n}\n";
    let estate = with_topic(code, json!({"name": "orders"}));
    estate.release(WRITE).ends(0);
    assert_eq!(
        estate.read("infra/main.tf"),
        code.replace("google_pubsub_topic.a.name", "local.released_google_pubsub_topic_a")
    );
    assert!(
        estate
            .read("infra/tf2kcc_values_1.tf")
            .contains("released_google_pubsub_topic_a = \"orders\"")
    );
}

const BALANCER: &str = r#"variable "address" {
  default = null
}

resource "google_a" "this" {
  count = 1
}

output "ip" {
  value = var.address == null ? join("", google_a.this[*].address) : var.address
}
"#;

#[test]
fn a_computed_output_comes_from_the_roots_own_or_stays_in_its_module() {
    for is_stored in [true, false] {
        let code = "module \"lb\" {\n  source = \"./lb\"\n}\n\noutput \"ip\" {\n  value = module.lb.ip\n}\n";
        let estate = Estate::with_state(
            code,
            &[("module.lb.google_a.this[0]", json!({"address": "192.0.2.1"}))],
            &["module"],
        );
        estate.write("infra/lb/main.tf", BALANCER);
        if is_stored {
            estate.replace(
                "state.json",
                "{",
                r#"{"outputs": {"ip": {"value": "192.0.2.1", "type": "string"}},"#,
            );
        }
        estate.release(WRITE).ends(0);
        if is_stored {
            assert_eq!(
                estate.read("infra/main.tf"),
                "output \"ip\" {\n  value = \"192.0.2.1\"\n}\n"
            );
        } else {
            assert_eq!(estate.read("infra/main.tf"), code);
            assert!(estate.read("infra/lb/main.tf").contains(r#"join("", ["192.0.2.1"])"#));
        }
    }
}

#[test]
fn a_secret_that_nothing_reads_holds_nothing_up() {
    let module = r#"resource "google_sql_user" "a" {
}

resource "google_x" "kept" {
}

locals {
  user = google_sql_user.a
}

output "name" {
  value = local.user.name
}

output "password" {
  value = local.user.password
}
"#;
    let code =
        "module \"m\" {\n  source = \"./m\"\n}\n\noutput \"o\" {\n  value = module.m.name\n}\n";
    let user = ("module.m.google_sql_user.a", json!({"name": "app", "password": "hunter2-secret"}));
    let estate = Estate::with_state(
        code,
        &[user, ("module.m.google_x.kept", json!({}))],
        &["module.m.google_sql"],
    );
    estate.write("infra/m/main.tf", module);
    estate.write("infra/reader.tf", "output \"p\" {\n  value = module.m.password\n}\n");
    estate
        .release(WRITE)
        .exits(1)
        .says("`password` of module.m.google_sql_user.a, which may be a secret");
    estate.write("infra/reader.tf", "");
    estate.release(WRITE).exits(0).says("so they go: module.m.password");
    assert!(estate.read("infra/m/main.tf").contains("user = { name = \"app\" }"));
    assert!(estate.code().values().all(|text| !text.contains("hunter2")));
}

#[test]
fn each_instance_of_a_module_gets_its_own_edit() {
    let code = "module \"m\" {\n  source   = \"./m\"\n  for_each = var.teams\n}\n";
    let all = [
        "[\"x\"].google_t.a",
        "[\"y\"].google_t.a",
        "[\"x\"].google_t.b[0]",
        "[\"x\"].google_t.b[1]",
    ];
    let all = all.map(|address| format!("module.m{address}"));
    let instances = all.each_ref().map(|address| (address.as_str(), json!({})));
    let estate = Estate::with_state(code, &instances, &[&all[0], &all[2]]);
    let module = "resource \"google_t\" \"a\" {\n}\n\nresource \"google_t\" \"b\" {\n  count = var.size\n  name  = \"${google_t.a.id}-${count.index}\"\n}\n";
    estate.write("infra/m/main.tf", module);
    assert_snapshot!(estate.release("--state state.json").ends(0));
}

#[test]
fn a_value_that_the_user_marks_is_not_written() {
    let code = "output \"o\" {\n  value = google_pubsub_topic.a.labels.licence\n}\n";
    let estate = with_topic(code, json!({"labels": {"licence": "plain-looking"}}));
    estate.release("--state state.json").ends(0);
    estate.write("tf2kcc.toml", "version = 1\n[[secret]]\nkeys = [\"licence\"]\n");
    estate.release(WRITE).exits(1).says("may be a secret");
}

#[test]
fn the_marks_can_be_in_a_named_file_and_cover_numbers() {
    let code = "output \"o\" {\n  value = google_pubsub_topic.a.seat\n}\n";
    let estate = with_topic(code, json!({"seat": 4711}));
    let marks = |pattern: &str| {
        let text = format!("version = 1\n[[secret]]\nkeys = ['seat']\nresources = ['{pattern}']\n");
        estate.write("prod.toml", text);
    };
    marks("module.*");
    estate.release("--state state.json --settings prod.toml").exits(0).says("4711");
    marks("google_*");
    estate.release(&format!("{WRITE} --settings prod.toml")).exits(1).says("may be a secret");
    assert!(estate.read("infra/main.tf").ends_with(code));
}

#[test]
#[ignore = "needs terraform"]
fn a_marked_value_that_only_a_modules_output_holds_is_not_written() {
    let module = r#"variable "given" {}
resource "terraform_data" "a" {}
output "licence" {
  value = var.given
}
output "settings" {
  value = { "app.seat" = var.given }
}
"#;
    for read in ["module.m.licence", "module.m.settings", "module.m.settings[\"app.seat\"]"] {
        let estate = Estate::new("terraform");
        let call = "module \"m\" {\n  source = \"./m\"\n  given  = var.given\n}\n";
        let reader = format!("output \"o\" {{\n  value = {read}\n}}\n");
        estate.write("infra/main.tf", format!("variable \"given\" {{}}\n{call}{reader}"));
        estate.write("infra/m/main.tf", module);
        estate.write("infra/terraform.tfvars", "given = \"plain-looking\"\n");
        estate.apply();
        estate.adopt(&["module"]);
        estate.release("").exits(0).says("plain-looking");
        estate.write("tf2kcc.toml", "version = 1\n[[secret]]\nkeys = ['licence', 'app.seat']\n");
        estate.release("--write --plan").exits(0).says("forgets 1 instance(s)");
        assert!(estate.code().values().all(|text| !text.contains("plain-looking")), "{read}");
    }
}
