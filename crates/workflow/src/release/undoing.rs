//! Takes one state's releases back. The cluster keeps its objects.

use std::path::Path;

use anyhow::Result;
use tf2kcc_terraform::backend::root_copy;
use tf2kcc_terraform::forget::ReleaseRequest;
use tf2kcc_terraform::restore::{Overrides, Restoration, Scope};

use super::{ReleaseEvent, ReleaseRun, Restored};

impl ReleaseRun<'_> {
    pub(super) fn undo(
        &mut self,
        request: &ReleaseRequest,
        directory: &Path,
    ) -> Result<Result<()>> {
        let mut ledger = self.project.ledger()?;
        let source = match request.choose_source(self.root, &ledger) {
            Ok(source) => source,
            Err(why) => return Ok(Err(why)),
        };
        let overrides = Overrides {
            directory: Some(directory),
            program: request.settings.program.as_deref(),
            state_file: request.state_file,
            secret_marks: &request.settings.secret_marks,
        };
        let restoration =
            &Restoration::prepare(self.root, &ledger, Scope::Undo(&source), overrides)?;
        if restoration.instances == 0 {
            (self.tell)(ReleaseEvent::NothingToUndo(&source))?;
        } else {
            (self.tell)(ReleaseEvent::UndoDrafted {
                restoration,
                is_written: self.lock.is_some(),
            })?;
            if let Some(lock) = self.lock {
                restoration.write(lock)?;
                restoration.update(&mut ledger);
                ledger.save(self.root)?;
                (self.tell)(ReleaseEvent::Undone(restoration))?;
            }
            self.outcome.undone.push(Restored::of(restoration, self.lock.is_some()));
        }
        if self.lock.is_some()
            && let Some(settled) = root_copy::after_undo(&request.settings, request.state_file)?
        {
            (self.tell)(ReleaseEvent::CopySettled(&settled))?;
        }
        Ok(Ok(()))
    }
}
