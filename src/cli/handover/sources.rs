//! The source flags that the ledger stands for, and the code of those sources.

use std::collections::BTreeMap;

use anyhow::Result;
use tf2kcc_cluster::wave::Wave;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::ledger::{Ledger, Owner};
use tf2kcc_core::model::report::SourceSummary;
use tf2kcc_core::model::source::Source;
use tf2kcc_core::output::layout::REPORT;

use super::HandoverContext;
use crate::cli::release::forecast::{self, KnownCode};
use crate::cli::sources::{NAMED_RESOURCES, SourceArgs};
use crate::cli::terraform_dirs::TerraformDirs;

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

/// Where flags and settings name no directory, the one that `migrate` was given counts.
pub fn code(
    context: &HandoverContext,
    sources: &[Source],
    wave: &Wave,
    ledger: &Ledger,
) -> Result<KnownCode> {
    #[derive(Default, serde::Deserialize)]
    struct ReportedSources {
        sources: Vec<SourceSummary>,
    }
    let HandoverContext { root, console, .. } = *context;
    let report = tf2kcc_core::files::read_text(&root.join(REPORT)).unwrap_or_default();
    let reported: ReportedSources = serde_json::from_str(&report).unwrap_or_default();
    let states = forecast::of_wave(sources, wave, ledger);
    let mut directories =
        TerraformDirs::new(&context.terraform_dirs, context.config)?.pair(&states, root);
    for (state, directory) in states.iter().zip(&mut directories).filter(|(_, it)| it.is_none()) {
        let summary = reported.sources.iter().find(|summary| summary.name == state.name);
        let recorded = summary.and_then(|summary| Some(root.join(summary.terraform_dir.as_ref()?)));
        *directory = recorded.filter(|directory| directory.is_dir());
    }
    Ok(KnownCode::new(&states, &directories, root, context.release.clone(), console))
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
