//! The source flags that the ledger stands for.

use std::collections::BTreeMap;

use anyhow::Result;
use tf2kcc_cluster::wave::Wave;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::ledger::{Ledger, Owner};
use tf2kcc_core::model::source::Source;

use super::HandoverContext;
use crate::cli::sources::{NAMED_RESOURCES, SourceArgs};

/// Those that flags name or, without any, those that the ledger records for the wave.
pub fn load(context: &HandoverContext, wave: &Wave, ledger: &Ledger) -> Result<Vec<Source>> {
    let mut args = context.source_args.clone();
    if !args.names_a_source() {
        let mut by_source: BTreeMap<&str, Vec<&Owner>> = BTreeMap::new();
        for owner in wave.owners(ledger) {
            by_source.entry(&owner.source).or_default().push(owner);
        }
        for (name, owners) in by_source {
            add_source(&mut args, name, &owners, ledger, context)?;
        }
    }
    args.load(context.config, Some(context.root), context.catalog, context.console)
}

fn add_source(
    args: &mut SourceArgs,
    name: &str,
    owners: &[&Owner],
    ledger: &Ledger,
    context: &HandoverContext,
) -> Result<()> {
    match ledger.sources.get(name).and_then(|source| source.location.as_deref()) {
        Some(url) if url.starts_with("gs://") => args.state.push(url.to_owned()),
        Some(path) => args.state.push(context.root.join(path).to_string_lossy().into_owned()),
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
    Ok(())
}
