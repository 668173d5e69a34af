//! A checkout of Config Connector: its CRDs, controllers and service mappings.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;
use regex::Regex;
use serde::Deserialize;
use serde_json::Value;
use tf2kcc_catalog::crd::Crd;
use tf2kcc_catalog::model::Controller;

use super::adapters::Adapters;
use super::{dcl, files, provider, read, read_yaml};

pub struct Kcc {
    pub checkout: PathBuf,
    pub version: String,
    /// By kind.
    pub crds: BTreeMap<String, Value>,
    /// By kind. A kind that is not here has no controller.
    pub controllers: BTreeMap<String, Controller>,
    /// By kind.
    pub resource_configs: BTreeMap<String, Vec<ResourceConfig>>,
    /// The patched provider that the Terraform-based controller runs.
    pub embedded: provider::Types,
    pub dcl: dcl::Library,
    pub adapters: Adapters,
}

/// One entry of a service mapping.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ResourceConfig {
    pub name: String,
    pub kind: String,
    pub id_template: String,
    pub locationality: String,
    #[serde(rename = "serverGeneratedIDField")]
    pub server_generated_id_field: String,
    #[serde(rename = "resourceID")]
    pub resource_id: ReferenceTarget,
    pub metadata_mapping: MetadataMapping,
    pub resource_references: Vec<ReferenceConfig>,
    pub hierarchical_references: Vec<ReferenceConfig>,
    pub containers: Vec<Container>,
    pub directives: Vec<String>,
    pub ignored_fields: Vec<String>,
    pub mutable_but_unreadable_fields: Vec<String>,
    pub iam_config: Option<IamConfig>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ReferenceTarget {
    pub target_field: String,
    pub value_template: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct MetadataMapping {
    pub name: String,
    pub labels: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ReferenceConfig {
    pub tf_field: String,
    pub key: String,
    pub gvk: Gvk,
    pub target_field: String,
    pub value_template: String,
    pub json_schema_type: String,
    pub parent: bool,
    pub types: Vec<ReferenceConfig>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Gvk {
    pub kind: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Container {
    pub r#type: String,
    pub tf_field: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct IamConfig {
    pub policy_member_name: String,
    pub audit_config_name: String,
    pub reference_field: IamReferenceField,
    pub supports_conditions: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct IamReferenceField {
    pub name: String,
}

impl Kcc {
    pub fn read(checkout: &Path, go_modules: &Path) -> Result<Self> {
        let paths = files(&checkout.join("config/crds/resources"), ".yaml")?;
        let documents: Vec<Value> =
            paths.par_iter().map(|path| read_yaml(path)).collect::<Result<_>>()?;
        let crds: BTreeMap<_, _> = documents
            .into_iter()
            .filter_map(|document| Some((Crd::parse(&document)?.kind.to_owned(), document)))
            .collect();
        let controllers = controllers(&read(&checkout.join(CONTROLLER_TABLE))?)?;
        let resource_configs = resource_configs(checkout, &crds, &controllers)?;
        Ok(Self {
            version: read(&checkout.join("version/VERSION"))
                .context("cannot tell the release")?
                .trim()
                .to_owned(),
            controllers,
            resource_configs,
            embedded: provider::read_source(
                &checkout.join("third_party/github.com/hashicorp/terraform-provider-google-beta"),
            )?,
            dcl: dcl::Library::read(checkout)?,
            adapters: Adapters::read(checkout, go_modules)?,
            checkout: checkout.to_owned(),
            crds,
        })
    }

    pub fn crd(&self, kind: &str) -> Option<Crd<'_>> {
        Crd::parse(self.crds.get(kind)?)
    }
}

pub const CONTROLLER_TABLE: &str = "pkg/controller/resourceconfig/static_config.go";

/// The default controller of each kind in the text of that table.
pub fn controllers(table: &str) -> Result<BTreeMap<String, Controller>> {
    let row = Regex::new(r#"Kind: "(\w+)"\}:\s+\{DefaultController: k8s\.ReconcilerType(\w+)"#)?;
    let controller = |name: &str| match name {
        "Terraform" => Controller::Terraform,
        "DCL" => Controller::Dcl,
        "Direct" => Controller::Direct,
        _ => Controller::Iam,
    };
    Ok(row.captures_iter(table).map(|found| (found[1].to_owned(), controller(&found[2]))).collect())
}

/// Hand-written mappings win over generated ones, and a generated one has IAM support only for a beta kind that runs on it.
fn resource_configs(
    checkout: &Path,
    crds: &BTreeMap<String, Value>,
    controllers: &BTreeMap<String, Controller>,
) -> Result<BTreeMap<String, Vec<ResourceConfig>>> {
    let read_folder = |folder: &str| {
        let mut by_kind: BTreeMap<String, Vec<ResourceConfig>> = BTreeMap::new();
        for path in files(&checkout.join(folder), ".yaml")? {
            let mut document: Value = read_yaml(&path)?;
            let configs: Option<Vec<ResourceConfig>> =
                serde_json::from_value(document["spec"]["resources"].take())?;
            for config in configs.into_iter().flatten() {
                by_kind.entry(config.kind.clone()).or_default().push(config);
            }
        }
        anyhow::Ok(by_kind)
    };
    let mut configs = read_folder("scripts/resource-autogen/generated/servicemappings")?;
    for (kind, generated) in &mut configs {
        if controllers.get(kind) != Some(&Controller::Terraform)
            || crds
                .get(kind)
                .and_then(Crd::parse)
                .is_none_or(|crd| crd.api_version.ends_with("v1alpha1"))
        {
            generated.iter_mut().for_each(|config| config.iam_config = None);
        }
    }
    configs.extend(read_folder("config/servicemappings")?);
    Ok(configs)
}
