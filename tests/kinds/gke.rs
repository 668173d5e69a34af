//! Clusters and node pools.

use serde_json::{Value, json};

use crate::support::{Project, attributes, fixture, with};

const STATE: &str = "fixtures/kinds/gke.tfstate";
const CLUSTER: &str = "google_container_cluster.shop";
const POOL: &str = "google_container_node_pool.general";

#[test]
fn what_gke_moves_or_mirrors_is_omitted() {
    let project = Project::new(&fixture(STATE));
    let report = project.migrate(&[]);
    for (address, omitted) in [
        (CLUSTER, ["nodeConfig", "nodeVersion", "minMasterVersion", "initialNodeCount"]),
        (POOL, ["version", "nodeCount", "initialNodeCount", "namePrefix"]),
    ] {
        report.expect(address, "equal", &[]);
        assert_eq!(report.entry(address)["objects"].as_array().unwrap().len(), 1);
        let spec = project.spec(&report, address);
        assert!(omitted.iter().all(|field| spec.get(field).is_none()), "{spec:#}");
    }
    let pool = project.spec(&report, POOL);
    assert_eq!(
        (&pool["clusterRef"], &pool["autoscaling"]["minNodeCount"]),
        (&json!({"name": "shop"}), &json!(0))
    );

    project.edit(&report, POOL, |pool| pool["spec"]["nodeCount"] = 3.into());
    project.verify(&[]).expect(POOL, "review", &["should-omit"]);
}

#[test]
fn a_pool_that_nothing_moves_states_its_size_and_version() {
    let fixed =
        json!({"autoscaling": [], "management": [{"auto_repair": true, "auto_upgrade": false}]});
    let project = Project::of(&[(POOL, with(attributes(STATE, POOL), fixed))]);
    let spec = project.spec(&project.migrate(&[]), POOL);
    assert_eq!(
        [&spec["nodeCount"], &spec["version"], &spec["clusterRef"]],
        [&json!(3), &json!("1.33.4-gke.1134000"), &json!({"external": "shop"})]
    );
}

#[test]
fn inline_pools_become_objects_unless_a_resource_has_them() {
    let cluster = with(attributes(STATE, CLUSTER), json!({"remove_default_node_pool": null}));
    let kinds = |project: Project| {
        let report = project.migrate(&[]);
        report.expect(CLUSTER, "equal", &[]);
        report.entry(CLUSTER)["objects"]
            .as_array()
            .unwrap()
            .iter()
            .map(|object| object["kind"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        kinds(Project::of(&[(CLUSTER, cluster.clone())])),
        ["ContainerCluster", "ContainerNodePool"]
    );
    assert_eq!(
        kinds(Project::of(&[(CLUSTER, cluster.clone()), (POOL, attributes(STATE, POOL))])),
        ["ContainerCluster"]
    );
    assert_eq!(
        kinds(Project::of(&[(CLUSTER, with(cluster, json!({"enable_autopilot": true})))])),
        ["ContainerCluster"]
    );
}

#[test]
fn a_setting_that_the_kind_lacks_is_reported() {
    let cluster =
        with(attributes(STATE, CLUSTER), json!({"secret_manager_config": [{"enabled": true}]}));
    let report = Project::of(&[(CLUSTER, cluster)]).migrate(&[]);
    report.expect(CLUSTER, "review", &["not-expressible"]);
    assert_eq!(
        report.finding(CLUSTER, "not-expressible")["field"],
        "secret_manager_config.enabled"
    );
}

#[test]
fn the_relay_mode_that_provider_5_makes_up_is_left_out() {
    let relay_mode = |observability: Value| {
        let monitoring = json!([{"advanced_datapath_observability_config": [observability]}]);
        let cluster = with(attributes(STATE, CLUSTER), json!({"monitoring_config": monitoring}));
        let (_, spec) = crate::support::migrated(CLUSTER, cluster);
        spec["monitoringConfig"]["advancedDatapathObservabilityConfig"][0]["relayMode"].clone()
    };
    let disabled = json!({"enable_metrics": false, "relay_mode": "DISABLED"});
    assert_eq!(relay_mode(disabled.clone()), "DISABLED");
    assert_eq!(relay_mode(with(disabled, json!({"enable_relay": false}))), Value::Null);
}

#[test]
fn an_addon_that_autopilot_turns_on_is_nobodys_setting() {
    let reports = |is_autopilot: bool| {
        let mut cluster =
            with(attributes(STATE, CLUSTER), json!({"enable_autopilot": is_autopilot}));
        cluster["addons_config"] = json!([{"stateful_ha_config": [{"enabled": true}]}]);
        let report = Project::of(&[(CLUSTER, cluster)]).migrate(&[]);
        report
            .findings(CLUSTER)
            .iter()
            .any(|it| it["field"] == "addons_config.stateful_ha_config.enabled")
    };
    assert_eq!([reports(true), reports(false)], [false, true]);
}
