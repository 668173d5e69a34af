//! `--refresh`: the state, the cloud and the manifest.

use super::*;

const ADDRESS: &str = "google_pubsub_topic.orders";
const REFRESH: [&str; 3] = ["--state", "state.json", "--refresh"];

fn stated_topic() -> Project {
    let attributes = json!({
        "id": "projects/acme/topics/orders", "name": "orders", "project": "acme",
        "message_retention_duration": "600s", "labels": {}, "effective_labels": {"team": "shop"},
    });
    Project::of(&[(ADDRESS, attributes)])
}

fn live_topic(retention: &str) -> Server {
    let labels = json!({"team": "shop", "managed-by-cnrm": "true"});
    let changes = json!({"messageRetentionDuration": retention, "labels": labels});
    serve(json!({&TOPIC[2..]: support::with(topic(), changes)}))
}

#[test]
fn drift_shows_both_values_and_the_manifest_takes_the_live_one() {
    let project = stated_topic();
    migrate(&project, &live_topic("600s"), &REFRESH).expect(ADDRESS, "equal", &[]);
    let server = live_topic("900s");
    let stale = project.verify(&["--refresh", "--endpoint", &server.url]);
    assert_eq!(stale.entry(ADDRESS)["verdict"], "blocked");
    let report = migrate(&project, &server, &REFRESH);
    report.expect(ADDRESS, "review", &["drift"]);
    let drift = report.finding(ADDRESS, "drift");
    assert_eq!([&drift["source_value"], &drift["live_value"]], ["600s", "900s"]);
    assert_eq!(project.spec(&report, ADDRESS)["messageRetentionDuration"], "900s");
}

#[test]
fn drift_shows_neither_version_of_an_unmarked_secret() {
    let labels = json!({"effective_labels": {"db-password": "planted-old"}});
    let stated = json!({"id": "projects/acme/topics/orders", "name": "orders", "project": "acme"});
    let project = Project::of(&[(ADDRESS, support::with(stated, labels))]);
    let live = support::with(topic(), json!({"labels": {"db-password": "planted-new"}}));
    let report = migrate(&project, &serve(json!({&TOPIC[2..]: live})), &REFRESH);
    report.finding(ADDRESS, "drift");
    assert!(!report.json.to_string().contains("planted"), "{:#}", report.json);
}

#[test]
fn what_is_gone_or_unread_is_blocked_and_keeps_its_file() {
    for (status, code) in [(404, "gone"), (403, "unread")] {
        let project = stated_topic();
        let report =
            migrate(&project, &Server::start(move |_, _| error(status, json!({}))), &REFRESH);
        report.expect(ADDRESS, "blocked", &[code]);
        assert!(report.file(ADDRESS).starts_with("blocked/"));
    }
}

#[test]
fn the_settings_file_names_live_sources_too() {
    let (project, server) = (stated_topic(), live_topic("900s"));
    let settings =
        format!("version = 1\nstates = ['state.json']\nrefresh = true\nresources = ['{TOPIC}x']");
    project.write("tf2kcc.toml", settings);
    let report = migrate(&project, &server, &[]);
    report.expect(ADDRESS, "review", &["drift"]);
    report.expect(&format!("{TOPIC}x"), "blocked", &["gone"]);
}

