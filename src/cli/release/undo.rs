//! `tf2kcc release --undo`, and the Terraform half of `rollback`.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use tf2kcc_core::model::ledger::{Ledger, Phase};
use tf2kcc_core::output::lock::FolderLock;
use tf2kcc_terraform::restore::{Overrides, Restoration};

use super::messages::{NOT_WRITTEN, numbered};
use super::{ConfigFlags, ReleaseRun};
use crate::cli::Status;
use crate::cli::console::Console;

/// Gives these resources (keys of `Ledger::resources`) back to Terraform: restores the
/// configuration and writes `import` blocks for what the state has forgotten.
///
/// Call it without `write` before the cluster is touched: it shows the diff, and fails if the
/// configuration cannot be restored. Call it with `write` once the objects are gone and while the
/// saved ledger still says `released`. It passes over resources that were never released, needs
/// no flags for a release made from this folder, can be repeated, and leaves the ledger alone.
pub fn restore(
    folder: &Path,
    lock: &FolderLock,
    flags: &ConfigFlags,
    settings_file: Option<&Path>,
    identities: &BTreeSet<String>,
    write: bool,
    console: Console,
) -> Result<()> {
    // A tree is no unit: each of those is where its release has recorded.
    let is_tree = |it: &&Path| {
        tf2kcc_terraform::backend::tree(it, flags.tool.as_deref()).is_ok_and(|it| !it.is_empty())
    };
    let directory = flags.config.as_deref().filter(|it| !is_tree(it));
    let overrides = Overrides {
        directory,
        program: flags.tool.as_deref(),
        state_file: None,
        secret_marks: &super::secret_marks(settings_file, folder)?,
    };
    let restoration = Restoration::prepare(folder, &Ledger::load(folder)?, identities, overrides)?;
    if write { carry_out(&restoration, lock, console) } else { show(&restoration, console) }
}

fn show(restoration: &Restoration, console: Console) -> Result<()> {
    restoration.warnings.iter().for_each(|warning| console.warning(warning));
    console.print_raw(&restoration.diff)
}

fn carry_out(restoration: &Restoration, lock: &FolderLock, console: Console) -> Result<()> {
    let count = restoration.instances;
    if count == 0 {
        return Ok(());
    }
    restoration.write(lock)?;
    let steps = numbered(&restoration.steps);
    console.print(format_args!("To give {count} instance(s) back to Terraform:\n{steps}\n"))
}

impl ReleaseRun<'_> {
    pub(super) fn undo_all(&self, lock: &FolderLock, write: bool) -> Result<Status> {
        let units = self.units()?;
        let source_of = |directory| {
            self.request(directory, false)?.choose_source(self.folder, &Ledger::load(self.folder)?)
        };
        if units.is_empty() {
            self.undo(self.directory()?, &source_of(self.directory()?)?, lock, write)?;
        }
        for unit in &units {
            self.console.message(format_args!("== {}", unit.display()));
            match source_of(unit) {
                Ok(source) => self.undo(unit, &source, lock, write)?,
                Err(why) => self.console.message(format_args!("Passed over: {why}.")),
            }
        }
        Ok(Status::Fine)
    }

    fn undo(&self, directory: &Path, source: &str, lock: &FolderLock, write: bool) -> Result<()> {
        let (console, mut ledger) = (self.console, Ledger::load(self.folder)?);
        let released = ledger.resources.iter().filter(|(_, record)| {
            record.is_released() && record.owners.iter().any(|it| it.source == source)
        });
        let identities: BTreeSet<_> = released.map(|(identity, _)| identity.clone()).collect();
        if identities.is_empty() {
            console.message(format_args!("Nothing has been released from {source:?}."));
            return Ok(());
        }
        let program = self.flags.directory.tool.as_deref();
        let overrides = Overrides {
            directory: Some(directory),
            program,
            state_file: self.state_file,
            secret_marks: &self.configured.secret_marks,
        };
        let restoration = Restoration::prepare(self.folder, &ledger, &identities, overrides)?;
        show(&restoration, console)?;
        if !write {
            console.message(NOT_WRITTEN);
            return Ok(());
        }
        carry_out(&restoration, lock, console)?;
        identities.iter().for_each(|identity| ledger.set_phase(identity, Phase::Adopted));
        ledger.releases.remove(source);
        ledger.save(self.folder)?;
        console.warning("Config Connector still manages these too. `tf2kcc rollback` ends that.");
        Ok(())
    }
}
