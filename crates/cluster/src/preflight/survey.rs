//! Reads what the cluster holds, and allows, that bears on a wave.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::Value;
use tf2kcc_catalog::value::fields;

use crate::READS_AT_ONCE;
use crate::claims::{Claims, Identifier};
use crate::cluster::{Cluster, Served, unless_status};
use crate::installation::{Installation, Seen};
use crate::object::{ObjectName, ObjectType};
use crate::wave::{Wave, WaveMember};

#[derive(Debug, Default)]
pub struct Survey {
    /// The objects of the wave's kinds.
    pub existing: HashMap<ObjectName, Value>,
    pub claims: Claims,
    /// The objects outside the wave that it refers to.
    pub referenced: HashMap<ObjectName, Seen>,
    /// By namespace and name, each with the keys of its `data` alone.
    pub secrets: HashMap<(String, String), Seen>,
    /// The verbs that the user lacks, by kind and namespace.
    pub denied: HashMap<(String, String), Vec<&'static str>>,
    pub warnings: BTreeSet<String>,
}

impl Survey {
    pub async fn take(
        cluster: &Cluster,
        installation: &Installation,
        wave: &Wave,
        identifier: &Identifier<'_>,
        verbs: &[&'static str],
    ) -> Result<Self> {
        let mut places: BTreeMap<&ObjectType, BTreeSet<&str>> = BTreeMap::new();
        // Of what is held back too, it must be known whether the cluster has it.
        for member in &wave.members {
            places.entry(&member.object_type).or_default().insert(&member.name.namespace);
        }
        let mut survey = Self::default();
        for (object_type, namespaces) in places {
            if let Some(served) = installation.served.get(object_type) {
                survey.read_permissions(cluster, served, &namespaces, verbs).await?;
                survey.read_objects(cluster, served, &namespaces).await?;
            }
        }
        survey.claims = identifier.claims(cluster, &survey.existing).await?;
        let references = wave.going().into_iter().flat_map(|(_, member)| &member.references);
        let outside: BTreeSet<_> = references.filter(|(_, name)| !wave.contains(name)).collect();
        survey.referenced = Seen::look_up(cluster, &installation.served, outside).await?;
        survey.secrets = read_secrets(cluster, wave).await?;
        Ok(survey)
    }

    /// Whether the cluster has the member's object, standing for the member's resource.
    pub fn holds(&self, member: &WaveMember) -> bool {
        self.claims.get(&member.resource).is_some_and(|names| names.contains(&member.name))
    }

    async fn read_permissions(
        &mut self,
        cluster: &Cluster,
        served: &Served,
        namespaces: &BTreeSet<&str>,
        verbs: &[&'static str],
    ) -> Result<()> {
        for namespace in namespaces {
            let questions = verbs.iter().map(|verb| cluster.may(verb, served, namespace));
            let answers = futures::future::try_join_all(questions).await?;
            let denied =
                verbs.iter().zip(answers).filter(|(_, allowed)| !allowed).map(|(verb, _)| *verb);
            self.denied.insert(
                (served.object_type.kind.clone(), (*namespace).to_owned()),
                denied.collect(),
            );
        }
        Ok(())
    }

    async fn read_objects(
        &mut self,
        cluster: &Cluster,
        served: &Served,
        namespaces: &BTreeSet<&str>,
    ) -> Result<()> {
        let everywhere = unless_status(403, cluster.list(served, None).await)?;
        let is_complete = everywhere.is_some();
        let mut objects = everywhere.unwrap_or_default();
        if !is_complete {
            self.warnings.insert(
                "you may not list objects in all namespaces, so one elsewhere that claims the same cloud resource would go unseen".into(),
            );
            for namespace in namespaces {
                objects.extend(
                    unless_status(403, cluster.list(served, Some(namespace)).await)?
                        .unwrap_or_default(),
                );
            }
        }
        self.existing.extend(objects.into_iter().map(|object| (ObjectName::of(&object), object)));
        Ok(())
    }
}

async fn read_secrets(cluster: &Cluster, wave: &Wave) -> Result<HashMap<(String, String), Seen>> {
    let secrets = Served::new("v1", "Secret", "secrets");
    let needed: BTreeSet<(&str, &str)> = wave
        .going()
        .into_iter()
        .flat_map(|(_, member)| {
            member.secrets().into_iter().map(|(name, _)| (member.name.namespace.as_str(), name))
        })
        .collect();
    let look = async |(namespace, name): (&str, &str)| {
        let keys = match Seen::look(cluster, &secrets, Some(namespace), name).await? {
            Seen::Found(secret) => {
                Seen::Found(fields(&secret["data"]).map(|(key, _)| key.as_str()).collect())
            }
            other => other,
        };
        Ok(((namespace.to_owned(), name.to_owned()), keys))
    };
    stream::iter(needed).map(look).buffered(READS_AT_ONCE).try_collect().await
}
