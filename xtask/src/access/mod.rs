//! `cargo xtask access`: the probes' requests and IAM's roles in, `crates/catalog/access.json` out.

mod methods;
mod roles;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::access::{Access, Level, Need};
use tf2kcc_catalog::model::{Field, Mapping};

use methods::{Method, Methods, PermissionMap};
use roles::{Roles, service_of};

#[derive(clap::Args)]
pub struct AccessArgs {
    /// A folder with one JSON file for each predefined role, as IAM's `roles.get` gives them.
    /// `map.json` beside it has each method's permissions
    #[arg(long, env = "TF2KCC_ROLES", value_name = "DIR")]
    roles: PathBuf,
    /// Google's discovery documents, as SERVICE.VERSION.json
    #[arg(long, env = "TF2KCC_DISCOVERY", value_name = "DIR")]
    discovery: PathBuf,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AccessRules {
    special_roles: Vec<String>,
    above_projects: Vec<String>,
    in_organization: Vec<String>,
    levels: BTreeMap<Level, Vec<String>>,
    other_roles: BTreeMap<String, Vec<String>>,
    services: BTreeMap<String, String>,
    apis: BTreeMap<String, String>,
    methods: BTreeMap<String, Vec<String>>,
    unseen: BTreeMap<String, Vec<String>>,
    uses: Vec<Use>,
    permissions: BTreeMap<String, Vec<String>>,
}

/// Permissions on what a mapping's references name.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Use {
    mappings: Vec<String>,
    /// A pattern for the references' paths in the spec.
    references: String,
    permissions: Vec<String>,
    #[serde(default)]
    has_default: bool,
}

struct Deriver {
    rules: AccessRules,
    roles: Roles,
    methods: Methods,
    map: PermissionMap,
    /// By mapping, each as `GET pubsub/projects/*/topics/*`.
    requests: BTreeMap<String, Vec<String>>,
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let read = || anyhow::Ok(serde_json::from_slice(&std::fs::read(path)?)?);
    read().with_context(|| format!("cannot read {}", path.display()))
}

pub fn run(args: &AccessArgs) -> Result<()> {
    let root = crate::project_root();
    let folder = root.join("crates/catalog");
    let rules: AccessRules =
        toml::from_str(&std::fs::read_to_string(folder.join("rules/access/all.toml"))?)?;
    let catalog = Catalog::load(None);
    let named = rules.apis.keys().chain(rules.permissions.keys()).chain(rules.unseen.keys());
    for name in named.chain(rules.uses.iter().flat_map(|it| &it.mappings)) {
        ensure!(catalog.mapping(name).is_some(), "the rules name {name}, which is no mapping");
    }
    let mut requests: BTreeMap<String, Vec<String>> =
        read_json(&root.join("xtask/probe/requests.json"))?;
    for (name, unseen) in &rules.unseen {
        requests.entry(name.clone()).or_default().extend(unseen.clone());
    }
    let apis = requests.values().flatten().map(|request| parts_of(request).1).collect();
    let deriver = Deriver {
        roles: Roles::read(&args.roles, &rules)?,
        methods: Methods::read(&args.discovery, &apis)?,
        map: read_json(&args.roles.with_file_name("map.json"))?,
        rules,
        requests,
    };
    let (mut lines, mut unexplained) = (Vec::new(), Vec::new());
    let mappings: BTreeMap<_, _> = catalog.all_mappings().map(|it| (&it.name, it)).collect();
    for (name, mapping) in mappings {
        let access = deriver.access_of(mapping, &mut unexplained).with_context(|| name.clone())?;
        if access.needs.iter().any(|need| need.roles.is_empty()) {
            eprintln!("No predefined role is known for {name}.");
        }
        lines.push(format!("\"{name}\": {}", serde_json::to_string(&access)?));
    }
    let all = deriver.requests.values().flatten().count();
    eprintln!(
        "Of {all} requests, these {} count as covered by their own collection:",
        unexplained.len()
    );
    unexplained.iter().for_each(|request| eprintln!("  {request}"));
    let levels = serde_json::to_string(&deriver.levels()?)?;
    let text = format!("{{\"levels\": {levels},\n\"mappings\": {{\n{}\n}}}}\n", lines.join(",\n"));
    Ok(std::fs::write(folder.join("access.json"), text)?)
}

