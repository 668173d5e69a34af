//! How far each resource has come: its verdict, its acceptances and its phase in one word.

use serde::Serialize;
use tf2kcc_core::model::finding::Verdict;
use tf2kcc_core::model::ledger::Phase;
use tf2kcc_core::model::report::Entry;

use super::text::counted;

/// The worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Progress {
    Blocked,
    Review,
    Unsupported,
    Accepted,
    Equal,
    HandedOver,
    Skipped,
}

impl Progress {
    /// An open finding outweighs a phase: what is adopted can still be blocked.
    pub fn of(entry: &Entry) -> Self {
        match entry.verdict {
            Verdict::Skipped => Self::Skipped,
            Verdict::Unsupported => Self::Unsupported,
            Verdict::Blocked => Self::Blocked,
            _ if !entry.is_ready() => Self::Review,
            _ if entry.phase >= Some(Phase::Adopted) => Self::HandedOver,
            Verdict::Review => Self::Accepted,
            Verdict::Equal => Self::Equal,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Blocked => "blocked",
            Self::Review => "review",
            Self::Unsupported => "unsupported",
            Self::Accepted => "accepted",
            Self::Equal => "equal",
            Self::HandedOver => "handed over",
            Self::Skipped => "skipped",
        }
    }

    pub fn is_done(self) -> bool {
        matches!(self, Self::Accepted | Self::Equal | Self::HandedOver)
    }
}

/// Skipped resources are no part of the migration, so they do not count.
pub fn headline<'a>(entries: impl Iterator<Item = &'a Entry> + Clone) -> String {
    let counting = entries.map(Progress::of).filter(|progress| *progress != Progress::Skipped);
    let done = counting.clone().filter(|progress| progress.is_done()).count();
    format!("{done} of {} ready or handed over", counted(counting.count(), "resource"))
}
