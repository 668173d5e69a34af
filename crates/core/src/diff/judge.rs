//! The action for each object, and its findings.

use rayon::prelude::*;
use tf2kcc_catalog::model::Controller;

use super::kinds::Kinds;
use super::neighbours::{Neighbours, title};
use super::pairing::Pairing;
use super::tree::{Placed, Tree};
use super::update::{self, Update};
use super::upgrade::{self, Release};
use super::{codes, consequences, metadata};
use crate::manifest::{Object, grouped};
use crate::model::diff::{Action, FieldEdit, ObjectDiff};
use crate::model::finding::{Finding, Severity};
use crate::model::settings::SecretMarks;
use crate::verify::sourceless;

pub struct Judge<'a> {
    pub trees: [&'a Tree; 2],
    pub kinds: &'a Kinds<'a>,
    pub neighbours: Neighbours<'a>,
    pub marks: &'a SecretMarks,
    pub upgrade: Option<[Release<'a>; 2]>,
}

impl Judge<'_> {
    pub fn all(&self, mut pairing: Pairing) -> Vec<ObjectDiff> {
        let identity = |it: &Placed| {
            self.kinds.identity(&it.object).filter(|_| !grouped::is_policy(it.object.kind()))
        };
        let renamed = pairing.take(identity);
        let recreated = pairing.take(|it| Some((it.object.kind(), it.object.spec().to_string())));
        let mut all: Vec<_> =
            pairing.kept.par_iter().filter_map(|(old, new)| self.kept(old, new)).collect();
        all.par_extend(pairing.removed.par_iter().map(|old| self.removed(old, None)));
        all.par_extend(pairing.added.par_iter().map(|new| self.added(new, None)));
        all.par_extend(renamed.par_iter().flat_map(|(old, new)| self.renamed(old, new)));
        all.par_extend(recreated.par_iter().flat_map(|(old, new)| {
            let message = format!("It is {} under a new name, and its resource's ID or project comes from that. Config Connector creates a second resource.", title(&old.object));
            let is_grant = self.is_grant(&new.object);
            [self.removed(old, None), self.added(new, (!is_grant).then(|| Finding::new(codes::SECOND_RESOURCE, message)))]
        }));
        all
    }

    fn is_grant(&self, object: &Object) -> bool {
        self.kinds.of(object).is_some_and(|facts| facts.mapping.controller == Controller::Iam)
    }

    fn update(&self, old: &Object, new: &Object) -> (Vec<FieldEdit>, Vec<Finding>) {
        let unheld =
            self.neighbours.record(old).map(|record| record.unheld.as_deref().unwrap_or_default());
        let (fields, mut findings) =
            Update { kinds: self.kinds, marks: self.marks, old, new, unheld }.judge();
        findings.extend(self.neighbours.unseen_targets(new, Some(old)));
        (fields, findings)
    }

    fn kept(&self, old: &Placed, new: &Placed) -> Option<ObjectDiff> {
        let is_same = old.object.json == new.object.json;
        let (fields, mut findings) =
            if is_same { Default::default() } else { self.update(&old.object, &new.object) };
        if !is_same && self.kinds.identity(&old.object) != self.kinds.identity(&new.object) {
            findings.extend(self.neighbours.rivals(new));
        }
        findings.extend(
            self.upgrade.iter().flat_map(|[from, to]| upgrade::findings(&new.object, *from, *to)),
        );
        let action = if fields.is_empty() { Action::None } else { Action::Update };
        let is_shown = !fields.is_empty() || !findings.is_empty();
        let mut entry = is_shown.then(|| self.entry(new, action, fields, findings))?;
        entry.manifests[0] = Some(old.object.json.clone());
        Some(entry)
    }

    fn added(&self, new: &Placed, origin: Option<Finding>) -> ObjectDiff {
        let object = &new.object;
        let mut findings = update::objections(object, self.kinds);
        findings
            .extend(sourceless::authoritative(object.kind()).filter(|it| !findings.contains(it)));
        findings.extend(origin.or_else(|| self.neighbours.rivals(new)));
        match self.neighbours.record(object).and_then(|record| record.owners.first()) {
            Some(owner) => findings.push(Finding::new(
                codes::ADOPTS,
                format!("It adopts {}, and creates nothing.", owner.address),
            )),
            None => findings.extend(consequences::of_creation(object)),
        }
        findings.extend(
            metadata::directives(object, None).chain(self.neighbours.unseen_targets(object, None)),
        );
        self.entry(new, Action::Create, Vec::new(), findings)
    }

    /// `heir` takes its resource over.
    fn removed(&self, old: &Placed, heir: Option<&Object>) -> ObjectDiff {
        let (object, is_abandoned) = (&old.object, metadata::is_abandoned(&old.object));
        let mut findings = vec![match (is_abandoned, heir) {
            (true, Some(heir)) => {
                Finding::new(codes::RENAMED, format!("{} takes over its resource.", title(heir)))
            }
            (false, Some(heir)) => {
                let message = format!(
                    "Deleting it deletes the resource that {} is to take over.",
                    title(heir)
                );
                Finding { severity: Severity::Blocked, ..Finding::new(codes::DELETES, message) }
            }
            (true, None) if self.is_grant(object) => {
                Finding::new(codes::GRANT_STAYS, "What it has granted stays in force.")
            }
            (true, None) => {
                Finding::new(codes::ABANDONS, "Its resource stays in GCP, with no owner.")
            }
            (false, None) if self.is_grant(object) => {
                Finding::new(codes::DELETES, "Config Connector revokes what it has granted.")
            }
            (false, None) => Finding::new(codes::DELETES, "Config Connector deletes its resource."),
        }];
        findings.extend(metadata::directives(object, None).filter(|_| !is_abandoned));
        findings.extend(self.neighbours.left_dangling(old));
        self.entry(
            old,
            if is_abandoned { Action::Abandon } else { Action::Delete },
            Vec::new(),
            findings,
        )
    }

    fn renamed(&self, old: &Placed, new: &Placed) -> [ObjectDiff; 2] {
        let (fields, mut findings) = self.update(&old.object, &new.object);
        findings.push(Finding::new(
            codes::RENAMED,
            format!("It takes over the resource of {}.", title(&old.object)),
        ));
        [self.removed(old, Some(&new.object)), self.entry(new, Action::Create, fields, findings)]
    }

    fn entry(
        &self,
        placed: &Placed,
        action: Action,
        mut fields: Vec<FieldEdit>,
        mut findings: Vec<Finding>,
    ) -> ObjectDiff {
        let is_gone = matches!(action, Action::Abandon | Action::Delete);
        let tree = self.trees[usize::from(!is_gone)];
        fields.iter_mut().for_each(|field| field.line = placed.locate(tree, &field.path).line);
        for finding in &mut findings {
            finding.location =
                Some(placed.locate(tree, finding.field.as_deref().unwrap_or_default()));
        }
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        let name = placed.object.name();
        ObjectDiff {
            kind: placed.object.kind().into(),
            namespace: name.namespace,
            name: name.name,
            action,
            location: placed.locate(tree, ""),
            fields,
            findings,
            rehearsal: None,
            manifests: [None, (!is_gone).then(|| placed.object.json.clone())],
        }
    }
}
