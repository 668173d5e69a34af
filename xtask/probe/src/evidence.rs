//! Records in the catalog what the probes showed.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::evidence::{ApiSettings, Observation, Observations};
use tf2kcc_catalog::model::Mapping;
use tf2kcc_rehearsal::outcome::AdoptionOutcome;

use crate::answers::Made;
use crate::trial::Trial;

/// Of the kinds that were probed.
pub fn observations(catalog: &Catalog, made: &[Made], trials: &[Trial]) -> Observations {
    let mut observations = Observations::new();
    for (mapping, made) in made {
        let new = || Observation { facts: catalog.digest(&mapping.kind), ..Observation::default() };
        let observation = observations.entry(mapping.kind.clone()).or_insert_with(new);
        let own: Vec<&Trial> =
            trials.iter().filter(|it| it.probe.mapping == mapping.name).collect();
        let mut is_judged = false;
        for trial in &own {
            if let Some(wrong) = trial.attempts.iter().find(|it| trial.contradicts(it)) {
                let probe = format!("{}.{}", mapping.name, trial.probe.name);
                observation.wrong.extend(wrong.outcome.as_ref().map(|it| (probe, happening(it))));
            } else if trial.attempts.iter().any(|attempt| attempt.bears_out()) {
                observation.clean += 1;
            } else {
                continue;
            }
            is_judged = true;
        }
        if !is_judged {
            let reason = made.as_ref().map_or_else(ToString::to_string, |_| why_unjudged(&own));
            observation.unjudged.insert(mapping.name.clone(), reason);
        }
        if let Ok(made) = made {
            observation.discovery = made.revision.clone().max(observation.discovery.clone());
            let clears = made.unknown.as_ref().map(|unknown| cleared(mapping, unknown, &own));
            let clears = clears.filter(|paths| mapping.clears_unknown || !paths.is_empty());
            observation.clears.extend(clears.map(|paths| (mapping.name.clone(), paths)));
        }
    }
    observations
}

/// Of the API's settings that no attribute holds. Where no probe shows its fate, the catalog's word counts.
fn cleared(mapping: &Mapping, unknown: &ApiSettings, trials: &[&Trial]) -> ApiSettings {
    let is_cleared = |(path, _): &(String, String)| {
        let is_kept = trials.iter().filter_map(|trial| trial.keeps(path)).min();
        is_kept.map_or(mapping.clears_unknown, |is_kept| !is_kept)
    };
    unknown.clone().into_iter().filter(is_cleared).collect()
}

fn happening(outcome: &AdoptionOutcome) -> String {
    match outcome {
        AdoptionOutcome::Changes(changes) => format!("has its `{}` changed", changes[0].path),
        AdoptionOutcome::Creates(_) => "is created anew".into(),
        AdoptionOutcome::Refused(_) => "is refused".into(),
        AdoptionOutcome::Waits(_) => "never becomes ready".into(),
        other => other.name().into(),
    }
}

fn why_unjudged(trials: &[&Trial]) -> String {
    let attempts = || trials.iter().flat_map(|trial| &trial.attempts);
    let unfollowed = attempts().find_map(|attempt| match &attempt.outcome {
        Some(AdoptionOutcome::NotJudged(reason)) => Some(reason.as_str()),
        _ => None,
    });
    match unfollowed {
        Some(reason) => reason.into(),
        None if attempts().any(|it| it.outcome.is_some()) => {
            "each of its probes is `blocked`".into()
        }
        None => "none of its probes gives a manifest".into(),
    }
}

/// Other kinds keep their lines.
pub fn record<T: Serialize + DeserializeOwned>(
    file: &Path,
    catalog: &Catalog,
    new: BTreeMap<String, T>,
) -> Result<()> {
    let mut all: BTreeMap<String, T> = serde_json::from_slice(&std::fs::read(file)?)?;
    all.extend(new);
    all.retain(|kind, _| catalog.index.kinds.contains_key(kind));
    let line = |(kind, it)| Ok(format!(" {kind:?}: {}", serde_json::to_string(it)?));
    let lines = all.iter().map(line).collect::<Result<Vec<_>>>()?;
    Ok(std::fs::write(file, format!("{{\n{}\n}}\n", lines.join(",\n")))?)
}
