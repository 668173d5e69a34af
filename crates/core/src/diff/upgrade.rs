//! What another release of Config Connector makes of an unchanged object.

use semver::Version;
use serde_json::Value;
use tf2kcc_catalog::condition::{Circumstances, anywhere};
use tf2kcc_catalog::model::{Condition, Field, Hazard, Mapping};
use tf2kcc_catalog::read::Values;
use tf2kcc_catalog::releases;
use tf2kcc_catalog::value::elements;

use super::codes;
use super::kinds::Kinds;
use super::update::objections;
use crate::manifest::Object;
use crate::model::finding::{Finding, Severity};

#[derive(Clone, Copy)]
pub struct Release<'a> {
    pub version: &'a Version,
    pub kinds: &'a Kinds<'a>,
}

pub fn findings(object: &Object, from: Release, to: Release) -> Vec<Finding> {
    let Some((old, new)) = from.kinds.of(object).zip(to.kinds.of(object)) else {
        return Vec::new();
    };
    let (old, new, version) = (old.mapping, new.mapping, to.version);
    let earlier = objections(object, from.kinds);
    let is_new = |finding: &Finding| {
        finding.severity == Severity::Blocked
            && !earlier.iter().any(|it| (&it.code, &it.field) == (&finding.code, &finding.field))
    };
    let refusal = |it: Finding| Finding {
        field: it.field,
        ..Finding::new(codes::UPGRADE_REFUSES, format!("In {version}: {}", it.message))
    };
    let mut findings =
        Vec::from_iter(objections(object, to.kinds).into_iter().filter(is_new).map(refusal));
    let is_stated = |path: &str| anywhere(object.spec(), path, &|value| !value.is_null());
    let is_selected = |one: &Mapping, other: &Mapping| {
        one.other_selectors
            .keys()
            .any(|it| is_stated(it) && !other.other_selectors.contains_key(it))
    };
    if old.controller != new.controller || is_selected(old, new) || is_selected(new, old) {
        let message =
            format!("In {version} the object has another controller than in {}.", from.version);
        findings.push(Finding::new(codes::SWITCHES_CONTROLLER, message));
    }
    new_defaults((Some(&old.spec), &new.spec), object.spec(), "spec", &mut findings);
    let frozen = releases::newly_immutable(object.kind(), from.version, version);
    findings.extend(frozen.into_iter().filter(|path| is_stated(path)).map(|path| {
        Finding::new(codes::UPGRADE_FREEZES, format!("It is immutable in {version}."))
            .at(format!("spec.{path}"))
    }));
    let values = Values::default();
    let holds = |hazard: &Hazard, mapping, kcc_version| {
        Circumstances { mapping, kcc_version, spec: object.spec() }
            .all_hold(&hazard.when, values.scope())
    };
    let starts = |it: &&Hazard| {
        it.when.iter().all(needs_no_source)
            && holds(it, new, version)
            && !holds(it, old, from.version)
    };
    findings.extend(new.hazards.iter().filter(starts).map(|hazard| Finding {
        code: hazard.code.clone().into(),
        severity: hazard.severity,
        field: hazard.field.as_ref().map(|field| format!("spec.{field}")),
        ..Finding::new(codes::UPGRADE_REFUSES, &hazard.message).fix(hazard.fix.clone())
    }));
    findings
}

fn needs_no_source(condition: &Condition) -> bool {
    condition.source.is_none()
        && condition.label.is_none()
        && condition.adjusted.is_none()
        && condition.any.iter().all(needs_no_source)
}

fn new_defaults(
    (old, new): (Option<&Field>, &Field),
    value: &Value,
    path: &str,
    findings: &mut Vec<Finding>,
) {
    for field in &new.fields {
        let (earlier, path) =
            (old.and_then(|it| it.field(&field.name)), format!("{path}.{}", field.name));
        match value.get(&field.name).filter(|it| !it.is_null()) {
            Some(inner) => elements(inner)
                .iter()
                .for_each(|it| new_defaults((earlier, field), it, &path, findings)),
            None if field.default_in_crd
                && earlier.is_none_or(|it| !it.default_in_crd || it.default != field.default) =>
            {
                let message =
                    format!("The new CRD fills in {}.", field.default.clone().unwrap_or_default());
                findings.push(Finding::new(codes::UPGRADE_DEFAULTS, message).at(path));
            }
            None => {}
        }
    }
}
