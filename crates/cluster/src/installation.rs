//! Reads how Config Connector is installed in a cluster.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use semver::Version;
use serde_json::Value;

use super::READS_AT_ONCE;
use super::cluster::{Cluster, Served, unless_status};
use super::object::{ObjectName, ObjectType, annotation};
use super::wave::Wave;

pub const OPERATOR_API: &str = "core.cnrm.cloud.google.com/v1beta1";
/// The operator takes its two kinds under these names only.
pub const OPERATOR_NAME: &str = "configconnector.core.cnrm.cloud.google.com";
pub const CONTEXT_NAME: &str = "configconnectorcontext.core.cnrm.cloud.google.com";
const VERSION_ANNOTATION: &str = "cnrm.cloud.google.com/version";

/// An object that was looked for.
#[derive(Clone, Debug, Default)]
pub enum Seen {
    Found(Value),
    #[default]
    Absent,
    /// The user may not read it.
    Hidden,
}

impl Seen {
    pub async fn look(
        cluster: &Cluster,
        served: &Served,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Self> {
        Ok(match unless_status(403, cluster.get(served, namespace, name).await)? {
            Some(Some(object)) => Self::Found(object),
            Some(None) => Self::Absent,
            None => Self::Hidden,
        })
    }

    pub async fn look_up(
        cluster: &Cluster,
        served: &BTreeMap<ObjectType, Served>,
        objects: impl IntoIterator<Item = &(ObjectType, ObjectName)>,
    ) -> Result<HashMap<ObjectName, Self>> {
        let look = async |(object_type, name): &(ObjectType, ObjectName)| {
            let seen = match served.get(object_type) {
                Some(served) => {
                    Self::look(cluster, served, Some(&name.namespace), &name.name).await?
                }
                None => Self::Absent,
            };
            Ok((name.clone(), seen))
        };
        stream::iter(objects).map(look).buffered(READS_AT_ONCE).try_collect().await
    }

    /// Null unless it was found.
    pub fn value(&self) -> &Value {
        match self {
            Self::Found(object) => object,
            Self::Absent | Self::Hidden => &Value::Null,
        }
    }
}

#[derive(Debug, Default)]
pub struct Installation {
    pub version: Option<Version>,
    /// The ConfigConnector object.
    pub operator: Seen,
    pub namespaces: BTreeMap<String, Namespace>,
    /// Of the types that the wave has or refers to, those that the cluster serves.
    pub served: BTreeMap<ObjectType, Served>,
}

#[derive(Debug, Default)]
pub struct Namespace {
    pub object: Seen,
    /// Its ConfigConnectorContext.
    pub context: Seen,
}

impl Installation {
    /// As far as it bears on this wave.
    pub async fn read(cluster: &Cluster, wave: &Wave) -> Result<Self> {
        let members = || wave.going().into_iter().map(|(_, member)| member);
        let namespaces: BTreeSet<&str> =
            members().map(|member| member.name.namespace.as_str()).collect();
        let referenced =
            members().flat_map(|member| &member.references).map(|(object_type, _)| object_type);
        let types = members().map(|member| &member.object_type).chain(referenced).collect();
        let mut installation = Self {
            served: served(cluster, types).await?,
            ..Self::of_namespaces(cluster, namespaces).await?
        };
        if let (None, Some(kind)) = (&installation.version, installation.served.values().next()) {
            installation.version =
                definition(cluster, kind).await?.as_ref().and_then(annotated_version);
        }
        Ok(installation)
    }

    /// None if the cluster does not say, or the user may not read it.
    pub async fn release_of(cluster: &Cluster) -> Result<Option<Version>> {
        match Self::of_namespaces(cluster, BTreeSet::new()).await?.version {
            None if let Some(kind) = resource_kinds(cluster).await?.first() => {
                Ok(definition(cluster, kind).await?.as_ref().and_then(annotated_version))
            }
            version => Ok(version),
        }
    }

