//! From the resources of the sources to the cloud resources that get an object each.
//!
//! The two differ: an IAM binding is many grants, a dataset's access entry is a part of the
//! dataset, and two states can manage the same thing.

mod adjustments;
pub mod codes;
mod grants;
pub mod identity;
mod ignored;
mod parts;
pub mod referents;
mod refreshes;
pub mod target;

use std::collections::HashMap;
use std::sync::Arc;

use rayon::prelude::*;
use serde_json::Value;
use tf2kcc_catalog::model::{Attribute, Mapping};
use tf2kcc_catalog::read::Values;
use tf2kcc_catalog::{Catalog, import_ids};

use crate::model::filter::{Candidate, Filter};
use crate::model::finding::Finding;
use crate::model::ledger::{Ledger, Phase};
use crate::model::refresh::RefreshResult;
use crate::model::settings::Settings;
use crate::model::source::{Attributes, Resource, Source};
use crate::secrets::Vault;
pub use grants::Authority;

/// One cloud resource, as one resource of a source describes it.
pub struct Subject<'c> {
    pub mapping: &'c Mapping,
    pub values: Values,
    /// The same for all that name one cloud resource; see [`identity`].
    pub identity: String,
    /// Positions in [`Estate::members`]: the resource that it comes from, then those folded into it.
    pub owners: Vec<usize>,
    pub live: bool,
    /// Whether this run has its values from GCP, as a live or a refreshed resource's.
    pub read_from_gcp: bool,
    /// Whether its sets are in GCP's order, from this run's read or an earlier one.
    pub has_order: bool,
    /// Whether it is still to be adopted, and no run has read it from GCP.
    pub is_from_state_alone: bool,
    pub ignored: ignored::Ignored,
}

impl<'c> Subject<'c> {
    pub fn new(mapping: &'c Mapping, mut attributes: Value, owner: usize, live: bool) -> Self {
        sort_sets(&mut attributes, &mapping.attributes);
        let values = Values::new(mapping, attributes);
        Self {
            mapping,
            identity: identity::of_source(mapping, &values),
            values,
            owners: vec![owner],
            live,
            read_from_gcp: live,
            has_order: live,
            is_from_state_alone: !live,
            ignored: ignored::Ignored::default(),
        }
    }

    pub fn project(&self) -> Option<String> {
        let own_id = if self.mapping.kind == "Project" { "{@id}" } else { "{@|after:projects}" };
        ["{project|last}", own_id]
            .into_iter()
            .find_map(|template| self.values.scope().render(template))
    }
}

