//! The Namespaces that a plan needs, and Config Connector's context in each.

use std::collections::BTreeMap;

use serde_json::json;

use super::setup_file::SetupFile;

/// Takes each namespace with Config Connector's account there. Cluster mode has none, and no context.
pub fn file(accounts: &BTreeMap<&str, Option<&str>>) -> SetupFile {
    let mut objects = Vec::new();
    for (name, account) in accounts {
        objects.push(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}));
        objects.extend(account.map(|account| {
            json!({
                "apiVersion": "core.cnrm.cloud.google.com/v1beta1",
                "kind": "ConfigConnectorContext",
                // The operator takes no other name.
                "metadata": {"name": "configconnectorcontext.core.cnrm.cloud.google.com", "namespace": name},
                "spec": {"googleServiceAccount": account, "stateIntoSpec": "Absent"},
            })
        }));
    }
    SetupFile::new("namespaces.yaml", &objects)
}
