//! Looks through a cluster for objects whose `managedFields` have lost their spec, or keep it
//! from the tool that applies them.

mod ownership;

use anyhow::{Result, bail};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::Value;
use tf2kcc_catalog::value::items;

pub use ownership::Damage;

use super::cluster::{Cluster, Served, unless_status};
use super::object::ObjectName;
use super::{OWN_MANAGER, READS_AT_ONCE, installation, succession};

pub struct Patient {
    pub name: ObjectName,
    pub damage: Option<Damage>,
    /// Whether tf2kcc owns fields beside another tool, which then cannot remove them.
    pub has_second_owner: bool,
    served: Served,
    schema: Value,
}

impl Patient {
    /// If not, tf2kcc is the only owner, and would become a second one.
    pub fn is_damaged(&self) -> bool {
        self.damage.is_some() || self.has_second_owner
    }
}

#[derive(Default)]
pub struct Examination {
    pub objects: usize,
    pub patients: Vec<Patient>,
    /// The kinds that the user may not list.
    pub denied: Vec<String>,
}

/// Without a namespace: the whole cluster.
pub async fn examine(cluster: &Cluster, namespace: Option<&str>) -> Result<Examination> {
    let kinds = installation::resource_kinds(cluster).await?;
    let parts = stream::iter(&kinds).map(|served| examine_kind(cluster, served, namespace));
    let merge = async |mut all: Examination, part: Examination| {
        all.objects += part.objects;
        all.patients.extend(part.patients);
        all.denied.extend(part.denied);
        Ok(all)
    };
    parts.buffered(READS_AT_ONCE).try_fold(Examination::default(), merge).await
}

async fn examine_kind(
    cluster: &Cluster,
    served: &Served,
    namespace: Option<&str>,
) -> Result<Examination> {
    let Some(objects) = unless_status(403, cluster.list(served, namespace).await)? else {
        return Ok(Examination {
            denied: vec![served.object_type.kind.clone()],
            ..Examination::default()
        });
    };
    let suspects: Vec<&Value> = objects
        .iter()
        .filter(|it| succession::is_kept(it) || ownership::diagnose(it, &Value::Null).is_some())
        .collect();
    let schema =
        if suspects.is_empty() { Value::Null } else { spec_schema(cluster, served).await? };
    let patient = |object: &Value| {
        let (damage, is_kept) = (ownership::diagnose(object, &schema), succession::is_kept(object));
        (is_kept || damage.is_some()).then(|| Patient {
            name: ObjectName::of(object),
            damage,
            has_second_owner: is_kept && succession::has_successor(object),
            served: served.clone(),
            schema: schema.clone(),
        })
    };
    let patients = suspects.into_iter().filter_map(patient).collect();
    Ok(Examination { objects: objects.len(), patients, denied: Vec::new() })
}

/// Null for a user who may not read CRDs.
async fn spec_schema(cluster: &Cluster, served: &Served) -> Result<Value> {
    let definition = installation::definition(cluster, served).await?.unwrap_or_default();
    let wanted = served.object_type.api_version.rsplit('/').next();
    let version = items(&definition["spec"]["versions"])
        .iter()
        .find(|version| version["name"].as_str() == wanted);
    let schema =
        version.and_then(|version| version.pointer("/schema/openAPIV3Schema/properties/spec"));
    Ok(schema.cloned().unwrap_or_default())
}

/// Leaves the spec as it is, and checks the result.
pub async fn repair(cluster: &Cluster, patient: &Patient) -> Result<()> {
    let Patient { name, served, schema, .. } = patient;
    let attempt = async || {
        let Some(live) = cluster.get_object(served, name).await? else { return Ok(()) };
        let Some(damage) = ownership::diagnose(&live, schema) else { return Ok(()) };
        let entries = ownership::mend(&live, &damage, OWN_MANAGER);
        let repaired = cluster.set_managed_fields(served, &live, &entries).await?;
        if ownership::diagnose(&repaired, schema).is_some() {
            bail!("the API server did not keep the repaired managedFields");
        }
        Ok(())
    };
    super::cluster::again_on_conflict(attempt).await?;
    succession::pass_on(cluster, served, name).await
}
