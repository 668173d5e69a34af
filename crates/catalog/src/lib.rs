//! What every step knows about kinds and fields. It is built into the binary, and a mapping is
//! parsed only when a run first needs it.

pub mod access;
pub mod admission;
pub mod condition;
pub mod crd;
pub mod data_sources;
pub mod difference;
pub mod dotted;
pub mod edit_hazards;
pub mod edits;
pub mod evidence;
pub mod grouping;
pub mod grpc;
pub mod ignored;
pub mod import_ids;
mod installed;
pub mod last_applied;
pub mod model;
mod newer_fields;
pub mod read;
pub mod releases;
pub mod restatement;
mod restrict;
pub mod shapes;
mod target;
pub mod template;
pub mod transform;
pub mod value;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use include_dir::{Dir, include_dir};
use semver::Version;
use serde_json::value::RawValue;

pub use installed::InstalledCrds;
use model::{Attribute, Index, Mapping, ReleaseGap, TypeEntry};
use releases::{KindHistory, minor};

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/generated");

type ServiceFile = BTreeMap<&'static str, &'static RawValue>;

pub struct Catalog {
    pub index: Arc<Index>,
    /// Those of the index, which a run looks up several times for each resource.
    types: HashMap<String, TypeEntry>,
    services: HashMap<String, OnceLock<ServiceFile>>,
    /// By the mapping's name.
    mappings: HashMap<String, MappingSlot>,
    installed: Option<Arc<InstalledCrds>>,
    /// The release that the mappings are for, unless it is the catalog's own.
    target: Option<Version>,
}

#[derive(Default)]
struct MappingSlot {
    service: String,
    /// Boxed, since a run needs few of them and each is large.
    parsed: OnceLock<Box<Mapping>>,
    by_release: OnceLock<Vec<(&'static Version, Mapping)>>,
}

impl Catalog {
    /// With `installed`, each mapping is cut down to what those CRDs have.
    pub fn load(installed: Option<InstalledCrds>) -> Self {
        Self::new(Arc::new(parse(built_in("index"))), installed.map(Arc::new), None)
    }

    /// The catalog of another release. Installed CRDs still say which kinds and fields there are.
    pub fn for_release(&self, release: &Version) -> Self {
        let target = Some(release.clone()).filter(|release| *release != self.kcc_version());
        Self::new(self.index.clone(), self.installed.clone(), target)
    }

    fn new(
        index: Arc<Index>,
        installed: Option<Arc<InstalledCrds>>,
        target: Option<Version>,
    ) -> Self {
        let kinds = || index.kinds.values();
        let slots = kinds().flat_map(|kind| {
            let slot = || MappingSlot { service: kind.service.clone(), ..MappingSlot::default() };
            kind.mappings.iter().map(move |name| (name.clone(), slot()))
        });
        Self {
            services: kinds().map(|kind| (kind.service.clone(), OnceLock::new())).collect(),
            mappings: slots.collect(),
            types: index.types.clone().into_iter().collect(),
            index,
            installed,
            target,
        }
    }

    pub fn mapping(&self, name: &str) -> Option<&Mapping> {
        let parsed = &self.mappings.get(name)?.parsed;
        if let Some(mapping) = parsed.get() {
            return Some(mapping);
        }
        let raw = self.raw_mapping(name)?;
        Some(parsed.get_or_init(|| {
            let mut mapping: Mapping = parse(raw.get());
            if let Some(installed) = &self.installed {
                installed.restrict(&mut mapping);
            }
            if let Some(target) = &self.target {
                self.fit(&mut mapping, target);
            }
            shrink_fields(&mut mapping.spec);
            shrink_attributes(&mut mapping.attributes);
            Box::new(mapping)
        }))
    }

    fn raw_mapping(&self, name: &str) -> Option<&'static RawValue> {
        let service = &self.mappings.get(name)?.service;
        self.services.get(service)?.get_or_init(|| parse(built_in(service))).get(name).copied()
    }

    fn fit(&self, mapping: &mut Mapping, target: &Version) {
        let (history, release) = (KindHistory::of(&mapping.kind), releases::nearest(target));
        if self.installed.is_none() {
            target::fit_crd(mapping, &history, release);
        }
        newer_fields::describe(mapping, &history, release);
        target::fit_controller(mapping, &history, release);
        if !self.knows_release(target) {
            mapping.release_gap.get_or_insert(ReleaseGap::OtherCode);
        }
    }

    /// A mapping with the CRD of the target release, then with each later one that is another.
    /// There are none for the catalog's own release.
    pub fn mapping_by_release(&self, name: &str) -> &[(&'static Version, Mapping)] {
        let (Some(target), Some(raw)) = (&self.target, self.raw_mapping(name)) else { return &[] };
        self.mappings[name].by_release.get_or_init(|| {
            let newest: Mapping = parse(raw.get());
            let (history, first) = (KindHistory::of(&newest.kind), releases::nearest(target));
            let fitted = |release| {
                let mut mapping = Mapping { attributes: Vec::new(), ..newest.clone() };
                target::fit_crd(&mut mapping, &history, release);
                (release, mapping)
            };
            [first].into_iter().chain(history.steps_after(first)).map(fitted).collect()
        })
    }

    fn knows_release(&self, release: &Version) -> bool {
        let own = self.kcc_version();
        *release == own || (minor(&releases::known()[0])..=minor(&own)).contains(&minor(release))
    }

    /// What a user must be told of a release whose differences are not known.
    pub fn warning_for(&self, release: &Version) -> Option<String> {
        if self.knows_release(release) {
            return None;
        }
        let (oldest, newest) = (&releases::known()[0], self.kcc_version());
        let nearest = releases::nearest(release);
        let advice = match self.installed {
            Some(_) => "Try",
            None => "Give its CRDs with --crds, and try",
        };
        Some(format!(
            "tf2kcc knows Config Connector {oldest} to {newest}, and takes {release} for {nearest}. \
             {advice} the manifests on its controller with `tf2kcc rehearse`."
        ))
    }

    pub fn entry(&self, terraform_type: &str) -> Option<&TypeEntry> {
        self.types.get(terraform_type)
    }

    pub fn mapping_of_type(&self, terraform_type: &str) -> Option<&Mapping> {
        self.mapping(self.entry(terraform_type)?.mapping.as_deref().unwrap_or(terraform_type))
    }

    pub fn mappings_of_kind(&self, kind: &str) -> impl Iterator<Item = &Mapping> {
        let names = self.index.kinds.get(kind).into_iter().flat_map(|kind| &kind.mappings);
        let policy = Some(&grouping::GROUPING.policy).filter(|policy| policy.kind == kind);
        names.filter_map(|name| self.mapping(name)).chain(policy)
    }

    pub fn all_mappings(&self) -> impl Iterator<Item = &Mapping> {
        self.index.kinds.keys().flat_map(|kind| self.mappings_of_kind(kind))
    }

    /// Whether the target cluster has the kind; unknown unless its CRDs were given.
    pub fn is_installed(&self, kind: &str) -> Option<bool> {
        self.installed.as_ref().map(|installed| installed.has(kind))
    }

    /// The release that the catalog was made from, whatever the target is.
    pub fn kcc_version(&self) -> Version {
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
