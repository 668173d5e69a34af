//! A resource of a source, and the cloud resources that it describes.

use serde_json::Value;
use tf2kcc_catalog::{Catalog, import_ids};

use super::grants::{self, Authority};
use super::{Subject, codes};
use crate::model::filter::{Candidate, Filter};
use crate::model::finding::Finding;
use crate::model::refresh::RefreshResult;
use crate::model::source::{Attributes, Resource};

/// A resource of a source, without its attributes: one entry of the report.
pub struct Member {
    /// A position in [`super::Estate::sources`].
    pub source: usize,
    pub resource: Resource,
    /// The `id` in the state.
    pub id: Option<String>,
    pub standing: Standing,
    /// Of this run, or of an earlier one on the same state.
    pub refresh: Option<Box<RefreshResult>>,
    /// Its attributes, for a forecast, unless a subject has them as they were.
    pub(super) stored: Option<Attributes>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Converted,
    Unsupported,
    /// Not asked for by `--include`, or not Google's. What an earlier wave wrote for it stays.
    Skipped,
    Excluded,
}

impl Member {
    pub(super) fn new(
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
    pub(super) fn expand<'c>(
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