impl Deriver {
    /// `unexplained` gains each request whose permissions are not known.
    fn access_of(&self, mapping: &Mapping, unexplained: &mut Vec<String>) -> Result<Access> {
        let host = mapping.api.as_ref().map(|api| host_and_path(&api.url).0).unwrap_or_default();
        let own_api = self.rules.apis.get(&mapping.name).map_or(host, String::as_str);
        ensure!(!own_api.is_empty(), "it has no REST read, so name its API in the rules");
        let (mut apis, mut permissions) = (BTreeSet::from([own_api]), BTreeSet::new());
        let own = self.on_own_collection(mapping, own_api)?;
        for request in self.requests.get(&mapping.name).into_iter().flatten() {
            let (http_method, api, path) = parts_of(request);
            apis.insert(api);
            // Only a `blocked` probe is deleted. And a role that allows the reads of an adoption
            // would pass for one that allows edits.
            if http_method == "DELETE" || (api == own_api && own.is_empty()) {
                continue;
            }
            let method = self.methods.find(http_method, api, path);
            match method.map(|it| self.of_method(it, api, path)).transpose()?.flatten() {
                Some(needed) => permissions.extend(needed),
                None if api == own_api => unexplained.push(format!("{}: {request}", mapping.name)),
                None => bail!("no permission is known for {request}, so name them in the rules"),
            }
        }
        let uses = self.uses_of(mapping)?;
        permissions.retain(|it| !uses.iter().any(|need| need.permissions.contains(it)));
        permissions.extend(own.clone());
        let mut needs = self.needs_for(&permissions, own.first().map(|it| service_of(it)));
        if own.is_empty() {
            needs.insert(0, Need::default());
        }
        needs.extend(uses);
        let starts = &self.rules.in_organization;
        Ok(Access {
            apis: apis.iter().map(|api| format!("{api}.googleapis.com")).collect(),
            needs,
            is_in_organization: starts.iter().any(|it| mapping.name.starts_with(it)),
        })
    }

    fn uses_of(&self, mapping: &Mapping) -> Result<Vec<Need>> {
        let need = |rule: &Use| {
            let (mut on, pattern) = (Vec::new(), Regex::new(&rule.references)?);
            references(&mapping.spec, "", &mut on);
            on.retain(|path| pattern.is_match(path));
            ensure!(!on.is_empty(), "it has no reference like {pattern}");
            let permissions = BTreeSet::from_iter(self.named(&rule.permissions, false)?);
            Ok(Need { on, has_default: rule.has_default, ..self.need(permissions) })
        };
        self.rules.uses.iter().filter(|it| it.mappings.contains(&mapping.name)).map(need).collect()
    }

    /// A probe is only adopted. This is what later edits take, and what a probe of gRPC would.
    fn on_own_collection(&self, mapping: &Mapping, api: &str) -> Result<Vec<String>> {
        let is_policy = mapping.api.as_ref().is_some_and(|api| api.is_policy);
        if let Some(names) = self.rules.permissions.get(&mapping.name) {
            return self.named(names, is_policy);
        }
        let place = mapping.api.as_ref().map(|api| api.names.first().unwrap_or(&api.url).as_str());
        let path = place.map(host_and_path).unwrap_or_default().1;
        let (service, collection) = (self.service(api), collection_of(path));
        let of =
            |scope| self.roles.on_collection(&format!("{service}.{scope}{collection}"), is_policy);
        let found = [scope_of(path), ""].map(of).into_iter().find(|it| !it.is_empty());
        // What can only be read has its other permissions under another name.
        Ok(found.filter(|all| !all.iter().all(|it| it.ends_with(".get"))).unwrap_or_default())
    }

    /// A name of two parts is a collection.
    fn named(&self, names: &[String], is_policy: bool) -> Result<Vec<String>> {
        let mut all = Vec::new();
        for name in names {
            let named = match name.matches('.').count() {
                1 => self.roles.on_collection(name, is_policy),
                _ => Vec::from_iter(self.roles.permission(name)),
            };
            ensure!(!named.is_empty(), "no role has {name}");
            all.extend(named);
        }
        Ok(all)
    }

    fn service<'a>(&'a self, api: &'a str) -> &'a str {
        self.rules.services.get(api).map_or(api, String::as_str)
    }

