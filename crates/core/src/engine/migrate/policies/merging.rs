//! Merges the grants' own policies into one for each target, and verifies the grants there.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::OnceLock;

use rayon::prelude::*;
use serde_json::Value;
use tf2kcc_catalog::value::last_segment;

use super::may_be_synced;
use crate::engine::Job;
use crate::engine::judgement::Judgement;
use crate::engine::migrate::drafts::{Settled, comment};
use crate::engine::migrate::slots::Slot;
use crate::engine::verified::Verified;
use crate::estate::{Estate, Subject};
use crate::manifest::names::{MAX_LABEL_LENGTH, slug};
use crate::manifest::{Object, grouped, read, read_back, write};
use crate::model::name::Name;
use crate::output::layout::{self, Area};
use crate::verify::grouped::check_policy;
use crate::verify::{Verifier, pairing};

pub struct Grouper<'a> {
    pub estate: &'a Estate<'a>,
    pub slots: &'a [Slot<'a>],
    pub vanished: &'a [&'a str],
    pub verifier: Verifier<'a>,
    pub job: Job<'a>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct PolicyKey<'a> {
    area: Area,
    source: &'a str,
    target: String,
    namespace: Option<&'a str>,
}

/// The grants of a policy that this run rewrites, and does not judge.
struct Remainder {
    file: String,
    grants: Vec<Value>,
    comments: Vec<String>,
}

