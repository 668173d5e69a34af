//! Where each file goes. Every part of a path is a slug, so none can leave the folder, and none
//! differs from another only in case.

use std::collections::BTreeSet;

use serde_json::json;

use super::folder::File;
use crate::estate::Subject;
use crate::manifest::names::{MAX_LABEL_LENGTH, slug};
use crate::model::finding::Severity;
use crate::model::name::Name;
use crate::model::settings::Layout;

pub const KUSTOMIZATION: &str = "manifests/kustomization.yaml";
pub const REPORT: &str = "report.json";
/// Leaves room in a file system's 255 bytes.
const LONGEST_NAME: usize = 150;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Area {
    Manifests,
    Review,
    Blocked,
}

impl Area {
    pub const ALL: [Self; 3] = [Self::Manifests, Self::Review, Self::Blocked];

    pub fn name(self) -> &'static str {
        match self {
            Self::Manifests => "manifests",
            Self::Review => "review",
            Self::Blocked => "blocked",
        }
    }

    /// A file of a folder that has no areas counts as one to apply.
    pub fn of(path: &str) -> Self {
        let first = path.split_once('/').map(|(first, _)| first);
        Self::ALL.into_iter().find(|area| Some(area.name()) == first).unwrap_or(Self::Manifests)
    }

    pub fn for_severity(worst_unaccepted: Option<Severity>) -> Self {
        match worst_unaccepted {
            None | Some(Severity::Note) => Self::Manifests,
            Some(Severity::Review) => Self::Review,
            Some(Severity::Blocked) => Self::Blocked,
        }
    }
}

/// The path of an object's file, without `.yaml`.
pub fn stem(area: Area, subject: &Subject, module: &str, name: &Name, layout: Layout) -> String {
    let group = match layout {
        Layout::Service => subject.mapping.service().to_owned(),
        Layout::Project => folder_name(&subject.project().unwrap_or_default(), "no-project"),
        Layout::Module => folder_name(&module.replace("module.", ""), "root"),
        Layout::Flat => String::new(),
    };
    let kind = subject.mapping.kind.to_lowercase();
    let object = if name.name.len() <= LONGEST_NAME {
        name.name.clone()
    } else {
        crate::digest::hex(&name.name, 32)
    };
    // A namespace has no dots and a kind no dashes, so different objects get different names.
    let file = match &name.namespace {
        Some(namespace) => format!("{kind}-{object}.{namespace}"),
        None => format!("{kind}-{}", object.replace('.', "+")),
    };
    [area.name(), &group, &file]
        .into_iter()
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("/")
}

fn folder_name(text: &str, otherwise: &str) -> String {
    let name = slug(text, MAX_LABEL_LENGTH);
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_windows_device = ["con", "prn", "aux", "nul", "com", "lpt"].contains(&stem);
    if name.is_empty() {
        otherwise.to_owned()
    } else if is_windows_device {
        format!("{name}-")
    } else {
        name
    }
}

/// It adds no labels, since Config Connector would send them to GCP.
pub fn kustomization(files: &BTreeSet<&str>) -> String {
    let resources: Vec<&str> =
        files.iter().filter_map(|path| path.strip_prefix("manifests/")).collect();
    let comment =
        "Written by tf2kcc. Add no labels here: those without a prefix would reach GCP.".to_owned();
    crate::manifest::write::document(
        &[comment],
        &json!({"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization", "resources": resources}),
    )
}

/// A warning if a kustomization that the user has taken over leaves files out.
pub fn unlisted_in_kustomization(kustomization: &File, files: &BTreeSet<&str>) -> Option<String> {
    let text = kustomization.text.as_deref().unwrap_or_default();
    let listed: BTreeSet<&str> = text
        .split([' ', '\n', '\r', '"', '\'', '[', ']', ','])
        .map(|word| word.trim_start_matches("./"))
        .collect();
    let mut unlisted = files
        .iter()
        .filter_map(|path| path.strip_prefix("manifests/"))
        .filter(|path| !listed.contains(path));
    let first = unlisted.next()?;
    Some(format!(
        "{KUSTOMIZATION} was edited and is kept, but lacks {first} and {} more. Add them, or delete it to have it written again.",
        unlisted.count()
    ))
}
