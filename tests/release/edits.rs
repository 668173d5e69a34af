//! The edits that a release makes, byte for byte.

use insta::assert_snapshot;
use serde_json::json;

use crate::estate::{Estate, WRITE};

const BUCKET: &str = "google_storage_bucket.logs";

#[test]
fn references_become_literals_and_comments_stay() {
    let code = r#"# About the bucket.
resource "google_storage_bucket" "logs" {
  name = "logs"
} # Goes nowhere.

import {
  to = google_storage_bucket.logs
  id = "logs"
}

resource "google_x" "kept" {
  plain   =   google_storage_bucket.logs.name   // odd spacing
  text    = "gs://${google_storage_bucket.logs.name}/${resource.google_storage_bucket.logs.labels["note"]}"
  nested  = google_storage_bucket.logs.cors[0].origin
  picked  = google_storage_bucket.logs.labels[var.key]
  data    = data.google_storage_bucket.logs.name
  depends_on = [
    google_storage_bucket.logs, # first
    google_x.other,
  ]
}

resource "google_x" "other" {
  for_each   = google_storage_bucket.logs.cors[0].origin
  depends_on = ["google_storage_bucket.logs"]
}

output "name" {
  value      = google_storage_bucket.logs.name
  depends_on = [google_x.kept, google_storage_bucket.logs]
}
"#;
    let bucket = json!({"name": "logs", "labels": {"note": "${x} \"y\"", "for": ""}, "cors": [{"origin": ["*"]}]});
    let estate = Estate::with_state(code, &[(BUCKET, bucket)], &[BUCKET]);
    assert_snapshot!(estate.release("--state state.json").ends(0));
    assert_eq!(estate.code().into_values().collect::<Vec<_>>(), [code]);
    assert_eq!(estate.ledger()["resources"][format!("prod/{BUCKET}")]["phase"], "adopted");
    estate.release(WRITE).exits(0).says("tf2kcc check-plan - kcc --source prod");
    assert_eq!(
        estate.ledger()["resources"][format!("prod/{BUCKET}")]["owners"][0]["forgetting"],
        "asked"
    );
    let written = estate.code();
    estate.release(WRITE).ends(0);
    assert_eq!(estate.code(), written);
}

#[test]
fn single_instances_leave_through_a_filter() {
    let code = r#"resource "google_t" "each" {
  for_each = var.topics
}

resource "google_t" "counted" {
  count = 2
}

resource "google_s" "kept" {
  for_each = google_t.each
  topic    = each.value.name
  filtered = { for key, it in google_t.each : key => it if key != "c" }["a"].name
  fixed    = [google_t.each["a"].name, google_t.each["b"].name, google_t.counted[*].name]
}
"#;
    let named = |name: &str| json!({"name": name, "unused": true});
    let instances = [
        ("google_t.each[\"a\"]", named("a")),
        ("google_t.each[\"b\"]", named("b")),
        ("google_t.counted[0]", named("c")),
        ("google_t.counted[1]", named("d")),
    ];
    let estate = Estate::with_state(code, &instances, &[instances[0].0, instances[3].0]);
    assert_snapshot!(estate.release("--state state.json").ends(0));
}

#[test]
fn a_remote_module_goes_whole_and_its_outputs_become_literals() {
    let code = "module \"net\" {\n  source = \"acme/net/google\"\n}\n\noutput \"o\" {\n  value = module.net.names[0]\n}\n";
    let network = ("module.net.google_n.this[0]", json!({"name": "main"}));
    let estate = Estate::with_state(code, &[network], &["module.net"]);
    estate.release(WRITE).exits(1).says("`terraform init` has not installed");
    let manifest = json!({"Modules": [{"Key": "net", "Dir": ".terraform/modules/net"}]});
    estate.write("infra/.terraform/modules/modules.json", manifest.to_string());
    let module = "resource \"google_n\" \"this\" {\n  count = 1\n}\noutput \"names\" {\n  value = google_n.this[*].name\n}\n";
    estate.write("infra/.terraform/modules/net/main.tf", module);
    estate.release(WRITE).exits(0).says("from = module.net\n");
    assert_eq!(estate.read("infra/main.tf"), "output \"o\" {\n  value = \"main\"\n}\n");
}

#[test]
fn json_loses_the_objects_that_become_empty() {
    let estate = Estate::with_state("", &[(BUCKET, json!({"name": "a \"b\""}))], &[BUCKET]);
    let code = r#"{"resource": [{"google_storage_bucket": {"logs": {"name": "x"}}}, {"google_x": {"y": {
  "//": "${google_storage_bucket.logs.name}",
  "name": "\ud83d\ude00\n${google_storage_bucket.logs.name}"}}}]}"#;
    estate.write("infra/cdk.tf.json", code);
    estate.release(WRITE).ends(0);
    let expected = r#"{"resource": [{"google_x": {"y": {
  "//": "${google_storage_bucket.logs.name}",
  "name": "\ud83d\ude00\n${\"a \\\"b\\\"\"}"}}}]}"#;
    assert_eq!(estate.read("infra/cdk.tf.json"), expected);
}

#[test]
fn a_file_keeps_its_encoding_and_line_ends() {
    let kept =
        |value: &str| format!("# é\r\nlocals {{\r\n  a = [for\r\n x in [{value}] : x]\r\n}}\r\n");
    let block = "\r\nresource \"google_storage_bucket\" \"logs\" {\r\n}\r\n";
    let encodings: [fn(String) -> Vec<u8>; 4] = [
        String::into_bytes,
        |text| format!("\u{feff}{text}").into_bytes(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for encode in encodings {
        let estate = Estate::with_state("", &[(BUCKET, json!({"name": "logs"}))], &[BUCKET]);
        estate.write("infra/main.tf", encode(kept("google_storage_bucket.logs.name") + block));
        estate.release(WRITE).ends(0);
        assert_eq!(std::fs::read(estate.path("infra/main.tf")).unwrap(), encode(kept("\"logs\"")));
    }
}

#[test]
fn a_for_expression_may_break_its_lines_anywhere() {
    let code = r#"locals {
  a = {
    for key in var.on ?
    var.keys : [] : key =>
    key == "a#b" // a remark
    # and another
    ? google_storage_bucket.logs.name
    : 1 +
    2
  }
}
"#;
    for code in [code.to_owned(), code.replace('\n', "\r\n")] {
        let estate = Estate::with_state(&code, &[(BUCKET, json!({"name": "logs"}))], &[BUCKET]);
        estate.write("infra/logs.tf", "resource \"google_storage_bucket\" \"logs\" {}\n");
        estate.release(WRITE).ends(0);
        let expected = code.replace("google_storage_bucket.logs.name", "\"logs\"");
        assert_eq!(estate.read("infra/main.tf"), expected);
    }
}

#[test]
fn a_block_that_is_already_gone_gets_its_removed_block() {
    let estate = Estate::with_state("", &[(BUCKET, json!({}))], &[BUCKET]);
    estate.release(WRITE).exits(0).says("+  from = google_storage_bucket.logs\n");
}

#[test]
fn the_diff_hides_a_secret_that_the_code_spells_out() {
    for password in ["abc", "correct horse"] {
        let code =
            format!("resource \"google_sql_user\" \"app\" {{\n  password = \"{password}\"\n}}\n");
        let user = ("google_sql_user.app", json!({"password": password}));
        let estate = Estate::with_state(&code, &[user], &["google_sql_user"]);
        estate.release(WRITE).exits(0).says("-  password = \"(sensitive)\"");
    }
}
