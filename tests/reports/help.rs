//! `kinds`, `explain`, completions and man pages.

use crate::json;
use crate::support::{Project, Ran};

fn run(arguments: &[&str]) -> Ran {
    Project::of(&[]).run(arguments)
}

#[test]
fn kinds_lists_what_is_supported_and_why_the_rest_is_not() {
    let rows = json(&run(&["kinds", "PUBSUBTOPIC", "--format", "json"]).stdout);
    assert_eq!((&rows[0]["kind"], &rows[0]["checked"]), (&"PubSubTopic".into(), &true.into()));
    assert_eq!(rows[0]["types"], serde_json::json!(["google_pubsub_topic"]));
    let table = run(&["kinds", "pubsubtopic"]).stdout;
    assert_eq!(
        table,
        "KIND         CONTROLLER  EVIDENCE  TERRAFORM TYPE\nPubSubTopic  terraform   observed  google_pubsub_topic\n"
    );
    let refusal = run(&["kinds", "--unsupported", "storage_bucket_object"]).stdout;
    assert!(
        refusal.contains("google_storage_bucket_object: Config Connector manages buckets"),
        "{refusal}"
    );
}

#[test]
fn explain_takes_codes_kinds_types_and_fields() {
    for (topic, expected) in [
        ("Tainted", "terraform untaint"),
        ("immutable-labels", "When      it lacks the label `managed-by-cnrm`"),
        ("storagebucket", "google_storage_bucket"),
        ("google_project_iam_binding", "iam-authoritative"),
        ("google_project_iam_binding.members", "an object of its own"),
        ("google_storage_bucket_object", "not the objects in them"),
        ("StorageBucket.spec.lifecycleRule[0].action.type", "lifecycle_rule.action.type"),
        ("PubSubTopic.resourceID", "immutable, names the cloud resource"),
        ("PubSubTopic.kmsKeyRef", "KMSCryptoKey: by `name`"),
        ("google_storage_bucket.cors.0.origin", "becomes StorageBucket spec.cors.origin"),
        ("google_storage_bucket.force_destroy", "steers Terraform"),
        ("google_pubsub_topic.labels", "metadata.labels"),
        ("google_pubsub_topic.tags", "not-expressible"),
        ("google_identity_platform_oauth_idp_config.client_secret", "Kubernetes Secret"),
    ] {
        let output = run(&["explain", topic]);
        assert!(
            output.status == 0 && output.stdout.contains(expected),
            "{topic}: {}{}",
            output.stdout,
            output.stderr
        );
    }
}

#[test]
fn explain_suggests_the_nearest() {
    for (topic, hint) in [
        ("not-expresible", "`not-expressible`?"),
        ("StorageBuket.location", "`StorageBucket`?"),
        ("google_pubsub_topics", "`google_pubsub_topic`?"),
        ("StorageBucket.storageClas", "`spec.storageClass`?"),
        ("google_storage_bucket.force_destory", "`force_destroy`?"),
        ("?", "`tf2kcc kinds` lists"),
    ] {
        let output = run(&["explain", topic]);
        assert!(
            output.status == 2 && output.stdout.is_empty() && output.stderr.contains(hint),
            "{topic}: {}",
            output.stderr
        );
    }
}

#[test]
fn completions_and_man_pages_know_the_flags() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(run(&["completions", shell]).stdout.contains("terraform-dir"), "{shell}");
    }
    let project = Project::of(&[]);
    project.run(&["man", "--out", "man1"]);
    assert_eq!(project.run(&["man"]).stdout, project.read("man1/tf2kcc.1"));
    let page = project.read("man1/tf2kcc-migrate.1");
    assert!(page.contains(r"\-\-terraform\-dir") && page.contains(".SH EXAMPLES\n.nf\n"), "{page}");
}
