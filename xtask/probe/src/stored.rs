//! Keeps each probe's state with a digest of the objects that the controller was given. A test
//! converts them again, and so tells when the evidence is about other manifests than today's.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};
use tf2kcc_catalog::Catalog;
use tf2kcc_core::digest;

use crate::trial::Trial;
use crate::{evidence, number};

pub fn record(file: &Path, catalog: &Catalog, trials: &[Trial]) -> Result<()> {
    let mut kinds = BTreeMap::<String, Vec<Value>>::new();
    for trial in trials {
        let own = kinds.entry(trial.probe.kind.clone()).or_default();
        let attempt = trial.attempts.iter().find(|it| it.source == "state" && it.outcome.is_some());
        if let (Some(attempt), Some(Ok(state))) = (attempt, trial.state) {
            let specs =
                Value::from_iter(attempt.conversion.objects.iter().map(|it| it["spec"].clone()));
            let address = format!(
                "{}.n{}",
                trial.probe.import.terraform_type,
                number::twin(&trial.probe.number)
            );
            own.push(json!([
                address,
                digest::hex(specs.to_string(), 8),
                without_nulls(json!(state))
            ]));
        }
    }
    evidence::record(file, catalog, kinds)
}

fn without_nulls(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        Value::Object(members) => {
            let set = members.into_iter().filter(|(_, member)| !member.is_null());
            set.map(|(key, member)| (key, without_nulls(member))).collect()
        }
        other => other,
    }
}
