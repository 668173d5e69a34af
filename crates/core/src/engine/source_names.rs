//! Tells which of the ledger's sources each of a run's sources is.
//!
//! A path alone does not: people pull different states to one file, and one state to many.

use foldhash::HashSet;

use crate::estate::Estate;
use crate::model::departure::Departures;
use crate::model::ledger::Ledger;

/// Gives each source its name in the ledger, or one that no other has.
pub fn settle(estate: &mut Estate, ledger: &Ledger, departures: &Departures) {
    let mut overlaps: HashSet<(usize, &str)> = HashSet::default();
    for subject in estate.subjects.iter().chain(&estate.left_out) {
        let member = &estate.members[subject.owners[0]];
        let owners =
            ledger.resources.get(&subject.identity).into_iter().flat_map(|record| &record.owners);
        overlaps.extend(
            owners
                .filter(|owner| owner.address == member.resource.address)
                .map(|owner| (member.source, owner.source.as_str())),
        );
    }
    // A part that was split off by a copy has the lineage of the whole, which is still in its place.
    let split: HashSet<&String> = departures.moved_out.iter().map(|(source, _)| source).collect();
    let mut claimed: HashSet<String> = HashSet::default();
    let mut known = vec![false; estate.sources.len()];
    // Sources that are where they were choose first.
    for must_be_in_place in [true, false] {
        for (position, source) in estate.sources.iter_mut().enumerate() {
            let is_it = |(name, record): &(&String, &crate::model::ledger::SourceRecord)| {
                let in_place = record.location == source.location
                    && (source.location.is_some() || name.starts_with(&source.name));
                let same_lineage = record.lineage.is_some() && record.lineage == source.lineage;
                let is_live = source.terraform_version.is_none()
                    && record.terraform_version.is_none()
                    && **name == source.name;
                let signs =
                    [in_place, same_lineage, is_live || overlaps.contains(&(position, name))];
                !claimed.contains(*name)
                    && (in_place || !(must_be_in_place || split.contains(name)))
                    && signs.into_iter().filter(|sign| *sign).count() >= 2
            };
            if let Some((name, _)) = ledger.sources.iter().find(is_it).filter(|_| !known[position])
            {
                source.name.clone_from(name);
                known[position] = claimed.insert(name.clone());
            }
        }
    }
    for (source, _) in estate.sources.iter_mut().zip(known).filter(|(_, known)| !known) {
        let numbered = (2..).map(|number| format!("{} ({number})", source.name));
        let mut names = std::iter::once(source.name.clone()).chain(numbered);
        source.name = names
            .find(|name| !ledger.sources.contains_key(name) && claimed.insert(name.clone()))
            .unwrap_or_default();
    }
}
