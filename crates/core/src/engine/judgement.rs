//! From the findings on objects to those of each resource: acceptances, and what one resource's
//! fate means for another.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::Job;
use super::acceptance::{accept, candidate, stays_open};
use super::verified::Verified;
use crate::estate::{self, Estate, Standing, Subject};
use crate::model::finding::{Finding, NEEDS_REFRESH, Severity};
use crate::verify::codes;

/// What the findings of each member of the estate come to.
pub struct Judgement(Vec<Fate>);

#[derive(Default)]
struct Fate {
    /// Of the findings that hold it back.
    severity: Option<Severity>,
    needs_more_than_a_read: bool,
    is_authoritative: bool,
    /// What follows from the fates of others.
    consequences: Vec<Finding>,
}

impl Fate {
    fn hold_for(&mut self, finding: &Finding) {
        self.severity = self.severity.max(Some(finding.severity));
        self.needs_more_than_a_read |= finding.code != NEEDS_REFRESH;
        self.is_authoritative |= finding.code == estate::codes::IAM_AUTHORITATIVE.id;
    }

    fn add(&mut self, finding: Finding) {
        if finding.holds_back() {
            self.hold_for(&finding);
        }
        self.consequences.push(finding);
    }
}

impl Judgement {
    /// `outcomes` has one for each subject.
    pub fn new(estate: &Estate, outcomes: &[Verified], job: Job) -> Self {
        let recorded = of_ledger(estate, job);
        let mut subjects = vec![Vec::new(); estate.members.len()];
        for (position, subject) in estate.subjects.iter().enumerate() {
            let has_findings =
                !outcomes[position].findings.is_empty() || !recorded[position].is_empty();
            let owners = subject.owners.iter().filter(|_| has_findings);
            owners.for_each(|owner| subjects[*owner].push(position));
        }
        let fates = estate.members.par_iter().zip(subjects).map(|(member, subjects)| {
            let of_objects =
                subjects.iter().flat_map(|it| outcomes[*it].findings.iter().chain(&recorded[*it]));
            let mut fate = Fate::default();
            for finding in member.resource.findings.iter().chain(of_objects) {
                if stays_open(finding, candidate(estate, member, job), job) {
                    fate.hold_for(finding);
                }
            }
            fate
        });
        let mut judgement = Self(fates.collect());
        judgement.report_conflicts(estate, job);
        while judgement.hold_together(estate, outcomes) {}
        judgement
    }

    /// For each member. It takes the findings out of `outcomes`.
    pub fn into_findings(
        self,
        estate: &Estate,
        outcomes: &mut [Verified],
        job: Job,
    ) -> Vec<Vec<Finding>> {
        let mut all = Vec::from_iter(estate.members.iter().map(|it| it.resource.findings.clone()));
        let of_subjects = outcomes.iter_mut().zip(of_ledger(estate, job));
        for (subject, (outcome, recorded)) in estate.subjects.iter().zip(of_subjects) {
            let mut findings = std::mem::take(&mut outcome.findings);
            findings.extend(recorded);
            let copies = std::iter::repeat_n(findings, subject.owners.len());
            for (findings, owner) in copies.zip(&subject.owners) {
                match &mut all[*owner] {
                    own if own.is_empty() => *own = findings,
                    own => own.extend(findings),
                }
            }
        }
        all.par_iter_mut().zip(&estate.members).zip(self.0).for_each(|((own, member), fate)| {
            own.iter_mut().for_each(|it| accept(it, candidate(estate, member, job), job));
            own.extend(fate.consequences);
        });
        all
    }

    pub fn holds_back(&self, member: usize) -> bool {
        self.severity(member).is_some()
    }

    /// Whether these are held back, and only until GCP has been read.
    pub fn awaits_refresh(&self, members: impl Iterator<Item = usize>) -> bool {
        let mut held = members.filter(|member| self.holds_back(*member)).peekable();
        held.peek().is_some() && held.all(|member| !self.0[member].needs_more_than_a_read)
    }

    pub fn severity(&self, member: usize) -> Option<Severity> {
        self.0[member].severity
    }

