//! The IDs that Terraform's `import` takes, where they are not the `id` in the state.
//!
//! `import_ids.json` is written by hand, from the importers of provider 7.33.

use std::collections::BTreeMap;
use std::sync::LazyLock;

static TEMPLATES: LazyLock<BTreeMap<String, Vec<String>>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../import_ids.json")).expect("a test reads it")
});

/// The first that has a value holds, so a type without an importer has an empty list.
/// None if the `id` serves.
pub fn templates(terraform_type: &str) -> Option<&'static [String]> {
    TEMPLATES.get(terraform_type).map(Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Catalog, attribute, template};

    #[test]
    fn every_type_and_attribute_exists() {
        let catalog = Catalog::load(None);
        for (terraform_type, templates) in TEMPLATES.iter() {
            assert!(catalog.entry(terraform_type).is_some(), "{terraform_type}");
            let Some(mapping) = catalog.mapping_of_type(terraform_type) else { continue };
            for name in templates.iter().flat_map(|it| template::variables(it)) {
                let exists = name == "id" || attribute(&mapping.attributes, name).is_some();
                assert!(exists, "{terraform_type}.{name}");
            }
        }
    }
}