/// A resource of a source, without its attributes: one entry of the report.
pub struct Member {
    /// A position in [`Estate::sources`].
    pub source: usize,
    pub resource: Resource,
    /// The `id` in the state.
    pub id: Option<String>,
    pub standing: Standing,
    /// Of this run, or of an earlier one on the same state.
    pub refresh: Option<Box<RefreshResult>>,
    /// Its attributes, for a forecast, unless a subject has them as they were.
    stored: Option<Attributes>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Converted,
    Unsupported,
    /// Not asked for by `--include`, or not Google's. What an earlier wave wrote for it stays.
    Skipped,
    Excluded,
}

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
        let mut resources: Vec<Resource> =
            sources.iter_mut().flat_map(|source| std::mem::take(&mut source.resources)).collect();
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
                    Some(original.attributes)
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

        let adjustments = adjustments::find(&members, catalog);
        let folds = parts::fold(&mut members, catalog);
        let expanded: Vec<_> = members
            .par_iter_mut()
            .enumerate()
            .map(|(position, member)| member.expand(position, catalog))
            .collect();
        let (subjects, authorities): (Vec<_>, Vec<_>) = expanded.into_iter().unzip();
        let mut subjects: Vec<Subject> = subjects.into_iter().flatten().collect();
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
        let (subjects, left_out) = subjects
            .into_iter()
            .partition(|subject| members[subject.owners[0]].standing == Standing::Converted);
        let mut estate = Self {
            sources,
            members,
            subjects,
            left_out,
            authorities: authorities.into_iter().flatten().collect(),
            vault,
        };
        estate.report_shared();
        estate
    }

    /// For each source: its resources with their sealed values, if its code is known. The subjects
    /// lose their attributes.
    pub fn take_resources(&mut self) -> Vec<Vec<Resource>> {
        for subject in self.subjects.iter_mut().chain(&mut self.left_out) {
            let member = &mut self.members[subject.owners[0]];
            if self.sources[member.source].code.is_some()
                && let Value::Object(attributes) = subject.values.attributes.take()
            {
                member.stored.get_or_insert(attributes);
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
        let mut owners: HashMap<&str, Vec<usize>> = HashMap::new();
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

impl Member {
    fn new(
        mut resource: Resource,
        source: usize,
        source_name: &str,
        catalog: &Catalog,
        filter: &Filter,
    ) -> Self {
        let candidate =
            Candidate::new(source_name, &resource.address, &resource.terraform_type, catalog);
        let standing = match () {
            () if resource.skipped => Standing::Skipped,
            () if filter.excludes(candidate) => Standing::Excluded,
            () if !filter.selects(candidate) => Standing::Skipped,
            () => Standing::Converted,
        };
        if standing != Standing::Converted && !resource.skipped {
            resource.findings = vec![Finding::new(codes::FILTERED, "The filters leave it out.")];
        }
        let id = resource
            .attributes
            .get("id")
            .and_then(Value::as_str)
            .filter(|id| !resource.live && !crate::secrets::is_sealed(id));
        Self { source, id: id.map(str::to_owned), resource, standing, refresh: None, stored: None }
    }

    /// Takes the attributes, and gives the cloud resources that they describe.
    fn expand<'c>(
        &mut self,
        position: usize,
        catalog: &'c Catalog,
    ) -> (Vec<Subject<'c>>, Option<Authority>) {
        let attributes = std::mem::take(&mut self.resource.attributes);
        let is_settled = attributes.is_empty() && !self.resource.findings.is_empty();
        if (self.resource.skipped && !self.resource.live) || is_settled {
            return (Vec::new(), None);
        }
        let entry = catalog.entry(&self.resource.terraform_type);
        match (
            catalog.mapping_of_type(&self.resource.terraform_type),
            entry.and_then(|entry| entry.grants),
        ) {
            (Some(mapping), Some(form)) => {
                grants::expand(&mut self.resource, attributes, position, (mapping, form), catalog)
            }
            (Some(mapping), None) => {
                let subject =
                    Subject::new(mapping, attributes.into(), position, self.resource.live);
                let import_id = import_ids::templates(&self.resource.terraform_type);
                let is_lost =
                    import_id.is_some_and(|it| subject.values.scope().first(it).is_none());
                if is_lost && !subject.live && self.standing == Standing::Converted {
                    let message = "After its release, `rollback` cannot give it back to Terraform.";
                    self.resource.findings.push(Finding::new(codes::NO_WAY_BACK, message));
                }
                (vec![subject], None)
            }
            (None, _) => {
                if self.standing == Standing::Converted {
                    self.standing = Standing::Unsupported;
                    self.resource
                        .findings
                        .push(unsupported(&self.resource.terraform_type, catalog));
                }
                (Vec::new(), None)
            }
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

/// Why a type has no mapping, and the nearest thing that works.
pub fn unsupported(terraform_type: &str, catalog: &Catalog) -> Finding {
    let version = &catalog.index.kcc_version;
    let Some(entry) = catalog.entry(terraform_type) else {
        return Finding::new(
            codes::UNSUPPORTED,
            format!("The catalog, made for Config Connector {version}, does not know this type."),
        );
    };
    let reason = entry
        .reason
        .clone()
        .unwrap_or_else(|| format!("Config Connector {version} has no kind for {terraform_type}."));
    let finding = Finding::new(codes::UNSUPPORTED, reason);
    match &entry.alternative {
        Some(alternative) => finding.fix(alternative.clone()),
        None => finding,
    }
}

/// A set's order differs by provider and API, and must not show in the output.
fn sort_sets(block: &mut Value, attributes: &[Attribute]) {
    for (name, value) in block.as_object_mut().into_iter().flatten() {
        let Some(items) = value.as_array_mut().filter(|items| !items.is_empty()) else { continue };
        let Some(attribute) = tf2kcc_catalog::attribute(attributes, name) else { continue };
        items.iter_mut().for_each(|item| sort_sets(item, &attribute.attributes));
        if attribute.unordered && !attribute.order_counts && items.len() > 1 {
            items.sort_by_cached_key(|item| (item["priority"].as_i64(), sort_key(item)));
        }
    }
}

fn sort_key(value: &Value) -> String {
    match value {
        Value::Array(items) => items.iter().map(sort_key).collect(),
        Value::Object(members) => {
            let set = members.iter().filter(|(_, value)| !tf2kcc_catalog::value::is_blank(value));
            set.map(|(name, value)| format!("{name}={},", sort_key(value))).collect()
        }
        Value::String(text) => text.clone(),
        _ => value.to_string(),
    }
}
