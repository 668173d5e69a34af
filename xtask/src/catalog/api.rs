//! Adds to each mapping how its type is read from GCP.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Result, ensure};
use heck::ToSnakeCase;
use rayon::prelude::*;
use tf2kcc_catalog::dotted::join;
use tf2kcc_catalog::model::{Api, Attribute, Controller, Index, Mapping, Role};
use tf2kcc_catalog::template::variables;

use super::Inputs;
use super::api_attributes::{Generated, annotate_handwritten, status_paths};
use super::api_rules::{ApiRules, TypeRule, matches};
use super::upstream::magic_modules::{IamPolicy, NestedQuery, ResourceDefinition};
use super::upstream::provider::ResourceType;
use super::upstream::squash;

pub fn add(
    inputs: &Inputs,
    checkout: &Path,
    rules_folder: &Path,
    index: &mut Index,
    mappings: &mut [Mapping],
) -> Result<()> {
    ensure!(checkout.join("mmv1/products").is_dir(), "{} is not Magic Modules", checkout.display());
    let rules = ApiRules::read(rules_folder)?;
    let types = &inputs.types;
    let wanted: BTreeSet<String> = mappings.iter().map(|it| read_type(it).to_owned()).collect();
    let read = |name: &String| {
        let origin = types.get(name)?.origin.as_ref()?;
        ResourceDefinition::read(checkout, origin).transpose().map(|it| Ok((name.clone(), it?)))
    };
    let resources = wanted.par_iter().filter_map(read).collect::<Result<_>>()?;
    let mut builder = ApiBuilder { inputs, rules: &rules, resources, matched: BTreeSet::new() };
    for mapping in mappings.iter_mut() {
        mapping.api = match mapping.controller {
            Controller::Iam => builder.policy(mapping),
            _ => builder.resource(mapping),
        };
        let is_secondary = rules.of(&mapping.name).iter().any(|(_, rule)| rule.secondary);
        for name in mapping.api.iter().flat_map(|api| &api.names).filter(|_| !is_secondary) {
            index.names.entry(name.clone()).or_default().push(mapping.name.clone());
        }
    }
    builder.check_all_matched(mappings)?;
    index.api_ignored = rules.ignored;
    index.owners = rules.owners;
    Ok(())
}

/// The type that a mapping reads: its own, or the target of its grants.
fn read_type(mapping: &Mapping) -> &str {
    let family = mapping.name.trim_end_matches("_audit_config").strip_suffix("_iam");
    family.filter(|_| mapping.controller == Controller::Iam).unwrap_or(&mapping.name)
}

struct ApiBuilder<'a> {
    inputs: &'a Inputs,
    rules: &'a ApiRules,
    resources: BTreeMap<String, ResourceDefinition>,
    /// Subjects, each with a glob of attributes that has matched.
    matched: BTreeSet<(&'a str, &'a str)>,
}

impl<'a> ApiBuilder<'a> {
    /// The names, URL and ID of a type.
    fn place(&self, name: &str) -> Option<Api> {
        let upstream = match self.resources.get(name) {
            Some(resource) => Some(generated(resource)),
            None => self.inputs.types.get(name).and_then(handwritten),
        };
        let mut api = upstream.unwrap_or_default();
        let in_inventory = api.names.iter().filter_map(|name| {
            let mut spellings = self.rules.spellings.iter();
            spellings.find_map(|(own, listed)| Some(format!("{listed}{}", name.strip_prefix(own)?)))
        });
        api.names = in_inventory.chain(api.names.clone()).collect();
        overruled(api, &self.rules.of(name))
    }

    fn resource(&mut self, mapping: &mut Mapping) -> Option<Api> {
        let mut api = self.place(&mapping.name)?;
        api.set.entry("id".to_owned()).or_insert_with(|| "{@}".to_owned());
        let mut outputs = match self.resources.get(&mapping.name) {
            Some(resource) => {
                let flatteners = &self.rules.flatteners;
                let mut generated = Generated { resource, flatteners, ignored: Vec::new() };
                generated.annotate(&mut mapping.attributes);
                generated.ignored
            }
            None => {
                let of = self.inputs.types.get(&mapping.name)?;
                let list = api.within.as_deref().and_then(|within| within.split('[').next());
                let prefix = list.map(|list| format!("{list}.")).unwrap_or_default();
                annotate_handwritten(&mut mapping.attributes, of, "", &prefix);
                Vec::new()
            }
        };
        for (subject, rule) in self.rules.of(&mapping.name) {
            self.apply(subject, rule, &mut mapping.attributes, "");
        }
        let crd = self.inputs.kcc.crd(&mapping.kind)?;
        outputs.extend(status_paths(&crd.schema["properties"]["status"]));
        let is_taken = |path: &str| {
            let first = squash(path.split('.').next().unwrap_or_default());
            let mut outputs = mapping.attributes.iter().filter(|it| it.role == Role::Output);
            outputs.any(|it| it.api.is_none() && squash(&it.name) == first)
        };
        outputs.retain(|path| !is_taken(path) && !self.rules.ignored.contains(path));
        api.ignored.extend(outputs.into_iter().collect::<BTreeSet<_>>());
        Some(api)
    }

