//! The two pure jobs: a migration's files and report from sources, and a folder's report.

mod acceptance;
mod assembly;
mod departures;
mod doubts;
mod existing;
mod following;
mod judgement;
mod ledger_update;
mod migrate;
mod source_names;
mod synced;
mod unsourced;
mod verify;

use tf2kcc_catalog::Catalog;

use crate::model::settings::Settings;
use crate::output::folder::Folder;
pub use following::{Observation, observe};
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

#[cfg(test)]
mod tests;
