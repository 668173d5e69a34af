//! What the controller reads besides an object: its namespace's annotations, which may name the
//! project, and Config Connector's own settings.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::{Map, Value, json};
use tf2kcc_catalog::value::fields;
use tf2kcc_cluster::cluster::Cluster;
use tf2kcc_cluster::installation::{CONTEXT_NAME, Installation, OPERATOR_API, OPERATOR_NAME};
use tf2kcc_cluster::object::ObjectName;

use super::api_server::ApiServer;

const OWN_PREFIX: &str = "cnrm.cloud.google.com/";

/// Objects by their kind and the namespace that they are about.
#[derive(Default)]
pub struct Surroundings(BTreeMap<(String, String), Value>);

impl Surroundings {
    /// Objects of other kinds are passed over, and a later one replaces an earlier one.
    pub fn add<'a>(&mut self, objects: impl IntoIterator<Item = &'a Value>) {
        for object in objects {
            let ObjectName { kind, namespace, name } = ObjectName::of(object);
            let about = match &*kind {
                "Namespace" => name,
                "ConfigConnectorContext" => namespace,
                "ConfigConnector" => String::new(),
                _ => continue,
            };
            self.0.insert((kind, about), object.clone());
        }
    }

    pub async fn add_those_of(
        &mut self,
        cluster: &Cluster,
        namespaces: BTreeSet<&str>,
    ) -> Result<()> {
        let seen = Installation::of_namespaces(cluster, namespaces).await?;
        let own = seen.namespaces.values().flat_map(|it| [&it.object, &it.context]);
        self.add(own.chain([&seen.operator]).map(|it| it.value()));
        Ok(())
    }

    fn get(&self, kind: &str, about: &str) -> &Value {
        self.0.get(&(kind.into(), about.into())).unwrap_or(&Value::Null)
    }

    /// Of the settings, only those that decide what the controller writes. A pause is not copied.
    fn spec(&self, kind: &str, about: &str) -> Value {
        let spec = &self.get(kind, about)["spec"];
        let overrides = &spec["experiments"]["controllerOverrides"];
        let experiments = if overrides.is_null() {
            Value::Null
        } else {
            json!({"controllerOverrides": overrides})
        };
        let copied =
            [("stateIntoSpec", spec["stateIntoSpec"].clone()), ("experiments", experiments)];
        Value::from_iter(copied.into_iter().filter(|(_, value)| !value.is_null()))
    }

    pub(crate) async fn create(
        &self,
        server: &ApiServer,
        namespaces: BTreeSet<&str>,
    ) -> Result<()> {
        let object = |kind, metadata, spec| json!({"apiVersion": OPERATOR_API, "kind": kind, "metadata": metadata, "spec": spec});
        let has_settings = self.0.keys().any(|(kind, _)| kind != "Namespace");
        for name in namespaces {
            let annotations = fields(&self.get("Namespace", name)["metadata"]["annotations"]);
            let own = annotations
                .filter(|(key, _)| key.starts_with(OWN_PREFIX))
                .map(|(key, it)| (key.clone(), it.clone()));
            server.create_namespace(name, &Map::from_iter(own).into()).await?;
            if has_settings {
                let (kind, metadata) =
                    ("ConfigConnectorContext", json!({"name": CONTEXT_NAME, "namespace": name}));
                let mut spec = self.spec(kind, name);
                // The real CRD demands one.
                spec["googleServiceAccount"] = "rehearsal@example.iam.gserviceaccount.com".into();
                server.put("configconnectorcontexts", &object(kind, metadata, spec)).await?;
            }
        }
        // The controller looks at a context only if this object is there, in its default mode.
        if has_settings {
            let kind = "ConfigConnector";
            server
                .put(
                    "configconnectors",
                    &object(kind, json!({"name": OPERATOR_NAME}), self.spec(kind, "")),
                )
                .await?;
        }
        Ok(())
    }
}
