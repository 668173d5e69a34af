//! Whether the controller that a member was verified for would reconcile it in its namespace.

use std::collections::BTreeSet;

use serde_json::Value;
use tf2kcc_catalog::value::{items, text};

use crate::installation::{Installation, Seen};
use crate::object::is_being_deleted;
use crate::problem::Problem;
use crate::wave::WaveMember;

pub fn problem(
    member: &WaveMember,
    installation: &Installation,
    warnings: &mut BTreeSet<String>,
) -> Option<Problem> {
    let name = &member.name.namespace;
    let namespace = installation.namespaces.get(name)?;
    if matches!(namespace.object, Seen::Absent) || is_being_deleted(namespace.object.value()) {
        return Some(Problem::new(
            format!("the namespace {name} does not exist, or is being deleted"),
            "create it, or choose another with --namespace",
        ));
    }
    if !installation.served.contains_key(&member.object_type) {
        return Some(Problem::new(
            format!(
                "the cluster has no CRD for {} in {}",
                member.object_type.kind, member.object_type.api_version
            ),
            "install or upgrade Config Connector; the CRD of an alpha kind may need installing by hand",
        ));
    }
    let (operator, context) = (&installation.operator, &namespace.context);
    warnings.extend(doubts(name, operator, context));
    let settings = [&operator.value()["spec"], &context.value()["spec"]];
    missing_context(name, operator, context)
        .or_else(|| paused(name, settings))
        .or_else(|| switched_off(member, settings))
        .or_else(|| overridden(member, context.value()))
}

fn doubts(namespace: &str, operator: &Seen, context: &Seen) -> Vec<String> {
    let mut doubts = Vec::new();
    match operator {
        Seen::Found(_) => {}
        Seen::Absent => doubts.push(
            "the cluster has no ConfigConnector object, so Config Connector may not be running"
                .into(),
        ),
        Seen::Hidden => doubts.push(
            "you may not read the ConfigConnector object, so its mode and settings are unchecked"
                .into(),
        ),
    }
    for (what, seen) in [
        ("ConfigConnector".into(), operator),
        (format!("the ConfigConnectorContext of {namespace}"), context),
    ] {
        let status = &seen.value()["status"];
        if status["healthy"] == false {
            let errors: Vec<&str> = items(&status["errors"]).iter().map(text).collect();
            doubts.push(format!("{what} is not healthy: {}", errors.join("; ")));
        }
    }
    doubts
}

fn missing_context(namespace: &str, operator: &Seen, context: &Seen) -> Option<Problem> {
    match (operator, context) {
        _ if operator.value()["spec"]["mode"] == "cluster" => None,
        (Seen::Found(_), Seen::Absent) => Some(Problem::new(
            format!(
                "Config Connector runs in namespaced mode, and {namespace} has no ConfigConnectorContext"
            ),
            "create one there, or choose another namespace with --namespace",
        )),
        (_, Seen::Hidden) => Some(Problem::new(
            format!(
                "you may not read the ConfigConnectorContext of {namespace}, which can switch controllers"
            ),
            "ask for `get` on configconnectorcontexts.core.cnrm.cloud.google.com there",
        )),
        _ => None,
    }
}

/// The context decides in namespaced mode, if it says anything.
fn paused(namespace: &str, [operator, context]: [&Value; 2]) -> Option<Problem> {
    let (kind, mode) = match (text(&operator["mode"]), text(&context["actuationMode"])) {
        ("namespaced", own @ "Reconciling") | ("namespaced" | "", own @ "Paused") => {
            ("ConfigConnectorContext", own)
        }
        _ => ("ConfigConnector", text(&operator["actuationMode"])),
    };
    (mode == "Paused").then(|| {
        Problem::new(
            format!("Config Connector is paused in {namespace}, so it would adopt nothing"),
            format!("set `spec.actuationMode: Reconciling` in the {kind}"),
        )
    })
}

fn switched_off(member: &WaveMember, specs: [&Value; 2]) -> Option<Problem> {
    let settings = specs.map(|spec| &spec["experiments"]["resourceSettings"]);
    let only_listed = settings.iter().any(|settings| settings["mode"] == "include");
    let listed = settings.iter().flat_map(|settings| items(&settings["resources"])).any(|entry| {
        entry["group"] == member.object_type.group()
            && ["", &member.object_type.kind].contains(&text(&entry["kind"]))
    });
    (listed != only_listed).then(|| {
        Problem::new(
            format!("no controller runs for {} in {}", member.object_type.kind, member.name.namespace),
            "change `spec.experiments.resourceSettings` in the ConfigConnector or the ConfigConnectorContext",
        )
    })
}

