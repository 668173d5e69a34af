//! A wave's sources, and their code.

use anyhow::Result;
use tf2kcc_cluster::wave::Wave;
use tf2kcc_core::model::ledger::Ledger;
use tf2kcc_core::model::report::SourceSummary;
use tf2kcc_core::model::source::Source;
use tf2kcc_core::output::layout::REPORT;

use super::HandoverContext;
use crate::cli::recorded_sources::or_recorded;
use crate::cli::release::forecast::{self, KnownCode};
use crate::cli::terraform_dirs::TerraformDirs;

/// Those that flags name or, without any, those that the ledger records for the wave.
pub fn load(context: &HandoverContext, wave: &Wave, ledger: &Ledger) -> Result<Vec<Source>> {
    let args = or_recorded(context.source_args, wave.owners(ledger), ledger, context.root)?;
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
