//! The `[[accept]]` entry that a report offers.

use tf2kcc_core::model::report::Entry;

use super::text::is_hidden;

/// The lines that select this resource and no other.
pub fn selection(entry: &Entry) -> [String; 2] {
    [
        format!("source = {}", toml_string(&entry.source)),
        format!("addresses = [{}]", toml_string(&entry.address)),
    ]
}

/// A TOML writer would leave the characters that cannot be shown, and so not be copied, as they are.
pub fn toml_string(text: &str) -> String {
    let escape = |it: char| match it {
        '"' | '\\' => format!("\\{it}"),
        _ if is_hidden(it) => format!("\\u{:04X}", u32::from(it)),
        _ => it.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}
