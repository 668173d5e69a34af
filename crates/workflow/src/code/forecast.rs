//! What the reports and `handover` know of the release that is to follow them.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use tf2kcc_catalog::Catalog;
use tf2kcc_cluster::problem::Problem;
use tf2kcc_cluster::wave::{Wave, WaveMember};
use tf2kcc_core::engine::{DueState, ReleaseForecast};
use tf2kcc_core::model::ledger::{Ledger, Owner, Phase};
use tf2kcc_core::model::source::Source;
use tf2kcc_core::secrets::Vault;
use tf2kcc_terraform::ReleaseSettings;
use tf2kcc_terraform::forecast::{Forecast, Forecaster};

use crate::{Audience, Project};

impl Project<'_> {
    /// What the engine asks, as a [`tf2kcc_core::engine::Foreteller`].
    pub(crate) fn foretell(
        &self,
        states: Vec<DueState>,
        vault: Arc<Vault>,
    ) -> Vec<Option<ReleaseForecast>> {
        let mut forecaster = Forecaster::new(self.config.release_settings(), vault);
        let foretell = |DueState { source, leaving }| {
            let directory = source.code.as_ref()?.directory.clone();
            let it = forecast(&mut forecaster, (&directory, source), &leaving, self.audience)?;
            Some(ReleaseForecast {
                summary: it.to_string(),
                is_whole: it.is_whole(),
                refusals: it.reasons(),
            })
        };
        states.into_iter().map(foretell).collect()
    }
}

/// Code that cannot be read stops nothing here: `release --preview` tells more.
fn forecast(
    forecaster: &mut Forecaster,
    (directory, state): (&Path, Source),
    leaving: &HashSet<String>,
    audience: &dyn Audience,
) -> Option<Forecast> {
    let name = state.name.clone();
    let warn = |error: &_| {
        audience.warn(&format!("cannot tell whether {name} can be released: {error:#}"))
    };
    forecaster.forecast(directory, state, leaving).inspect_err(warn).ok()
}

/// The states that a wave is from, under their names in the ledger, with their code.
pub struct WaveCode {
    states: Vec<(PathBuf, Source)>,
    forecaster: Forecaster,
}

impl WaveCode {
    pub fn new(
        project: &Project,
        sources: &[Source],
        (wave, ledger): (&Wave, &Ledger),
        (settings, catalog): (ReleaseSettings, &Catalog),
    ) -> Result<Self> {
        let with_id = wave.owners(ledger).filter(|owner| owner.id.is_some());
        let owners: HashMap<_, &Owner> =
            with_id.map(|it| ((&*it.address, it.id.as_deref()), it)).collect();
        let named = sources.iter().filter_map(|source| {
            let mut resources = source.resources.iter();
            let owner = resources
                .find_map(|it| owners.get(&(&*it.address, it.attributes.get("id")?.as_str())))?;
            Some((&owner.source, source))
        });
        let (named, mut states, mut resources) = (Vec::from_iter(named), Vec::new(), Vec::new());
        for (name, source) in &named {
            if let Some(directory) = project.directory_of(name, ledger, named.len() == 1)? {
                let mut state = Source { name: (*name).clone(), ..(*source).clone() };
                let count = state.resources.len();
                resources.append(&mut state.resources);
                states.push((directory, state, count));
            }
        }
        let vault = Vault::seal_all(&mut resources, catalog, &settings.secret_marks);
        let mut sealed = resources.into_iter();
        let refill = |(directory, state, count)| {
            (directory, Source { resources: sealed.by_ref().take(count).collect(), ..state })
        };
        let states = states.into_iter().map(refill).collect();
        Ok(Self { states, forecaster: Forecaster::new(settings, vault.into()) })
    }

    /// The members that are still going, and that Terraform could not forget afterwards.
    pub fn problems(
        &mut self,
        wave: &Wave,
        ledger: &Ledger,
        audience: &dyn Audience,
    ) -> Vec<(usize, Problem)> {
        let going = wave.going();
        let owners = |member: &WaveMember| {
            Vec::from_iter(member.resources().flat_map(|it| &ledger.resources[it].owners))
        };
        let adopted = ledger.resources.values().filter(|record| record.phase >= Phase::Adopted);
        let due = going.iter().flat_map(|(_, member)| owners(member));
        let due: Vec<_> = due.chain(adopted.flat_map(|record| &record.owners)).collect();
        let mut problems = Vec::new();
        for (directory, state) in &self.states {
            let own = due.iter().filter(|it| it.source == state.name);
            let leaving = HashSet::from_iter(own.map(|it| it.address.clone()));
            let ask =
                || forecast(&mut self.forecaster, (directory, state.clone()), &leaving, audience);
            let Some(forecast) = (!leaving.is_empty()).then(ask).flatten() else { continue };
            if forecast.shared_code.is_some() {
                audience.warn(&format!("{}: {forecast}", state.name));
            }
            let reasons = forecast.reasons();
            for (position, member) in &going {
                let own = owners(member).into_iter().filter(|owner| owner.source == state.name);
                problems.extend(own.filter_map(|it| reasons.get(&it.address)).map(|reason| {
                    let hint = "`tf2kcc release --preview` shows the way out; --allow-unreleasable hands it over all the same";
                    (*position, Problem::new(format!("Terraform could not forget it, because {reason}"), hint))
                }));
            }
        }
        problems
    }
}
