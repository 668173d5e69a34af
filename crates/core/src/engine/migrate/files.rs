//! Decides which files a run writes and removes, and the ledger that goes with them.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::drafts::Draft;
use super::scaffold::Scaffold;
use super::slots::{Slot, SlotOrigin};
use super::{holds, policies};
use crate::digest;
use crate::engine::existing::Existing;
use crate::engine::judgement::Judgement;
use crate::engine::verified::Verified;
use crate::engine::{Job, departures, ledger_update};
use crate::estate::Estate;
use crate::model::ledger::{Ledger, Phase, Record};
use crate::output::changes::Changes;
use crate::output::layout::{self, Area, Origin};
use crate::verify::fragile;

pub fn plan(
    estate: &Estate,
    slots: &[Slot],
    (drafts, remainders): (Vec<Draft>, Vec<(String, String)>),
    outcomes: &mut [Verified],
    judgement: &Judgement,
    (existing, vanished): (&Existing, &[&str]),
    job: Job,
) -> Changes {
    let mut ledger = job.folder.ledger.clone();
    for identity in vanished.iter().filter(|identity| !existing.paired.contains_key(**identity)) {
        ledger.resources.remove(*identity);
    }
    let given_up = departures::given_up(estate, existing, job);
    given_up.iter().for_each(|(identity, _)| _ = ledger.resources.remove(*identity));
    let finish = |(slot, draft): (&Slot, Draft)| {
        Some((
            estate.subjects[slot.subjects[0]].identity.clone(),
            // The lists below would copy it several times, at the peak of a run's memory.
            Box::new(Record {
                exports: draft.exports.into_iter().collect(),
                hold: holds::after(slot, estate, outcomes, judgement),
                needs_refresh: judgement.awaits_refresh(slot.owners(estate)),
                unheld: fragile::unheld(
                    estate.subjects[slot.subjects[0]].mapping,
                    &outcomes[slot.subjects[0]].findings,
                ),
                ..record(estate, slot, outcomes)?
            }),
            draft.text,
        ))
    };
    // `release` forgets every owner of what is adopted, so only a verified one may join them.
    let is_frozen = |slot: &Slot| {
        let mut owners = slot.subjects.iter().flat_map(|subject| &estate.subjects[*subject].owners);
        slot.record.is_some_and(|record| record.phase > Phase::Generated)
            && owners.any(|owner| judgement.holds_back(*owner))
    };
    let mut finished: Vec<_> = slots
        .par_iter()
        .zip(drafts)
        .filter(|(slot, _)| !is_frozen(slot))
        .filter_map(finish)
        .collect();
    let mut wanted: BTreeMap<String, String> = remainders.into_iter().collect();
    let written = finished.iter().filter(|(.., text)| !text.is_empty());
    let moves = policies::Moves::of(written.map(|(_, record, _)| &**record));
    finished.par_sort_unstable_by(|a, b| a.0.cmp(&b.0));
    let mut texts = Vec::with_capacity(finished.len());
    let records = finished.into_iter().map(|(identity, record, text)| {
        texts.extend((!text.is_empty()).then(|| (record.file.clone(), text)));
        (identity, *record)
    });
    ledger.resources.extend(records);
    wanted.append(&mut BTreeMap::from_iter(texts));
    moves.take_along(&mut ledger);
    ledger_update::record_sources(&mut ledger, estate, job);

    let recorded: HashSet<&str> =
        ledger.resources.values().map(|record| record.file.as_str()).collect();
    let outdated = job
        .folder
        .files
        .iter()
        .filter(|file| file.is_replaceable && !recorded.contains(file.path.as_str()));
    let mut remove: Vec<String> = outdated.map(|file| file.path.clone()).collect();
    let mut warnings = dangling_references(&ledger, &wanted, job);
    warnings.extend(given_up.iter().map(|(_, Record { kind, name, .. })| {
        format!(
            "{kind} {name} has lost a resource in its state and in the folder, so tf2kcc.lock drops that. Make the same change in the cluster, or Config Connector brings the resource back."
        )
    }));
    let listed = applied_files(&ledger, &wanted, existing, job);
    let scaffold = Scaffold::plan(&mut wanted, &listed, &mut ledger, job);
    let digests: HashMap<&String, String> =
        wanted.par_iter().map(|(path, text)| (path, digest::of_text(text))).collect();
    for record in ledger.resources.values_mut() {
        digests.get(&record.file).inspect(|digest| record.file_digest.clone_from(digest));
    }
    let is_patch = |it: &&mut Verified| {
        it.object.as_ref().is_some_and(|it| scaffold.patches.contains(&it.file))
    };
    outcomes.iter_mut().filter(is_patch).for_each(Verified::point_at_top);
    wanted.extend(scaffold.files);
    remove.extend(scaffold.remove);
    warnings.extend(scaffold.warnings);
    Changes::new(job.folder, wanted, remove, ledger, warnings)
}

