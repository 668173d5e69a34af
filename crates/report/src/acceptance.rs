//! The `[[accept]]` entry that a report offers.

use tf2kcc_core::model::report::Entry;
use tf2kcc_core::text::toml_string;

/// The lines that select this resource and no other.
pub fn selection(entry: &Entry) -> [String; 2] {
    [
        format!("source = {}", toml_string(&entry.source)),
        format!("addresses = [{}]", toml_string(&entry.address)),
    ]
}
