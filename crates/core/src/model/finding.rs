//! Findings, and the verdicts that they add up to.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;
pub use tf2kcc_catalog::model::Severity;

/// The ID of the one finding that a read of GCP takes away.
pub const NEEDS_REFRESH: &str = "needs-refresh";

/// The answer for one resource, from harmless to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Skipped,
    Equal,
    Unsupported,
    Review,
    Blocked,
}

impl Verdict {
    pub const ALL: [Self; 5] =
        [Self::Equal, Self::Review, Self::Blocked, Self::Unsupported, Self::Skipped];

    /// The verdict of a converted resource. An accepted finding still makes it `review`.
    pub fn of(findings: &[Finding]) -> Self {
        match findings.iter().map(|finding| finding.severity).max() {
            None | Some(Severity::Note) => Self::Equal,
            Some(Severity::Review) => Self::Review,
            Some(Severity::Blocked) => Self::Blocked,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Skipped => "skipped",
            Self::Equal => "equal",
            Self::Unsupported => "unsupported",
            Self::Review => "review",
            Self::Blocked => "blocked",
        }
    }
}

/// A cause of findings that the engine knows. The catalog's hazards bring codes of their own.
#[derive(Debug)]
pub struct Code {
    /// Stable: scripts and acceptances name it.
    pub id: &'static str,
    pub severity: Severity,
    pub meaning: &'static str,
    pub fix: &'static str,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub code: Cow<'static, str>,
    pub severity: Severity,
    /// What would happen.
    pub message: String,
    /// What to do.
    pub fix: Cow<'static, str>,
    /// A path in the manifest (`spec.cors[0].origin`), or an attribute that has no place there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source_value: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub manifest_value: Option<Value>,
    /// For drift: what the cloud has, where `source_value` is what the state has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub live_value: Option<Value>,
    /// In a rehearsal: what the controller would write over `live_value`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sent_value: Option<Value>,
    /// The manifest's file, relative to the output folder, and the field's line in it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    /// Of a `review` finding: a digest of its values, which an acceptance must repeat.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
    /// The reason given for accepting it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accepted: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    pub file: String,
    /// From 1.
    pub line: usize,
}

impl std::fmt::Display for Location {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}:{}", self.file, self.line)
    }
}

impl Finding {
    pub fn new(code: &Code, message: impl Into<String>) -> Self {
        Self {
            code: code.id.into(),
            severity: code.severity,
            message: message.into(),
            fix: code.fix.into(),
            field: None,
            source_value: None,
            manifest_value: None,
            live_value: None,
            sent_value: None,
            location: None,
            fingerprint: None,
            accepted: None,
        }
    }

    pub fn at(self, field: impl Into<String>) -> Self {
        Self { field: Some(field.into()), ..self }
    }

    pub fn values(self, source_value: Option<Value>, manifest_value: Option<Value>) -> Self {
        Self { source_value, manifest_value, ..self }
    }

    pub fn fix(self, fix: impl Into<Cow<'static, str>>) -> Self {
        Self { fix: fix.into(), ..self }
    }

    /// Whether it keeps the resource out of `manifests/`.
    pub fn holds_back(&self) -> bool {
        self.severity > Severity::Note && self.accepted.is_none()
    }

    /// Whether these hold a resource back, and only until GCP has been read.
    pub fn await_refresh<'a>(findings: impl IntoIterator<Item = &'a Self>) -> bool {
        let mut open = findings.into_iter().filter(|it| it.holds_back()).peekable();
        open.peek().is_some() && open.all(|it| it.code == NEEDS_REFRESH)
    }
}

/// Declares codes as constants, and lists them in `ALL` for the reference.
macro_rules! codes {
    ($($name:ident = $id:literal, $severity:ident, $meaning:literal, $fix:literal;)*) => {
        $(pub const $name: &$crate::model::finding::Code = &$crate::model::finding::Code {
            id: $id,
            severity: $crate::model::finding::Severity::$severity,
            meaning: $meaning,
            fix: $fix,
        };)*
        pub const ALL: &[&$crate::model::finding::Code] = &[$($name),*];
    };
}
pub(crate) use codes;
