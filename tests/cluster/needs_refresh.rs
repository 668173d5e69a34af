//! A handover settles what only GCP can show, with the read that it makes anyway.

use serde_json::{Value, json};

use crate::rig::{ASSETS, LOGS, World};

#[test]
#[ignore = "needs kube-apiserver, etcd, terraform, TF2KCC_PLUGIN_DIR and TF2KCC_SHARED"]
fn what_the_read_clears_is_adopted_from_review_and_the_rest_stays_there() {
    let world = World::new("unseen");
    world.add_shop("shop.tfstate", &world.project);
    // As provider 4.0 has a rule: it knows no `matches_prefix`.
    let mut state: Value = serde_json::from_str(&world.read("shop.tfstate")).unwrap();
    let mut resources = state["resources"].as_array_mut().unwrap().iter_mut();
    let buckets = resources.find(|it| it["type"] == "google_storage_bucket").unwrap();
    for instance in buckets["instances"].as_array_mut().unwrap() {
        instance["attributes"]["lifecycle_rule"] = json!([{
            "action": [{"type": "Delete"}], "condition": [{"age": 30, "with_state": "ANY"}],
        }]);
    }
    world.write("shop.tfstate", state.to_string());
    for (bucket, condition) in
        [("assets", json!({"age": 30})), ("logs", json!({"age": 30, "matchesPrefix": ["tmp/"]}))]
    {
        let name = format!("{}-{bucket}", world.project);
        let mut cloud = world.gcp.cloud();
        let bucket = cloud.resources.values_mut().find(|it| it["name"] == *name).unwrap();
        bucket["lifecycle"] =
            json!({"rule": [{"action": {"type": "Delete"}, "condition": condition}]});
    }

    world.tf2kcc("migrate --state shop.tfstate --out out").exits(0).says("would resolve 2");
    assert_eq!(world.files("out/review").len(), 2);
    world.tf2kcc("handover out --yes --without-gcp --dry-run").exits(0).says("adopt 4 resource");

    world.tf2kcc("handover out --yes").exits(1).says("matchesPrefix");
    assert!(world.in_phase("adopted").contains(&ASSETS.to_owned()));
    assert_eq!(world.in_phase("generated"), [LOGS]);
    assert_eq!(world.files("out/review").len(), 1);
    world.tf2kcc("migrate --state shop.tfstate --out out --check").exits(0);
}
