//! What exists today, as Terraform states and live GCP tell it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Map, Value};
use tf2kcc_catalog::restatement::{Restated, Restatement};
use tf2kcc_catalog::template::{self, PLACES};
use tf2kcc_catalog::value::is_zero;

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
    /// What the state has, once `attributes` are those of another type.
    pub original: Option<Box<Original>>,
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

/// Of a resource whose type has a [`Restatement`].
#[derive(Clone, Debug)]
pub struct Original {
    pub attributes: Attributes,
    /// The paths of the settings that the other type's attributes lack.
    pub left_over: Vec<String>,
}

impl Resource {
    /// Gives a state's resource the attributes that its mapping reads. Doing it again changes nothing.
    pub fn normalize(&mut self) {
        if !self.skipped && !self.live {
            self.take_places_from_id();
            self.restate();
        }
    }

    /// Some types store no place that was left to the provider's settings.
    fn take_places_from_id(&mut self) {
        for (name, template) in PLACES {
            let is_blank = self.attributes.get(name).is_some_and(is_zero);
            let id = self.attributes.get("id").and_then(Value::as_str).filter(|_| is_blank);
            let place = id.and_then(|id| {
                let in_path = template::render(template, |_| Some(id.into()));
                in_path.or_else(|| short_zone(id).filter(|_| name == "zone"))
            });
            self.attributes.extend(place.map(|it| (name.to_owned(), it.into())));
        }
    }

    fn restate(&mut self) {
        let is_due = self.original.is_none() && !self.attributes.is_empty();
        let Some(restatement) = Restatement::of(&self.terraform_type).filter(|_| is_due) else {
            return;
        };
        let Restated { attributes, left_over } = restatement.apply(&self.attributes);
        let attributes = std::mem::replace(&mut self.attributes, attributes);
        self.original = Some(Box::new(Original { attributes, left_over }));
        let marked = Vec::from_iter(self.sensitive.iter().flat_map(|it| restatement.places_of(it)));
        self.sensitive.extend(marked);
    }
}

/// Of an ID such as `acme/europe-west1-b/disk/policy`.
fn short_zone(id: &str) -> Option<String> {
    let zone = id.split('/').nth(1).filter(|_| !id.starts_with("projects/"))?;
    let (region, letter) = zone.rsplit_once('-')?;
    (letter.len() == 1 && region.ends_with(|it: char| it.is_ascii_digit())).then(|| zone.to_owned())
}

/// Whether the type stands for nothing outside the state.
pub fn is_helper(terraform_type: &str) -> bool {
    matches!(terraform_type, "null_resource" | "terraform_data")
        || ["random_", "time_"].iter().any(|start| terraform_type.starts_with(start))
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
