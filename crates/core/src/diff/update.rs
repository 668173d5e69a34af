//! One object in two versions.

use tf2kcc_catalog::difference::{self, Step};
use tf2kcc_catalog::dotted::is_within;

use super::changes::{self};
use super::consequences::{self, Predicted};
use super::effects::Predictor;
use super::kinds::Kinds;
use super::redaction::Redacted;
use super::{codes, metadata};
use crate::manifest::Object;
use crate::model::diff::{Basis, Effect, FieldEdit, Prediction};
use crate::model::finding::{Finding, Severity};
use crate::model::settings::SecretMarks;
use crate::verify::{self, sourceless};

pub struct Update<'a> {
    pub kinds: &'a Kinds<'a>,
    pub marks: &'a SecretMarks,
    pub old: &'a Object,
    pub new: &'a Object,
    /// The settings that the resource was migrated with, and that have no field.
    pub unheld: Option<&'a [String]>,
}

/// What the CRD and the controller have against an object, whatever came before it.
pub fn objections(object: &Object, kinds: &Kinds) -> Vec<Finding> {
    let mut findings = match kinds.of(object) {
        Some(facts) => sourceless::of_known_kind(object, facts.mapping, kinds.catalog),
        None => Vec::from_iter(sourceless::of_unknown_kind(object.kind(), kinds.catalog)),
    };
    findings.retain(|finding| finding.severity > Severity::Note);
    findings
}

impl Update<'_> {
    /// Its fields have no lines yet.
    pub fn judge(&self) -> (Vec<FieldEdit>, Vec<Finding>) {
        let Self { old, new, kinds, .. } = *self;
        let facts = kinds.of(new);
        let spec = facts.map(|it| &it.mapping.spec);
        let [old_selector, new_selector] = [old, new].map(|it| facts?.selector(it));
        let predictor = facts.map(|facts| Predictor {
            facts,
            selector: new_selector.as_deref(),
            is_new_object: old.name() != new.name(),
        });
        let predict = |change| {
            let unknown = || {
                Prediction::new(Effect::Unknown, Basis::None, "The catalog does not have the kind.")
            };
            let prediction = predictor.as_ref().map_or_else(unknown, |it| it.predict(&change));
            (change, prediction)
        };
        let mut edits: Vec<Predicted> =
            changes::between(spec, old.spec(), new.spec()).into_iter().map(predict).collect();
        let mut of_writes = consequences::of_hazards(old, new, &mut edits);
        of_writes.extend(
            facts.iter().flat_map(|it| consequences::of_writes(*it, new, &edits, self.unheld)),
        );

        let of_metadata = metadata::edits(old, new, facts).into_iter();
        let of_metadata =
            of_metadata.map(|(map, key, it)| (["metadata", map, key].map(Step::Key).to_vec(), it));
        let redacted = Redacted::new([old, new], spec, self.marks);
        let field = |(steps, prediction): (Vec<Step>, Prediction)| {
            let [old, new] = redacted.values(&steps);
            FieldEdit {
                path: difference::spelt(&steps),
                old,
                new,
                prediction,
                predicted: None,
                line: 0,
            }
        };
        let of_spec = edits.into_iter().map(|(change, prediction)| (change.steps, prediction));
        let mut fields = Vec::from_iter(of_metadata.chain(of_spec).map(field));

        let mut findings = self.raise_objections(&mut fields);
        findings.extend(metadata::findings(old, new));
        if !stops_the_others(&mut fields) {
            findings.extend(of_writes);
            if old_selector.is_some() != new_selector.is_some() {
                let finding = Finding::new(
                    codes::SWITCHES_CONTROLLER,
                    "This edit gives the object another controller.",
                );
                findings.extend(new_selector.or(old_selector).map(|field| finding.at(field)));
            }
            findings.extend(self.second_resource(&fields));
        }
        (fields, findings)
    }

    /// Each that is new decides the edits that it is about. Gives the others.
    fn raise_objections(&self, fields: &mut [FieldEdit]) -> Vec<Finding> {
        let earlier = objections(self.old, self.kinds);
        let mut others = Vec::new();
        for finding in objections(self.new, self.kinds) {
            if earlier.iter().any(|it| (&it.code, &it.field) == (&finding.code, &finding.field)) {
                continue;
            }
            let at = finding.field.as_deref().unwrap_or_default();
            let is_about =
                |field: &FieldEdit| is_within(at, &field.path) || is_within(&field.path, at);
            if finding.severity < Severity::Blocked || !fields.iter().any(is_about) {
                others.push(finding);
                continue;
            }
            let effect = if finding.code == verify::codes::INVALID.id {
                Effect::Refused
            } else {
                Effect::Fails
            };
            for field in fields
                .iter_mut()
                .filter(|it| is_about(it) && it.prediction.effect != Effect::Refused)
            {
                field.prediction = Prediction::new(effect, Basis::Schema, &finding.message);
            }
        }
        others
    }

    fn second_resource(&self, fields: &[FieldEdit]) -> Option<Finding> {
        let [old, new] = [self.old, self.new].map(|it| self.kinds.identity(it));
        let mapping = self.kinds.of(self.new)?.mapping;
        let names =
            Vec::from_iter(crate::estate::identity::fields(mapping).map(|it| it.name.as_str()));
        // A reference that goes from `external` to `name` may well mean the same target.
        let has_one_form = |it: &&FieldEdit| {
            let [old, new] = [&it.old, &it.new]
                .map(|side| side.as_ref().map(|value| value.get("name").is_some()));
            old.is_some() && (old == new || new.is_none())
        };
        let is_identity =
            |it: &&FieldEdit| names.iter().any(|name| it.path.ends_with(&format!(".{name}")));
        let field = fields.iter().filter(has_one_form).find(is_identity).filter(|_| old != new)?;
        let message = "The object now names another resource. Config Connector creates that one, and the old one stays with no owner.";
        (field.prediction.effect != Effect::Ignored)
            .then(|| Finding::new(codes::SECOND_RESOURCE, message).at(&field.path))
    }
}

/// An object is refused whole, and a reconcile that fails sends nothing.
fn stops_the_others(fields: &mut [FieldEdit]) -> bool {
    let worst = fields
        .iter()
        .max_by_key(|it| it.prediction.effect)
        .filter(|it| it.prediction.effect >= Effect::Fails);
    let Some((effect, path)) = worst.map(|it| (it.prediction.effect, it.path.clone())) else {
        return false;
    };
    let is_stopped =
        |it: &&mut FieldEdit| matches!(it.prediction.effect, Effect::Applied | Effect::Unknown);
    for field in fields.iter_mut().filter(is_stopped) {
        field.prediction =
            Prediction::new(effect, Basis::Rule, format!("It is held up by the edit of `{path}`."));
    }
    true
}
