//! The id that `import` takes, which is not always the `id` in the state.

use std::sync::LazyLock;

use regex::Regex;
use tf2kcc_catalog::{import_ids, template};

use crate::instance::Instance;

/// `RESOURCE/ROLE`, and what follows.
static GRANT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)^(.+?)/((?:(?:projects|organizations)/[^/]+/)?roles/[^/]+)(?:/(.*))?$")
        .expect("a valid pattern")
});

/// Gives nothing for what cannot be imported. The instance may have no attribute but `id`.
pub fn of(instance: &Instance) -> Option<String> {
    let (kind, id) = (instance.terraform_type(), instance.id()?);
    if let Some(templates) = import_ids::templates(kind) {
        let attribute = |name: &str| Some(instance.attributes.get(name)?.as_str()?.into());
        templates.iter().find_map(|it| template::render(it, attribute))
    } else if kind.ends_with("_iam_member") || kind.ends_with("_iam_binding") {
        grant(instance, id, kind.ends_with("_member"))
    } else if kind.ends_with("_iam_audit_config") {
        Some(id.replacen("/audit_config/", " ", 1))
    } else {
        Some(id.to_owned())
    }
}

/// `RESOURCE ROLE [MEMBER] [TITLE]`. The `id` joins those with slashes, which all of them can hold.
fn grant(instance: &Instance, id: &str, has_member: bool) -> Option<String> {
    let parts = GRANT.captures(id)?;
    let attributes = &instance.attributes;
    let mut rest = parts.get(3).into_iter().flat_map(|rest| rest.as_str().split('/'));
    let after_member = attributes["member"].as_str().and_then(|member| {
        let (own, condition) = parts.get(3)?.as_str().split_at_checked(member.len())?;
        let is_whole = condition.is_empty() || condition.starts_with('/');
        (is_whole && own.eq_ignore_ascii_case(member)).then_some((own, condition))
    });
    let (member, title) = if attributes["role"].is_string() {
        (attributes["member"].as_str(), attributes["condition"][0]["title"].as_str())
    } else if let Some((member, condition)) = after_member.filter(|_| has_member) {
        (Some(member), condition.split('/').nth(1))
    } else {
        (if has_member { rest.next().filter(|it| !it.ends_with(':')) } else { None }, rest.next())
    };
    let words = [Some(&parts[1]), Some(&parts[2]), member, title];
    (member.is_some() == has_member)
        .then(|| words.into_iter().flatten().collect::<Vec<_>>().join(" "))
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

    /// With the project's number in it, Terraform would destroy the version and add another.
    #[test]
    fn a_secrets_version_names_its_secret_as_the_code_does() {
        let attributes = json!({"id": "projects/17/secrets/db/versions/2", "secret": "projects/acme/secrets/db"});
        let id = import_id("google_secret_manager_secret_version", attributes);
        assert_eq!(id.unwrap(), "projects/acme/secrets/db/versions/2");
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
    fn the_ledger_has_enough_for_a_user_and_for_a_member_with_slashes() {
        let user = |id| import_id("google_sql_user", json!({"id": id, "project": "p"})).unwrap();
        assert_eq!(
            [user("app//db"), user("app/10.0.0.0/8/db")],
            ["p/db/app", "p/db/10.0.0.0/8/app"]
        );
        let grant = json!({"id": "p/roles/viewer/principal://host/x/Soon//true", "member": "principal://host/x"});
        let id = import_id("google_project_iam_member", grant).unwrap();
        assert_eq!(id, "p roles/viewer principal://host/x Soon");
    }

    #[test]
    fn the_project_is_added_where_the_id_lacks_it() {
        let user = |host| json!({"id": "x", "project": "p", "instance": "db", "host": host, "name": "app"});
        assert_eq!(import_id("google_sql_user", user("%")).unwrap(), "p/db/%/app");
        assert_eq!(import_id("google_sql_user", user("")).unwrap(), "p/db/app");
        let peering = json!({"id": "net/to-b", "network": "https://www.googleapis.com/compute/v1/projects/p/global/networks/net"});
        assert_eq!(import_id("google_compute_network_peering", peering).unwrap(), "p/net/to-b");
    }
}
