//! `plan` and `status`, and the shapes of a folder that a team can sync.

use std::process::Command;

use serde_json::{Value, json};
use tf2kcc_core::manifest::read;
use tf2kcc_core::model::ledger::Phase;

use crate::support::{Project, Ran, attributes, state};
use crate::synced::hand_over;
use crate::topic;

fn subscription(name: &str, topic: &str) -> Value {
    let (id, topic) = (format!("projects/p1/subscriptions/{name}"), topic_id(topic));
    json!({"id": id, "name": name, "project": "p1", "topic": topic, "ack_deadline_seconds": 20})
}

fn topic_id(name: &str) -> String {
    format!("projects/p1/topics/{name}")
}

pub fn grant(topic: &str, member: &str) -> Value {
    let (topic, role) = (topic_id(topic), "roles/pubsub.publisher");
    json!({"id": format!("{topic}/{role}/{member}"), "topic": topic, "project": "p1", "role": role, "member": member})
}

/// Each state has a topic of its own name, and a subscription to another's.
fn estate(subscriptions: &[(&str, &str)], settings: &str) -> Project {
    let project = Project::of(&[]);
    for (name, other) in subscriptions {
        let resources = [
            ("google_pubsub_topic.own", topic("p1", name)),
            ("google_pubsub_subscription.worker", subscription(&format!("{name}-worker"), other)),
            ("google_pubsub_topic_iam_member.a", grant(name, "user:a@example.com")),
            ("google_pubsub_topic_iam_member.b", grant(name, "user:b@example.com")),
        ];
        project.write(&format!("{name}.state"), state(&resources).to_string());
    }
    let states = json!(Vec::from_iter(subscriptions.iter().map(|it| format!("{}.state", it.0))));
    let common = "version = 1\nout = \"kcc\"\nnamespaces = { default = \"team\" }";
    project.write("tf2kcc.toml", format!("{common}\nstates = {states}\n{settings}"));
    succeeds(&project, "migrate --fail-on review");
    project
}

#[track_caller]
fn succeeds(project: &Project, line: &str) -> Ran {
    let output = project.run(&Vec::from_iter(line.split(' ')));
    assert_eq!(output.status, 0, "{}{}", output.stdout, output.stderr);
    output
}

fn listing(project: &Project, command: &str) -> Value {
    serde_json::from_str(&succeeds(project, &format!("{command} kcc --format json")).stdout)
        .unwrap()
}

fn waves(project: &Project) -> Value {
    listing(project, "plan")["waves"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["sources"].clone())
        .collect()
}

const CHAIN: [(&str, &str); 4] = [("app", "net"), ("net", "org"), ("org", "org"), ("web", "net")];

#[test]
fn a_state_comes_after_those_that_it_refers_to() {
    let project = estate(&CHAIN, "");
    assert_eq!(waves(&project), json!([["org.state"], ["net.state"], ["app.state", "web.state"]]));
    let needs = &listing(&project, "plan")["needs"];
    assert_eq!(needs["apis"], json!(["pubsub.googleapis.com"]));
    assert_eq!(needs["roles_by_place"], json!({"projects/p1": ["roles/pubsub.admin"]}));
    assert_eq!((&needs["namespaces"], &needs["secrets"]), (&json!(["team"]), &json!([])));
    let text = succeeds(&project, "plan kcc").stdout;
    assert!(text.contains("tf2kcc handover kcc --include source:org.state\n"), "{text}");
    assert_eq!(waves(&estate(&CHAIN, "references = \"external\"")).as_array().unwrap().len(), 1);
}

#[test]
fn a_cycle_shares_a_wave_and_is_named_with_the_way_out() {
    let project = estate(&[("aaa", "bbb"), ("bbb", "aaa"), ("ccc", "bbb")], "");
    assert_eq!(waves(&project), json!([["aaa.state", "bbb.state"], ["ccc.state"]]));
    let text = succeeds(&project, "plan kcc").stdout;
    assert!(
        text.contains("A cycle: aaa.state and bbb.state") && text.contains("external"),
        "{text}"
    );
}

