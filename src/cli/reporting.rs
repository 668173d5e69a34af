//! The flags that say where reports go, and the exit status that follows from them.

use std::borrow::Borrow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::ValueEnum;
use tf2kcc_catalog::Catalog;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::ledger;
use tf2kcc_core::model::report::Report;
use tf2kcc_core::model::settings::FailOn;
use tf2kcc_core::model::source::Source;
use tf2kcc_core::output::changes::Changes;
use tf2kcc_core::output::folder::Folder;
use tf2kcc_core::{files, plan};
use tf2kcc_report::format::Format;
use tf2kcc_report::places::Places;
use tf2kcc_report::{html, junit, markdown, sarif, terminal};

use super::Status;
use super::console::Console;
use super::release::forecast::KnownCode;
use super::terraform_dirs::{self, Declarations, TerraformDir};
use crate::settings_file::{self, SettingsFile};

#[derive(clap::Args)]
#[command(next_help_heading = "Reports")]
pub struct ReportArgs {
    /// What to print on standard output [default: terminal]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
    /// Write a report in one of those formats; a PATH of `-` is standard output (repeatable)
    #[arg(long, value_name = "FORMAT=PATH", value_parser = parse_target)]
    report: Vec<ReportTarget>,
    /// Where the .tf files are, so that findings point at them and a release is foretold (repeatable)
    #[arg(long, value_name = "[STATE=]DIR")]
    terraform_dir: Vec<TerraformDir>,
    /// Exit with status 1 from this verdict on [default: blocked]
    #[arg(long, value_enum, value_name = "VERDICT", ignore_case = true)]
    fail_on: Option<FailOn>,
}

#[derive(Clone, PartialEq)]
struct ReportTarget {
    format: Format,
    /// None is standard output.
    file: Option<PathBuf>,
}

impl ReportTarget {
    fn new(format: Format, path: &Path, base: &Path) -> Self {
        Self { format, file: (path != Path::new("-")).then(|| base.join(path)) }
    }
}

fn parse_target(text: &str) -> Result<ReportTarget, String> {
    let (format, path) = text
        .split_once('=')
        .filter(|(_, path)| !path.is_empty())
        .ok_or("give a format and a path, such as html=report.html")?;
    let format = Format::from_str(format, true)
        .map_err(|_| "the formats are terminal, json, markdown, junit, sarif and html")?;
    Ok(ReportTarget::new(format, Path::new(path), Path::new("")))
}

/// The reports of one run. All that can be wrong with their flags shows before anything is written.
pub struct Reports {
    targets: Vec<ReportTarget>,
    fail_on: FailOn,
    declarations: Declarations,
    code: KnownCode,
    /// For each source in order, a file that stands for it.
    source_files: Vec<Option<String>>,
    places: Places,
    console: Console,
}

impl ReportArgs {
    pub fn has_fail_on(&self) -> bool {
        self.fail_on.is_some()
    }

    /// `folder` is the one with the manifests, which the sources' locations are relative to.
    pub fn prepare(
        &self,
        config: &SettingsFile,
        sources: &mut [Source],
        folder: Option<&Path>,
        console: Console,
    ) -> Result<Reports> {
        let targets = self.targets(config, console)?;
        let base = folder.unwrap_or(Path::new("."));
        refuse_overwrites(&targets, sources, base)?;
        let file_of = |source: &Source| {
            let settings = config.path(settings_file::FILE_NAME);
            let candidates = [PathBuf::from(&source.name), config.path(&source.name), settings];
            candidates.iter().find(|path| path.is_file()).map(|path| from_here(path))
        };
        let root = |path: &Path| {
            from_here(if path.is_file() { path.parent().unwrap_or(path) } else { path })
        };
        let declarations = Declarations::read(&self.terraform_dir, config, sources, base, console)?;
        terraform_dirs::mark_ignored(sources, &declarations.directories, base);
        let release = config.release_settings();
        Ok(Reports {
            targets,
            fail_on: self.fail_on.or(config.fail_on).unwrap_or_default(),
            code: KnownCode::new(sources, &declarations.directories, base, release, console),
            declarations,
            source_files: sources.iter().map(file_of).collect(),
            places: Places { folder: folder.map(root), ..Places::default() },
            console,
        })
    }

