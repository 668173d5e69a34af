//! What Config Connector's real controller did with the project's probes of each kind.
//!
//! `cargo xtask probe` writes `evidence.json`; `docs/probes.md` has the method.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::Catalog;
use crate::model::{Mapping, ReleaseGap};

pub type Observations = BTreeMap<String, Observation>;

/// Paths in an API's answer, each with the attribute of the block that it is in; `""` is the resource.
pub type ApiSettings = BTreeMap<String, String>;

static NO_SETTINGS: ApiSettings = ApiSettings::new();

static OBSERVATIONS: LazyLock<Observations> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../evidence.json")).expect("`cargo xtask probe` writes it")
});

/// What a verdict rests on, from weakest to strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Evidence {
    /// Nothing is known of what its controller does.
    Unread,
    /// Its controller's source has been read.
    Read,
    /// Its controller has adopted the probes as their verdicts said.
    Observed,
}

impl Evidence {
    pub fn name(self) -> &'static str {
        match self {
            Self::Unread => "unread",
            Self::Read => "read",
            Self::Observed => "observed",
        }
    }
}

/// The probes of one kind.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Observation {
    /// The [`Catalog::digest`] of the facts that were in force.
    pub facts: String,
    /// The revision of the discovery document that they were made from.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub discovery: String,
    /// How many were `equal` or `review`, and were adopted cleanly.
    pub clean: usize,
    /// Those that were `equal` or `review` and were not, with what happened.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub wrong: BTreeMap<String, String>,
    /// The mappings that have no probe in either count, with the reason.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub unjudged: BTreeMap<String, String>,
    /// By mapping: the API's settings that no attribute holds, and that adoption may clear. A
    /// mapping that writes whole resources has an entry if its API publishes a schema.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub clears: BTreeMap<String, ApiSettings>,
}

impl Mapping {
    pub fn evidence(&self) -> Evidence {
        match self.why_unobserved() {
            _ if self.omitted.is_none() => Evidence::Unread,
            _ if matches!(self.release_gap, Some(ReleaseGap::NoKind { .. })) => Evidence::Unread,
            Some(_) => Evidence::Read,
            None => Evidence::Observed,
        }
    }

    pub fn observation(&self) -> Option<&'static Observation> {
        OBSERVATIONS.get(&self.kind)
    }

    /// The API's settings that no provider has, and that adoption may clear. None if it may clear
    /// any, and they cannot be listed.
    pub fn cleared_api_fields(&self) -> Option<&'static ApiSettings> {
        let listed = self.observation().and_then(|it| it.clears.get(&self.name));
        match listed {
            _ if self.clears_unknown && self.release_gap.is_some() => None,
            None if self.clears_unknown => None,
            _ => Some(listed.unwrap_or(&NO_SETTINGS)),
        }
    }

    /// What a probe of its kind has shown against the catalog.
    pub fn contradiction(&self) -> Option<String> {
        self.observation()?.contradiction()
    }

    /// None if it is `observed`.
    pub fn why_unobserved(&self) -> Option<String> {
        self.why_unobserved_by(self.observation())
    }

    pub fn why_unobserved_by(&self, observation: Option<&Observation>) -> Option<String> {
        if self.omitted.is_none() {
            return Some("its controller has not been read".into());
        }
        if self.release_gap.is_some() {
            return Some("the target release's controller is not the one that was probed".into());
        }
        let Some(observation) = observation else { return Some("it has not been probed".into()) };
        observation.contradiction().or_else(|| observation.unjudged.get(&self.name).cloned())
    }
}

impl Observation {
    fn contradiction(&self) -> Option<String> {
        let (probe, outcome) = self.wrong.first_key_value()?;
        Some(format!("the probe {probe} {outcome}"))
    }
}

impl Catalog {
    /// The weakest of its mappings', for an object of which nothing more is known.
    pub fn evidence_of_kind(&self, kind: &str) -> Evidence {
        self.mappings_of_kind(kind).map(Mapping::evidence).min().unwrap_or(Evidence::Unread)
    }

    /// A digest of all that the catalog says of a kind, but for its wording.
    pub fn digest(&self, kind: &str) -> String {
        let mut facts = Sha256::new_with_prefix(&self.index.kcc_version);
        for mut mapping in self.mappings_of_kind(kind).cloned() {
            for hazard in &mut mapping.hazards {
                (hazard.message, hazard.fix, hazard.source) = Default::default();
            }
            facts.update(serde_json::to_vec(&mapping).expect("a mapping has only text as keys"));
        }
        facts.finalize()[..6].iter().map(|byte| format!("{byte:02x}")).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_evidence_is_about_the_facts_in_force() {
        let catalog = Catalog::load(None);
        let is_stale =
            |kind: &&str| OBSERVATIONS.get(*kind).is_none_or(|it| it.facts != catalog.digest(kind));
        let stale: Vec<&str> =
            catalog.index.kinds.keys().map(String::as_str).filter(is_stale).collect();
        let kinds = stale.join("|");
        assert!(stale.is_empty(), "run `cargo xtask probe --controller DIR --kinds '{kinds}'`");
    }

    #[test]
    fn a_type_is_observed_only_if_it_was_judged_and_no_probe_of_its_kind_was_wrong() {
        let mapping = Catalog::load(None).mapping("google_pubsub_topic").unwrap().clone();
        let entry = |key: &str, value: &str| BTreeMap::from([(key.to_owned(), value.to_owned())]);
        let clean = Observation { clean: 3, ..Observation::default() };
        let wrong = Observation { wrong: entry("other.least", "fails"), ..clean.clone() };
        let unjudged = |name| Observation { unjudged: entry(name, "gRPC"), ..clean.clone() };
        let why = |observation: &Observation| mapping.why_unobserved_by(Some(observation));
        assert_eq!(why(&clean), None);
        assert_eq!(why(&unjudged("other")), None);
        assert_eq!(why(&unjudged(&mapping.name)).unwrap(), "gRPC");
        assert_eq!(why(&wrong).unwrap(), "the probe other.least fails");
        assert!(mapping.why_unobserved_by(None).is_some());
        let unread = Mapping { omitted: None, ..mapping.clone() };
        assert_eq!(unread.evidence(), Evidence::Unread);
    }
}
