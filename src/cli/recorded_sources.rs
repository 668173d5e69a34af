//! The source flags that the ledger stands for.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use tf2kcc_catalog::Catalog;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::ledger::{Ledger, Owner};
use tf2kcc_core::model::source::Source;

use super::console::Console;
use super::sources::{NAMED_RESOURCES, SourceArgs};
use crate::settings_file::SettingsFile;

/// `given` if it names a source. Else with those that the ledger in `root` records for the owners.
pub fn or_recorded<'a>(
    given: &SourceArgs,
    owners: impl Iterator<Item = &'a Owner>,
    ledger: &Ledger,
    root: &Path,
) -> Result<SourceArgs> {
    let mut args = given.clone();
    let mut by_source: BTreeMap<&str, Vec<&Owner>> = BTreeMap::new();
    for owner in owners.filter(|_| !given.names_a_source()) {
        by_source.entry(&owner.source).or_default().push(owner);
    }
    for (name, owners) in by_source {
        match ledger.sources.get(name).and_then(|source| source.location.as_deref()) {
            Some(location) => args.state.push(as_flag(location, root)),
            None if name == NAMED_RESOURCES => {
                args.resource.extend(owners.iter().map(|owner| owner.address.clone()))
            }
            None if tf2kcc_gcp::check_scope(name).is_ok() => args.scope.push(name.to_owned()),
            None => {
                return Err(hinted(
                    format!("the ledger cannot tell where to read {name:?} again"),
                    "name the sources as you did for `migrate`, with --state or --assets",
                ));
            }
        }
    }
    Ok(args)
}

/// The states at a location of the ledger. Of `given`, only the ways to read count.
pub fn read(
    location: &str,
    given: &SourceArgs,
    root: &Path,
    catalog: &Catalog,
    console: Console,
) -> Result<Vec<Source>> {
    let (state, tool, gcp) = (vec![as_flag(location, root)], given.tool.clone(), given.gcp.clone());
    let args = SourceArgs { state, tool, gcp, ..SourceArgs::default() };
    args.load(&SettingsFile::default(), Some(root), catalog, console)
}

fn as_flag(location: &str, root: &Path) -> String {
    match location.starts_with("gs://") {
        true => location.to_owned(),
        false => root.join(location).to_string_lossy().into_owned(),
    }
}
