//! `cargo xtask access`: IAM's predefined roles in, `crates/catalog/access.json` out.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use regex::Regex;
use serde::Deserialize;
use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::access::Access;
use tf2kcc_catalog::model::Mapping;

#[derive(clap::Args)]
pub struct AccessArgs {
    /// A folder with one JSON file for each predefined role, as IAM's `roles.get` gives them
    #[arg(long, env = "TF2KCC_ROLES", value_name = "DIR")]
    roles: PathBuf,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AccessRules {
    special_roles: Vec<String>,
    services: BTreeMap<String, String>,
    apis: BTreeMap<String, String>,
    permissions: BTreeMap<String, Vec<String>>,
}

#[derive(Deserialize)]
struct Role {
    name: String,
    #[serde(default)]
    stage: String,
    #[serde(default, rename = "includedPermissions")]
    permissions: HashSet<String>,
}

struct Roles {
    /// The narrowest first.
    usable: Vec<Role>,
    permissions: HashSet<String>,
}

pub fn run(args: &AccessArgs) -> Result<()> {
    let folder = crate::project_root().join("crates/catalog");
    let rules: AccessRules =
        toml::from_str(&std::fs::read_to_string(folder.join("rules/access/all.toml"))?)?;
    let roles = Roles::read(&args.roles, &Regex::new(&rules.special_roles.join("|"))?)?;
    let catalog = Catalog::load(None);
    for name in rules.apis.keys().chain(rules.permissions.keys()) {
        ensure!(catalog.mapping(name).is_some(), "the rules name {name}, which is no mapping");
    }
    let mut lines = Vec::new();
    let mappings: BTreeMap<_, _> = catalog.all_mappings().map(|it| (&it.name, it)).collect();
    for (name, mapping) in mappings {
        let access = access_of(mapping, &rules, &roles).with_context(|| name.clone())?;
        if access.roles.is_empty() {
            eprintln!("No predefined role is known for {name}.");
        }
        lines.push(format!("\"{name}\": {}", serde_json::to_string(&access)?));
    }
    Ok(std::fs::write(folder.join("access.json"), format!("{{\n{}\n}}\n", lines.join(",\n")))?)
}

fn access_of(mapping: &Mapping, rules: &AccessRules, roles: &Roles) -> Result<Access> {
    let place = mapping.api.as_ref().map(|api| api.names.first().unwrap_or(&api.url).as_str());
    let path = place.map(host_and_path).unwrap_or_default().1;
    let host = mapping.api.as_ref().map(|api| host_and_path(&api.url).0).unwrap_or_default();
    let api = rules.apis.get(&mapping.name).map_or(host, String::as_str);
    ensure!(!api.is_empty(), "it has no REST read, so name its API in the rules");
    let is_policy = mapping.api.as_ref().is_some_and(|api| api.is_policy);
    let mut needed = Vec::new();
    for name in rules.permissions.get(&mapping.name).into_iter().flatten() {
        let name = name.to_lowercase();
        let named = match name.matches('.').count() {
            1 => roles.on_collection(&name, is_policy),
            _ => Vec::from_iter(roles.permissions.get(&name).cloned()),
        };
        ensure!(!named.is_empty(), "no role has {name}");
        needed.extend(named);
    }
    if needed.is_empty() {
        let service = rules.services.get(api).map_or(api, String::as_str);
        let collection = collection_of(path).to_lowercase();
        // Compute has a collection of permissions for each scope of some resources.
        let scope = match (path.contains("/regions/"), path.contains("/global/")) {
            (true, _) => "region",
            (_, true) => "global",
            _ => "",
        };
        let of = |scope| roles.on_collection(&format!("{service}.{scope}{collection}"), is_policy);
        needed = [scope, ""].map(of).into_iter().find(|it| !it.is_empty()).unwrap_or_default();
    }
    Ok(Access { api: format!("{api}.googleapis.com"), roles: roles.serving(&needed) })
}

/// The host is the API's name alone, without a location before it.
fn host_and_path(place: &str) -> (&str, &str) {
    let (host, path) = place.split_once(".googleapis.com").unwrap_or_default();
    let first_label = host.split('.').next().unwrap_or_default();
    (first_label.rsplit(['/', '-']).next().unwrap_or_default(), path)
}

fn collection_of(path: &str) -> &str {
    let is_word = |step: &&str| !step.is_empty() && step.chars().all(char::is_alphanumeric);
    path.split('?').next().unwrap_or_default().rsplit('/').find(is_word).unwrap_or_default()
}

impl Roles {
    fn read(folder: &Path, special: &Regex) -> Result<Self> {
        let mut all = Vec::new();
        for entry in std::fs::read_dir(folder).with_context(|| folder.display().to_string())? {
            let path = entry?.path();
            let mut role: Role = serde_json::from_slice(&std::fs::read(&path)?)
                .with_context(|| path.display().to_string())?;
            let plain = |it: &String| it.replace(".googleapis.com/", ".").to_lowercase();
            role.permissions = role.permissions.iter().map(plain).collect();
            all.push(role);
        }
        let permissions = all.iter().flat_map(|role| role.permissions.clone()).collect();
        all.retain(|role| {
            ["GA", "BETA"].contains(&role.stage.as_str())
                && !special.is_match(&role.name.to_lowercase())
        });
        // A role for one area can list more permissions, to read, than one that can change all.
        let is_for_all = |role: &Role| {
            matches!(role.name.split_once('.'), Some((_, "editor" | "admin" | "owner")))
        };
        all.sort_by_key(|role| (is_for_all(role), role.permissions.len(), role.name.clone()));
        Ok(Self { usable: all, permissions })
    }

    /// What it takes to read a resource, to change it, and to make it again. Empty if IAM has no
    /// such collection.
    fn on_collection(&self, collection: &str, is_policy: bool) -> Vec<String> {
        let verbs: &[&str] = match is_policy {
            true => &["getiampolicy", "setiampolicy"],
            false => &["get", "update", "setlabels", "create"],
        };
        let named = verbs.iter().map(|verb| format!("{collection}.{verb}"));
        named.filter(|name| self.permissions.contains(name)).collect()
    }

    /// A role of another service can have them all too, but is meant for something else.
    fn serving(&self, needed: &[String]) -> Vec<String> {
        let Some((service, _)) = needed.first().and_then(|it| it.split_once('.')) else {
            return Vec::new();
        };
        if needed.iter().all(|permission| permission.ends_with(".get")) {
            return Vec::new();
        }
        let prefix = format!("roles/{service}.");
        let serves = |role: &&Role| needed.iter().all(|it| role.permissions.contains(it));
        let own = self.usable.iter().filter(|role| role.name.starts_with(&prefix));
        own.filter(serves).map(|role| role.name.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_gives_its_api_and_collection() {
        let (host, path) =
            host_and_path("https://{region}-run.googleapis.com/v2/jobs/{name}?v=1/x");
        assert_eq!((host, collection_of(path)), ("run", "jobs"));
    }
}
