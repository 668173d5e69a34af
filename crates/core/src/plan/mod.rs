//! Plans and tracks an estate from its output folder.

mod bindings;
pub mod namespaces;
mod needs;
mod objects;
pub mod ordering;
pub mod setup;
pub mod setup_file;
pub mod status;
mod staying;
mod ties;

use std::collections::{BTreeMap, BTreeSet};

use tf2kcc_catalog::Catalog;

use crate::graph;
use crate::model::ledger::{Hold, Ledger, Phase, Record};
use crate::model::plan::{Plan, PlannedState, PlannedWave};
use crate::output::folder::Folder;
use crate::output::layout::Area;
use objects::FolderObject;

pub fn of(folder: &Folder, catalog: &Catalog) -> Plan {
    let added = objects::added(folder);
    let mut objects = objects::of(folder, &added, catalog);
    bindings::assign(&mut objects);
    let mut states = states(&folder.ledger, &objects);
    let staying = staying::of(&folder.ledger, catalog, &mut states);
    let positions: BTreeMap<&str, usize> = states.iter().map(|it| &*it.source).zip(0..).collect();
    let dependencies =
        |state: &PlannedState| state.after.iter().map(|it| positions[&**it]).collect();
    let groups = graph::groups(&Vec::from_iter(states.iter().map(dependencies)));

    let mut wave_of = vec![0; states.len()];
    let mut cycles = Vec::new();
    for group in groups {
        group.members.iter().for_each(|&member| wave_of[member] = group.depth);
        if group.members.len() > 1 {
            cycles.push(Vec::from_iter(group.members.iter().map(|&it| states[it].source.clone())));
        }
    }
    cycles.sort();
    let count = wave_of.iter().max().map_or(0, |last| last + 1);
    let mut members = vec![Vec::new(); count];
    for object in &objects {
        let waves = object.sources().into_iter().map(|source| wave_of[positions[source]]);
        BTreeSet::from_iter(waves).into_iter().for_each(|wave| members[wave].push(object));
    }
    let with_needs = |members| PlannedWave { needs: needs::of(members), ..Default::default() };
    let mut waves = Vec::from_iter(members.into_iter().map(with_needs));
    for (state, wave) in states.into_iter().zip(wave_of) {
        waves[wave].sources.push(state.source.clone());
        waves[wave].states.push(state);
    }
    let unread = objects.iter().filter(|it| !it.is_read).map(|it| it.record().file.clone());
    Plan {
        version: 1,
        waves,
        cycles,
        needs: needs::of(&objects),
        staying,
        unread: unread.collect(),
    }
}

/// In the order of their names.
fn states(ledger: &Ledger, objects: &[FolderObject]) -> Vec<PlannedState> {
    let mut states = BTreeMap::new();
    for (name, source) in &ledger.sources {
        let others = source.reads.iter().filter(|other| *other != name).cloned();
        let (after, reads_elsewhere) = others.partition(|it| ledger.sources.contains_key(it));
        let release = source.release.clone();
        let state = PlannedState { after, reads_elsewhere, release, ..Default::default() };
        states.insert(name.as_str(), state);
    }
    for record in ledger.resources.values() {
        for source in sources_of(record) {
            let state = states.entry(source).or_default();
            match record.phase {
                Phase::Adopted | Phase::Released => state.handed_over += 1,
                _ if is_held_back(record) => state.open += 1,
                _ => state.ready += 1,
            }
        }
    }
    for object in objects {
        let targets = Vec::from_iter(object.refers_to.iter().map(|&it| objects[it].sources()));
        for source in object.sources() {
            // Any one of its owners hands an object over.
            let foreign = targets.iter().filter(|owners| !owners.contains(source));
            let first_owners = foreign.filter_map(|owners| Some((*owners.first()?).to_owned()));
            states.entry(source).or_default().after.extend(first_owners);
        }
    }
    let named = |(name, state): (&str, _)| PlannedState { source: name.to_owned(), ..state };
    states.into_iter().map(named).collect()
}

fn sources_of(record: &Record) -> BTreeSet<&str> {
    record.owners.iter().map(|owner| owner.source.as_str()).collect()
}

fn is_held_back(record: &Record) -> bool {
    Area::of(&record.file) != Area::Manifests || record.hold == Some(Hold::Findings)
}
