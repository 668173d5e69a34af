//! Which objects a rollback takes out of the cluster, and whether it may.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use futures::{StreamExt, stream};
use serde_json::Value;
use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::value::items;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::filter::Filter;
use tf2kcc_core::model::ledger::{FILE_NAME, Ledger, Phase, Record};
use tf2kcc_core::model::live_codes;
use tf2kcc_core::model::source::{Resource, Source};
use tf2kcc_core::output::folder::Folder;
use tf2kcc_core::output::lock::FolderLock;
use tf2kcc_core::output::namespaces::restate_namespaces;
use tf2kcc_core::progress::Unmetered;
use tf2kcc_gcp::{Client, Reader};

use super::claims::Identifier;
use super::cluster::{Cluster, Served};
use super::installation::{self, Seen};
use super::journal::{Journal, JournalStep};
use super::object::{ObjectName, ObjectType};
use super::problem::Problem;
use super::selection::{Manifests, is_selected};
use super::{READS_AT_ONCE, phases, references, withdrawal};

/// A resource that is to go back to Terraform.
pub struct Leaver<'a> {
    pub resource: &'a str,
    pub record: &'a Record,
    pub name: ObjectName,
    pub is_in_git: bool,
    /// Whether its object shows that GCP has the resource.
    pub is_ready: bool,
    pub problems: Vec<Problem>,
    /// None if the cluster no longer has the kind.
    served: Option<Served>,
}

impl Leaver<'_> {
    async fn withdraw(&self, cluster: &Cluster, timeout: Duration) -> Result<()> {
        match &self.served {
            Some(served) => withdrawal::withdraw(cluster, served, &self.name, timeout).await,
            None => Ok(()),
        }
    }
}

/// The part of a rollback that changes the cluster, and the journal and ledger entries around it.
pub struct Withdrawal<'a> {
    pub root: &'a Path,
    pub lock: &'a FolderLock,
    pub cluster: &'a Cluster,
    pub timeout: Duration,
}

impl Withdrawal<'_> {
    /// Gives the resources whose object is gone.
    pub async fn run(
        &self,
        leavers: &[Leaver<'_>],
        ledger: &mut Ledger,
        on_problem: impl Fn(&Leaver, &Problem),
    ) -> Result<BTreeSet<String>> {
        let (journal, _) = Journal::open(self.lock)?;
        // Should this run be killed, `release` must not take these for adopted.
        for leaver in leavers.iter().filter(|leaver| leaver.record.phase == Phase::Adopted) {
            ledger.set_phase(leaver.resource, Phase::Applied);
        }
        ledger.save(self.root)?;
        let resources = leavers.iter().map(|leaver| leaver.resource.to_owned());
        journal.record(resources.map(|resource| JournalStep::Delete { resource }))?;
        let mut objects: BTreeMap<&ObjectName, Vec<&Leaver>> = BTreeMap::new();
        leavers.iter().for_each(|leaver| objects.entry(&leaver.name).or_default().push(leaver));
        let delete = async |sharers: Vec<&Leaver<'_>>| {
            let result = sharers[0].withdraw(self.cluster, self.timeout).await;
            let is_gone = result.map_err(|error| on_problem(sharers[0], &error.into())).is_ok();
            Vec::from_iter(sharers.iter().filter(|_| is_gone).map(|it| it.resource.to_owned()))
        };
        let deletions =
            stream::iter(objects.into_values()).map(delete).buffer_unordered(READS_AT_ONCE);
        let gone: BTreeSet<String> = deletions.concat().await.into_iter().collect();
        journal.record(gone.iter().cloned().map(|resource| JournalStep::Return { resource }))?;
        Ok(gone)
    }

    /// Once Terraform's code has them back. Gives what the user must know of the kustomizations.
    pub fn finish(
        &self,
        gone: &BTreeSet<String>,
        folder: &Folder,
        mut ledger: Ledger,
    ) -> Result<Vec<String>> {
        gone.iter().for_each(|resource| ledger.set_phase(resource, Phase::Generated));
        restate_namespaces(self.root, folder, &mut ledger)
    }
}

/// The identities of what is selected.
pub fn select(ledger: &Ledger, filter: &Filter) -> Result<BTreeSet<String>> {
    let objects = ledger.by_object().into_iter().filter(|object| is_selected(object, filter));
    let selected: Vec<_> = objects.flatten().collect();
    if selected.is_empty() {
        return Err(hinted(
            format!("nothing in {FILE_NAME} is selected"),
            "check --include and --exclude",
        ));
    }
    Ok(selected.into_iter().map(|(resource, _)| resource.clone()).collect())
}

/// Of these resources, by identity, gives those that GCP says it does not have.
pub async fn find_gone(
    resources: BTreeMap<String, Resource>,
    catalog: &Catalog,
    client: &Client,
) -> Result<BTreeSet<String>> {
    let (identities, resources): (Vec<_>, _) = resources.into_iter().unzip();
    let mut sources = [Source { resources, ..Source::default() }];
    Reader::new(catalog, client, &Unmetered).refresh(&mut sources).await?;
    let is_gone = |it: &Resource| it.findings.iter().any(|it| it.code == live_codes::GONE.id);
    // A grant is looked for by its role and its member, which the ledger alone does not give.
    let is_known =
        |it: &Resource| !it.terraform_type.contains("_iam_") || it.attributes.contains_key("role");
    let all = identities.into_iter().zip(&sources[0].resources);
    Ok(all.filter(|(_, it)| is_gone(it) && is_known(it)).map(|(identity, _)| identity).collect())
}