    fn report_conflicts(&mut self, estate: &Estate, job: Job) {
        let stays = |member: usize| {
            estate.members[member].standing != Standing::Converted || self.holds_back(member)
        };
        let staying = estate.authorities.iter().filter(|authority| stays(authority.member));
        let rulers: HashMap<_, usize> = staying
            .map(|authority| {
                ((authority.policy.as_str(), authority.role.as_deref()), authority.member)
            })
            .collect();
        if rulers.is_empty() {
            return;
        }
        let mut reported = HashSet::default();
        for subject in &estate.subjects {
            let (Some(policy), own) = (subject.policy(), subject.owners[0]) else { continue };
            let roles = [subject.values.attributes["role"].as_str(), None];
            let ruler = roles
                .iter()
                .filter_map(|role| rulers.get(&(policy.as_str(), *role)))
                .find(|ruler| **ruler != own);
            // Bindings of one role differ by their conditions, and each has said that it is authoritative.
            let is_authoritative = self.0[own].is_authoritative;
            let Some(ruler) = ruler.filter(|_| !is_authoritative && reported.insert(own)) else {
                continue;
            };
            let message = format!(
                "{} stays in Terraform, and rules over this grant.",
                estate.members[*ruler].resource.address
            );
            let mut finding = Finding::new(estate::codes::IAM_CONFLICT, message);
            accept(&mut finding, candidate(estate, &estate.members[own], job), job);
            self.0[own].add(finding);
        }
    }

    /// An object goes to `manifests/` only with all its owners. Says whether that held back any more.
    fn hold_together(&mut self, estate: &Estate, outcomes: &[Verified]) -> bool {
        let held: Vec<bool> = (0..self.0.len()).map(|member| self.holds_back(member)).collect();
        let owners = || {
            estate.subjects.iter().zip(outcomes).flat_map(|(subject, outcome)| {
                let shared = outcome.object.as_ref().filter(|it| it.kind != subject.mapping.kind);
                let object = match shared {
                    Some(it) => (it.namespace.as_deref(), &*it.name, &*it.file),
                    None => (None, &*subject.identity, ""),
                };
                subject.owners.iter().map(move |owner| (object, *owner))
            })
        };
        let holders: HashMap<_, usize> = owners().filter(|(_, owner)| held[*owner]).collect();
        let mut newly_held = HashSet::default();
        for (object, owner) in owners().filter(|(_, owner)| !held[*owner]) {
            if let Some(holder) = holders.get(&object).filter(|_| newly_held.insert(owner)) {
                let message = format!(
                    "It shares an object with {}, which is held back.",
                    estate.members[*holder].resource.address
                );
                self.0[owner].add(Finding::new(codes::HELD_WITH, message));
            }
        }
        !newly_held.is_empty()
    }
}

/// For each subject: what earlier runs hold against it.
fn of_ledger(estate: &Estate, job: Job) -> Vec<Vec<Finding>> {
    let in_this_run: HashSet<&str> = estate.sources.iter().map(|it| it.name.as_str()).collect();
    let findings = |subject: &Subject| {
        let record = job.folder.ledger.resources.get(&subject.identity);
        let elsewhere = record.into_iter().flat_map(|it| it.standing_owners()).find(|owner| {
            owner.id.is_some() && !subject.live && !in_this_run.contains(owner.source.as_str())
        });
        let shared = elsewhere.map(|owner| {
            Finding::new(
                estate::codes::SHARED,
                format!("{} in {} is the same cloud resource.", owner.address, owner.source),
            )
        });
        let held = is_held_by_handover(subject, estate, job)
            .then(|| Finding::new(codes::HELD_BACK, "A handover has held it back."));
        shared.into_iter().chain(held).collect()
    };
    estate.subjects.iter().map(findings).collect()
}

pub fn is_held_by_handover(subject: &Subject, estate: &Estate, job: Job) -> bool {
    let Some(record) = job.folder.ledger.resources.get(&subject.identity) else { return false };
    // A reading that the ledger has kept is older than the handover's.
    let is_kept =
        || record.refresh.is_some() && record.refresh == estate.members[subject.owners[0]].refresh;
    record.hold.is_some_and(|hold| hold.stands(subject.read_from_gcp && !is_kept()))
}
