//! The files that `plan` writes. They are outside `manifests/`, since another team often applies them.

use serde_json::Value;

use crate::digest;
use crate::manifest::write;

pub struct SetupFile {
    /// Relative to the output folder.
    pub path: String,
    pub text: String,
}

impl SetupFile {
    pub fn new(name: &str, objects: &[Value]) -> Self {
        let documents = Vec::from_iter(objects.iter().map(|object| write::document(&[], object)));
        let body = documents.join("---\n");
        Self { path: format!("setup/{name}"), text: format!("{}\n{body}", heading(&body)) }
    }
}

fn heading(body: &str) -> String {
    format!(
        "# Written by `tf2kcc plan`, which replaces it until it is edited. {}",
        digest::of_text(body)
    )
}

pub fn is_unedited(text: &str) -> bool {
    text.split_once('\n').is_some_and(|(first, body)| first.trim_end() == heading(body))
}
