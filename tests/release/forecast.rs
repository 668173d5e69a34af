//! What the reports say of the release that is to come.

use serde_json::{Value, json};

use crate::estate::{Estate, state};

const CODE: &str = r#"resource "google_pubsub_topic" "free" {}
resource "google_pubsub_topic" "held" {}

resource "google_x" "reader" {
  lifecycle {
    replace_triggered_by = [google_pubsub_topic.free]
  }
}
"#;

#[cfg(unix)]
#[test]
fn a_report_names_what_would_be_refused_wherever_the_code_is_known() {
    let estate = Estate::new("absent-terraform");
    let topic = |name: &str| json!({"id": format!("projects/acme-prod/topics/{name}"), "name": name, "project": "acme-prod"});
    let topics =
        [("google_pubsub_topic.free", topic("free")), ("google_pubsub_topic.held", topic("held"))];
    estate.write("infra/main.tf", CODE);
    estate.write("common.tf", "output \"held\" {\n  value = google_pubsub_topic.held.id\n}\n");
    std::os::unix::fs::symlink("../common.tf", estate.path("infra/common.tf")).unwrap();
    for (path, flag, is_known) in [
        ("infra/terraform.tfstate", "", true),
        ("state.json", "", false),
        ("state.json", " --terraform-dir infra", true),
    ] {
        estate.write(path, state(&topics).to_string());
        let printed = estate.tf2kcc(&format!("migrate --state {path} --out kcc{flag}")).ends(0);
        let note = "cannot release all that is ready. 1 in the root module would be refused.";
        assert_eq!(printed.contains(note), is_known, "{printed}");
        let report: Value = serde_json::from_str(&estate.read("kcc/report.json")).unwrap();
        let is_refused =
            |at: usize| report["resources"][at]["findings"].to_string().contains("release-refused");
        assert_eq!((is_refused(0), is_refused(1)), (false, is_known));
        assert_eq!(report["resources"][1]["verdict"], "equal");
        std::fs::remove_dir_all(estate.path("kcc")).unwrap();
    }
}
