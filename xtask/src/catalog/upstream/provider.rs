//! The Google provider: its schemas, the shape of its IDs, and its API field names.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result};
use heck::ToSnakeCase;
use rayon::prelude::*;
use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use super::go::Package;
use super::schema::{self, Schemas};
use super::{files, read, read_yaml};

pub type Types = BTreeMap<String, ResourceType>;

#[derive(Clone, Default)]
pub struct ResourceType {
    pub schemas: Schemas,
    /// Such as `projects/{{project}}/topics/{{name}}`; empty if the source does not say.
    pub id_format: String,
    /// The fullest form that an import takes, in the same notation.
    pub import_format: String,
    pub update: Update,
    /// API field paths by attribute path.
    pub api_fields: BTreeMap<String, String>,
    /// The schemas of the last provider that has the type.
    pub newest: Schemas,
    /// The attributes that every provider has. None if the first one lacks the type.
    pub in_every_provider: Schemas,
    /// None if the newest provider lacks the type.
    pub origin: Option<TypeOrigin>,
}

/// What the provider's update sends, besides what has changed.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Update {
    #[default]
    Nothing,
    /// A `PATCH` without a mask, which replaces each list that it holds.
    Lists,
    /// A `PUT`.
    Everything,
}

/// Where the provider's metadata says that a type comes from.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct TypeOrigin {
    /// Its file in Magic Modules; empty if it is written by hand.
    pub source_file: String,
    pub api_service_name: String,
    pub api_version: String,
    #[serde(skip)]
    pub go_file: std::path::PathBuf,
    /// The attributes that have no counterpart in the API.
    #[serde(skip)]
    pub provider_only: BTreeSet<String>,
}

/// Every attribute that a state of providers 4 to 7 can hold, with the newest facts of each.
pub fn read_all(checkout: &Path, schema_folder: &Path, embedded: &Types) -> Result<Types> {
    let mut types = Types::new();
    // Config Connector's copy has beta attributes of provider 4, and types that no state can hold.
    let oldest = |name: &String| embedded.get(name).cloned().unwrap_or_default();
    for (position, path) in files(schema_folder, ".json")?.into_iter().enumerate() {
        let document: Value = serde_json::from_str(&read(&path)?)?;
        let providers = document["provider_schemas"]
            .as_object()
            .with_context(|| format!("{} holds no provider schemas", path.display()))?;
        for (name, resource) in providers
            .values()
            .filter_map(|provider| provider["resource_schemas"].as_object())
            .flatten()
        {
            let known = types.entry(name.clone()).or_insert_with_key(oldest);
            known.newest = schema::from_json(&resource["block"]);
            schema::merge(&mut known.schemas, known.newest.clone());
            if position == 0 {
                known.in_every_provider = known.newest.clone();
            }
            schema::keep_common(&mut known.in_every_provider, &known.newest);
        }
    }
    for (name, newest) in read_source(checkout)? {
        let known = types.entry(name).or_insert_with_key(oldest);
        schema::merge(&mut known.schemas, newest.schemas);
        if !newest.id_format.is_empty() {
            (known.id_format, known.import_format) = (newest.id_format, newest.import_format);
        }
    }
    let metadata = files(&checkout.join("google-beta/services"), "_meta.yaml")?;
    let parsed: Vec<Meta> =
        metadata.par_iter().map(|path| read_yaml(path)).collect::<Result<_>>()?;
    for (meta, path) in parsed.into_iter().zip(&metadata) {
        let own = meta.fields.iter().flatten().filter(|field| field.provider_only);
        let provider_only = own.filter_map(|field| field.field.clone()).collect();
        let pairs = meta.fields.into_iter().flatten().filter_map(MetaField::pair);
        let go_file = path.to_string_lossy().replace("_generated_meta.yaml", ".go").into();
        let known = types.entry(meta.resource).or_default();
        known.api_fields = pairs.collect();
        known.origin = Some(TypeOrigin { go_file, provider_only, ..meta.origin });
    }
    Ok(types)
}

#[derive(Deserialize)]
struct Meta {
    resource: String,
    fields: Option<Vec<MetaField>>,
    #[serde(flatten)]
    origin: TypeOrigin,
}

