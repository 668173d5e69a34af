//! What adoption leaves as it is, and a later edit of the manifest would damage.

use tf2kcc_catalog::edit_hazards::EDIT_HAZARDS;
use tf2kcc_catalog::edits::KindEdits;
use tf2kcc_catalog::model::Mapping;

use super::codes;
use crate::manifest::Object;
use crate::model::finding::Finding;

/// More are called "the spec".
const MOST_FIELDS_NAMED: usize = 3;

pub fn check(object: &Object) -> impl Iterator<Item = Finding> {
    EDIT_HAZARDS.of(object.kind()).iter().filter_map(|hazard| {
        let field = format!("spec.{}", hazard.cause_in(object.spec())?);
        Some(Finding::new(codes::FRAGILE, &hazard.message).fix(hazard.fix.clone()).at(field))
    })
}

fn attribute_of(finding: &Finding) -> Option<&str> {
    finding.field.as_deref().filter(|_| finding.code == codes::NOT_EXPRESSIBLE.id)
}

/// A setting without a field is more than unmanaged if an edit would erase it.
pub fn with_erasers(finding: Finding, mapping: &Mapping) -> Finding {
    let Some(attribute) = attribute_of(&finding) else { return finding };
    let edits = KindEdits::of(&mapping.kind);
    let erasers = Vec::from_iter(
        edits.erasers(mapping, attribute).into_iter().map(|it| format!("`spec.{it}`")),
    );
    let place = match erasers.len() {
        0 => return finding,
        1..=MOST_FIELDS_NAMED => erasers.join(" or "),
        _ => "the spec".into(),
    };
    let message =
        format!("{} Adoption keeps it, but the first edit of {place} erases it.", finding.message);
    Finding { message, ..finding }
        .fix("Accept that such an edit erases it, or leave the resource with Terraform.")
}

/// For the ledger. None if there is none.
pub fn unheld(mapping: &Mapping, findings: &[Finding]) -> Option<Vec<String>> {
    let attributes = findings.iter().filter_map(attribute_of);
    let erased =
        attributes.filter(|it| !KindEdits::of(&mapping.kind).erasers(mapping, it).is_empty());
    Some(Vec::from_iter(erased.map(str::to_owned))).filter(|it| !it.is_empty())
}
