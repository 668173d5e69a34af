//! `doctor`, on `managedFields` that the real API server holds.

use serde_json::{Value, json};

use crate::rig::World;
use crate::rig::api_server::{API, GUEST};

fn route(world: &World, name: &str, host: &str) -> Value {
    json!({
        "apiVersion": "networkservices.cnrm.cloud.google.com/v1beta1",
        "kind": "NetworkServicesGRPCRoute",
        "metadata": {"name": name, "namespace": world.namespace},
        "spec": {
            "location": "global",
            "projectRef": {"external": world.project},
            "hostnames": [host],
            "rules": [{"action": {"timeout": "5s"}}],
        },
    })
}

fn client_side_apply(world: &World, object: &Value) {
    world.write("object.json", object.to_string());
    world.run("kubectl", "apply --validate=false -f object.json").exits(0);
}

#[test]
#[ignore = "needs kube-apiserver, etcd, kubectl and TF2KCC_SHARED"]
fn broken_managed_fields_are_found_and_repaired() {
    let world = World::new("doctor");
    API.install(["NetworkServicesGRPCRoute"]);
    let route_path = API.path_of(&route(&world, "broken", ""));
    client_side_apply(&world, &route(&world, "broken", "a.example.com"));
    client_side_apply(&world, &route(&world, "sound", "b.example.com"));
    // The API server fills in this bucket's `location`, which nobody owns.
    API.apply(
        &json!({
            "apiVersion": "storage.cnrm.cloud.google.com/v1beta1",
            "kind": "StorageBucket",
            "metadata": {"name": "doctor-defaults", "namespace": world.namespace},
            "spec": {"storageClass": "STANDARD"},
        }),
        "flux",
    );
    world.tf2kcc("doctor -n doctor").exits(0).says("3 checked, 0 damaged");

    let mut entry = API.must("GET", &route_path, None)["metadata"]["managedFields"][0].take();
    entry["subresource"] = "status".into();
    entry["fieldsV1"]["f:spec"] = json!({"f:rules": {}});
    let broken =
        API.must("PATCH", &route_path, Some(&json!({"metadata": {"managedFields": [entry]}})));
    world
        .tf2kcc("doctor")
        .exits(1)
        .says("NetworkServicesGRPCRoute doctor/broken: no manager owns spec.hostnames, spec.location, spec.projectRef")
        .says("kubectl-client-side-apply is wrongly marked")
        .says(" 1 damaged");
    assert_eq!(API.must("GET", &route_path, None), broken, "without --fix nothing is written");

    world.tf2kcc("doctor -n doctor --fix").exits(0).says("1 repaired");
    let repaired = API.must("GET", &route_path, None);
    assert_eq!(repaired["spec"], broken["spec"]);
    assert_eq!(repaired["metadata"]["generation"], broken["metadata"]["generation"]);
    let [entry] = &repaired["metadata"]["managedFields"].as_array().unwrap()[..] else {
        panic!("{repaired}")
    };
    assert_eq!(
        (&entry["manager"], &entry["subresource"]),
        (&json!("kubectl-client-side-apply"), &Value::Null)
    );
    let owned = json!({"f:hostnames": {}, "f:location": {}, "f:projectRef": {"f:external": {}}, "f:rules": {}});
    assert_eq!(entry["fieldsV1"]["f:spec"], owned);

    client_side_apply(&world, &route(&world, "broken", "c.example.com"));
    world.tf2kcc("doctor -n doctor").exits(0).says("0 damaged");
}

#[test]
#[ignore = "needs kube-apiserver, etcd and TF2KCC_SHARED"]
fn what_cannot_be_listed_is_not_called_sound() {
    let world = World::new("doctor-denied");
    world.use_cluster(&API.url, json!({"token": GUEST}));
    world.tf2kcc("doctor -n doctor-denied").exits(2).says("you may not list");
}
