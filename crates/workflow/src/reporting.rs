//! What the commands that give a report have in common.

use std::path::{Path, PathBuf};

use anyhow::Result;
use tf2kcc_core::engine::{self, Witnesses};
use tf2kcc_core::files;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::ledger;
use tf2kcc_core::model::places::Places;
use tf2kcc_core::model::rehearsal::Rehearsed;
use tf2kcc_core::model::report::Report;
use tf2kcc_core::model::settings::Settings;
use tf2kcc_core::model::source::Source;
use tf2kcc_core::output::folder::Folder;

use crate::criteria::Criteria;
use crate::{Project, settings_file};

/// What the reports that were asked for will take.
#[derive(Default)]
pub struct ReportNeeds {
    pub side_by_side: bool,
    pub plan: bool,
    /// They may overwrite nothing that the run reads.
    pub files: Vec<PathBuf>,
}

pub struct Judged {
    pub report: Report,
    pub places: Places,
}

/// For each source in order, a file that stands for it.
pub struct SourceFiles(Vec<Option<String>>);

impl Project<'_> {
    /// All that can be wrong with the reports' flags shows here, before anything is written.
    pub(crate) fn prepare_report(
        &self,
        needs: &ReportNeeds,
        sources: &mut [Source],
        settings: &mut Settings,
    ) -> Result<SourceFiles> {
        refuse_overwrites(&needs.files, sources, self.out.as_deref().unwrap_or(Path::new(".")))?;
        self.find_code(sources)?;
        (settings.side_by_side, settings.with_plan) = (needs.side_by_side, needs.plan);
        let file_of = |source: &Source| {
            let settings = self.config.path(settings_file::FILE_NAME);
            let candidates =
                [PathBuf::from(&source.name), self.config.path(&source.name), settings];
            candidates.iter().find(|path| path.is_file()).map(|path| from_here(path))
        };
        Ok(SourceFiles(sources.iter().map(file_of).collect()))
    }

    pub(crate) fn judge_folder(
        &self,
        (sources, files): (Vec<Source>, SourceFiles),
        (criteria, folder): (&Criteria, &Folder),
        rehearsed: &[Rehearsed],
    ) -> Judged {
        let foreteller = |states, vault| self.foretell(states, vault);
        let witnesses = Witnesses { foreteller: Some(&foreteller), rehearsed };
        self.with_places(engine::verify(sources, criteria.job(folder), witnesses), files)
    }

    /// A source's name is only settled by the run.
    pub(crate) fn with_places(&self, report: Report, files: SourceFiles) -> Judged {
        let root = |path: &Path| {
            from_here(if path.is_file() { path.parent().unwrap_or(path) } else { path })
        };
        let named = report.sources.iter().zip(files.0);
        let sources =
            named.filter_map(|(source, file)| Some((source.name.clone(), file?))).collect();
        let places = Places { folder: self.out.as_deref().map(root), sources, ..Places::default() };
        Judged { report, places }
    }
}

fn from_here(path: &Path) -> String {
    files::relative_to(&Path::new(".").join(path), Path::new("."))
}

fn refuse_overwrites(reports: &[PathBuf], sources: &[Source], folder: &Path) -> Result<()> {
    let mut taken: Vec<String> = sources.iter().filter_map(|it| it.location.clone()).collect();
    taken.push(ledger::FILE_NAME.to_owned());
    for file in reports {
        let relative = files::relative_to(file, folder);
        if taken.contains(&relative) || file.is_dir() {
            return Err(hinted(
                format!("{} is a folder, a source, tf2kcc.lock or another report", file.display()),
                "give each report a file of its own",
            ));
        }
        taken.push(relative);
    }
    Ok(())
}
