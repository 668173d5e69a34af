//! Keeps what `--refresh` has read, and brings it back in a run that does not read GCP.

use std::collections::HashMap;

use serde_json::Value;
use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::model::{Attribute, Role};

use crate::model::finding::Finding;
use crate::model::ledger::Ledger;
use crate::model::refresh::RefreshResult;
use crate::model::source::Resource;
use crate::secrets::{for_each_text, holds_sealed, is_sealed};

const REREAD: &str = "This is from the last read of GCP, which `--refresh` repeats.";

/// By the digest of the state's settings, which include the resource's ID.
pub struct KeptRefreshes<'a>(HashMap<&'a str, &'a RefreshResult>);

impl<'a> KeptRefreshes<'a> {
    pub fn of(ledger: &'a Ledger) -> Self {
        let results = ledger.resources.values().filter_map(|record| record.refresh.as_deref());
        Self(results.map(|result| (result.state.as_str(), result)).collect())
    }

    /// Gives what the ledger is to keep of a resource whose secrets are sealed.
    pub fn exchange(&self, resource: &mut Resource, catalog: &Catalog) -> Option<RefreshResult> {
        match resource.before_refresh.take() {
            Some(before) => result_of(&before, resource, catalog),
            None if self.0.is_empty() || resource.live => None,
            None => self.restore(resource, catalog),
        }
    }

    fn restore(&self, resource: &mut Resource, catalog: &Catalog) -> Option<RefreshResult> {
        let result = *self.0.get(&*digest(resource, settings(resource, catalog)?))?;
        let mut attributes = Value::Object(std::mem::take(&mut resource.attributes));
        // A patch that fails leaves them as they were.
        let outcome = json_patch::patch(&mut attributes, &result.patch);
        if let Value::Object(attributes) = attributes {
            resource.attributes = attributes;
        }
        outcome.ok()?;
        let dated = |it: &Finding| it.clone().fix(format!("{} {REREAD}", it.fix));
        resource.findings.extend(result.findings.iter().map(dated));
        Some(result.clone())
    }
}

fn result_of(before: &Resource, after: &Resource, catalog: &Catalog) -> Option<RefreshResult> {
    let (old, new) = (settings(before, catalog)?, settings(after, catalog)?);
    let patch = json_patch::diff(&old, &new).0;
    let findings = after.findings.get(before.findings.len()..)?.to_vec();
    let result = RefreshResult { state: digest(before, old), patch, findings };
    serde_json::to_value(&result).is_ok_and(|all| !holds_sealed(&all)).then_some(result)
}

/// A weak secret could be guessed from a digest that covers it.
fn digest(resource: &Resource, mut settings: Value) -> String {
    for_each_text(&mut settings, &mut |text| {
        if is_sealed(text) {
            text.clear();
        }
    });
    let id = resource.attributes.get("id").and_then(Value::as_str).filter(|id| !is_sealed(id));
    let id = id.unwrap_or_default();
    crate::digest::hex(format!("{} {id} {settings}", resource.terraform_type), 16)
}

/// The attributes without those that GCP moves all the time, such as a table's size. A grant has
/// nothing that only GCP shows.
fn settings(resource: &Resource, catalog: &Catalog) -> Option<Value> {
    catalog.entry(&resource.terraform_type).filter(|entry| entry.grants.is_none())?;
    let mut settings = Value::Object(resource.attributes.clone());
    drop_outputs(&mut settings, &catalog.mapping_of_type(&resource.terraform_type)?.attributes);
    Some(settings)
}

fn drop_outputs(value: &mut Value, attributes: &[Attribute]) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| drop_outputs(item, attributes)),
        Value::Object(members) => members.retain(|name, member| {
            let Some(attribute) = tf2kcc_catalog::attribute(attributes, name) else { return true };
            drop_outputs(member, &attribute.attributes);
            attribute.role != Role::Output || name.starts_with("effective_")
        }),
        _ => {}
    }
}
