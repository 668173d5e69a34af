//! What stops a handover before anything is applied.

use serde_json::{Value, json};

use crate::rig::api_server::{ADMIN, API, GUEST};
use crate::rig::{ASSETS, GRANT, LOGS, SHOP, SUBSCRIPTION, TOPIC, WEB, World, eventually};

/// The handover must fail with these words, and leave the cluster, GCP and the ledger as they were.
#[track_caller]
fn assert_refused(world: &World, flags: &str, code: i32, words: &str) {
    let (objects, ledger) = (world.objects().len(), world.read("out/tf2kcc.lock"));
    world.gcp.take_writes();
    world.tf2kcc(&format!("handover out {flags}")).exits(code).says(words);
    assert_eq!((world.objects().len(), world.read("out/tf2kcc.lock")), (objects, ledger));
    assert_eq!(world.gcp.take_writes().len(), 0);
}

fn manifest(world: &World, kind: &str) -> Value {
    world.manifests().into_iter().find(|object| object["kind"] == kind).unwrap()
}

#[test]
#[ignore = "needs kube-apiserver, etcd, terraform, TF2KCC_PLUGIN_DIR and TF2KCC_SHARED"]
fn nothing_is_applied_without_consent() {
    let world = World::migrated("consent");
    assert_refused(&world, "--dry-run", 0, "PubSubSubscription consent/");
    assert_refused(&world, "", 2, "give --yes");
    assert_refused(
        &world,
        "--yes --field-manager cnrm-controller-manager",
        2,
        "Config Connector ignores",
    );
}

#[test]
#[ignore = "needs kube-apiserver, etcd, terraform, TF2KCC_PLUGIN_DIR and TF2KCC_SHARED"]
fn the_cluster_must_be_reachable_and_take_the_credentials() {
    let world = World::migrated("reach");
    assert_refused(&world, "--yes --context other", 2, "cannot use the kubeconfig");
    world.use_cluster(&API.url, json!({"token": "wrong"}));
    assert_refused(&world, "--yes", 2, "sign in again");

    // A server of this test's own that hangs up on everyone.
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    world.use_cluster(
        &format!("https://{}", listener.local_addr().unwrap()),
        json!({"token": ADMIN}),
    );
    std::thread::spawn(move || listener.incoming().for_each(drop));
    assert_refused(&world, "--yes", 2, "the cluster does not answer");

    let api_version = "client.authentication.k8s.io/v1";
    let credential =
        json!({"apiVersion": api_version, "kind": "ExecCredential", "status": {"token": ADMIN}});
    world.write("credential.json", credential.to_string());
    let exec = json!({"apiVersion": api_version, "command": "cat", "args": ["credential.json"], "interactiveMode": "Never"});
    world.use_cluster(&API.url, json!({"exec": exec}));
    world.tf2kcc("handover out --yes --context test --kubeconfig kubeconfig").exits(0);
    assert_eq!(world.in_phase("adopted"), SHOP);
}

#[test]
#[ignore = "needs kube-apiserver, etcd, terraform, TF2KCC_PLUGIN_DIR and TF2KCC_SHARED"]
fn the_namespace_must_run_the_controller_that_was_verified() {
    let world = World::migrated("context");
    assert_refused(&world, "--yes --namespace nowhere", 1, "the namespace nowhere does not exist");
    API.set_context("context", json!({"actuationMode": "Paused"}));
    assert_refused(&world, "--yes", 1, "Config Connector is paused in context");
    let overrides = json!({"StorageBucket.storage.cnrm.cloud.google.com": "direct"});
    let context =
        API.set_context("context", json!({"experiments": {"controllerOverrides": overrides}}));
    assert_refused(&world, "--yes", 1, "gives StorageBucket to the `direct` controller");
    API.must("DELETE", &API.path_of(&context), None);
    assert_refused(&world, "--yes", 1, "has no ConfigConnectorContext");
}

#[test]
#[ignore = "needs kube-apiserver, etcd, terraform, TF2KCC_PLUGIN_DIR and TF2KCC_SHARED"]
fn hazards_are_judged_for_the_installed_release() {
    let world = World::migrated("old");
    // That release fails on the `lifecycleRule: []` that these buckets' manifests have.
    API.set_context("old", json!({"version": "1.70.0"}));
    world
        .tf2kcc("handover out --yes")
        .exits(1)
        .says("Config Connector 1.70.0")
        .says("lifecycleRule");
    assert_eq!(world.in_phase("generated"), [ASSETS, LOGS]);
    assert_eq!(world.in_phase("adopted"), [WEB, GRANT, SUBSCRIPTION, TOPIC]);
}

