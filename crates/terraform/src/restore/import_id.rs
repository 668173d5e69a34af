//! The id that `import` takes, which is not always the `id` in the state.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::instance::Instance;

/// Types whose `id` lacks the project, or is in a form that their importer does not read.
/// `{name}` is an attribute, and `{name:after}` the part of its path that follows `after/`.
const FORMATS: &[(&str, &str)] = &[
    ("google_bigquery_data_transfer_config", "{project} {id}"),
    ("google_compute_network_peering", "{network:projects}/{id}"),
    ("google_compute_router_interface", "{project}/{id}"),
    ("google_logging_metric", "{project} {id}"),
    ("google_monitoring_alert_policy", "{project} {id}"),
    ("google_monitoring_custom_service", "{project} {id}"),
    ("google_monitoring_group", "{project} {id}"),
    ("google_monitoring_metric_descriptor", "{project} {id}"),
    ("google_monitoring_notification_channel", "{project} {id}"),
    ("google_monitoring_slo", "{project} {id}"),
    ("google_monitoring_uptime_check_config", "{project} {id}"),
    ("google_os_config_patch_deployment", "{project} {id}"),
    ("google_spanner_database", "{project}/{instance}/{name}"),
    ("google_sql_database_instance", "projects/{project}/instances/{name}"),
    ("google_sql_user", "{project}/{instance}/{host}/{name}"),
    ("google_storage_bucket", "{project}/{name}"),
    (
        "google_vertex_ai_metadata_store",
        "projects/{project}/locations/{region}/metadataStores/{name}",
    ),
];

/// Types that have no importer in provider 7.33.
const NOT_IMPORTABLE: &[&str] = &[
    "google_access_context_manager_access_level_condition",
    "google_bigquery_dataset_access",
    "google_bigtable_gc_policy",
    "google_compute_instance_from_template",
    "google_container_registry",
    "google_dataproc_cluster",
    "google_endpoints_service",
    "google_project_service_identity",
    "google_service_account_key",
    "google_sql_ssl_cert",
    "google_vertex_ai_dataset",
    "google_workflows_workflow",
];

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{(\w+)(?::(\w+))?\}").expect("a valid pattern"));
/// `RESOURCE/ROLE`, and what follows.
static GRANT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)^(.+?)/((?:(?:projects|organizations)/[^/]+/)?roles/[^/]+)(?:/(.*))?$")
        .expect("a valid pattern")
});

/// Gives nothing for what cannot be imported. The instance may have no attribute but `id`.
pub fn of(instance: &Instance) -> Option<String> {
    let (kind, id) = (instance.terraform_type(), instance.id()?);
    if NOT_IMPORTABLE.contains(&kind) {
        None
    } else if kind.ends_with("_iam_member") || kind.ends_with("_iam_binding") {
        grant(instance, id, kind.ends_with("_member"))
    } else if kind.ends_with("_iam_audit_config") {
        Some(id.replacen("/audit_config/", " ", 1))
    } else {
        match FORMATS
            .iter()
            .find(|(name, _)| *name == kind)
            .map(|(_, format)| fill(format, instance))
        {
            Some(Some(filled)) => Some(filled),
            // These two cannot do with their `id`. The others then take the provider's project.
            Some(None) if matches!(kind, "google_sql_user" | "google_compute_network_peering") => {
                None
            }
            _ => Some(id.to_owned()),
        }
    }
}

/// `RESOURCE ROLE [MEMBER] [TITLE]`. The `id` joins those with slashes, which all of them can hold.
fn grant(instance: &Instance, id: &str, has_member: bool) -> Option<String> {
    let parts = GRANT.captures(id)?;
    let attributes = &instance.attributes;
    let mut rest = parts.get(3).into_iter().flat_map(|rest| rest.as_str().split('/'));
    let (member, title) = if attributes["role"].is_string() {
        (attributes["member"].as_str(), attributes["condition"][0]["title"].as_str())
    } else {
        (if has_member { rest.next().filter(|it| !it.ends_with(':')) } else { None }, rest.next())
    };
    let words = [Some(&parts[1]), Some(&parts[2]), member, title];
    (member.is_some() == has_member)
        .then(|| words.into_iter().flatten().collect::<Vec<_>>().join(" "))
}

