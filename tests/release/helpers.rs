//! What leaves a state without a handover, and the preview.

use serde_json::{Value, json};

use crate::estate::{Estate, WRITE, state};

const MODULE: &str = r#"resource "google_d" "db" {
}

resource "null_resource" "wait" {
}

resource "random_password" "user" {
  count = var.has_user
}
"#;
const PASSWORD: &str = "module.m.random_password.user[0]";

/// The ledger knows the database alone, as after `migrate`.
fn estate(has_password: bool, adopted: &[&str]) -> Estate {
    let mut instances = vec![("module.m.google_d.db", json!({}))];
    let estate = Estate::with_state("module \"m\" {\n  source = \"./m\"\n}\n", &instances, adopted);
    instances
        .extend([("module.m.null_resource.wait", json!({})), ("null_resource.root", json!({}))]);
    instances.extend(
        has_password.then_some((PASSWORD, json!({"id": "none", "result": "hunter2-secret"}))),
    );
    estate.write("state.json", state(&instances).to_string());
    estate.write("infra/m/main.tf", MODULE);
    estate.write("infra/root.tf", "resource \"null_resource\" \"root\" {\n}\n");
    estate
}

/// A plan that forgets these instances of the state, and keeps the others.
fn check(estate: &Estate, forgotten: &[&str]) -> crate::estate::Ran {
    let state = serde_json::from_str(&estate.read("state.json")).unwrap();
    let change = |(address, _, id): (String, Value, Value)| {
        let action =
            if forgotten.iter().any(|it| address.starts_with(it)) { "forget" } else { "no-op" };
        json!({"address": address, "change": {"actions": [action], "before": {"id": id}}})
    };
    let changes: Vec<_> = crate::estate::instances(&state).into_iter().map(change).collect();
    estate.write(
        "plan.json",
        json!({"plan_format_version": "1.2", "resource_changes": changes}).to_string(),
    );
    estate.tf2kcc("check-plan plan.json kcc")
}

#[test]
fn helpers_leave_with_a_module_of_which_nothing_else_stays() {
    let estate = estate(false, &["module"]);
    check(&estate, &["module.m"]).exits(0).says("forgets 2 instance(s)");
    check(&estate, &["module.m", "null"]).exits(1).says("null_resource.root would be forgotten");
    estate.release(WRITE).exits(0).says("from = module.m\n");
    assert_eq!(
        estate.ledger()["releases"]["prod"]["forgotten"],
        json!({"module.m.null_resource.wait": "module.m.null_resource.wait"})
    );
}

#[test]
fn a_helper_with_a_secret_leaves_only_by_its_own_name() {
    let estate = estate(true, &["module"]);
    check(&estate, &["module.m"]).exits(1).says(&format!("{PASSWORD} would be forgotten"));
    estate.release("--state state.json").exits(0).says("is to forget 1 instance(s)");
    estate
        .release("--state state.json --forget module.m")
        .exits(0)
        .says("stays unless you name it by itself");
    let text =
        estate.release(&format!("{WRITE} --forget module.m.random_password.user -q")).ends(0);
    assert!(
        text.contains("Save it before you apply") && text.contains("from = module.m\n"),
        "{text}"
    );
    assert_eq!(estate.ledger()["releases"]["prod"]["forgotten"].get(PASSWORD), Some(&Value::Null));
    check(&estate, &["module.m"]).exits(0).says("forgets 3 instance(s)");
    estate.release(WRITE).exits(0).says("is to forget 3 instance(s)");
    estate.release(&format!("{WRITE} --undo")).exits(0).says("give 3 instance(s) back");
    assert_eq!(estate.ledger()["releases"], Value::Null);
}

#[test]
fn a_name_must_be_in_the_state() {
    let estate = estate(false, &["module"]);
    estate
        .release(&format!("{WRITE} --forget null_resource.misspelt"))
        .exits(2)
        .says("names nothing in the state");
    estate.release(&format!("{WRITE} --forget null_resource.root")).ends(0);
    check(&estate, &["module.m", "null"]).exits(0).says("forgets 3 instance(s)");
}

#[test]
fn the_preview_needs_no_handover_and_changes_nothing() {
    let estate = estate(false, &[]);
    let before = (estate.files(), estate.ledger());
    let preview = "--state state.json --preview";
    estate
        .release(preview)
        .exits(0)
        .says("  module.m: 1 released, 1 forgotten too; the call goes\n");
    assert_eq!((estate.files(), estate.ledger()), before);
    assert!(!estate.path("kcc/.tf2kcc").exists());
    estate.replace("kcc/tf2kcc.lock", "manifests/", "review/");
    estate.release(preview).exits(2).says("manifests/ holds nothing of this state");
}

#[test]
fn a_refusal_is_foretold_and_holds_up_no_other_instance() {
    let code = "resource \"google_x\" \"a\" {}\nresource \"google_x\" \"b\" {}\noutput \"o\" {\n  value = google_x.b.password\n}\n";
    let instances = [("google_x.a", json!({})), ("google_x.b", json!({"password": "hunter2"}))];
    let estate = Estate::with_state(code, &instances, &[]);
    let preview = estate.release("--state state.json --preview").ends(1);
    assert!(preview.contains("the root module: 1 released, 1 REFUSED"), "{preview}");
    assert!(preview.contains("main.tf:4 refers to `password` of google_x.b"), "{preview}");
    estate.adopt_from("prod", &state(&instances), &["google_x"]);
    check(&estate, &["google_x.a"]).exits(1).says("Terraform would keep it");
    estate.release(WRITE).exits(1).says("Nothing is proven yet");
    check(&estate, &["google_x.a"])
        .exits(0)
        .says("google_x.b was refused, so both tools still manage it");
}