    /// Flags replace the reports of the settings file.
    fn targets(&self, config: &SettingsFile, console: Console) -> Result<Vec<ReportTarget>> {
        let mut targets = self.report.clone();
        if targets.is_empty() {
            let configured = config.reports.iter();
            targets.extend(
                configured.map(|(format, path)| ReportTarget::new(*format, path, &config.base)),
            );
            targets.retain(|target| target.file.is_some() || self.format.is_none());
        }
        let printed = self.format.map(|format| ReportTarget { format, file: None });
        targets.extend(printed.filter(|printed| !self.report.contains(printed)));
        match targets.iter().filter(|target| target.file.is_none()).count() {
            0 if !console.quiet => {
                targets.push(ReportTarget { format: Format::Terminal, file: None })
            }
            0 | 1 => {}
            _ => {
                return Err(hinted(
                    "more than one report would go to standard output",
                    "give the others a file, as in --report json=report.json",
                ));
            }
        }
        Ok(targets)
    }
}

fn from_here(path: &Path) -> String {
    files::relative_to(&Path::new(".").join(path), Path::new("."))
}

fn refuse_overwrites(targets: &[ReportTarget], sources: &[Source], folder: &Path) -> Result<()> {
    let mut taken: Vec<String> = sources.iter().filter_map(|it| it.location.clone()).collect();
    taken.push(ledger::FILE_NAME.to_owned());
    for file in targets.iter().filter_map(|target| target.file.as_ref()) {
        let relative = files::relative_to(file, folder);
        if taken.contains(&relative) || file.is_dir() {
            return Err(hinted(
                format!("{} is a folder, a source, the ledger or another report", file.display()),
                "give each report a file of its own",
            ));
        }
        taken.push(relative);
    }
    Ok(())
}

impl Reports {
    /// Whether any shows source and manifest side by side.
    pub fn show_fields(&self) -> bool {
        self.targets.iter().any(|target| target.format == Format::Html)
    }

    /// Adds the folder's plan, if a report shows it. `folder` is costly, and not called otherwise.
    pub fn add_plan<F: Borrow<Folder>>(
        &self,
        report: &mut Report,
        catalog: &Catalog,
        folder: impl FnOnce() -> F,
    ) {
        if self.targets.iter().any(|it| matches!(it.format, Format::Html | Format::Markdown)) {
            let folder = folder();
            let has_objects = !folder.borrow().ledger.resources.is_empty();
            report.plan = has_objects.then(|| plan::of(folder.borrow(), catalog));
        }
    }

    /// Says where each resource is declared, and whether it could be released from there.
    pub fn locate(&mut self, report: &mut Report) {
        self.declarations.locate(report);
        self.code.annotate(report);
        // A source's name is only settled by the run.
        let files = report.sources.iter().zip(&self.source_files);
        self.places.sources =
            files.filter_map(|(source, file)| Some((source.name.clone(), file.clone()?))).collect();
    }

    /// Keeps reports from pointing at the files that a dry run or `--check` has left unwritten.
    pub fn leave_unwritten(&mut self, changes: &Changes, is_checked: bool) {
        self.places.unwritten = changes.write.keys().chain(&changes.remove).cloned().collect();
        self.places.is_checked = is_checked;
    }

    /// `next` is the command to run next, with a sentence that says why.
    pub fn publish(&self, report: &Report, next: Option<&terminal::Next>) -> Result<Status> {
        for ReportTarget { format, file } in &self.targets {
            let text = self.render(*format, report, next)?;
            match (format, file) {
                (Format::Terminal, None) => self.console.print(text)?,
                (_, None) => self.console.print_raw(text)?,
                (Format::Terminal, Some(file)) => {
                    self.write(file, &anstream::adapter::strip_str(&text).to_string())?
                }
                (_, Some(file)) => self.write(file, &text)?,
            }
        }
        for warning in tf2kcc_report::text::warnings(report) {
            self.console.warning(terminal::plain(&warning));
        }
        let fails = report.resources.iter().any(|entry| self.fail_on.is_reached_by(entry));
        Ok(if fails { Status::Failed } else { Status::Fine })
    }

    fn render(
        &self,
        format: Format,
        report: &Report,
        next: Option<&terminal::Next>,
    ) -> Result<String> {
        Ok(match format {
            Format::Terminal => terminal::render(report, &self.places, next, self.console.verbose),
            Format::Json => report.to_json(),
            Format::Markdown => markdown::render(report, &self.places),
            Format::Junit => junit::render(report, &self.places, self.fail_on)?,
            Format::Sarif => sarif::render(report, &self.places),
            Format::Html => html::render(report, &self.places)?,
        })
    }

    fn write(&self, file: &Path, text: &str) -> Result<()> {
        // An atomic write would put a file in the place of a link, a pipe or `/dev/null`.
        if file.symlink_metadata().is_ok_and(|metadata| !metadata.is_file()) {
            std::fs::write(file, text)
                .with_context(|| format!("cannot write {}", file.display()))?;
        } else {
            files::write(file, text)?;
        }
        self.console.message(format_args!("Wrote {}.", file.display()));
        Ok(())
    }
}
