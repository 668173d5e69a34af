//! What exists today, as Terraform states and live GCP tell it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Map, Value};

use crate::model::finding::{Finding, Location};
use crate::model::ledger::ReleaseOutlook;

/// A resource's values in the Google provider's shape, whichever source they came from.
pub type Attributes = Map<String, Value>;

/// One state, scope or inventory.
#[derive(Clone, Debug, Default)]
pub struct Source {
    /// Names it in reports and in the ledger.
    pub name: String,
    /// What `--state` would take to read it again. Standard input and live sources have none.
    pub location: Option<String>,
    pub lineage: Option<String>,
    /// Grows with each change of a state. Only its raw form has it.
    pub serial: Option<u64>,
    pub terraform_version: Option<String>,
    /// Whether a resource that it does not list is known to be gone from it. `--resource` is not.
    pub exhaustive: bool,
    pub resources: Vec<Resource>,
    /// Remarks on the source as a whole.
    pub notes: Vec<String>,
    /// The states that it reads through `terraform_remote_state`.
    pub reads: Vec<RemoteRead>,
    /// A digest of its outputs, if it has any. It is never stored: they may be secrets.
    pub outputs: Option<String>,
    /// Only from `state::parse_whole`: its data sources, and its outputs as it stores them.
    pub data_sources: Vec<Resource>,
    pub stored_outputs: Value,
    pub code: Option<SourceCode>,
    /// What the run has foretold of its release.
    pub release: Option<ReleaseOutlook>,
}

/// Where a state's Terraform code is.
#[derive(Clone, Debug)]
pub struct SourceCode {
    pub directory: PathBuf,
    /// The same, as seen from the output folder.
    pub location: String,
    /// If the user has named the directory: its blocks, by their addresses without keys.
    pub declarations: Option<Arc<BTreeMap<String, Location>>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RemoteRead {
    /// A `gs://` URL, or what else the backend calls the state.
    pub place: String,
    /// Whether `place` is a path from the reader's directory.
    pub is_local: bool,
    /// As [`Source::outputs`], of what was read.
    pub outputs: Option<String>,
}

/// A managed instance or a live resource: one entry of the report.
#[derive(Clone, Debug, Default)]
pub struct Resource {
    /// The Terraform instance address, or the full resource name.
    pub address: String,
    /// The module's address, keys included; empty in the root module and for live resources.
    pub module: String,
    /// The Terraform type, for live resources too.
    pub terraform_type: String,
    pub attributes: Attributes,
    /// The attributes that the state marks as sensitive: dotted paths without list indexes.
    pub sensitive: Vec<String>,
    /// The text values at exactly those marks, of other providers' resources too. They are sealed with the rest.
    pub marked_values: Vec<String>,
    /// Whether the values came from the API alone, so that an absent one is known to be unset.
    pub live: bool,
    /// Whether a state's values have been brought up to what the API gave.
    pub refreshed: bool,
    /// What the state itself had, if GCP has answered a read of it in this run.
    pub before_refresh: Option<Box<Resource>>,
    /// The attributes in its block's `ignore_changes`, as dotted paths without indexes. None if
    /// its code is not known.
    pub ignored: Option<Vec<String>>,
    /// Whether it is left out as `skipped`; `findings` says why.
    pub skipped: bool,
    /// What the reader found. A resource with a finding and no attributes is not converted.
    pub findings: Vec<Finding>,
}

/// What tells a state's path from another's, in lower case: `envs/prod/terraform.tfstate` and
/// `envs-prod.json` both give `envs` and `prod`.
pub fn path_words(path: &str) -> Vec<String> {
    let path = path.strip_prefix("gs://").and_then(|it| it.split_once('/')).map_or(path, |it| it.1);
    let path = path.replace("terraform.tfstate.d", "").to_ascii_lowercase();
    let words = path.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty());
    let mut words: Vec<String> = words.map(str::to_owned).collect();
    let is_usual =
        |word: &mut String| ["json", "tfstate", "terraform", "default"].contains(&&**word);
    while words.pop_if(is_usual).is_some() {}
    words
}