#[test]
fn secrets_and_a_buckets_project_come_from_the_manifests() {
    let bucket = attributes("examples/acme/terraform.tfstate", "google_storage_bucket.assets");
    let (name, place) =
        (&bucket["name"], format!("projects/{}", bucket["project"].as_str().unwrap()));
    let grant = json!({"id": "b/x", "bucket": name, "role": "roles/storage.objectViewer", "member": "allUsers"});
    let login = json!({"id": "projects/p1/oauthIdpConfigs/oidc.a", "name": "oidc.a", "project": "p1", "client_id": "a", "issuer": "https://example.com", "client_secret": "correct-horse-battery"});
    let project = Project::of(&[
        ("google_storage_bucket.a", bucket.clone()),
        ("google_storage_bucket_iam_member.a", grant),
        ("google_identity_platform_oauth_idp_config.a", login),
    ]);
    project.report(&["migrate", "--state", "state.json", "--out", "kcc", "--namespace", "shop"]);
    let needs = &listing(&project, "plan")["needs"];
    let roles =
        json!({place: ["roles/storage.admin"], "projects/p1": ["roles/firebaseauth.admin"]});
    assert_eq!(needs["roles_by_place"], roles);
    assert!(needs["secrets"][0].as_str().unwrap().starts_with("shop/"), "{needs}");
}

#[test]
fn a_manifest_that_is_gone_is_a_named_gap() {
    let project = estate(&CHAIN, "");
    let file = project.files("kcc").into_keys().find(|it| it.contains("app-worker")).unwrap();
    project.write(&format!("kcc/{file}"), "{");
    assert_eq!(listing(&project, "plan")["unread"], json!([file]));
}

#[test]
fn the_reports_have_the_plan_without_a_folder() {
    let project = estate(&CHAIN, "");
    let markdown = succeeds(&project, "migrate --out new --dry-run --format markdown").stdout;
    assert!(markdown.contains("W2[\"Wave 2: 1 state, 4 resources ready\"] --> W3"), "{markdown}");
    let html = succeeds(&project, "verify kcc --format html").stdout;
    assert!(html.contains("After net.state.") && html.contains("roles/pubsub.admin"));
}

#[test]
fn the_status_needs_the_ledger_alone() {
    let project = estate(&CHAIN, "iam = \"grouped\"");
    std::fs::remove_dir_all(project.path("kcc/manifests")).unwrap();
    let first = &listing(&project, "status")["sources"][0];
    let counts = ["generated", "applied", "adopted", "released"].map(|phase| first[phase].as_u64());
    assert_eq!((&first["source"], counts), (&json!("app.state"), [4, 0, 0, 0].map(Some)));
    assert!(succeeds(&project, "status kcc").stdout.contains("tf2kcc plan kcc"));
    let output = project.run(&["status", "."]);
    assert!(output.status == 2 && output.stderr.contains("has no tf2kcc.lock"));
}

#[test]
fn namespaces_are_written_again_until_they_are_edited() {
    let project = estate(&CHAIN, "");
    succeeds(&project, "plan kcc --write-namespaces");
    succeeds(
        &project,
        "plan kcc --write-namespaces --service-account k@p1.iam.gserviceaccount.com",
    );
    let text = project.read("kcc/setup/namespaces.yaml");
    let objects = read::objects(&text).unwrap();
    assert_eq!(
        Vec::from_iter(objects.iter().map(|it| it.kind())),
        ["Namespace", "ConfigConnectorContext"]
    );
    succeeds(&project, "migrate --check");
    project.write("kcc/setup/namespaces.yaml", format!("{text}# mine\n"));
    let output = project.run(&["plan", "kcc", "--write-namespaces"]);
    assert!(output.status == 2 && project.read("kcc/setup/namespaces.yaml").ends_with("# mine\n"));
}

fn ordering(project: &Project, tool: &str) -> Vec<Value> {
    succeeds(
        project,
        &format!(
            "plan kcc --write-ordering {tool} --repository https://example.com/a.git --path gcp/kcc"
        ),
    );
    let objects = read::objects(&project.read(&format!("kcc/setup/{tool}.yaml"))).unwrap();
    objects.into_iter().map(|it| it.json).collect()
}

