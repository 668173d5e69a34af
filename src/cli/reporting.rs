//! The flags that say where reports go, and the exit status that follows from them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tf2kcc_core::files;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::settings::{FailOn, Format};
use tf2kcc_report::{html, junit, markdown, sarif, terminal};
use tf2kcc_workflow::settings_file::SettingsFile;
use tf2kcc_workflow::{Judged, ReportNeeds, TerraformDir};

use super::console::Console;
use super::{Status, choices};

#[derive(clap::Args)]
#[command(next_help_heading = "Reports")]
pub struct TargetArgs {
    /// What to print on standard output [default: terminal]
    #[arg(long, value_parser = choices::format(), ignore_case = true)]
    format: Option<Format>,
    /// Write a report in one of those formats; a PATH of `-` is standard output (repeatable)
    #[arg(long, value_name = "FORMAT=PATH", value_parser = parse_target)]
    report: Vec<ReportTarget>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Reports")]
pub struct ReportArgs {
    #[command(flatten)]
    targets: TargetArgs,
    /// Where the .tf files are (repeatable)
    ///
    /// Findings then point at them, `ignore_changes` counts, and the report says whether Terraform can forget each resource.
    #[arg(long, alias = "config", value_name = "[STATE=]TFDIR")]
    pub terraform_dir: Vec<TerraformDir>,
    /// Exit with status 1 from this verdict on [default: blocked]
    #[arg(long, value_parser = choices::fail_on(), value_name = "VERDICT", ignore_case = true)]
    pub fail_on: Option<FailOn>,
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
    let format = choices::parse(format)
        .map_err(|_| "the formats are terminal, json, markdown, junit, sarif and html")?;
    Ok(ReportTarget::new(format, Path::new(path), Path::new("")))
}

/// The reports of one run.
pub struct Reports {
    targets: Vec<ReportTarget>,
    fail_on: FailOn,
    console: Console,
}

impl ReportArgs {
    pub fn prepare(&self, config: &SettingsFile, console: Console) -> Result<Reports> {
        let fail_on = self.fail_on.or(config.fail_on).unwrap_or_default();
        Ok(Reports { fail_on, ..self.targets.prepare(config, console)? })
    }
}

impl TargetArgs {
    /// Flags replace the reports of the settings file.
    pub fn prepare(&self, config: &SettingsFile, console: Console) -> Result<Reports> {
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
        Ok(Reports { targets, fail_on: FailOn::default(), console })
    }
}

impl Reports {
    pub fn needs(&self) -> ReportNeeds {
        let has = |format| self.targets.iter().any(|target| target.format == format);
        ReportNeeds {
            side_by_side: has(Format::Html),
            plan: has(Format::Html) || has(Format::Markdown),
            files: self.targets.iter().filter_map(|target| target.file.clone()).collect(),
        }
    }

    /// For what a run says after its report.
    pub fn beside(&self) -> Console {
        let is_data = |it: &ReportTarget| it.file.is_none() && it.format != Format::Terminal;
        Console { is_beside_data: self.targets.iter().any(is_data), ..self.console }
    }

    /// `next` is the command to run next, with a sentence that says why.
    pub fn publish(&self, judged: &Judged, next: Option<&terminal::Next>) -> Result<Status> {
        let Judged { report, places } = judged;
        self.deliver(|format| {
            Ok(match format {
                Format::Terminal => terminal::render(report, places, next, self.console.verbose),
                Format::Json => report.to_json(),
                Format::Markdown => markdown::render(report, places),
                Format::Junit => junit::render(report, places, self.fail_on)?,
                Format::Sarif => sarif::render(report, places),
                Format::Html => html::render(report, places)?,
            })
        })?;
        for warning in tf2kcc_report::text::warnings(report) {
            self.console.warning(terminal::plain(&warning));
        }
        Ok(Status::of(!report.resources.iter().any(|entry| self.fail_on.is_reached_by(entry))))
    }

    pub fn deliver(&self, render: impl Fn(Format) -> Result<String>) -> Result<()> {
        for ReportTarget { format, file } in &self.targets {
            let text = render(*format)?;
            match (format, file) {
                (Format::Terminal, None) => self.console.print(text)?,
                (_, None) => self.console.print_raw(text)?,
                (Format::Terminal, Some(file)) => {
                    self.write(file, &anstream::adapter::strip_str(&text).to_string())?
                }
                (_, Some(file)) => self.write(file, &text)?,
            }
        }
        Ok(())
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