fn overridden(member: &WaveMember, context: &Value) -> Option<Problem> {
    let key = format!("{}.{}", member.object_type.kind, member.object_type.group());
    let chosen = context["spec"]["experiments"]["controllerOverrides"][&key].as_str()?;
    (chosen != member.controller).then(|| {
        Problem::new(
            format!(
                "{} gives {} to the `{chosen}` controller, and it was verified for `{}`",
                member.name.namespace, member.object_type.kind, member.controller
            ),
            format!("remove {key} from `spec.experiments.controllerOverrides` in the ConfigConnectorContext, or use another namespace"),
        )
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::cluster::Served;
    use crate::installation::Namespace;
    use crate::wave::tests::member;

    fn spec(spec: Value) -> Seen {
        Seen::Found(json!({"spec": spec}))
    }

    fn installation(operator: Seen, context: Seen) -> Installation {
        let object_type = member("a", &[]).object_type;
        Installation {
            version: None,
            operator,
            namespaces: [("team".into(), Namespace { object: Seen::Found(json!({})), context })]
                .into(),
            served: [(object_type.clone(), Served { object_type, plural: "pubsubtopics".into() })]
                .into(),
        }
    }

    #[track_caller]
    fn check(installation: &Installation, expected: Option<&str>) -> BTreeSet<String> {
        let mut warnings = BTreeSet::new();
        match (problem(&member("a", &[]), installation, &mut warnings), expected) {
            (Some(problem), Some(words)) if problem.cause.contains(words) => {}
            (None, None) => {}
            (found, _) => panic!("expected {expected:?}, found {found:?}"),
        }
        warnings
    }

    #[test]
    fn namespaced_mode_needs_a_context_that_can_be_read() {
        check(&installation(spec(json!({})), spec(json!({}))), None);
        check(&installation(spec(json!({})), Seen::Absent), Some("has no ConfigConnectorContext"));
        check(&installation(spec(json!({})), Seen::Hidden), Some("may not read"));
        check(&installation(spec(json!({"mode": "cluster"})), Seen::Absent), None);
        assert_eq!(check(&installation(Seen::Hidden, Seen::Absent), None).len(), 1);
    }

    #[test]
    fn the_namespace_and_the_crd_must_exist() {
        let mut installation = installation(spec(json!({})), spec(json!({})));
        installation.served.clear();
        check(&installation, Some("no CRD for PubSubTopic"));
        installation.namespaces.insert("team".into(), Namespace::default());
        check(&installation, Some("does not exist"));
    }

    #[test]
    fn the_context_decides_on_pausing_in_namespaced_mode_only() {
        for (mode, everywhere, here, expected) in [
            ("namespaced", "Paused", "Reconciling", None),
            ("namespaced", "Paused", "", Some("paused")),
            ("namespaced", "Reconciling", "Paused", Some("paused")),
            ("cluster", "Paused", "Reconciling", Some("paused")),
            ("cluster", "", "Paused", None),
        ] {
            let operator = spec(json!({"mode": mode, "actuationMode": everywhere}));
            check(&installation(operator, spec(json!({"actuationMode": here}))), expected);
        }
    }

    #[test]
    fn experiments_can_change_or_stop_the_controller() {
        let group = "pubsub.cnrm.cloud.google.com";
        let settings = |mode: &str, entry: Value| json!({"resourceSettings": {"mode": mode, "resources": [entry]}});
        let overrides = |kind: &str, controller: &str| json!({"controllerOverrides": {format!("{kind}.{group}"): controller}});
        for (experiments, expected) in [
            (overrides("PubSubTopic", "direct"), Some("to the `direct` controller")),
            (overrides("PubSubTopic", "tf"), None),
            (overrides("PubSubSchema", "direct"), None),
            (settings("exclude", json!({"group": group})), Some("no controller")),
            (settings("exclude", json!({"group": group, "kind": "PubSubSchema"})), None),
            (
                settings("include", json!({"group": group, "kind": "PubSubSchema"})),
                Some("no controller"),
            ),
            (settings("include", json!({"group": group, "kind": "PubSubTopic"})), None),
        ] {
            check(
                &installation(spec(json!({})), spec(json!({"experiments": experiments}))),
                expected,
            );
        }
    }
}
