//! Cloud Asset Inventory's assets, and `--assets`, which reads its export without a network.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;
use tf2kcc_catalog::Catalog;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::finding::Finding;
use tf2kcc_core::model::live_codes;
use tf2kcc_core::model::source::{Resource, Source};

use super::fetch::narrow;
use super::name::Located;
use super::reader::{choose, fill, project_number};
use super::select::text;
use super::translate::AnswerOrigin;
use super::{owners, policy};

const HOW_TO_EXPORT: &str = "export it with `gcloud asset export --content-type resource`, or `gcloud asset list --content-type resource --format json`";

#[derive(Deserialize)]
pub struct Asset {
    pub name: String,
    #[serde(alias = "assetType")]
    asset_type: String,
    #[serde(default)]
    resource: Value,
    #[serde(default, alias = "iamPolicy")]
    pub iam_policy: Value,
}

impl Asset {
    pub fn data(&self) -> &Value {
        &self.resource["data"]
    }

    /// What it is without a type in the catalog: an entry that says `unsupported`.
    pub fn bare(&self) -> Resource {
        let (address, terraform_type) = (self.name.clone(), self.asset_type.clone());
        Resource { address, terraform_type, live: true, ..Resource::default() }
    }

    pub fn bare_policy(&self) -> Resource {
        let terraform_type = format!("{} IAM policy", self.asset_type);
        Resource { address: format!("{} IAM policy", self.name), terraform_type, ..self.bare() }
    }

    /// The resource as the inventory has it. `projects` gives IDs by number.
    pub fn resource(&self, catalog: &Catalog, projects: &HashMap<String, String>) -> Resource {
        let mut resource = self.bare();
        let candidates = Located::resources(catalog, &self.name);
        let Some(mut located) = choose(&candidates, self.data()).cloned() else { return resource };
        // A copy is of the resource itself, even where its API gives it in a list.
        let answer = match located.api.within {
            Some(_) => Ok(self.data().clone()),
            None => narrow(&located, self.data().clone()),
        };
        let Ok(answer) = answer else { return no_longer_there(resource) };
        resource.findings.extend(name_project(&mut located, &answer, projects));
        for key in located.api.also.keys() {
            let message = format!("An inventory does not hold its {key}.");
            let fix = "Read it from its own API, with --scope or --resource.";
            resource.findings.push(Finding::new(live_codes::PARTLY_READ, message).fix(fix));
        }
        fill(&mut resource, catalog, &located, &answer, AnswerOrigin::Inventory);
        owners::skip_if_owned(catalog, resource, &answer)
    }
}

pub fn no_longer_there(resource: Resource) -> Resource {
    let findings = vec![Finding::new(live_codes::NO_LONGER_THERE, "It has been deleted.")];
    Resource { skipped: true, findings, ..resource }
}

fn name_project(
    located: &mut Located,
    answer: &Value,
    projects: &HashMap<String, String>,
) -> Option<Finding> {
    let number = project_number(located, answer)?;
    let id = projects.get(&number);
    located.set_project(&number, id.unwrap_or(&number));
    let message = format!("The inventory does not give the ID of project {number}.");
    let fix = "Add an export of the type cloudresourcemanager.googleapis.com/Project.";
    id.is_none().then(|| Finding::new(live_codes::PARTLY_READ, message).fix(fix))
}

/// The IDs of the projects among some assets, by their numbers.
pub fn projects<'a>(assets: impl Iterator<Item = &'a Asset>) -> HashMap<String, String> {
    let pair = |asset: &Asset| {
        let number = asset.name.strip_prefix("//cloudresourcemanager.googleapis.com/projects/")?;
        Some((number.to_owned(), text(&asset.data()["projectId"])?))
    };
    assets.filter_map(pair).collect()
}

/// The `id` of each resource, by its full name.
pub fn ids<'a>(resources: impl Iterator<Item = &'a Resource>) -> HashMap<String, String> {
    resources.filter_map(|it| Some((it.address.clone(), text(it.attributes.get("id")?)?))).collect()
}

