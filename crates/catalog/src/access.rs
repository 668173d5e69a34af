//! What Config Connector's account needs in order to manage a mapping's resources.
//!
//! `cargo xtask access` writes `access.json`.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Not;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
pub struct Access {
    /// As Service Usage names them.
    pub apis: Vec<String>,
    pub needs: Vec<Need>,
    /// Whether its resources are, as a rule, in no project.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_in_organization: bool,
}

/// Permissions that one role can give.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Need {
    pub permissions: BTreeSet<String>,
    /// The predefined roles that each suffice, the narrowest first. Empty if none is known.
    pub roles: Vec<String>,
    /// Paths of references in the spec, on whose targets it is needed. If none, on the resource.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub on: Vec<String>,
    /// Whether, without such a reference, GCP uses a target in the resource's own project.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub has_default: bool,
    /// Whether a grant on a project does not count.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_above_projects: bool,
}

/// Where a role can be granted, if not everywhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Organization,
    FolderOrAbove,
    Project,
}

#[derive(Deserialize)]
struct AccessFile {
    levels: BTreeMap<String, Level>,
    mappings: BTreeMap<String, Access>,
}

static FILE: LazyLock<AccessFile> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../access.json")).expect("a test reads it")
});

pub fn of(mapping_name: &str) -> Option<&'static Access> {
    FILE.mappings.get(mapping_name)
}

impl Need {
    /// Those of its roles that can be granted on a place, such as `folders/12`, and count there.
    pub fn roles_on(&self, place: &str) -> Vec<&str> {
        let is_organization = place.starts_with("organizations/");
        let is_above = is_organization || place.starts_with("folders/");
        let fits = |role: &&str| match FILE.levels.get(*role) {
            None => is_above || !self.is_above_projects,
            Some(Level::Organization) => is_organization,
            Some(Level::FolderOrAbove) => is_above,
            Some(Level::Project) => !is_above,
        };
        self.roles.iter().map(String::as_str).filter(fits).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Catalog;

    #[test]
    fn every_mapping_has_its_api() {
        let catalog = Catalog::load(None);
        let lacking = catalog.all_mappings().filter(|it| of(&it.name).is_none());
        assert_eq!(Vec::from_iter(lacking.map(|it| &it.name)), [""; 0], "run `cargo xtask access`");
    }

    #[test]
    fn a_place_gets_only_the_roles_that_count_there() {
        for (mapping, place, role) in [
            (
                "google_organization_iam_custom_role",
                "organizations/1",
                Some("iam.organizationRoleAdmin"),
            ),
            ("google_project_iam_custom_role", "projects/shop", Some("iam.roleAdmin")),
            (
                "google_compute_network_firewall_policy",
                "projects/shop",
                Some("compute.securityAdmin"),
            ),
            ("google_compute_shared_vpc_host_project", "projects/shop", None),
            ("google_compute_shared_vpc_host_project", "folders/1", Some("compute.xpnAdmin")),
            ("google_folder_organization_policy", "folders/1", None),
        ] {
            let roles = of(mapping).unwrap().needs[0].roles_on(place);
            assert_eq!(roles.first().and_then(|it| it.strip_prefix("roles/")), role, "{mapping}");
        }
    }

    #[test]
    fn the_first_role_is_the_narrowest() {
        for (mapping, api, role) in [
            ("google_pubsub_topic", "pubsub", "pubsub.editor"),
            ("google_pubsub_topic_iam", "pubsub", "pubsub.admin"),
            ("google_project_iam", "cloudresourcemanager", "resourcemanager.projectIamAdmin"),
            ("google_compute_firewall", "compute", "compute.securityAdmin"),
            ("google_container_node_pool", "container", "container.clusterAdmin"),
            ("google_sql_database_instance", "sqladmin", "cloudsql.admin"),
            ("google_tags_tag_binding", "cloudresourcemanager", "resourcemanager.tagUser"),
        ] {
            let access = of(mapping).unwrap();
            assert!(access.apis.contains(&format!("{api}.googleapis.com")), "{mapping}");
            assert_eq!(access.needs[0].roles[0], format!("roles/{role}"));
        }
    }
}
