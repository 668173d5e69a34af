//! No secret reaches a manifest, a report or a message.

use serde_json::{Value, json};

use crate::support::{Project, state, with};

const CERTIFICATE: &str = "google_compute_ssl_certificate.shop";
const INSTANCE: &str = "google_compute_instance.vm";

fn certificate() -> Value {
    json!({"id": "projects/acme/global/sslCertificates/shop", "name": "shop", "project": "acme", "certificate": "PLANTED-chain", "private_key": "PLANTED-key"})
}

fn instance(metadata: Value) -> Value {
    with(
        crate::support::attributes(
            "fixtures/kinds/compute.tfstate",
            "google_compute_instance.bastion",
        ),
        json!({"metadata": metadata}),
    )
}

#[track_caller]
fn assert_no_leak(project: &Project) {
    let reports =
        ["html", "junit", "markdown", "sarif"].map(|it| format!("--report={it}=out/report.{it}"));
    let words = ["migrate", "--state", "state.json", "--out", "out", "--verbose"];
    let migrate = project.run(&[&words[..], &reports.each_ref().map(String::as_str)].concat());
    assert_ne!(migrate.status, 2, "{}", migrate.stderr);
    let verify = project.run(&["verify", "out", "--state", "state.json", "--format", "json"]);
    for text in project.files("out").into_values().chain([
        migrate.stdout,
        migrate.stderr,
        verify.stdout,
        verify.stderr,
    ]) {
        assert!(!text.contains("PLANTED") && !text.contains("sealed:"), "{text}");
    }
}

#[test]
fn a_secret_field_refers_to_a_secret_that_a_flag_writes() {
    let project = Project::of(&[(CERTIFICATE, certificate())]);
    assert_no_leak(&project);
    let report = project.migrate(&["--write-secrets", "--namespace", "shop"]);
    report.expect(CERTIFICATE, "review", &["secret-needed"]);
    let name = "computesslcertificate-shop";
    assert_eq!(
        project.spec(&report, CERTIFICATE)["privateKey"],
        json!({"valueFrom": {"secretKeyRef": {"name": name, "key": "privateKey"}}})
    );
    assert_eq!(
        report.json["secrets"][1],
        json!({"namespace": "shop", "name": name, "key": "privateKey", "address": CERTIFICATE, "field": "spec.privateKey"})
    );

    let secret: Value = serde_saphyr::from_str(&project.read("out/secrets/secrets.yaml")).unwrap();
    assert_eq!(
        [&secret["metadata"]["name"], &secret["stringData"]["privateKey"]],
        [name, "PLANTED-key"]
    );
    assert_eq!(project.read("out/secrets/.gitignore"), "*\n");
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(
            &project.path("out/secrets/secrets.yaml").metadata().unwrap()
        ) & 0o777,
        0o600
    );
}

