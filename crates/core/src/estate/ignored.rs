//! Leaves to other systems the values that Terraform's `ignore_changes` leaves to them.

use tf2kcc_catalog::condition::Circumstances;
use tf2kcc_catalog::dotted::below;
use tf2kcc_catalog::model::Mapping;
use tf2kcc_catalog::restatement::Restatement;

use super::subject::{Ignored, Subject};
use crate::model::ledger::Record;
use crate::model::live_codes::DRIFT;
use crate::model::source::Resource;

/// `resource_mapping` is that of the resource, which is another if the subject was split off it.
pub fn mark(
    subject: &mut Subject,
    (resource, resource_mapping): (&mut Resource, Option<&Mapping>),
    record: Option<&Record>,
    kcc_version: &semver::Version,
) {
    let mapping = subject.mapping;
    let split =
        resource_mapping.filter(|it| it.name != mapping.name).and_then(|it| it.split.as_ref());
    let own = |path: &String| {
        let inner = below(path, split.map_or("", |split| &split.list));
        inner.filter(|inner| !inner.is_empty()).map(str::to_owned)
    };
    let from_code =
        resource.ignored.as_ref().map(|all| match Restatement::of(&resource.terraform_type) {
            Some(restatement) => all.iter().flat_map(|it| restatement.places_of(it)).collect(),
            None => all.iter().filter_map(own).collect(),
        });
    subject.ignored = match from_code.or_else(|| record?.ignored.clone()) {
        Some(attributes) => Ignored { attributes, is_from_code: true },
        None => {
            let circumstances =
                Circumstances { mapping, kcc_version, spec: &serde_json::Value::Null };
            let usual = mapping.usually_ignored.iter();
            let usual = usual.filter(|it| circumstances.all_hold(&it.when, subject.values.scope()));
            Ignored {
                attributes: usual.map(|it| it.attribute.clone()).collect(),
                is_from_code: false,
            }
        }
    };
    for attribute in &subject.ignored.attributes {
        let holders = mapping.holders_of(attribute).into_iter();
        subject.values.free.extend(holders.filter(|it| it.can_be_left_out).map(|it| it.field.id()));
        // The state is expected to be behind.
        resource.findings.retain(|finding| {
            let field = finding.field.as_deref().filter(|_| finding.code == DRIFT.id);
            field.is_none_or(|field| below(field, attribute).is_none())
        });
    }
}
