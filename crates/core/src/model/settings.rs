//! The choices of a migration, from `tf2kcc.toml` and the flags.

use std::collections::BTreeMap;

use serde::Deserialize;
use wildmatch::WildMatch;

use crate::model::departure::Departures;
use crate::model::filter::{Candidate, Filter, Selector};

#[derive(Clone, Debug)]
pub struct Settings {
    pub kcc_version: semver::Version,
    pub filter: Filter,
    pub departures: Departures,
    pub namespaces: Namespaces,
    pub references: References,
    pub iam: Iam,
    pub naming: Naming,
    pub name_prefix: String,
    pub layout: Layout,
    /// Whether each folder of `manifests/` builds alone. None leaves that to the layout and the folder.
    pub units: Option<bool>,
    /// By the name of a base: patterns for the states that are overlays on it.
    pub overlays: BTreeMap<String, Vec<String>>,
    /// Added to every generated object.
    pub annotations: BTreeMap<String, String>,
    pub acceptances: Vec<Acceptance>,
    /// Whether a resource is held back unless its evidence is `observed`.
    pub require_observed: bool,
    pub secret_marks: SecretMarks,
    /// Whether to fill each object's side-by-side rows, which only some reports show.
    pub side_by_side: bool,
    /// Whether to give the report the folder's plan, which only some formats show.
    pub with_plan: bool,
}

impl Settings {
    pub fn new(kcc_version: semver::Version) -> Self {
        Self {
            kcc_version,
            filter: Filter::default(),
            departures: Departures::default(),
            namespaces: Namespaces::default(),
            references: References::default(),
            iam: Iam::default(),
            naming: Naming::default(),
            name_prefix: String::new(),
            layout: Layout::default(),
            units: None,
            overlays: BTreeMap::new(),
            annotations: BTreeMap::new(),
            acceptances: Vec::new(),
            secret_marks: SecretMarks::default(),
            require_observed: false,
            side_by_side: false,
            with_plan: false,
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Namespaces {
    /// For what nothing else places. Without it, those objects state no namespace.
    pub default: Option<String>,
    /// Whether a project's resources go to a namespace of the project's name.
    pub per_project: bool,
    /// Namespaces by project ID.
    pub projects: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum References {
    #[default]
    Name,
    External,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Iam {
    #[default]
    Members,
    Grouped,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Naming {
    #[default]
    Resource,
    Address,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Layout {
    #[default]
    Service,
    Project,
    Module,
    Source,
    Flat,
}

/// Lets resources with one `review` finding into `manifests/`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Acceptance {
    pub code: String,
    /// The name of the one source that it holds in; without it, it holds in all.
    pub source: Option<String>,
    /// Patterns for addresses, with `*` and `?`.
    #[serde(default)]
    pub resources: Vec<String>,
    /// Addresses, to the letter.
    #[serde(default)]
    pub addresses: Vec<String>,
    /// Selectors, as for `include`.
    #[serde(default)]
    pub select: Vec<Selector>,
    pub reason: String,
    /// The fingerprints of the findings that were looked at. With other values it lapses.
    /// Without them, or with `*`, it is a policy, which holds whatever the values are.
    pub values: Option<Vec<String>>,
}

impl Acceptance {
    pub fn covers(&self, code: &str, candidate: Candidate) -> bool {
        self.code == code && self.selects(candidate)
    }

    pub fn selects(&self, candidate: Candidate) -> bool {
        self.source.as_ref().is_none_or(|own| own == candidate.source)
            && (self.addresses.iter().any(|own| own == candidate.address)
                || matches(&self.resources, candidate.address)
                || self.select.iter().any(|selector| selector.matches(candidate)))
    }

    pub fn is_policy(&self) -> bool {
        self.values.as_ref().is_none_or(|values| values.iter().any(|value| value == "*"))
    }

    pub fn admits(&self, fingerprint: &str) -> bool {
        self.is_policy() || self.values.iter().flatten().any(|value| value == fingerprint)
    }
}

pub fn matches(patterns: &[String], address: &str) -> bool {
    patterns.iter().any(|pattern| WildMatch::new(pattern).matches(address))
}

/// The user's word on values that tf2kcc would misjudge.
#[derive(Clone, Debug, Default)]
pub struct SecretMarks {
    pub secret: Vec<SecretKeys>,
    pub not_secret: Vec<SecretKeys>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SecretKeys {
    /// Patterns for the names of attributes, map keys and variables.
    #[serde(deserialize_with = "patterns_in_any_case")]
    keys: Vec<WildMatch>,
    /// Patterns for addresses; without them, every resource.
    resources: Option<Vec<String>>,
}

impl SecretKeys {
    pub fn applies_to(&self, address: &str) -> bool {
        self.resources.as_ref().is_none_or(|patterns| matches(patterns, address))
    }

    pub fn names(&self, key: &str) -> bool {
        self.keys.iter().any(|pattern| pattern.matches(key))
    }
}

fn patterns_in_any_case<'de, D: serde::Deserializer<'de>>(
    input: D,
) -> Result<Vec<WildMatch>, D::Error> {
    let patterns = Vec::<String>::deserialize(input)?;
    Ok(patterns.iter().map(|pattern| WildMatch::new_case_insensitive(pattern)).collect())
}

/// The verdict from which on the exit status is 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FailOn {
    Unsupported,
    Review,
    #[default]
    Blocked,
    Never,
}

impl FailOn {
    pub fn is_reached_by(self, entry: &crate::model::report::Entry) -> bool {
        use crate::model::finding::Verdict;
        let least = match self {
            Self::Unsupported => Verdict::Unsupported,
            Self::Review => Verdict::Review,
            Self::Blocked => Verdict::Blocked,
            Self::Never => return false,
        };
        entry.verdict >= least && !entry.is_ready()
    }
}

/// The formats that a report comes in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Terminal,
    Json,
    Markdown,
    Junit,
    Sarif,
    Html,
}