#[test]
fn a_secret_that_nothing_marks_is_left_out_of_a_plain_field() {
    for metadata in [
        json!({"db-password": "PLANTED"}),
        json!({"PGPASSWORD": "$PLANTED4k9Zq"}),
        json!({"cache": "redis://:PLANTED@10.0.0.3:6379"}),
        json!({"config": r#"{"db": {"adminPassword": "PLANTED"}}"#}),
        json!({"url": "postgres://shop:PLANTED@db.example.com/shop"}),
        json!({"key-file": "-----BEGIN RSA PRIVATE KEY-----\nPLANTED"}),
        json!({"setup": "export API_TOKEN=PLANTED123\n"}),
    ] {
        let project = Project::of(&[(INSTANCE, instance(metadata))]);
        assert_no_leak(&project);
        project.migrate(&[]).expect(INSTANCE, "review", &["secret-left-out"]);
    }
}

#[test]
fn marks_are_honoured_and_copies_are_traced() {
    let mut marked = state(&[(INSTANCE, instance(json!({"licence": "PLANTED"})))]);
    let steps = json!([{"type": "get_attr", "value": "metadata"}, {"type": "index", "value": {"value": "licence", "type": "string"}}]);
    marked["resources"][0]["instances"][0]["sensitive_attributes"] = json!([steps]);
    assert_no_leak(&Project::new(&marked));

    let copied = instance(json!({"setup": "login --with PLANTED-generated"}));
    assert_no_leak(&Project::of(&[
        ("random_password.db", json!({"id": "none", "result": "PLANTED-generated"})),
        (INSTANCE, copied),
    ]));
    assert_no_leak(&Project::of(&[(
        "google_pubsub_topic.t",
        with(crate::topic("acme", "t"), json!({"future": [{"api_key": "PLANTED"}]})),
    )]));
}

#[test]
fn names_and_switches_are_no_secrets() {
    let harmless = json!({"use-token": "true", "secret": "projects/acme/secrets/db", "setup": "PASSWORD=$(cat /run/password)", "owner": "acme-prod"});
    let mut marked = state(&[(INSTANCE, instance(harmless))]);
    marked["resources"][0]["instances"][0]["sensitive_attributes"] =
        json!([[{"type": "get_attr", "value": "project"}]]);
    Project::new(&marked).migrate(&[]).expect(INSTANCE, "equal", &[]);

    let weak = ("random_password.weak", json!({"id": "none", "result": "password"}));
    let project = Project::of(&[weak, (INSTANCE, instance(json!({"note": "no password here"})))]);
    project.migrate(&[]).expect(INSTANCE, "equal", &[]);
}

#[test]
fn a_secret_typed_into_a_manifest_is_reported_but_not_repeated() {
    let project = Project::of(&[(CERTIFICATE, certificate())]);
    let report = project.migrate(&[]);
    for (typed, code) in
        [("PLANTED-key", "secret-in-manifest"), ("PLANTED-wrong", "immutable-differs")]
    {
        project.edit(&report, CERTIFICATE, |object| {
            object["spec"]["privateKey"] = json!({"value": typed})
        });
        let report = project.verify(&[]);
        report.finding(CERTIFICATE, code);
        assert!(!report.json.to_string().contains("PLANTED"));
    }
}

const TOPIC: &str = "google_pubsub_topic.t";

fn labelled(labels: Value) -> Value {
    with(crate::topic("acme", "t"), json!({"labels": labels}))
}

fn password(result: &str) -> (&'static str, Value) {
    ("random_password.db", json!({"id": "none", "result": result}))
}

#[test]
fn encoded_copies_are_traced_and_so_is_what_a_script_gives_away() {
    for copy in [
        // `{"p": "PLANTED&4k9Zq"}`
        "eyJwIjogIlBMQU5URUQmNGs5WnEifQ==",
        "https://example.com/?p=PLANTED%264k9Zq",
        r#"{"p": "PLANTED\u00264k9Zq"}"#,
    ] {
        let project =
            Project::of(&[password("PLANTED&4k9Zq"), (INSTANCE, instance(json!({"p": copy})))]);
        project.migrate(&[]).expect(INSTANCE, "review", &["secret-left-out"]);
    }
    let script = instance(json!({"setup": "db_password=PLANTED4k9Zq"}));
    assert_no_leak(&Project::of(&[
        (INSTANCE, script),
        (TOPIC, labelled(json!({"p": "PLANTED4k9Zq"}))),
    ]));
}

#[test]
fn a_header_and_an_argument_are_judged_by_the_name_beside_them() {
    for future in [
        json!([{"header_name": "X-Api-Key", "header_value": "PLANTED"}]),
        json!(["--db-password", "PLANTED"]),
    ] {
        let topic = with(crate::topic("acme", "t"), json!({"future": future}));
        assert_no_leak(&Project::of(&[(TOPIC, topic)]));
    }
}

#[test]
fn a_label_or_a_time_that_only_equals_a_marked_value_is_no_secret() {
    let time = "2025-03-01T10:00:00Z";
    let labels = json!({"secret": "internal", "team": "payments-platform"});
    let project = Project::of(&[
        password("payments-platform"),
        ("random_password.time", json!({"id": "none", "result": time})),
        (TOPIC, labelled(labels)),
        (INSTANCE, instance(json!({"built": time}))),
    ]);
    let report = project.migrate(&[]);
    report.expect(TOPIC, "equal", &[]);
    report.expect(INSTANCE, "equal", &[]);
}

#[test]
fn a_label_that_is_a_secret_says_so() {
    let project = Project::of(&[
        password("k3j9x8w2m4q7z1pd"),
        (TOPIC, labelled(json!({"p": "k3j9x8w2m4q7z1pd"}))),
    ]);
    let report = project.migrate(&[]);
    assert!(report.finding(TOPIC, "label-changes")["message"].to_string().contains("secret"));
    assert!(!project.files("out").values().any(|text| text.contains("k3j9x8w2m4q7z1pd")));
}

#[test]
fn the_settings_mark_a_value_as_a_secret_or_as_none() {
    let project = Project::of(&[(INSTANCE, instance(json!({"Partner": "PLANTED"})))]);
    project.write("tf2kcc.toml", "version = 1\n[[secret]]\nkeys = ['partn*']");
    assert_no_leak(&project);
    project.migrate(&[]).expect(INSTANCE, "review", &["secret-left-out"]);

    let project = Project::of(&[(INSTANCE, instance(json!({"demo-password": "welcome"})))]);
    for (resources, verdict, codes) in
        [("*.other", "review", &["secret-left-out"][..]), ("*.vm", "equal", &[])]
    {
        let entry =
            format!("[[not_secret]]\nkeys = ['demo-password']\nresources = ['{resources}']");
        project.write("tf2kcc.toml", format!("version = 1\n{entry}"));
        project.migrate(&[]).expect(INSTANCE, verdict, codes);
    }
}

const GENERATED: &str = "q8ZkPLANTEDw3Xv7Jt2Hs9Bm4Rf6";
const JOB: &str = "google_cloud_run_v2_job.export";

fn job(container: Value) -> Value {
    let container = with(json!({"image": "example.com/export"}), container);
    let task = json!({"max_retries": 3, "timeout": "600s", "containers": [container]});
    json!({"id": "projects/acme/locations/europe-west1/jobs/export", "name": "export", "project": "acme", "location": "europe-west1", "template": [{"template": [task]}]})
}

#[test]
fn a_generated_value_is_a_secret_under_any_key() {
    let trigger = |more: Value| {
        let own = json!({"id": "projects/acme/locations/global/triggers/7", "trigger_id": "7", "name": "ci", "project": "acme", "location": "global", "filename": "ci.yaml"});
        ("google_cloudbuild_trigger.ci", with(own, more))
    };
    let backend = json!({"id": "projects/acme/global/backendServices/web", "name": "web", "project": "acme", "custom_request_headers": [format!("X-Edge: {GENERATED}")]});
    // Each is in a project of its own, where it is no copy of another.
    for resource in [
        (JOB, job(json!({"env": [{"name": "PARTNER", "value": GENERATED}]}))),
        (JOB, job(json!({"args": ["--partner", GENERATED]}))),
        (JOB, with(job(json!({})), json!({"annotations": {"example.com/partner": GENERATED}}))),
        (INSTANCE, instance(json!({"partner": GENERATED}))),
        (INSTANCE, instance(json!({"startup-script": format!("set -e\nenrol {GENERATED}\n")}))),
        (TOPIC, labelled(json!({"partner": GENERATED}))),
        trigger(json!({"substitutions": {"_PARTNER": GENERATED}})),
        ("google_compute_backend_service.web", backend),
    ] {
        assert_no_leak(&Project::of(&[resource]));
    }
}

#[test]
fn a_digest_an_id_and_a_name_are_no_secrets() {
    let (commit, suffix) = ("9c1d7e3b5a604f2a8be1c07d93f4a6b25e8d10c7", "k3j9x8w2m4q7z1pd");
    let metadata = json!({
        "git-commit": commit,
        "live": commit,
        "client-id": GENERATED,
        "events": suffix,
        "callback": "https://example.com/webhooks/oauth2callback",
    });
    let project = Project::of(&[
        (INSTANCE, instance(metadata)),
        (TOPIC, crate::topic("acme", &format!("orders-{suffix}"))),
    ]);
    project.migrate(&[]).expect(INSTANCE, "equal", &[]);
}

#[test]
fn a_generated_value_typed_into_a_manifest_is_not_repeated() {
    let project = Project::of(&[(JOB, job(json!({"args": ["--dry-run"]})))]);
    project.edit(&project.migrate(&[]), JOB, |object| {
        object["spec"]["template"]["template"]["containers"][0]["args"] = json!([GENERATED])
    });
    let report = project.verify(&[]).json.to_string();
    assert!(report.contains("(sensitive)") && !report.contains("PLANTED"), "{report}");
}