/// It needs the ledger alone, since the manifests may have left Git already.
pub async fn inspect<'a>(
    cluster: &Cluster,
    folder: &'a Folder,
    resources: &BTreeSet<String>,
    catalog: &Catalog,
) -> Result<Vec<Leaver<'a>>> {
    let records: Vec<(&String, &Record)> = folder
        .ledger
        .resources
        .iter()
        .filter(|(resource, record)| {
            resources.contains(*resource) && record.phase > Phase::Generated
        })
        .collect();
    phases::confirm_cluster(records.iter().map(|(_, record)| *record), &cluster.server)?;
    let objects = records.iter().map(|(_, record)| placed(record)).collect::<Result<Vec<_>>>()?;
    let served =
        installation::served(cluster, objects.iter().map(|(object_type, _)| object_type).collect())
            .await?;
    let seen = Seen::look_up(cluster, &served, &objects).await?;
    let identifier = Identifier::new(catalog, &folder.ledger, cluster.default_namespace());
    let referrers = staying_referrers(folder, resources, catalog);
    let mut may_delete = HashMap::new();
    let (mut leavers, mut identities) = (Vec::new(), HashMap::new());
    for ((resource, record), (object_type, name)) in records.into_iter().zip(objects) {
        let (seen, served) = (&seen[&name], served.get(&object_type).cloned());
        let identify =
            || identifier.identify_all(seen.value(), |_| None).into_iter().flatten().collect();
        let named = identities.entry(name.clone()).or_insert_with(identify);
        let mut problems = Vec::from_iter(unfit(seen, resource, named));
        if let (Seen::Found(_), Some(served)) = (seen, &served) {
            let place = (object_type, name.namespace.clone());
            if !may_delete.contains_key(&place) {
                may_delete
                    .insert(place.clone(), cluster.may("delete", served, &name.namespace).await?);
            }
            problems
                .extend((!may_delete[&place]).then(|| Problem::new("you may not delete it", ASK)));
        }
        problems.extend(referrers.get(&name).map(|referrer| {
            Problem::new(
                format!("{referrer} stays, and refers to it by name"),
                "roll that object back too",
            )
        }));
        let is_in_git = record.placement.as_ref().is_some_and(|placement| placement.gitops)
            || withdrawal::is_from_git(seen.value());
        let conditions = items(&seen.value()["status"]["conditions"]);
        let is_ready = conditions.iter().any(|it| it["type"] == "Ready" && it["status"] == "True");
        leavers.push(Leaver { resource, record, name, is_in_git, is_ready, problems, served });
    }
    Ok(leavers)
}

const ASK: &str = "ask the cluster's administrator for that permission";

fn placed(record: &Record) -> Result<(ObjectType, ObjectName)> {
    let placement = record.placement.as_ref().ok_or_else(|| {
        hinted(
            format!(
                "{FILE_NAME} does not say where {} {} was handed over to",
                record.kind, record.name
            ),
            "restore its `placement` from Git",
        )
    })?;
    let object_type =
        ObjectType { api_version: record.api_version.clone(), kind: record.kind.clone() };
    Ok((object_type, ObjectName::of_record(record, &placement.namespace)))
}

/// `named` has the resources that the object stands for now.
fn unfit(seen: &Seen, resource: &str, named: &BTreeSet<String>) -> Option<Problem> {
    let live: &Value = match seen {
        Seen::Absent => return None,
        Seen::Hidden => return Some(Problem::new("you may not read it", ASK)),
        Seen::Found(live) => live,
    };
    if !named.is_empty() && !named.contains(resource) {
        return Some(Problem::new(
            "the object of this name now stands for another cloud resource",
            "leave it out with --exclude, and find out who has replaced it",
        ));
    }
    withdrawal::confirm_abandon(live).err().map(Problem::from)
}

/// For each object, one that stays in the cluster and would lose its reference to it.
fn staying_referrers(
    folder: &Folder,
    leaving: &BTreeSet<String>,
    catalog: &Catalog,
) -> HashMap<ObjectName, ObjectName> {
    let mut manifests = Manifests::of(folder);
    let mut referrers = HashMap::new();
    for (_, record) in
        folder.ledger.resources.iter().filter(|(resource, _)| !leaving.contains(*resource))
    {
        let Some(manifest) =
            record.placement.as_ref().and_then(|placed| manifests.take(record, &placed.namespace))
        else {
            continue;
        };
        let Some(mapping) = references::mapping_of(&manifest, catalog) else { continue };
        let targets = references::of(&manifest, mapping, catalog);
        referrers
            .extend(targets.into_iter().map(|(_, target)| (target, ObjectName::of(&manifest))));
    }
    referrers
}
