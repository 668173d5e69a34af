//! What discovery leaves alone, since Google, a controller or a state of this run owns it.

use std::collections::HashMap;

use serde_json::Value;
use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::model::{Grants, Ownership};
use tf2kcc_catalog::read::Values;
use tf2kcc_core::model::finding::Finding;
use tf2kcc_core::model::live_codes;
use tf2kcc_core::model::source::{Resource, Source};
use wildmatch::WildMatch;

use super::select::holds;

/// It keeps its attributes, so that `verify` still knows the object that names it.
pub fn skip_if_owned(catalog: &Catalog, resource: Resource, answer: &Value) -> Resource {
    let applies = |rule: &&Ownership| {
        rule.types.iter().any(|glob| WildMatch::new(glob).matches(&resource.terraform_type))
            && rule.any.iter().any(|test| holds(answer, test))
            && rule.all.iter().all(|test| holds(answer, test))
    };
    match catalog.index.owners.iter().find(applies) {
        Some(rule) => skipped(resource, rule.reason.clone()),
        None => resource,
    }
}

/// Each grant that is kept gets the finding on its target.
pub fn skip_owned_grants(
    catalog: &Catalog,
    grants: Vec<Resource>,
    of_target: Option<Finding>,
) -> Vec<Resource> {
    let judge = |grant: Resource| {
        let values = grant.attributes.clone().into();
        let findings = of_target.iter().cloned().collect();
        skip_if_owned(catalog, Resource { findings, ..grant }, &values)
    };
    grants.into_iter().map(judge).collect()
}

fn skipped(resource: Resource, reason: String) -> Resource {
    let findings = vec![Finding::new(live_codes::OWNED_ELSEWHERE, reason)];
    Resource { skipped: true, findings, ..resource }
}

/// Skips what was discovered if an earlier source of the run has it: that one speaks for it.
pub fn skip_repeated(catalog: &Catalog, earlier: &[Source], discovered: &mut Source) {
    let mut holders = HashMap::new();
    for source in earlier {
        for resource in &source.resources {
            let holder = (&resource.address, &source.name);
            holders.extend(claims(catalog, resource).pop().map(|claim| (claim, holder)));
        }
    }
    for resource in discovered.resources.iter_mut().filter(|_| !holders.is_empty()) {
        let claims = claims(catalog, resource);
        if let Some((address, source)) = claims.iter().find_map(|claim| holders.get(claim)) {
            resource.attributes.clear();
            let reason = format!("It is in this run already, as {address} in {source}.");
            *resource = skipped(std::mem::take(resource), reason);
        }
    }
}

/// What a resource is a part of, from the widest to itself: for a grant its policy, then its role.
fn claims(catalog: &Catalog, resource: &Resource) -> Vec<String> {
    let mapping = catalog.mapping_of_type(&resource.terraform_type);
    let Some(mapping) = mapping.filter(|_| !resource.attributes.is_empty()) else {
        return Vec::new();
    };
    let values = Values::new(mapping, resource.attributes.clone().into());
    let parts: &[&str] = match catalog.entry(&resource.terraform_type).and_then(|it| it.grants) {
        None => return vec![format!("{} {} {}", mapping.kind, values.path, values.id)],
        Some(Grants::Policy) => &[],
        Some(Grants::Binding) => &["{role} {condition.expression}"],
        Some(Grants::Member) => &["{role} {condition.expression}", "{member}"],
        Some(Grants::AuditConfig) => &["{service}"],
    };
    let mut claims =
        vec![format!("{} {}", mapping.name.trim_end_matches("_audit_config"), values.path)];
    for part in parts {
        let words: Vec<_> = part.split(' ').filter_map(|it| values.scope().render(it)).collect();
        claims.push(format!("{}\n{}", claims.join("\n"), words.join(" ").to_lowercase()));
    }
    claims
}
