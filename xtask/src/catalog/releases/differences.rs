//! How a kind of an older release differs from the same kind of the newest.

use tf2kcc_catalog::model::{Field, Shape};
use tf2kcc_catalog::releases::Difference;

use super::snapshot::KindSnapshot;

pub fn between(older: Option<&KindSnapshot>, newest: &KindSnapshot) -> Vec<Difference> {
    let Some(older) = older else { return vec![Difference::NoKind] };
    let mut found = Vec::new();
    if older.controller != newest.controller {
        found.push(Difference::DefaultController(older.controller));
    }
    // Under another default controller all of the kind differs anyway.
    let selectors = older.selectors.symmetric_difference(&newest.selectors);
    let selectors = selectors.filter(|_| older.controller == newest.controller);
    found.extend(selectors.cloned().map(Difference::Selector));
    let changed = older.code.iter().zip(&newest.code).filter(|(older, newest)| older != newest);
    found.extend(changed.map(|((controller, _), _)| Difference::OtherCode(*controller)));
    if older.crd.api_versions != newest.crd.api_versions {
        found.push(Difference::ApiVersions(older.crd.api_versions.clone()));
    }
    if older.crd.spec != newest.crd.spec {
        compare(&older.crd.spec, &newest.crd.spec, "", &mut found);
    }
    found
}

fn compare(older: &Field, newest: &Field, path: &str, found: &mut Vec<Difference>) {
    if constraints(older) != constraints(newest) {
        found.push(Difference::Constrains(path.to_owned(), constraints(older).into()));
    }
    if older.immutable != newest.immutable {
        found.push(Difference::Immutable(path.to_owned(), older.immutable));
    }
    if older.shape == Shape::Any {
        return;
    }
    let lacking = newest.fields.iter().filter(|field| older.field(&field.name).is_none());
    found.extend(lacking.map(|field| Difference::Lacks(field.path_below(path))));
    for field in &older.fields {
        let path = field.path_below(path);
        match newest.field(&field.name).filter(|newest| newest.fits(field)) {
            Some(newest) => compare(field, newest, &path, found),
            None => found.push(Difference::Has(path, field.clone().into())),
        }
    }
}

/// What a CRD demands of a field whose name and type are given.
fn constraints(field: &Field) -> Field {
    let (name, shape, list, secret, immutable, fields) = Default::default();
    Field { name, shape, list, secret, immutable, fields, ..field.clone() }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn each_changed_field_is_one_difference_at_its_path() {
        let spec = |fields: Value| -> Field {
            let values = json!({"type": "object", "fields": fields});
            let map = json!({"name": "rules", "type": "map", "fields": [values]});
            serde_json::from_value(json!({"type": "object", "fields": [map]})).unwrap()
        };
        let older = spec(json!([
            {"name": "etag"}, {"name": "mode", "enum": ["A"], "required": true},
            {"name": "same", "immutable": true}, {"name": "size"},
        ]));
        let newest = spec(json!([
            {"name": "filter", "type": "object", "fields": [{"name": "text"}]},
            {"name": "mode", "enum": ["A", "B"]}, {"name": "same"}, {"name": "size", "type": "integer"},
        ]));
        let mut found = Vec::new();
        compare(&older, &newest, "", &mut found);
        assert_eq!(
            json!(found),
            json!([
                {"lacks": "rules.*.filter"},
                {"has": ["rules.*.etag", {"name": "etag"}]},
                {"constrains": ["rules.*.mode", {"enum": ["A"], "required": true}]},
                {"immutable": ["rules.*.same", true]},
                {"has": ["rules.*.size", {"name": "size"}]},
            ])
        );
    }
}
