//! After a handover, the team's own tool owns the fields.

use serde_json::{Value, json};

use crate::rig::World;
use crate::rig::api_server::{API, text};

const ABANDON: &str = "cnrm.cloud.google.com/deletion-policy";
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Tool {
    Kubectl,
    Flux,
    ArgoCd,
    ArgoCdClientSide,
    ConfigSync,
}

impl Tool {
    /// Argo CD and Config Sync run the code of `kubectl apply`, with these options.
    fn apply(self, world: &World, objects: &[Value]) {
        let flags = match self {
            Self::Flux => return objects.iter().for_each(apply_as_flux),
            Self::Kubectl => "--server-side",
            Self::ArgoCd => "--server-side --force-conflicts --field-manager argocd-controller",
            Self::ArgoCdClientSide => "--field-manager argocd-controller",
            Self::ConfigSync => "--server-side --force-conflicts --field-manager configsync.gke.io",
        };
        let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
        world.write("objects.json", list.to_string());
        world.run("kubectl", &format!("apply --validate=false {flags} -f objects.json")).exits(0);
    }
}

/// It drops kubectl's annotation, makes kubectl's entry its own, and applies by force.
fn apply_as_flux(object: &Value) {
    let path = format!("{}?fieldManager=kustomize-controller", API.path_of(object));
    let mut entries = API.must("GET", &path, None)["metadata"]["managedFields"].take();
    for entry in entries.as_array_mut().unwrap() {
        if text(&entry["manager"]).starts_with("kubectl") && entry["subresource"].is_null() {
            entry["manager"] = "kustomize-controller".into();
            entry["operation"] = "Apply".into();
        }
    }
    let metadata = json!({"managedFields": entries, "annotations": {LAST_APPLIED: null}});
    API.must("PATCH", &path, Some(&json!({"metadata": metadata})));
    API.apply(object, "kustomize-controller");
}

/// Something of the spec, a label and `abandon`, as far as the kind has them.
fn removable(object: &Value) -> Vec<(&'static str, &'static str)> {
    let (field, label) = match text(&object["kind"]) {
        "StorageBucket" => ("storageClass", object["metadata"]["labels"].get("team")),
        _ => ("connectionDrainingTimeoutSec", None),
    };
    let mut places = vec![("/spec", field), ("/metadata/annotations", ABANDON)];
    places.extend(label.map(|_| ("/metadata/labels", "team")));
    places
}

fn without_removable(object: &Value) -> Value {
    let mut rest = object.clone();
    for (pointer, key) in removable(object) {
        let parent = rest.pointer_mut(pointer).unwrap().as_object_mut().unwrap();
        assert!(parent.remove(key).is_some(), "{pointer}/{key} is not in {object}");
    }
    rest
}

fn live(object: &Value) -> Value {
    API.must("GET", &API.path_of(object), None)
}

#[track_caller]
fn assert_removed(object: &Value, tool: Tool) {
    let live = live(object);
    for (pointer, key) in removable(object) {
        assert_eq!(live.pointer(pointer).and_then(|it| it.get(key)), None, "{tool:?}: {live:#}");
    }
}

fn of_kind(world: &World, kind: &str) -> Vec<Value> {
    world.manifests().into_iter().filter(|object| object["kind"] == kind).collect()
}

#[test]
#[ignore = "needs kube-apiserver, etcd, kubectl, terraform, TF2KCC_PLUGIN_DIR and TF2KCC_SHARED"]
fn what_a_tool_removes_after_a_handover_is_gone() {
    use Tool::{ArgoCd, ArgoCdClientSide, ConfigSync, Flux, Kubectl};
    for tool in [Kubectl, Flux, ArgoCd, ArgoCdClientSide, ConfigSync] {
        let world = World::migrated(&format!("heir-{tool:?}").to_lowercase());
        let wave = "--include kind:StorageBucket --include kind:ComputeBackendService";
        world.tf2kcc(&format!("handover out --yes {wave}")).exits(0);
        let buckets = of_kind(&world, "StorageBucket");
        let service = of_kind(&world, "ComputeBackendService").remove(0);
        assert_eq!(live(&service)["metadata"]["annotations"][LAST_APPLIED], Value::Null);
        assert!(buckets.iter().all(|bucket| removable(bucket).len() == 3));

        // One bucket is applied whole first. For the rest, the first apply already lacks the fields.
        let mut whole = vec![buckets[0].clone()];
        whole.extend((tool == ArgoCdClientSide).then(|| service.clone()));
        tool.apply(&world, &whole);
        let objects = [&buckets[0], &buckets[1], &service];
        tool.apply(&world, &objects.map(without_removable));
        objects.into_iter().for_each(|object| assert_removed(object, tool));
        world.tf2kcc(&format!("doctor -n {}", world.namespace)).exits(0).says("0 damaged");
    }
}

#[test]
#[ignore = "needs kube-apiserver, etcd, kubectl, terraform, TF2KCC_PLUGIN_DIR and TF2KCC_SHARED"]
fn doctor_passes_on_what_an_earlier_release_kept() {
    let world = World::migrated("heir-late");
    let buckets = of_kind(&world, "StorageBucket");
    buckets.iter().for_each(|bucket| drop(API.apply(bucket, "tf2kcc")));
    world.tf2kcc("doctor -n heir-late").exits(0).says("2 object(s) of an earlier handover");

    Tool::ConfigSync.apply(&world, &[without_removable(&buckets[0])]);
    assert_eq!(live(&buckets[0])["spec"]["storageClass"], buckets[0]["spec"]["storageClass"]);
    world.tf2kcc("doctor -n heir-late").exits(1).says("tf2kcc is a second owner");
    world.tf2kcc("doctor -n heir-late --fix").exits(0).says("1 damaged, 2 repaired");
    Tool::ConfigSync.apply(&world, &Vec::from_iter(buckets.iter().map(without_removable)));
    buckets.iter().for_each(|bucket| assert_removed(bucket, Tool::ConfigSync));
    world.tf2kcc("doctor -n heir-late").exits(0).says("0 damaged");
}

#[test]
#[ignore = "needs kube-apiserver, etcd, kubectl, terraform, TF2KCC_PLUGIN_DIR and TF2KCC_SHARED"]
fn a_failed_object_can_be_edited_and_handed_over_again() {
    let world = World::migrated("heir-again");
    let mut files = world.files("out/manifests").into_iter();
    let (file, text) = files.find(|(_, text)| text.contains("\nkind: PubSubTopic")).unwrap();
    let annotate = |lines: &str| {
        let edited = text.replacen("  annotations:\n", &format!("  annotations:\n{lines}"), 1);
        world.write(&format!("out/manifests/{file}"), &edited);
    };
    let handover = || world.tf2kcc("handover out --yes --include kind:PubSubTopic --timeout 5s");
    annotate("    acme.com/changed: old\n    acme.com/removed: old\n");
    world.controller.set_quirk("orders", Some(crate::rig::Quirk::Fail("no")));
    handover().exits(1);

    annotate("    acme.com/changed: new\n");
    world.controller.set_quirk("orders", None);
    world.wait_until_ready();
    handover().exits(0);
    let annotations = &live(&of_kind(&world, "PubSubTopic")[0])["metadata"]["annotations"];
    assert_eq!(annotations["acme.com/changed"], "new");
    assert_eq!(annotations["acme.com/removed"], Value::Null);
}