#[derive(Deserialize)]
struct MetaField {
    api_field: Option<String>,
    field: Option<String>,
    #[serde(default)]
    provider_only: bool,
}

impl MetaField {
    fn pair(self) -> Option<(String, String)> {
        let api = self.api_field?;
        let snake = || api.split('.').map(ToSnakeCase::to_snake_case).collect::<Vec<_>>().join(".");
        Some((self.field.unwrap_or_else(snake), api))
    }
}

/// Reads the resource types that a checkout of `google-beta` declares in Go.
pub fn read_source(checkout: &Path) -> Result<Types> {
    let root = checkout.join("google-beta");
    let sources: Vec<_> = files(&root, ".go")?
        .into_iter()
        .filter(|path| !path.to_string_lossy().ends_with("_test.go"))
        .collect();
    let folders: BTreeSet<&Path> = sources.iter().filter_map(|path| path.parent()).collect();
    let texts_in = |folder: &Path| {
        sources
            .iter()
            .filter(|path| path.parent() == Some(folder))
            .map(|path| read(path))
            .collect::<Result<Vec<_>>>()
    };
    let patterns = Patterns::new()?;
    // Provider 4 lists its types in one place; provider 7 registers each in its own package.
    let central = texts_in(&root.join("provider"))?.concat();
    let read_package = |folder: &&Path| {
        let texts = texts_in(folder)?;
        let package = Package::new(&texts);
        let listed =
            patterns.listed.captures_iter(&central).filter(|found| folder.ends_with(&found[2]));
        let registered = texts.iter().flat_map(|text| patterns.registered.captures_iter(text));
        let read_type = |found: regex::Captures| {
            (found[1].to_owned(), patterns.resource_type(&package, &texts, &found["function"]))
        };
        Ok(listed.chain(registered).map(read_type).collect::<Vec<_>>())
    };
    let packages: Vec<_> = folders.par_iter().map(read_package).collect::<Result<_>>()?;
    Ok(packages.into_iter().flatten().collect())
}

struct Patterns {
    listed: Regex,
    registered: Regex,
    id: Regex,
    import: Regex,
    group: Regex,
}

impl Patterns {
    fn new() -> Result<Self> {
        Ok(Self {
            listed: Regex::new(r#""(google_\w+)": +(\w+)\.(?<function>Resource[A-Z]\w+)\(\)"#)?,
            registered: Regex::new(
                r#"Name: +"(google_\w+)",\n.*\n.*SchemaTypeResource,\n\s*Schema: +(?<function>\w+)\("#,
            )?,
            id: Regex::new(r#"\bid, err :?= tpgresource\.ReplaceVars\w*\(d, config, "([^"]+)""#)?,
            import: Regex::new(r#"ParseImportId\(\[\]string\{\s*"\^?([^"$]+)"#)?,
            group: Regex::new(r"\(\?P<(\w+)>[^)]*\)")?,
        })
    }

    fn resource_type(&self, package: &Package, texts: &[String], function: &str) -> ResourceType {
        let declaration = format!("\nfunc {function}(");
        let file = texts.iter().find(|text| text.contains(&declaration)).map_or("", String::as_str);
        let first = |pattern: &Regex| {
            pattern.captures(file).map(|found| found[1].to_owned()).unwrap_or_default()
        };
        ResourceType {
            schemas: schema::from_go(package, &[function]),
            update: package
                .text(&format!("r{}Update", &function[1..]))
                .map_or_else(Update::default, update),
            id_format: first(&self.id),
            import_format: self.group.replace_all(&first(&self.import), "{{$1}}").into_owned(),
            ..ResourceType::default()
        }
    }
}

/// Reads a generated update, whose main request comes before those for single attributes.
fn update(function: &str) -> Update {
    let main = function.split("d.Partial(true)").next().unwrap_or_default();
    match main.split("Method:").nth(1).and_then(|rest| rest.split('"').nth(1)) {
        Some("PUT") => Update::Everything,
        Some("PATCH") if !main.contains("updateMask") => Update::Lists,
        _ => Update::Nothing,
    }
}
