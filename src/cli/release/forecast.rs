//! What the reports and `handover` know of the release that is to follow them.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use tf2kcc_cluster::problem::Problem;
use tf2kcc_cluster::wave::{Wave, WaveMember};
use tf2kcc_core::files;
use tf2kcc_core::model::finding::Finding;
use tf2kcc_core::model::ledger::{Ledger, Owner, Phase, ReleaseOutlook};
use tf2kcc_core::model::report::{Entry, Report};
use tf2kcc_core::model::source::Source;
use tf2kcc_core::state::codes::RELEASE_REFUSED;
use tf2kcc_report::terminal::plain;
use tf2kcc_terraform::ReleaseSettings;
use tf2kcc_terraform::forecast::{Forecast, Forecaster};

use super::packed_source::PackedSource;
use crate::cli::console::Console;
use crate::cli::terraform_dirs;

pub struct KnownCode {
    states: Vec<StateWithCode>,
    forecaster: Forecaster,
    folder: PathBuf,
    console: Console,
}

struct StateWithCode {
    /// Among the run's sources.
    position: usize,
    source: PackedSource,
    directory: PathBuf,
    /// Whether the user has named the directory. Otherwise the state lies in it.
    is_given: bool,
}

impl KnownCode {
    /// `given` has a place for each source. `folder` is what their locations are relative to.
    pub fn new(
        sources: &[Source],
        given: &[Option<PathBuf>],
        folder: &Path,
        settings: ReleaseSettings,
        console: Console,
    ) -> Self {
        let with_code = |(position, (source, given)): (usize, (&Source, &Option<PathBuf>))| {
            let directory = given.clone().or_else(|| terraform_dirs::around(source, folder))?;
            Some(StateWithCode {
                position,
                source: PackedSource::of(source),
                directory,
                is_given: given.is_some(),
            })
        };
        let states = sources.iter().zip(given).enumerate().filter_map(with_code).collect();
        Self { states, forecaster: Forecaster::new(settings), folder: folder.to_owned(), console }
    }

    /// Code that cannot be read stops nothing here: `release --preview` tells more.
    fn forecast(&mut self, index: usize, leaving: &HashSet<&str>) -> Option<Forecast> {
        let StateWithCode { source, directory, .. } = &self.states[index];
        if leaving.is_empty() {
            return None;
        }
        let forecast =
            source.unpack().and_then(|it| self.forecaster.forecast(directory, it, leaving));
        let unknown = |error: &anyhow::Error| {
            let warning =
                format!("cannot tell whether {} can be released: {error:#}", source.name());
            self.console.warning(plain(&warning));
        };
        forecast.inspect_err(unknown).ok()
    }

    /// Adds a finding to what would be refused, and a note to its source.
    pub fn annotate(&mut self, report: &mut Report) {
        for index in 0..self.states.len() {
            let Some(summary) = report.sources.get_mut(self.states[index].position) else {
                continue;
            };
            let is_due = |it: &&Entry| {
                it.source == summary.name
                    && (it.is_ready() || it.awaits_refresh() || it.is_under_way())
            };
            let leaving = report.resources.iter().filter(is_due).map(|it| it.address.as_str());
            let forecast = self.forecast(index, &leaving.collect());
            let StateWithCode { directory, is_given, .. } = &self.states[index];
            summary.terraform_dir = is_given.then(|| files::relative_to(directory, &self.folder));
            summary.release = Some(ReleaseOutlook {
                directory: files::relative_to(directory, &self.folder),
                summary: forecast.as_ref().map(Forecast::to_string).unwrap_or_default(),
                is_whole: forecast.as_ref().is_some_and(Forecast::is_whole),
            });
            let Some(forecast) = forecast else { continue };
            if *is_given || !forecast.refusals.is_empty() {
                summary.notes.push(forecast.to_string());
            }
            let reasons = forecast.reasons();
            for entry in report.resources.iter_mut().filter(|entry| entry.source == summary.name) {
                entry.findings.extend(reasons.get(&entry.address).map(|reason| {
                    Finding::new(
                        RELEASE_REFUSED,
                        format!("Terraform could not forget it, because {reason}."),
                    )
                }));
            }
        }
    }

    /// The members that are still going, and that Terraform could not forget afterwards.
    pub fn problems(&mut self, wave: &Wave, ledger: &Ledger) -> Vec<(usize, Problem)> {
        let going = wave.going();
        let owners = |member: &WaveMember| {
            Vec::from_iter(member.resources().flat_map(|it| &ledger.resources[it].owners))
        };
        let adopted = ledger.resources.values().filter(|record| record.phase >= Phase::Adopted);
        let due = going.iter().flat_map(|(_, member)| owners(member));
        let due: Vec<_> = due.chain(adopted.flat_map(|record| &record.owners)).collect();
        let mut problems = Vec::new();
        for index in 0..self.states.len() {
            let name = self.states[index].source.name().to_owned();
            let leaving = due.iter().filter(|it| it.source == name).map(|it| it.address.as_str());
            let Some(forecast) = self.forecast(index, &leaving.collect()) else { continue };
            if forecast.shared_code.is_some() {
                self.console.warning(plain(&format!("{name}: {forecast}")));
            }
            let reasons = forecast.reasons();
            for (position, member) in &going {
                let own = owners(member).into_iter().filter(|owner| owner.source == name);
                problems.extend(own.filter_map(|it| reasons.get(&it.address)).map(|reason| {
                    let hint = "`tf2kcc release --preview` shows the way out; --allow-unreleasable hands it over all the same";
                    (*position, Problem::new(format!("Terraform could not forget it, because {reason}"), hint))
                }));
            }
        }
        problems
    }
}

/// The states among the sources that the wave is from, under their names in the ledger.
pub fn of_wave(sources: &[Source], wave: &Wave, ledger: &Ledger) -> Vec<Source> {
    let with_id = wave.owners(ledger).filter(|owner| owner.id.is_some());
    let owners: HashMap<_, &Owner> =
        with_id.map(|it| ((&*it.address, it.id.as_deref()), it)).collect();
    let named = |source: &Source| {
        let mut resources = source.resources.iter();
        let owner = resources
            .find_map(|it| owners.get(&(&*it.address, it.attributes.get("id")?.as_str())))?;
        Some(Source { name: owner.source.clone(), ..source.clone() })
    };
    sources.iter().filter_map(named).collect()
}