impl Grouper<'_> {
    pub fn merge(&self, settled: &mut Settled) {
        let mut policies: BTreeMap<PolicyKey, Vec<usize>> = BTreeMap::new();
        let mut synced: BTreeMap<&str, (PolicyKey, Vec<usize>)> = BTreeMap::new();
        let replaceable = self.replaceable_files();
        for (position, slot) in
            self.slots.iter().enumerate().filter(|it| settled.drafts[it.0].grant.is_some())
        {
            let owners = slot.subjects.iter().flat_map(|it| &self.estate.subjects[*it].owners);
            let subject = self.subject(position);
            let key = PolicyKey {
                area: Area::for_severity(
                    owners.filter_map(|it| settled.judgement.severity(*it)).max(),
                ),
                source: &self.estate.sources[self.estate.members[subject.owners[0]].source].name,
                target: subject.policy().unwrap_or_default(),
                namespace: slot.name.namespace.as_deref(),
            };
            let record =
                slot.record.filter(|it| may_be_synced(it) && replaceable.contains_key(&*it.file));
            match record.filter(|it| it.namespace.as_deref() == key.namespace) {
                Some(record) => {
                    let area = key.area;
                    let (key, slots) = synced.entry(&record.file).or_insert((key, Vec::new()));
                    key.area = key.area.max(area);
                    slots.push(position);
                }
                None => policies.entry(key).or_default().push(position),
            }
        }
        synced
            .into_values()
            .for_each(|(key, slots)| policies.entry(key).or_default().extend(slots));
        policies.values_mut().for_each(|slots| slots.sort_unstable());
        let mut remainders = self.remainders(settled);
        let named = self.names(&policies).into_iter().zip(policies.into_values());
        let named: Vec<_> =
            named.map(|(name, slots)| (remainders.remove(&name), name, slots)).collect();
        let write = |(remainder, name, slots): &(Option<Remainder>, Name, Vec<usize>)| {
            let own = slots.iter().filter_map(|position| settled.drafts[*position].grant.as_ref());
            let grants =
                own.clone().map(|it| &it.0).chain(remainder.iter().flat_map(|it| &it.grants));
            let comments =
                own.flat_map(|it| &it.1).chain(remainder.iter().flat_map(|it| &it.comments));
            let text = text_of(&Vec::from_iter(grants), comments, name);
            let outcomes = self.verify(&text, slots);
            (text, outcomes)
        };
        let written: Vec<_> = named.par_iter().map(write).collect();
        for ((_, _, slots), (text, outcomes)) in named.iter().zip(written) {
            slots.iter().for_each(|position| settled.drafts[*position].text.clear());
            settled.drafts[slots[0]].text = text;
            outcomes.into_iter().for_each(|(subject, outcome)| settled.outcomes[subject] = outcome);
        }
        if !named.is_empty() {
            settled.judgement = Judgement::new(self.estate, &settled.outcomes, self.job);
        }
        settled.remainders.extend(remainders.into_iter().map(|(name, it)| {
            let text = text_of(&Vec::from_iter(&it.grants), it.comments.iter(), &name);
            (it.file, text)
        }));
    }

    fn subject(&self, slot: usize) -> &Subject<'_> {
        &self.estate.subjects[self.slots[slot].subjects[0]]
    }

    /// From the text again. A grant that it lacks has no object.
    fn verify(&self, text: &str, slots: &[usize]) -> Vec<(usize, Verified)> {
        let policy = read_back::object(text).unwrap_or_else(|| Object::new(Value::Null));
        let (of_policy, lines) = (check_policy(&policy), OnceLock::new());
        let identity =
            |grant| pairing::identity_of(grant, self.job.catalog, self.verifier.directory);
        let grants = grouped::grants(&policy);
        let by_identity: HashMap<String, &Object> =
            grants.iter().filter_map(|it| Some((identity(it)?, it))).collect();
        let verify = |position: &usize| {
            let subject = &self.estate.subjects[*position];
            // What the source lacks, such as a target, is a finding of the checks.
            let Some(grant) = by_identity.get(&subject.identity).copied().or(grants.first()) else {
                return (*position, Verified::without_object());
            };
            let mut checked = self.verifier.check(subject, grant, false);
            checked.findings.extend(of_policy.iter().take(1).cloned());
            (*position, Verified::new(checked, grant, text, &lines))
        };
        slots.iter().flat_map(|slot| &self.slots[*slot].subjects).map(verify).collect()
    }

    /// A name in the ledger stays with the policy that has one of its grants, in the same area.
    fn names(&self, policies: &BTreeMap<PolicyKey, Vec<usize>>) -> Vec<Name> {
        let records = self.job.folder.ledger.resources.values();
        let mut taken: HashSet<Name> =
            records.filter(|it| it.is_shared()).map(|it| it.object_name()).collect();
        let users = self.job.folder.files.iter().filter(|file| !file.is_replaceable);
        let users = users.flat_map(|file| &file.text).filter(|text| text.contains("bindings"));
        let users = users.flat_map(|text| read::resources(text).unwrap_or_default());
        taken.extend(users.filter(|it| grouped::is_policy(it.kind())).map(|it| it.name()));
        let replaceable = self.replaceable_files();
        let wish = |key: &PolicyKey| {
            let target = last_segment(key.target.split_once(' ').unwrap_or_default().1);
            let area = if key.area == Area::Manifests { "" } else { key.area.name() };
            let words = format!(
                "{}{} {area}",
                self.job.settings.name_prefix,
                target.split('@').next().unwrap_or_default()
            );
            Some(slug(&words, MAX_LABEL_LENGTH))
                .filter(|it| !it.is_empty())
                .unwrap_or("policy".into())
        };
        let mut wishes: HashMap<_, usize> = HashMap::new();
        policies.keys().for_each(|key| *wishes.entry((key.namespace, wish(key))).or_default() += 1);
        let mut kept = HashSet::new();
        let name = |(key, slots): (&PolicyKey, &Vec<usize>)| {
            let records = slots.iter().filter_map(|slot| self.slots[*slot].record).filter(|it| {
                it.is_shared()
                    && (Area::of(&it.file) == key.area || may_be_synced(it))
                    && it.namespace.as_deref() == key.namespace
            });
            let mut earlier = records
                .filter(|it| replaceable.get(&*it.file) != Some(&false))
                .map(|it| it.object_name());
            if let Some(name) = earlier.find(|name| kept.insert(name.clone())) {
                return name;
            }
            let (wish, kind) = (wish(key), key.target.split(' ').next().unwrap_or_default());
            let identity = format!("{} {}", key.target, key.source);
            let suffixes =
                [layout::source_folder(key.source), slug(kind, MAX_LABEL_LENGTH)].into_iter();
            let suffixes =
                suffixes.chain((8..MAX_LABEL_LENGTH).map(|it| crate::digest::hex(&identity, it)));
            let plain = (wishes[&(key.namespace, wish.clone())] == 1).then(|| wish.clone());
            let names = plain.into_iter().chain(suffixes.map(|suffix| format!("{wish}-{suffix}")));
            let named = |name: String| Name {
                namespace: key.namespace.map(Into::into),
                name: slug(&name, usize::MAX),
            };
            names.map(named).find(|name| taken.insert(name.clone())).unwrap_or_default()
        };
        policies.iter().map(name).collect()
    }

    fn replaceable_files(&self) -> HashMap<&str, bool> {
        self.job.folder.files.iter().map(|file| (&*file.path, file.is_replaceable)).collect()
    }

    /// By the policy's name. A run that selects some of a policy's grants must not lose the others.
    fn remainders(&self, settled: &Settled) -> HashMap<Name, Remainder> {
        let ledger = &self.job.folder.ledger;
        let drafted = (0..self.slots.len()).filter(|slot| !settled.drafts[*slot].text.is_empty());
        let leaving: HashSet<&str> = drafted
            .map(|slot| &*self.subject(slot).identity)
            .chain(self.vanished.iter().copied())
            .collect();
        let (changed, staying): (Vec<_>, Vec<_>) = (ledger.resources.iter())
            .filter(|(_, record)| record.is_shared())
            .partition(|(identity, _)| leaving.contains(identity.as_str()));
        let [changed, staying] = [changed, staying]
            .map(|it| HashSet::<&str>::from_iter(it.iter().map(|it| &*it.1.file)));
        let files = self.job.folder.files.iter().filter(|file| {
            file.is_replaceable && changed.contains(&*file.path) && staying.contains(&*file.path)
        });
        let policies = files
            .flat_map(|file| &file.text)
            .flat_map(|it| read::resources(it).unwrap_or_default());
        let grants: Vec<Object> = policies.flat_map(|policy| grouped::grants(&policy)).collect();
        let mut remainders: HashMap<Name, Remainder> = HashMap::new();
        if grants.is_empty() {
            return remainders;
        }
        let subjects: Vec<_> = self.estate.subjects.iter().chain(&self.estate.left_out).collect();
        let identities =
            pairing::pair(&Vec::from_iter(&grants), &subjects, ledger, self.job.catalog);
        for (grant, identity) in grants.iter().zip(identities) {
            let Some(record) =
                identity.filter(|it| !leaving.contains(it)).and_then(|it| ledger.resources.get(it))
            else {
                continue;
            };
            let new = || Remainder {
                file: record.file.clone(),
                grants: Vec::new(),
                comments: Vec::new(),
            };
            let remainder = remainders.entry(record.object_name()).or_insert_with(new);
            remainder.grants.push(grant.json.clone());
            remainder.comments.extend(record.owners.iter().map(|owner| comment(&owner.address)));
        }
        remainders
    }
}

fn text_of<'a>(
    grants: &[&Value],
    comments: impl Iterator<Item = &'a String>,
    name: &Name,
) -> String {
    let comments = std::collections::BTreeSet::from_iter(comments.cloned());
    write::document(&Vec::from_iter(comments), &grouped::policy(grants, &name.name))
}
