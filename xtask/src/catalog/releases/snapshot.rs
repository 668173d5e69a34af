//! What each revision has of each kind: its CRD, its default controller, and that one's code.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result};
use regex::Regex;
use serde_json::Value;
use tf2kcc_catalog::crd::Crd;
use tf2kcc_catalog::model::{Controller, Field};

use super::repository::{FileTree, Repository};
use super::selectors;
use crate::catalog::upstream::kcc::{self, CONTROLLER_TABLE};
use crate::catalog::upstream::parse_yaml;

/// A release's bundle is built from these.
const CRDS: &str = "config/crds/resources/";
const ADAPTERS: &str = "pkg/controller/direct/";
const SERVICE_MAPPINGS: [&str; 2] =
    ["config/servicemappings/", "scripts/resource-autogen/generated/servicemappings/"];
const PROVIDER: &str =
    "third_party/github.com/hashicorp/terraform-provider-google-beta/google-beta/services/";
const DCL: &str = "third_party/github.com/GoogleCloudPlatform/declarative-resource-client-library/services/google/";

const IAM_KINDS: [&str; 4] = ["IAMAuditConfig", "IAMPartialPolicy", "IAMPolicy", "IAMPolicyMember"];

static REGISTRATION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\tregistry\.RegisterModel\w*\(\w+\.(\w+?)(?:GVK)?,").expect("a valid pattern")
});
static OBJECT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)&\w+\.(\w+)\{\}").expect("a valid pattern"));

/// The kinds that have both a CRD and a controller.
pub type Snapshot = BTreeMap<String, KindSnapshot>;

pub struct KindSnapshot {
    pub crd: Arc<CrdSnapshot>,
    pub controller: Controller,
    /// For each controller: texts that change when its code for this kind does.
    pub code: [(Controller, Vec<String>); 3],
    /// The paths of the fields whose presence selects the direct controller.
    pub selectors: BTreeSet<String>,
}

pub struct CrdSnapshot {
    kind: String,
    /// The one to write comes first.
    pub api_versions: Vec<String>,
    pub spec: Field,
    /// The controller that it was generated for, by its labels.
    generated_for: Option<Controller>,
}

/// The parsed files of all revisions, by blob.
struct ParsedBlobs {
    crds: HashMap<String, Option<Arc<CrdSnapshot>>>,
    tables: HashMap<String, BTreeMap<String, Controller>>,
    /// The names of which the first that is a kind is the one that the file registers.
    adapters: HashMap<String, Vec<String>>,
    service_mappings: HashMap<String, Vec<MappedType>>,
    gates: HashMap<String, Vec<String>>,
    routers: HashMap<String, BTreeMap<String, Vec<String>>>,
}

struct MappedType {
    kind: String,
    terraform_type: String,
    entry: String,
}

pub fn read_all(repository: &Repository, revisions: &[String]) -> Result<Vec<Snapshot>> {
    let places = [
        &[CRDS, ADAPTERS, CONTROLLER_TABLE, selectors::ROUTER, PROVIDER, DCL],
        &SERVICE_MAPPINGS[..],
    ]
    .concat();
    let mut trees: Vec<FileTree> = revisions
        .iter()
        .map(|revision| repository.files(revision, &places))
        .collect::<Result<_>>()?;
    // Until the DCL was copied into the repository, releases took the same version as a module.
    let has_dcl = |files: &FileTree| below(files, DCL).next().is_some();
    let mut first_copy = trees.iter().find(|files| has_dcl(files)).cloned().unwrap_or_default();
    first_copy.retain(|path, _| path.starts_with(DCL));
    for files in trees.iter_mut().filter(|files| !has_dcl(files)) {
        files.extend(first_copy.clone());
    }
    let is_yaml_in = |path: &str, folder: &str| path.starts_with(folder) && path.ends_with(".yaml");
    let is_adapter = |path: &str| path.starts_with(ADAPTERS) && path.ends_with("_controller.go");
    let is_mapping = |path: &str| SERVICE_MAPPINGS.iter().any(|folder| is_yaml_in(path, folder));
    let blobs = ParsedBlobs {
        crds: repository.parse(&trees, |path| is_yaml_in(path, CRDS), crd)?,
        tables: repository.parse(&trees, |path| path == CONTROLLER_TABLE, kcc::controllers)?,
        adapters: repository.parse(&trees, is_adapter, |text| Ok(registered(text)))?,
        service_mappings: repository.parse(&trees, is_mapping, mapped_types)?,
        gates: repository.parse(&trees, is_adapter, |text| Ok(selectors::of_gate(text)))?,
        routers: repository.parse(
            &trees,
            |path| path == selectors::ROUTER,
            |text| Ok(selectors::of_router(text)),
        )?,
    };
    let read =
        |(files, revision)| snapshot(files, &blobs).with_context(|| format!("in {revision}"));
    trees.iter().zip(revisions).map(read).collect()
}

fn below<'a>(files: &'a FileTree, folder: &str) -> impl Iterator<Item = (&'a String, &'a String)> {
    files.range(folder.to_owned()..).take_while(move |(path, _)| path.starts_with(folder))
}

