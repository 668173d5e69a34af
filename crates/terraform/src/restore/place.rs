//! Where a state and its code are in this checkout.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use tf2kcc_core::files;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::forgetting::Mismatch;
use tf2kcc_core::model::ledger::{Ledger, SourceRecord};

use super::Overrides;
use crate::directories::has_code;
use crate::history::History;
use crate::root::Root;
use crate::settings::ReleaseSettings;
use crate::snapshot::Snapshot;

pub struct Place {
    pub settings: ReleaseSettings,
    /// It has no instances if its state cannot be read.
    pub root: Root,
    /// Why the state cannot tell what it has.
    pub failure: Option<anyhow::Error>,
}

pub struct Finder<'a> {
    pub folder: &'a Path,
    pub ledger: &'a Ledger,
    pub overrides: Overrides<'a>,
}

impl Finder<'_> {
    /// `--terraform-dir` can name one directory only, so of several states the lineage tells whose it is.
    pub fn open(&self, source: &str, history: &History, is_only: bool) -> Result<Option<Place>> {
        let record = self.ledger.sources.get(source).cloned().unwrap_or_default();
        let mut settings = history.settings(source).cloned().unwrap_or_default();
        settings.secret_marks = self.overrides.secret_marks.clone();
        settings.program = self.overrides.program.map(PathBuf::from).or(settings.program);
        let recorded = Some(settings.directory.clone()).filter(|it| it.is_dir());
        // An earlier version recorded a whole path, which may be that of another checkout.
        let known = match history.is_in_git(source) {
            true => recorded.or_else(|| self.directory_of(&record)),
            false => recorded
                .clone()
                .filter(|it| self.is_in_checkout(it))
                .or_else(|| self.directory_of(&record))
                .or(recorded),
        };
        let given = self.overrides.directory.map(std::path::absolute).transpose()?;
        let directory = match (given, known) {
            (Some(given), _) if is_only => given,
            (_, Some(known)) => known,
            (Some(given), None) => {
                let place = self.read(ReleaseSettings { directory: given, ..settings }, &record);
                let is_its =
                    |it: &Place| it.root.lineage.is_some() && it.root.lineage == record.lineage;
                return Ok(place.ok().filter(is_its));
            }
            (None, None) => return Ok(None),
        };
        let place = self.read(ReleaseSettings { directory, ..settings }, &record)?;
        if let Some(Mismatch::Another { .. }) = record.mismatch(place.root.lineage.as_deref(), None)
        {
            return Err(hinted(
                format!("the state of {} is not {source:?}", place.settings.directory.display()),
                "check --terraform-dir and the selected workspace, and roll back one state at a time",
            ));
        }
        Ok(Some(place))
    }

    fn read(&self, settings: ReleaseSettings, record: &SourceRecord) -> Result<Place> {
        let (mut root, mut failure) = Root::open_anyhow(&settings, self.overrides.state_file)?;
        if let Some(older @ Mismatch::Older { .. }) =
            record.mismatch(root.lineage.as_deref(), root.serial)
        {
            (root.lineage, root.instances) = Default::default();
            failure = Some(anyhow!("it {older}"));
        } else if root.lineage.is_none() && root.instances.is_empty() {
            failure.get_or_insert(anyhow!("{} has no state", settings.directory.display()));
        }
        Ok(Place { settings, root, failure })
    }

    fn directory_of(&self, record: &SourceRecord) -> Option<PathBuf> {
        let foretold = record.release.as_ref().map(|it| self.folder.join(&it.directory));
        let location = record.location.as_ref().map(|it| self.folder.join(it));
        let home = location.map(|it| match it.ends_with("terraform.tfstate") {
            true => it.with_file_name(""),
            false => it,
        });
        let is_code = |it: &PathBuf| has_code(it) || it.join("terragrunt.hcl").is_file();
        foretold.into_iter().chain(home).find(is_code)?.canonicalize().ok()
    }

    fn is_in_checkout(&self, directory: &Path) -> bool {
        let folder = self.folder.canonicalize().unwrap_or_default();
        let top = folder.ancestors().find(|it| it.join(".git").exists());
        top.or(folder.parent()).is_some_and(|top| directory.starts_with(top))
    }

    /// For a state whose code is not known: the file that was given, or that `migrate` has read.
    pub fn state_file(&self, source: &str) -> Result<Option<Snapshot>> {
        let record = self.ledger.sources.get(source).cloned().unwrap_or_default();
        let recorded = record.location.as_ref().map(|it| self.folder.join(it));
        let path =
            self.overrides.state_file.map(PathBuf::from).or(recorded.filter(|it| it.is_file()));
        let read = |path: PathBuf| Snapshot::parse(source, &files::read_bytes(&path)?);
        let state = path.map(read).transpose()?;
        Ok(state.filter(|it| record.mismatch(it.lineage.as_deref(), it.serial).is_none()))
    }
}
