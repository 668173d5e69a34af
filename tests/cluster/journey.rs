//! From `terraform apply` to Config Connector and back, with the real Google provider.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::rig::api_server::text;
use crate::rig::gcp::Resources;
use crate::rig::{ASSETS, GRANT, LOGS, NONE, Quirk, Ran, SHOP, SUBSCRIPTION, TOPIC, WEB, World};

const ONE_SHOT: &str = "migrate --state shop --out out --handover --config shop --yes";

#[test]
#[ignore = "needs kube-apiserver, etcd, terraform, TF2KCC_PLUGIN_DIR and TF2KCC_SHARED"]
fn there_and_back_with_terraform() {
    there_and_back("terraform");
}

#[test]
#[ignore = "needs kube-apiserver, etcd, tofu, TF2KCC_PLUGIN_DIR and TF2KCC_SHARED"]
fn there_and_back_with_opentofu() {
    there_and_back("tofu");
}

#[test]
#[ignore = "needs kube-apiserver, etcd, terraform, TF2KCC_PLUGIN_DIR and TF2KCC_SHARED"]
fn after_init_the_runbook_needs_no_folder_and_no_state() {
    let world = World::new("runbook");
    world.add_shop("shop/terraform.tfstate", &world.project);
    world.init_shop("terraform");
    let files =
        || crate::support::scratch::files_under(&world.path(""), |name| !name.starts_with('.'));
    let as_json = |command: &str| {
        let ran = world.tf2kcc(&format!("{command} --format json")).exits(0);
        assert!(serde_json::from_str::<Value>(&ran.stdout).is_ok(), "{command}: {}", ran.text);
    };
    let step = |command: &str| {
        let before = (files(), world.objects().len());
        as_json(&format!("{command} --dry-run"));
        assert!(
            (files(), world.objects().len()) == before,
            "{command} --dry-run has changed something"
        );
        as_json(command);
    };
    ["init --out out", "migrate", "plan --write-namespaces --namespace runbook"]
        .into_iter()
        .for_each(step);
    ["migrate --check", "release --preview"].into_iter().for_each(as_json);
    ["handover --yes", "doctor --fix", "release --write"].into_iter().for_each(step);
    world.run("terraform", "-chdir=shop apply -auto-approve").exits(0);
    assert_eq!(google_resources(&world), NONE);
    ["status", "migrate", "merge"].into_iter().for_each(as_json);
    assert_eq!(world.in_phase("released"), SHOP);
    step("rollback --yes");
    assert_eq!(world.in_phase("generated"), SHOP);
}

fn there_and_back(tool: &str) {
    let world = World::new(tool);
    world.apply_shop(tool);
    let created = world.gcp.cloud().resources.clone();
    world.gcp.take_writes();

    let one_shot = world.tf2kcc(&format!("{ONE_SHOT} --tool {tool}")).exits(0);
    assert_eq!(google_resources(&world), SHOP, "tf2kcc itself never applies");
    run_printed_apply(&world, &one_shot, tool);
    assert_eq!(google_resources(&world), NONE);
    assert_eq!(world.in_phase("adopted"), SHOP, "no run has seen the state since");
    world.tf2kcc(&format!("release out --config shop --write --no-plan --tool {tool}")).exits(0);
    assert_eq!(world.in_phase("released"), SHOP);
    world.run(tool, "-chdir=shop plan -detailed-exitcode").exits(0);
    assert_applied_server_side(&world.objects());
    assert_only_labels_were_written(&world, &created);

    world.tf2kcc(&format!("rollback out --yes --tool {tool}")).exits(0);
    assert_eq!(world.objects(), [] as [Value; 0]);
    assert_eq!(world.in_phase("generated"), SHOP);
    assert_eq!(world.gcp.take_writes().len(), 0);
    world.run(tool, "-chdir=shop plan -out back.plan").exits(0);
    assert_only_imports(&world.run(tool, "-chdir=shop show -json back.plan").exits(0).stdout);
    world.run(tool, "-chdir=shop apply back.plan").exits(0);
    assert_eq!(google_resources(&world), SHOP);
    assert!(world.gcp.take_writes().iter().all(|write| write.method == "PATCH"));
    assert!(world.gcp.cloud().resources.keys().eq(created.keys()));
}

#[test]
#[ignore = "needs kube-apiserver, etcd, terraform, TF2KCC_PLUGIN_DIR and TF2KCC_SHARED"]
fn what_fails_stays_with_terraform() {
    let (world, one_shot) = hand_over_with("failing", Quirk::Fail("permission denied"));
    run_printed_apply(&world, &one_shot.says("UpdateFailed: permission denied"), "terraform");
    assert_eq!(google_resources(&world), [LOGS]);
}

