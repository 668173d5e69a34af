//! From the findings on objects to those of each resource: acceptances, and what one resource's
//! fate means for another.

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

use super::Job;
use super::acceptance::accept;
use super::verified::Verified;
use crate::estate::{self, Estate, Standing, Subject};
use crate::model::finding::{Finding, Severity};
use crate::verify::codes;

/// The findings of each member of the estate.
pub struct Judgement {
    findings: Vec<Vec<Finding>>,
    /// For each finding that points into an object: its member, its position there, and the subject.
    located: Vec<[usize; 3]>,
}

impl Judgement {
    /// `outcomes` has one for each subject.
    pub fn new(estate: &Estate, outcomes: &[Verified], job: Job) -> Self {
        let ledger = &job.folder.ledger;
        let mut located = Vec::new();
        let mut findings: Vec<Vec<Finding>> =
            estate.members.iter().map(|member| member.resource.findings.clone()).collect();
        let in_this_run: HashSet<&str> =
            estate.sources.iter().map(|source| source.name.as_str()).collect();
        for (position, subject) in estate.subjects.iter().enumerate() {
            let own = &outcomes[position].findings;
            let owners = ledger
                .resources
                .get(&subject.identity)
                .into_iter()
                .flat_map(|record| record.standing_owners());
            let elsewhere = owners.into_iter().find(|owner| {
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
            for &owner in &subject.owners {
                let first = findings[owner].len();
                located.extend((first..first + own.len()).map(|index| [owner, index, position]));
                if first == 0 {
                    // Most have one subject with one finding, and would get room for four.
                    findings[owner].reserve_exact(own.len());
                }
                findings[owner].extend(own.iter().chain(&shared).chain(&held).cloned());
            }
        }
        findings.par_iter_mut().zip(&estate.members).for_each(|(findings, member)| {
            findings.iter_mut().for_each(|finding| accept(finding, estate, member, job));
        });
        let mut judgement = Self { findings, located };
        judgement.report_conflicts(estate, job);
        while judgement.hold_together(estate, outcomes) {}
        judgement
    }

    /// An object gets its file by its verdict, so only now can a finding name that file.
    pub fn into_findings(mut self, outcomes: &[Verified]) -> Vec<Vec<Finding>> {
        for [member, index, subject] in self.located {
            let location = self.findings[member][index].location.as_mut();
            if let Some((location, object)) = location.zip(outcomes[subject].object.as_ref()) {
                location.file.clone_from(&object.file);
            }
        }
        self.findings
    }

    pub fn holds_back(&self, member: usize) -> bool {
        self.findings[member].iter().any(Finding::holds_back)
    }

    pub fn awaits_refresh(&self, members: impl Iterator<Item = usize>) -> bool {
        Finding::await_refresh(members.flat_map(|member| &self.findings[member]))
    }

    pub fn severity(&self, member: usize) -> Option<Severity> {
        self.findings[member]
            .iter()
            .filter(|finding| finding.holds_back())
            .map(|finding| finding.severity)
            .max()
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
        let mut reported = HashSet::new();
        for subject in &estate.subjects {
            let (Some(policy), own) = (subject.policy(), subject.owners[0]) else { continue };
            let roles = [subject.values.attributes["role"].as_str(), None];
            let ruler = roles
                .iter()
                .filter_map(|role| rulers.get(&(policy.as_str(), *role)))
                .find(|ruler| **ruler != own);
            // Bindings of one role differ by their conditions, and each has said that it is authoritative.
            let is_authoritative = self.findings[own].iter().any(|finding| {
                finding.code == estate::codes::IAM_AUTHORITATIVE.id && finding.holds_back()
            });
            let Some(ruler) = ruler.filter(|_| !is_authoritative && reported.insert(own)) else {
                continue;
            };
            let message = format!(
                "{} stays in Terraform, and rules over this grant.",
                estate.members[*ruler].resource.address
            );
            let mut finding = Finding::new(estate::codes::IAM_CONFLICT, message);
            accept(&mut finding, estate, &estate.members[own], job);
            self.findings[own].push(finding);
        }
    }

    /// An object goes to `manifests/` only with all its owners. Says whether that held back any more.
    fn hold_together(&mut self, estate: &Estate, outcomes: &[Verified]) -> bool {
        let held: Vec<bool> =
            (0..self.findings.len()).map(|member| self.holds_back(member)).collect();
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
        let mut newly_held = HashSet::new();
        for (object, owner) in owners().filter(|(_, owner)| !held[*owner]) {
            if let Some(holder) = holders.get(&object).filter(|_| newly_held.insert(owner)) {
                let message = format!(
                    "It shares an object with {}, which is held back.",
                    estate.members[*holder].resource.address
                );
                self.findings[owner].push(Finding::new(codes::HELD_WITH, message));
            }
        }
        !newly_held.is_empty()
    }
}

pub fn is_held_by_handover(subject: &Subject, estate: &Estate, job: Job) -> bool {
    let Some(record) = job.folder.ledger.resources.get(&subject.identity) else { return false };
    // A reading that the ledger has kept is older than the handover's.
    let is_kept =
        || record.refresh.is_some() && record.refresh == estate.members[subject.owners[0]].refresh;
    record.hold.is_some_and(|hold| hold.stands(subject.read_from_gcp && !is_kept()))
}
