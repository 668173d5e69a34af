//! Chooses the one edit of a trip.

use serde_json::Value;
use tf2kcc_catalog::Catalog;

/// The new value, by which the edit is found in the mock.
pub const MARK: &str = "edited-on-the-journey";
const TEXT_FIELDS: [&str; 3] = ["description", "displayName", "friendlyName"];

/// The position of an object, and that object with a new text or, failing that, a new label.
pub fn of(objects: &[Value], catalog: &Catalog) -> Option<(usize, Value)> {
    let mapping = |object: &Value| catalog.mappings_of_kind(object["kind"].as_str()?).next();
    let with_text = |(position, object): (usize, &Value)| {
        let fields = TEXT_FIELDS.iter().filter_map(|name| mapping(object)?.spec.field(name));
        let field = fields.into_iter().find(|it| !it.immutable)?;
        let mut edited = object.clone();
        edited["spec"][&field.name] = MARK.into();
        Some((position, edited))
    };
    objects.iter().enumerate().find_map(with_text).or_else(|| {
        let has_labels = |object| mapping(object).is_some_and(|it| !it.labels.is_empty());
        let position = objects.iter().position(has_labels).unwrap_or_default();
        let mut edited = objects.get(position)?.clone();
        edited["metadata"]["labels"]["journey"] = MARK.into();
        Some((position, edited))
    })
}