fn fill(format: &str, instance: &Instance) -> Option<String> {
    let value = |placeholder: &Captures| {
        let text = instance.attributes.get(&placeholder[1])?.as_str().unwrap_or_default();
        match placeholder.get(2) {
            Some(after) => text.split('/').skip_while(|part| *part != after.as_str()).nth(1),
            None => Some(text),
        }
    };
    let values: Vec<_> =
        PLACEHOLDER.captures_iter(format).map(|it| value(&it)).collect::<Option<_>>()?;
    let mut values = values.into_iter();
    let filled = PLACEHOLDER.replace_all(format, |_: &Captures| values.next().unwrap_or_default());
    // A PostgreSQL user has no host.
    Some(filled.replace("//", "/"))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use tf2kcc_core::model::source::Resource;

    use super::*;

    fn import_id(kind: &str, attributes: Value) -> Option<String> {
        let attributes = serde_json::from_value(attributes).unwrap();
        let resource = Resource { address: format!("{kind}.x"), attributes, ..Resource::default() };
        of(&Instance::new(resource).unwrap())
    }

    #[test]
    fn a_grant_names_resource_role_member_and_condition() {
        let member = "principalSet://iam.googleapis.com/projects/1/locations/global/pools/p/*";
        let attributes = json!({
            "id": format!("b/logs/projects/acme/roles/reader/{member}/Until 1/2//true"),
            "role": "projects/acme/roles/reader",
            "member": member,
            "condition": [{"title": "Until 1/2", "description": "", "expression": "true"}],
        });
        assert_eq!(
            import_id("google_storage_bucket_iam_member", attributes).unwrap(),
            format!("b/logs projects/acme/roles/reader {member} Until 1/2")
        );
    }

    #[test]
    fn the_id_alone_serves_where_it_is_plain() {
        for (kind, id, expected) in [
            (
                "google_project_iam_member",
                "acme/roles/viewer/user:a@b.c",
                Some("acme roles/viewer user:a@b.c"),
            ),
            (
                "google_pubsub_topic_iam_member",
                "projects/p/topics/t/roles/viewer/allUsers/Soon//true",
                Some("projects/p/topics/t roles/viewer allUsers Soon"),
            ),
            (
                "google_folder_iam_binding",
                "folders/1/organizations/2/roles/x",
                Some("folders/1 organizations/2/roles/x"),
            ),
            ("google_project_iam_member", "acme/roles/viewer/principal://host/x", None),
            (
                "google_project_iam_audit_config",
                "acme/audit_config/allServices",
                Some("acme allServices"),
            ),
            ("google_pubsub_topic", "projects/p/topics/t", Some("projects/p/topics/t")),
            ("google_storage_bucket", "logs", Some("logs")),
            ("google_sql_user", "app//db", None),
            ("google_service_account_key", "projects/p/serviceAccounts/a/keys/k", None),
        ] {
            assert_eq!(import_id(kind, json!({"id": id})).as_deref(), expected, "{id}");
        }
    }

    #[test]
    fn the_project_is_added_where_the_id_lacks_it() {
        let user = |host| json!({"id": "x", "project": "p", "instance": "db", "host": host, "name": "app"});
        assert_eq!(import_id("google_sql_user", user("%")).unwrap(), "p/db/%/app");
        assert_eq!(import_id("google_sql_user", user("")).unwrap(), "p/db/app");
        let peering = json!({"id": "net/to-b", "network": "https://h/compute/v1/projects/p/global/networks/net"});
        assert_eq!(import_id("google_compute_network_peering", peering).unwrap(), "p/net/to-b");
    }
}
