//! What Config Connector's account needs in order to manage a mapping's resources.
//!
//! `cargo xtask access` writes `access.json`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
pub struct Access {
    /// As Service Usage names it.
    pub api: String,
    /// The service's predefined roles that each suffice, the narrowest first. Empty if none is known.
    pub roles: Vec<String>,
}

static BY_MAPPING: LazyLock<BTreeMap<String, Access>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../access.json")).expect("a test reads it")
});

pub fn of(mapping_name: &str) -> Option<&'static Access> {
    BY_MAPPING.get(mapping_name)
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
    fn the_first_role_is_the_narrowest() {
        for (mapping, api, role) in [
            ("google_pubsub_topic", "pubsub", "pubsub.editor"),
            ("google_pubsub_topic_iam", "pubsub", "pubsub.admin"),
            ("google_project_iam", "cloudresourcemanager", "resourcemanager.projectIamAdmin"),
            ("google_compute_firewall", "compute", "compute.securityAdmin"),
            ("google_container_node_pool", "container", "container.clusterAdmin"),
            ("google_sql_database_instance", "sqladmin", "cloudsql.admin"),
        ] {
            let access = of(mapping).unwrap();
            assert_eq!(access.api, format!("{api}.googleapis.com"));
            assert_eq!(access.roles[0], format!("roles/{role}"));
        }
    }
}