fn snapshot(files: &FileTree, blobs: &ParsedBlobs) -> Result<Snapshot> {
    let crds = below(files, CRDS).filter_map(|(_, blob)| blobs.crds.get(blob)?.as_ref());
    let crds = BTreeMap::from_iter(crds.map(|crd| (&crd.kind, crd)));
    let mut adapters = HashMap::new();
    for (path, blob) in below(files, ADAPTERS) {
        if let Some(names) = blobs.adapters.get(blob).filter(|names| !names.is_empty()) {
            let kind = names.iter().find(|name| crds.contains_key(name));
            adapters.insert(kind.with_context(|| format!("{path} registers no known kind"))?, blob);
        }
    }
    let table = files.get(CONTROLLER_TABLE).map(|blob| &blobs.tables[blob]);
    let router = files.get(selectors::ROUTER).map(|blob| &blobs.routers[blob]);
    let mut provider_code = provider_code(files, blobs);
    let of_kind = |(kind, crd): (&String, &Arc<CrdSnapshot>)| {
        let adapter = adapters.get(kind).map(|blob| (*blob).clone());
        // Before there was a table, the CRD's labels chose, and a direct controller took the rest.
        let controller = match table {
            Some(table) => table.get(kind).copied()?,
            None if IAM_KINDS.contains(&kind.as_str()) => Controller::Iam,
            None => crd.generated_for.unwrap_or(Controller::Direct),
        };
        let service = crd.api_versions[0].split('.').next()?;
        let library = format!("{DCL}{service}/");
        let code = [
            (Controller::Terraform, provider_code.remove(kind).unwrap_or_default()),
            (Controller::Dcl, below(files, &library).map(|(_, blob)| blob.clone()).collect()),
            (Controller::Direct, Vec::from_iter(adapter.clone())),
        ];
        let works = controller != Controller::Direct || adapter.is_some();
        // Once there is a router, the gates that adapters still have are not asked.
        let gate = || adapter.as_ref().map(|blob| &blobs.gates[blob]);
        let members = router.map_or_else(gate, |router| router.get(kind));
        let selectors = selectors::paths(members.map_or(&[], Vec::as_slice), &crd.spec);
        works
            .then(|| (kind.clone(), KindSnapshot { crd: crd.clone(), controller, code, selectors }))
    };
    Ok(crds.clone().into_iter().filter_map(of_kind).collect())
}

/// By kind: its entries in the service mappings, and the provider's file for each.
fn provider_code(files: &FileTree, blobs: &ParsedBlobs) -> HashMap<String, Vec<String>> {
    let by_name: HashMap<&str, &String> = below(files, PROVIDER)
        .filter_map(|(path, blob)| {
            Some((path.rsplit_once("/resource_")?.1.strip_suffix(".go")?, blob))
        })
        .collect();
    let mappings = SERVICE_MAPPINGS.iter().flat_map(|folder| below(files, folder));
    let mut code: HashMap<String, Vec<String>> = HashMap::new();
    for mapped in mappings.filter_map(|(_, blob)| blobs.service_mappings.get(blob)).flatten() {
        let names = [&mapped.terraform_type, mapped.terraform_type.trim_start_matches("google_")];
        let file = names.iter().find_map(|name| by_name.get(name).copied());
        let texts = [&mapped.entry].into_iter().chain(file).cloned();
        code.entry(mapped.kind.clone()).or_default().extend(texts);
    }
    code.values_mut().for_each(|texts| texts.sort());
    code
}

fn crd(text: &str) -> Result<Option<Arc<CrdSnapshot>>> {
    let document: Value = parse_yaml(text)?;
    let labels = &document["metadata"]["labels"];
    let generated_for = [("dcl2crd", Controller::Dcl), ("tf2crd", Controller::Terraform)]
        .into_iter()
        .find(|(label, _)| labels[format!("cnrm.cloud.google.com/{label}")] == "true");
    Ok(Crd::parse(&document).map(|crd| {
        Arc::new(CrdSnapshot {
            kind: crd.kind.to_owned(),
            spec: crd.spec(),
            api_versions: [crd.api_version].into_iter().chain(crd.also_served).collect(),
            generated_for: generated_for.map(|(_, controller)| controller),
        })
    }))
}

/// Most adapters register `KindGVK`. The others show their kind in the objects that they make.
fn registered(adapter: &str) -> Vec<String> {
    let Some(found) = REGISTRATION.captures(adapter) else { return Vec::new() };
    let names = [found].into_iter().chain(OBJECT.captures_iter(adapter));
    names.map(|found| found[1].to_owned()).collect()
}

fn mapped_types(text: &str) -> Result<Vec<MappedType>> {
    let document: Value = parse_yaml(text)?;
    let entries = document["spec"]["resources"].as_array().into_iter().flatten();
    let mapped = |entry: &Value| {
        Some(MappedType {
            kind: entry["kind"].as_str()?.to_owned(),
            terraform_type: entry["name"].as_str()?.to_owned(),
            entry: entry.to_string(),
        })
    };
    Ok(entries.filter_map(mapped).collect())
}