#[test]
fn units_are_ordered_and_a_cycle_waits_for_nothing() {
    let project = estate(&[("aaa", "bbb"), ("bbb", "aaa"), ("ccc", "bbb")], "layout = \"source\"");
    let flux = ordering(&project, "flux");
    let after = Value::from_iter(flux[1..].iter().map(|it| it["spec"]["dependsOn"].clone()));
    assert_eq!(after, json!([[], [], [{"name": flux[2]["metadata"]["name"]}]]));
    let path = flux[1]["spec"]["path"].as_str().unwrap().strip_prefix("./gcp/").unwrap();
    assert!(project.path(path).join("kustomization.yaml").exists());
    let wave = |it: &Value| it["metadata"]["annotations"]["argocd.argoproj.io/sync-wave"].clone();
    assert_eq!(
        Value::from_iter(ordering(&project, "argocd").iter().map(wave)),
        json!(["0", "0", "1"])
    );
}

#[test]
fn no_tool_runs_past_a_handover_and_an_outdated_ordering_fails_the_check() {
    let project = estate(&CHAIN[1..3], "layout = \"source\"");
    let runs = |project: &Project| {
        let flux = Vec::from_iter(
            ordering(project, "flux")[1..].iter().map(|it| it["spec"]["suspend"] == false),
        );
        let is_automated = |it: &Value| it["spec"]["syncPolicy"]["automated"].is_object();
        assert_eq!(flux, Vec::from_iter(ordering(project, "argocd").iter().map(is_automated)));
        flux
    };
    assert_eq!(runs(&project), [false, false]);
    succeeds(&project, "migrate --check");

    hand_over(&project, "kcc", Phase::Applied, |file| {
        file.contains("/org") && file.contains("pubsubtopic")
    });
    let stale = project.run(&["migrate", "--check"]);
    assert!(
        stale.status == 1 && stale.stderr.contains("--write-ordering flux"),
        "{}",
        stale.stderr
    );
    assert_eq!(runs(&project), [false, true]);
    let patches = ordering(&project, "flux")[2]["spec"]["patches"].take();
    let kinds =
        Value::from_iter(patches.as_array().unwrap().iter().map(|it| it["target"]["kind"].clone()));
    assert_eq!(kinds, json!(["IAMPolicyMember", "PubSubSubscription"]));
    succeeds(&project, "migrate --check");

    let flux = project.read("kcc/setup/flux.yaml");
    project.write("kcc/setup/flux.yaml", flux.replace("10m", "5m"));
    succeeds(&project, "migrate --check");
    project.write("kcc/setup/flux.yaml", flux.replace("suspend: true", "suspend: false"));
    assert_eq!(project.run(&["migrate", "--check"]).status, 1);
}

#[test]
#[ignore = "needs kustomize"]
fn config_sync_gets_only_what_is_handed_over_and_needs_no_default_namespace() {
    let project = estate(&CHAIN[1..3], "layout = \"source\"");
    project.write(
        "tf2kcc.toml",
        project.read("tf2kcc.toml").replace("namespaces =", "# namespaces ="),
    );
    succeeds(&project, "migrate");
    ordering(&project, "config-sync");
    assert_eq!(kustomize(&project, "kcc/setup/config-sync"), "");

    hand_over(&project, "kcc", Phase::Applied, |file| file.contains("/org"));
    succeeds(&project, "migrate");
    ordering(&project, "config-sync");
    let synced = kustomize(&project, "kcc/setup/config-sync");
    let objects = read::objects(&synced).unwrap();
    assert_eq!(Vec::from_iter(objects.iter().filter_map(|it| it.name().namespace)), ["shop"; 4]);
    assert!(objects.len() == 4 && synced.contains("/namespaces/shop/PubSubTopic/org"), "{synced}");
}

