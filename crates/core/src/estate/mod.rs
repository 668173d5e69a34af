//! From the resources of the sources to the cloud resources that get an object each.
//!
//! The two differ: an IAM binding is many grants, a dataset's access entry is a part of the
//! dataset, and two states can manage the same thing.

mod adjustments;
pub mod codes;
mod grants;
pub mod identity;
mod ignored;
mod member;
mod parts;
pub mod referents;
mod refreshes;
mod subject;
pub mod target;

use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;
use serde_json::Value;
use tf2kcc_catalog::Catalog;

use crate::batches;
use crate::model::finding::Finding;
use crate::model::ledger::{Ledger, Phase};
use crate::model::settings::Settings;
use crate::model::source::{Resource, Source};
use crate::secrets::Vault;
pub use grants::Authority;
pub use member::{Member, Standing, unsupported};
pub use subject::Subject;

pub struct Estate<'c> {
    /// Without their resources, which are the members.
    pub sources: Vec<Source>,
    pub members: Vec<Member>,
    /// Of the converted members. Several can have one identity.
    pub subjects: Vec<Subject<'c>>,
    /// Of the members that the filter leaves out.
    pub left_out: Vec<Subject<'c>>,
    pub authorities: Vec<Authority>,
    pub vault: Arc<Vault>,
}

impl<'c> Estate<'c> {
    pub fn new(
        mut sources: Vec<Source>,
        catalog: &'c Catalog,
        settings: &Settings,
        ledger: &Ledger,
    ) -> Self {
        let origins: Vec<usize> = sources
            .iter()
            .enumerate()
            .flat_map(|(position, source)| vec![position; source.resources.len()])
            .collect();
        let mut resources = Vec::with_capacity(origins.len());
        sources.iter_mut().for_each(|it| resources.extend(std::mem::take(&mut it.resources)));
        resources.par_iter_mut().for_each(Resource::normalize);
        let vault = Arc::new(seal(&mut resources, catalog, settings));
        let refreshes = refreshes::KeptRefreshes::of(ledger);
        let admit = |(mut resource, source): (Resource, usize)| {
            let refresh = refreshes.exchange(&mut resource, catalog).map(Box::new);
            let Source { name, code, .. } = &sources[source];
            let is_stored = code.is_some() && !is_one_subject(&resource, catalog);
            let stored = match resource.original.take() {
                Some(original) => {
                    let is_unread = refresh.is_none() && !resource.refreshed;
                    let left_over = original.left_over.iter().filter(|_| is_unread);
                    resource.findings.extend(left_over.map(|path| not_restated(path)));
                    code.is_some().then_some(original.attributes)
                }
                None => is_stored.then(|| resource.attributes.clone()),
            };
            Member {
                refresh,
                stored,
                ..Member::new(resource, source, name, catalog, &settings.filter)
            }
        };
        let mut members: Vec<Member> = resources.into_par_iter().zip(origins).map(admit).collect();

        let adjustments = adjustments::find(&mut members, catalog);
        let folds = parts::fold(&mut members, catalog);
        let expanded = batches::map_by(
            members.iter_mut().enumerate(),
            |(_, member)| &member.resource.terraform_type,
            |(position, member)| member.expand(position, catalog),
        );
        let mut subjects = Vec::with_capacity(expanded.iter().map(|(own, _)| own.len()).sum());
        let mut authorities = Vec::new();
        for (own, authority) in expanded {
            subjects.extend(own);
            authorities.extend(authority);
        }
        for subject in &mut subjects {
            subject.owners.extend(folds.get(&subject.owners[0]).into_iter().flatten());
        }
        parts::split(&mut subjects, catalog);
        for subject in &mut subjects {
            let Member { resource, refresh, .. } = &mut members[subject.owners[0]];
            subject.read_from_gcp |= resource.refreshed;
            subject.has_order |= resource.refreshed || refresh.is_some();
            let record = ledger.resources.get(&subject.identity);
            subject.is_from_state_alone &= !resource.refreshed
                && refresh.is_none()
                && record.is_none_or(|it| it.phase == Phase::Generated);
            let resource_mapping = catalog.mapping_of_type(&resource.terraform_type);
            ignored::mark(subject, (resource, resource_mapping), record, &settings.kcc_version);
            adjustments.mark(subject);
        }
        let is_left_out = |it: &mut Subject| members[it.owners[0]].standing != Standing::Converted;
        let left_out = subjects.extract_if(.., is_left_out).collect();
        let mut estate = Self { sources, members, subjects, left_out, authorities, vault };
        estate.report_shared();
        estate
    }

