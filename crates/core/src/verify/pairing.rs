//! Finds the cloud resource that each object in a folder stands for, whoever wrote it.

use std::collections::HashMap;

use rayon::prelude::*;
use serde_json::Value;
use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::model::Field;

use super::directory::{Directory, Listing};
use crate::estate::target::Exports;
use crate::estate::{Subject, identity};
use crate::manifest::{Object, grouped};
use crate::model::ledger::Ledger;
use crate::model::name::Name;

/// Parents refer to parents by name no deeper than this.
const DEEPEST_ANCESTRY: usize = 8;

/// The identity of the resource that an object names. `directory` resolves parents given by name.
pub fn identity_of(object: &Object, catalog: &Catalog, directory: &Directory) -> Option<String> {
    let name = object.name();
    let resolve =
        |field: &Field, value: &Value| directory.resolve(field, value, &name).map(|(text, _)| text);
    let object = grouped::with_member(object, resolve);
    catalog
        .mappings_of_kind(object.kind())
        .find_map(|mapping| identity::of_object(mapping, &object, resolve))
}

/// For each object: the identity, among the subjects' and the ledger's, that it is meant to have.
///
/// An object with a wrong ID names none of them. It is then paired by its name, so that the
/// report can say what is wrong with it.
pub fn pair<'a>(
    objects: &[&'a Object],
    subjects: &'a [&'a Subject],
    ledger: &'a Ledger,
    catalog: &Catalog,
) -> Vec<Option<&'a str>> {
    let kept = ledger
        .resources
        .iter()
        .map(|(identity, record)| (identity.as_str(), Exports::Kept(&record.exports)));
    let known: HashMap<&str, Exports> = kept
        .chain(
            subjects.iter().rev().map(|subject| (subject.identity.as_str(), Exports::Of(subject))),
        )
        .collect();
    let recorded: HashMap<(&str, Name), &str> = ledger
        .resources
        .iter()
        .map(|(identity, record)| ((record.kind.as_str(), record.object_name()), identity.as_str()))
        .collect();
    let mut directory = Directory::default();
    for ((kind, name), identity) in &recorded {
        directory.insert(
            kind,
            name.clone(),
            Listing { exports: known[identity], held_back: false },
        );
    }

    let mut pairs: Vec<Option<&str>> = vec![None; objects.len()];
    let mut open: Vec<usize> = (0..objects.len()).collect();
    for _ in 0..DEEPEST_ANCESTRY {
        let identify = |position: &usize| {
            Some((
                *position,
                known.get_key_value(
                    identity_of(objects[*position], catalog, &directory)?.as_str(),
                )?,
            ))
        };
        let found: Vec<_> = open.par_iter().filter_map(identify).collect();
        if found.is_empty() {
            break;
        }
        for (position, (identity, exports)) in found {
            pairs[position] = Some(identity);
            directory.insert(
                objects[position].kind(),
                objects[position].name(),
                Listing { exports: *exports, held_back: false },
            );
        }
        open.retain(|position| pairs[*position].is_none());
    }
    // The name of a policy says nothing of which grant is meant.
    for &position in open.iter().filter(|position| objects[**position].grant.is_none()) {
        pairs[position] =
            recorded.get(&(objects[position].kind(), objects[position].name())).copied();
    }
    pair_lookalikes(objects, subjects, &mut pairs);
    pairs
}

/// Pairs what is left where only one subject of the kind has the object's ID or name.
fn pair_lookalikes<'a>(
    objects: &[&Object],
    subjects: &[&'a Subject],
    pairs: &mut [Option<&'a str>],
) {
    if !pairs.contains(&None) {
        return;
    }
    let paired: std::collections::HashSet<&str> = pairs.iter().flatten().copied().collect();
    let mut by_id: HashMap<(&str, String), Vec<&str>> = HashMap::new();
    for subject in subjects.iter().filter(|subject| !paired.contains(subject.identity.as_str())) {
        by_id
            .entry((&subject.mapping.kind, subject.values.id.clone()))
            .or_default()
            .push(&subject.identity);
    }
    for (object, pair) in
        objects.iter().zip(pairs).filter(|(it, pair)| pair.is_none() && it.grant.is_none())
    {
        let ids = object.spec()["resourceID"]
            .as_str()
            .map(str::to_owned)
            .into_iter()
            .chain([object.name().name]);
        let mut candidates = ids.filter_map(|id| by_id.remove(&(object.kind(), id)));
        *pair = candidates.find(|identities| identities.len() == 1).map(|identities| identities[0]);
    }
}
