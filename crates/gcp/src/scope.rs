//! `--scope`: Cloud Asset Inventory says what there is, and each resource's own API how it is.

use std::collections::HashMap;

use anyhow::{Context, Result};
use serde_json::Value;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::live_codes;
use tf2kcc_core::model::source::{Resource, Source};

use super::failure::{Failure, FailureCause};
use super::inventory::{self, Asset, no_longer_there};
use super::name::Located;
use super::reader::Reader;
use super::request::Request;
use super::{is_number, owners, policy};

/// The inventory also holds every Kubernetes object of every GKE cluster.
const GOOGLE_TYPES: &str = r".*\.googleapis\.com/.*";

pub fn check_scope(scope: &str) -> Result<()> {
    let is_id = |id: &str| {
        id.starts_with(|it: char| it.is_ascii_alphanumeric())
            && id.chars().all(|it| it.is_ascii_alphanumeric() || "-.:".contains(it))
    };
    match scope.split_once('/') {
        Some(("projects", id)) if is_id(id) => Ok(()),
        Some(("folders" | "organizations", number)) if is_number(number) => Ok(()),
        _ => Err(hinted(
            format!("{scope:?} is no scope"),
            "give projects/ID, folders/NUMBER or organizations/NUMBER",
        )),
    }
}

impl Reader<'_> {
    /// An inventory can lag, so what it does not list may still exist: a scope is not exhaustive.
    pub async fn scope(&self, scope: &str) -> Result<Source> {
        let list =
            futures::future::try_join(self.list(scope, "RESOURCE"), self.list(scope, "IAM_POLICY"));
        let (own, policies) = list
            .await
            .map_err(anyhow::Error::from)
            .with_context(|| format!("cannot list {scope}"))?;
        let projects = inventory::projects(own.iter());
        let mut resources = self.all(own.iter().map(|it| self.confirmed(it, &projects))).await?;
        let ids = inventory::ids(resources.iter());
        let policies: Vec<_> = policies.iter().filter(|it| it.iam_policy.is_object()).collect();
        let grants =
            self.all(policies.into_iter().map(|it| self.confirmed_grants(it, &ids))).await?;
        resources.extend(grants.into_iter().flatten());
        Ok(Source { name: scope.to_owned(), resources, ..Source::default() })
    }

    async fn list(&self, scope: &str, content: &str) -> Result<Vec<Asset>, Failure> {
        let request =
            Request::new(&format!("https://cloudasset.googleapis.com/v1/{scope}/assets"))?;
        let request = request.with("contentType", content).with("assetTypes", GOOGLE_TYPES);
        let mut list = self.client.json(&request.with("pageSize", "1000")).await?;
        let assets =
            list.get_mut("assets").map_or(Ok(Vec::new()), |it| serde_json::from_value(it.take()));
        assets
            .map(inventory::merged)
            .map_err(|_| Failure::broken("the answer is no list of assets"))
    }

    async fn confirmed(
        &self,
        asset: &Asset,
        projects: &HashMap<String, String>,
    ) -> Result<Resource, Failure> {
        let listed = asset.resource(self.catalog, projects);
        let is_unsupported = listed.attributes.is_empty() && listed.findings.is_empty();
        if listed.skipped || is_unsupported {
            return Ok(listed);
        }
        Ok(match self.named(&asset.name).await? {
            (resource, Some(answer)) => owners::skip_if_owned(self.catalog, resource, &answer),
            (resource, None)
                if resource.findings.iter().any(|it| it.code == live_codes::GONE.id) =>
            {
                no_longer_there(resource)
            }
            (resource, None) => resource,
        })
    }

    async fn confirmed_grants(
        &self,
        asset: &Asset,
        ids: &HashMap<String, String>,
    ) -> Result<Vec<Resource>, Failure> {
        let Some(mut target) = Located::policy(self.catalog, &asset.name) else {
            return Ok(vec![asset.bare_policy()]);
        };
        let policy = match self.policy(&target).await {
            Ok(policy) => policy,
            Err(failure) if failure.cause == FailureCause::Gone => {
                return Ok(vec![no_longer_there(asset.bare_policy())]);
            }
            Err(failure) => {
                let findings = vec![failure.local()?.finding()];
                return Ok(vec![Resource { findings, ..asset.bare_policy() }]);
            }
        };
        ids.get(&asset.name).into_iter().for_each(|id| target.rename(id));
        let unnamed = self.name_project(&mut target, &Value::Null).await?;
        let grants = policy::resources(self.catalog, &asset.name, &target, &policy);
        Ok(owners::skip_owned_grants(self.catalog, grants, unnamed))
    }
}