#[test]
#[ignore = "needs kube-apiserver, etcd, terraform, TF2KCC_PLUGIN_DIR and TF2KCC_SHARED"]
fn rights_in_one_namespace_are_needed_and_are_enough() {
    let world = World::migrated("rights");
    world.use_cluster(&API.url, json!({"token": GUEST}));
    let rbac = "/apis/rbac.authorization.k8s.io/v1/namespaces/rights";
    let rules = |verbs: Value| {
        let groups = ["core", "compute", "iam", "pubsub", "storage"]
            .map(|service| format!("{service}.cnrm.cloud.google.com"));
        json!({"metadata": {"name": "guest"}, "rules": [{"apiGroups": groups, "resources": ["*"], "verbs": verbs}]})
    };
    API.create(&format!("{rbac}/roles"), rules(json!(["get", "list"])));
    API.create(
        &format!("{rbac}/rolebindings"),
        json!({
            "metadata": {"name": "guest"},
            "roleRef": {"kind": "Role", "name": "guest"},
            "subjects": [{"kind": "User", "name": GUEST}],
        }),
    );
    assert_refused(&world, "--yes", 2, "cannot tell which release of Config Connector");
    assert_refused(
        &world,
        "--yes --kcc-version 1.155.1",
        1,
        "you may not create, patch StorageBucket objects in rights",
    );

    API.must(
        "PUT",
        &format!("{rbac}/roles/guest"),
        Some(&rules(json!(["get", "list", "create", "patch"]))),
    );
    world
        .tf2kcc("handover out --yes --kcc-version 1.155.1")
        .exits(0)
        .says("may not list objects in all namespaces");
    world.tf2kcc("rollback out --yes").exits(1).says("you may not delete");
    assert_eq!(world.objects().len(), SHOP.len());
}

#[test]
#[ignore = "needs kube-apiserver, etcd, terraform, TF2KCC_PLUGIN_DIR and TF2KCC_SHARED"]
fn no_other_object_may_have_the_name_or_the_resource() {
    let world = World::migrated("claims");
    API.create_namespace("claims-rival");
    let mut rival = manifest(&world, "PubSubTopic");
    rival["metadata"]["namespace"] = "claims-rival".into();
    rival["metadata"]["name"] = "rival".into();
    API.apply(&rival, "someone");
    assert_refused(
        &world,
        "--yes",
        1,
        "PubSubTopic claims-rival/rival already claims the same cloud resource",
    );
    API.must("DELETE", &API.path_of(&rival), None);

    // The same grant, spelt through an object of another namespace.
    let mut grant = manifest(&world, "IAMPolicyMember");
    grant["metadata"]["namespace"] = "claims-rival".into();
    grant["spec"]["resourceRef"] =
        json!({"apiVersion": rival["apiVersion"], "kind": "PubSubTopic", "name": "rival"});
    API.apply(&rival, "someone");
    API.apply(&grant, "someone");
    assert_refused(&world, "--yes", 1, "IAMPolicyMember claims-rival/");
    API.must("DELETE", &API.path_of(&rival), None);
    API.must("DELETE", &API.path_of(&grant), None);

    let mut namesake = manifest(&world, "ComputeBackendService");
    namesake["spec"]["resourceID"] = "another".into();
    API.apply(&namesake, "someone");
    world.wait_until_ready();
    assert_refused(&world, "--yes", 1, "already stands for another cloud resource");
    world.tf2kcc("handover out --yes --keep-going").exits(1);
    assert_eq!(world.in_phase("generated"), [WEB]);
    assert_eq!(world.in_phase("adopted").len(), 5);
}

