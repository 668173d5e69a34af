//! A migration in waves, from several states into one folder.

use crate::rig::{ASSETS, SUBSCRIPTION, TOPIC, WEB, World};

#[test]
#[ignore = "needs kube-apiserver, etcd, terraform, TF2KCC_PLUGIN_DIR and TF2KCC_SHARED"]
fn three_waves_from_two_states_with_equal_addresses() {
    let world = World::new("waves");
    world.add_shop("east.tfstate", "waves-east");
    world.add_shop("west.tfstate", "waves-west");
    let wave = |selection: &str| {
        let earlier = world.files("out/manifests");
        world.tf2kcc(&format!("migrate {selection} --out out")).exits(0);
        world.tf2kcc("handover out --yes").exits(0);
        let now = world.files("out/manifests");
        for (file, text) in earlier.iter().filter(|(file, _)| !file.ends_with("kustomization.yaml"))
        {
            assert_eq!(now.get(file), Some(text), "{file}");
        }
    };
    let record = |state: &str, address: &str| {
        let mut records = world.records().into_iter();
        let is_it = |owner: &serde_json::Value| {
            owner["address"] == address && owner["source"].as_str().unwrap().contains(state)
        };
        records.find(|record| is_it(&record["owners"][0])).unwrap()
    };

    wave(&format!("--state east.tfstate --include {TOPIC} --include '{ASSETS}'"));
    let edited = format!("out/{}", record("east", TOPIC)["file"].as_str().unwrap());
    world.write(&edited, &format!("# Ask the orders team first.\n{}", world.read(&edited)));
    forget(&world, "east.tfstate", "google_pubsub_topic");

    wave(&format!("--state west.tfstate --include {TOPIC} --include {WEB}"));
    wave("--state east.tfstate --state west.tfstate");

    assert!(world.read(&edited).starts_with("# Ask the orders team first.\n"));
    assert_eq!((world.in_phase("adopted").len(), world.objects().len()), (12, 12));
    assert_ne!(record("east", TOPIC)["name"], record("west", TOPIC)["name"]);
    for state in ["east", "west"] {
        let name = &record(state, SUBSCRIPTION)["name"];
        let subscription =
            world.objects().into_iter().find(|object| object["metadata"]["name"] == *name).unwrap();
        assert_eq!(
            subscription["spec"]["topicRef"],
            serde_json::json!({"name": record(state, TOPIC)["name"]})
        );
    }
    assert!(world.gcp.take_writes().iter().all(|write| write.method == "PATCH"));
}

/// Leaves the state as it is once Terraform has forgotten the resources of this type.
fn forget(world: &World, state_file: &str, terraform_type: &str) {
    let mut state: serde_json::Value = serde_json::from_str(&world.read(state_file)).unwrap();
    state["resources"]
        .as_array_mut()
        .unwrap()
        .retain(|resource| resource["type"] != terraform_type);
    world.write(state_file, &state.to_string());
}

#[cfg(unix)]
#[test]
#[ignore = "needs kube-apiserver, etcd, terraform, TF2KCC_PLUGIN_DIR and TF2KCC_SHARED"]
fn what_could_not_be_released_is_held_back() {
    let world = World::new("unreleasable");
    world.add_shop("shop.tfstate", &world.project);
    world.init_shop("terraform");
    let service = "google_compute_backend_service.web";
    world.write("common.tf", &format!("output \"shared\" {{\n  value = {service}.id\n}}\n"));
    std::os::unix::fs::symlink("../common.tf", world.path("shop/common.tf")).unwrap();
    world.tf2kcc("migrate --state shop.tfstate --terraform-dir shop --out out").exits(0);
    world
        .tf2kcc("handover out --yes")
        .exits(1)
        .says("could not forget it, because common.tf is a link");
    assert_eq!(world.in_phase("generated"), [service]);
    world.tf2kcc("handover out --yes --allow-unreleasable").exits(0);
    assert_eq!(world.in_phase("adopted").len(), 6);
}
