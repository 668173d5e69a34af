//! A resource is `released` once its states are seen to have forgotten it, and never before.

use std::collections::HashSet;

use crate::model::ledger::{Forgetting, Ledger, Owner, Phase, Record, SourceRecord};

/// A state as it is now. Its `show -json` has neither a lineage nor a serial.
pub struct SeenState<'a> {
    pub lineage: Option<&'a str>,
    pub serial: Option<u64>,
    pub instances: Vec<SeenInstance<'a>>,
}

pub struct SeenInstance<'a> {
    pub address: String,
    pub terraform_type: &'a str,
    pub id: Option<&'a str>,
}

/// Why a state says nothing about what the ledger has from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mismatch {
    Another { lineage: String, known: String },
    Older { serial: u64, known: u64 },
}

/// It completes a sentence that starts with the state's name.
impl std::fmt::Display for Mismatch {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Another { lineage, known } => write!(
                out,
                "is another state than the one that the folder was made from: its lineage is {lineage:?}, not {known:?}"
            ),
            Self::Older { serial, known } => write!(
                out,
                "is older than the state that the folder was made from: its serial is {serial}, not {known}"
            ),
        }
    }
}

impl SourceRecord {
    /// None if a state with this lineage and serial can be the recorded one, or a later one.
    pub fn mismatch(&self, lineage: Option<&str>, serial: Option<u64>) -> Option<Mismatch> {
        let (lineage, known) = lineage.zip(self.lineage.as_deref())?;
        if lineage != known {
            return Some(Mismatch::Another { lineage: lineage.into(), known: known.into() });
        }
        let (serial, known) = serial.zip(self.serial).filter(|(now, known)| now < known)?;
        Some(Mismatch::Older { serial, known })
    }
}

impl Owner {
    /// For an instance that the state has, and that a release's edit makes it forget.
    pub fn ask_to_forget(&mut self) {
        (self.forgetting, self.has_left) = (Some(Forgetting::Asked), false);
    }
}

impl Record {
    /// Whether this owner's state is known to have forgotten it.
    pub fn is_forgotten_by(&self, owner: &Owner) -> bool {
        self.is_released() || owner.forgetting == Some(Forgetting::Seen)
    }

    /// The instances that Terraform is not known to have forgotten or lost.
    pub fn standing_owners(&self) -> impl Iterator<Item = &Owner> {
        self.owners
            .iter()
            .filter(|it| it.is_terraform() && !it.has_left && !self.is_forgotten_by(it))
    }

    /// An owner that has left its state without a release, if no other accounts for the resource.
    pub fn lost_owner(&self) -> Option<&Owner> {
        let is_accounted_for = self.standing_owners().next().is_some();
        self.owners.iter().find(|owner| owner.has_left && !is_accounted_for)
    }

    /// Notes which of a source's owners its state has. Says whether that changed anything.
    pub fn observe(&mut self, source: &str, has: impl Fn(&Owner) -> bool) -> bool {
        if self.phase < Phase::Adopted {
            return false;
        }
        let (was_released, mut has_changed) = (self.is_released(), false);
        for owner in self.owners.iter_mut().filter(|owner| owner.is_terraform()) {
            let before = owner.forgetting.or(was_released.then_some(Forgetting::Seen));
            let now = match before {
                Some(_) if owner.source != source => before,
                Some(_) if has(owner) => Some(Forgetting::Asked),
                Some(_) if owner.has_left => before,
                Some(_) => Some(Forgetting::Seen),
                None => None,
            };
            has_changed |= now != before;
            owner.forgetting = now;
        }
        let is_back =
            |owner: &Owner| owner.source == source && owner.forgetting == Some(Forgetting::Asked);
        match was_released {
            true if self.owners.iter().any(is_back) => self.phase = Phase::Adopted,
            true => {}
            false => self.settle_phase(),
        }
        has_changed || was_released != self.is_released()
    }

    /// From `Adopted` on, the phase follows from the owners.
    pub fn settle_phase(&mut self) {
        let mut owners = self.owners.iter().filter(|owner| owner.is_terraform()).peekable();
        if self.phase >= Phase::Adopted && owners.peek().is_some() {
            let is_forgotten = owners.all(|owner| owner.forgetting == Some(Forgetting::Seen));
            self.phase = if is_forgotten { Phase::Released } else { Phase::Adopted };
        }
    }
}

impl Ledger {
    /// Releases what this state was asked to forget and has forgotten, and takes back to `Adopted`
    /// what it still has. It keeps the serial, so that no earlier copy passes for a later one.
    /// After an error nothing has changed.
    pub fn observe(&mut self, source: &str, state: &SeenState) -> Result<(), Mismatch> {
        if let Some(record) = self.sources.get_mut(source) {
            record.mismatch(state.lineage, state.serial).map_or(Ok(()), Err)?;
            record.serial = state.serial.or(record.serial);
        }
        let owners = self.resources.values().flat_map(|record| &record.owners);
        let claimed: HashSet<(&str, Option<&str>)> = owners
            .filter(|owner| owner.source == source)
            .map(|owner| (owner.address.as_str(), owner.id.as_deref()))
            .collect();
        // An `id` is not unique for every type, so it tells a move only to an address that is new.
        let unclaimed =
            state.instances.iter().filter(|it| !claimed.contains(&(it.address.as_str(), it.id)));
        let moved: HashSet<_> =
            unclaimed.filter_map(|it| Some((it.terraform_type, it.id?))).collect();
        let in_place: HashSet<_> = state
            .instances
            .iter()
            .flat_map(|it| [(it.address.as_str(), it.id), (it.address.as_str(), None)])
            .collect();
        let has = |owner: &Owner| {
            let id = owner.id.as_deref();
            in_place.contains(&(owner.address.as_str(), id))
                || id.is_some_and(|id| moved.contains(&(owner.terraform_type.as_str(), id)))
        };
        let is_its = |record: &&mut Record| record.owners.iter().any(|it| it.source == source);
        self.resources.values_mut().filter(is_its).for_each(|it| _ = it.observe(source, has));
        Ok(())
    }
}
