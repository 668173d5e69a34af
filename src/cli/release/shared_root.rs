//! A release from a root module that other states may run, through a copy of it.

use anyhow::Result;
use tf2kcc_terraform::Method;
use tf2kcc_terraform::backend::root_copy::{self, AfterUndo, RootCopy};
use tf2kcc_terraform::forget::Release;

use super::{ReleaseRun, Stage};
use crate::cli::Status;

impl ReleaseRun<'_> {
    /// For a TFDIR that is no tree of Terragrunt units.
    pub(super) fn release_root(&self, stage: Stage, applies: &mut Vec<String>) -> Result<Status> {
        let mut request = self.request(self.directory()?, matches!(stage, Stage::Preview))?;
        let release = Release::prepare(self.folder, &request)?;
        if release.tool.directory != request.settings.directory {
            let directory = release.tool.directory.display();
            self.console.print_raw(format!(
                "# This state runs in {directory}, its own copy of the code.\n"
            ))?;
        }
        let copy = match &release.method {
            Method::SharedCode(why) if !release.leaving.is_empty() => {
                RootCopy::of(&request.settings, self.state_file)?.map(|copy| (copy, why))
            }
            _ => None,
        };
        let Some((copy, why)) = copy else { return self.release(&release, stage, applies) };
        let (original, directory) = (copy.original.display(), copy.directory.display());
        self.console.print_raw(format!(
            "# {original} stays as it is, because {why}.\n# The edits go into {directory}, a new copy of it for this state alone.\n"
        ))?;
        if copy.is_precaution {
            self.console
                .message("If no other state runs the directory, --own-root edits it in place.");
        }
        if matches!(stage, Stage::Preview | Stage::Show) {
            request.settings.assumes_root_copy = true;
            return self.release(&Release::prepare(self.folder, &request)?, stage, applies);
        }
        copy.write()?;
        request.settings.directory.clone_from(&copy.directory);
        let outcome = Release::prepare(self.folder, &request)
            .and_then(|it| Ok((self.release(&it, stage, applies)?, !it.leaving.is_empty())));
        if let Ok((_, true)) = outcome {
            let otherwise = match copy.is_guarded {
                true => "Once the release is applied, it refuses to plan this state",
                false => "It would create the released resources again",
            };
            self.console.print(format_args!(
                "Commit {directory}, and from now on run this state there, with the same flags and variables.\nOther states stay in {original}. {otherwise}.\n"
            ))?;
        } else {
            copy.delete_if_unedited()?;
        }
        outcome.map(|(status, _)| status)
    }

    pub(super) fn settle_root_copy(&self) -> Result<()> {
        let settings = self.request(self.directory()?, false)?.settings;
        match root_copy::after_undo(&settings, self.state_file)? {
            None => Ok(()),
            Some(AfterUndo::Deleted(directory)) => self.console.print(format_args!(
                "The state never came to need {}, so that copy has been deleted.\n",
                directory.display()
            )),
            Some(AfterUndo::Kept { directory, unguard }) => self.console.print(format_args!(
                "The state still runs in {}. To return to the shared code afterwards, {}delete that copy.\n",
                directory.display(),
                unguard.map(|it| format!("run:\n  {it}\nThen ")).unwrap_or_default()
            )),
        }
    }
}