#[test]
#[ignore = "needs kube-apiserver, etcd, terraform, TF2KCC_PLUGIN_DIR and TF2KCC_SHARED"]
fn an_admission_rule_is_met_in_the_dry_run() {
    let world = World::migrated("admission");
    let admission = "/apis/admissionregistration.k8s.io/v1";
    let rule = json!({"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE"], "resources": ["pubsubsubscriptions"]});
    let only_here = json!({"matchLabels": {"kubernetes.io/metadata.name": "admission"}});
    API.create(
        &format!("{admission}/validatingadmissionpolicies"),
        json!({
            "metadata": {"name": "frozen"},
            "spec": {
                "matchConstraints": {"resourceRules": [rule], "namespaceSelector": only_here},
                "validations": [{"expression": "false", "message": "subscriptions are frozen"}],
            },
        }),
    );
    let binding = json!({"metadata": {"name": "frozen"}, "spec": {"policyName": "frozen", "validationActions": ["Deny"]}});
    API.create(&format!("{admission}/validatingadmissionpolicybindings"), binding);
    let subscription = manifest(&world, "PubSubSubscription");
    eventually("the rule is in force", || {
        API.try_apply(&subscription, "dryRun=All&fieldManager=test").0 == 422
    });
    assert_refused(&world, "--yes", 1, "subscriptions are frozen");
}

#[test]
#[ignore = "needs kube-apiserver, etcd, terraform, TF2KCC_PLUGIN_DIR and TF2KCC_SHARED"]
fn what_a_wave_refers_to_must_be_there() {
    let world = World::migrated("needs");
    assert_refused(
        &world,
        &format!("--yes --include {SUBSCRIPTION}"),
        1,
        "neither in this wave nor in the cluster",
    );
}

#[test]
#[ignore = "needs kube-apiserver, etcd and TF2KCC_SHARED"]
fn a_secret_must_be_there_with_its_keys() {
    let world = World::new("secrets");
    API.install(["ComputeSSLCertificate"]);
    let attributes = json!({
        "id": "projects/secrets/global/sslCertificates/site",
        "project": "secrets",
        "name": "site",
        "certificate": "the certificate",
        "private_key": "the private key",
    });
    let resource = json!({
        "mode": "managed",
        "type": "google_compute_ssl_certificate",
        "name": "site",
        "provider": "provider.google",
        "instances": [{"attributes": attributes}],
    });
    world.write("site.tfstate", json!({"version": 4, "resources": [resource]}).to_string());
    let migrate = "migrate --state site.tfstate --out out --format json";
    let report: Value = serde_json::from_str(&world.tf2kcc(migrate).exits(0).stdout).unwrap();
    let findings = report["resources"][0]["findings"].as_array().unwrap();
    let values: Value =
        findings.iter().filter_map(|finding| finding.get("fingerprint").cloned()).collect();
    let acceptance =
        format!("code = 'secret-needed'\nresources = ['*']\nvalues = {values}\nreason = 'known'");
    world.write("tf2kcc.toml", format!("version = 1\n[[accept]]\n{acceptance}\n"));
    world.tf2kcc(migrate).exits(0);

    let (flags, secrets) = ("--dry-run --without-gcp", "/api/v1/namespaces/secrets/secrets");
    let name = report["secrets"][0]["name"].as_str().unwrap();
    assert_refused(&world, flags, 1, "the key `certificate` of the Secret");
    API.create(secrets, json!({"metadata": {"name": name}, "stringData": {"certificate": "a"}}));
    assert_refused(&world, flags, 1, "the key `privateKey` of the Secret");
    API.must(
        "PATCH",
        &format!("{secrets}/{name}"),
        Some(&json!({"stringData": {"privateKey": "b"}})),
    );
    assert_refused(&world, flags, 0, "The API server accepts these");
}

#[test]
#[ignore = "needs kube-apiserver, etcd, terraform, TF2KCC_PLUGIN_DIR and TF2KCC_SHARED"]
fn a_value_that_the_state_lacks_and_adoption_keeps_holds_back_only_an_edited_manifest() {
    let world = World::new("unstated");
    world.add_shop("shop/terraform.tfstate", &world.project);
    let state = world.read("shop/terraform.tfstate");
    let lacking = regex::Regex::new(r#""ack_deadline_seconds": *\d+,"#).unwrap();
    assert!(lacking.is_match(&state));
    world.write("old.tfstate", &*lacking.replace_all(&state, ""));
    world.tf2kcc("migrate --state old.tfstate --out out").exits(0);
    world.tf2kcc("handover out --dry-run").exits(0);
    let (file, text) = world
        .files("out")
        .into_iter()
        .find(|(_, it)| it.contains("kind: PubSubSubscription"))
        .unwrap();
    world.write(&format!("out/{file}"), format!("{text}# edited\n"));
    world.tf2kcc("handover out --dry-run").exits(1).says("not-stated");
}