    fn policy(&self, mapping: &Mapping) -> Option<Api> {
        let target = read_type(mapping);
        let rules = self.rules.of(&format!("{target}_iam"));
        let place = self.place(target).unwrap_or_default();
        let upstream = self.resources.get(target).and_then(|it| it.iam_policy.as_ref());
        let ruled = rules.iter().rev().find_map(|(_, rule)| rule.policy.clone());
        let call = ruled.or(upstream.map(policy_call));
        let address = place.url.split('?').next().filter(|address| !address.is_empty());
        let url = address.zip(call).map(|(address, call)| match call.strip_prefix("POST ") {
            Some(call) => format!("POST {address}{call}"),
            None => format!("{address}{call}"),
        });
        let names_target = mapping.path.first().and_then(|path| variables(path).next());
        let api = Api {
            names: place.names,
            url: url.unwrap_or_default(),
            is_policy: true,
            set: names_target.map(|it| (it.to_owned(), "{@}".to_owned())).into_iter().collect(),
            ..Api::default()
        };
        overruled(api, &rules)
    }

    fn apply(&mut self, subject: &'a str, rule: &'a TypeRule, block: &mut [Attribute], at: &str) {
        for attribute in block {
            let path = join(at, &attribute.name);
            for (glob, members) in rule.attributes.iter().filter(|(glob, _)| matches(glob, &path)) {
                members.apply(attribute);
                self.matched.insert((subject, glob));
            }
            self.apply(subject, rule, &mut attribute.attributes, &path);
        }
    }

    /// A type that has no kind may keep its rules, for the day that it gets one.
    fn check_all_matched(&self, mappings: &[Mapping]) -> Result<()> {
        let mut stale = Vec::new();
        for (subject, rule) in &self.rules.types {
            let names = self.inputs.types.keys();
            if !names
                .flat_map(|it| [it, it.trim_end_matches("_member")])
                .any(|it| matches(subject, it))
            {
                stale.push(subject.clone());
            } else if mappings.iter().any(|it| it.api.is_some() && matches(subject, &it.name)) {
                let globs = rule.attributes.keys();
                let unmatched = globs.filter(|glob| !self.matched.contains(&(subject, glob)));
                stale.extend(unmatched.map(|glob| format!("{subject} {glob}")));
            }
        }
        ensure!(stale.is_empty(), "these API rules match nothing:\n  {}", stale.join("\n  "));
        Ok(())
    }
}

fn overruled(mut api: Api, rules: &[(&str, &TypeRule)]) -> Option<Api> {
    for (_, rule) in rules {
        if !rule.names.is_empty() {
            api.names = rule.names.clone();
        }
        api.url = rule.url.clone().unwrap_or(api.url);
        api.within = rule.within.clone().or(api.within);
        api.also.extend(rule.also.clone());
        api.set.extend(rule.set.clone());
        api.lifted.extend(rule.lifted.clone());
        api.when.extend(rule.when.clone());
        api.deleted.extend(rule.deleted.clone());
        api.ignored.extend(rule.ignored.clone());
    }
    let is_unreadable = rules.iter().any(|(_, rule)| rule.unreadable);
    (!is_unreadable && !api.names.is_empty() && !api.url.is_empty()).then_some(api)
}

