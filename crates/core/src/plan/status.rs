//! How far each state has come, as a ledger has it. `status --format json` prints it.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::model::ledger::{Forgetting, Ledger, Owner, Phase};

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
    /// The instances whose objects are in `review/` or `blocked/`, as `migrate` counts them.
    pub open: usize,
    /// The addresses of what Config Connector has, and Terraform has not forgotten.
    pub owned_by_both: BTreeSet<&'a str>,
    /// Of those, how many the code asks Terraform to forget.
    pub awaiting_apply: usize,
    /// The addresses of what was handed over, and has left the state without a release.
    pub left: BTreeSet<&'a str>,
    /// Why the state was not read, so that only the ledger speaks for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unread: Option<&'a str>,
    pub next: Step,
    /// As the ledger has it.
    #[serde(skip)]
    pub location: Option<&'a str>,
    /// Whether it is a state, and not a reading of GCP.
    #[serde(skip)]
    pub is_state: bool,
    /// Where its code is, relative to the output folder.
    #[serde(skip)]
    pub directory: Option<&'a str>,
}

/// The most urgent first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Step {
    /// Something that was handed over has left its state without a release.
    Verify,
    /// A handover has applied objects, and not seen them adopted.
    Resume,
    Release,
    Handover,
    /// All that is left has open findings.
    Settle,
    #[default]
    Done,
}

impl<'a> EstateStatus<'a> {
    /// `reasons` are by the source's name.
    pub fn with_unread(mut self, reasons: &'a BTreeMap<String, String>) -> Self {
        self.sources.iter_mut().for_each(|it| it.unread = reasons.get(it.source).map(|it| &**it));
        self
    }
}

/// The states from which something was handed over, and of them those not seen to forget it all.
pub fn states_to_read(ledger: &Ledger) -> (BTreeSet<String>, BTreeSet<String>) {
    let records = ledger.resources.values().filter(|record| record.phase > Phase::Generated);
    let owners = records.flat_map(|record| record.owners.iter().map(move |it| (record, it)));
    let owners = owners.filter(|(_, owner)| owner.is_terraform());
    let awaited = owners.clone().filter(|(record, owner)| {
        !record.is_forgotten_by(owner) || owner.forgetting == Some(Forgetting::Asked)
    });
    let name = |(_, owner): (_, &Owner)| owner.source.clone();
    (owners.map(name).collect(), awaited.map(name).collect())
}

pub fn of(ledger: &Ledger) -> EstateStatus<'_> {
    let mut sources: BTreeMap<&str, SourceStatus> = BTreeMap::new();
    for (name, source) in &ledger.sources {
        let directory = source.release.as_ref().map(|it| it.directory.as_str());
        let location = source.location.as_deref();
        sources
            .insert(name, SourceStatus { source: name, directory, location, ..Default::default() });
    }
    let (mut open, mut asked) = (BTreeSet::new(), BTreeSet::new());
    for record in ledger.resources.values() {
        for source in super::sources_of(record) {
            let status = sources.entry(source).or_default();
            status.source = source;
            let is_its = |owner: &&Owner| owner.source == source;
            let owners = Vec::from_iter(record.owners.iter().filter(is_its));
            let standing = Vec::from_iter(record.standing_owners().filter(is_its));
            let lost = record.lost_owner().filter(is_its);
            let (count, step) = match record.phase {
                Phase::Generated if super::is_held_back(record) => {
                    (&mut status.generated, Step::Settle)
                }
                Phase::Generated => (&mut status.generated, Step::Handover),
                Phase::Applied if lost.is_some() => (&mut status.applied, Step::Verify),
                Phase::Applied => (&mut status.applied, Step::Resume),
                Phase::Adopted if lost.is_some() => (&mut status.adopted, Step::Verify),
                Phase::Adopted if !standing.is_empty() => (&mut status.adopted, Step::Release),
                Phase::Adopted if owners.iter().all(|it| record.is_forgotten_by(it)) => {
                    (&mut status.released, Step::Done)
                }
                // A live resource has no other owner to leave.
                Phase::Adopted => (&mut status.adopted, Step::Done),
                Phase::Released => (&mut status.released, Step::Done),
            };
            *count += 1;
            status.is_state |= owners.iter().any(|owner| owner.is_terraform());
            status.next = status.next.min(if record.needs_refresh { Step::Handover } else { step });
            match step {
                Step::Verify => status.left.extend(lost.map(|owner| owner.address.as_str())),
                Step::Resume | Step::Release => {
                    for owner in standing {
                        status.owned_by_both.insert(&owner.address);
                        let is_new =
                            owner.forgetting.is_some() && asked.insert((source, &owner.address));
                        status.awaiting_apply += usize::from(is_new);
                    }
                }
                Step::Settle => {
                    status.open +=
                        owners.iter().filter(|it| open.insert((source, &it.address))).count()
                }
                Step::Handover | Step::Done => {}
            }
        }
    }
    EstateStatus { version: 1, sources: sources.into_values().collect() }
}
