//! `tf2kcc release --undo`, and the Terraform half of `rollback`.

use std::path::Path;

use anyhow::Result;
use tf2kcc_core::model::ledger::Ledger;
use tf2kcc_core::output::lock::FolderLock;
use tf2kcc_terraform::restore::{Overrides, Restoration, Scope};

use super::messages::{NOT_WRITTEN, numbered};
use super::{ConfigFlags, ReleaseRun};
use crate::cli::Status;
use crate::cli::console::Console;

/// Works out how Terraform gets these resources back, and fails if it would not manage one of them.
pub fn restoration(
    folder: &Path,
    ledger: &Ledger,
    scope: Scope,
    flags: &ConfigFlags,
    state_file: Option<&Path>,
    settings_file: Option<&Path>,
) -> Result<Restoration> {
    // A tree is no unit: each of those is where the folder has recorded.
    let is_tree = |it: &&Path| {
        tf2kcc_terraform::backend::tree(it, flags.tool.as_deref()).is_ok_and(|it| !it.is_empty())
    };
    let overrides = Overrides {
        directory: flags.config.as_deref().filter(|it| !is_tree(it)),
        program: flags.tool.as_deref(),
        state_file,
        secret_marks: &super::secret_marks(settings_file, folder)?,
    };
    Restoration::prepare(folder, ledger, scope, overrides)
}

pub fn show(restoration: &Restoration, console: Console) -> Result<()> {
    restoration.warnings.iter().for_each(|warning| console.warning(warning));
    console.print_raw(&restoration.diff)
}

/// The caller saves the ledger.
pub fn carry_out(
    restoration: &Restoration,
    ledger: &mut Ledger,
    lock: &FolderLock,
    console: Console,
) -> Result<()> {
    let count = restoration.instances;
    if count == 0 {
        return Ok(());
    }
    restoration.write(lock)?;
    restoration.update(ledger);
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
        let program = self.flags.directory.tool.as_deref();
        let overrides = Overrides {
            directory: Some(directory),
            program,
            state_file: self.state_file,
            secret_marks: &self.configured.secret_marks,
        };
        let restoration =
            Restoration::prepare(self.folder, &ledger, Scope::Undo(source), overrides)?;
        if restoration.instances == 0 {
            console.message(format_args!("Nothing has been released from {source:?}."));
            return Ok(());
        }
        show(&restoration, console)?;
        if !write {
            console.message(NOT_WRITTEN);
            return Ok(());
        }
        carry_out(&restoration, &mut ledger, lock, console)?;
        ledger.save(self.folder)?;
        console.warning("Config Connector still manages these too. `tf2kcc rollback` ends that.");
        Ok(())
    }
}
