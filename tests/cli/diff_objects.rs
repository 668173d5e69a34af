//! What `diff` says of objects that come, go or change their name.

use serde_json::{Value, json};

use crate::support::remove;
use crate::{codes_of, diffed, manifest};

fn topic(name: &str, spec: Value) -> Value {
    manifest("PubSubTopic", name, spec)
}

/// The exit status, and each object's action and codes.
fn gist(old: &[&Value], new: &[&Value]) -> Value {
    let [old, new] = [old, new].map(|side| Vec::from_iter(side.iter().copied().cloned()));
    let (status, objects) = diffed(&old, &new, &[]);
    let each = objects.as_array().unwrap().iter().map(|it| json!([it["action"], codes_of(it)]));
    Value::from_iter([json!(status)].into_iter().chain(each))
}

#[test]
fn an_object_that_goes_is_abandoned_or_deleted() {
    let mut orders = topic("orders", json!({}));
    assert_eq!(gist(&[&orders], &[]), json!([0, ["abandon", ["abandons-resource"]]]));
    remove(&mut orders["metadata"]["annotations"], "cnrm.cloud.google.com/deletion-policy");
    assert_eq!(gist(&[&orders], &[]), json!([1, ["delete", ["deletes-resource"]]]));
}

#[test]
fn an_abandoned_grant_stays_in_force() {
    let spec = json!({"member": "user:a@example.com", "role": "roles/owner", "resourceRef": {"kind": "Project", "external": "projects/acme"}});
    assert_eq!(
        gist(&[&manifest("IAMPolicyMember", "owner", spec)], &[]),
        json!([1, ["abandon", ["grant-stays"]]])
    );
}

#[test]
fn a_reference_that_is_left_behind_dangles() {
    let reader = manifest("PubSubSubscription", "reader", json!({"topicRef": {"name": "orders"}}));
    let expected = json!([1, ["abandon", ["dangling-reference", "abandons-resource"]]]);
    assert_eq!(gist(&[&topic("orders", json!({})), &reader], &[&reader]), expected);
}

#[test]
fn a_rename_makes_a_second_resource_unless_the_id_is_stated() {
    let [old, new] = ["a", "b"].map(|name| topic(name, json!({})));
    assert_eq!(
        gist(&[&old], &[&new]),
        json!([1, ["abandon", ["abandons-resource"]], ["create", ["second-resource"]]])
    );
    let [old, new] = ["a", "b"].map(|name| topic(name, json!({"resourceID": "a"})));
    assert_eq!(
        gist(&[&old], &[&new]),
        json!([0, ["abandon", ["renamed"]], ["create", ["renamed"]]])
    );
}

#[test]
fn a_new_object_is_checked_against_its_crd_and_its_neighbours() {
    let orders = topic("orders", json!({}));
    let with = |spec| gist(&[&orders], &[&orders, &topic("new", spec)]);
    assert_eq!(with(json!({})), json!([0, ["create", []]]));
    assert_eq!(with(json!({"retention": "1s"})), json!([1, ["create", ["invalid-manifest"]]]));
    assert_eq!(with(json!({"resourceID": "orders"})), json!([1, ["create", ["takes-over"]]]));
}
