//! What the target release cannot do, and the first release that can.

use std::collections::HashSet;

use semver::Version;
use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::model::{Field, Mapping, ReleaseGap};
use tf2kcc_catalog::value::lookup;

use super::{codes, schema};
use crate::manifest::Object;
use crate::model::finding::Finding;

/// Part of check 1: the target has the kind.
pub fn check_kind(mapping: &Mapping, catalog: &Catalog) -> Option<Finding> {
    let own = &mapping.kind;
    match (&mapping.release_gap, catalog.is_installed(own)) {
        (Some(ReleaseGap::NoKind { kind, since }), _) => {
            let message =
                format!("The target release has no working {kind}. {since} is the first that has.");
            let fix = format!(
                "Upgrade Config Connector to {since} or later, or leave the resource with Terraform."
            );
            Some(Finding::new(codes::KIND_NOT_INSTALLED, message).fix(fix))
        }
        (_, Some(false)) => Some(Finding::new(
            codes::KIND_NOT_INSTALLED,
            format!("The cluster has no CRD for {own}."),
        )),
        (_, None) if mapping.api_version.ends_with("alpha1") => Some(Finding::new(
            codes::ALPHA_KIND,
            format!("{own} is alpha; its CRD may need installing."),
        )),
        _ => None,
    }
}

/// Part of check 5: the fields that the object has give it the controller that the catalog describes.
pub fn check_selectors(mapping: &Mapping, object: &Object) -> Option<Finding> {
    let is_stated = |path: &str| lookup(object.spec(), path).is_some_and(|it| !it.is_null());
    let stated = mapping.other_selectors.iter().filter(|(path, _)| is_stated(path));
    let (path, since) = stated.max_by_key(|(_, since)| *since)?;
    let message = format!(
        "With this field, the target release gives the object another controller than {since} and later do."
    );
    let fix = format!(
        "Upgrade Config Connector to {since} or later, or leave the resource with Terraform."
    );
    Some(Finding::new(codes::OTHER_CONTROLLER, message).at(format!("spec.{path}")).fix(fix))
}

/// Names, in each finding of the schema check, the first release whose CRD does not raise it.
pub fn date_refusals(
    findings: Vec<Finding>,
    object: &Object,
    mapping: &Mapping,
    catalog: &Catalog,
) -> Vec<Finding> {
    if findings.is_empty() {
        return findings;
    }
    let refused_fields = |mapping: &Mapping| -> HashSet<Option<String>> {
        schema::check(mapping, object).into_iter().map(|finding| finding.field).collect()
    };
    let by_release = catalog.mapping_by_release(&mapping.name).iter();
    let by_release = Vec::from_iter(by_release.map(|(release, it)| (*release, refused_fields(it))));
    let date = |finding: Finding| {
        match by_release.iter().position(|(_, refused)| !refused.contains(&finding.field)) {
            // The target release takes it too, so the installed CRD is to blame.
            None | Some(0) => finding,
            Some(first) => {
                with_upgrade(finding, by_release[first].0, "whose CRD does not refuse that")
            }
        }
    };
    findings.into_iter().map(date).collect()
}

/// For a finding on a setting that this field would hold.
pub fn date_setting(finding: Finding, field: &Field) -> Finding {
    match &field.since {
        Some(since) => with_upgrade(finding, since, "that can hold it"),
        None => finding,
    }
}

/// For the finding that the kind's controller has not been read.
pub fn date_controller(finding: Finding, mapping: &Mapping) -> Finding {
    match &mapping.release_gap {
        Some(ReleaseGap::OtherController { since }) => {
            with_upgrade(finding, since, "with the controller that the catalog describes")
        }
        _ => finding,
    }
}

fn with_upgrade(finding: Finding, release: &Version, which: &str) -> Finding {
    let message = format!("{} {release} is the first release {which}.", finding.message);
    let fix = format!("Upgrade Config Connector to {release} or later. Otherwise: {}", finding.fix);
    Finding { message, ..finding }.fix(fix)
}