    /// For each source: its resources with their sealed values, if its code is known. The subjects
    /// may lose their attributes.
    pub fn take_resources(&mut self) -> Vec<Vec<Resource>> {
        for subject in self.subjects.iter_mut().chain(&mut self.left_out) {
            let member = &mut self.members[subject.owners[0]];
            if self.sources[member.source].code.is_some()
                && member.stored.is_none()
                && let Value::Object(attributes) = subject.values.attributes.take()
            {
                member.stored = Some(attributes);
            }
        }
        let mut resources = vec![Vec::new(); self.sources.len()];
        for member in self.members.iter_mut().filter(|it| self.sources[it.source].code.is_some()) {
            let attributes = member.stored.take().unwrap_or_default();
            resources[member.source].push(Resource { attributes, ..member.resource.clone() });
        }
        resources
    }

    /// Frees its millions of values on all cores, which a plain drop would do on one.
    pub fn free(self) {
        self.subjects.into_par_iter().for_each(drop);
    }

    fn report_shared(&mut self) {
        let mut owners: HashMap<&str, Vec<usize>> = HashMap::default();
        for subject in self.subjects.iter().chain(&self.left_out) {
            owners.entry(&subject.identity).or_default().push(subject.owners[0]);
        }
        for subject in &self.subjects {
            let own = subject.owners[0];
            let all = &owners[subject.identity.as_str()];
            let is_apart = |other: &usize| {
                self.members[*other].source != self.members[own].source
                    || self.members[*other].standing != Standing::Converted
            };
            // Sources are in order and the left out come last, so the ends show every difference.
            let mut ends =
                [all.first(), all.last()].into_iter().flatten().filter(|other| **other != own);
            let Some(&other) = ends.clone().find(|other| is_apart(other)).or(ends.next()) else {
                continue;
            };
            let code = if is_apart(&other) { codes::SHARED } else { codes::DECLARED_TWICE };
            let other = &self.members[other];
            let message = format!(
                "{} in {} is the same cloud resource.",
                other.resource.address, self.sources[other.source].name
            );
            self.members[own].resource.findings.push(Finding::new(code, message));
        }
    }
}

fn not_restated(path: &str) -> Finding {
    let message = "Only GCP can tell what this is in the API that Config Connector uses.";
    Finding::new(codes::NOT_RESTATED, message).at(path)
}

fn is_one_subject(resource: &Resource, catalog: &Catalog) -> bool {
    let name = &resource.terraform_type;
    !resource.skipped
        && catalog.entry(name).is_some_and(|it| it.grants.is_none() && it.fold.is_none())
        && catalog.mapping_of_type(name).is_some_and(|mapping| mapping.split.is_none())
}

/// Seals the resources, and what they were before a refresh.
fn seal(resources: &mut Vec<Resource>, catalog: &Catalog, settings: &Settings) -> Vault {
    let earlier =
        |(position, it): (usize, &mut Resource)| Some((position, *it.before_refresh.take()?));
    let (positions, earlier): (Vec<_>, Vec<_>) =
        resources.iter_mut().enumerate().filter_map(earlier).unzip();
    let count = resources.len();
    resources.extend(earlier);
    let vault = Vault::seal_all(resources, catalog, &settings.secret_marks);
    for (position, earlier) in positions.into_iter().zip(resources.split_off(count)) {
        resources[position].before_refresh = Some(earlier.into());
    }
    vault
}
