//! Tells a state that is not the successor of the one that the folder was made from.
//!
//! Taken at its word, it would remove manifests or bring back old values.

use foldhash::HashSet;

use crate::estate::Estate;
use crate::model::ledger::{Ledger, Phase};
use crate::model::source::Source;

/// A sentence for each such state. The sources must have their names in the ledger.
pub fn about_states(estate: &Estate, ledger: &Ledger) -> Vec<String> {
    let filled: HashSet<usize> = estate.members.iter().map(|member| member.source).collect();
    let generated = ledger.resources.values().filter(|record| record.phase == Phase::Generated);
    let with_manifests: HashSet<&String> =
        generated.flat_map(|record| &record.owners).map(|owner| &owner.source).collect();
    let owners = ledger.resources.values().flat_map(|record| &record.owners);
    let have_lost: HashSet<&String> =
        owners.filter(|it| it.has_left).map(|it| &it.source).collect();
    let unasked = ledger.resources.values().flat_map(|record| record.standing_owners());
    let unasked: HashSet<&String> =
        unasked.filter(|owner| owner.forgetting.is_none()).map(|owner| &owner.source).collect();
    let doubt = |(position, source): (usize, &Source)| {
        let mut predecessors = ledger.sources.iter().filter(|(name, record)| {
            **name == source.name
                || (source.location.is_some() && record.location == source.location)
        });
        let is_new = !ledger.sources.contains_key(&source.name);
        if source.exhaustive
            && !filled.contains(&position)
            && let Some((name, _)) = predecessors.find(|(name, _)| {
                with_manifests.contains(name) || (is_new && unasked.contains(name))
            })
        {
            return Some(format!(
                "{name} has no resources now, and the folder has manifests from it"
            ));
        }
        let (name, record) = ledger.sources.get_key_value(&source.name)?;
        if let Some(mismatch) = record.mismatch(source.lineage.as_deref(), source.serial) {
            return Some(format!("{name} {mismatch}"));
        }
        // A state in a bucket is not read to tell a later copy of it from a part that was split off.
        let place = record.location.as_ref().filter(|it| it.contains("://"))?;
        (source.location.as_ref() != Some(place) && have_lost.contains(name)).then(|| {
            format!("{name} lacks resources of the state at {place}, and may be only a part of it")
        })
    };
    estate.sources.iter().enumerate().filter_map(doubt).collect()
}
