//! Keeps secrets out of everything that is written.
//!
//! Before any other step sees a source, each secret in it is replaced by a sealed token, which
//! can be compared but not read. Only `--write-secrets` opens one again.

mod assignments;
mod chance;
mod copies;
mod encodings;
mod forms;
mod generated;
mod keys;
#[cfg(test)]
mod labelled;
mod looks;
mod places;
mod scan;
mod vault;
mod walk;

use serde_json::Value;
use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::dotted::is_within;
use tf2kcc_catalog::model::Attribute;

use crate::model::source::Resource;
pub use copies::Copies;
pub use vault::Vault;

const SEAL: &str = "\0sealed:";
pub const REDACTED: &str = "(sensitive)";

pub fn is_sealed(text: &str) -> bool {
    // A template may have put it inside other text.
    text.as_bytes().contains(&0) && text.contains(SEAL)
}

pub fn seal(text: &str) -> String {
    format!("{SEAL}{}", crate::digest::hex(text, 64))
}

pub fn holds_sealed(value: &Value) -> bool {
    match value {
        Value::String(text) => is_sealed(text),
        Value::Array(items) => items.iter().any(holds_sealed),
        Value::Object(members) => members.values().any(holds_sealed),
        _ => false,
    }
}

/// Whether a state's attribute, given as a dotted path without indexes, is or may hold a secret.
pub fn is_secret(catalog: &Catalog, resource: &Resource, path: &str) -> bool {
    let mut attributes = attributes_of(catalog, resource);
    let by_schema = path.split('.').any(|name| {
        let attribute = tf2kcc_catalog::attribute(attributes, name);
        attributes = attribute.map_or(&[], |attribute| &attribute.attributes);
        attribute.map_or_else(
            || scan::claim(name) > Some(keys::KeyClaim::Faint),
            |attribute| attribute.sensitive,
        )
    });
    by_schema
        || resource
            .sensitive
            .iter()
            .any(|marked| is_within(path, marked) || is_within(marked, path))
}

fn attributes_of<'c>(catalog: &'c Catalog, resource: &Resource) -> &'c [Attribute] {
    catalog.mapping_of_type(&resource.terraform_type).map_or(&[], |mapping| &mapping.attributes)
}

pub fn for_each_text(value: &mut Value, visit: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| for_each_text(item, visit)),
        Value::Object(members) => {
            members.values_mut().for_each(|member| for_each_text(member, visit))
        }
        _ => {}
    }
}
