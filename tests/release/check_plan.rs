//! `check-plan` on plans that are hard to get from a real run.

use serde_json::{Value, json};

use crate::estate::{Estate, Ran, state};

const LOGS: &str = "google_storage_bucket.logs";

fn estate(adopted: &[&str]) -> Estate {
    Estate::with_state("", &[(LOGS, json!({"id": "logs"}))], adopted)
}

fn plan(id: &str, actions: &[&str]) -> Value {
    let values = json!({"id": id, "password": "hunter2-secret"});
    let resource = json!({"mode": "managed", "type": "google_storage_bucket", "name": "logs", "values": values});
    json!({
        "format_version": "1.2",
        "planned_values": {},
        "prior_state": {"values": {"root_module": {"resources": [resource]}}},
        "resource_changes": [{"address": LOGS, "change": {"actions": actions, "before": values}}],
    })
}

fn check(estate: &Estate, plan: &Value) -> Ran {
    estate.write("plan.json", plan.to_string());
    let run = estate.tf2kcc("check-plan plan.json kcc");
    assert!(!run.text.contains("hunter2"));
    run
}

#[test]
fn only_a_plain_forget_of_the_same_object_passes() {
    let estate = estate(&[LOGS]);
    check(&estate, &plan("logs", &["forget"])).exits(0).says("forgets 1 instance(s)");
    check(&estate, &plan("logs", &["forget", "create"])).exits(1).says(r#"["forget", "create"]"#);
    check(&estate, &plan("logs", &["update"])).exits(1).says("would be updated");
    check(&estate, &plan("other", &["forget"])).exits(1).says("has not been handed over");
}

#[test]
fn the_rest_of_the_plan_counts() {
    let estate = estate(&[LOGS]);
    let forget = plan("logs", &["forget"])["resource_changes"][0].clone();
    let deposed = json!({"address": LOGS, "deposed": "1", "change": forget["change"]});
    let output =
        |after: &str| json!({"url": {"actions": ["update"], "before": "hunter2", "after": after}});
    for (key, value, status, words) in [
        ("errored", json!(true), 1, "ended with an error"),
        ("complete", json!(false), 1, "does not cover"),
        ("action_invocations", json!([{}]), 1, "invokes actions"),
        ("resource_changes", json!([forget, deposed]), 1, "deposed object"),
        ("output_changes", output("new"), 1, "\"url\" would change"),
        ("output_changes", output("hunter2"), 0, "changes nothing else"),
    ] {
        let mut plan = plan("logs", &["forget"]);
        plan[key] = value;
        check(&estate, &plan).exits(status).says(words);
    }
}

#[test]
fn only_a_preview_takes_the_manifests_for_adopted() {
    let estate = estate(&[]);
    check(&estate, &plan("logs", &["forget"])).exits(1).says("has not been handed over");
    let preview = "check-plan plan.json kcc --preview";
    estate.tf2kcc(preview).exits(0).says("compared with manifests/");
    estate.replace("kcc/tf2kcc.lock", "manifests/", "review/");
    estate.tf2kcc(preview).exits(1).says("has not been handed over");
}

#[test]
fn an_instance_is_adopted_only_when_all_its_records_are() {
    let estate = estate(&[LOGS]);
    let mut ledger = estate.ledger();
    ledger["resources"]["second"] = ledger["resources"]["prod/logs"].clone();
    ledger["resources"]["second"]["phase"] = "applied".into();
    estate.write("kcc/tf2kcc.lock", ledger.to_string());
    check(&estate, &plan("logs", &["forget"])).exits(1).says("has not been handed over");
    estate.release("--state state.json").exits(2).says("nothing of this state as adopted");
}

#[test]
fn states_with_equal_addresses_are_told_apart_by_id() {
    let estate = estate(&[LOGS]);
    estate.adopt_from("test", &state(&[(LOGS, json!({"id": "test-logs"}))]), &[LOGS]);
    check(&estate, &plan("test-logs", &["forget"])).exits(0).says("The plan for \"test\"");
    check(&estate, &plan("third", &["forget"]))
        .exits(2)
        .says("--source one of: \"prod\", \"test\"");
    estate.tf2kcc("check-plan plan.json kcc --source test").ends(1);
}

#[test]
fn what_is_no_plan_is_refused() {
    let estate = estate(&[LOGS]);
    estate.tf2kcc("check-plan state.json kcc").exits(2).says("not the JSON form of a plan");
    estate.write("plan.bin", "PK\u{3}\u{4}");
    estate.tf2kcc("check-plan plan.bin kcc").exits(2).says("binary plan");
    estate.tf2kcc("check-plan state.json infra").exits(2).says("has no tf2kcc.lock");
}

#[test]
fn a_runs_plan_from_hcp_terraform_is_checked_in_either_form() {
    let estate = estate(&[LOGS]);
    let redacted = |actions| json!({"plan_format_version": "1.2", "resource_changes": plan("logs", actions)["resource_changes"]});
    check(&estate, &redacted(&["forget"])).exits(0).says("forgets 1 instance(s)");
    check(&estate, &redacted(&["delete"])).exits(1).says("would be DESTROYED");
    check(&estate, &json!({"errors": [{"status": "404"}]})).exits(2).says("plan/json-output");
}
