//! Records which requests the controller made for each type. `cargo xtask access` reads them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use tf2kcc_catalog::Catalog;
use tf2kcc_gcp::call::ApiCall;

use crate::answers::Made;
use crate::number;
use crate::trial::Trial;

type RequestsByMapping = BTreeMap<String, BTreeSet<String>>;

/// Types that were not probed keep their lines.
pub fn record(file: &Path, catalog: &Catalog, made: &[Made], trials: &[Trial]) -> Result<()> {
    let mut all: RequestsByMapping = serde_json::from_slice(&std::fs::read(file)?)?;
    all.retain(|name, _| {
        catalog.mapping(name).is_some() && made.iter().all(|(mapping, _)| mapping.name != *name)
    });
    for trial in trials {
        let conducts = trial.attempts.iter().filter_map(|attempt| attempt.conduct);
        for exchange in conducts.flat_map(|conduct| &conduct.exchanges) {
            all.entry(trial.probe.mapping.clone()).or_default().insert(outline(exchange.call()));
        }
    }
    let line = |(name, it)| Ok(format!(" {name:?}: {}", serde_json::to_string(it)?));
    let lines = all.iter().map(line).collect::<Result<Vec<_>>>()?;
    Ok(std::fs::write(file, format!("{{\n{}\n}}\n", lines.join(",\n")))?)
}

/// Such as `GET pubsub/projects/*/topics/*`, where `*` is a name of the probe's.
fn outline(call: &ApiCall) -> String {
    let key = call.key();
    let steps = key.split_inclusive(['/', ':']).map(|step| match number::find(step) {
        Some(_) => format!("*{}", &step[step.trim_end_matches(['/', ':']).len()..]),
        None => step.to_owned(),
    });
    format!("{} {}", call.method, steps.collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outline_has_no_name_of_a_probe() {
        let url = "https://pubsub.googleapis.com/v1/projects/p-771234567890/topics/t771234567890";
        let call = ApiCall::get(&format!("{url}:getIamPolicy?alt=json"));
        assert_eq!(outline(&call), "GET pubsub/projects/*/topics/*:getIamPolicy");
    }
}
