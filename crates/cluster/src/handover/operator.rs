//! What a handover asks of whoever runs it, and what it tells them.

use anyhow::Result;
use semver::Version;
use tf2kcc_core::model::ledger::Ledger;
use tf2kcc_core::model::source::Source;
use tf2kcc_gcp::Client;

use crate::adoption::Results;
use crate::problem::Problem;
use crate::wave::{Wave, WaveMember};

pub trait Operator {
    /// The sources that the wave is verified against.
    fn sources(&mut self, wave: &Wave, ledger: &Ledger) -> Result<Vec<Source>>;
    /// None if GCP is waived.
    fn gcp(&self) -> Result<Option<Client>>;
    /// Those of the members still going that their present owner could not let go afterwards.
    fn unreleasable(&mut self, wave: &Wave, ledger: &Ledger) -> Vec<(usize, Problem)>;
    /// Whether so many objects may be applied to this API server.
    fn consents(&self, objects: usize, server: &str) -> Result<bool>;
    fn hear(&mut self, event: HandoverEvent, ledger: &Ledger) -> Result<()>;
    /// One object is adopted, or has failed. Nothing that goes wrong here may stop the others.
    fn hear_of_object(&self, member: &WaveMember, problem: Option<&Problem>, ledger: &Ledger);
}

/// In the order in which they can happen.
pub enum HandoverEvent<'a> {
    /// Objects in `manifests/` that the ledger does not know, and that are left out.
    UnknownObjects(&'a [String]),
    Serves {
        version: &'a Version,
        namespace: &'a str,
        server: &'a str,
    },
    Warning(&'a str),
    /// The checks are over, and the wave says what they have held back.
    Checked(&'a Wave),
    Planned(&'a Wave),
    /// Of the kustomizations, which state the objects' namespaces.
    Remark(&'a str),
    Started(&'a Wave),
    Finished {
        wave: &'a Wave,
        results: &'a Results,
        was_compared: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(tag = "ending", rename_all = "kebab-case")]
pub enum Ending {
    /// All that is selected had been adopted before.
    NothingToDo,
    /// The cluster cannot take every object, so it got none.
    Refused,
    DryRun {
        #[serde(skip)]
        is_whole: bool,
    },
    Declined,
    Ran {
        #[serde(skip)]
        is_whole: bool,
    },
}