fn generated(resource: &ResourceDefinition) -> Api {
    let collection = resource.base_url.split('?').next().unwrap_or_default();
    let link = resource.self_link.clone().unwrap_or_else(|| format!("{collection}/{{{{name}}}}"));
    let url = template(&format!("{}{link}{}", resource.service_url, resource.read_query_params));
    let id = template(resource.id_format.as_deref().unwrap_or(&link));
    let id = unversioned(id.split('?').next().unwrap_or_default()).to_owned();
    let link = template(&link);
    let (path, query) = link.split_once('?').unwrap_or((&link, ""));
    let path = unversioned(path).trim_end_matches('/');
    let mut api = Api { url, ..Api::default() };
    let pattern = match &resource.nested_query {
        Some(nested) => {
            let (suffix, within) = element(resource, nested);
            api.within = Some(within);
            // The path can end in the list's own name, or in the method that gives it.
            let list = suffix.split('/').next().unwrap_or_default();
            let owner =
                path.rsplit_once('/').filter(|(_, last)| *last == list || last.starts_with("list"));
            format!("{}/{suffix}", owner.map_or(path, |(owner, _)| owner))
        }
        // The attribute `name` holds the whole relative name.
        None if path == "{name}" => {
            api.url = api.url.replace("{name}", "{@}");
            api.set.insert("name".to_owned(), "{@}".to_owned());
            format!("{}/*", unversioned(&template(collection)).trim_end_matches('/'))
        }
        None if query.contains('{') => id.clone(),
        None => path.to_owned(),
    };
    if id != pattern && id != "{name}" || path != "{name}" && id == "{name}" {
        api.set.insert("id".to_owned(), id.replace("{%", "{"));
    }
    // The ID that a resource was created with is the end of its name.
    let creation = template(&format!("{}{}", resource.base_url, resource.create_url));
    let ids = creation
        .split(['?', '&'])
        .filter_map(|it| it.split_once("Id={").or(it.split_once("_id={")));
    for id in ids.filter_map(|(_, rest)| rest.split('}').next()).filter(|_| path == "{name}") {
        api.set.entry(id.to_owned()).or_insert_with(|| "{@|last}".to_owned());
    }
    let host = resource.service_url.split('/').nth(2).unwrap_or_default();
    let service = host.rsplit("}}-").next().unwrap_or_default().split('.').next();
    api.names =
        vec![name_pattern(&format!("{}.googleapis.com", service.unwrap_or(host)), &pattern)];
    for variable in variables(&template(host)).filter(|it| !pattern.contains(&format!("{{{it}}}")))
    {
        api.url = api.url.replacen(&format!("{{{variable}}}"), "{@|after:locations}", 1);
    }
    if resource.read_verb.as_deref() == Some("POST") {
        api.url.insert_str(0, "POST ");
    }
    api
}

/// For an element of a list: what its name adds to that of the list's owner, and its path there.
fn element(resource: &ResourceDefinition, nested: &NestedQuery) -> (String, String) {
    let only_name = ["name".to_owned()];
    let keys = if resource.identity.is_empty() { &only_name[..] } else { &resource.identity };
    let mut suffix = nested.keys.last().cloned().unwrap_or_default();
    let mut within = nested.keys.join(".");
    for key in keys {
        let properties = resource.properties();
        let api_name = properties.iter().find(|it| it.name == *key).map(|it| it.api_name());
        let member = if nested.is_list_of_ids { "." } else { api_name.unwrap_or(key) };
        suffix += &format!("/{{{}}}", key.to_snake_case());
        within += &format!("[{member}~{{{}}}]", key.to_snake_case());
    }
    (suffix, within)
}

/// Most such types are imported by their relative name.
fn handwritten(of: &ResourceType) -> Option<Api> {
    let origin = of.origin.as_ref()?;
    let path = [&of.import_format, &of.id_format].into_iter().map(|format| template(format)).find(
        |it| ["projects/", "organizations/", "folders/"].iter().any(|root| it.starts_with(root)),
    )?;
    let (host, version) = (&origin.api_service_name, &origin.api_version);
    // The older APIs repeat their name in the path.
    let service = host.split('.').next().filter(|it| ["compute", "bigquery", "dns"].contains(it));
    let prefix = service.map(|service| format!("{service}/")).unwrap_or_default();
    Some(Api {
        names: vec![name_pattern(host, &path)],
        url: format!("https://{host}/{prefix}{version}/{{@}}"),
        ..Api::default()
    })
}

fn policy_call(policy: &IamPolicy) -> String {
    let separator = policy.method_name_separator.as_deref().unwrap_or("/");
    let method = policy.fetch_iam_policy_method.as_deref().unwrap_or("getIamPolicy");
    let is_post = policy.fetch_iam_policy_verb.as_deref() == Some("POST");
    match (is_post, separator, policy.iam_conditions_request_type.as_deref()) {
        (true, ..) => format!("POST {separator}{method}"),
        (_, "/", _) | (.., Some("QUERY_PARAM")) => {
            format!("{separator}{method}?optionsRequestedPolicyVersion=3")
        }
        _ => format!("{separator}{method}?options.requestedPolicyVersion=3"),
    }
}

/// A variable at the start of a path is a parent's whole name, and an escaped one can hold slashes.
fn name_pattern(host: &str, path: &str) -> String {
    let path = path.replace("{%", "{+");
    match path.strip_prefix('{').filter(|_| !path.contains("{+")) {
        Some(rest) => format!("{host}/{{+{rest}"),
        None => format!("{host}/{path}"),
    }
}

fn template(format: &str) -> String {
    format.replace("{{", "{").replace("}}", "}")
}

fn unversioned(path: &str) -> &str {
    let is_version =
        |it: &str| it.starts_with('v') && it[1..].starts_with(|c: char| c.is_ascii_digit());
    path.split_once('/').filter(|(first, _)| is_version(first)).map_or(path, |(_, rest)| rest)
}
