//! Applying, waiting and comparing.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::json;

use crate::rig::api_server::API;
use crate::rig::{
    ASSETS, GRANT, LOGS, Moment, Quirk, Ran, SHOP, SUBSCRIPTION, TOPIC, WEB, World, eventually,
};

fn is_apply(request: &wiremock::Request) -> bool {
    request.method == "PATCH" && !request.url.query().unwrap_or_default().contains("dryRun")
}

#[test]
#[ignore = "needs kube-apiserver, etcd, terraform, TF2KCC_PLUGIN_DIR and TF2KCC_SHARED"]
fn an_object_is_applied_once_what_it_refers_to_is_adopted() {
    let world = World::migrated("order");
    let applies = Arc::new(Mutex::new(Vec::new()));
    let (seen, journal) = (applies.clone(), world.path("out/.tf2kcc/journal.jsonl"));
    world.intercept(move |moment, request| {
        if moment == Moment::Before && is_apply(request) {
            seen.lock()
                .unwrap()
                .push((request.url.to_string(), std::fs::read_to_string(&journal).unwrap()));
        }
        true
    });
    world.tf2kcc("handover out --yes --field-manager flux").exits(0);
    let applies = applies.lock().unwrap().clone();
    assert_eq!(applies.len(), SHOP.len());
    for (position, (url, journal)) in applies.iter().enumerate() {
        assert!(
            url.contains("fieldManager=flux")
                && url.contains("fieldValidation=Strict")
                && !url.contains("force"),
            "{url}"
        );
        assert!(journal.matches(r#""step":"apply""#).count() > position, "the journal comes first");
        let topic_is_adopted = journal
            .lines()
            .any(|line| line.contains(r#""step":"adopt""#) && line.contains("\"PubSubTopic "));
        assert_eq!(
            topic_is_adopted,
            url.contains("pubsubsubscriptions") || url.contains("iampolicymembers"),
            "{url}"
        );
    }
    world.tf2kcc("handover out").exits(0).says("Nothing to hand over");
}

#[test]
#[ignore = "needs kube-apiserver, etcd, terraform, TF2KCC_PLUGIN_DIR and TF2KCC_SHARED"]
fn a_failure_stops_the_wave_unless_told_to_go_on() {
    let world = World::migrated("failure");
    world.controller.set_quirk("web", Some(Quirk::Fail("quota \u{1b}[2J exceeded")));
    world.controller.set_quirk("orders", Some(Quirk::Fail("permission denied")));
    let ran =
        world.tf2kcc("handover out --yes --parallelism 1").exits(1).says("UpdateFailed: quota");
    assert!(!ran.text.contains('\u{1b}'));
    assert_eq!((world.objects().len(), world.in_phase("applied")), (1, vec![WEB.to_owned()]));

    world.tf2kcc("handover out --yes --keep-going").exits(1).says("which is not adopted");
    assert_eq!(world.in_phase("adopted"), [ASSETS, LOGS]);
    assert_eq!(world.in_phase("generated"), [GRANT, SUBSCRIPTION]);

    world.controller.set_quirk("web", None);
    world.controller.set_quirk("orders", None);
    world.wait_until_ready();
    world.tf2kcc("handover out --yes").exits(0);
    assert_eq!(world.in_phase("adopted"), SHOP);
}

#[test]
#[ignore = "needs kube-apiserver, etcd, terraform, TF2KCC_PLUGIN_DIR and TF2KCC_SHARED"]
fn a_silent_controller_ends_in_a_time_out_and_a_conflict_is_not_forced() {
    let world = World::migrated("silent");
    let only_web = format!("handover out --yes --include {WEB}");
    world.controller.set_quirk("web", Some(Quirk::Ignore));
    world
        .tf2kcc(&format!("{only_web} --timeout 1s"))
        .exits(1)
        .says("not Ready after 1s: Config Connector has set no status");
    assert_eq!(world.in_phase("applied"), [WEB]);

    let path = API.path_of(&world.object("web").unwrap());
    API.must(
        "PATCH",
        &format!("{path}?fieldManager=someone"),
        Some(&json!({"spec": {"connectionDrainingTimeoutSec": 5}})),
    );
    world.tf2kcc(&only_web).exits(1).says("conflict with \"someone\"");
    assert_eq!(world.object("web").unwrap()["spec"]["connectionDrainingTimeoutSec"], 5);
}

#[test]
#[ignore = "needs kube-apiserver, etcd, terraform, TF2KCC_PLUGIN_DIR and TF2KCC_SHARED"]
fn a_change_by_the_controller_is_remembered_by_later_runs() {
    let world = World::migrated("changed");
    world
        .controller
        .set_quirk("orders-worker", Some(Quirk::Change(json!({"ackDeadlineSeconds": 10}))));
    world.controller.set_quirk("web", Some(Quirk::Change(json!({"creationTimestamp": "later"}))));
    world
        .tf2kcc("handover out --yes --keep-going")
        .exits(1)
        .says("changed in GCP: ackDeadlineSeconds");
    world.tf2kcc("handover out --yes --keep-going").exits(1).says("creationTimestamp");
    assert_eq!(world.in_phase("applied"), [WEB, SUBSCRIPTION]);
    world.tf2kcc("handover out --yes --keep-going --ignore-change 'creation*'").exits(1);
    assert_eq!(world.in_phase("applied"), [SUBSCRIPTION]);
}

#[test]
#[ignore = "needs kube-apiserver, etcd, terraform, TF2KCC_PLUGIN_DIR and TF2KCC_SHARED"]
fn what_has_drifted_is_held_back_unless_gcp_is_waived() {
    let world = World::migrated("drift");
    world.gcp.cloud().resources.get_mut("b/drift-project-logs").unwrap()["storageClass"] =
        "NEARLINE".into();
    world.gcp.cloud().resources.remove("projects/drift-project/global/backendServices/web");
    world.tf2kcc("handover out --yes").exits(1).says("storageClass");
    assert_eq!(world.in_phase("generated"), [WEB, LOGS]);
    assert_eq!(world.objects().len(), 4);

    world.tf2kcc("handover out --yes --without-gcp").exits(0).says("GCP was not read");
    assert_eq!(world.in_phase("adopted"), SHOP);
}

#[test]
#[ignore = "needs kube-apiserver, etcd, terraform, TF2KCC_PLUGIN_DIR and TF2KCC_SHARED"]
fn a_change_during_the_wave_is_not_overwritten_and_a_second_run_is_shut_out() {
    let world = World::migrated("meanwhile");
    let (paused, resumed) = (Arc::new(AtomicBool::new(false)), Arc::new(AtomicBool::new(false)));
    let flags = (paused.clone(), resumed.clone());
    world.intercept(move |_, request| {
        if is_apply(request) {
            flags.0.store(true, Ordering::SeqCst);
            eventually("the test lets the apply through", || flags.1.load(Ordering::SeqCst));
        }
        true
    });
    let handover = world.spawn("handover out --yes --keep-going --parallelism 1");
    eventually("the first object is about to be applied", || paused.load(Ordering::SeqCst));
    for command in ["handover out --yes", "rollback out --yes"] {
        world.tf2kcc(command).exits(2).says("another tf2kcc is working");
    }
    world.gcp.cloud().resources.get_mut("b/meanwhile-project-logs").unwrap()["labels"]["new"] =
        "yes".into();
    resumed.store(true, Ordering::SeqCst);
    Ran::from(handover.wait_with_output().unwrap())
        .exits(1)
        .says("since it was verified, so it was not applied: labels.new");
    assert_eq!(world.in_phase("generated"), [LOGS]);
    assert_eq!(world.object("meanwhile-project-logs"), None);
}

#[test]
#[ignore = "needs kube-apiserver, etcd, terraform, TF2KCC_PLUGIN_DIR and TF2KCC_SHARED"]
fn a_gitops_tool_applies_and_must_let_go_first() {
    let world = World::migrated("gitops");
    world
        .tf2kcc("handover out --no-apply --timeout 1s")
        .exits(1)
        .says("the object is not in the cluster");
    assert_eq!((world.objects().len(), world.in_phase("adopted")), (0, Vec::new()));

    let waiting = world.spawn("handover out --no-apply");
    for manifest in world.manifests() {
        API.apply(&manifest, "git");
    }
    Ran::from(waiting.wait_with_output().unwrap()).exits(0);
    assert_eq!(world.in_phase("adopted"), SHOP);
    assert!(
        world
            .objects()
            .iter()
            .all(|object| !object["metadata"]["managedFields"].to_string().contains("tf2kcc\""))
    );

    let refused = world.tf2kcc("rollback out --yes").exits(1).says("--removed-from-git");
    assert!(
        world
            .records()
            .iter()
            .all(|record| refused.text.contains(record["file"].as_str().unwrap()))
    );
    assert_eq!(world.objects().len(), SHOP.len());
    std::fs::remove_dir_all(world.path("out/manifests")).unwrap();
    world.tf2kcc("rollback out --yes --removed-from-git").exits(0);
    assert_eq!((world.objects().len(), world.in_phase("adopted")), (0, Vec::new()));
}

#[test]
#[ignore = "needs kube-apiserver, etcd, terraform, TF2KCC_PLUGIN_DIR and TF2KCC_SHARED"]
fn objects_that_were_applied_beforehand_are_compared_with_the_state() {
    let world = World::migrated("beforehand");
    world
        .controller
        .set_quirk("orders-worker", Some(Quirk::Change(json!({"ackDeadlineSeconds": 10}))));
    for manifest in world.manifests() {
        API.apply(&manifest, "git");
    }
    world.wait_until_ready();
    world.tf2kcc("handover out --yes").exits(1).says("check its adoption with --no-apply");
    world
        .tf2kcc("handover out --no-apply")
        .exits(1)
        .says("ackDeadlineSeconds")
        .says("no reading from before");
    assert_eq!(world.in_phase("adopted"), [WEB, GRANT, ASSETS, LOGS, TOPIC]);
}

#[test]
#[ignore = "needs kube-apiserver, etcd, terraform, TF2KCC_PLUGIN_DIR and TF2KCC_SHARED"]
fn resources_that_no_state_holds_are_adopted_too() {
    let world = World::new("unowned");
    world.add_shop("unused.tfstate", &world.project);
    let migrate = |path: &str| {
        format!(
            "migrate --resource //pubsub.googleapis.com/projects/unowned-project/{path} --out out"
        )
    };
    world.tf2kcc(&format!("{} --handover --yes", migrate("topics/orders"))).exits(0);
    world.tf2kcc(&migrate("subscriptions/orders-worker")).exits(0);
    let ran = world.tf2kcc("handover out --yes").exits(0);
    assert!(!ran.text.contains("tf2kcc release"), "there is nothing to release");
    assert_eq!((world.in_phase("adopted").len(), world.objects().len()), (2, 2));
    world.tf2kcc("rollback out --yes").exits(0);
    assert_eq!(world.objects().len(), 0);
}
