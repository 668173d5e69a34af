//! How far each state has come, from the ledger alone. `status --format json` prints it.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::model::ledger::{Ledger, Phase};

#[derive(Serialize)]
pub struct EstateStatus<'a> {
    pub version: u32,
    pub sources: Vec<SourceStatus<'a>>,
}

/// The counts are of cloud resources. Each is in one phase.
#[derive(Default, Serialize)]
pub struct SourceStatus<'a> {
    pub source: &'a str,
    pub generated: usize,
    pub applied: usize,
    pub adopted: usize,
    pub released: usize,
    /// Of the generated ones, those in `review/` or `blocked/`.
    pub open: usize,
    /// The addresses of what Config Connector has, and Terraform has not forgotten.
    pub owned_by_both: BTreeSet<&'a str>,
    pub next: Step,
    /// Where its code is, relative to the output folder.
    #[serde(skip)]
    pub directory: Option<&'a str>,
}

/// The most urgent first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Step {
    /// A handover has applied objects, and not seen them adopted.
    Resume,
    Release,
    Handover,
    /// All that is left has open findings.
    Settle,
    #[default]
    Done,
}

pub fn of(ledger: &Ledger) -> EstateStatus<'_> {
    let mut sources: BTreeMap<&str, SourceStatus> = BTreeMap::new();
    for (name, source) in &ledger.sources {
        let directory = source.release.as_ref().map(|it| it.directory.as_str());
        sources.insert(name, SourceStatus { source: name, directory, ..Default::default() });
    }
    for record in ledger.resources.values() {
        for source in super::sources_of(record) {
            let status = sources.entry(source).or_default();
            status.source = source;
            // A live resource has no ID, and no other owner to leave.
            let owners = record.owners.iter().filter(|it| it.source == source && it.id.is_some());
            let addresses = Vec::from_iter(owners.map(|owner| owner.address.as_str()));
            let (count, step) = match record.phase {
                Phase::Generated if super::is_held_back(record) => {
                    (&mut status.generated, Step::Settle)
                }
                Phase::Generated => (&mut status.generated, Step::Handover),
                Phase::Applied => (&mut status.applied, Step::Resume),
                Phase::Adopted if addresses.is_empty() => (&mut status.adopted, Step::Done),
                Phase::Adopted => (&mut status.adopted, Step::Release),
                Phase::Released => (&mut status.released, Step::Done),
            };
            *count += 1;
            status.open += usize::from(step == Step::Settle);
            status.next = status.next.min(step);
            if step <= Step::Release {
                status.owned_by_both.extend(addresses);
            }
        }
    }
    EstateStatus { version: 1, sources: sources.into_values().collect() }
}
