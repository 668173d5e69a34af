//! Where each file goes. Every part of a path is a slug, so none can leave the folder, and none
//! differs from another only in case.

use crate::manifest::names::{MAX_LABEL_LENGTH, slug};
use crate::model::finding::Severity;
use crate::model::report::ObjectSummary;
use crate::model::settings::Layout;
use crate::model::source::path_words;

pub const KUSTOMIZATION: &str = "manifests/kustomization.yaml";
/// Outside `manifests/`, since a base is never applied by itself.
pub const BASES: &str = "bases";
pub const GITIGNORE: &str = ".gitignore";
pub const SETUP: &str = "setup";
pub const REPORT: &str = "report.json";
/// Leaves room in a file system's 255 bytes.
const LONGEST_NAME: usize = 150;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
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

/// What an object's folder can be named after.
pub struct Origin<'a> {
    pub service: &'a str,
    pub project: Option<&'a str>,
    pub module: &'a str,
    pub source: &'a str,
}

/// The path of an object's file, without `.yaml`.
pub fn stem(area: Area, origin: &Origin, name: &ObjectSummary, layout: Layout) -> String {
    let group = match layout {
        Layout::Service => origin.service.to_owned(),
        Layout::Project => folder_name(origin.project.unwrap_or_default(), "no-project"),
        Layout::Module => folder_name(&origin.module.replace("module.", ""), "root"),
        Layout::Source => source_folder(origin.source),
        Layout::Flat => String::new(),
    };
    let kind = name.kind.to_lowercase();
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

/// Of a long path it keeps the end, which is what tells states apart.
pub fn source_folder(source: &str) -> String {
    let mut words = path_words(source);
    while words.len() > 1 && words.join("-").len() > MAX_LABEL_LENGTH {
        words.remove(0);
    }
    folder_name(&words.join("-"), "root")
}

/// The folder of `manifests/` that a file is in or below.
pub fn unit_of(path: &str) -> Option<&str> {
    Some(path.strip_prefix("manifests/")?.split_once('/')?.0)
}

/// Without a unit, it is the one of all `manifests/`.
pub fn kustomization_of(unit: Option<&str>) -> String {
    unit.map_or(KUSTOMIZATION.to_owned(), |unit| format!("manifests/{unit}/kustomization.yaml"))
}

/// The base that a file is a part of.
pub fn base_of(path: &str) -> Option<&str> {
    Some(path.strip_prefix(BASES)?.strip_prefix('/')?.split_once('/')?.0)
}

pub fn is_kustomization(path: &str) -> bool {
    path.ends_with("/kustomization.yaml") && path == kustomization_of(unit_of(path))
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
