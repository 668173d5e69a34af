//! The sources that the ledger records.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use tf2kcc_catalog::Catalog;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::ledger::{Ledger, Owner};
use tf2kcc_core::model::source::Source;

use super::{NAMED_RESOURCES, SourceOptions};
use crate::Project;
use crate::settings_file::SettingsFile;

impl Project<'_> {
    /// Those that flags name or, without any, those that the ledger records for the owners.
    pub(crate) fn given_or_recorded<'a>(
        &self,
        owners: impl Iterator<Item = &'a Owner>,
        ledger: &Ledger,
    ) -> Result<SourceOptions> {
        let (given, root) = (&self.options.sources, self.root()?);
        let mut wanted = given.clone();
        let mut by_source: BTreeMap<&str, Vec<&Owner>> = BTreeMap::new();
        for owner in owners.filter(|_| !given.names_a_source()) {
            by_source.entry(&owner.source).or_default().push(owner);
        }
        for (name, owners) in by_source {
            match ledger.sources.get(name).and_then(|source| source.location.as_deref()) {
                Some(location) => wanted.states.push(as_flag(location, root)),
                None if name == NAMED_RESOURCES => {
                    wanted.resources.extend(owners.iter().map(|owner| owner.address.clone()))
                }
                None if tf2kcc_gcp::check_scope(name).is_ok() => {
                    wanted.scopes.push(name.to_owned())
                }
                None => {
                    return Err(hinted(
                        format!("tf2kcc.lock cannot tell where to read {name:?} again"),
                        "name the sources as you did for `migrate`, with --state or --assets",
                    ));
                }
            }
        }
        Ok(wanted)
    }

    /// As they are stored, whatever the settings say of reading GCP.
    pub(crate) fn states(&self, states: Vec<String>, catalog: &Catalog) -> Result<Vec<Source>> {
        let SourceOptions { tool, gcp, .. } = self.options.sources.clone();
        let wanted = SourceOptions { states, tool, gcp, ..SourceOptions::default() };
        wanted.load(&SettingsFile::default(), self.out.as_deref(), catalog, self.audience)
    }

    /// The states at a location of the ledger.
    pub(crate) fn states_at(&self, location: &str, catalog: &Catalog) -> Result<Vec<Source>> {
        self.states(vec![as_flag(location, self.root()?)], catalog)
    }
}

fn as_flag(location: &str, root: &Path) -> String {
    match location.starts_with("gs://") {
        true => location.to_owned(),
        false => root.join(location).to_string_lossy().into_owned(),
    }
}
