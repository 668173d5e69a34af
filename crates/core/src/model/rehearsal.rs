//! What the user's own controller did with a resource in a rehearsal.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::finding::Finding;

/// From harmless to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RehearsalOutcome {
    Untouched,
    Label,
    NotJudged,
    Fails,
    Changes,
    Creates,
}

impl RehearsalOutcome {
    pub const ALL: [Self; 6] =
        [Self::Untouched, Self::Label, Self::NotJudged, Self::Fails, Self::Changes, Self::Creates];

    pub fn name(self) -> &'static str {
        match self {
            Self::Untouched => "untouched",
            Self::Label => "label",
            Self::NotJudged => "not-judged",
            Self::Fails => "fails",
            Self::Changes => "changes",
            Self::Creates => "creates",
        }
    }

    pub fn is_clean(self) -> bool {
        self <= Self::Label
    }

    /// Whether the controller was seen to do harm, or to fail.
    pub fn is_fault(self) -> bool {
        self >= Self::Fails
    }
}

/// In a report's entry: the worst of its objects. Its findings have the values and the messages.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RehearsalSummary {
    pub outcome: RehearsalOutcome,
    /// Paths in the API's spelling, or actions such as `(delete)`.
    pub changes: Vec<String>,
    /// The release that the controller named in its requests.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub controller: Option<semver::Version>,
}

/// In the ledger: an object's last rehearsal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RehearsalRecord {
    pub outcome: RehearsalOutcome,
    /// Of the manifest. A clean outcome says nothing of one with another digest.
    pub digest: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub controller: Option<semver::Version>,
}

/// What a rehearsal has shown of one cloud resource.
pub struct Rehearsed {
    /// Its identity.
    pub resource: String,
    pub record: RehearsalRecord,
    pub findings: Vec<Finding>,
}

/// Of what an object states. Its layout, its comments and its namespace do not count.
pub fn digest(manifest: &Value) -> String {
    let mut manifest = manifest.clone();
    manifest.get_mut("metadata").and_then(Value::as_object_mut).map(|it| it.remove("namespace"));
    manifest.sort_all_objects();
    crate::digest::of_text(&manifest.to_string())
}

impl RehearsalRecord {
    /// What stands after this rehearsal. One that could not judge does not clear a fault.
    pub fn after(self, earlier: Option<Self>) -> Self {
        let is_open = self.outcome == RehearsalOutcome::NotJudged;
        earlier.filter(|earlier| is_open && earlier.outcome.is_fault()).unwrap_or(self)
    }

    /// What stands after two branches are merged: the worst that is new, else the first side's.
    pub fn joined<'a>(base: Option<&Self>, sides: [Option<&'a Self>; 2]) -> Option<&'a Self> {
        let rank = |it: &&Self| (Some(*it) != base, Some(it.outcome).filter(|it| !it.is_clean()));
        sides.into_iter().flatten().rev().max_by_key(rank)
    }
}

pub mod codes {
    crate::model::finding::codes! {
        CHANGES = "rehearsal-changes", Blocked,
            "In a rehearsal, the controller tried to write another value than the resource has.",
            "Make the manifest state what GCP has, as `migrate --refresh` does, or leave the resource with Terraform. Then rehearse again.";
        CREATES = "rehearsal-creates", Blocked,
            "In a rehearsal, the controller tried to create a resource.",
            "Check that the manifest's ID, location and project name a resource that exists. Then rehearse again.";
        FAILS = "rehearsal-fails", Blocked,
            "In a rehearsal, the object was refused, or the controller failed on it.",
            "Correct what the message names, or leave the resource with Terraform. Then rehearse again.";
        NOT_JUDGED = "rehearsal-not-judged", Review,
            "A rehearsal could not show what the controller would do.",
            "Correct what the message names and rehearse again, or hand it over with `--accept-rehearsal not-judged`.";
    }
}

#[cfg(test)]
mod tests {
    use super::RehearsalOutcome::{Changes, Fails, Label, NotJudged};
    use super::*;

    #[test]
    fn a_fault_stands_until_a_rehearsal_judges_anew() {
        let record = |outcome| RehearsalRecord { outcome, digest: String::new(), controller: None };
        for (earlier, new, standing) in [
            (Changes, NotJudged, Changes),
            (Changes, Label, Label),
            (Changes, Fails, Fails),
            (Label, NotJudged, NotJudged),
        ] {
            assert_eq!(record(new).after(Some(record(earlier))).outcome, standing);
        }
    }

    #[test]
    fn a_merge_keeps_a_fault_unless_one_branch_has_passed_since() {
        let [passed, failed] = [Label, Changes].map(|outcome| RehearsalRecord {
            outcome,
            digest: String::new(),
            controller: None,
        });
        let (passed, failed) = (Some(&passed), Some(&failed));
        for (base, sides, standing) in [
            (None, [None, failed], failed),
            (None, [passed, failed], failed),
            (passed, [passed, failed], failed),
            (failed, [failed, passed], passed),
        ] {
            assert_eq!(RehearsalRecord::joined(base, sides), standing);
        }
    }
}
