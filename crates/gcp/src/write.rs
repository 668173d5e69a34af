//! How Google's APIs take a write, and what they answer. A rehearsal plays their part with this.

use serde_json::{Map, Value, json};
use tf2kcc_catalog::shapes::Shape;
use tf2kcc_catalog::value::elements;

use crate::call::ApiCall;

const MASKS: [&str; 3] = ["updateMask", "update_mask", "fieldMask"];
/// They say which resource is meant, and a request may leave them out or spell them otherwise.
pub const ADDRESSES: [&str; 6] = ["name", "id", "selfLink", "project", "region", "zone"];
/// They guard against a lost update, and are no setting.
pub const VERSION_STAMPS: [&str; 4] =
    ["etag", "fingerprint", "labelFingerprint", "settingsVersion"];
/// The methods that send settings. Any other acts, whatever it sends.
const SETTERS: [&str; 3] = ["set", "update", "patch"];
/// Their operations are not those of google.aip.dev/151.
const APIS_WITH_OWN_OPERATIONS: [&str; 3] = ["compute", "container", "sqladmin"];
const OPERATION: &str = "operation-rehearsed";

/// What a write replaces.
pub enum Reach {
    /// It acts, as `delete` or `pause` do.
    Action(String),
    Whole,
    /// Each member that it sends, whole.
    Members,
    /// Each value that it sends.
    Sent,
    Masked(Vec<String>),
}

pub fn reach(write: &ApiCall, sent: &Value) -> Reach {
    let in_body = |name: &str| write.body[name].as_str().map(str::to_owned);
    let mask = MASKS.iter().find_map(|name| write.parameter(name).or_else(|| in_body(name)));
    let paths = |mask: &str| Reach::Masked(mask.split(',').map(str::to_owned).collect());
    let action = |name: &str| Reach::Action(name.to_owned());
    match (mask.as_deref().filter(|mask| !mask.is_empty()), write.resource_and_verb().1) {
        _ if write.method == "DELETE" => action("delete"),
        (_, Some(verb)) if !SETTERS.iter().any(|it| verb.starts_with(it)) => action(verb),
        // GKE's `update` holds only what is to change.
        _ if write.body.get("update").is_some() => action("update"),
        (Some("*"), _) | (_, Some("setOrgPolicy")) => Reach::Whole,
        (Some(mask), _) => paths(mask),
        (_, Some("setLabels")) => paths("labels"),
        (_, Some("setResourceLabels")) => paths("resourceLabels"),
        (_, Some("setIamPolicy")) => paths("bindings"),
        // Its update of a node pool holds only the blocks that are to change.
        _ if write.method == "PUT" && write.service() == "container" => Reach::Members,
        _ if write.method == "PUT" => Reach::Whole,
        (_, Some(verb)) if sent.as_object().is_none_or(Map::is_empty) => action(verb),
        (_, Some(verb)) if verb.starts_with("set") => Reach::Members,
        _ => Reach::Sent,
    }
}

/// The part of a resource that a write is about: one rule of a policy, or else all of it.
pub fn aim(write: &ApiCall, resource: Value) -> Value {
    let priority = write.parameter("priority").and_then(|it| it.parse::<i64>().ok());
    let rule = priority
        .and_then(|wanted| elements(&resource["rules"]).iter().find(|it| it["priority"] == wanted));
    rule.cloned().unwrap_or(resource)
}

/// Cloud DNS edits a record set by creating a change. This gives the same edit as a `PUT`, and what it replaces.
pub fn as_replacement(write: &ApiCall) -> Option<(ApiCall, &Value)> {
    let ([old], [new]) = (elements(&write.body["deletions"]), elements(&write.body["additions"]))
    else {
        return None;
    };
    let url = format!("{}/rrsets/name/type", write.address().strip_suffix("/changes")?);
    Some((ApiCall { method: "PUT".into(), url, body: new.clone() }, old))
}