#[test]
#[ignore = "needs kube-apiserver, etcd, terraform, TF2KCC_PLUGIN_DIR and TF2KCC_SHARED"]
fn what_the_controller_changes_stays_with_terraform() {
    let change = Quirk::Change(json!({"storageClass": "NEARLINE"}));
    let (world, one_shot) = hand_over_with("changing", change);
    // The plan would undo the change while Config Connector still holds the bucket.
    one_shot.says("it has changed in GCP: storageClass").says("Do not apply this plan");
    world.tf2kcc(&format!("rollback out --yes --include '{LOGS}'")).exits(0);
    world
        .run("terraform", "-chdir=shop apply -auto-approve")
        .exits(0)
        .says("0 added, 1 changed, 0 destroyed");
    assert_eq!(google_resources(&world), [LOGS]);
    assert_eq!(world.gcp.cloud().resources["b/changing-project-logs"]["storageClass"], "STANDARD");
}

/// Runs the one shot with a controller that treats one of the two buckets badly.
fn hand_over_with(name: &str, quirk: Quirk) -> (World, Ran) {
    let world = World::new(name);
    world.add_shop("shop/terraform.tfstate", &world.project);
    world.init_shop("terraform");
    world.controller.set_quirk(&format!("{}-logs", world.project), Some(quirk));
    let one_shot = world.tf2kcc(&format!("{ONE_SHOT} --tool terraform --keep-going")).exits(1);
    assert_eq!(world.in_phase("applied"), [LOGS]);
    assert_eq!(world.in_phase("adopted"), [WEB, GRANT, ASSETS, SUBSCRIPTION, TOPIC]);
    (world, one_shot)
}

fn run_printed_apply(world: &World, one_shot: &Ran, tool: &str) {
    let is_apply = |line: &&str| line.contains(&format!("{tool} apply "));
    let command = one_shot.stdout.lines().map(str::trim).rfind(is_apply);
    let command = command.unwrap_or_else(|| panic!("no apply command in:\n{}", one_shot.text));
    Ran::of(world.command("sh", "-c").arg(command)).exits(0);
}

/// The sorted addresses of the Google resources in the shop's state.
fn google_resources(world: &World) -> Vec<String> {
    let state: Value = serde_json::from_str(&world.read("shop/terraform.tfstate")).unwrap();
    let mut addresses = Vec::new();
    for resource in state["resources"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|resource| resource["type"] != "terraform_data")
    {
        let module =
            resource["module"].as_str().map(|module| format!("{module}.")).unwrap_or_default();
        for instance in resource["instances"].as_array().unwrap() {
            let key = instance.get("index_key").map(|key| format!("[{key}]")).unwrap_or_default();
            addresses.push(format!(
                "{module}{}.{}{key}",
                text(&resource["type"]),
                text(&resource["name"])
            ));
        }
    }
    addresses.sort();
    addresses
}

fn assert_applied_server_side(objects: &[Value]) {
    assert_eq!(objects.len(), SHOP.len());
    for metadata in objects.iter().map(|object| &object["metadata"]) {
        let entries = metadata["managedFields"].as_array().unwrap();
        let owners = entries.iter().filter(|entry| entry["fieldsV1"].get("f:spec").is_some());
        let owners: Vec<_> =
            owners.map(|entry| (text(&entry["manager"]), text(&entry["operation"]))).collect();
        assert_eq!(owners, [("kubectl-tf2kcc", "Update")]);
        assert_eq!(metadata["annotations"]["cnrm.cloud.google.com/deletion-policy"], "abandon");
    }
}

fn assert_only_labels_were_written(world: &World, created: &Resources) {
    let writes = world.gcp.take_writes();
    assert_eq!(writes.len(), 4, "two buckets, a topic and a subscription have labels: {writes:?}");
    for write in writes {
        let mut labels = created[&write.path]["labels"].clone();
        labels["managed-by-cnrm"] = "true".into();
        assert_eq!((write.method.as_str(), write.body), ("PATCH", json!({"labels": labels})));
    }
}

/// An import leaves unset what GCP does not store, and takes no label as Terraform's own.
fn assert_only_imports(plan: &str) {
    let harmless = ["labels", "terraform_labels", "effective_labels", "force_destroy", "timeouts"];
    let plan: Value = serde_json::from_str(plan).unwrap();
    let mut imported = BTreeSet::new();
    for entry in plan["resource_changes"].as_array().unwrap() {
        let change = &entry["change"];
        assert!([json!(["no-op"]), json!(["update"])].contains(&change["actions"]), "{entry}");
        for (attribute, before) in change["before"].as_object().unwrap() {
            assert!(
                change["after"][attribute] == *before || harmless.contains(&attribute.as_str()),
                "{attribute}: {entry}"
            );
        }
        imported.extend(change.get("importing").map(|_| text(&entry["address"])));
    }
    assert_eq!(imported, SHOP.into());
}
