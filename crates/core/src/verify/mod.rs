//! If Config Connector adopts a resource from this manifest, does anything change?
//!
//! It starts from parsed YAML and the source, and knows nothing of how the YAML was made.

mod annotations;
pub mod codes;
mod compare;
pub mod directory;
pub mod fragile;
pub mod grouped;
mod hazards;
pub mod identity;
mod ignored;
mod labels;
mod manifest_values;
pub mod pairing;
mod reconcile;
mod release;
mod rows;
mod schema;
mod source_values;
pub mod sourceless;
mod unseen;

use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::condition::Circumstances;

use crate::estate::Subject;
use crate::manifest::Object;
use crate::model::finding::{Finding, Severity};
use crate::model::report::FieldRow;
use crate::model::settings::Settings;
use crate::secrets::Vault;
use directory::Directory;

pub struct Verifier<'a> {
    pub catalog: &'a Catalog,
    pub settings: &'a Settings,
    pub vault: &'a Vault,
    pub directory: &'a Directory<'a>,
}

#[derive(Default)]
pub struct Checked {
    pub findings: Vec<Finding>,
    pub rows: Vec<FieldRow>,
    /// The Secrets that the object refers to, as field, name and key.
    pub secrets: Vec<[String; 3]>,
}

impl Verifier<'_> {
    /// `is_applied_as_a_whole` says that the object is in `manifests/`, where all it names must be too.
    pub fn check(
        &self,
        subject: &Subject,
        object: &Object,
        is_applied_as_a_whole: bool,
    ) -> Checked {
        let (object, of_policy) = grouped::resolve(subject, object, self, is_applied_as_a_whole);
        let (mapping, object) = (subject.mapping, &*object);
        let circumstances =
            Circumstances { mapping, kcc_version: &self.settings.kcc_version, spec: object.spec() };
        let mut comparison =
            compare::compare(subject, object, circumstances, self, is_applied_as_a_whole);

        let mut findings =
            release::check_kind(mapping, self.catalog).into_iter().collect::<Vec<_>>();
        findings.extend(release::date_refusals(
            schema::check(mapping, object),
            object,
            mapping,
            self.catalog,
        ));
        findings.extend(of_policy);
        findings.extend(identity::check(subject, &comparison.leaves));
        let mut unseen = std::mem::take(&mut comparison.unseen);
        let unaccounted = source_values::check(subject, circumstances, &comparison, &mut unseen);
        let rows = if self.settings.side_by_side {
            rows::build(subject, object, &comparison.leaves, &unaccounted, self.vault)
        } else {
            Vec::new()
        };
        findings.extend(unaccounted.into_iter().map(|it| fragile::with_erasers(it, mapping)));
        findings.extend(fragile::check(object));
        findings.extend(manifest_values::check(&comparison.leaves));
        findings.extend(reconcile::check(mapping, &comparison.leaves));
        findings.extend(labels::check(subject, object, &mut unseen));
        if subject.is_from_state_alone {
            findings.extend(unseen.finding(subject));
        }
        findings.extend(ignored::check(subject, object));
        findings.extend(release::check_selectors(mapping, object));
        if let Some(what) = mapping.contradiction() {
            let message = format!(
                "No manifest of {} is known to adopt safely: with the real controller, {what}.",
                mapping.kind
            );
            findings.push(Finding::new(codes::SEEN_TO_GO_WRONG, message));
        } else if self.settings.require_observed
            && let Some(why) = mapping.why_unobserved()
        {
            let message = format!("{} is not observed: {why}.", mapping.kind);
            findings.push(Finding::new(codes::NOT_OBSERVED, message));
        }
        findings.extend(annotations::check(object));
        let hazards = hazards::check(subject, circumstances);
        // A hazard says more of a field than that it must go.
        findings.retain(|finding| {
            finding.code != codes::MUST_OMIT.id
                || hazards.iter().all(|hazard| hazard.severity != Severity::Blocked)
        });
        findings.extend(hazards);

        for finding in &mut findings {
            let field = finding.field.as_deref().unwrap_or_default();
            self.vault
                .redact_sides(field, [&mut finding.source_value, &mut finding.manifest_value]);
        }
        Checked { findings, rows, secrets: comparison.secrets }
    }
}
