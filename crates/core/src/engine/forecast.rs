//! Asks what Terraform could not forget of the resources that are ready. Only the caller can read
//! the code, and it gets the states as the run has parsed and sealed them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::Job;
use super::judgement::Judgement;
use super::verified::Verified;
use crate::estate::{Estate, Standing};
use crate::model::finding::Finding;
use crate::model::ledger::{Phase, ReleaseOutlook};
use crate::model::source::Source;
use crate::secrets::Vault;
use crate::state::codes::RELEASE_REFUSED;

/// A state whose code is known, and the addresses that are to leave it.
pub struct DueState {
    pub source: Source,
    pub leaving: HashSet<String>,
}

#[derive(Default)]
pub struct ReleaseForecast {
    pub summary: String,
    pub is_whole: bool,
    /// By address: why Terraform could not forget it.
    pub refusals: HashMap<String, String>,
}

/// Gives a forecast for each state, unless its code cannot be read.
pub type Foreteller<'a> = &'a dyn Fn(Vec<DueState>, Arc<Vault>) -> Vec<Option<ReleaseForecast>>;

/// Gives each source its outlook. The findings are by the position of their member.
pub fn ask(
    foreteller: Option<Foreteller>,
    estate: &mut Estate,
    (outcomes, judgement): (&[Verified], &Judgement),
    job: Job,
) -> HashMap<usize, Finding> {
    let has_code = estate.sources.iter().any(|source| source.code.is_some());
    let Some(foreteller) = foreteller.filter(|_| has_code) else { return HashMap::new() };
    let states = estate.take_resources().into_iter().zip(leaving(estate, outcomes, judgement, job));
    let due =
        states.enumerate().filter(|(_, (all, leaving))| !all.is_empty() && !leaving.is_empty());
    let state = |(position, (resources, leaving)): (usize, _)| {
        (
            position,
            DueState { source: Source { resources, ..estate.sources[position].clone() }, leaving },
        )
    };
    let (positions, due): (Vec<_>, Vec<_>) = due.map(state).unzip();
    let forecasts = positions.into_iter().zip(foreteller(due, estate.vault.clone()));
    let forecasts: HashMap<_, _> = forecasts.filter_map(|(at, it)| Some((at, it?))).collect();
    for (position, source) in estate.sources.iter_mut().enumerate() {
        let (Some(code), forecast) = (&source.code, forecasts.get(&position)) else { continue };
        let noted = forecast.filter(|it| code.declarations.is_some() || !it.refusals.is_empty());
        source.notes.extend(noted.map(|it| it.summary.clone()));
        source.release = Some(ReleaseOutlook {
            directory: code.location.clone(),
            summary: forecast.map(|it| it.summary.clone()).unwrap_or_default(),
            is_whole: forecast.is_some_and(|it| it.is_whole),
        });
    }
    let refusals = estate.members.iter().enumerate().filter_map(|(position, member)| {
        let reason = forecasts.get(&member.source)?.refusals.get(&member.resource.address)?;
        let message = format!("Terraform could not forget it, because {reason}.");
        Some((position, Finding::new(RELEASE_REFUSED, message)))
    });
    refusals.collect()
}

/// For each source: what is ready, waits only for a read of GCP, or is under way.
fn leaving(
    estate: &Estate,
    outcomes: &[Verified],
    judgement: &Judgement,
    job: Job,
) -> Vec<HashSet<String>> {
    let mut is_under_way = vec![None; estate.members.len()];
    for (subject, _) in estate.subjects.iter().zip(outcomes).filter(|it| it.1.object.is_some()) {
        let record = job.folder.ledger.resources.get(&subject.identity);
        let has_begun = record.is_some_and(|record| record.phase > Phase::Generated);
        subject.owners.iter().for_each(|it| *is_under_way[*it].get_or_insert(true) &= has_begun);
    }
    let mut leaving = vec![HashSet::new(); estate.sources.len()];
    for (position, member) in estate.members.iter().enumerate() {
        let is_ready =
            !judgement.holds_back(position) || judgement.awaits_refresh([position].into_iter());
        if (member.standing == Standing::Converted && is_ready)
            || is_under_way[position] == Some(true)
        {
            leaving[member.source].insert(member.resource.address.clone());
        }
    }
    leaving
}
