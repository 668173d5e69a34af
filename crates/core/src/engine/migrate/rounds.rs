//! Converts and verifies until no object refers by name to one that is held back.
//!
//! The first round supposes that everything is ready. Each later one redoes only the objects
//! whose targets turned out not to be, with external references to those.

use foldhash::HashSet;

use super::drafts::{Draft, Settled, comment};
use super::policies::{self, Grouper, Grouping};
use super::slots::{Slot, SlotOrigin};
use crate::batches;
use crate::convert::convert;
use crate::convert::references::{Referent, Referents};
use crate::engine::Job;
use crate::engine::judgement::{Judgement, is_held_by_handover};
use crate::engine::verified::Verified;
use crate::estate::target::Exports;
use crate::estate::{Estate, Subject};
use crate::graph::in_cycles;
use crate::manifest::{self, Object};
use crate::model::finding::Finding;
use crate::model::ledger::Phase;
use crate::output::layout::Area;
use crate::verify::directory::{Directory, Listing};
use crate::verify::{Verifier, codes};

pub fn settle(estate: &Estate, slots: &[Slot], vanished: &[&str], job: Job) -> Settled {
    let (all, mut held) = candidates(estate, slots, vanished, job);
    let grouping = Grouping::new(estate, job);
    let mappings = estate.subjects.iter().map(|it| it.mapping).chain(grouping.mapping());
    let list = || {
        let mut directory = Directory::default();
        for (target, held_back) in all.iter().zip(&held) {
            let listing = Listing { exports: target.exports, held_back: *held_back };
            directory.insert(target.kind, target.name.clone(), listing);
        }
        directory
    };
    let (mut directory, targets) = rayon::join(list, || Referents::new(&all, mappings));
    let mut drafts: Vec<Draft> = slots.iter().map(|_| Draft::default()).collect();
    let mut outcomes: Vec<Verified> = estate.subjects.iter().map(|_| Verified::default()).collect();
    let mut cyclic = vec![false; held.len()];
    let mut redo: Vec<usize> = (0..slots.len()).collect();
    let by_name = job.settings.references == crate::model::settings::References::Name;

    // What one handover has held back, the next brings back as it was.
    let waits = |at: usize| {
        slots
            .get(at)
            .is_some_and(|it| is_held_by_handover(&estate.subjects[it.subjects[0]], estate, job))
    };
    let wait_together = |from, to| waits(from) && waits(to);

    let judgement = loop {
        let verifier = job.verifier(estate, &directory);
        let round = Round { estate, targets: &targets, grouping: &grouping, verifier };
        let run = |&from: &usize| {
            let may_name = |to: usize| {
                by_name && (!held[to] || wait_together(from, to)) && !(cyclic[from] && cyclic[to])
            };
            let (draft, results) = round.run(&slots[from], &may_name);
            let exports = estate.subjects[slots[from].subjects[0]].exports(job.catalog);
            (Draft { exports: Vec::from_iter(exports), ..draft }, results)
        };
        let tasks = redo.iter().map(|at| (at, estate.subjects[slots[*at].subjects[0]].mapping));
        let done = batches::map_by(tasks, |(_, mapping)| &mapping.name, |(at, _)| run(at));
        for (&position, (draft, results)) in redo.iter().zip(done) {
            drafts[position] = draft;
            slots[position]
                .subjects
                .iter()
                .zip(results)
                .for_each(|(subject, outcome)| outcomes[*subject] = outcome);
        }

        let judgement = Judgement::new(estate, &outcomes, job);
        let mut any_newly_held = false;
        for (position, slot) in slots
            .iter()
            .enumerate()
            .filter(|(_, slot)| matches!(slot.origin, SlotOrigin::Generated))
        {
            let subject = &estate.subjects[slot.subjects[0]];
            if !held[position] && judgement.holds_back(subject.owners[0]) {
                (held[position], any_newly_held) = (true, true);
                directory.insert(
                    &subject.mapping.kind,
                    slot.name.clone(),
                    Listing { exports: Exports::Of(subject), held_back: true },
                );
            }
        }
        // By name, each object of a cycle would wait for the next to be ready for ever.
        let among_slots = |draft: &Draft| {
            draft.refers_to.iter().copied().filter(|to| *to < slots.len()).collect()
        };
        let edges: Vec<Vec<usize>> = drafts.iter().map(among_slots).collect();
        cyclic.iter_mut().zip(in_cycles(&edges)).for_each(|(cyclic, now)| *cyclic |= now);
        let must_redo = |from: &usize| match slots[*from].origin {
            SlotOrigin::Kept(_) => any_newly_held,
            _ => drafts[*from].refers_to.iter().any(|to| {
                (held[*to] && !wait_together(*from, *to)) || (cyclic[*from] && cyclic[*to])
            }),
        };
        redo = (0..slots.len()).filter(must_redo).collect();
        if redo.is_empty() {
            break judgement;
        }
    };
    let mut settled = Settled { drafts, outcomes, judgement, remainders: Vec::new() };
    let verifier = job.verifier(estate, &directory);
    Grouper { estate, slots, vanished, verifier, job }.merge(&mut settled);
    settled
}