pub fn kustomize(project: &Project, folder: &str) -> String {
    let output = Command::new("kustomize").arg("build").arg(project.path(folder)).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_finding_points_at_the_top_of_a_patch() {
    let project = Project::of(&[]);
    for name in ["app", "web"] {
        let rule = json!({"action": [{"type": "Delete"}], "condition": [{"age": 30}]});
        let bucket = json!({"id": name, "name": name, "project": "p1", "location": "EU", "lifecycle_rule": [rule]});
        let resources = [("google_storage_bucket.own", bucket)];
        project.write(&format!("{name}.state"), state(&resources).to_string());
    }
    let settings = r#"version = 1
        out = "kcc"
        states = ["app.state", "web.state"]
        layout = "source"
        overlays = { site = ["app*", "web*"] }
        accept = [{ code = "needs-refresh", select = ["kind:StorageBucket"], reason = "Known." }]"#;
    project.write("tf2kcc.toml", settings);
    let report = succeeds(&project, "migrate --fail-on review --format json").stdout;
    let report: Value = serde_json::from_str(&report).unwrap();
    assert!(project.path("kcc/bases/site").exists());
    let file = "manifests/app-state/storagebucket-app.yaml";
    assert_eq!(report["resources"][0]["findings"][0]["location"], json!({"file": file, "line": 1}));
}

#[test]
#[ignore = "needs kustomize"]
fn kustomize_builds_each_unit_and_overlay_to_what_was_verified() {
    let overlays = "layout = \"source\"\noverlays = { site = [\"app*\", \"web*\"] }";
    let grouped = format!("{overlays}\niam = \"grouped\"");
    for settings in
        ["layout = \"source\"", "layout = \"project\"", "layout = \"module\"", overlays, &grouped]
    {
        let project = estate(&CHAIN, settings);
        assert_eq!(project.path("kcc/bases/site").exists(), settings.contains("overlays"));
        let files = project.files("kcc/manifests").into_keys();
        let units = Vec::from_iter(
            files.filter_map(|it| Some(it.strip_suffix("/kustomization.yaml")?.to_owned())),
        );
        assert!(!units.is_empty(), "{settings}");
        for unit in units {
            project.write(
                &format!("units/{unit}.yaml"),
                kustomize(&project, &format!("kcc/manifests/{unit}")),
            );
        }
        project.write("root/all.yaml", kustomize(&project, "kcc/manifests"));
        hand_over(&project, "kcc", Phase::Adopted, |_| true);
        ordering(&project, "config-sync");
        let synced = kustomize(&project, "kcc/setup/config-sync");
        assert!(
            synced.contains(
                "depends-on: pubsub.cnrm.cloud.google.com/namespaces/team/PubSubTopic/net"
            )
        );
        project.write("synced/all.yaml", synced);
        for built in ["units", "root", "synced"] {
            let report = project.report(&["verify", built]);
            let equal = report.entries().iter().filter(|it| it["verdict"] == "equal");
            assert_eq!((equal.count(), report.entries().len()), (16, 16), "{built} of {settings}");
        }
    }
}

#[test]
fn the_plan_says_what_stays_behind_and_which_states_can_go() {
    let project = Project::of(&[]);
    let object =
        ("google_storage_bucket_object.logo", json!({"id": "assets-logo.png", "name": "logo.png"}));
    let key = json!({"id": "projects/p1/serviceAccounts/ci@p1.iam.gserviceaccount.com/keys/1", "service_account_id": "ci@p1.iam.gserviceaccount.com"});
    let own = |name| ("google_pubsub_topic.own", topic("p1", name));
    let mut reader = state(&[
        own("app"),
        ("google_service_account_key.ci", key),
        ("helm_release.web", json!({"id": "web"})),
    ]);
    reader["resources"].as_array_mut().unwrap().push(json!({
        "mode": "data", "type": "terraform_remote_state", "name": "net",
        "instances": [{"attributes": {"backend": "local", "config": {"path": "net.tfstate"}}}],
    }));
    for (name, mut state) in [
        ("app", reader),
        ("files", state(&[object])),
        ("free", state(&[own("free"), ("random_id.suffix", json!({"id": "ab"}))])),
        ("net", state(&[own("net")])),
    ] {
        state["lineage"] = name.into();
        project.write(&format!("{name}.tfstate"), state.to_string());
    }
    project.write("tf2kcc.toml", "version = 1\nout = 'kcc'\nstates = ['*.tfstate']");
    succeeds(&project, "migrate --fail-on never");
    let plan = listing(&project, "plan");
    let states =
        plan["waves"].as_array().unwrap().iter().flat_map(|it| it["states"].as_array().unwrap());
    let retired = states.filter(|it| it["can_be_retired"] == true).map(|it| &it["source"]);
    assert_eq!(Vec::from_iter(retired), ["free.tfstate"]);
    succeeds(&project, "plan")
        .says("It must stay, for 1 google_service_account_key, 1 helm_release.")
        .says("It must stay, for the outputs read by app.tfstate.")
        .says("1 google_storage_bucket_object: Config Connector manages buckets, not the objects in them. Upload")
        .says("1 helm_release: It is not a Google Cloud resource. Move it");
}
