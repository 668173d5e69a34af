//! Values that a manifest does not spell out: references and secrets.

use serde_json::Value;
use tf2kcc_catalog::model::Field;
use tf2kcc_catalog::value::canonical;

use super::{FieldWalk, Relation};
use crate::secrets::{REDACTED, is_sealed, seal};

impl<'a> FieldWalk<'a> {
    pub(super) fn reference(&mut self, field: &'a Field, source: &Value, manifest: &Value) {
        let Some(reference) = &field.reference else { return };
        let stated_as = |key: &str, expected: Option<&str>| {
            manifest[key].as_str().zip(expected).is_none_or(|(stated, expected)| stated == expected)
        };
        let kind = Some(reference.kind.as_str()).filter(|kind| !kind.is_empty());
        let is_of_its_kind =
            stated_as("kind", kind) && stated_as("apiVersion", reference.api_version.as_deref());
        let compare = field.compare.filter(|_| !(reference.verbatim && manifest["name"].is_null()));
        let matches = |text: &str| {
            source
                .as_str()
                .is_some_and(|source| canonical(source, compare) == canonical(text, compare))
        };
        let resolved = self.verifier.directory.resolve(field, manifest, &self.own_name);
        let relation = match (manifest["external"].as_str(), &resolved) {
            _ if !is_of_its_kind => Relation::Differs,
            (Some(text), _) if matches(text) => Relation::Same,
            (None, _) if reference.unpublished => Relation::Unpublished,
            (None, Some((text, target))) if matches(text) && !(self.closed && target.held_back) => {
                Relation::Same
            }
            (None, Some((text, _))) if matches(text) => Relation::Unresolved,
            (None, None) => Relation::Unresolved,
            _ => Relation::Differs,
        };
        let before = self.found.leaves.len();
        self.push(field, relation, Some(source), Some(manifest));
        if let Some((leaf, name)) = self.found.leaves.get_mut(before).zip(manifest["name"].as_str())
        {
            leaf.target = Some(format!("{}/{name}", reference.kind));
        }
    }

    pub(super) fn secret(&mut self, field: &'a Field, source: Option<&Value>, manifest: &Value) {
        let key_ref = &manifest["valueFrom"]["secretKeyRef"];
        if let Some((name, key)) = key_ref["name"].as_str().zip(key_ref["key"].as_str()) {
            self.found.secrets.push([self.at.path.clone(), name.to_owned(), key.to_owned()]);
            return self.push(field, Relation::SecretReference, source, Some(manifest));
        }
        let differs =
            source.is_some_and(|source| *source != sealed_like(&manifest["value"], source));
        self.push(
            field,
            if differs { Relation::Differs } else { Relation::PlainSecret },
            source,
            Some(&REDACTED.into()),
        );
    }
}

/// Seals a manifest's texts where the source's are sealed, so that the two can be compared.
pub fn sealed_like(manifest: &Value, source: &Value) -> Value {
    match (manifest, source) {
        (Value::String(text), Value::String(token)) if is_sealed(token) => seal(text).into(),
        (Value::Array(items), _) => items
            .iter()
            .enumerate()
            .map(|(index, item)| sealed_like(item, &source[index]))
            .collect(),
        (Value::Object(members), _) => members
            .iter()
            .map(|(key, value)| (key.clone(), sealed_like(value, &source[key])))
            .collect(),
        _ => manifest.clone(),
    }
}