/// Sorts assets by name. A resource and its policy can come apart, and either can come twice.
pub fn merged(assets: Vec<Asset>) -> Vec<Asset> {
    let mut by_name: BTreeMap<String, Asset> = BTreeMap::new();
    for mut asset in assets {
        if let Some(earlier) = by_name.remove(&asset.name) {
            if asset.data().is_null() {
                asset.resource = earlier.resource;
            }
            if asset.iam_policy.is_null() {
                asset.iam_policy = earlier.iam_policy;
            }
        }
        by_name.insert(asset.name.clone(), asset);
    }
    by_name.into_values().collect()
}

/// Takes one asset to a line, an array of them, or a page of the API's list.
pub fn parse(name: &str, bytes: &[u8]) -> Result<Vec<Asset>> {
    parse_any_form(bytes).with_context(|| format!("cannot use {name} as an inventory"))
}

fn parse_any_form(bytes: &[u8]) -> Result<Vec<Asset>> {
    let text = tf2kcc_core::files::decode(bytes)?;
    let mut assets = Vec::new();
    for document in serde_json::Deserializer::from_str(&text).into_iter::<Value>() {
        let mut document =
            document.map_err(|error| hinted(format!("it is not JSON: {error}"), HOW_TO_EXPORT))?;
        if document["nextPageToken"].as_str().is_some_and(|token| !token.is_empty()) {
            return Err(hinted("it is one page of a longer list", HOW_TO_EXPORT));
        }
        let items = match document.get_mut("assets").map(Value::take).unwrap_or(document) {
            Value::Array(items) => items,
            single => vec![single],
        };
        for item in items {
            let cause = || format!("entry {} lacks `name` or `asset_type`", assets.len() + 1);
            let asset: Asset =
                Asset::deserialize(item).map_err(|_| hinted(cause(), HOW_TO_EXPORT))?;
            if !asset.data().is_object() && !asset.iam_policy.is_object() {
                let cause =
                    format!("{:?} has neither `resource.data` nor `iam_policy`", asset.name);
                return Err(hinted(cause, HOW_TO_EXPORT));
            }
            assets.push(asset);
        }
    }
    if assets.is_empty() {
        return Err(hinted("it holds no assets", HOW_TO_EXPORT));
    }
    Ok(merged(assets))
}

/// One source for each export. An export can lag and can be of some types only, so none is exhaustive.
pub fn sources(catalog: &Catalog, exports: &[(String, Vec<Asset>)]) -> Vec<Source> {
    let projects = projects(exports.iter().flat_map(|(_, assets)| assets));
    let own = |assets: &[Asset]| -> Vec<Resource> {
        let copies = assets.iter().filter(|it| it.data().is_object());
        copies.map(|asset| asset.resource(catalog, &projects)).collect()
    };
    let resources: Vec<_> = exports.iter().map(|(_, assets)| own(assets)).collect();
    let ids = ids(resources.iter().flatten());
    let grants = |asset: &Asset| {
        let Some(mut target) = Located::policy(catalog, &asset.name) else {
            return vec![asset.bare_policy()];
        };
        ids.get(&asset.name).into_iter().for_each(|id| target.rename(id));
        let unnamed = name_project(&mut target, &Value::Null, &projects);
        let grants = policy::resources(catalog, &asset.name, &target, &asset.iam_policy);
        owners::skip_owned_grants(catalog, grants, unnamed)
    };
    let source = |((name, assets), own): (&(String, Vec<Asset>), Vec<Resource>)| {
        let policies = assets.iter().filter(|it| it.iam_policy.is_object());
        Source {
            name: name.clone(),
            resources: own.into_iter().chain(policies.flat_map(grants)).collect(),
            notes: vec![
                "An export shows GCP as it was. Verify against GCP before a handover.".into(),
            ],
            ..Source::default()
        }
    };
    exports.iter().zip(resources).map(source).collect()
}
