//! The two pure jobs: a migration's files and report from sources, and a folder's report.

mod acceptance;
mod assembly;
mod departures;
mod doubts;
mod existing;
mod following;
mod forecast;
mod judgement;
mod ledger_update;
mod migrate;
mod source_names;
mod synced;
mod unsourced;
mod verified;
mod verify;

use tf2kcc_catalog::Catalog;

use crate::estate::Estate;
use crate::model::plan::Plan;
use crate::model::settings::Settings;
use crate::output::folder::Folder;
use crate::verify::Verifier;
use crate::verify::directory::Directory;
pub use assembly::bare_entry;
pub use following::{Observation, observe};
pub use forecast::{DueState, Foreteller, ReleaseForecast};
pub use migrate::holds::relocate;
pub use migrate::{Migration, migrate};
pub use synced::{count_as_open, faults, sync_error, unsafe_to_sync};
pub use verify::verify;

/// What both jobs work from, besides the sources.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub catalog: &'a Catalog,
    pub settings: &'a Settings,
    pub folder: &'a Folder,
}

/// What a report says that neither the sources nor the folder can tell.
#[derive(Clone, Copy, Default)]
pub struct Witnesses<'a> {
    pub foreteller: Option<Foreteller<'a>>,
    pub rehearsed: &'a [crate::model::rehearsal::Rehearsed],
}

impl<'a> Job<'a> {
    fn verifier(self, estate: &'a Estate, directory: &'a Directory<'a>) -> Verifier<'a> {
        Verifier { catalog: self.catalog, settings: self.settings, vault: &estate.vault, directory }
    }

    fn plan_of(self, folder: &Folder) -> Option<Plan> {
        let is_due = self.settings.with_plan && !folder.ledger.resources.is_empty();
        is_due.then(|| crate::plan::of(folder, self.catalog))
    }
}

#[cfg(test)]
mod tests;
