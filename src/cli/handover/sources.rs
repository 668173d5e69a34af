//! A wave's sources, and their code.

use anyhow::Result;
use tf2kcc_cluster::wave::Wave;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::ledger::Ledger;
use tf2kcc_core::model::source::Source;

use super::HandoverContext;
use crate::cli::recorded_sources::or_recorded;
use crate::cli::release::forecast::{self, KnownCode};
use crate::cli::terraform_dirs::TerraformDirs;

/// Those that flags name or, without any, those that the ledger records for the wave.
pub fn load(context: &HandoverContext, wave: &Wave, ledger: &Ledger) -> Result<Vec<Source>> {
    let args = or_recorded(context.source_args, wave.owners(ledger), ledger, context.root)?;
    args.load(context.config, Some(context.root), context.catalog, context.console)
}

/// Where flags and settings name no directory, the one that the ledger has for the state counts.
pub fn code(
    context: &HandoverContext,
    sources: &[Source],
    wave: &Wave,
    ledger: &Ledger,
) -> Result<KnownCode> {
    let HandoverContext { root, console, .. } = *context;
    let states = forecast::of_wave(sources, wave, ledger);
    let mut directories =
        TerraformDirs::new(&context.terraform_dirs, context.config)?.pair(&states, root);
    for (state, directory) in states.iter().zip(&mut directories).filter(|(_, it)| it.is_none()) {
        let outlook = ledger.sources.get(&state.name).and_then(|source| source.release.as_ref());
        let Some(recorded) = outlook.map(|outlook| root.join(&outlook.directory)) else { continue };
        if !recorded.is_dir() {
            return Err(hinted(
                format!(
                    "the code of {} is no longer in {}, so its release cannot be checked",
                    state.name,
                    recorded.display()
                ),
                "name it with --terraform-dir STATE=DIR, or give --allow-unreleasable",
            ));
        }
        *directory = Some(recorded);
    }
    Ok(KnownCode::new(&states, &directories, root, context.release.clone(), console))
}
