//! Pairs Terraform types with kinds, and says why the others have none.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use tf2kcc_catalog::model::{Controller, Field, Grants, Index, Mapping, TypeEntry};
use tf2kcc_catalog::restatement::Restatement;
use tf2kcc_catalog::template::variables;

use super::upstream::squash;
use super::{Inputs, grants, mapping};

pub fn build(inputs: &Inputs) -> Result<(Index, Vec<Mapping>)> {
    let mut index = Index { kcc_version: inputs.kcc.version.clone(), ..Index::default() };
    let mut mappings = Vec::new();
    for (terraform_type, kind) in pairs(inputs)? {
        mappings.push(
            mapping::build(inputs, &kind, &terraform_type)
                .with_context(|| format!("{kind} from {terraform_type}"))?,
        );
        index.types.insert(terraform_type, TypeEntry { kind: Some(kind), ..TypeEntry::default() });
    }
    add_grants(inputs, &mut index, &mut mappings)?;
    for terraform_type in inputs.types.keys() {
        let rule = inputs.rules.get(terraform_type);
        let restated = Restatement::of(terraform_type).map(|it| TypeEntry {
            kind: index.types.get(&it.into).and_then(|into| into.kind.clone()),
            mapping: Some(it.into.clone()),
            ..TypeEntry::default()
        });
        let entry =
            index.types.entry(terraform_type.clone()).or_insert(restated.unwrap_or_default());
        entry.fold = rule.and_then(|rule| rule.fold.clone());
        entry.adjusts = rule.and_then(|rule| rule.adjusts.clone());
        if entry.kind.is_none() {
            entry.reason = rule
                .and_then(|rule| rule.reason.clone())
                .or_else(|| reason(inputs, terraform_type));
            entry.alternative = rule.and_then(|rule| rule.alternative.clone());
        }
    }
    add_kinds(&mut index, &mappings);
    Ok((index, mappings))
}

/// The kind of each type: by rule, else by service mapping, else by name.
fn pairs(inputs: &Inputs) -> Result<BTreeMap<String, String>> {
    let by_name: BTreeMap<String, &String> = inputs
        .types
        .keys()
        .map(|name| (squash(name.trim_start_matches("google_")), name))
        .collect();
    let kinds = || {
        inputs
            .kcc
            .controllers
            .iter()
            .filter(|(_, controller)| **controller != Controller::Iam)
            .map(|(kind, _)| kind)
    };
    let mut pairs = BTreeMap::new();
    for kind in kinds().filter(|kind| !inputs.kcc.resource_configs.contains_key(*kind)) {
        pairs.extend(by_name.get(&squash(kind)).map(|name| ((*name).clone(), kind.clone())));
    }
    for kind in kinds() {
        let configs = inputs.kcc.resource_configs.get(kind).into_iter().flatten();
        pairs.extend(
            configs
                .filter(|config| inputs.types.contains_key(&config.name))
                .map(|config| (config.name.clone(), kind.clone())),
        );
    }
    for (subject, rule) in inputs.rules.all() {
        for terraform_type in &rule.types {
            ensure!(
                inputs.types.contains_key(terraform_type),
                "{subject}: there is no type {terraform_type}"
            );
            pairs.insert(terraform_type.clone(), subject.to_owned());
        }
    }
    pairs.retain(|terraform_type, _| {
        inputs.rules.get(terraform_type).is_none_or(|rule| rule.reason.is_none())
            && Restatement::of(terraform_type).is_none()
    });
    Ok(pairs)
}

fn add_grants(inputs: &Inputs, index: &mut Index, mappings: &mut Vec<Mapping>) -> Result<()> {
    for (family, target) in grants::targets(inputs) {
        for (suffix, form) in grants::FORMS {
            let terraform_type = format!("{family}{suffix}");
            if !inputs.types.contains_key(&terraform_type) {
                continue;
            }
            let mapping = grants::mapping(inputs, &family, &target, form)
                .with_context(|| format!("in {family}"))?;
            let entry = TypeEntry {
                kind: Some(mapping.kind.clone()),
                mapping: Some(mapping.name.clone()),
                grants: Some(form),
                ..TypeEntry::default()
            };
            index.types.insert(terraform_type, entry);
            if matches!(form, Grants::Member | Grants::AuditConfig) {
                mappings.push(mapping);
            }
        }
    }
    Ok(())
}

fn reason(inputs: &Inputs, terraform_type: &str) -> Option<String> {
    if grants::FORMS.iter().any(|(suffix, _)| terraform_type.ends_with(&format!("_iam{suffix}"))) {
        return Some("Config Connector cannot grant roles on this kind of resource.".to_owned());
    }
    let name = squash(terraform_type.trim_start_matches("google_"));
    let kind = inputs
        .kcc
        .crds
        .keys()
        .find(|kind| squash(kind) == name && !inputs.kcc.controllers.contains_key(*kind))?;
    Some(format!("{kind} has a CRD but no controller."))
}

fn add_kinds(index: &mut Index, mappings: &[Mapping]) {
    let mut exports: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for mapping in mappings {
        collect_exports(&mapping.spec, &mut exports);
    }
    for mapping in mappings {
        let entry = index.kinds.entry(mapping.kind.clone()).or_default();
        entry.service = mapping.api_version.split('.').next().unwrap_or_default().to_owned();
        entry.mappings.push(mapping.name.clone());
        entry.exports = exports.get(&mapping.kind).into_iter().flatten().cloned().collect();
    }
}

fn collect_exports(field: &Field, exports: &mut BTreeMap<String, BTreeSet<String>>) {
    if let Some((kind, resolves)) = field
        .reference
        .as_ref()
        .and_then(|reference| Some((&reference.kind, reference.resolves.as_ref()?)))
    {
        exports.entry(kind.clone()).or_default().extend(variables(resolves).map(str::to_owned));
    }
    field.fields.iter().for_each(|child| collect_exports(child, exports));
}