#[test]
fn grants_are_checked_against_one_read_of_their_policy() {
    let grant = |own| {
        support::with(json!({"project": "acme", "topic": "projects/acme/topics/orders"}), own)
    };
    let project = Project::of(&[
        (
            "google_pubsub_topic_iam_member.held",
            grant(json!({"role": "roles/a", "member": "user:Ann@example.com"})),
        ),
        (
            "google_pubsub_topic_iam_member.revoked",
            grant(json!({"role": "roles/a", "member": "user:bo@example.com"})),
        ),
        (
            "google_pubsub_topic_iam_binding.grown",
            grant(json!({"role": "roles/b", "members": ["domain:a.example"]})),
        ),
    ]);
    let server = serve(json!({format!("{}:getIamPolicy", &TOPIC[2..]): {"bindings": [
        {"role": "roles/a", "members": ["user:ann@example.com"]},
        {"role": "roles/a", "members": ["user:bo@example.com"], "condition": {"title": "t", "expression": "false"}},
        {"role": "roles/b", "members": ["domain:a.example", "domain:b.example"]},
    ]}}));
    let report = migrate(&project, &server, &REFRESH);
    report.expect("google_pubsub_topic_iam_member.held", "equal", &[]);
    report.expect("google_pubsub_topic_iam_member.revoked", "blocked", &["gone"]);
    let drift = report.finding("google_pubsub_topic_iam_binding.grown", "drift");
    assert_eq!(drift["live_value"], json!(["domain:b.example"]));
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn secrets_that_drift_are_in_no_file() {
    let address = "google_cloud_run_v2_service.api";
    let path = "projects/acme/locations/eu/services/api";
    let containers = |password, level| {
        let variables = [("DB_PASSWORD", password), ("LEVEL", level)];
        json!([{"image": "api", "env": variables.map(|(name, value)| json!({"name": name, "value": value}))}])
    };
    let template = json!([{"containers": containers("old-hunter2", "info")}]);
    let attributes = json!({"id": path, "name": "api", "project": "acme", "location": "eu", "template": template});
    let project = Project::of(&[(address, attributes)]);
    let answer =
        json!({"name": path, "template": {"containers": containers("new-hunter2", "debug")}});
    let report =
        migrate(&project, &serve(json!({format!("run.googleapis.com/{path}"): answer})), &REFRESH);
    assert!(report.finding(address, "drift")["live_value"].to_string().contains("debug"));
    for (file, text) in project.files("out") {
        assert!(!text.contains("hunter2"), "{file}: {text}");
    }
}

#[test]
fn what_the_api_does_not_return_stays() {
    let (address, path) = ("google_compute_instance.vm", "projects/acme/zones/eu-a/instances/vm");
    let project = Project::of(&[(
        address,
        json!({
            "id": path, "name": "vm", "project": "acme", "zone": "eu-a", "machine_type": "e2-small",
            "metadata": {}, "metadata_startup_script": "echo hello",
            "boot_disk": [{"source": "projects/acme/zones/eu-a/disks/vm", "initialize_params": [{"size": 10}]}],
        }),
    )]);
    let link =
        |rest| format!("https://www.googleapis.com/compute/beta/projects/acme/zones/eu-a/{rest}");
    let answer = json!({
        "name": "vm", "machineType": link("machineTypes/e2-small"), "status": "RUNNING",
        "metadata": {"items": [{"key": "startup-script", "value": "echo hello"}]},
        "disks": [{"boot": true, "source": link("disks/vm")}],
    });
    let report = migrate(
        &project,
        &serve(json!({format!("compute.googleapis.com/{path}"): answer})),
        &REFRESH,
    );
    assert!(report.findings(address).iter().all(|it| it["code"] != "drift"), "{:#}", report.json);
    assert!(project.spec(&report, address).to_string().contains("echo hello"));
}

#[test]
fn what_the_provider_makes_of_an_answer_is_no_difference_from_it() {
    let cluster = "projects/acme/locations/us-east1/clusters/main";
    let address = "projects/acme/global/addresses/main";
    for (terraform_type, stated, path, answer) in [
        (
            "google_sql_database_instance",
            json!({"id": "main", "region": "us-east1", "database_version": "POSTGRES_16",
                "settings": [{"tier": "db-f1-micro", "data_cache_config": [{"data_cache_enabled": false}]}]}),
            "sqladmin.googleapis.com/projects/acme/instances/main".to_owned(),
            json!({"region": "us-east1", "databaseVersion": "POSTGRES_16", "settings": {"tier": "db-f1-micro"}}),
        ),
        (
            "google_container_cluster",
            json!({"id": cluster, "location": "us-east1",
                "master_auth": [{"client_certificate_config": [{"issue_client_certificate": false}]}]}),
            format!("container.googleapis.com/{cluster}"),
            json!({"location": "us-east1", "masterAuth": {"clusterCaCertificate": "Y2E="}}),
        ),
        (
            "google_compute_global_address",
            json!({"id": address}),
            format!("compute.googleapis.com/{address}"),
            json!({"networkTier": "PREMIUM"}),
        ),
    ] {
        let (address, named) = (format!("{terraform_type}.a"), json!({"name": "main"}));
        let stated = support::with(stated, json!({"name": "main", "project": "acme"}));
        let project = Project::of(&[(&address, stated)]);
        project.migrate(&[]);
        let server = serve(json!({path: support::with(answer, named)}));
        let report = project.verify(&["--refresh", "--endpoint", &server.url]);
        let codes = ["value-differs", "immutable-differs", "unknown-api-field", "gone", "unread"];
        let differs = |finding: &&Value| codes.iter().any(|code| finding["code"] == *code);
        assert_eq!(report.findings(&address).iter().find(differs), None);
    }
}

#[test]
fn a_service_of_cloud_runs_first_version_is_read_in_the_second() {
    const SERVICE: &str = "google_cloud_run_service.web";
    let annotations = json!({"run.googleapis.com/container-dependencies": "{}", "autoscaling.knative.dev/maxScale": "4"});
    let stated = json!({
        "id": "locations/europe-west1/namespaces/acme/services/web", "name": "web", "project": "acme", "location": "europe-west1",
        "template": [{"metadata": [{"annotations": annotations}], "spec": [{"containers": [{"image": "web:1"}]}]}],
    });
    let container =
        json!({"image": "web:1", "dependsOn": ["proxy"], "resources": {"cpuIdle": true}});
    let live = json!({"template": {"scaling": {"maxInstanceCount": 4}, "containers": [container]}});
    let server = serve(
        json!({"run.googleapis.com/projects/acme/locations/europe-west1/services/web": live}),
    );
    let project = Project::of(&[(SERVICE, stated)]);
    project.migrate(&[]).finding(SERVICE, "not-restated");
    // The second run has only what the ledger has kept of the read.
    for report in [migrate(&project, &server, &REFRESH), project.migrate(&[])] {
        report.expect(SERVICE, "equal", &[]);
        assert_eq!(
            project.spec(&report, SERVICE)["template"]["containers"][0]["dependsOn"],
            json!(["proxy"])
        );
    }
}

#[test]
fn a_service_is_not_equal_if_the_write_would_change_its_template() {
    const SERVICE: &str = "google_cloud_run_v2_service.web";
    const NAME: &str = "projects/acme/locations/europe-west1/services/web";
    let template = json!({"containers": [{"image": "web:1"}]});
    let stated = json!({"id": NAME, "name": "web", "project": "acme", "location": "europe-west1", "template": [template]});
    let verdict = |change: fn(&mut serde_json::Value)| {
        let mut live = json!({"template": template});
        change(&mut live);
        let server = serve(json!({format!("run.googleapis.com/{NAME}"): live}));
        let report = migrate(&Project::of(&[(SERVICE, stated.clone())]), &server, &REFRESH);
        report.entry(SERVICE)["verdict"].clone()
    };
    assert_eq!(verdict(|_| {}), "equal");
    assert_eq!(verdict(|it| it["template"]["client"] = "gcloud".into()), "blocked");
    assert_eq!(verdict(|it| it["template"]["healthCheckDisabled"] = true.into()), "blocked");
    assert_eq!(verdict(|it| it["client"] = "gcloud".into()), "review");
}

#[test]
fn a_default_that_the_provider_fills_in_is_no_drift() {
    const INSTANCE: &str = "google_sql_database_instance.main";
    let drifts = |edition: &str| {
        let settings = json!([{"tier": "db-f1-micro", "edition": edition}]);
        let stated = json!({"id": "main", "name": "main", "project": "acme", "settings": settings});
        let live = json!({"name": "main", "settings": {"tier": "db-f1-micro"}});
        let server = serve(json!({"sqladmin.googleapis.com/projects/acme/instances/main": live}));
        let report = migrate(&Project::of(&[(INSTANCE, stated)]), &server, &REFRESH);
        report
            .findings(INSTANCE)
            .iter()
            .any(|it| it["code"] == "drift" && it["field"] == "settings.edition")
    };
    assert_eq!([drifts("ENTERPRISE"), drifts("ENTERPRISE_PLUS")], [false, true]);
}

#[test]
fn a_set_whose_order_the_controller_minds_gets_the_order_of_gcp() {
    let regions = |all: [&str; 2]| json!([{"allowed_persistence_regions": all}]);
    let stated = json!({
        "id": "projects/acme/topics/orders", "name": "orders", "project": "acme",
        "message_storage_policy": regions(["europe-west1", "us-east1"]),
    });
    let project = Project::of(&[(ADDRESS, stated)]);
    let unread = project.migrate(&[]);
    let message = unread.finding(ADDRESS, "needs-refresh")["message"].as_str().unwrap();
    assert!(message.contains("the order of spec.messageStoragePolicy.allowedPersistenceRegions"));
    let policy = json!({"allowedPersistenceRegions": ["us-east1", "europe-west1"]});
    let server = serve(
        json!({&TOPIC[2..]: support::with(topic(), json!({"messageStoragePolicy": policy}))}),
    );
    for report in [migrate(&project, &server, &REFRESH), project.migrate(&[])] {
        report.expect(ADDRESS, "equal", &[]);
        assert_eq!(project.spec(&report, ADDRESS)["messageStoragePolicy"], policy);
    }
}

#[test]
fn what_is_only_a_name_needs_no_read() {
    const AGENT: &str = "google_project_service_identity.pubsub";
    let stated = json!({"id": "projects/acme/services/pubsub.googleapis.com", "project": "acme", "service": "pubsub.googleapis.com"});
    migrate(&Project::of(&[(AGENT, stated)]), &serve(json!({})), &REFRESH).expect(
        AGENT,
        "equal",
        &[],
    );
}