/// The slots, then what earlier runs left in the folder; and for each whether it is held back.
fn candidates<'a>(
    estate: &'a Estate,
    slots: &[Slot],
    vanished: &[&str],
    job: Job<'a>,
) -> (Vec<Referent<'a>>, Vec<bool>) {
    let own = slots.iter().map(|slot| {
        let subject = &estate.subjects[slot.subjects[0]];
        let is_held = match slot.origin {
            SlotOrigin::Generated => false,
            SlotOrigin::Kept(placed) => placed.file.is_held_back(),
            SlotOrigin::Missing => true,
        };
        (
            Referent {
                kind: &subject.mapping.kind,
                name: slot.name.clone(),
                exports: Exports::Of(subject),
            },
            is_held,
        )
    });
    let replaced: HashSet<&str> = estate
        .subjects
        .iter()
        .map(|subject| subject.identity.as_str())
        .chain(vanished.iter().copied())
        .collect();
    let paths: HashSet<&str> = job.folder.files.iter().map(|file| file.path.as_str()).collect();
    let earlier = job
        .folder
        .ledger
        .resources
        .iter()
        .filter(|(identity, _)| !replaced.contains(identity.as_str()))
        .map(|(_, record)| {
            let is_held =
                Area::of(&record.file) != Area::Manifests || !paths.contains(record.file.as_str());
            (
                Referent {
                    kind: &record.kind,
                    name: record.object_name(),
                    exports: Exports::Kept(&record.exports),
                },
                is_held,
            )
        });
    own.chain(earlier).unzip()
}

struct Round<'a> {
    estate: &'a Estate<'a>,
    targets: &'a Referents<'a>,
    grouping: &'a Grouping<'a>,
    verifier: Verifier<'a>,
}

impl Round<'_> {
    fn run(&self, slot: &Slot, may_name: &dyn Fn(usize) -> bool) -> (Draft, Vec<Verified>) {
        let subjects = || slot.subjects.iter().map(|position| &self.estate.subjects[*position]);
        match slot.origin {
            SlotOrigin::Missing => {
                (Draft::default(), subjects().map(|_| Verified::without_object()).collect())
            }
            SlotOrigin::Kept(placed) => {
                let verify = |subject| {
                    let mut outcome = Verified::of_placed(subject, placed, &self.verifier);
                    if slot.record.is_none_or(|record| record.phase == Phase::Generated) {
                        outcome
                            .findings
                            .push(edited(placed.file.is_held_back(), &placed.file.path));
                    }
                    outcome
                };
                (Draft::default(), subjects().map(verify).collect())
            }
            SlotOrigin::Generated => {
                let draft = self.draft(&self.estate.subjects[slot.subjects[0]], slot, may_name);
                // Verification starts from the text, as the cluster will.
                let object = manifest::read_back::object(&draft.text)
                    .unwrap_or_else(|| Object::new(serde_json::Value::Null));
                let object = policies::as_verified(object);
                let lines = std::sync::OnceLock::new();
                let outcomes = subjects()
                    .map(|subject| {
                        Verified::new(
                            self.verifier.check(subject, &object, false),
                            &object,
                            &draft.text,
                            &lines,
                        )
                    })
                    .collect();
                (draft, outcomes)
            }
        }
    }

    fn draft(&self, subject: &Subject, slot: &Slot, may_name: &dyn Fn(usize) -> bool) -> Draft {
        let settings = self.verifier.settings;
        let mut converted = convert(subject, &slot.name, settings, self.targets, may_name);
        let policy = self.grouping.wrap(&mut converted, (subject, slot), self.targets, may_name);
        let owners =
            slot.subjects.iter().flat_map(|position| &self.estate.subjects[*position].owners);
        let addresses = owners.map(|owner| &self.estate.members[*owner].resource.address);
        let mut comments: Vec<String> = addresses.map(|address| comment(address)).collect();
        comments.sort();
        comments.dedup();
        Draft {
            text: manifest::write::document(
                &comments,
                policy.as_ref().unwrap_or(&converted.object),
            ),
            grant: policy.map(|_| (converted.object, comments)),
            refers_to: converted.refers_to,
            secrets: converted.secrets,
            exports: Vec::new(),
        }
    }
}

fn edited(is_held_back: bool, path: &str) -> Finding {
    let finding =
        Finding::new(codes::EDITED, format!("{path} is not as tf2kcc wrote it, and is kept."));
    if is_held_back {
        finding.fix(
            "Once it verifies, move it to `manifests/`. Or delete it to have it written again.",
        )
    } else {
        finding
    }
}