    /// From the rules, the map or the method's own name.
    fn of_method(&self, method: &Method, api: &str, path: &str) -> Result<Option<Vec<String>>> {
        if let Some(names) = self.rules.methods.get(&method.id) {
            return self.named(names, false).map(Some);
        }
        let (service, mapped) = (self.service(api), self.map.of(&method.id));
        let mut needed = Vec::from_iter(mapped.iter().filter_map(|it| self.roles.permission(it)));
        if needed.is_empty() {
            let mut steps = method.id.rsplit('.');
            let verb = match steps.next().unwrap_or_default() {
                "patch" => "update",
                "insert" => "create",
                verb => verb,
            };
            let collection = steps.next().unwrap_or_default();
            needed.extend(self.roles.permission(&format!("{service}.{collection}.{verb}")));
        }
        if needed.is_empty() {
            return Ok(None);
        }
        // The probes' proxy answers the reads of an operation itself, and records none.
        if method.starts_an_operation {
            let scope = if path.contains("/zones/") { "zone" } else { scope_of(path) };
            let of = |scope| self.roles.permission(&format!("{service}.{scope}Operations.get"));
            needed.extend(of(scope).or_else(|| of("")));
        }
        Ok(Some(needed))
    }

    fn need(&self, permissions: BTreeSet<String>) -> Need {
        let starts = &self.rules.above_projects;
        Need {
            roles: self.roles.serving(&permissions, &self.rules),
            is_above_projects: permissions
                .iter()
                .any(|it| starts.iter().any(|start| it.starts_with(start))),
            permissions,
            ..Need::default()
        }
    }

    /// One for each service, the mapping's own first. One that no role serves is split by
    /// collection, and then by permission.
    fn needs_for(&self, permissions: &BTreeSet<String>, own: Option<&str>) -> Vec<Need> {
        let mut needs = vec![Need { permissions: permissions.clone(), ..Need::default() }];
        for group_of in [service_of, without_verb, whole] {
            let unserved = Vec::from_iter(needs.extract_if(.., |need| need.roles.is_empty()));
            let parts = unserved.iter().flat_map(|need| grouped(&need.permissions, group_of));
            needs.extend(parts.map(|part| self.need(part)));
        }
        needs.sort_by_key(|need| need.permissions.first().map(|it| service_of(it)) != own);
        // Most roles can read their project, for example, and so need no second one for it.
        if let Some((first, others)) = needs.split_first_mut() {
            for need in others {
                let also = first.roles.iter().filter(|it| !need.roles.contains(it));
                let also = also.filter(|role| self.roles.has_all(role, &need.permissions));
                need.roles.extend(Vec::from_iter(also.cloned()));
            }
        }
        needs
    }

    fn levels(&self) -> Result<BTreeMap<&str, Level>> {
        let mut levels = BTreeMap::new();
        for (level, starts) in &self.rules.levels {
            for start in starts {
                let roles = Vec::from_iter(self.roles.names().filter(|it| it.starts_with(start)));
                ensure!(!roles.is_empty(), "no role's name starts with {start}");
                levels.extend(roles.into_iter().map(|role| (role, *level)));
            }
        }
        Ok(levels)
    }
}

fn grouped(
    permissions: &BTreeSet<String>,
    group_of: fn(&str) -> &str,
) -> impl Iterator<Item = BTreeSet<String>> + use<> {
    let mut groups: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for permission in permissions {
        groups.entry(group_of(permission).into()).or_default().insert(permission.clone());
    }
    groups.into_values()
}

fn whole(permission: &str) -> &str {
    permission
}

fn without_verb(permission: &str) -> &str {
    permission.rsplit_once('.').unwrap_or_default().0
}

fn references(field: &Field, path: &str, found: &mut Vec<String>) {
    for child in &field.fields {
        let path = format!("{path}{}", child.name);
        match child.reference {
            Some(_) => found.push(path),
            None => references(child, &format!("{path}."), found),
        }
    }
}

/// The HTTP method, the API's name and the path.
fn parts_of(request: &str) -> (&str, &str, &str) {
    let (http_method, rest) = request.split_once(' ').unwrap_or_default();
    let (api, path) = rest.split_once('/').unwrap_or_default();
    (http_method, api, path)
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

/// Compute has a collection of permissions for each scope of some resources.
fn scope_of(path: &str) -> &'static str {
    match (path.contains("/regions/"), path.contains("/global/")) {
        (true, _) => "region",
        (_, true) => "global",
        _ => "",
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
