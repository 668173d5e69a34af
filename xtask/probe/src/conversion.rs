//! Runs `tf2kcc migrate` on the probes, as a user would.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};
use tf2kcc_catalog::difference::{self, Difference, Step};
use tf2kcc_catalog::value::is_zero;
use tf2kcc_core::manifest;
use tf2kcc_core::model::finding::{Finding, Verdict};
use tf2kcc_core::model::report::{Entry, Report};

use crate::answers::Probe;
use crate::number;
use crate::provider::ImportedState;

pub const NAMESPACE: &str = "default";

#[derive(Clone, Serialize)]
pub struct Conversion {
    pub terraform_type: String,
    pub verdict: Verdict,
    pub findings: Vec<Finding>,
    pub objects: Vec<Value>,
    pub secrets: Vec<Value>,
}

/// By the probe's number.
pub type Conversions = HashMap<String, Conversion>;

pub struct Migrator<'a> {
    pub binary: &'a Path,
    pub proxy: &'a [(&'static str, String)],
    pub work: &'a Path,
}

impl Migrator<'_> {
    pub fn convert_answers(&self, probes: &[Probe]) -> Result<Conversions> {
        let names = probes.iter().filter_map(|probe| probe.full_name.as_ref());
        self.migrate("api", names.map(|name| format!("--resource={name}")).collect())
    }

    pub fn convert_states<'p>(
        &self,
        states: impl Iterator<Item = (&'p Probe, &'p ImportedState)>,
    ) -> Result<Conversions> {
        let resource = |(probe, state): (&Probe, &ImportedState)| {
            json!({
                "mode": "managed", "type": probe.import.terraform_type, "name": format!("n{}", probe.number),
                "provider": "provider[\"registry.terraform.io/hashicorp/google\"]", "instances": [state],
            })
        };
        let resources: Vec<Value> = states.map(resource).collect();
        let state = json!({
            "version": 4, "terraform_version": "1.9.0", "serial": 1, "lineage": "probes",
            "resources": resources,
        });
        std::fs::write(self.work.join("probes.tfstate"), state.to_string())?;
        self.migrate("state", vec!["--state=probes.tfstate".into()])
    }

    fn migrate(&self, name: &str, sources: Vec<String>) -> Result<Conversions> {
        if sources.is_empty() {
            return Ok(Conversions::new());
        }
        let ran = Command::new(self.binary)
            .args(["migrate", "--out", name, "--namespace", NAMESPACE, "--write-secrets"])
            .args(sources)
            .current_dir(self.work)
            .envs(self.proxy.iter().cloned())
            .env("GOOGLE_OAUTH_ACCESS_TOKEN", "probe")
            .output()
            .with_context(|| format!("cannot run {}", self.binary.display()))?;
        let said = String::from_utf8_lossy(&ran.stderr);
        ensure!(matches!(ran.status.code(), Some(0 | 1)), "tf2kcc failed: {said}");
        let out = self.work.join(name);
        let report: Report = serde_json::from_slice(&std::fs::read(out.join("report.json"))?)?;
        let objects = |file: &str| -> Result<Vec<Value>> {
            let text = std::fs::read_to_string(out.join(file)).unwrap_or_default();
            Ok(manifest::read::objects(&text)?.into_iter().map(|object| object.json).collect())
        };
        let secrets = objects("secrets/secrets.yaml")?;
        let conversion = |entry: &Entry| {
            let files = entry.objects.iter().map(|object| objects(&object.file));
            let needed = report.secrets.iter().filter(|secret| secret.address == entry.address);
            let needed: Vec<&str> = needed.map(|secret| secret.name.as_str()).collect();
            let is_needed = |it: &&Value| needed.iter().any(|name| it["metadata"]["name"] == *name);
            let conversion = Conversion {
                terraform_type: entry.terraform_type.clone(),
                verdict: entry.verdict,
                findings: entry.findings.clone(),
                objects: files.collect::<Result<Vec<_>>>()?.concat(),
                secrets: secrets.iter().filter(is_needed).cloned().collect(),
            };
            Ok((number::find(&entry.address).unwrap_or_default().to_owned(), conversion))
        };
        report.resources.par_iter().map(conversion).collect()
    }
}

/// Where two conversions of one resource differ, but for what tf2kcc notes of their sources.
pub fn differences(left: &Conversion, right: &[Value]) -> Vec<(String, Value, Value)> {
    let (left, right) = (json!(left.objects), json!(right));
    let described = |Difference { mut path, old, new }| {
        path.retain(|step| matches!(step, Step::Key(_)));
        let [old, new] = [old, new].map(|side| side.cloned().unwrap_or_default());
        (difference::spelt(&path), old, new)
    };
    let all = difference::between(&left, &right).into_iter().map(described);
    all.filter(|(path, old, new)| path != "metadata.name" && !(is_zero(old) && is_zero(new)))
        .collect()
}
