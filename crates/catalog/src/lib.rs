//! What every step knows about kinds and fields. It is built into the binary, and a mapping is
//! parsed only when a run first needs it.

pub mod condition;
pub mod crd;
pub mod data_sources;
pub mod evidence;
pub mod import_ids;
mod installed;
pub mod model;
pub mod read;
pub mod template;
pub mod transform;
pub mod value;

use std::collections::{BTreeMap, HashMap};
use std::sync::OnceLock;

use include_dir::{Dir, include_dir};
use serde_json::value::RawValue;

pub use installed::InstalledCrds;
use model::{Attribute, Index, Mapping, TypeEntry};

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/generated");

type ServiceFile = BTreeMap<&'static str, &'static RawValue>;

pub struct Catalog {
    pub index: Index,
    services: HashMap<String, OnceLock<ServiceFile>>,
    /// By name: the mapping's service, and the mapping once it is parsed.
    mappings: HashMap<String, (String, OnceLock<Mapping>)>,
    installed: Option<InstalledCrds>,
}

impl Catalog {
    /// With `installed`, each mapping is cut down to what those CRDs have.
    pub fn load(installed: Option<InstalledCrds>) -> Self {
        let index: Index = parse(built_in("index"));
        let kinds = || index.kinds.values();
        let slots = kinds().flat_map(|kind| {
            kind.mappings.iter().map(|name| (name.clone(), (kind.service.clone(), OnceLock::new())))
        });
        Self {
            services: kinds().map(|kind| (kind.service.clone(), OnceLock::new())).collect(),
            mappings: slots.collect(),
            index,
            installed,
        }
    }

    pub fn mapping(&self, name: &str) -> Option<&Mapping> {
        let (service, slot) = self.mappings.get(name)?;
        let raw = self.services.get(service)?.get_or_init(|| parse(built_in(service))).get(name)?;
        Some(slot.get_or_init(|| {
            let mut mapping: Mapping = parse(raw.get());
            if let Some(installed) = &self.installed {
                installed.restrict(&mut mapping);
            }
            shrink_fields(&mut mapping.spec);
            shrink_attributes(&mut mapping.attributes);
            mapping
        }))
    }

    pub fn entry(&self, terraform_type: &str) -> Option<&TypeEntry> {
        self.index.types.get(terraform_type)
    }

    pub fn mapping_of_type(&self, terraform_type: &str) -> Option<&Mapping> {
        self.mapping(self.entry(terraform_type)?.mapping.as_deref().unwrap_or(terraform_type))
    }

    pub fn mappings_of_kind(&self, kind: &str) -> impl Iterator<Item = &Mapping> {
        let names = self.index.kinds.get(kind).into_iter().flat_map(|kind| &kind.mappings);
        names.filter_map(|name| self.mapping(name))
    }

    pub fn all_mappings(&self) -> impl Iterator<Item = &Mapping> {
        self.index.kinds.keys().flat_map(|kind| self.mappings_of_kind(kind))
    }

    /// Whether the target cluster has the kind; unknown unless its CRDs were given.
    pub fn is_installed(&self, kind: &str) -> Option<bool> {
        self.installed.as_ref().map(|installed| installed.has(kind))
    }

    pub fn kcc_version(&self) -> semver::Version {
        self.index.kcc_version.parse().expect("the generator writes a release's version")
    }
}

/// A parsed list has up to twice the room that it needs, and these hold large elements.
fn shrink_fields(field: &mut model::Field) {
    field.fields.shrink_to_fit();
    field.fields.iter_mut().for_each(shrink_fields);
}

fn shrink_attributes(attributes: &mut Vec<Attribute>) {
    attributes.shrink_to_fit();
    attributes.iter_mut().for_each(|attribute| shrink_attributes(&mut attribute.attributes));
}

fn built_in(name: &str) -> &'static str {
    let file = FILES.get_file(format!("{name}.json"));
    file.and_then(|file| file.contents_utf8())
        .expect("the generator writes a file for each service")
}

fn parse<T: serde::Deserialize<'static>>(text: &'static str) -> T {
    serde_json::from_str(text).expect("the catalog is stale: run `cargo xtask catalog`")
}

/// Finds an attribute among its siblings, which are sorted by name.
pub fn attribute<'a>(attributes: &'a [Attribute], name: &str) -> Option<&'a Attribute> {
    let position = attributes.binary_search_by(|attribute| attribute.name.as_str().cmp(name));
    attributes.get(position.ok()?)
}

impl Mapping {
    /// The first label of its API group, such as `storage`.
    pub fn service(&self) -> &str {
        self.api_version.split('.').next().unwrap_or_default()
    }
}