/// The resource in a request. Some APIs want it inside, beside its mask.
pub fn sent(write: &ApiCall, live: &Value) -> (Value, Shape) {
    let shape = Shape::of_write(&write.url);
    let mut members = write.body.as_object().cloned().unwrap_or_default();
    members.retain(|key, _| !MASKS.contains(&key.as_str()));
    let address = write.address().to_lowercase();
    let is_wrapper = |key: &str| {
        let has_mask = MASKS.iter().any(|mask| write.body.get(mask).is_some());
        field(live, key).is_null()
            && (has_mask
                || key == "policy" && address.ends_with("policy")
                || address.contains(&format!("/{}s/", key.to_lowercase())))
    };
    match members.iter().next() {
        Some((key, inner @ Value::Object(_))) if members.len() == 1 && is_wrapper(key) => {
            (inner.clone(), shape.field(key))
        }
        _ => (members.into(), shape),
    }
}

/// Masks are in snake case, and bodies in either.
pub fn field<'a>(object: &'a Value, key: &str) -> &'a Value {
    let camel = |name: &str| -> String {
        let mut words = name.split('_');
        let capital = |word: &str| {
            let first = word.chars().next().map_or(0, char::len_utf8);
            word[..first].to_uppercase() + &word[first..]
        };
        words.next().map(str::to_owned).into_iter().chain(words.map(capital)).collect()
    };
    let alike = || object.as_object()?.iter().find(|(name, _)| camel(name) == camel(key));
    object.get(key).or_else(|| Some(alike()?.1)).unwrap_or(&Value::Null)
}

/// The resource with what a write sends.
pub fn applied(write: &ApiCall, live: &Value) -> Value {
    let (mut after, mut sent) = (live.clone(), sent(write, live).0);
    if let Some(members) = sent.as_object_mut() {
        members.retain(|key, _| !ADDRESSES.contains(&key.as_str()));
    }
    json_patch::merge(&mut after, &sent);
    after
}

/// What the API answers once it has made a write.
pub fn answer(write: &ApiCall, after: Value) -> Value {
    let is_policy = write.key().ends_with("IamPolicy");
    match APIS_WITH_OWN_OPERATIONS.contains(&&*write.service()) && !is_policy {
        true => finished_operation(),
        false => also_an_operation(after),
    }
}

/// The answer to a call that signs in, or that asks after the operation of such a write.
pub fn routine_answer(call: &ApiCall) -> Option<Value> {
    match &*call.service() {
        "oauth2" => {
            Some(json!({"access_token": "rehearsal", "token_type": "Bearer", "expires_in": 86400}))
        }
        "openidconnect" => Some(json!({"email": "rehearsal@example.com"})),
        _ => call.key().contains(OPERATION).then(finished_operation),
    }
}

/// Some methods give the resource, and some an operation that is then read by its name. This
/// passes for both.
pub fn also_an_operation(mut resource: Value) -> Value {
    if let Some(members) = resource.as_object_mut() {
        members.insert("done".into(), true.into());
    }
    resource
}

fn finished_operation() -> Value {
    json!({"name": OPERATION, "status": "DONE", "done": true})
}

/// What a call is about: the same for a write and for the read that shows its result.
pub fn subject(call: &ApiCall) -> String {
    let (resource, verb) = call.resource_and_verb();
    let resource = ApiCall::get(resource).key();
    let verb = verb.unwrap_or_default();
    let noun = verb.trim_start_matches(char::is_lowercase);
    let constraint =
        call.body["constraint"].as_str().or(call.body["policy"]["constraint"].as_str());
    match (noun, call.parameter("priority"), constraint) {
        ("Rule", Some(priority), _) => format!("{resource} rule {priority}"),
        ("OrgPolicy", _, Some(constraint)) => format!("{resource} {constraint}"),
        ("IamPolicy" | "SyncAuthorization", ..) => format!("{resource} {noun}"),
        _ if call.is_read() && !verb.is_empty() => format!("{resource} {}", call.url),
        // The pages of a list, and lists by a filter, are not each other's answers.
        _ => ["pageToken", "filter", "name", "type"]
            .iter()
            .filter_map(|name| call.parameter(name))
            .fold(resource, |subject, value| format!("{subject} {value}")),
    }
}
