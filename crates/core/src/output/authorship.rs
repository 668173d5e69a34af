//! Tells a kustomization that tf2kcc wrote from an edited one.
//!
//! A digest of the whole text would change on every branch, and conflict in every merge. So the
//! ledger has one only of what does not follow from its records, and for most folders none.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde_json::{Value, json};
use tf2kcc_catalog::value::items;

use super::kustomization;
use super::layout::{self, KUSTOMIZATION};
use crate::digest;
use crate::manifest::read;
use crate::model::ledger::Ledger;

pub struct Authorship<'a> {
    ledger: &'a Ledger,
    /// By each kustomization's path: the entries for the ledger's files.
    recorded: BTreeMap<String, BTreeSet<&'a str>>,
}

impl<'a> Authorship<'a> {
    pub fn of(ledger: &'a Ledger) -> Self {
        let files = ledger.resources.values().map(|record| record.file.as_str()).collect();
        Self { ledger, recorded: kustomization::contents(&files, ledger.scaffolding.units) }
    }

    /// `exists` takes the path of a file or a folder. To unlist what is gone is no edit.
    pub fn is_as_written(&self, path: &str, text: &str, exists: impl Fn(&str) -> bool) -> bool {
        let known = match path {
            KUSTOMIZATION => Some(&self.ledger.kustomization_digest),
            _ => self.ledger.scaffolding.digests.get(path),
        };
        let known = known.map_or("", String::as_str);
        let Some(parsed) = parse_own(text) else { return false };
        self.digest(path, parsed.clone(), |_| true) == known
            || self.digest(path, parsed, exists) == known
    }

    /// Empty if all of it follows from the ledger.
    fn digest(&self, path: &str, mut parsed: Value, exists: impl Fn(&str) -> bool) -> String {
        let (none, folder) = (BTreeSet::new(), path.trim_end_matches("kustomization.yaml"));
        let recorded = self.recorded.get(path).unwrap_or(&none);
        let resources = std::mem::replace(&mut parsed["resources"], json!([]));
        let listed: BTreeSet<&str> =
            items(&resources).iter().map(|it| it.as_str().unwrap_or("")).collect();
        let further = Vec::from_iter(listed.difference(recorded));
        let unlisted = recorded.difference(&listed).filter(|it| exists(&format!("{folder}{it}")));
        let unlisted = Vec::from_iter(unlisted);
        let patches = parsed.as_object_mut().and_then(|members| members.remove("patches"));
        let patches = patches.unwrap_or_default();
        let patches = Vec::from_iter(items(&patches).iter().filter(|patch| !self.is_pin(patch)));
        let is_plain = parsed == kustomization::listing([""; 0]);
        if is_plain && further.is_empty() && unlisted.is_empty() && patches.is_empty() {
            return String::new();
        }
        let mut rest = json!([parsed, further, unlisted, patches]);
        rest.sort_all_objects();
        digest::of_text(&rest.to_string())
    }

    /// Whether a patch does nothing but put objects where they were handed over.
    fn is_pin(&self, patch: &Value) -> bool {
        let text = patch["patch"].as_str().unwrap_or_default();
        let operations: Value = serde_json::from_str(text).unwrap_or_default();
        let only =
            json!([{"op": "add", "path": "/metadata/namespace", "value": operations[0]["value"]}]);
        self.ledger.scaffolding.namespaces && operations == only
    }
}

/// None unless it has tf2kcc's comment and layout, and no other comment.
pub fn parse_own(text: &str) -> Option<Value> {
    let parsed = read::objects(text).ok()?.pop()?.json;
    (parsed.is_object() && kustomization::text(&parsed).lines().eq(text.lines())).then_some(parsed)
}

/// Of the files of the scaffold that tf2kcc writes, as paths and texts. The records must be final.
pub fn record<'a>(ledger: &mut Ledger, files: impl IntoIterator<Item = (&'a String, &'a String)>) {
    let authorship = Authorship::of(ledger);
    let digest = |(path, text): (&'a String, &String)| {
        let parsed = layout::is_kustomization(path).then(|| parse_own(text)).flatten();
        let of_rest = parsed.map(|parsed| authorship.digest(path, parsed, |_| true));
        (path, of_rest.unwrap_or_else(|| digest::of_text(text)))
    };
    for (path, digest) in Vec::from_iter(files).into_par_iter().map(digest).collect::<Vec<_>>() {
        match path.as_str() {
            KUSTOMIZATION => ledger.kustomization_digest = digest,
            _ if digest.is_empty() => _ = ledger.scaffolding.digests.remove(path),
            _ => _ = ledger.scaffolding.digests.insert(path.clone(), digest),
        }
    }
}
