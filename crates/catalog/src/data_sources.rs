//! The data sources that read a secret attribute of the resource of their type back from GCP.
//!
//! `data_sources.json` is written by hand, from the data sources of provider 7.33.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SecretReader {
    /// The resource's attributes that the data source takes, under the same names.
    pub arguments: Vec<String>,
    pub secrets: Vec<String>,
}

static READERS: LazyLock<BTreeMap<String, SecretReader>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../data_sources.json")).expect("a test reads it")
});

pub fn secret_reader(terraform_type: &str) -> Option<&'static SecretReader> {
    READERS.get(terraform_type)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Catalog, attribute};

    #[test]
    fn every_attribute_exists_and_only_the_secrets_are_sensitive() {
        let catalog = Catalog::load(None);
        for (terraform_type, reader) in READERS.iter() {
            let attributes = &catalog.mapping_of_type(terraform_type).unwrap().attributes;
            for name in reader.arguments.iter().chain(&reader.secrets) {
                let is_sensitive = attribute(attributes, name).map(|it| it.sensitive);
                assert_eq!(is_sensitive, Some(reader.secrets.contains(name)), "{name}");
            }
        }
    }
}
