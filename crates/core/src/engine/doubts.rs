//! Tells a state that is not the successor of the one that the folder was made from.
//!
//! Taken at its word, it would remove manifests or bring back old values.

use std::collections::HashSet;

use crate::estate::Estate;
use crate::model::ledger::{Ledger, Phase};
use crate::model::source::Source;

/// A sentence for each such state. The sources must have their names in the ledger.
pub fn about_states(estate: &Estate, ledger: &Ledger) -> Vec<String> {
    let filled: HashSet<usize> = estate.members.iter().map(|member| member.source).collect();
    let generated = ledger.resources.values().filter(|record| record.phase == Phase::Generated);
    let with_manifests: HashSet<&String> =
        generated.flat_map(|record| &record.owners).map(|owner| &owner.source).collect();
    let doubt = |(position, source): (usize, &Source)| {
        let mut predecessors = ledger.sources.iter().filter(|(name, record)| {
            **name == source.name
                || (source.location.is_some() && record.location == source.location)
        });
        if source.exhaustive
            && !filled.contains(&position)
            && let Some((name, _)) = predecessors.find(|(name, _)| with_manifests.contains(name))
        {
            return Some(format!(
                "{name} has no resources now, and the folder has manifests from it"
            ));
        }
        let (name, record) = ledger.sources.get_key_value(&source.name)?;
        let (lineage, known) = source.lineage.as_ref().zip(record.lineage.as_ref())?;
        if lineage != known {
            return Some(format!(
                "{name} is another state than the one that the folder was made from: its lineage is {lineage:?}, not {known:?}"
            ));
        }
        let (serial, known) =
            source.serial.zip(record.serial).filter(|(now, known)| now < known)?;
        Some(format!(
            "{name} is older than the state that the folder was made from: its serial is {serial}, not {known}"
        ))
    };
    estate.sources.iter().enumerate().filter_map(doubt).collect()
}