/// Gives each generated object its file, in the area that its verdict calls for.
pub fn place(
    estate: &Estate,
    slots: &[Slot],
    outcomes: &mut [Verified],
    judgement: &Judgement,
    job: Job,
) {
    let users_files: HashSet<String> = job
        .folder
        .files
        .iter()
        .filter(|file| !file.is_replaceable)
        .map(|file| file.path.to_lowercase())
        .collect();
    let mut shared_files: HashMap<_, String> = HashMap::default();
    for slot in slots.iter().filter(|slot| matches!(slot.origin, SlotOrigin::Generated)) {
        let owners = slot.subjects.iter().flat_map(|subject| &estate.subjects[*subject].owners);
        let area = Area::for_severity(owners.filter_map(|owner| judgement.severity(*owner)).max());
        let subject = &estate.subjects[slot.subjects[0]];
        let Some(object) = &outcomes[slot.subjects[0]].object else { continue };
        let member = &estate.members[subject.owners[0]];
        let origin = Origin {
            service: subject.mapping.service(),
            project: slot.project.as_deref(),
            module: &member.resource.module,
            source: &estate.sources[member.source].name,
        };
        let stem = layout::stem(area, &origin, object, job.settings.layout);
        // No object's name has an underscore, so these are no other object's files.
        let mut paths = std::iter::once(format!("{stem}.yaml"))
            .chain((2..).map(|number| format!("{stem}_{number}.yaml")));
        let mut path = paths.find(|path| !users_files.contains(path)).unwrap_or_default();
        if object.kind != subject.mapping.kind {
            let name = (object.namespace.clone(), object.name.clone());
            path = shared_files.entry(name).or_insert(path).clone();
        }
        slot.subjects.iter().for_each(|subject| outcomes[*subject].set_file(&path));
    }
}

/// A file that is written gets its digest later.
fn record(estate: &Estate, slot: &Slot, outcomes: &[Verified]) -> Option<Record> {
    let object = outcomes[slot.subjects[0]].object.as_ref()?;
    let subjects: Vec<_> = slot.subjects.iter().map(|subject| &estate.subjects[*subject]).collect();
    // A file that the user has moved is theirs, even if its text is unchanged.
    let in_place = slot.record.filter(|record| record.file == object.file);
    let file_digest = in_place.map(|record| record.file_digest.clone()).unwrap_or_default();
    Some(Record { file_digest, ..ledger_update::record(&subjects, object, estate, slot.record) })
}

/// The files in `manifests/` that will hold objects.
fn applied_files(
    ledger: &Ledger,
    wanted: &BTreeMap<String, String>,
    existing: &Existing,
    job: Job,
) -> BTreeSet<String> {
    let on_disk: HashSet<&str> = job.folder.files.iter().map(|file| file.path.as_str()).collect();
    let recorded = ledger
        .resources
        .values()
        .map(|record| record.file.as_str())
        .filter(|path| wanted.contains_key(*path) || on_disk.contains(path));
    let users =
        existing.paired.values().chain(&existing.unpaired).map(|placed| placed.file.path.as_str());
    let is_listed =
        |path: &&str| Area::of(path) == Area::Manifests && !layout::is_kustomization(path);
    recorded.chain(users).filter(is_listed).map(str::to_owned).collect()
}

/// An object that leaves `manifests/` may still be named by a file that this run does not write.
fn dangling_references(
    ledger: &Ledger,
    wanted: &BTreeMap<String, String>,
    job: Job,
) -> Vec<String> {
    let is_applied = |record: &Record| Area::of(&record.file) == Area::Manifests;
    let earlier = job.folder.ledger.resources.iter();
    let left = earlier.filter(|(identity, record)| {
        is_applied(record)
            && !record.exports.is_empty()
            && !ledger.resources.get(*identity).is_some_and(is_applied)
    });
    let names: HashSet<&str> = left.map(|(_, record)| record.name.as_str()).collect();
    if names.is_empty() {
        return Vec::new();
    }
    let staying: HashSet<&str> = ledger
        .resources
        .values()
        .filter(|record| is_applied(record))
        .map(|record| record.file.as_str())
        .collect();
    let untouched =
        job.folder.files.iter().filter(|file| {
            staying.contains(file.path.as_str()) && !wanted.contains_key(&file.path)
        });
    let warn = |file: &crate::output::folder::File| {
        let objects = crate::manifest::read::resources(file.text.as_deref().ok()?).ok()?;
        let name = objects.iter().find_map(|object| named_reference(object.spec(), &names))?;
        Some(format!(
            "{} refers to {name}, which is no longer in manifests/. Migrate its source again, or make the reference external.",
            file.path
        ))
    };
    untouched.filter_map(warn).collect()
}

fn named_reference<'a>(value: &serde_json::Value, names: &HashSet<&'a str>) -> Option<&'a str> {
    match value {
        serde_json::Value::Array(items) => {
            items.iter().find_map(|item| named_reference(item, names))
        }
        serde_json::Value::Object(members) => {
            let is_reference = members
                .keys()
                .all(|key| ["name", "namespace", "kind", "apiVersion"].contains(&key.as_str()));
            let own = value["name"]
                .as_str()
                .filter(|_| is_reference)
                .and_then(|name| names.get(name).copied());
            own.or_else(|| members.values().find_map(|member| named_reference(member, names)))
        }
        _ => None,
    }
}
