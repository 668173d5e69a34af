//! One slot for each cloud resource: its object's name, and whether that is generated or kept.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use crate::convert::names;
use crate::engine::Job;
use crate::engine::existing::{Existing, Placed};
use crate::estate::Estate;
use crate::model::ledger::{Phase, Record};
use crate::model::name::Name;

pub struct Slot<'a> {
    /// Positions of the subjects that are this resource. The first is converted; all are verified.
    pub subjects: Vec<usize>,
    pub name: Name,
    /// Known only where the layout or the namespaces go by it.
    pub project: Option<String>,
    pub origin: SlotOrigin<'a>,
    pub record: Option<&'a Record>,
}

impl Slot<'_> {
    /// Positions of the estate's members.
    pub fn owners(&self, estate: &Estate) -> impl Iterator<Item = usize> {
        self.subjects.iter().flat_map(|subject| &estate.subjects[*subject].owners).copied()
    }
}

#[derive(Clone, Copy)]
pub enum SlotOrigin<'a> {
    Generated,
    /// Edited, written by hand, or applied.
    Kept(&'a Placed<'a>),
    /// Its file is the user's, and no longer holds it.
    Missing,
}

/// `projects` has one for each subject.
pub fn assign<'a>(
    estate: &Estate,
    projects: &[Option<String>],
    existing: &'a Existing,
    job: Job<'a>,
) -> Vec<Slot<'a>> {
    let ledger = &job.folder.ledger;
    let users_files: HashSet<&str> = job
        .folder
        .files
        .iter()
        .filter(|file| !file.is_replaceable)
        .map(|file| file.path.as_str())
        .collect();
    let mut slots: Vec<Slot> = Vec::new();
    let mut positions: HashMap<&str, usize> = HashMap::default();
    for (position, subject) in estate.subjects.iter().enumerate() {
        let slot = *positions.entry(&subject.identity).or_insert(slots.len());
        if slot == slots.len() {
            let record = ledger.resources.get(&subject.identity);
            let is_users = record.is_some_and(|record| {
                record.phase > Phase::Generated || users_files.contains(record.file.as_str())
            });
            let (origin, name) = match (existing.paired.get(&subject.identity), record) {
                (Some(placed), _) => (SlotOrigin::Kept(placed), placed.object.name()),
                (None, Some(record)) if is_users => (SlotOrigin::Missing, record.object_name()),
                (None, _) => (SlotOrigin::Generated, Name::default()),
            };
            let project = projects[position].clone();
            slots.push(Slot { subjects: Vec::new(), name, project, origin, record });
        }
        slots[slot].subjects.push(position);
    }
    name_generated(&mut slots, estate, existing, job);
    slots
}

/// A name in the ledger stays, unless the object has moved to another namespace or must yield it.
fn name_generated(slots: &mut [Slot], estate: &Estate, existing: &Existing, job: Job) {
    let vanished: HashSet<&str> =
        crate::engine::ledger_update::vanished(estate, &job.folder.ledger).into_iter().collect();
    let yielding = yielding(slots, estate, &vanished, job);
    let wish = |slot: &mut Slot| {
        let subject = &estate.subjects[slot.subjects[0]];
        let namespace = names::namespace(slot.project.as_deref(), job.settings);
        // The name of a grant's policy is not its own.
        let record = slot.record.filter(|record| record.kind == subject.mapping.kind);
        let keeps_name = !yielding.contains(subject.identity.as_str());
        if let Some(record) = record.filter(|record| record.namespace == namespace && keeps_name) {
            slot.name = record.object_name();
            return None;
        }
        let address = &estate.members[subject.owners[0]].resource.address;
        let name = record.map_or_else(
            || names::preferred(subject, address, job.settings),
            |record| record.name.clone(),
        );
        Some((subject, Name { namespace, name }))
    };
    let generated =
        slots.par_iter_mut().filter(|slot| matches!(slot.origin, SlotOrigin::Generated));
    let (unnamed, wishes): (Vec<_>, Vec<_>) =
        generated.filter_map(|slot| wish(slot).map(|wish| (slot, wish))).unzip();

    let records = job
        .folder
        .ledger
        .resources
        .iter()
        .filter(|(identity, _)| !vanished.contains(identity.as_str()));
    let placed = existing
        .paired
        .values()
        .chain(&existing.unpaired)
        .map(|placed| (placed.object.kind(), placed.object.name()));
    let taken =
        records.map(|(_, record)| (record.kind.as_str(), record.object_name())).chain(placed);
    for (slot, name) in unnamed.into_iter().zip(names::assign(&wishes, taken)) {
        slot.name = name;
    }
}

/// The identities of the objects that give up a name which two branches have given. What this run
/// cannot write again keeps it, and otherwise the first.
fn yielding<'a>(
    slots: &[Slot],
    estate: &Estate,
    vanished: &HashSet<&str>,
    job: Job<'a>,
) -> HashSet<&'a str> {
    let generated = slots.iter().filter(|slot| matches!(slot.origin, SlotOrigin::Generated));
    let generated: HashSet<&String> =
        generated.map(|slot| &estate.subjects[slot.subjects[0]].identity).collect();
    let records =
        job.folder.ledger.resources.iter().filter(|(identity, record)| {
            !vanished.contains(identity.as_str()) && !record.is_shared()
        });
    let (free, fixed): (Vec<_>, Vec<_>) = records.partition(|it| generated.contains(it.0));
    let name = |record: &'a Record| (&record.kind, &record.namespace, &record.name);
    let mut taken: HashSet<_> = fixed.into_iter().map(|(_, record)| name(record)).collect();
    free.into_iter().filter(|it| !taken.insert(name(it.1))).map(|it| it.0.as_str()).collect()
}
