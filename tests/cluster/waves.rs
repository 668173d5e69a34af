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
    world.write(&edited, format!("# Ask the orders team first.\n{}", world.read(&edited)));
    forget(&world, "east.tfstate", "google_pubsub_topic");

    wave(&format!("--state west.tfstate --include {TOPIC} --include {WEB}"));
    wave(&format!("--state east.tfstate --state west.tfstate --mark-released {TOPIC}"));

    assert!(world.read(&edited).starts_with("# Ask the orders team first.\n"));
    assert_eq!((world.in_phase("adopted").len(), world.objects().len()), (11, 12));
    assert_eq!(world.in_phase("released"), [TOPIC]);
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
    world.write(state_file, state.to_string());
}

#[cfg(unix)]
#[test]
#[ignore = "needs kube-apiserver, etcd, terraform, TF2KCC_PLUGIN_DIR and TF2KCC_SHARED"]
fn what_could_not_be_released_is_held_back() {
    let world = World::new("unreleasable");
    world.add_shop("shop.tfstate", &world.project);
    world.init_shop("terraform");
    let service = "google_compute_backend_service.web";
    world.write("common.tf", format!("output \"shared\" {{\n  value = {service}.id\n}}\n"));
    std::os::unix::fs::symlink("../common.tf", world.path("shop/common.tf")).unwrap();
    world.tf2kcc("migrate --state shop.tfstate --terraform-dir shop --out out").exits(0);
    // Neither a later run for another state nor a clone without the report loses the directory.
    world.add_shop("later.tfstate", "unreleasable-later");
    world.tf2kcc("migrate --state later.tfstate --include type:none --out out").exits(0);
    for file in ["out/report.json", "later.tfstate"] {
        std::fs::remove_file(world.path(file)).unwrap();
    }
    world
        .tf2kcc("handover out --yes")
        .exits(1)
        .says("could not forget it, because common.tf is a link");
    assert_eq!(world.in_phase("generated"), [service]);
    world.tf2kcc("handover out --yes --allow-unreleasable").exits(0);
    assert_eq!(world.in_phase("adopted").len(), 6);
}

#[test]
#[ignore = "needs kube-apiserver, etcd, terraform, kustomize, TF2KCC_PLUGIN_DIR and TF2KCC_SHARED"]
fn what_is_held_back_leaves_manifests_until_it_passes() {
    let world = World::migrated("withheld");
    let topic = "projects/withheld-project/topics/orders";
    let built = || world.run("kustomize", "build out/manifests").exits(0).stdout;
    let check = || world.tf2kcc("migrate --state shop.tfstate --out out --check").exits(0);
    let wait = || world.tf2kcc("handover out --no-apply --timeout 1s").exits(1);
    let gone = world.gcp.cloud().resources.remove(topic).unwrap();
    world.tf2kcc("plan out --write-ordering config-sync --repository a.git --path out").exits(0);
    wait().says("Moved 3 object(s)").says("Updated setup/config-sync/kustomization.yaml");
    assert!(!built().contains("kind: PubSub") && built().contains("kind: StorageBucket"));
    check();

    // A kustomization that the team has taken over gets its lines back too.
    world.gcp.cloud().resources.insert(topic.into(), gone);
    wait().says("no longer held back");
    assert!(built().contains("kind: PubSubSubscription") && !world.path("out/review").exists());
    let root = "out/manifests/kustomization.yaml";
    let own = world.read(root) + "commonAnnotations: {example.com/team: shop}\n";
    world.write(root, &own);
    let gone = world.gcp.cloud().resources.remove(topic).unwrap();
    wait();
    assert!(!built().contains("kind: PubSub"));
    world.gcp.cloud().resources.insert(topic.into(), gone);
    world.tf2kcc("handover out --yes").exits(0);
    assert_eq!((world.read(root), world.in_phase("adopted").len()), (own, 6));
    check();
}
