//! The source flags that the ledger stands for.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::ledger::{Ledger, Owner};

use super::sources::{NAMED_RESOURCES, SourceArgs};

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
            Some(url) if url.starts_with("gs://") => args.state.push(url.to_owned()),
            Some(path) => args.state.push(root.join(path).to_string_lossy().into_owned()),
            None if name == NAMED_RESOURCES => {
                args.resource.extend(owners.iter().map(|owner| owner.address.clone()))
            }
            None if tf2kcc_gcp::check_scope(name).is_ok() => args.scope.push(name.to_owned()),
            None => {
                return Err(hinted(
                    format!("the ledger cannot tell where to read {name:?} again"),
                    "name the wave's sources as you did for `migrate`, with --state or --assets",
                ));
            }
        }
    }
    Ok(args)
}
