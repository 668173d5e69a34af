//! The state that the real provider makes of each probe.

mod plugin;

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use futures::StreamExt;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tf2kcc_catalog::value::is_zero;
use tf2kcc_rehearsal::tether::Scratch;

use crate::answers::{ImportPlan, Probe};
use crate::cache::ResultCache;
use crate::sources::provider::ProviderSchemas;
use plugin::Plugin;

const IMPORTS_AT_ONCE: usize = 8;
const LONGEST_IMPORT: Duration = Duration::from_secs(30);

#[derive(Clone, Serialize, Deserialize)]
pub struct ImportedState {
    pub schema_version: Value,
    pub attributes: Value,
}

/// The state, or what the provider said instead.
pub type ImportResult = Result<ImportedState, String>;

pub struct Importer<'a> {
    pub program: &'a Path,
    pub schemas: &'a ProviderSchemas,
    pub proxy: &'a [(&'static str, String)],
    pub cache: &'a Path,
}

impl Importer<'_> {
    /// None for a probe whose type this provider lacks.
    pub async fn import_all(&self, probes: &[Probe]) -> Result<Vec<Option<ImportResult>>> {
        let cache = ResultCache::open(self.cache, &[self.program], include_str!("mod.rs"))?;
        let input = |at: usize| (&probes[at].answers, &probes[at].import);
        let schema = |at: usize| self.schemas.of_type(&probes[at].import.terraform_type);
        let mut results: Vec<Option<ImportResult>> =
            (0..probes.len()).map(|at| cache.get(&input(at))).collect();
        let wanted = (0..probes.len()).filter(|at| results[*at].is_none());
        let mut waiting: Vec<(usize, Value)> =
            wanted.filter_map(|at| Some((at, schema(at)?))).collect();
        // An answer can crash the provider. Those that were under way are then tried one by one.
        let mut suspects = Vec::<(usize, Value)>::new();
        let scratch = Scratch::new()?;
        while !(waiting.is_empty() && suspects.is_empty()) {
            let schema = &self.schemas.provider;
            let plugin = &Plugin::start(self.program, schema, self.proxy, scratch.path()).await?;
            while !plugin.has_ended()
                && let Some((at, schema)) = suspects.pop()
            {
                let mut result = import(plugin, &probes[at].import, &schema).await;
                tokio::time::sleep(Duration::from_millis(50)).await;
                if plugin.has_ended() {
                    result = Err(plugin.last_words());
                }
                cache.put(&input(at), &result)?;
                results[at] = Some(result);
            }
            let next = std::iter::from_fn(|| if plugin.has_ended() { None } else { waiting.pop() });
            let imports = futures::stream::iter(next).map(|(at, schema)| async move {
                (import(plugin, &probes[at].import, &schema).await, at, schema)
            });
            let mut imports = imports.buffer_unordered(IMPORTS_AT_ONCE);
            while let Some((result, at, schema)) = imports.next().await {
                if result.is_err() && plugin.has_ended() {
                    suspects.push((at, schema));
                } else {
                    cache.put(&input(at), &result)?;
                    results[at] = Some(result);
                }
            }
        }
        Ok(results)
    }
}

async fn import(plugin: &Plugin, plan: &ImportPlan, schema: &Value) -> ImportResult {
    let attempts = async {
        let mut errors = Vec::new();
        for id in plan.ids.iter().map(Some).chain([None]) {
            match attempt(plugin, plan, schema, id).await {
                Ok(attributes) => return Ok(attributes),
                Err(error) => errors.push(error.to_string()),
            }
        }
        errors.dedup();
        Err(errors.join("; "))
    };
    let attributes = tokio::time::timeout(LONGEST_IMPORT, attempts).await;
    let attributes = attributes.unwrap_or_else(|_| Err("it does not finish".into()))?;
    Ok(ImportedState { schema_version: schema["version"].clone(), attributes })
}

/// Without an ID it is the refresh of a state that has nothing but the resource's name.
async fn attempt(
    plugin: &Plugin,
    plan: &ImportPlan,
    schema: &Value,
    id: Option<&String>,
) -> Result<Value> {
    let mut state = match id {
        Some(id) => plugin.import(&plan.terraform_type, id).await?,
        None => plugin::complete(schema, &plan.seed.clone().into()),
    };
    // An import leaves out parts of the name that a configuration has to give.
    let named = plugin::complete(schema, &plan.seed.clone().into());
    for (name, value) in state.as_object_mut().context("its state is no object")? {
        let is_missing = is_zero(value) || value == "no-project";
        if is_missing && plan.seed.contains_key(name) {
            *value = named[name].clone();
        }
    }
    let mut state = plugin.read(&plan.terraform_type, &state).await?;
    plan.configured.iter().for_each(|(name, value)| state[name] = value.clone());
    Ok(state)
}
