//! Part of check 5: what the controller would clear, and the state's provider does not know.

use std::collections::BTreeSet;

use tf2kcc_catalog::condition::anywhere;
use tf2kcc_catalog::value::is_zero;

use super::codes;
use crate::estate::Subject;
use crate::model::finding::Finding;

/// Fields of the manifest, or attributes that have none.
#[derive(Default)]
pub struct Unseen(BTreeSet<String>);

impl Unseen {
    pub fn add(&mut self, path: &str) {
        let without_indexes = path.split('[').map(|part| part.rsplit(']').next().unwrap_or(part));
        self.0.insert(without_indexes.collect());
    }

    /// One finding names them all, with the API's settings that no provider has.
    pub fn finding(self, subject: &Subject) -> Option<Finding> {
        let (mapping, attributes) = (subject.mapping, &subject.values.attributes);
        let has = |block: &str| block.is_empty() || anywhere(attributes, block, &|it| !is_zero(it));
        let unknown = self.0.iter().filter(|name| !mapping.always_stored.contains(name));
        let mut names = Vec::from_iter(unknown.map(String::as_str));
        match mapping.cleared_api_fields() {
            Some(fields) => names
                .extend(fields.iter().filter(|(_, block)| has(block)).map(|(it, _)| it.as_str())),
            None => names.push("settings that are newer than its provider"),
        }
        if names.is_empty() {
            return None;
        }
        let message = format!(
            "The state cannot show {}. Adoption would clear a value that GCP has there.",
            names.join(", ")
        );
        Some(match mapping.api {
            Some(_) => Finding::new(codes::NEEDS_REFRESH, message),
            None => Finding::new(codes::UNCHECKABLE, message).fix(
                "tf2kcc cannot read this type from GCP. Check there that none of these is set, then accept this.",
            ),
        })
    }
}