    /// Without the served types.
    pub async fn of_namespaces(cluster: &Cluster, namespaces: BTreeSet<&str>) -> Result<Self> {
        let operators = Served::new(OPERATOR_API, "ConfigConnector", "configconnectors");
        let contexts =
            Served::new(OPERATOR_API, "ConfigConnectorContext", "configconnectorcontexts");
        let all_namespaces = Served::new("v1", "Namespace", "namespaces");
        let mut installation = Self {
            operator: Seen::look(cluster, &operators, None, OPERATOR_NAME).await?,
            ..Self::default()
        };
        for name in namespaces {
            let object = Seen::look(cluster, &all_namespaces, None, name).await?;
            let context = Seen::look(cluster, &contexts, Some(name), CONTEXT_NAME).await?;
            installation.namespaces.insert(name.to_owned(), Namespace { object, context });
        }
        let system = Seen::look(cluster, &all_namespaces, None, "cnrm-system").await?;
        installation.version = annotated_version(system.value());
        Ok(installation)
    }

    /// A ConfigConnectorContext can pin its namespace's controller to another release.
    pub fn version_in(&self, namespace: &str) -> Option<Version> {
        let context = self.namespaces.get(namespace).map(|namespace| namespace.context.value());
        let pinned = context.and_then(|context| release(context["spec"]["version"].as_str()?));
        pinned.or_else(|| self.version.clone())
    }
}

fn annotated_version(object: &Value) -> Option<Version> {
    release(annotation(object, VERSION_ANNOTATION)?)
}

/// Builds from source call themselves `0.0.0-dev`.
pub fn release(text: &str) -> Option<Version> {
    let version = Version::parse(text.trim_start_matches('v')).ok()?;
    (version.major > 0).then(|| Version::new(version.major, version.minor, version.patch))
}

pub async fn served(
    cluster: &Cluster,
    types: BTreeSet<&ObjectType>,
) -> Result<BTreeMap<ObjectType, Served>> {
    let api_versions: BTreeSet<&str> =
        types.iter().map(|wanted| wanted.api_version.as_str()).collect();
    let kinds = kinds_of(cluster, api_versions).await?;
    let wanted = kinds.into_iter().filter(|kind| types.contains(&kind.object_type));
    Ok(wanted.map(|kind| (kind.object_type.clone(), kind)).collect())
}

/// Every kind that stands for a cloud resource, in one version each.
pub async fn resource_kinds(cluster: &Cluster) -> Result<Vec<Served>> {
    let api_versions = cluster.api_versions().await?;
    let is_for_resources = |api_version: &&str| {
        let service = api_version.split_once(".cnrm.cloud.google.com/");
        service.is_some_and(|(service, _)| !matches!(service, "core" | "customize.core"))
    };
    let mut kinds =
        kinds_of(cluster, api_versions.iter().map(String::as_str).filter(is_for_resources)).await?;
    let mut seen = BTreeSet::new();
    kinds.retain(|kind| seen.insert((kind.object_type.group().to_owned(), kind.plural.clone())));
    Ok(kinds)
}

async fn kinds_of(
    cluster: &Cluster,
    api_versions: impl IntoIterator<Item = &str>,
) -> Result<Vec<Served>> {
    let lists = stream::iter(api_versions).map(|api_version| cluster.kinds(api_version));
    lists.buffered(READS_AT_ONCE).try_concat().await
}

/// A kind's CRD, if the user may read it.
pub async fn definition(cluster: &Cluster, kind: &Served) -> Result<Option<Value>> {
    let definitions = Served::new(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        "customresourcedefinitions",
    );
    let name = format!("{}.{}", kind.plural, kind.object_type.group());
    Ok(unless_status(403, cluster.get(&definitions, None, &name).await)?.flatten())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_namespace_may_pin_a_release() {
        let context = Seen::Found(json!({"spec": {"version": "1.100.0"}}));
        let installation = Installation {
            version: release("v1.155.1-gke.2"),
            namespaces: [("old".into(), Namespace { context, ..Namespace::default() })].into(),
            ..Installation::default()
        };
        assert_eq!(installation.version_in("old"), Some(Version::new(1, 100, 0)));
        assert_eq!(installation.version_in("other"), Some(Version::new(1, 155, 1)));
        assert_eq!([release("0.0.0-dev"), release("latest")], [None, None]);
    }
}
