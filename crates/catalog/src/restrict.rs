//! Cuts a mapping's spec down to another CRD: that of a user's cluster, or of an older release.

use crate::model::{Field, Reason, Shape};

/// An attribute whose field goes here becomes one that the kind cannot express.
pub fn restrict(field: &mut Field, theirs: &Field) {
    copy_constraints(field, theirs);
    if theirs.shape == Shape::Any {
        return;
    }
    for mut ours in std::mem::take(&mut field.fields) {
        match theirs.field(&ours.name).filter(|theirs| ours.fits(theirs)) {
            Some(theirs) => restrict(&mut ours, theirs),
            None => mark_lacking(&mut ours),
        }
        // Without one of its identity the object would name another resource, which must not pass unseen.
        let is_kept = !ours.not_installed || ours.identity;
        if is_kept { &mut field.fields } else { &mut field.lacking }.push(ours);
    }
    // A second spelling is left out only while the first is there to be written.
    for ours in &mut field.fields {
        let is_alias = ours.omit.as_ref().is_some_and(|omit| omit.reason == Reason::Alias);
        if is_alias && field.lacking.iter().any(|lacking| shares_source(lacking, ours)) {
            ours.omit = None;
        }
    }
    let unknown = theirs.fields.iter().filter(|theirs| field.field(&theirs.name).is_none());
    let unknown = Vec::from_iter(unknown.cloned());
    field.fields.extend(unknown);
}

fn shares_source(left: &Field, right: &Field) -> bool {
    left.from.iter().any(|from| from != "." && right.from.contains(from))
}

fn mark_lacking(field: &mut Field) {
    (field.not_installed, field.required) = (true, false);
    field.fields.iter_mut().for_each(mark_lacking);
}

/// Takes over what a CRD demands of a field itself.
pub fn copy_constraints(field: &mut Field, theirs: &Field) {
    if theirs.required && !field.required && !field.from.is_empty() {
        field.keep_zero = field.reference.is_none() || field.list;
        field.keep_zero_when.clear();
    }
    field.required = theirs.required;
    field.allowed.clone_from(&theirs.allowed);
    field.pattern.clone_from(&theirs.pattern);
    field.one_of.clone_from(&theirs.one_of);
    (field.max_length, field.minimum, field.maximum) =
        (theirs.max_length, theirs.minimum, theirs.maximum);
    field.default_in_crd = theirs.default_in_crd;
    if theirs.default_in_crd {
        field.default.clone_from(&theirs.default);
    }
    if let Some((ours, theirs)) = field.reference.as_mut().zip(theirs.reference.as_ref()) {
        ours.names_kind = theirs.names_kind;
        ours.requires_kind = theirs.requires_kind;
        ours.extra_keys.clone_from(&theirs.extra_keys);
        ours.external_only |= theirs.external_only;
    }
}

impl Field {
    /// Whether its values are of a type that another CRD's field takes.
    pub fn fits(&self, theirs: &Field) -> bool {
        let form = |field: &Field| (field.shape, field.secret, field.reference.is_some());
        self.list == theirs.list && (theirs.shape == Shape::Any || form(self) == form(theirs))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn restricted(ours: Value, theirs: Value) -> Field {
        let spec = |fields: Value| -> Field {
            serde_json::from_value(json!({"type": "object", "fields": fields})).unwrap()
        };
        let mut ours = spec(ours);
        restrict(&mut ours, &spec(theirs));
        ours
    }

    #[test]
    fn a_second_spelling_is_written_where_the_first_is_lacking() {
        let ours = json!([
            {"name": "network", "from": ["network"], "omit": {"reason": "alias"}},
            {"name": "networkRef", "from": ["network"], "reference": {}},
        ]);
        let spec = restricted(ours.clone(), json!([{"name": "network"}]));
        assert_eq!((spec.fields.len(), &spec.fields[0].omit), (1, &None));
        assert!(restricted(ours.clone(), ours).fields[0].omit.is_some());
    }

    #[test]
    fn a_field_of_another_type_reads_nothing_from_the_source() {
        let spec = restricted(
            json!([{"name": "size", "type": "integer", "from": ["size"]}]),
            json!([{"name": "size"}]),
        );
        assert_eq!((spec.fields[0].from.len(), spec.lacking[0].shape), (0, Shape::Integer));
    }

    #[test]
    fn a_zero_is_written_where_the_field_is_required() {
        let spec = restricted(
            json!([{"name": "hours", "type": "integer", "from": ["hours"]}]),
            json!([{"name": "hours", "type": "integer", "required": true}]),
        );
        assert!(spec.fields[0].keep_zero);
    }
}
