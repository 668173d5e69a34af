//! `cargo xtask shapes`: discovery documents and protocol buffers in, `crates/catalog/shapes.json` out.

mod types;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};
use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::shapes::{ServiceShapes, service_and_path};

use upstream::discovery::{self, ApiMethod, DiscoveryDocument};
use upstream::protos::{self, Protos};

use crate::googleapis::GoogleapisArgs;
use types::TypeWalk;

#[derive(clap::Args)]
pub struct ShapesArgs {
    /// A folder of discovery documents, each named SERVICE.VERSION.json
    #[arg(long, env = "TF2KCC_DISCOVERY", value_name = "DIR")]
    discovery: PathBuf,
    #[command(flatten)]
    source: GoogleapisArgs,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ShapeRules {
    reading_methods: Vec<String>,
    ensuring_methods: Vec<String>,
    sets: Vec<String>,
    zeros: Vec<String>,
    defaults: BTreeMap<String, String>,
}

pub fn run(args: &ShapesArgs) -> Result<()> {
    let folder = crate::project_root().join("crates/catalog");
    let rules: ShapeRules =
        toml::from_str(&std::fs::read_to_string(folder.join("rules/shapes/all.toml"))?)?;
    let folders = protos::folders(&args.source.googleapis)?;
    let describe = |(service, used): (String, BTreeSet<String>)| {
        let documents = documents(&args.discovery, &service, &used)?;
        let protos = Protos::read(
            Some(&args.source.googleapis),
            folders.get(&service).into_iter().flatten(),
        )?;
        let shapes = shapes_of(&service, &used, &documents, &protos, &rules);
        Ok((service, shapes))
    };
    let mut services: BTreeMap<String, ServiceShapes> =
        used_segments()?.into_par_iter().map(describe).collect::<Result<_>>()?;
    services.retain(|name, shapes| {
        if shapes.revisions.is_empty() {
            eprintln!("There is no discovery document for {name}.");
        }
        !shapes.revisions.is_empty()
    });
    for rule in rules
        .sets
        .iter()
        .chain(&rules.zeros)
        .chain(rules.defaults.keys())
        .filter(|rule| !rule.starts_with('*'))
    {
        let found = rule.split_once(' ').and_then(|(service, field)| {
            let (owner, field) = field.split_once('.')?;
            services.get(service)?.types.get(owner)?.get(field)
        });
        ensure!(found.is_some(), "the rules name {rule}, which no request has");
    }
    let file = json!({"googleapis": args.source.googleapis_commit, "services": services});
    Ok(std::fs::write(folder.join("shapes.json"), lines(&file, 4) + "\n")?)
}

/// The words in the URLs and names of the catalog's resources, by API.
fn used_segments() -> Result<BTreeMap<String, BTreeSet<String>>> {
    let (catalog, mut used) = (Catalog::load(None), BTreeMap::<_, BTreeSet<_>>::new());
    for api in catalog.all_mappings().filter_map(|mapping| mapping.api.as_ref()) {
        let text = serde_json::to_string(api)?;
        let urls = text.split(['"', ' ']).filter(|it| it.contains(".googleapis.com/"));
        let words = urls.clone().flat_map(|url| url.split(['/', ':', '?'])).map(str::to_owned);
        for (service, _) in urls.filter_map(service_and_path) {
            used.entry(service.to_owned()).or_default().extend(words.clone());
        }
    }
    Ok(used)
}

/// The versions that the catalog reads come first.
fn documents(
    folder: &Path,
    service: &str,
    used: &BTreeSet<String>,
) -> Result<Vec<DiscoveryDocument>> {
    let files = discovery::files_in(folder)?.into_iter();
    let own = files.filter(|(api, version, _)| api == service && !version.contains("alpha"));
    let mut documents = own.map(|it| DiscoveryDocument::read(&it.2)).collect::<Result<Vec<_>>>()?;
    documents.sort_by_key(|it| (!used.contains(&it.version), it.version.clone()));
    Ok(documents)
}

fn shapes_of(
    service: &str,
    used: &BTreeSet<String>,
    documents: &[DiscoveryDocument],
    protos: &Protos,
    rules: &ShapeRules,
) -> ServiceShapes {
    let (mut shapes, mut reads) = (ServiceShapes::default(), BTreeSet::new());
    for document in documents {
        shapes.revisions.insert(document.version.clone(), document.revision.clone());
        for method in document.methods() {
            let Some(mut pattern) = pattern(document, method) else { continue };
            let (name, is_post) = (method.name(), method.http_method == "POST");
            if is_post && rules.reading_methods.iter().any(|it| it == name) {
                reads.insert(pattern);
                continue;
            }
            if is_post && rules.ensuring_methods.contains(&format!("{service} {name}")) {
                shapes.ensures.push(pattern);
                continue;
            }
            let is_setter = ["set", "update", "patch"].iter().any(|it| name.starts_with(it));
            let mut collections = pattern.rsplit(['/', ':']).filter(|it| !it.starts_with('*'));
            let is_used = collections.nth(is_post.into()).is_some_and(|it| used.contains(it));
            let is_policy = pattern.ends_with(":setIamPolicy");
            if is_policy {
                pattern = "**:setIamPolicy".into();
            }
            if let Some(request) = &method.request.reference
                && is_setter
                && (is_used || is_policy || name == "setIamPolicy")
                && !shapes.writes.contains_key(&pattern)
            {
                shapes.writes.insert(pattern, format!("#{request}"));
                TypeWalk { service, document, protos, rules, shapes: &mut shapes }
                    .add_named(request, None);
            }
        }
    }
    ServiceShapes { reads: reads.into_iter().collect(), ..shapes }
}

/// In the form that the catalog matches.
fn pattern(document: &DiscoveryDocument, method: &ApiMethod) -> Option<String> {
    let url = format!("https://api.googleapis.com/{}", document.path_of(method));
    let (_, path) = service_and_path(&url)?;
    let (path, verb) = path.split_at(path.rfind(':').unwrap_or(path.len()));
    let segments = path.split('/').map(|it| if it.starts_with('{') { "*" } else { it });
    let path = Vec::from_iter(segments).join("/");
    let takes_any_path = method.parameters.values().any(|it| it.pattern.ends_with(".*$"));
    let more = if takes_any_path && path.ends_with('*') { "*" } else { "" };
    Some(format!("{path}{more}{verb}"))
}

/// JSON with a line for each member, down to this depth.
pub fn lines(value: &Value, depth: usize) -> String {
    let Some(members) = value.as_object().filter(|it| depth > 0 && !it.is_empty()) else {
        return value.to_string();
    };
    let members = members.iter().map(|(key, it)| format!("\"{key}\": {}", lines(it, depth - 1)));
    format!("{{\n{}\n}}", Vec::from_iter(members).join(",\n"))
}
