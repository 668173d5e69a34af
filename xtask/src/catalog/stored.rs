//! Which of the values that adoption can clear are in the state of every provider.

use tf2kcc_catalog::dotted::join;
use tf2kcc_catalog::ignored::attribute_paths;
use tf2kcc_catalog::model::{Attribute, Field, Mapping};

use super::upstream::schema::{self, Schemas};

pub fn always_stored(mapping: &Mapping, in_every_provider: &Schemas) -> Vec<String> {
    let mut search = Search { mapping, in_every_provider, found: Vec::new() };
    if mapping.labels.iter().any(|labels| search.is_stored(labels)) {
        search.found.push("labels".into());
    }
    search.fields(&mapping.spec, "", "spec", false);
    search.attributes(&mapping.attributes, "");
    search.found.sort();
    search.found.dedup();
    search.found
}

struct Search<'a> {
    mapping: &'a Mapping,
    in_every_provider: &'a Schemas,
    found: Vec<String>,
}

impl Search<'_> {
    fn is_stored(&self, attribute: &str) -> bool {
        schema::find(self.in_every_provider, attribute).is_some()
    }

    fn fields(&mut self, parent: &Field, block: &str, parent_path: &str, in_list: bool) {
        for field in &parent.fields {
            let (path, attributes) = (field.path_below(parent_path), attribute_paths(field, block));
            let is_cleared = !self.mapping.survives_omission(field, in_list);
            if is_cleared && attributes.iter().any(|attribute| self.is_stored(attribute)) {
                self.found.push(path.clone());
            }
            for attribute in attributes.iter().filter(|_| field.is_block()) {
                self.fields(field, attribute, &path, in_list || field.list);
            }
        }
    }

    fn attributes(&mut self, attributes: &[Attribute], block: &str) {
        for attribute in attributes {
            let path = join(block, &attribute.name);
            self.attributes(&attribute.attributes, &path);
            if attribute.cleared && self.is_stored(&path) {
                self.found.push(path);
            }
        }
    }
}
